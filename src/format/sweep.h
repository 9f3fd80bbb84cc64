/* A sweep sends a point's star through the instances that its rays may meet, and hands out their tallies. */
#ifndef RK_FORMAT_SWEEP_H
#define RK_FORMAT_SWEEP_H

#include "format/star.h"

/* The top bit of each byte says whether that byte of `a` is at least that of `b`. */
RK_SHARED uint64_t rk_bytes_at_least(uint64_t a, uint64_t b)
{
    const uint64_t tops = UINT64_C(0x8080808080808080);
    return ((a & ~b) | (~(a ^ b) & ((a | tops) - (b & ~tops)))) & tops;
}

/* A byte for each slot, with its top bit set if the box reaches the point from that side. */
typedef struct rk_reaches {
    uint64_t from_below, from_above;
} rk_reaches;

RK_SHARED rk_reaches rk_slots_reaching(const rk_box_grid *grid, int axis, float point, float pad)
{
    const uint64_t ones = UINT64_C(0x0101010101010101), *planes = (const uint64_t *)grid->q[axis];
    float offset = point - grid->origin[axis], cell = rk_cell_size(grid->cells, axis);
    float low = (offset - pad) / cell, high = (offset + pad) / cell;
    rk_reaches reaches = {0, 0};
    if (high >= 0)
        reaches.from_below = rk_bytes_at_least(ones * (uint32_t)RK_MIN(high, 255), planes[0]);
    if (low < 255)
        reaches.from_above = rk_bytes_at_least(planes[1], ones * (uint32_t)RK_MIN(RK_MAX(low + 1, 0), 255));
    return reaches;
}

/* An instance is around the point if all six rays meet its box, and otherwise beside it. */
typedef struct rk_sweep_plan {
    uint32_t rays;       /* those to send, with their opposites */
    bool beside, around; /* the instances to send them through */
} rk_sweep_plan;

/* What a sweep found in one instance. */
typedef struct rk_swept {
    rk_place place;
    bool is_around;
    const rk_tally *tally;
} rk_swept;

typedef struct rk_sweep {
    const rk_star_source *source;
    rk_sweep_plan plan;
    uint32_t depth, refs[7 * RK_MAX_TLAS_DEPTH + 2];
    uint8_t rays[7 * RK_MAX_TLAS_DEPTH + 2];

    uint32_t next, end; /* of the instances that are counted and not yet handed out */
    rk_swept swept[RK_STARS_AT_ONCE];
    rk_tally tallies[RK_STARS_AT_ONCE];
} rk_sweep;

RK_SHARED bool rk_plan_wants(rk_sweep_plan plan, uint32_t rays)
{
    return plan.beside ? rays & plan.rays : rays == RK_ALL_STAR_RAYS;
}

RK_SHARED void rk_start_sweep(rk_sweep *sweep, const rk_star_source *source, rk_sweep_plan plan)
{
    sweep->source = source;
    sweep->plan = plan;
    sweep->depth = rk_plan_wants(plan, source->rays);
    sweep->refs[0] = RK_ROOT_REF;
    sweep->rays[0] = (uint8_t)source->rays;
    sweep->next = sweep->end = 0;
}

RK_SHARED void rk_sweep_children(rk_sweep *sweep, const rk_node *node, uint32_t parents_rays)
{
    const rk_star_source *source = sweep->source;
    float pad = rk_skew_pad(&node->boxes, source->point, source->root->skew);
    rk_reaches reaches[3];
    uint64_t around[3], each = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        reaches[a] = rk_slots_reaching(&node->boxes, a, source->point[a], pad);
        around[a] = reaches[a].from_below & reaches[a].from_above;
    }
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        uint64_t on_line = around[(a + 1) % 3] & around[(a + 2) % 3];
        each |= (on_line & reaches[a].from_above) >> (7 - a) | (on_line & reaches[a].from_below) >> (4 - a);
    }
    uint32_t depth = sweep->depth;
    rk_sweep_plan plan = sweep->plan;
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint32_t rays = (uint32_t)(each >> 8 * slot) & parents_rays;
        sweep->refs[depth] = node->child[slot];
        sweep->rays[depth] = (uint8_t)rays;
        depth += rk_plan_wants(plan, rays);
    }
    sweep->depth = depth;
}

/* Counts the next few instances. */
RK_SHARED void rk_refill_sweep(rk_sweep *sweep, rk_count_crossings count)
{
    const rk_star_source *source = sweep->source;
    const rk_accel *root = source->root;
    rk_star stars[RK_STARS_AT_ONCE];
    uint32_t end = 0;
    while (sweep->depth && end < RK_STARS_AT_ONCE) {
        uint32_t ref = sweep->refs[--sweep->depth], rays = sweep->rays[sweep->depth];
        rk_swept *swept = &sweep->swept[end];
        swept->is_around = rays == RK_ALL_STAR_RAYS;
        if (!rk_is_flat(source) && !(ref & RK_REF_LEAF)) {
            rk_sweep_children(sweep, rk_node_at(root, ref), rays);
            continue;
        }
        if (swept->is_around && !sweep->plan.around)
            continue;
        if (rk_is_flat(source))
            swept->place = rk_place_of(root, 0);
        else if (!rk_place_to_search(root, rk_instance_at(root, ref), source->mask, &swept->place))
            continue;
        rk_aim_star(&stars[end], source, &swept->place, rk_lines_of(rays & sweep->plan.rays));
        sweep->tallies[end++] = rk_empty_tally();
    }
    if (end)
        count(stars, end, sweep->tallies);
    sweep->next = 0;
    sweep->end = end;
}

/* NULL when no instance is left. */
RK_SHARED const rk_swept *rk_sweep_next(rk_sweep *sweep, rk_count_crossings count)
{
    if (sweep->next == sweep->end && sweep->depth)
        rk_refill_sweep(sweep, count);
    if (sweep->next == sweep->end)
        return NULL;
    rk_swept *swept = &sweep->swept[sweep->next];
    rk_orient_tally(&sweep->tallies[sweep->next], &swept->place);
    swept->tally = &sweep->tallies[sweep->next++];
    return swept;
}

#endif
