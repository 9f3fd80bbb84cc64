/* Encoding a leaf (format/leaf.h). */
#include "base/bits.h"
#include "build/quantize.h"
#include "format/leaf.h"

/* A leaf's triangles, and its vertices in order of first use. Entries past their counts may hold anything. */
typedef struct {
    vector_box boxes[RK_NODE_SLOTS]; /* empty if unused */
    _Alignas(32) uint32_t ids[RK_LEAF_TRIANGLES];
    uint32_t corners[RK_LEAF_TRIANGLES]; /* the low 12 bits of each triangle's word */
    float4 points[RK_LEAF_VERTICES];
    uint32_t sources[RK_LEAF_VERTICES]; /* in an updatable BLAS */
    uint32_t count, vertex_count;
    bool has_splits;
} leaf_contents;

/* A leaf's four arrays of bit fields, in the order in which they lie. They are worked on side by side, since
 * each step waits on the last. */
enum { ID_ARRAY, FIRST_ROW, ARRAYS = 4 };

typedef struct {
    uint8 values[ARRAYS][2];
    uint32_t base[ARRAYS], width[ARRAYS], at[ARRAYS];
} field_arrays;

/* Lane i is the least of vector i's. */
RK_INLINE int8 least_of_each(const int8 v[8])
{
    int8 twos[4], fours[2];
    RK_UNROLLED_FOR (int i = 0; i < 4; i++)
        twos[i] = min_int(SHUFFLE(v[2 * i], v[2 * i + 1], 0, 8, 1, 9, 4, 12, 5, 13),
                          SHUFFLE(v[2 * i], v[2 * i + 1], 2, 10, 3, 11, 6, 14, 7, 15));
    RK_UNROLLED_FOR (int i = 0; i < 2; i++)
        fours[i] = min_int(SHUFFLE(twos[2 * i], twos[2 * i + 1], 0, 1, 8, 9, 4, 5, 12, 13),
                           SHUFFLE(twos[2 * i], twos[2 * i + 1], 2, 3, 10, 11, 6, 7, 14, 15));
    return min_int(SHUFFLE(fours[0], fours[1], 0, 1, 2, 3, 8, 9, 10, 11),
                   SHUFFLE(fours[0], fours[1], 4, 5, 6, 7, 12, 13, 14, 15));
}

/* Takes each array's base from its values, zeroes the unused ones, and finds the widths. */
RK_INLINE void rebase(field_arrays *f, const leaf_contents *contents, bool updatable)
{
    int8 used[ARRAYS][2], extremes[2 * ARRAYS];
    RK_UNROLLED_FOR (int a = 0; a < ARRAYS; a++) {
        int8 ordered[2];
        RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
            used[a][half] = lanes_below(a == ID_ARRAY ? contents->count : contents->vertex_count, half);
            ordered[half] = choose(used[a][half], (int8)f->values[a][half],
                                   SHUFFLE((int8)f->values[a][0], (int8){0}, 0, 0, 0, 0, 0, 0, 0, 0)) ^
                            INT32_MIN;
        }
        extremes[a] = min_int(ordered[0], ordered[1]);
        extremes[ARRAYS + a] = ~max_int(ordered[0], ordered[1]);
    }
    uint8 found = (uint8)(least_of_each(extremes) ^ INT32_MIN);
    RK_UNROLLED_FOR (int a = 0; a < ARRAYS; a++) {
        bool whole = updatable && a != ID_ARRAY;
        uint32_t range = ~found[ARRAYS + a] - found[a];
        f->base[a] = whole ? 0 : found[a];
        f->width[a] = a == ID_ARRAY ? rk_bit_length(range >> 4)
                      : whole       ? 32
                                    : rk_row_width(rk_bit_length(range));
        RK_UNROLLED_FOR (int half = 0; half < 2; half++)
            f->values[a][half] = (f->values[a][half] - f->base[a]) & (uint8)used[a][half];
    }
}

