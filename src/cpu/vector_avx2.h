/* Vectors of 8 lanes. vector_portable.h says what each function does. */
#ifndef RK_CPU_VECTOR_AVX2_H
#define RK_CPU_VECTOR_AVX2_H

#define LANES 8
#include "cpu/vector_x86.h"

/* Only the sign bits count. */
typedef vi vm;

RK_INLINE vm vf_below(vf a, vf b)
{
    return (vm)_mm256_cmp_ps(a, b, _CMP_LT_OQ);
}

RK_INLINE vm vf_at_most(vf a, vf b)
{
    return (vm)_mm256_cmp_ps(a, b, _CMP_LE_OQ);
}

RK_INLINE vm vi_at_most(vi a, vi b)
{
    return a <= b;
}

RK_INLINE vm vi_equal(vi a, vi b)
{
    return a == b;
}

RK_INLINE vm vm_from_bits(uint32_t bits)
{
    return (vm)((vu)vi_all((int32_t)bits) << (vu)(31 - LANE_NUMBERS));
}

RK_INLINE vm vf_below_where(vm m, vf a, vf b)
{
    return m & vf_below(a, b);
}

RK_INLINE vm vf_at_most_where(vm m, vf a, vf b)
{
    return m & vf_at_most(a, b);
}

RK_INLINE vm vf_sign(vf v)
{
    return (vm)v;
}

RK_INLINE uint32_t vm_bits(vm m)
{
    return (uint32_t)_mm256_movemask_ps((vf)m);
}

RK_INLINE vi vi_select(vm m, vi yes, vi no)
{
    return (vi)_mm256_blendv_ps((vf)no, (vf)yes, (vf)m);
}

RK_INLINE void vi_store_where(void *to, vm m, vi v)
{
    vi_store(to, vi_select(m, v, vi_load(to)));
}

#define FOUR_SIGNS ((int32_t)0x80808080)
RK_INLINE vu signs_of_four(const vf v[4])
{
    vu first = (vu)_mm256_blend_epi16((__m256i)((vu)v[0] >> 16), (__m256i)v[1], 0xAA);
    vu second = (vu)_mm256_blend_epi16((__m256i)((vu)v[2] >> 16), (__m256i)v[3], 0xAA);
    return (first & 0x80008000) | (second & 0x80008000) >> 8;
}

typedef struct {
    vi lanes;
} lane_loads;

RK_INLINE void load_lane(lane_loads *loads, int lane, const uint32_t *word)
{
    loads->lanes |= (vi)_mm256_broadcast_ss((const float *)word) & (LANE_NUMBERS == lane);
}

RK_INLINE vi loaded_lanes(const lane_loads *loads)
{
    return loads->lanes;
}

/* For each 8 bits, the numbers of the set ones, a byte each. */
#define CHOSEN_BIT(b, i) ((uint64_t)((b) >> (i)&1) * (i) << 8 * __builtin_popcount((b) & ((1 << (i)) - 1)))
#define CHOSEN(b) \
    (CHOSEN_BIT(b, 1) | CHOSEN_BIT(b, 2) | CHOSEN_BIT(b, 3) | CHOSEN_BIT(b, 4) | CHOSEN_BIT(b, 5) | \
     CHOSEN_BIT(b, 6) | CHOSEN_BIT(b, 7))

#define FOUR_OF(entry, first, step) \
    entry(first), entry((first) + (step)), entry((first) + 2 * (step)), entry((first) + 3 * (step))
#define SIXTEEN_OF(entry, first, step) \
    FOUR_OF(entry, first, step), FOUR_OF(entry, (first) + 4 * (step), step), \
        FOUR_OF(entry, (first) + 8 * (step), step), FOUR_OF(entry, (first) + 12 * (step), step)
#define SIXTY_FOUR_OF(entry, first) \
    SIXTEEN_OF(entry, first, 1), SIXTEEN_OF(entry, (first) + 16, 1), SIXTEEN_OF(entry, (first) + 32, 1), \
        SIXTEEN_OF(entry, (first) + 48, 1)

RK_INLINE void vi_store_chosen(void *to, uint32_t bits, vi v)
{
    static const uint64_t chosen[256] = {SIXTY_FOUR_OF(CHOSEN, 0), SIXTY_FOUR_OF(CHOSEN, 64),
                                         SIXTY_FOUR_OF(CHOSEN, 128), SIXTY_FOUR_OF(CHOSEN, 192)};
    __m256i index = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&chosen[bits]));
    _mm256_storeu_si256(to, _mm256_permutevar8x32_epi32((__m256i)v, index));
}

RK_INLINE vf load_rows(const void *first, const void *second)
{
    (void)second;
    return _mm256_loadu_ps(first);
}

