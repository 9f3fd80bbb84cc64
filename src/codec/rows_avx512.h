/* rows.h and corrections.h with a register for each row, and no branch that depends on the data. */
#ifndef RK_CODEC_ROWS_AVX512_H
#define RK_CODEC_ROWS_AVX512_H

#include "codec/kernels.h"

#include <immintrin.h>

#define EVERY_BYTE UINT64_C(0x0101010101010101)
#define SLOT_NUMBERS _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

RK_INLINE __m512i splat(uint32_t value)
{
    return _mm512_set1_epi32((int32_t)value);
}

RK_INLINE __mmask16 first_lanes(uint32_t count)
{
    return (__mmask16)_bzhi_u32(~0u, count);
}

RK_INLINE const uint32_t *words_at(const rk_reader *reader, uint32_t bit)
{
    return reader->words + RK_MIN(bit / 32, reader->last_word);
}

/* The first 16 symbols of a run of the GPU form, a byte each. */
RK_INLINE __m128i spread_symbols(const rk_reader *reader, rk_run run)
{
    const uint32_t *words = words_at(reader, run.bit);
    __m128i bits =
        _mm_shrdv_epi32(_mm_loadu_si128((const __m128i *)words),
                        _mm_loadu_si128((const __m128i *)(words + 1)), _mm_set1_epi32((int32_t)run.bit));
    if (run.width == 8)
        return bits;
    const int64_t counting = 0x0706050403020100, width = run.width;
    bits = _mm_shuffle_epi8(bits, _mm_set_epi64x(counting + width * (int64_t)EVERY_BYTE, counting));
    return _mm_multishift_epi64_epi8(_mm_set1_epi64x(width * counting), bits) &
           _mm_set1_epi8((char)((1 << width) - 1));
}

/* The next symbols of one kind, in the bytes that have a bit in `places`. */
RK_INLINE __m128i read_symbols(rk_reader *reader, uint32_t kind, __mmask16 places)
{
    rk_run run = rk_take_run(reader, kind, rk_bit_count(places));
    return _mm_maskz_expand_epi8(places, reader->symbols ? _mm_loadu_si128((const __m128i *)run.next)
                                                         : spread_symbols(reader, run));
}

RK_INLINE __m512i running_sums(__m512i values)
{
    __m512i zero = _mm512_setzero_si512();
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 15));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 14));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 12));
    return _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 8));
}

/* The plain bits from one place on: enough for 16 fields, or if it is wide for 48. */
typedef struct {
    const uint32_t *words;
    uint32_t skipped;
    bool wide;
} window;

RK_INLINE window take_bits(rk_reader *reader, uint32_t count, bool wide)
{
    window w = {words_at(reader, reader->bit), reader->bit % 32, wide};
    reader->bit += count;
    return w;
}

RK_INLINE __m512i pick_words(const uint32_t *words, bool wide, __m512i numbers)
{
    if (!wide)
        return _mm512_permutexvar_epi32(numbers, _mm512_loadu_si512(words));
    __m512i picked =
        _mm512_permutex2var_epi32(_mm512_loadu_si512(words), numbers, _mm512_loadu_si512(words + 16));
    return _mm512_mask_permutexvar_epi32(picked, _mm512_test_epi32_mask(numbers, splat(32)), numbers,
                                         _mm512_loadu_si512(words + 32));
}

RK_INLINE __m512i read_fields(window w, __m512i starts, __m512i widths)
{
    starts = _mm512_add_epi32(starts, splat(w.skipped));
    __m512i word = _mm512_srli_epi32(starts, 5);
    __m512i bits =
        _mm512_shrdv_epi32(pick_words(w.words, w.wide, word), pick_words(w.words + 1, w.wide, word), starts);
    return _mm512_andnot_si512(_mm512_sllv_epi32(splat(~0u), widths), bits);
}

RK_INLINE __m512i look_up(const uint32_t table[RK_CODE_SYMBOLS], __m512i symbols)
{
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(table), symbols, _mm512_loadu_si512(table + 16));
}

