/* Vectors of 16 lanes. vector_portable.h says what each function does. */
#ifndef RK_CPU_VECTOR_AVX512_H
#define RK_CPU_VECTOR_AVX512_H

#define LANES 16
#include "cpu/vector_x86.h"

typedef __mmask16 vm;

RK_INLINE vm vf_below(vf a, vf b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

RK_INLINE vm vf_at_most(vf a, vf b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}

RK_INLINE vm vi_at_most(vi a, vi b)
{
    return _mm512_cmple_epi32_mask((__m512i)a, (__m512i)b);
}

RK_INLINE vm vi_equal(vi a, vi b)
{
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
}

RK_INLINE vm vm_from_bits(uint32_t bits)
{
    return (vm)bits;
}

RK_INLINE vm vf_below_where(vm m, vf a, vf b)
{
    return _mm512_mask_cmp_ps_mask(m, a, b, _CMP_LT_OQ);
}

RK_INLINE vm vf_at_most_where(vm m, vf a, vf b)
{
    return _mm512_mask_cmp_ps_mask(m, a, b, _CMP_LE_OQ);
}

RK_INLINE vm vf_sign(vf v)
{
    return _mm512_movepi32_mask((__m512i)v);
}

RK_INLINE uint32_t vm_bits(vm m)
{
    return m;
}

RK_INLINE vi vi_select(vm m, vi yes, vi no)
{
    return (vi)_mm512_mask_mov_epi32((__m512i)no, m, (__m512i)yes);
}

RK_INLINE void vi_store_where(void *to, vm m, vi v)
{
    _mm512_mask_storeu_epi32(to, m, (__m512i)v);
}

#define FOUR_SIGNS 15
RK_INLINE vu signs_of_four(const vf v[4])
{
    __m512i signs = (__m512i)((vu)v[0] >> 31);
    RK_UNROLLED_FOR (int i = 1; i < 4; i++)
        signs = _mm512_shldi_epi32(signs, (__m512i)v[i], 1);
    return (vu)signs;
}

/* Masked loads into four vectors, for short chains. A compiler would go through a general register. */
typedef struct {
    vi first, second, third, fourth;
} lane_loads;

RK_INLINE vi load_into_lanes(vi v, vm lanes, const uint32_t *word)
{
    __asm__("vpbroadcastd %1, %0%{%2%}" : "+v"(v) : "m"(*word), "Yk"(lanes));
    return v;
}

RK_INLINE void load_lane(lane_loads *loads, int lane, const uint32_t *word)
{
    vm lanes = (vm)(0x1111 << lane % 4);
    if (lane < 4)
        loads->first = load_into_lanes(loads->first, lanes, word);
    else if (lane < 8)
        loads->second = load_into_lanes(loads->second, lanes, word);
    else if (lane < 12)
        loads->third = load_into_lanes(loads->third, lanes, word);
    else
        loads->fourth = load_into_lanes(loads->fourth, lanes, word);
}

RK_INLINE vi loaded_lanes(const lane_loads *loads)
{
    return vi_select(0xFF00, vi_select(0xF000, loads->fourth, loads->third),
                     vi_select(0xF0, loads->second, loads->first));
}

RK_INLINE void vi_store_chosen(void *to, uint32_t bits, vi v)
{
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32((vm)bits, (__m512i)v));
}

RK_INLINE vf load_rows(const void *first, const void *second)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(first)), _mm256_loadu_ps(second), 1);
}

RK_INLINE void store_rows(void *first, void *second, vf rows)
{
    _mm256_storeu_ps(first, _mm512_castps512_ps256(rows));
    _mm256_storeu_ps(second, _mm512_extractf32x8_ps(rows, 1));
}

RK_INLINE vf shuffle_rows(vf rows, vi index)
{
    return _mm512_permutexvar_ps((__m512i)index, rows);
}

RK_INLINE void transpose_rows(vf r[8])
{
    const __m512i low = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
    const __m512i high = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
    __m512i first[4], second[4];
    transpose_quads(r, first);
    transpose_quads(r + 4, second);
    RK_UNROLLED_FOR (int i = 0; i < 4; i++) {
        r[i] = (vf)_mm512_permutex2var_epi64(first[i], low, second[i]);
        r[i + 4] = (vf)_mm512_permutex2var_epi64(first[i], high, second[i]);
    }
}

/* One shuffle puts the byte into the mantissa of 2^15. */
#define BYTE_BIAS 32768.0f
RK_INLINE vf biased_byte(vi words, int byte)
{
    vi from = ((LANE_NUMBERS & 3) * 4 + byte) << 8;
    return (vf)_mm512_mask_shuffle_epi8((__m512i)vf_all(BYTE_BIAS), 0x2222222222222222, (__m512i)words,
                                        (__m512i)from);
}

typedef vi plane_order;
RK_INLINE plane_order order_planes(int axis, bool backwards)
{
    (void)axis;
    return (LANE_NUMBERS | ~255) ^ 8 * backwards;
}

RK_INLINE vf grid_planes(const rk_box_grid *grid, int axis, plane_order order, int part)
{
    (void)part;
    __m512i bytes = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)grid->q[axis]));
    return _mm512_cvtepi32_ps(_mm512_shuffle_epi8(bytes, (__m512i)order));
}

RK_INLINE uint32_t slots_entered(const vf bounds[PARTS])
{
    return _mm256_cmp_ps_mask(_mm512_castps512_ps256(bounds[0]), -_mm512_extractf32x8_ps(bounds[0], 1),
                              _CMP_LE_OQ);
}

RK_INLINE slot_queue queue_slots(const vf bounds[PARTS], vf keys)
{
    __m256i cut = _mm256_srli_epi32(_mm512_castsi512_si256((__m512i)keys), 15);
    return _mm256_mask_cvtepi32_epi16(_mm_set1_epi32(-1), (__mmask8)slots_entered(bounds), cut);
}

/* Computing the shuffles beats looking them up: the leaf test is short of loads, not of arithmetic. */
RK_INLINE void unpack_fields(const void *start, uint32_t width, vu fields[PARTS])
{
    __m512i words = _mm512_loadu_si512(start), widths = _mm512_set1_epi32((int)width);
    __m512i bit = _mm512_mullo_epi16((__m512i)LANE_NUMBERS, widths), word = _mm512_srli_epi32(bit, 5);
    __m512i low = _mm512_permutexvar_epi32(word, words);
    __m512i high = _mm512_permutexvar_epi32((__m512i)((vi)word + 1), words);
    __m512i beyond = _mm512_sllv_epi32(_mm512_set1_epi32(-1), widths);
    fields[0] = (vu)_mm512_andnot_si512(beyond, _mm512_shrdv_epi32(low, high, bit));
}

RK_INLINE vi leaf_words(const rk_leaf *leaf, int part)
{
    (void)part;
    return (vi)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)rk_leaf_words(leaf)));
}

RK_INLINE vf look_up(const vf table[PARTS], vi index)
{
    return _mm512_permutexvar_ps((__m512i)index, table[0]);
}

#endif
