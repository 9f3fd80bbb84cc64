/* scalar_steps.h with a register for each row of a leaf. */
#include "codec/rows_avx512.h"
#include "codec/vector.h"

RK_INLINE __m512i load_row(rk_rows rows, uint32_t row, const rk_leaf_sketch *sketch)
{
    return _mm512_load_si512(rk_leaf_row(rows, row, sketch->slot));
}

/* Each step halves the lanes that a row has, and doubles the rows that a register has. */
RK_INLINE __m512i least_of_halves(__m512i a, __m512i b)
{
    __m512i evens = _mm512_slli_epi32(SLOT_NUMBERS, 1), odds = _mm512_add_epi32(evens, splat(1));
    return _mm512_min_epu32(_mm512_permutex2var_epi32(a, evens, b), _mm512_permutex2var_epi32(a, odds, b));
}

RK_INLINE rk_leaf plan_leaf(rk_rows ring, uint32_t features, const rk_tree_batch *batch, uint32_t i)
{
    const rk_leaf_sketch *sketch = &batch->sketches[i];
    __m512i rows[RK_ROW_SOURCES], ones = splat(~0u);
    RK_UNROLLED_FOR (uint32_t row = 0; row < RK_ROW_SOURCES; row++)
        rows[row] = load_row(ring, row, sketch);
    __m512i lows = least_of_halves(least_of_halves(rows[0], rows[1]), least_of_halves(rows[2], rows[3]));
    __m512i highs = least_of_halves(least_of_halves(rows[0] ^ ones, rows[1] ^ ones),
                                    least_of_halves(rows[2] ^ ones, rows[3] ^ ones));
    __m512i both = least_of_halves(lows, highs);
    both = least_of_halves(both, both);
    __m128i low = _mm512_castsi512_si128(both), high = ~_mm512_extracti32x4_epi32(both, 1);
    uint32_t least[4], range[4];
    _mm_storeu_si128((__m128i *)least, low);
    _mm_storeu_si128((__m128i *)range, _mm_sub_epi32(high, low));
    return rk_make_leaf_header(sketch, features, least, range);
}

/* Joins the fields in twos, moves each two to its bit, and squeezes out the bytes between. At least 4 wide.
 */
RK_INLINE __m512i pack_wide_fields(__m512i fields, uint32_t width)
{
    __m512i widths = _mm512_set1_epi64(width), seven = _mm512_set1_epi64(7);
    __m512i twos =
        _mm512_maskz_mov_epi32(0x5555, fields) | _mm512_sllv_epi64(_mm512_srli_epi64(fields, 32), widths);
    __m512i first_bit = _mm512_mul_epu32(SLOT_NUMBERS, widths) & seven;
    __m512i whole_bits =
        _mm512_andnot_si512(seven, _mm512_add_epi64(first_bit, _mm512_slli_epi64(widths, 1)));
    twos = _mm512_sllv_epi64(twos, first_bit);
    twos |= _mm512_alignr_epi64(_mm512_srlv_epi64(twos, whole_bits), _mm512_setzero_si512(), 7);
    __m512i spare = _mm512_sllv_epi64(splat(~0u), whole_bits);
    return _mm512_maskz_compress_epi8(_mm512_testn_epi8_mask(spare, spare), twos);
}

/* At most 8 wide. */
RK_INLINE __m512i pack_narrow_fields(__m512i fields, uint32_t width)
{
    __m128i bytes = _mm512_cvtepi32_epi8(fields);
    uint64_t mask = EVERY_BYTE * ((1u << width) - 1);
    unsigned __int128 packed = _pext_u64((uint64_t)_mm_cvtsi128_si64(bytes), mask) |
                               (unsigned __int128)_pext_u64((uint64_t)_mm_extract_epi64(bytes, 1), mask)
                                   << 8 * width;
    return _mm512_castsi128_si512(_mm_set_epi64x((int64_t)(packed >> 64), (int64_t)packed));
}

