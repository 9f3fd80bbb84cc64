/* Kernels with a thread for each point. */
#define RK_STARS_AT_ONCE 1

#include "cuda/kernels/batch_ray.cuh"
#include "cuda/kernels/nearest.cuh"
#include "cuda/points.h"
#include "format/sheet.h"
#include "format/survey.h"

/* The launch's batch, without its root if that is not a structure. */
RK_DEVICE rk_point_batch rk_checked_batch(const rk_point_launch *launch)
{
    rk_point_batch batch = launch->batch;
    if (batch.root && !rk_is_structure(batch.root)) {
        rk_raise(launch->fault, RK_FOUND_BAD_POINT_ROOT, 0);
        batch.root = NULL;
    }
    return batch;
}

RK_DEVICE bool rk_check_point(const rk_point_launch *launch, const rk_point_query *query, size_t index)
{
    if (!rk_point_is_valid(query))
        rk_raise(launch->fault, RK_FOUND_BAD_POINT, index);
    return rk_point_is_valid(query);
}

RK_KERNEL(rk_nearest_kernel, rk_point_launch, 64, 8)
{
    if (rk_thread_index() >= launch.count)
        return;
    size_t index = launch.first + rk_thread_index();
    rk_point_batch batch = rk_checked_batch(&launch);
    rk_point_query query = rk_batch_point(&batch, index);
    rk_raw_nearest best = rk_nothing_within(query.radius);
    bool valid = rk_check_point(&launch, &query, index);
    if (valid && batch.root)
        rk_find_nearest(batch.root, &query, &best);
    rk_write_distance(&batch, index, valid, &best);
}

RK_DEVICE void rk_walk_star(const rk_star *star, rk_tally *tally)
{
    const rk_accel *blas = star->blas;
    for (uint32_t k = 0; k < RK_STAR_RAYS; k++) {
        rk_ray ray = rk_star_ray(star, k);
        if (!(star->lines >> k % 3 & 1) || !rk_line_is_valid(ray.origin, ray.direction))
            continue;
        rk_walk walk;
        rk_walk_stack stack;
        rk_walk_start(&walk, blas, &ray, 0, 0xFF);
        rk_seen_splits seen;
        seen.count = 0;
        for (rk_encounter met; rk_walk_has_more(&walk);)
            if (rk_walk_step(&walk, stack, &met) &&
                (!(rk_leaf_at(blas, walk.leaf_ref)->id_base & RK_LEAF_HAS_SPLITS) ||
                 rk_crossing_is_new(&seen, blas, walk.leaf_ref, met.hit.primitive, &ray, met.hit.t)))
                rk_tally_crossing(tally, k, met.hit.t, met.front);
    }
}

RK_DEVICE_COLD void rk_count_by_walking(const rk_star *stars, uint32_t count, rk_tally *tallies)
{
    for (uint32_t i = 0; i < count; i++)
        rk_walk_star(&stars[i], &tallies[i]);
}

RK_DEVICE int32_t rk_warp_sum(int32_t value)
{
    for (uint32_t step = 1; step < RK_WARP_SIZE; step *= 2)
        value += __shfl_xor_sync(RK_ALL_LANES, value, step);
    return value;
}

/* The whole warp calls this with one mask, and each lane sends one probe. */
RK_DEVICE uint32_t rk_probe_as_a_warp(const rk_accel *root, uint32_t mask)
{
    static_assert((int)RK_PROBES == (int)RK_WARP_SIZE, "");
    rk_probe_counts counts = {};
    rk_probe_scene(root, mask, rk_lane(), rk_count_by_walking, &counts);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        counts.met[a] = rk_warp_sum(counts.met[a]);
        counts.through[a] = rk_warp_sum(counts.through[a]);
        counts.facing[a] = rk_warp_sum(counts.facing[a]);
    }
    return rk_interior_of(root, &counts);
}

/* What the warp last found by probing. */
typedef struct rk_probed {
    uint32_t mask, interior;
} rk_probed;

/* The whole warp calls this. Gives the interior for the mask of each lane that `needs` it. */
RK_DEVICE uint32_t rk_automatic_interior(const rk_accel *root, bool needs, uint32_t mask, rk_probed *last)
{
    uint32_t interior = RK_INTERIOR_AUTO;
    while (uint32_t waiting = __ballot_sync(RK_ALL_LANES, needs)) {
        uint32_t wanted = __shfl_sync(RK_ALL_LANES, mask, rk_highest_bit(waiting));
        if (wanted != last->mask)
            *last = {wanted, rk_probe_as_a_warp(root, wanted)};
        interior = needs && mask == wanted ? last->interior : interior;
        needs &= mask != wanted;
    }
    return interior;
}

RK_KERNEL(rk_side_kernel, rk_point_launch, 64, 8)
{
    rk_point_batch batch = rk_checked_batch(&launch);
    rk_probed last = {RK_NONE, RK_INTERIOR_AUTO};
    for (uint64_t i = rk_thread_index(); i - rk_lane() < launch.count; i += rk_thread_count()) {
        size_t index = launch.first + RK_MIN(i, (uint64_t)launch.count - 1);
        rk_point_query query = rk_batch_point(&batch, index);
        bool valid = rk_check_point(&launch, &query, index);
        uint32_t interiors = 0, asked = batch.options.interior;
        uint32_t known = query.mask == last.mask ? last.interior : (uint32_t)RK_INTERIOR_AUTO;
        if (valid && batch.root)
            interiors =
                rk_survey_point(batch.root, query.narrow, query.mask, asked, known, rk_count_by_walking);
        bool needs = known == RK_INTERIOR_AUTO && rk_needs_probes(interiors, asked);
        uint32_t found = rk_automatic_interior(batch.root, needs, query.mask, &last);
        if (i < launch.count)
            rk_write_side(&batch, index, valid,
                          interiors & rk_wanted_interiors(asked, needs ? found : known));
    }
}