RK_INLINE uint32_t last_lane(__m512i values)
{
    return (uint32_t)_mm_extract_epi32(_mm512_extracti32x4_epi32(values, 3), 3);
}

RK_INLINE __m512i unzigzag(__m512i numbers)
{
    return _mm512_xor_si512(_mm512_srli_epi32(numbers, 1),
                            _mm512_srai_epi32(_mm512_slli_epi32(numbers, 31), 31));
}

/* Lanes that are not coded get symbol 0, which is the number 0 in either code. */
RK_INLINE __m512i read_integers(rk_reader *reader, uint32_t kind, __mmask16 coded)
{
    __m512i symbols = _mm512_cvtepu8_epi32(read_symbols(reader, kind, coded));
    __m512i widths = look_up(rk_integer_code()->bits, symbols), ends = running_sums(widths);
    __m512i fields =
        read_fields(take_bits(reader, last_lane(ends), false), _mm512_sub_epi32(ends, widths), widths);
    return unzigzag(_mm512_add_epi32(look_up(rk_integer_code()->base, symbols), fields));
}

/* The vertex number for each corner code, of which a pair has up to six, in 8 bytes. */
RK_INLINE __m512i decode_corners(__m512i codes, uint64_t present, uint32_t *vertex_count)
{
    uint64_t is_new = _mm512_mask_testn_epi8_mask(present, codes, codes);
    *vertex_count = RK_MIN((uint32_t)_mm_popcnt_u64(is_new), RK_LEAF_VERTICES);
    __m512i ones = _mm512_maskz_set1_epi8(is_new, 1), zero = _mm512_setzero_si512();
    __m512i sums = _mm512_add_epi8(ones, _mm512_slli_epi64(ones, 8));
    sums = _mm512_add_epi8(sums, _mm512_slli_epi64(sums, 16));
    sums = _mm512_add_epi8(sums, _mm512_slli_epi64(sums, 32));
    __m512i before = _mm512_alignr_epi64(_mm512_multishift_epi64_epi8(_mm512_set1_epi8(56), sums), zero, 7);
    before = _mm512_add_epi8(before, _mm512_alignr_epi64(before, zero, 7));
    before = _mm512_add_epi8(before, _mm512_alignr_epi64(before, zero, 6));
    before = _mm512_add_epi8(before, _mm512_alignr_epi64(before, zero, 4));
    __m512i next =
        _mm512_min_epu8(_mm512_add_epi8(before, _mm512_sub_epi8(sums, ones)), _mm512_set1_epi8(16));
    return _mm512_and_si512(_mm512_sub_epi8(next, codes), _mm512_set1_epi8(15));
}

/* Gives each pair's second triangle the corners that its shape names, or the first's if there is none. */
RK_INLINE __m512i arrange_corners(__m512i corners, __m128i shapes, __mmask16 whole)
{
    static const uint32_t seconds[16] = {0x030001, 0x010300, 0x000103, 0x030102, 0x020301, 0x010203,
                                         0x030200, 0x000302, 0x020003, 0x050403, 0x050403, 0x050403,
                                         0x050403, 0x050403, 0x050403, 0x050403};
    __m512i shape_of = _mm512_cvtepu8_epi32(_mm_unpacklo_epi8(shapes, shapes));
    __m512i places = _mm512_mask_permutexvar_epi32(splat(0x020100), (__mmask16)_pdep_u32(whole, 0xAAAA),
                                                   shape_of, _mm512_loadu_si512(seconds));
    places = _mm512_or_si512(places, _mm512_set4_epi32(0x080808, 0x080808, 0, 0));
    return _mm512_shuffle_epi8(corners, places);
}

