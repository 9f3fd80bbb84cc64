/* A split triangle is in several leaves, yet filters and counts must see its crossing once. A ray can
 * remember only a few, so there is a rule that needs no memory: the crossing belongs to the first leaf, in
 * slot order, that has the triangle and whose boxes hold the hit point. "Hold" is stricter than any
 * traversal's box test and looser than the builder's padding (see boxes.h), so such a leaf exists and every
 * traversal visits it. */
#ifndef RK_FORMAT_SPLITS_H
#define RK_FORMAT_SPLITS_H

#include "format/leaf.h"
#include "format/ray.h"

/* Bounds on a hit point, relative to the ray's origin. */
typedef struct rk_hit_point {
    double low[3], high[3];
} rk_hit_point;

RK_SHARED uint32_t rk_slots_holding(const rk_box_grid *grid, const float origin[3], const rk_hit_point *point)
{
    uint32_t slots = 0xFF;
    for (int a = 0; a < 3; a++) {
        double start = (double)origin[a] - grid->origin[a], per_cell = 1.0 / rk_cell_size(grid->cells, a);
        double highest_low = (start + point->high[a]) * per_cell - 1 / 128.0;
        double lowest_high = (start + point->low[a]) * per_cell + 1 / 128.0;
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++)
            slots &= ~((uint32_t)((grid->q[a][0][slot] > highest_low) | (grid->q[a][1][slot] < lowest_high))
                       << slot);
    }
    return slots;
}

/* Whether the crossing of triangle `id` at t belongs to this leaf. The ray is in the BLAS's space. */
RK_SHARED_COLD bool rk_leaf_owns_crossing(const rk_accel *blas, uint32_t leaf_ref, uint32_t id, rk_ray ray,
                                          float t)
{
    rk_hit_point point;
    for (int a = 0; a < 3; a++) {
        double along = (double)t * ray.direction[a];
        double underflow = fabsf(ray.direction[a]) * 0x1p-149 + rk_largest_magnitude(ray.origin) * 0x1p-141;
        double error = fabs(along) * (24 * 0x1p-24) + underflow;
        point.low[a] = along - error;
        point.high[a] = along + error;
    }
    uint32_t pending[7 * RK_MAX_BLAS_DEPTH + 1], count = 1;
    pending[0] = RK_ROOT_REF;
    while (count) {
        uint32_t ref = pending[--count];
        if (!(ref & RK_REF_LEAF)) {
            const rk_node *node = rk_node_at(blas, ref);
            uint32_t slots = rk_slots_holding(&node->boxes, ray.origin, &point);
            for (int slot = RK_NODE_SLOTS - 1; slot >= 0; slot--)
                if (slots >> slot & 1)
                    pending[count++] = node->child[slot];
            continue;
        }
        const rk_leaf *leaf = rk_leaf_at(blas, ref);
        uint32_t triangle = leaf->id_base & RK_LEAF_HAS_SPLITS ? rk_leaf_find(leaf, id) : RK_NONE;
        if (triangle != RK_NONE &&
            (!(blas->features & RK_FEATURE_SUB_BOXES) ||
             rk_slots_holding(rk_leaf_sub_boxes(leaf), ray.origin, &point) >> triangle / 2 & 1))
            return ref == leaf_ref;
    }
    return true;
}

/* The crossings that one ray has met in one BLAS, in leaves with splits. */
typedef struct rk_seen_splits {
    uint32_t count, ids[13];
} rk_seen_splits;

/* True once for each crossing. While there is room that is its first showing, which spares a walk from the
 * root. */
RK_SHARED bool rk_crossing_is_new(rk_seen_splits *seen, const rk_accel *blas, uint32_t leaf_ref, uint32_t id,
                                  const rk_ray *ray, float t)
{
    for (uint32_t i = 0; i < seen->count; i++)
        if (seen->ids[i] == id)
            return false;
    if (seen->count == RK_COUNT_OF(seen->ids))
        return rk_leaf_owns_crossing(blas, leaf_ref, id, *ray, t);
    seen->ids[seen->count++] = id;
    return true;
}

#endif
