/* The fast build of triangles sorts them along a Morton curve, and splits where the highest bit of their keys
 * changes (Lauterbach et al., "Fast BVH construction on GPUs", 2009). An entry has a triangle's key above its
 * id. Entries are sorted only as far as their number calls for, and get new keys wherever they are too dense
 * for the old. Every sort is stable, so any number of threads does the same. */
#ifndef RK_BUILD_MORTON_H
#define RK_BUILD_MORTON_H

#include "build/tree.h"

enum {
    RK_KEY_START = 32, /* in the bits of an entry */
    RK_KEY_END = 62,
    RK_MOST_DIGIT_BITS = 11
};

/* A grid of 1,024 cells a side, over twice the centres of boxes. */
typedef struct rk_key_frame {
    float start[3], scale;
    float start_cell;
    float unit_area; /* of a typical triangle's box */
} rk_key_frame;

typedef struct rk_digit_counts {
    _Alignas(64) uint32_t of[1 << RK_MOST_DIGIT_BITS];
} rk_digit_counts;

RK_INLINE uint64_t *rk_entries_of(const rk_tree *tree, rk_span span)
{
    return tree->entries[span.order.buffer] + span.first;
}

/* The lowest bit from which all of a span's entries are known to be the same. */
RK_INLINE uint32_t rk_shared_bit(const rk_tree *tree, rk_span span)
{
    const uint64_t *entries = rk_entries_of(tree, span);
    uint64_t unknown = (entries[0] ^ entries[span.count - 1]) | UINT64_C(1) << (span.order.lowest_bit - 1);
    return 64 - (uint32_t)__builtin_clzll(unknown);
}

/* The count on the left of the highest bit that changes in a span's order, or 0 if none does. */
RK_INLINE uint32_t rk_find_key_split(const rk_tree *tree, rk_span span)
{
    uint32_t shared = rk_shared_bit(tree, span);
    if (shared == span.order.lowest_bit)
        return 0;
    const uint64_t *entries = rk_entries_of(tree, span), bit = UINT64_C(1) << (shared - 1);
    uint32_t last_left = 0;
    for (uint32_t left = span.count; left > 1; left -= left / 2)
        last_left += entries[last_left + left / 2] & bit ? 0 : left / 2;
    return last_left + 1;
}

/* Checks the input, and fills in tree->chunks, its unit area and its first buffer of entries. */
rk_status rk_make_entries(rk_tree *tree, uint64_t *inactive_bits);

/* Sorts a span by the bits from `end` down, as many as suit its count, on this thread. */
void rk_sort_entries(const rk_tree *tree, rk_span *span, uint32_t end, uint32_t worker);

/* Sorts a span on all threads until it can be split. The count is 0 if it is better left to one thread. */
rk_status rk_split_entries(const rk_tree *tree, rk_span *span, uint32_t *left_count);

#endif
