/* grids.h, operation for operation. Planes have a register for each axis; all else has a lane for each, and a
 * fourth that repeats the third. */
#ifndef RK_CODEC_GRIDS_AVX512_H
#define RK_CODEC_GRIDS_AVX512_H

#include "codec/grids.h"
#include "codec/rows_avx512.h"

#define HIGH_PLANES ((__mmask16)0xFF00)

typedef struct {
    __m128 low, high;
} faces;

typedef struct {
    __m128 origin, pad;
    uint32_t cells;
    __m128 cell, per_cell, margin;
} frame;

RK_INLINE faces find_bounds(const __m512 planes[3])
{
    __m512 signs = _mm512_maskz_mov_ps(HIGH_PLANES, _mm512_set1_ps(-0.0f));
    __m512 x = _mm512_xor_ps(planes[0], signs), y = _mm512_xor_ps(planes[1], signs);
    __m512 z = _mm512_xor_ps(planes[2], signs);
    __m512 xy = _mm512_min_ps(_mm512_unpacklo_ps(x, y), _mm512_unpackhi_ps(x, y));
    z = _mm512_min_ps(_mm512_unpacklo_ps(z, z), _mm512_unpackhi_ps(z, z));
    __m512 all = _mm512_min_ps(_mm512_shuffle_ps(xy, z, 0x44), _mm512_shuffle_ps(xy, z, 0xEE));
    all = _mm512_min_ps(all, _mm512_shuffle_f32x4(all, all, 0xB1));
    return (faces){_mm512_castps512_ps128(all), -_mm512_extractf32x4_ps(all, 2)};
}

RK_INLINE rk_box box_of(faces all)
{
    return (rk_box){{all.low[0], all.low[1], all.low[2]}, {all.high[0], all.high[1], all.high[2]}};
}

RK_INLINE __m128 largest_lane(__m128 values)
{
    values = _mm_max_ps(values, _mm_permute_ps(values, 0x4E));
    return _mm_max_ps(values, _mm_permute_ps(values, 0xB1));
}

RK_INLINE frame predict_frame(faces all)
{
    __m128 something = _mm_cmple_ps(all.low, all.high);
    __m128 low = _mm_and_ps(all.low, something), high = _mm_and_ps(all.high, something), extent = high - low;
    frame f = {.pad = _mm_max_ps(largest_lane(extent) * RK_EXTENT_PAD, _mm_set1_ps(RK_LEAST_PAD))};
    __m128 gap = f.pad + (extent + 2 * f.pad) * 0x1p-13f, origin = low - gap;
    __m128i step_down = _mm_castps_si128(_mm_cmpgt_ps(origin, _mm_setzero_ps())) | _mm_set1_epi32(1);
    step_down &= _mm_castps_si128(_mm_cmplt_ps(low - origin, gap));
    f.origin = _mm_castsi128_ps(_mm_add_epi32(_mm_castps_si128(origin), step_down));
    __m128i cells = _mm_castps_si128((high - f.origin + f.pad) * (1 / 254.9f));
    cells = _mm_srli_epi32(_mm_add_epi32(cells, _mm_set1_epi32(0x1FFFFF)), 21);
    f.cell = _mm_castsi128_ps(_mm_slli_epi32(cells, 21));
    f.cells = (uint32_t)(_mm_cvtsi128_si32(cells) | _mm_extract_epi32(cells, 1) << 10 |
                         _mm_extract_epi32(cells, 2) << 20);
    return f;
}

RK_INLINE void correct_frame(rk_reader *reader, frame *f)
{
    __m512i read = read_differences(reader, RK_SYMBOL_FRAME, first_lanes(6));
    __m256i sorted =
        _mm256_permutexvar_epi32(_mm256_setr_epi32(0, 2, 4, 4, 1, 3, 5, 5), _mm512_castsi512_si256(read));
    __m128i cells = _mm_sllv_epi32(_mm256_extracti128_si256(sorted, 1), _mm_setr_epi32(0, 10, 20, 0));
    f->origin = _mm_castsi128_ps(_mm_add_epi32(_mm_castps_si128(f->origin), _mm256_castsi256_si128(sorted)));
    f->cells += (uint32_t)_mm_cvtsi128_si32(cells) + (uint32_t)_mm_extract_epi32(cells, 1) +
                (uint32_t)_mm_extract_epi32(cells, 2);
    cells = _mm_sllv_epi32(_mm_set1_epi32((int32_t)f->cells), _mm_setr_epi32(21, 11, 1, 1)) &
            _mm_set1_epi32(0x7FE00000);
    f->cell = _mm_castsi128_ps(cells);
    cells = _mm_max_epi32(cells, _mm_shuffle_epi32(cells, 0x4E));
    __m128 most =
        _mm_castsi128_ps(_mm_max_epi32(cells, _mm_shuffle_epi32(cells, 0xB1))) * (255 * RK_EXTENT_PAD);
    f->pad = _mm_max_ps(_mm_min_ps(most, f->pad), _mm_set1_ps(RK_LEAST_PAD));
}

