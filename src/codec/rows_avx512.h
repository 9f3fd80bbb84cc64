/* rows.h with a register for each row, and no branch that depends on the data. */
#ifndef RK_CODEC_ROWS_AVX512_H
#define RK_CODEC_ROWS_AVX512_H

#include "codec/rows.h"

#include <immintrin.h>

#define EVERY_BYTE UINT64_C(0x0101010101010101)
#define SLOT_NUMBERS _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

typedef struct {
    __m512i corners; /* a byte for each of a triangle's */
    __m512i rows[RK_ROWS];
} leaf_registers;

RK_INLINE __m512i splat(uint32_t value)
{
    return _mm512_set1_epi32((int32_t)value);
}

RK_INLINE __mmask16 first_lanes(uint32_t count)
{
    return (__mmask16)_bzhi_u32(~0u, count);
}

/* The next symbols of one kind, in the bytes that have a bit in `places`. */
RK_INLINE __m128i read_symbols(rk_reader *reader, uint32_t kind, __mmask16 places)
{
    __m128i symbols = _mm_maskz_expand_epi8(places, _mm_loadu_si128((const __m128i *)reader->symbols[kind]));
    reader->symbols[kind] += rk_bit_count(places);
    return symbols;
}

RK_INLINE __m512i running_sums(__m512i values)
{
    __m512i zero = _mm512_setzero_si512();
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 15));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 14));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 12));
    return _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 8));
}

/* Fields of the plain bits, which start at `starts` and take `total` bits in all. */
RK_INLINE __m512i read_fields(rk_reader *reader, __m512i starts, __m512i widths, uint32_t total)
{
    const uint32_t *words = reader->words + RK_MIN(reader->bit / 32, reader->last_word);
    starts = _mm512_add_epi32(starts, splat(reader->bit % 32));
    reader->bit += total;
    __m512i word = _mm512_srli_epi32(starts, 5);
    __m512i bits = _mm512_shrdv_epi32(_mm512_permutexvar_epi32(word, _mm512_loadu_si512(words)),
                                      _mm512_permutexvar_epi32(word, _mm512_loadu_si512(words + 1)), starts);
    return _mm512_andnot_si512(_mm512_sllv_epi32(splat(~0u), widths), bits);
}

RK_INLINE __m512i look_up(const uint32_t table[RK_CODE_SYMBOLS], __m512i symbols)
{
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(table), symbols, _mm512_loadu_si512(table + 16));
}

/* Lanes that are not coded get symbol 0, which is the number 0 in either code. */
RK_INLINE __m512i read_numbers(rk_reader *reader, uint32_t kind, const rk_code *code, __mmask16 coded,
                               __m512i *symbols)
{
    *symbols = _mm512_cvtepu8_epi32(read_symbols(reader, kind, coded));
    __m512i widths = look_up(code->bits, *symbols), ends = running_sums(widths);
    uint32_t total = (uint32_t)_mm_extract_epi32(_mm512_extracti32x4_epi32(ends, 3), 3);
    return _mm512_add_epi32(look_up(code->base, *symbols),
                            read_fields(reader, _mm512_sub_epi32(ends, widths), widths, total));
}

RK_INLINE __m512i unzigzag(__m512i numbers)
{
    return _mm512_xor_si512(_mm512_srli_epi32(numbers, 1),
                            _mm512_srai_epi32(_mm512_slli_epi32(numbers, 31), 31));
}

