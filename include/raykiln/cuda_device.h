/* Tracing from your own CUDA kernels, one ray for each thread. Hits equal those of every other call to the
 * bit.
 *
 * Compile with `nvcc -std=c++17 --fmad=false` and without --use_fast_math, and link the CMake target
 * raykiln_cuda_device for the include paths. `root` is NULL or a structure that the GPU can see, and rays are
 * in world coordinates. `flags` are RK_RAY_ flags, and the low 8 bits of `mask` count. */
#ifndef RAYKILN_CUDA_DEVICE_H
#define RAYKILN_CUDA_DEVICE_H

#include "cuda/kernels/query.cuh"

/* As rk_trace_closest: a miss has t = INFINITY, and a bad ray t = NaN. Boxes are never hit. */
RK_DEVICE rk_hit rk_device_closest(const rk_accel *root, const rk_ray *ray, uint32_t flags, uint32_t mask)
{
    rk_walk walk;
    if (!rk_walk_start_in_world(&walk, root, ray, rk_triangles_only(flags), mask))
        return rk_no_hit(NAN);
    rk_raw_hit hit = rk_walk_to_nearest(&walk, NULL);
    return hit.instance == RK_NONE ? hit : rk_resolve_hit(rk_place_of(root, hit.instance).blas, hit);
}

/* As rk_trace_occluded: 1, 0 or RK_OCCLUDED_BAD_RAY. */
RK_DEVICE uint8_t rk_device_occluded(const rk_accel *root, const rk_ray *ray, uint32_t flags, uint32_t mask)
{
    rk_walk walk;
    if (!rk_walk_start_in_world(&walk, root, ray, rk_triangles_only(flags | RK_RAY_ACCEPT_FIRST_HIT), mask))
        return RK_OCCLUDED_BAD_RAY;
    return rk_walk_to_nearest(&walk, NULL).instance != RK_NONE;
}

/* Inline queries, with the rules and statuses of raykiln/query.h, but no messages. Start from `= {}`. */

RK_DEVICE rk_status rk_device_query_start(rk_device_query *query, const rk_accel *root, const rk_ray *ray,
                                          uint32_t flags, uint32_t mask)
{
    query->started = false;
    if (flags & ~RK_RAY_KNOWN_FLAGS)
        return RK_BAD_ARGUMENT;
    if (rk_conflicting_ray_flags(flags) || flags & RK_RAY_SKIP_CLOSEST_HIT)
        return RK_BAD_FLAGS;
    if (!rk_walk_start_in_world(&query->walk, root, ray, flags, mask))
        return RK_BAD_RAY;
    rk_query_begin(query);
    return RK_OK;
}

RK_DEVICE bool rk_device_query_proceed(rk_device_query *query)
{
    return query->started && rk_query_advance(query);
}

RK_DEVICE rk_status rk_device_query_abort(rk_device_query *query)
{
    rk_walk_stop(&query->walk);
    return query->started ? RK_OK : RK_BAD_STATE;
}

RK_DEVICE rk_status rk_device_query_candidate(const rk_device_query *query, rk_query_hit *out)
{
    if (!query->started || query->candidate_type == RK_NOT_AT_CANDIDATE)
        return RK_BAD_STATE;
    rk_query_describe(query, query->candidate_type, &query->candidate, out);
    if (query->candidate_type == RK_CANDIDATE_BOX)
        out->hit.t = rk_query_t(query);
    return RK_OK;
}

RK_DEVICE rk_status rk_device_query_commit_triangle(rk_device_query *query)
{
    if (!query->started || query->candidate_type != RK_CANDIDATE_TRIANGLE)
        return RK_BAD_STATE;
    rk_query_commit(query, RK_COMMITTED_TRIANGLE, query->candidate.hit.t);
    return RK_OK;
}

RK_DEVICE rk_status rk_device_query_commit_procedural(rk_device_query *query, float t)
{
    if (!query->started || query->candidate_type != RK_CANDIDATE_BOX)
        return RK_BAD_STATE;
    if (!(t >= query->walk.ray.tmin && t <= rk_query_t(query) && t <= FLT_MAX))
        return RK_BAD_HIT;
    rk_query_commit(query, RK_COMMITTED_PROCEDURAL, fabsf(t));
    return RK_OK;
}

RK_DEVICE rk_status rk_device_query_status(const rk_device_query *query, uint32_t *committed, float *t)
{
    if (!query->started)
        return RK_BAD_STATE;
    if (committed)
        *committed = query->committed_type;
    if (t)
        *t = rk_query_t(query);
    return RK_OK;
}

RK_DEVICE rk_status rk_device_query_committed(const rk_device_query *query, rk_query_hit *out)
{
    if (!query->started || query->committed_type == RK_COMMITTED_NOTHING)
        return RK_BAD_STATE;
    rk_query_describe(query, query->committed_type, &query->committed, out);
    return RK_OK;
}

#endif
