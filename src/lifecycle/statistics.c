#include "format/checks.h"
#include "lifecycle/tools.h"

/* Proportional to the chance that a random ray enters the box. */
static double half_area(const rk_box *box)
{
    double x = (double)box->max[0] - box->min[0], y = (double)box->max[1] - box->min[1];
    double z = (double)box->max[2] - box->min[2];
    return x * y + y * z + z * x;
}

static void measure_tree(const rk_accel *accel, rk_statistics *out)
{
    bool is_tlas = accel->kind == RK_KIND_INSTANCES;
    rk_box root = rk_empty_box();
    double area = 0;
    for (uint32_t n = 0; n < accel->node_count; n++) {
        const rk_node *node = rk_nodes(accel) + n;
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            uint32_t ref = node->child[slot];
            rk_box box = rk_grid_box(&node->boxes, slot);
            if (rk_is_leaf_ref(ref))
                out->stored_count += is_tlas ? 1 : rk_leaf_at(accel, ref)->count;
            if (ref == RK_EMPTY_REF || rk_box_is_empty(&box))
                continue;
            area += half_area(&box);
            if (n == 0)
                rk_box_grow(&root, &box);
        }
    }
    double cost = 1 + area / half_area(&root);
    out->sah_cost = isfinite(cost) ? cost : 1;
}

rk_statistics rk_measure_structure(const rk_accel *accel)
{
    rk_statistics out = {.type = accel->kind == RK_KIND_INSTANCES ? RK_TLAS : RK_BLAS,
                         .build_flags = accel->build_flags,
                         .depth = accel->depth,
                         .node_count = accel->node_count,
                         .leaf_count = accel->leaf_count,
                         .item_count = accel->item_count,
                         .active_count = accel->active_count,
                         .bounds = accel->bounds,
                         .bytes = rk_used_size(accel),
                         .header_bytes = RK_ROOT_AT,
                         .node_bytes = accel->leaves_at - RK_ROOT_AT,
                         .sub_box_bytes = (uint64_t)accel->leaf_count * rk_sub_box_size(accel),
                         .table_bytes = rk_used_size(accel) - accel->tables_at};
    out.leaf_bytes = accel->tables_at - accel->leaves_at - out.sub_box_bytes;
    measure_tree(accel, &out);
    return out;
}

size_t rk_cut_tree(const rk_accel *accel, uint32_t depth, rk_box *boxes, size_t capacity)
{
    if (depth == 0) {
        if (capacity && !rk_box_is_empty(&accel->bounds))
            boxes[0] = accel->bounds;
        return !rk_box_is_empty(&accel->bounds);
    }
    size_t count = 0;
    uint32_t level = 1, level_end = 1, nodes_met = 1;
    for (uint32_t n = 0; n < accel->node_count && level <= depth; n++) {
        const rk_node *node = rk_nodes(accel) + n;
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            bool is_inner = !(node->child[slot] & RK_REF_LEAF);
            rk_box box = rk_grid_box(&node->boxes, slot);
            nodes_met += is_inner;
            if (rk_box_is_empty(&box) || (is_inner && level < depth))
                continue;
            if (count < capacity)
                boxes[count] = box;
            count++;
        }
        if (n + 1 == level_end) {
            level++;
            level_end = nodes_met;
        }
    }
    return count;
}
