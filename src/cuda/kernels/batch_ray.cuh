/* One ray of a batch: checking it, tracing it on one thread, and writing its result. */
#ifndef RK_CUDA_KERNELS_BATCH_RAY_CUH
#define RK_CUDA_KERNELS_BATCH_RAY_CUH

#include "cuda/kernels/walk.cuh"
#include "cuda/trace.h"

/* The host cannot read a root without waiting for the GPU, so it is checked here. */
RK_DEVICE bool rk_is_structure(const rk_accel *root)
{
    return root && rk_is_aligned(root, RK_ALIGNMENT) && root->magic == RK_ACCEL_MAGIC &&
           root->version == RK_FORMAT_VERSION;
}

RK_DEVICE const rk_accel *rk_usable_root(const rk_batch *batch, size_t index)
{
    const rk_accel *root = rk_batch_root(batch, index);
    return rk_is_structure(root) ? root : NULL;
}

/* For a closest-hit query. */
RK_DEVICE void rk_write_hit(const rk_trace_launch *launch, size_t index, const rk_accel *blas, rk_raw_hit hit)
{
    if (hit.instance != RK_NONE && !launch->leave_raw)
        hit = rk_resolve_hit(blas, hit);
    rk_hit *out = launch->batch.hits + index;
    if (!rk_is_aligned(launch->batch.hits, sizeof(uint2))) {
        *out = hit;
        return;
    }
    __stcs((float2 *)out, float2{hit.t, hit.u});
    __stcs((uint2 *)out + 1, uint2{__float_as_uint(hit.v), hit.primitive});
    __stcs((uint2 *)out + 2, uint2{hit.geometry, hit.instance});
}

/* Leaves the hits raw and sorted, and returns how many there are. */
RK_DEVICE uint32_t rk_walk_all(rk_walk *walk, const rk_ignore *ignore, rk_raw_hit *hits, uint32_t room)
{
    rk_walk_stack stack;
    uint32_t seen = 0;
    for (rk_encounter met; rk_walk_has_more(walk);) {
        if (!rk_walk_step(walk, stack, &met) ||
            !rk_rules_allow(walk->flags, ignore, &walk->place, met.hit.primitive, met.front) ||
            !rk_walk_owns(walk, &met.hit))
            continue;
        rk_collect_hit(walk->root, hits, room, seen, met.hit);
        seen += seen < RK_NONE - 1;
        if (walk->flags & RK_RAY_ACCEPT_FIRST_HIT)
            break;
    }
    rk_sort_hits(walk->root, hits, room, seen);
    return seen;
}

/* Starts the walk of any ray. A bad one is reported, and then misses. */
RK_DEVICE bool rk_start_batch_ray(const rk_trace_launch *launch, size_t index, rk_walk *walk)
{
    const rk_batch *batch = &launch->batch;
    const rk_accel *root = rk_usable_root(batch, index);
    if (root != rk_batch_root(batch, index))
        rk_raise(launch->fault, RK_FOUND_BAD_ROOT, index);
    rk_ray ray = rk_batch_ray(batch, root, index);
    bool valid = rk_ray_is_valid(&ray);
    if (!valid)
        rk_raise(launch->fault, RK_FOUND_BAD_RAY, index);
    uint32_t flags = batch->options.flags | (batch->query == RK_QUERY_OCCLUDED ? RK_RAY_ACCEPT_FIRST_HIT : 0);
    rk_walk_start(walk, valid ? root : NULL, &ray, rk_triangles_only(flags), rk_batch_mask(batch, index));
    return valid;
}

RK_DEVICE const rk_ignore *rk_batch_ignore(const rk_batch *batch, size_t index)
{
    return batch->options.ignore ? batch->options.ignore + index : NULL;
}

/* For a closest-hit or occlusion query. Returns the ray's cost. */
RK_DEVICE uint32_t rk_trace_alone(const rk_trace_launch *launch, size_t index)
{
    rk_walk walk;
    bool valid = rk_start_batch_ray(launch, index, &walk);
    rk_raw_hit hit = rk_walk_to_nearest(&walk, rk_batch_ignore(&launch->batch, index));
    bool found = hit.instance != RK_NONE;
    if (launch->batch.query == RK_QUERY_OCCLUDED)
        launch->batch.occluded[index] = valid ? found : RK_OCCLUDED_BAD_RAY;
    else
        rk_write_hit(launch, index, found ? rk_place_of(walk.root, hit.instance).blas : NULL,
                     valid ? hit : rk_no_hit(NAN));
    return walk.visits;
}

/* For an all-hits query. */
RK_DEVICE uint32_t rk_trace_all_alone(const rk_trace_launch *launch, size_t index)
{
    const rk_batch *batch = &launch->batch;
    rk_raw_hit *hits = batch->hits + index * batch->hits_per_ray;
    rk_walk walk;
    bool valid = rk_start_batch_ray(launch, index, &walk);
    uint32_t total = rk_walk_all(&walk, rk_batch_ignore(batch, index), hits, batch->hits_per_ray);
    batch->totals[index] = valid ? total : RK_NONE;
    if (!valid && batch->hits_per_ray)
        hits[0].t = NAN;
    return walk.visits;
}

#endif
