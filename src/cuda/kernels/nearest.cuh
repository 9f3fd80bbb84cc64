/* One thread's search for one point's nearest triangle. A leaf's sub-boxes count as one more level of the
 * tree, so only the few pairs of triangles that they leave are measured in float64. */
#ifndef RK_CUDA_KERNELS_NEAREST_CUH
#define RK_CUDA_KERNELS_NEAREST_CUH

#include "cuda/kernels/walk.cuh"
#include "format/point_batch.h"
#include "format/point_view.h"

/* Conversions run at an eighth of the rate of arithmetic. So a plane's byte goes into the mantissa of this
 * number instead: by a permutation for low planes, and by a dot product, on another pipe, for high ones. */
#define RK_PLANE_BIAS 32768.0f
#define RK_PLANE_BIAS_BITS 0x47000000u

RK_DEVICE float rk_biased_low(uint32_t bytes, int i)
{
    return __uint_as_float(__byte_perm(bytes, RK_PLANE_BIAS_BITS, 0x7404 | i << 4));
}

RK_DEVICE float rk_biased_high(uint32_t bytes, int i)
{
    uint32_t weights = 256u << 16 * (i % 2);
    return __uint_as_float(i < 2 ? __dp2a_lo(weights, bytes, RK_PLANE_BIAS_BITS)
                                 : __dp2a_hi(weights, bytes, RK_PLANE_BIAS_BITS));
}

/* A slot of a node or leaf. The key is the bits of its squared distance, with the slot in the lowest 3. */
typedef struct alignas(8) rk_near_slot {
    uint32_t parent, key;
} rk_near_slot;

enum { RK_SLOT_BITS = RK_NODE_SLOTS - 1, RK_NEAR_STACK_SIZE = 7 * (RK_STACK_DEPTH + 1) + 1 };

RK_DEVICE void rk_slot_keys(const rk_point_view *view, const rk_box_grid *stored,
                            uint32_t keys[RK_NODE_SLOTS])
{
    const uint4 *words = (const uint4 *)stored;
    uint4 head = __ldg(words);
    rk_box_grid frame;
    memcpy(&frame, &head, sizeof head);
    float squared[RK_NODE_SLOTS] = {0};
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        uint4 q = __ldg(words + 1 + a);
        float per_cell = rk_cell_size(frame.cells, a) * view->weight[a];
        float start = fmaf(frame.origin[a] - view->centre[a], view->weight[a], per_cell * -RK_PLANE_BIAS);
        RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            float low = fmaf(rk_biased_low(slot < 4 ? q.x : q.y, slot % 4), per_cell, start);
            float high = fmaf(rk_biased_high(slot < 4 ? q.z : q.w, slot % 4), per_cell, start);
            float gap = fmaxf(fmaxf(low, -high), 0);
            squared[slot] = fmaf(gap, gap, squared[slot]);
        }
    }
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        keys[slot] = (__float_as_uint(squared[slot]) & ~RK_SLOT_BITS) | slot;
}

/* Batcher's odd-even merge sort. */
RK_DEVICE void rk_sort_keys(uint32_t keys[RK_NODE_SLOTS])
{
    const uint8_t pairs[] = {001, 023, 045, 067, 002, 013, 046, 057, 012, 056,
                             004, 015, 026, 037, 024, 035, 012, 034, 056};
    RK_UNROLLED_FOR (uint32_t i = 0; i < sizeof pairs; i++) {
        uint32_t first = keys[pairs[i] / 8], second = keys[pairs[i] % 8];
        keys[pairs[i] / 8] = RK_MIN(first, second);
        keys[pairs[i] % 8] = RK_MAX(first, second);
    }
}

typedef struct rk_near_search {
    const rk_accel *root;
    rk_point_query query;
    float zoom, limit;
    uint32_t most_key; /* a slot with a greater one is out of reach */
    rk_place place;    /* of the tree that it is in; the root's own is {root, NULL, 0} */
    rk_point_view view;
    uint32_t depth, depth_at_instance;
} rk_near_search;

RK_DEVICE void rk_near_limit(rk_near_search *search, float limit)
{
    search->limit = limit;
    search->most_key = __float_as_uint(rk_squared_bound(&search->view, limit)) | RK_SLOT_BITS;
}

