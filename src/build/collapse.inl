/* Collapsing the binary tree into the 8-wide one of least area (Ylitie, Karras and Laine, "Efficient
 * incoherent ray traversal on GPUs through compressed wide BVHs", 2017).
 *
 * A branch's plan[i] is the least cost of its subtree as at most i + 1 children of a node. The low 3 bits of
 * that float say how many of those go to the left, or are 0 if it stays one child. In plan[0], where it must,
 * they are for the 8 children that it then has itself. */
#include "build/quantize.h"

enum { SHARE_BITS = 7 };

RK_INLINE float8 load_costs(const rk_tree *tree, uint32_t link)
{
    const rk_branch *branch = rk_record_at(tree, link);
    return link & RK_LINK_TWIG ? splat(0) : (float8)(*(const int8 *)branch->plan & ~SHARE_BITS);
}

static void join(const rk_tree *tree, rk_branch *branch, uint32_t left, uint32_t right)
{
    vector_box box = max8(load_box(rk_record_at(tree, left)), load_box(rk_record_at(tree, right)));
    float8 left_costs = load_costs(tree, left), right_costs = load_costs(tree, right);
    int8 spread = splat_int(INT32_MAX);
    RK_UNROLLED_FOR (int32_t share = 1; share < RK_NODE_SLOTS; share++) {
        right_costs = SHUFFLE(right_costs, right_costs, 0, 0, 1, 2, 3, 4, 5, 6);
        int8 cost = ((int8)(right_costs + left_costs[share - 1]) & ~SHARE_BITS) | share;
        spread = min_int(spread, cost | ((LANE_NUMBERS - share) >> 31 & INT32_MAX));
    }
    float own_cost =
        rk_bits_float((uint32_t)spread[7] & ~(uint32_t)SHARE_BITS) + half_area(box) + tree->record_cost;
    /* It stays one child only if that is strictly cheaper, which keeps nodes full when costs overflow. */
    int8 own = splat_int((int32_t)rk_float_bits(own_cost) & ~SHARE_BITS);
    int8 plan = choose(less_int(own | SHARE_BITS, spread), own, spread);
    plan[0] = own[0] | (spread[7] & SHARE_BITS);
    plan[7] = (int32_t)RK_MAX(rk_height_of(tree, left), rk_height_of(tree, right)) + 1;
    store_box(branch, box, left, right);
    *(int8 *)branch->plan = plan;
}

/* Lists the children of the node for a branch, as planned, or else evenly. Returns their count. */
static uint32_t list_children(const rk_tree *tree, uint32_t link, bool evenly, uint32_t links[RK_NODE_SLOTS])
{
    uint32_t slots[RK_NODE_SLOTS] = {RK_NODE_SLOTS}, count = 1;
    links[0] = link;
    for (uint32_t i = 0; i < count;) {
        const rk_branch *branch = rk_record_at(tree, links[i]);
        uint32_t share = 0;
        if (slots[i] > 1 && !(links[i] & RK_LINK_TWIG))
            share = evenly ? slots[i] / 2
                           : branch->plan[slots[i] == RK_NODE_SLOTS ? 0 : slots[i] - 1] & SHARE_BITS;
        if (!share) {
            i++;
            continue;
        }
        rk_prefetch_record(tree, branch->right);
        links[count] = branch->right;
        slots[count++] = slots[i] - share;
        links[i] = branch->left;
        slots[i] = share;
    }
    return count;
}

static bool children_are_too_tall(const rk_tree *tree, const uint32_t *links, uint32_t count, uint32_t levels)
{
    for (uint32_t i = 0; i < count; i++)
        if (rk_height_of(tree, links[i]) > RK_LEVELS_PER_NODE * levels)
            return true;
    return false;
}

/* Takes the child and the free slot whose corner it lies farthest towards, again and again. Returns
 * the child in each slot; the missing ones, from `count` on, get those that are left. */
RK_INLINE int8 assign_slots(const vector_box boxes[RK_NODE_SLOTS], uint32_t count, vector_box all)
{
    const float8 x = {1, -1, 1, -1, 1, -1, 1, -1}, y = {1, 1, -1, -1, 1, 1, -1, -1};
    const float8 z = {1, 1, 1, 1, -1, -1, -1, -1};
    float4 extent = box_extent(all);
    float offset = 2 * (extent[0] + extent[1] + extent[2]); /* keeps the prices positive */
    int8 prices[RK_NODE_SLOTS], taken = {0};
    RK_UNROLLED_FOR (int32_t i = 0; i < RK_NODE_SLOTS; i++) {
        float4 away = box_centre(boxes[i]) - box_centre(all);
        int8 price = (int8)(x * away[0] + y * away[1] + z * away[2] + offset) |
                     splat_int(((int32_t)count - 1 - i) >> 31);
        prices[i] = (price & (INT32_MAX & ~127)) | (LANE_NUMBERS + 8 * i);
    }
    int8 chosen = {0};
    RK_UNROLLED_FOR (uint32_t round = 0; round < RK_NODE_SLOTS; round++) {
        int8 least = min_int(min_int(min_int(prices[0], prices[1]), min_int(prices[2], prices[3])),
                             min_int(min_int(prices[4], prices[5]), min_int(prices[6], prices[7])));
        int8 best = least_in_all_lanes(least | taken), child = best >> 3 & 7;
        int8 is_slot = equal_int(best & 7, LANE_NUMBERS);
        taken |= is_slot & INT32_MAX;
        chosen |= is_slot & child;
        RK_UNROLLED_FOR (int i = 0; i < RK_NODE_SLOTS; i++)
            prices[i] |= equal_int(child, splat_int(i)) & INT32_MAX;
    }
    return chosen;
}

static rk_node_share make_node(const rk_tree *tree, uint32_t link, uint32_t levels, rk_node *node)
{
    uint32_t links[RK_NODE_SLOTS], count = list_children(tree, link, false, links);
    if (rk_height_of(tree, link) > RK_LEVELS_PER_NODE * (levels - 1) &&
        children_are_too_tall(tree, links, count, levels - 1))
        count = list_children(tree, link, true, links);
    vector_box all = load_box(rk_record_at(tree, link)), boxes[RK_NODE_SLOTS], placed[RK_NODE_SLOTS];
    uint32_t children[RK_NODE_SLOTS], leaves = 0, leaf_bytes = 0;
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_NODE_SLOTS; i++) {
        uint32_t missing = -(uint32_t)(i >= count), child = links[RK_MIN(i, count - 1)];
        const rk_twig *record = rk_record_at(tree, child);
        boxes[i] = (float8)choose(splat_int((int32_t)missing), (int8)empty_box(), (int8)load_box(record));
        leaf_bytes += record->size & -(child & RK_LINK_TWIG) & ~missing;
        leaves += child & RK_LINK_TWIG & ~missing;
        children[i] = child | missing;
    }
    int8 chosen = assign_slots(boxes, count, all);
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        placed[slot] = boxes[chosen[slot]];
        node->child[slot] = children[chosen[slot]];
    }
    quantize_boxes(&node->boxes, all, placed);
    return (rk_node_share){count - leaves, leaves, leaf_bytes / 16};
}
