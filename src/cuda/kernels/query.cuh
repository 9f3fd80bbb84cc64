/* The inside of raykiln/cuda_device.h: a walk that stops at each candidate, and what it has committed. */
#ifndef RK_CUDA_KERNELS_QUERY_CUH
#define RK_CUDA_KERNELS_QUERY_CUH

#include "cuda/kernels/walk.cuh"
#include "format/query_hit.h"

enum { RK_NOT_AT_CANDIDATE = 2 };

typedef struct rk_device_query {
    bool started;
    uint32_t candidate_type, committed_type;
    rk_encounter candidate, committed;
    rk_walk walk;
    rk_walk_stack stack;
} rk_device_query;

/* False if the ray is bad. */
RK_DEVICE bool rk_walk_start_in_world(rk_walk *walk, const rk_accel *root, const rk_ray *given,
                                      uint32_t flags, uint32_t mask)
{
    rk_batch one = {};
    one.rays = given;
    rk_ray ray = rk_has_origin(root) ? rk_localize_ray(&one, root, 0, NULL) : *given;
    bool valid = rk_ray_is_valid(&ray);
    rk_walk_start(walk, valid ? root : NULL, &ray, flags, mask & 0xFF);
    return valid;
}

/* After its walk has started. */
RK_DEVICE void rk_query_begin(rk_device_query *query)
{
    query->started = true;
    query->candidate_type = RK_NOT_AT_CANDIDATE;
    query->committed_type = RK_COMMITTED_NOTHING;
    query->committed.hit = rk_no_hit(INFINITY);
}

RK_DEVICE float rk_query_t(const rk_device_query *query)
{
    return query->committed_type == RK_COMMITTED_NOTHING ? query->walk.world_ray.tmax
                                                         : query->committed.hit.t;
}

RK_DEVICE void rk_query_commit(rk_device_query *query, uint32_t type, float t)
{
    query->committed_type = type;
    query->committed = query->candidate;
    query->committed.hit.t = t;
    query->walk.limit = fminf(query->walk.limit, t);
    if (query->walk.flags & RK_RAY_ACCEPT_FIRST_HIT)
        rk_walk_stop(&query->walk);
}

/* Commits opaque triangles. True at a candidate. */
RK_DEVICE bool rk_query_advance(rk_device_query *query)
{
    rk_walk *walk = &query->walk;
    const rk_raw_hit *hit = &query->candidate.hit;
    while (rk_walk_has_more(walk)) {
        if (!rk_walk_step(walk, query->stack, &query->candidate))
            continue;
        const rk_place *place = &walk->place;
        bool opaque = rk_is_opaque(walk->flags, place, rk_geometry_of(place->blas, hit->primitive));
        if (rk_culls_opacity(walk->flags, opaque))
            continue;
        query->candidate_type = place->blas->kind == RK_KIND_BOXES ? RK_CANDIDATE_BOX : RK_CANDIDATE_TRIANGLE;
        if (query->candidate_type == RK_CANDIDATE_BOX) {
            query->candidate.front = false;
            return true;
        }
        if (rk_culls_face(walk->flags, rk_place_flags(place), query->candidate.front) ||
            !rk_hit_precedes(walk->root, hit, &query->committed.hit))
            continue;
        if (opaque)
            rk_query_commit(query, RK_COMMITTED_TRIANGLE, hit->t);
        else if (rk_walk_owns(walk, hit))
            return true;
    }
    query->candidate_type = RK_NOT_AT_CANDIDATE;
    return false;
}

RK_DEVICE void rk_query_describe(const rk_device_query *query, uint32_t type, const rk_encounter *met,
                                 rk_query_hit *out)
{
    rk_ray ray = query->walk.world_ray;
    ray.tmax = rk_query_t(query);
    rk_describe_query_hit(query->walk.root, &ray, query->walk.flags, &met->hit, out);
    out->type = type;
    out->front_facing = met->front;
}

#endif