RK_INLINE __m512i read_differences(rk_reader *reader, uint32_t kind, __mmask16 coded)
{
    __m512i symbols;
    return unzigzag(read_numbers(reader, kind, rk_integer_code(), coded, &symbols));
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
RK_INLINE __mmask16 read_triangles(rk_reader *reader, rk_leaf_sketch *sketch, leaf_registers *leaf)
{
    uint32_t count = rk_sketch_count(sketch);
    __mmask16 pairs = first_lanes((count + 1) / 2), whole = first_lanes(count / 2);
    __m128i shapes = read_symbols(reader, RK_SYMBOL_SHAPE, whole);
    __mmask16 loose =
        _mm_cmpge_epu8_mask(_mm_and_si128(shapes, _mm_set1_epi8(15)), _mm_set1_epi8(RK_SHAPE_LOOSE));
    __m128i first_four = _mm_unpacklo_epi8(read_symbols(reader, RK_SYMBOL_FIRST_CORNERS, pairs),
                                           read_symbols(reader, RK_SYMBOL_NEXT_CORNERS, pairs));
    __m512i last_two = _mm512_cvtepu8_epi64(read_symbols(reader, RK_SYMBOL_LOOSE_CORNERS, loose));
    __m512i nibbles = _mm512_or_si512(_mm512_cvtepu16_epi64(first_four), _mm512_slli_epi64(last_two, 16));
    __m512i codes = _mm512_and_si512(_mm512_multishift_epi64_epi8(_mm512_set1_epi64(0x14100C080400), nibbles),
                                     _mm512_set1_epi8(15));
    uint64_t present = _pdep_u64(pairs, EVERY_BYTE) * 0x07 | _pdep_u64(whole, EVERY_BYTE) * 0x08 |
                       _pdep_u64(loose, EVERY_BYTE) * 0x30;
    leaf->corners = arrange_corners(decode_corners(codes, present, &sketch->vertex_count), shapes, whole);
    __mmask16 follows = _mm_test_epi8_mask(shapes, _mm_set1_epi8(RK_SHAPE_ID_FOLLOWS));
    return (__mmask16)(first_lanes(count) ^ _pdep_u32(follows, 0xAAAA));
}

/* `sources` count from the leaf's first slot. Those inside the leaf are followed by pointer doubling. */
RK_INLINE __m512i resolve_row(rk_rows rows, uint32_t row, uint32_t slot, __m512i sources, __m512i values)
{
    __m512i zero = _mm512_setzero_si512();
    __m512i places = _mm512_max_epi32(_mm512_add_epi32(sources, splat(slot)), zero);
    places = _mm512_and_si512(places, splat(RK_RING_SLOTS - 1));
    values = _mm512_add_epi32(
        values, _mm512_mask_i32gather_epi32(zero, _mm512_movepi32_mask(sources), places,
                                            rows.values + rk_place_in_leaf(rows, row, 0, 0), 4));
    RK_UNROLLED_FOR (int round = 0; round < 4; round++) {
        __mmask16 inside = _mm512_cmpge_epi32_mask(sources, zero);
        values = _mm512_mask_add_epi32(values, inside, values, _mm512_permutexvar_epi32(sources, values));
        sources = _mm512_mask_permutexvar_epi32(sources, inside, sources, sources);
    }
    _mm512_store_si512(rows.values + rk_place_in_leaf(rows, row, slot, 0), values);
    return values;
}

RK_INLINE __m512i read_vertex_row(rk_reader *reader, rk_rows rows, uint32_t row, uint32_t slot,
                                  __mmask16 coded, __m512i sources)
{
    __m512i symbols, numbers = read_numbers(reader, RK_SYMBOL_ROW + row, rk_row_code(row), coded, &symbols);
    __mmask16 copies = _mm512_cmpeq_epi32_mask(_mm512_and_si512(symbols, splat(RK_FIRST_COPY_SYMBOL)),
                                               splat(RK_FIRST_COPY_SYMBOL));
    copies = rk_row_has_coordinates(row) ? copies : 0;
    return resolve_row(rows, row, slot, _mm512_mask_sub_epi32(sources, copies, SLOT_NUMBERS, numbers),
                       _mm512_mask_mov_epi32(unzigzag(numbers), copies, _mm512_setzero_si512()));
}

RK_INLINE __m512i read_ids(rk_reader *reader, rk_rows rows, const rk_leaf_sketch *sketch, __mmask16 coded)
{
    __m512i steps = read_differences(reader, RK_SYMBOL_ROW + RK_ROW_IDS, coded);
    steps = _mm512_mask_add_epi32(steps, first_lanes(rk_sketch_count(sketch)), steps, splat(1));
    __m512i ids =
        _mm512_add_epi32(running_sums(steps), splat(rk_slot_value(rows, RK_ROW_IDS, sketch->slot - 1)));
    _mm512_store_si512(rows.values + rk_place_in_leaf(rows, RK_ROW_IDS, sketch->slot, 0), ids);
    return ids;
}

/* For each slot, the one that it is added to, unless it turns out to be a copy. */
RK_INLINE __m512i read_references(rk_reader *reader, __mmask16 shared)
{
    __m512i back = _mm512_cvtepu8_epi32(read_symbols(reader, RK_SYMBOL_REFERENCE, shared));
    __m512i starts = _mm512_maskz_expand_epi32(shared, _mm512_slli_epi32(SLOT_NUMBERS, 2));
    __m512i vertices = read_fields(reader, starts, splat(4), 4 * rk_bit_count(shared));
    return _mm512_mask_sub_epi32(_mm512_sub_epi32(SLOT_NUMBERS, splat(1)), shared, vertices,
                                 _mm512_slli_epi32(_mm512_add_epi32(back, splat(1)), 4));
}

/* As rk_read_leaf, but resolved, and with the sketch's pairs left out. */
RK_INLINE void read_leaf(rk_reader *reader, rk_rows rows, uint32_t features, rk_leaf_sketch *sketch,
                         leaf_registers *leaf)
{
    sketch->head = *reader->symbols[RK_SYMBOL_HEAD]++;
    leaf->rows[RK_ROW_IDS] = read_ids(reader, rows, sketch, read_triangles(reader, sketch, leaf));
    __mmask16 shared = (__mmask16)rk_read_bits(reader, sketch->vertex_count);
    __mmask16 coded = shared ^ first_lanes(sketch->vertex_count);
    __m512i sources = read_references(reader, shared);
    RK_UNROLLED_FOR (uint32_t row = RK_ROW_X; row <= RK_ROW_Z; row++)
        leaf->rows[row] = read_vertex_row(reader, rows, row, sketch->slot, coded, sources);
    leaf->rows[RK_ROW_SOURCES] =
        features & RK_FEATURE_UPDATE_DATA
            ? read_vertex_row(reader, rows, RK_ROW_SOURCES, sketch->slot, coded, sources)
            : _mm512_setzero_si512();
}

#endif