RK_INLINE void store_rows(void *first, void *second, vf rows)
{
    (void)second;
    _mm256_storeu_ps(first, rows);
}

RK_INLINE vf shuffle_rows(vf rows, vi index)
{
    return _mm256_permutevar8x32_ps(rows, (__m256i)index);
}

RK_INLINE void transpose_rows(vf r[8])
{
    __m256i first[4], second[4];
    transpose_quads(r, first);
    transpose_quads(r + 4, second);
    RK_UNROLLED_FOR (int i = 0; i < 4; i++) {
        r[i] = (vf)_mm256_permute2x128_si256(first[i], second[i], 0x20);
        r[i + 4] = (vf)_mm256_permute2x128_si256(first[i], second[i], 0x31);
    }
}

/* A blend gives two of the bytes the rest of 2^15, and a shuffle puts one into its mantissa. */
#define BYTE_BIAS 32768.0f
RK_INLINE vf biased_byte(vi words, int byte)
{
    const __m256i top = _mm256_set1_epi16(0x4700);
    __m256i half = byte < 2 ? _mm256_blend_epi16((__m256i)words, top, 0xAA)
                            : _mm256_blend_epi16((__m256i)words, top, 0x55);
    vi from = (LANE_NUMBERS & 3) * 0x04000400 + ((byte < 2 ? 3 : 1) << 24 | byte << 8 | 0x800080);
    return (vf)_mm256_shuffle_epi8(half, (__m256i)from);
}

typedef size_t plane_order;
RK_INLINE plane_order order_planes(int axis, bool backwards)
{
    (void)axis;
    return backwards;
}

RK_INLINE vf grid_planes(const rk_box_grid *grid, int axis, plane_order order, int part)
{
    __m128i bytes = _mm_loadl_epi64((const __m128i *)grid->q[axis][order ^ (size_t)part]);
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
}

RK_INLINE uint32_t slots_entered(const vf bounds[PARTS])
{
    return vm_bits(vf_at_most(bounds[0], -bounds[1]));
}

RK_INLINE slot_queue queue_slots(const vf bounds[PARTS], vf keys)
{
    __m256i cut = _mm256_srli_epi32((__m256i)((vi)keys | ~vf_at_most(bounds[0], -bounds[1])), 15);
    return _mm_packus_epi32(_mm256_castsi256_si128(cut), _mm256_extracti128_si256(cut, 1));
}

/* Eight fields take `width` bytes. Each 128 bits are loaded from the byte in which their first field starts,
 * and the format's widths keep every field within 4 bytes. */
typedef struct {
    _Alignas(32) uint32_t bytes[8];
    uint32_t shifts[8], mask;
} field_unpacking;

#define FIELD_BIT(width, i) ((i) % 4 * (width) + (i) / 4 * (4 * (width) % 8))
#define FIELD_BYTES(width, i) (FIELD_BIT(width, i) / 8 * 0x01010101u + 0x03020100u)
#define FIELD_SHIFT(width, i) (FIELD_BIT(width, i) % 8)
#define EIGHT_FIELDS(f, w) f(w, 0), f(w, 1), f(w, 2), f(w, 3), f(w, 4), f(w, 5), f(w, 6), f(w, 7)
#define UNPACKING(w) \
    { \
        {EIGHT_FIELDS(FIELD_BYTES, w)}, {EIGHT_FIELDS(FIELD_SHIFT, w)}, (uint32_t)((1ull << (w)) - 1) \
    }

RK_INLINE void unpack_fields(const void *start, uint32_t width, vu fields[PARTS])
{
    static const field_unpacking table[] = {SIXTEEN_OF(UNPACKING, 0, 1), SIXTEEN_OF(UNPACKING, 16, 1),
                                            UNPACKING(32)};
    const field_unpacking *how = &table[width];
    RK_UNROLLED_FOR (uint32_t part = 0; part < PARTS; part++) {
        const char *eight = rk_bytes_at(start, part * width);
        __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(eight + width / 2), (const __m128i *)eight);
        vu words = (vu)_mm256_shuffle_epi8(bytes, (__m256i)vi_load(how->bytes));
        fields[part] = words >> (vu)vi_load(how->shifts) & how->mask;
    }
}

RK_INLINE vi leaf_words(const rk_leaf *leaf, int part)
{
    return (vi)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)rk_leaf_words(leaf) + part));
}

RK_INLINE vf look_up(const vf table[PARTS], vi index)
{
    return _mm256_blendv_ps(shuffle_rows(table[0], index), shuffle_rows(table[1], index),
                            (vf)((vu)index << 28));
}

#endif
