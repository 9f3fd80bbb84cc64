/* Reading a leaf. After the rk_leaf come, with bit fields packed from the lowest bit up:
 *
 *   uint16_t word[count]   three 4-bit vertex numbers in the caller's order, then bits 0-3 of id - id_base
 *   id_bits x count        the rest of id - id_base
 *   width[axis] x vertices at row_at[axis], for x, y and z; each row starts at the next whole byte
 *   uint32_t [vertices]    only in an updatable BLAS, aligned to 4: each vertex's index in its geometry
 *
 * There are as many vertices as the highest number used, plus one. */
#ifndef RK_FORMAT_LEAF_H
#define RK_FORMAT_LEAF_H

#include "format/layout.h"

#if defined(__SSE2__) && !defined(__CUDACC__)
#include <emmintrin.h>
#endif

RK_SHARED const uint16_t *rk_leaf_words(const rk_leaf *leaf)
{
    return (const uint16_t *)(leaf + 1);
}

RK_SHARED const rk_box_grid *rk_leaf_sub_boxes(const rk_leaf *leaf)
{
    return (const rk_box_grid *)leaf - 1;
}

/* The least width that a row may have for fields of `bits` bits. */
RK_SHARED uint32_t rk_row_width(uint32_t bits)
{
    return bits <= 26 ? bits : (bits + 3) & ~3u;
}

/* The field of `width` bits that starts `bit` bits into the leaf. */
RK_SHARED uint32_t rk_leaf_field(const rk_leaf *leaf, uint32_t bit, uint32_t width)
{
#ifdef __CUDA_ARCH__
    const uint32_t *words = (const uint32_t *)leaf + bit / 32;
    return __funnelshift_r(words[0], words[1], bit) & __funnelshift_lc(~0u, 0, width);
#else
    uint32_t bytes;
    memcpy(&bytes, (const char *)leaf + bit / 8, sizeof bytes);
    return (bytes >> bit % 8) & (uint32_t)((UINT64_C(1) << width) - 1);
#endif
}

RK_SHARED uint32_t rk_leaf_id(const rk_leaf *leaf, uint32_t triangle)
{
    uint32_t first_bit = 8 * (uint32_t)sizeof(rk_leaf) + 16 * leaf->count;
    uint32_t high = rk_leaf_field(leaf, first_bit + triangle * leaf->id_bits, leaf->id_bits);
    return (leaf->id_base & ~RK_LEAF_HAS_SPLITS) + (rk_leaf_words(leaf)[triangle] >> 12) + (high << 4);
}

/* A bit for each triangle whose word has these 4 bits of an id. The slack after the leaves allows the loads.
 */
RK_SHARED uint32_t rk_leaf_words_with(const rk_leaf *leaf, uint32_t low)
{
    uint32_t found = 0;
#if defined(__SSE2__) && !defined(__CUDACC__)
    const __m128i *words = (const __m128i *)rk_leaf_words(leaf);
    __m128i lows = _mm_packus_epi16(_mm_srli_epi16(_mm_loadu_si128(words), 12),
                                    _mm_srli_epi16(_mm_loadu_si128(words + 1), 12));
    found = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(lows, _mm_set1_epi8((char)low)));
#else
    RK_UNROLLED_FOR (int i = 0; i < RK_LEAF_TRIANGLES; i++)
        found |= (uint32_t)((uint32_t)(rk_leaf_words(leaf)[i] >> 12) == low) << i;
#endif
    return found & ~(~0u << leaf->count);
}

/* Which of the leaf's triangles has this id, or RK_NONE. */
RK_SHARED uint32_t rk_leaf_find(const rk_leaf *leaf, uint32_t id)
{
    for (uint32_t left = rk_leaf_words_with(leaf, (id - leaf->id_base) & 15); left; left &= left - 1)
        if (rk_leaf_id(leaf, rk_lowest_bit(left)) == id)
            return rk_lowest_bit(left);
    return RK_NONE;
}

RK_SHARED float rk_leaf_coordinate(const rk_leaf *leaf, uint32_t vertex, uint32_t axis)
{
    uint32_t width = leaf->width[axis];
    uint32_t field = rk_leaf_field(leaf, 8 * leaf->row_at[axis] + vertex * width, width);
    return rk_bits_float(leaf->base[axis] + field);
}

typedef struct rk_triangle {
    float corner[3][3];
} rk_triangle;

RK_SHARED rk_triangle rk_leaf_triangle(const rk_leaf *leaf, uint32_t triangle)
{
    rk_triangle out;
    uint32_t word = rk_leaf_words(leaf)[triangle];
    RK_UNROLLED_FOR (uint32_t c = 0; c < 3; c++)
        RK_UNROLLED_FOR (uint32_t axis = 0; axis < 3; axis++)
            out.corner[c][axis] = rk_leaf_coordinate(leaf, (word >> 4 * c) & 15, axis);
    return out;
}

RK_SHARED uint32_t rk_leaf_vertex_count(const rk_leaf *leaf)
{
    uint32_t highest = 0;
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint32_t word = rk_leaf_words(leaf)[i];
        highest = RK_MAX(RK_MAX(highest, word & 15), RK_MAX((word >> 4) & 15, (word >> 8) & 15));
    }
    return highest + 1;
}

/* In bytes from the leaf. */
RK_SHARED uint32_t rk_leaf_rows_end(const rk_leaf *leaf, uint32_t vertex_count)
{
    return leaf->row_at[2] + (vertex_count * leaf->width[2] + 7) / 8;
}

RK_SHARED const uint32_t *rk_leaf_source_indices(const rk_leaf *leaf, uint32_t vertex_count)
{
    return (const uint32_t *)rk_bytes_at(leaf, rk_align_up(rk_leaf_rows_end(leaf, vertex_count), 4));
}

/* With its padding, and without its sub-boxes. */
RK_SHARED uint32_t rk_leaf_size(const rk_leaf *leaf, uint32_t vertex_count, bool updatable)
{
    uint64_t end = rk_align_up(rk_leaf_rows_end(leaf, vertex_count), 4) + (updatable ? 4 * vertex_count : 0);
    return (uint32_t)rk_align_up(end, 16);
}

#endif