/* As rk_read_triangles. */
RK_INLINE __mmask16 read_triangles(rk_reader *reader, rk_leaf_sketch *sketch)
{
    uint32_t count = rk_sketch_count(sketch);
    __mmask16 pairs = first_lanes((count + 1) / 2), whole = first_lanes(count / 2);
    __m128i shapes = read_symbols(reader, RK_SYMBOL_SHAPE, whole);
    __mmask16 loose =
        _mm_cmpge_epu8_mask(_mm_and_si128(shapes, _mm_set1_epi8(15)), _mm_set1_epi8(RK_SHAPE_LOOSE));
    __m128i first_two = read_symbols(reader, RK_SYMBOL_FIRST_CORNERS, pairs);
    __m128i first_four = _mm_unpacklo_epi8(first_two, read_symbols(reader, RK_SYMBOL_NEXT_CORNERS, pairs));
    __m512i last_two = _mm512_cvtepu8_epi64(read_symbols(reader, RK_SYMBOL_LOOSE_CORNERS, loose));
    __m512i nibbles = _mm512_or_si512(_mm512_cvtepu16_epi64(first_four), _mm512_slli_epi64(last_two, 16));
    __m512i codes = _mm512_and_si512(_mm512_multishift_epi64_epi8(_mm512_set1_epi64(0x14100C080400), nibbles),
                                     _mm512_set1_epi8(15));
    uint64_t present = _pdep_u64(pairs, EVERY_BYTE) * 0x07 | _pdep_u64(whole, EVERY_BYTE) * 0x08 |
                       _pdep_u64(loose, EVERY_BYTE) * 0x30;
    __m512i corners = arrange_corners(decode_corners(codes, present, &sketch->vertex_count), shapes, whole);
    __m512i words = _mm512_madd_epi16(_mm512_maddubs_epi16(corners, splat(0x00011001)), splat(0x01000001));
    _mm256_storeu_si256((__m256i *)sketch->pairs, _mm512_cvtepi32_epi16(words));
    __mmask16 follows = _mm_test_epi8_mask(shapes, _mm_set1_epi8(RK_SHAPE_ID_FOLLOWS));
    return (__mmask16)(first_lanes(count) ^ _pdep_u32(follows, 0xAAAA));
}

RK_INLINE void read_ids(rk_reader *reader, rk_rows rows, const rk_leaf_sketch *sketch, __mmask16 coded)
{
    __m512i steps = read_integers(reader, RK_SYMBOL_ROW + RK_ROW_IDS, coded);
    steps = _mm512_mask_add_epi32(steps, first_lanes(rk_sketch_count(sketch)), steps, splat(1));
    __m512i before = splat(rk_slot_value(rows, RK_ROW_IDS, sketch->slot - 1));
    _mm512_store_si512(rk_leaf_row(rows, RK_ROW_IDS, sketch->slot),
                       _mm512_add_epi32(running_sums(steps), before));
}

/* For each slot, the one that it is added to, from the leaf's first, unless it turns out to be a copy. */
RK_INLINE __m512i read_references(rk_reader *reader, __mmask16 shared)
{
    __m512i back = _mm512_cvtepu8_epi32(read_symbols(reader, RK_SYMBOL_REFERENCE, shared));
    __m512i starts = _mm512_maskz_expand_epi32(shared, _mm512_slli_epi32(SLOT_NUMBERS, 2));
    __m512i vertices = read_fields(take_bits(reader, 4 * rk_bit_count(shared), false), starts, splat(4));
    return _mm512_mask_sub_epi32(_mm512_sub_epi32(SLOT_NUMBERS, splat(1)), shared, vertices,
                                 _mm512_slli_epi32(_mm512_add_epi32(back, splat(1)), 4));
}

RK_INLINE void defer_row(rk_rows rows, uint32_t row, rk_tree_batch *batch, uint32_t i, __m512i sources,
                         __m512i differences)
{
    uint32_t slot = rk_first_slot(batch->first_leaf + i);
    __m512i places =
        _mm512_max_epi32(_mm512_add_epi32(sources, splat(slot)), splat(0)) & splat(RK_RING_SLOTS - 1);
    _mm512_store_si512(rk_leaf_row(rows, row, slot), differences);
    _mm256_store_si256((__m256i *)batch->sources[i][row - RK_ROW_X], _mm512_cvtepi32_epi16(places));
}