/* `side` is 0 or 1 in each lane. */
RK_INLINE __m512i predict_planes(__m512 positions, __m512 side, __m512 origin, __m512 per_cell, __m512 margin)
{
    __m512 cells = (positions - origin) * per_cell + (2 * side - 1) * margin;
    cells = _mm512_min_ps(_mm512_max_ps(cells, -side), 255 - side);
    return _mm512_add_epi32(_mm512_cvttps_epi32(cells), _mm512_cvttps_epi32(side));
}

RK_INLINE __m128i predict_faces(const frame *f, float side, __m128 positions)
{
    return _mm512_castsi512_si128(predict_planes(
        _mm512_zextps128_ps512(positions), _mm512_set1_ps(side), _mm512_zextps128_ps512(f->origin),
        _mm512_zextps128_ps512(f->per_cell), _mm512_zextps128_ps512(f->margin)));
}

RK_INLINE int least_of_eight(__m128i bytes)
{
    return _mm_extract_epi16(_mm_minpos_epu16(_mm_cvtepu8_epi16(bytes)), 0);
}

RK_INLINE rk_box correct_bounds(const frame *f, const __m128i q[3], faces all)
{
    int lows[3], highs[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        lows[a] = least_of_eight(q[a]);
        highs[a] = 255 - least_of_eight(~_mm_srli_si128(q[a], 8));
    }
    __m128i low = _mm_setr_epi32(lows[0], lows[1], lows[2], lows[2]);
    __m128i high = _mm_setr_epi32(highs[0], highs[1], highs[2], highs[2]);
    __mmask8 wrong = _mm_cmp_ps_mask(all.low, f->origin, _CMP_LT_OQ) |
                     _mm_cmpneq_epi32_mask(predict_faces(f, 0, all.low), low);
    all.low =
        _mm_mask_add_ps(all.low, wrong, f->origin, (_mm_cvtepi32_ps(low) + f->margin + 0x1p-7f) * f->cell);
    wrong = _mm_cmp_ps_mask(all.high, f->origin + 255 * f->cell, _CMP_GT_OQ) |
            _mm_cmpneq_epi32_mask(predict_faces(f, 1, all.high), high);
    all.high =
        _mm_mask_add_ps(all.high, wrong, f->origin, (_mm_cvtepi32_ps(high) - f->margin - 0.5f) * f->cell);
    all.high = _mm_max_ps(all.low, all.high);
    __m256 magnitudes = _mm256_andnot_ps(_mm256_set1_ps(-0.0f), _mm256_set_m128(all.high, all.low));
    bool valid = !_mm256_cmp_ps_mask(magnitudes, _mm256_set1_ps(RK_MAX_COORDINATE), _CMP_NLE_UQ);
    return valid ? box_of(all) : rk_empty_box();
}

RK_INLINE rk_box read_grid(rk_reader *reader, bool corrected, bool of_leaf, const __m512 planes[3],
                           rk_box_grid *grid)
{
    faces all = find_bounds(planes);
    frame f = predict_frame(all);
    if (corrected)
        correct_frame(reader, &f);
    f.per_cell = 1 / f.cell;
    f.margin = f.pad * f.per_cell + 1 / 60.0f;
    _mm_storeu_si128((__m128i *)grid, _mm_insert_epi32(_mm_castps_si128(f.origin), (int32_t)f.cells, 3));
    __m128i q[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        q[a] = _mm512_cvtepi32_epi8(predict_planes(
            planes[a], _mm512_maskz_mov_ps(HIGH_PLANES, _mm512_set1_ps(1)), _mm512_set1_ps(f.origin[a]),
            _mm512_set1_ps(f.per_cell[a]), _mm512_set1_ps(f.margin[a])));
        if (corrected) {
            __mmask16 places =
                (__mmask16)_mm_extract_epi16(read_symbols(reader, RK_SYMBOL_MASK, first_lanes(2)), 0);
            q[a] = _mm_add_epi8(q[a], read_symbols(reader, RK_SYMBOL_PLANE, places));
        }
        _mm_storeu_si128((__m128i *)grid->q[a], q[a]);
    }
    return corrected && of_leaf ? correct_bounds(&f, q, all) : box_of(all);
}

#endif