/* Each writes the fields, and zeros a little past them. Two fields take at most 56 bits, or exactly 64. */
#ifdef __AVX512VBMI2__
RK_INLINE void put_arrays(uint8_t *out, const field_arrays *f)
{
    typedef uint64_t long8 __attribute__((vector_size(64)));
    long8 own[ARRAYS], words[ARRAYS];
    __m512i kept_bits[ARRAYS];
    RK_UNROLLED_FOR (int a = 0; a < ARRAYS; a++) {
        long8 both = (long8)SHUFFLE(f->values[a][0], f->values[a][1], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,
                                    12, 13, 14, 15);
        long8 width = (long8){0} + f->width[a];
        long8 start =
            (long8)_mm512_mul_epu32((__m512i)(long8){0, 2, 4, 6, 8, 10, 12, 14}, (__m512i)width) & 7;
        words[a] = own[a] = ((both & UINT32_MAX) | both >> 32 << width) << start;
        kept_bits[a] = (__m512i)((start + 2 * width) & ~7);
    }
    /* Each lane keeps the bytes that it completes, and passes on the rest. Up to four share a byte. */
    RK_UNROLLED_FOR (int turn = 0; turn < 3; turn++)
        RK_UNROLLED_FOR (int a = 0; a < ARRAYS; a++)
            words[a] = own[a] | (long8)_mm512_alignr_epi64(_mm512_srlv_epi64((__m512i)words[a], kept_bits[a]),
                                                           _mm512_setzero_si512(), 7);
    RK_UNROLLED_FOR (int a = 0; a < ARRAYS; a++) {
        __m512i passed = _mm512_sllv_epi64(_mm512_set1_epi64(-1), kept_bits[a]);
        _mm512_storeu_si512(out + f->at[a], _mm512_maskz_compress_epi8(_mm512_testn_epi8_mask(passed, passed),
                                                                       (__m512i)words[a]));
    }
}
#else
RK_INLINE void put_fields(uint8_t *out, const uint8 values[2], uint32_t width)
{
    long4 twos[2];
    RK_UNROLLED_FOR (int half = 0; half < 2; half++)
        twos[half] = ((long4)values[half] & UINT32_MAX) | (long4)values[half] >> 32 << width;
    /* Eight fields end on a byte, so the halves are alike. */
    uint64_t pending[2] = {0, 0}, kept = width == 32 ? 0 : UINT64_MAX;
    _Alignas(32) uint64_t words[2][4];
    uint32_t at[4];
    RK_UNROLLED_FOR (uint32_t i = 0; i < 4; i++) {
        uint32_t bit = 2 * width * i;
        at[i] = bit / 8;
        RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
            words[half][i] = pending[half] | twos[half][i] << bit % 8;
            pending[half] = words[half][i] >> ((bit % 8 + 2 * width) & 56) & kept;
        }
    }
    RK_UNROLLED_FOR (uint32_t i = 0; i < 8; i++)
        memcpy(out + i / 4 * width + at[i % 4], &words[i / 4][i % 4], sizeof(uint64_t));
}

RK_INLINE void put_arrays(uint8_t *out, const field_arrays *f)
{
    for (int a = 0; a < ARRAYS; a++)
        put_fields(out + f->at[a], f->values[a], f->width[a]);
}
#endif

/* Returns the leaf's size. */
RK_INLINE uint32_t encode_leaf(rk_leaf *leaf, const leaf_contents *contents, bool updatable)
{
    uint32_t count = contents->count, vertex_count = contents->vertex_count;
    field_arrays f;
    RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
        float8 rows[3];
        transpose_points(contents->points + 8 * half, rows);
        f.values[ID_ARRAY][half] = ((const uint8 *)contents->ids)[half];
        RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++)
            f.values[FIRST_ROW + axis][half] = (uint8)rows[axis];
    }
    rebase(&f, contents, updatable);
    RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
        uint8 *ids = &f.values[ID_ARRAY][half];
        short8 words = __builtin_convertvector(((const uint8 *)contents->corners)[half] | *ids << 12, short8);
        memcpy((uint16_t *)(leaf + 1) + 8 * half, &words, sizeof words);
        *ids >>= 4;
    }
    leaf->id_base = f.base[ID_ARRAY] | (contents->has_splits ? RK_LEAF_HAS_SPLITS : 0);
    leaf->count = (uint8_t)count;
    leaf->id_bits = (uint8_t)f.width[ID_ARRAY];
    f.at[ID_ARRAY] = sizeof *leaf + 2 * count;
    uint32_t end = f.at[ID_ARRAY] + (count * f.width[ID_ARRAY] + 7) / 8;
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        f.at[FIRST_ROW + axis] = end;
        leaf->row_at[axis] = (uint8_t)end;
        leaf->width[axis] = (uint8_t)f.width[FIRST_ROW + axis];
        leaf->base[axis] = f.base[FIRST_ROW + axis];
        end += (vertex_count * f.width[FIRST_ROW + axis] + 7) / 8;
    }
    put_arrays((uint8_t *)leaf, &f);
    memset((char *)leaf + end, 0, 16);
    if (updatable) {
        uint32_t *sources = (uint32_t *)rk_leaf_source_indices(leaf, vertex_count);
        memcpy(sources, contents->sources, RK_LEAF_VERTICES * sizeof *sources);
        memset(sources + vertex_count, 0, 16);
    }
    return rk_leaf_size(leaf, vertex_count, updatable);
}

/* Writes a twig and its bytes, and returns the size of them all. It may write to all of RK_LARGEST_RECORD. */
static uint32_t write_leaf(rk_twig *twig, const rk_tree *tree, const leaf_contents *contents)
{
    vector_box box = contents->boxes[0];
    RK_UNROLLED_FOR (int slot = 1; slot < RK_NODE_SLOTS; slot++)
        box = max8(box, contents->boxes[slot]);
    rk_box_grid *grid = (rk_box_grid *)(twig + 1);
    uint32_t size = 0;
    if (tree->sub_boxes) {
        quantize_boxes(grid++, box, contents->boxes);
        size = sizeof *grid;
    }
    size += encode_leaf((rk_leaf *)grid, contents, tree->updatable);
    store_box(twig, box, size, 0);
    return (uint32_t)rk_align_up(sizeof *twig + size, 32);
}