RK_INLINE void store_fields(char *to, __m512i fields, uint32_t count, uint32_t width, bool is_narrow)
{
    fields = _mm512_maskz_mov_epi32(first_lanes(count), fields);
    __m512i packed = is_narrow ? pack_narrow_fields(fields, width) : pack_wide_fields(fields, width);
    _mm512_mask_storeu_epi8(to, _bzhi_u64(~UINT64_C(0), (count * width + 7) / 8), packed);
}

/* As rk_pack_leaf. */
RK_INLINE void pack_leaf(char *to, const rk_leaf *header, uint32_t size, const rk_leaf_sketch *sketch,
                         rk_rows rows, uint32_t features)
{
    uint32_t count = header->count, vertex_count = sketch->vertex_count;
    memset(to + size - RK_UNIT, 0, RK_UNIT);
    if (features & RK_FEATURE_UPDATE_DATA) {
        char *sources = to + rk_align_up(rk_leaf_rows_end(header, vertex_count), 4);
        memset(sources - 4, 0, 4);
        _mm512_mask_storeu_epi32(sources, first_lanes(vertex_count), load_row(rows, RK_ROW_SOURCES, sketch));
    }
    *(rk_leaf *)to = *header;
    __m512i ids =
        _mm512_sub_epi32(load_row(rows, RK_ROW_IDS, sketch), splat(header->id_base & ~RK_LEAF_HAS_SPLITS));
    __m256i words = _mm256_loadu_si256((const __m256i *)sketch->pairs);
    _mm256_mask_storeu_epi16(to + sizeof *header, first_lanes(count),
                             words | _mm512_cvtepi32_epi16(_mm512_slli_epi32(ids, 12)));
    ids = _mm512_srli_epi32(ids, 4) & splat((1u << header->id_bits) - 1);
    store_fields(to + sizeof *header + 2 * (size_t)count, ids, count, header->id_bits,
                 header->id_bits - 1u < 3);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        store_fields(to + header->row_at[a],
                     _mm512_sub_epi32(load_row(rows, RK_ROW_X + a, sketch), splat(header->base[a])),
                     vertex_count, header->width[a], RK_RARELY(header->width[a] - 1u < 3));
}

/* As rk_find_pair_boxes, with a lane for each triangle. */
RK_INLINE void find_pair_boxes(const rk_leaf_sketch *sketch, rk_rows rows, rk_planes *planes)
{
    rk_ints numbers[3], largest = {0};
    RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
        rk_ints patterns = (rk_ints)load_row(rows, RK_ROW_X + a, sketch);
        largest = rk_greatest(largest, patterns & INT32_MAX);
        numbers[a] = RK_NUMBER_OF(patterns);
    }
    bool in_range = !_mm512_cmpgt_epi32_mask((__m512i)largest, splat(RK_LARGEST_FACE));
    __mmask16 used = (__mmask16)(first_lanes(in_range ? (rk_sketch_count(sketch) + 1) / 2 : 0) * 0x101);
    rk_ints words = (rk_ints)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)sketch->pairs));
    __m512i evens = _mm512_slli_epi32(SLOT_NUMBERS, 1), odds = evens | splat(1);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rk_ints low = RK_X86(permutexvar_epi32, words, numbers[a]), high = low;
        RK_UNROLLED_FOR (int corner = 1; corner < 3; corner++) {
            rk_ints number = RK_X86(permutexvar_epi32, words >> 4 * corner, numbers[a]);
            low = rk_least(low, number);
            high = rk_greatest(high, number);
        }
        _mm512_store_si512(planes->at[a], _mm512_mask_min_epi32(
                                              splat(RK_NO_FACE), used,
                                              _mm512_permutex2var_epi32((__m512i)low, evens, (__m512i)-high),
                                              _mm512_permutex2var_epi32((__m512i)low, odds, (__m512i)-high)));
    }
}

#define RK_KERNELS rk_codec_kernels_avx512
#include "codec/kernels.inl"