RK_INLINE void read_coordinates(rk_reader *reader, rk_rows rows, rk_tree_batch *batch, uint32_t i,
                                __mmask16 coded, __m512i sources)
{
    __m512i symbols[3], widths[3], copy = splat(RK_FIRST_COPY_SYMBOL);
    RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
        symbols[a] = _mm512_cvtepu8_epi32(read_symbols(reader, RK_SYMBOL_ROW + RK_ROW_X + a, coded));
        widths[a] = look_up(rk_coordinate_code()->bits, symbols[a]);
    }
    __m512i places = running_sums(_mm512_add_epi32(_mm512_add_epi32(widths[0], widths[1]), widths[2]));
    window w = take_bits(reader, last_lane(places), true);
    RK_UNROLLED_FOR (uint32_t left = 0; left < 3; left++) {
        uint32_t a = 2 - left;
        places = _mm512_sub_epi32(places, widths[a]);
        __m512i numbers = _mm512_add_epi32(look_up(rk_coordinate_code()->base, symbols[a]),
                                           read_fields(w, places, widths[a]));
        __mmask16 copies = _mm512_cmpeq_epi32_mask(symbols[a] & copy, copy);
        defer_row(rows, RK_ROW_X + a, batch, i, _mm512_mask_sub_epi32(sources, copies, SLOT_NUMBERS, numbers),
                  _mm512_mask_mov_epi32(unzigzag(numbers), copies, _mm512_setzero_si512()));
    }
}

/* As rk_read_leaf, but its vertices wait for resolve_leaf. */
RK_INLINE void read_leaf(rk_reader *reader, rk_rows rows, uint32_t features, rk_tree_batch *batch, uint32_t i)
{
    rk_leaf_sketch *sketch = &batch->sketches[i];
    sketch->slot = rk_first_slot(batch->first_leaf + i);
    sketch->head = rk_read_symbol(reader, RK_SYMBOL_HEAD);
    __mmask16 coded_ids = read_triangles(reader, sketch);
    uint32_t vertex_count = sketch->vertex_count;
    read_ids(reader, rows, sketch, coded_ids);
    __mmask16 shared = (__mmask16)rk_read_bits(reader, vertex_count),
              coded = shared ^ first_lanes(vertex_count);
    __m512i sources = read_references(reader, shared);
    read_coordinates(reader, rows, batch, i, coded, sources);
    if (features & RK_FEATURE_UPDATE_DATA)
        defer_row(rows, RK_ROW_SOURCES, batch, i, sources,
                  read_integers(reader, RK_SYMBOL_ROW + RK_ROW_SOURCES, coded));
}

/* One slot at a time is quicker than gathers, which would also have to follow sources inside the leaf. */
#define RESOLVES_LATER
RK_INLINE void resolve_leaf(rk_rows rows, uint32_t features, const rk_tree_batch *batch, uint32_t i)
{
    uint32_t *own = rk_leaf_row(rows, RK_ROW_IDS, batch->sketches[i].slot);
    RK_FOR_ROWS (row, RK_ROW_X, rk_row_count(features))
        RK_UNROLLED_FOR (size_t k = 0; k < RK_LEAF_SLOTS; k++)
            own[(size_t)row * rows.stride + k] +=
                rk_leaf_row(rows, row, 0)[batch->sources[i][row - RK_ROW_X][k]];
}

RK_INLINE void read_corrections(rk_reader *reader, rk_corrections *out)
{
    uint32_t frame[RK_LEAF_SLOTS];
    _mm512_storeu_si512(frame, read_integers(reader, RK_SYMBOL_FRAME, first_lanes(RK_FACES)));
    uint32_t words[4] = {frame[0], frame[2], frame[4], frame[1] + (frame[3] << 10) + (frame[5] << 20)};
    memcpy(out->words, words, sizeof words);
    uint64_t masks = (uint64_t)_mm_cvtsi128_si64(read_symbols(reader, RK_SYMBOL_MASK, first_lanes(RK_FACES)));
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        _mm_storeu_si128((__m128i *)&out->words[rk_planes_word(a, 0)],
                         read_symbols(reader, RK_SYMBOL_PLANE, (__mmask16)(masks >> 16 * a)));
}

#endif
