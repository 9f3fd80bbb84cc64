/* scalar_steps.h with a register for each row of a leaf, and for each axis of a grid. */
#include "codec/grids_avx512.h"
#include "codec/kernels.h"

/* Each step halves the lanes that a row has, and doubles the rows that a register has. */
RK_INLINE __m512i least_of_halves(__m512i a, __m512i b)
{
    __m512i evens = _mm512_slli_epi32(SLOT_NUMBERS, 1), odds = _mm512_add_epi32(evens, splat(1));
    return _mm512_min_epu32(_mm512_permutex2var_epi32(a, evens, b), _mm512_permutex2var_epi32(a, odds, b));
}

RK_INLINE rk_leaf plan_leaf(const rk_leaf_sketch *sketch, const leaf_registers *leaf, uint32_t features)
{
    const __m512i *rows = leaf->rows, ones = splat(~0u);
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
RK_INLINE void pack_leaf(char *to, const rk_leaf *header, uint32_t size, uint32_t vertex_count,
                         const leaf_registers *leaf, uint32_t features)
{
    uint32_t count = header->count;
    memset(to + size - RK_UNIT, 0, RK_UNIT);
    if (features & RK_FEATURE_UPDATE_DATA) {
        char *sources = to + rk_align_up(rk_leaf_rows_end(header, vertex_count), 4);
        memset(sources - 4, 0, 4);
        _mm512_mask_storeu_epi32(sources, first_lanes(vertex_count), leaf->rows[RK_ROW_SOURCES]);
    }
    *(rk_leaf *)to = *header;
    __m512i ids = _mm512_sub_epi32(leaf->rows[RK_ROW_IDS], splat(header->id_base & ~RK_LEAF_HAS_SPLITS));
    __m512i words =
        _mm512_madd_epi16(_mm512_maddubs_epi16(leaf->corners, splat(0x00011001)), splat(0x01000001));
    _mm256_mask_storeu_epi16(to + sizeof *header, first_lanes(count),
                             _mm512_cvtepi32_epi16(words | _mm512_slli_epi32(ids, 12)));
    ids = _mm512_srli_epi32(ids, 4) & splat((1u << header->id_bits) - 1);
    store_fields(to + sizeof *header + 2 * (size_t)count, ids, count, header->id_bits,
                 header->id_bits - 1u < 3);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        store_fields(to + header->row_at[a],
                     _mm512_sub_epi32(leaf->rows[RK_ROW_X + a], splat(header->base[a])), vertex_count,
                     header->width[a], RK_RARELY(header->width[a] - 1u < 3));
}

/* As rk_find_pair_boxes, with a register for each axis. */
RK_INLINE void find_pair_boxes(const leaf_registers *leaf, uint32_t count, __m512 planes[3])
{
    __m512i corners[3] = {leaf->corners, _mm512_srli_epi32(leaf->corners, 8),
                          _mm512_srli_epi32(leaf->corners, 16)};
    __m512i evens = _mm512_slli_epi32(SLOT_NUMBERS, 1), largest = _mm512_setzero_si512();
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        largest = _mm512_max_epu32(largest, leaf->rows[RK_ROW_X + a] & splat(INT32_MAX));
    bool in_range = !_mm512_cmpgt_epu32_mask(largest, splat(rk_float_bits(RK_MAX_COORDINATE)));
    __mmask16 used = (__mmask16)(first_lanes(in_range ? (count + 1) / 2 : 0) * 0x101);
    __m512 empty = _mm512_mask_mov_ps(_mm512_set1_ps(INFINITY), HIGH_PLANES, _mm512_set1_ps(-INFINITY));
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        __m512 row = _mm512_castsi512_ps(leaf->rows[RK_ROW_X + a]),
               low = _mm512_permutexvar_ps(corners[0], row);
        __m512 high = low;
        RK_UNROLLED_FOR (int corner = 1; corner < 3; corner++) {
            low = _mm512_min_ps(low, _mm512_permutexvar_ps(corners[corner], row));
            high = _mm512_max_ps(high, _mm512_permutexvar_ps(corners[corner], row));
        }
        low = _mm512_min_ps(low, _mm512_movehdup_ps(low));
        high = _mm512_max_ps(high, _mm512_movehdup_ps(high));
        planes[a] = _mm512_mask_mov_ps(empty, used, _mm512_permutex2var_ps(low, evens, high));
    }
}

RK_INLINE rk_box unpack_grid(rk_reader *reader, bool corrected, const rk_planes *planes, rk_box_grid *grid)
{
    __m512 loaded[3] = {_mm512_loadu_ps(planes->at[0]), _mm512_loadu_ps(planes->at[1]),
                        _mm512_loadu_ps(planes->at[2])};
    return read_grid(reader, corrected, false, loaded, grid);
}

RK_INLINE uint32_t unpack_leaf(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t features,
                               rk_buffer out, uint64_t at, rk_box *box)
{
    rk_leaf_sketch sketch = {.slot = slot};
    leaf_registers leaf;
    read_leaf(reader, rows, features, &sketch, &leaf);
    rk_leaf header = plan_leaf(&sketch, &leaf, features);
    uint32_t size = rk_planned_size(&header, &sketch, features), grid_size = rk_grid_size(features);
    char *to = rk_output_at(out, at, size);
    if (!to)
        return 0;
    pack_leaf(to + grid_size, &header, size - grid_size, sketch.vertex_count, &leaf, features);
    __m512 planes[3];
    find_pair_boxes(&leaf, header.count, planes);
    *box = grid_size ? read_grid(reader, sketch.head & RK_HEAD_CORRECTED, true, planes, (rk_box_grid *)to)
                     : box_of(find_bounds(planes));
    return size;
}

#define RK_KERNELS rk_codec_kernels_avx512
#include "codec/kernels.inl"