RK_DEVICE void rk_near_enter(rk_near_search *search, rk_place place)
{
    search->place = place;
    if (place.record)
        rk_set_instance_view(&search->view, search->root, &place, search->query.point, search->zoom);
    else
        rk_set_plain_view(&search->view, search->query.point, search->zoom);
    search->depth_at_instance = search->depth;
    rk_near_limit(search, search->limit);
}

RK_DEVICE const rk_box_grid *rk_grid_of(const rk_accel *tree, uint32_t ref)
{
    if (!(ref & RK_REF_LEAF))
        return &rk_node_at(tree, ref)->boxes;
    return tree->features & RK_FEATURE_SUB_BOXES ? rk_leaf_sub_boxes(rk_leaf_at(tree, ref)) : NULL;
}

/* Stacks the slots in reach, with the nearest on top. */
RK_DEVICE void rk_near_open(rk_near_search *search, rk_near_slot *stack, uint32_t ref)
{
    const rk_box_grid *grid = rk_grid_of(search->place.blas, ref);
    uint32_t keys[RK_NODE_SLOTS] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (grid)
        rk_slot_keys(&search->view, grid, keys);
    rk_sort_keys(keys);
    RK_UNROLLED_FOR (int i = RK_NODE_SLOTS - 1; i >= 0; i--)
        if (keys[i] <= search->most_key)
            stack[search->depth++] = {ref, keys[i]};
}

RK_DEVICE bool rk_near_reaches(const rk_near_search *search, rk_near_slot slot)
{
    if (slot.key > search->most_key)
        return false;
    const rk_box_grid *grid =
        RK_RARELY(search->view.sheared) ? rk_grid_of(search->place.blas, slot.parent) : NULL;
    if (!grid)
        return true;
    rk_point_view in_memory = search->view;
    return !rk_sheared_box_is_beyond(&in_memory, grid, slot.key & RK_SLOT_BITS,
                                     __uint_as_float(search->most_key));
}

/* Enters the instance if it matters. */
RK_DEVICE bool rk_near_enter_instance(rk_near_search *search, uint32_t ref)
{
    rk_place place;
    if (!rk_place_to_search(search->root, rk_instance_at(search->root, ref), search->query.mask, &place))
        return false;
    rk_near_enter(search, place);
    return true;
}

/* Goes on to a slot of a leaf. False at the end of the search. */
RK_DEVICE bool rk_near_next(rk_near_search *search, rk_near_slot *stack, rk_near_slot *out)
{
    while (search->depth) {
        if (search->place.record && search->depth == search->depth_at_instance)
            rk_near_enter(search, {search->root, NULL, 0});
        *out = stack[--search->depth];
        if (!rk_near_reaches(search, *out))
            continue;
        if (out->parent & RK_REF_LEAF)
            return true;
        uint32_t ref = rk_node_at(search->place.blas, out->parent)->child[out->key & RK_SLOT_BITS];
        bool is_instance = ref & RK_REF_LEAF && search->place.blas->kind == RK_KIND_INSTANCES;
        if (ref != RK_EMPTY_REF && (!is_instance || rk_near_enter_instance(search, ref)))
            rk_near_open(search, stack, is_instance ? (uint32_t)RK_ROOT_REF : ref);
    }
    return false;
}

RK_DEVICE void rk_find_nearest(const rk_accel *root, const rk_point_query *query, rk_raw_nearest *best)
{
    const rk_accel *tree = rk_tree_to_search(root, query->mask);
    if (!tree)
        return;
    rk_near_slot stack[RK_NEAR_STACK_SIZE];
    rk_near_search search = {root, *query, rk_zoom_for(root, query->point)};
    search.limit = rk_zoomed_limit(query->radius, search.zoom);
    rk_near_enter(&search, {tree, NULL, 0});
    rk_near_open(&search, stack, RK_ROOT_REF);
    for (rk_near_slot slot; rk_near_next(&search, stack, &slot);) {
        uint32_t first = 2 * (slot.key & RK_SLOT_BITS),
                 count = rk_leaf_at(search.place.blas, slot.parent)->count;
        for (uint32_t i = first; i < RK_MIN(first + 2, count); i++)
            if (rk_offer_triangle(best, root, &search.place, slot.parent, i, query->point))
                rk_near_limit(&search, rk_zoomed_limit(sqrt(best->foot.squared), search.zoom));
    }
}

#endif
