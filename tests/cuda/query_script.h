/* What device_header_test.c asks of its kernel, and the judgements that both sides make of candidates. */
#ifndef TESTS_CUDA_QUERY_SCRIPT_H
#define TESTS_CUDA_QUERY_SCRIPT_H

#include "base/compiler.h"
#include "raykiln/query.h"

typedef struct {
    uint32_t start_status, committed_type;
    uint32_t front_facing, instance_id;
    rk_hit hit;
    float object_origin[3], vertices[3][3];
    uint32_t report_status, reported_type;
    float reported_t;
    uint32_t had_candidate, abort_status, proceeded_after_abort; /* in a second query */
} query_result;

typedef struct {
    const rk_accel *root;
    const rk_ray *rays;
    uint32_t count, flags, mask;
    rk_hit *closest;
    uint8_t *occluded;
    query_result *queries;
    uint32_t *triangle_candidates; /* in a query that commits none */
} query_script;

RK_SHARED bool accepts_triangle(const rk_query_hit *candidate)
{
    return (candidate->hit.primitive + candidate->instance_id) % 3 != 0;
}

/* Where the ray crosses the square in the middle of a box that faces along x, or -1. */
RK_SHARED float hit_in_box(const rk_query_hit *candidate)
{
    const float *low = candidate->vertices[0], *high = candidate->vertices[1];
    const rk_ray *ray = &candidate->object_ray;
    float t = ((low[0] + high[0]) / 2 - ray->origin[0]) / ray->direction[0];
    bool inside = t > ray->tmin && t < ray->tmax;
    for (int a = 1; a < 3; a++)
        inside &=
            fabsf(ray->origin[a] + t * ray->direction[a] - (low[a] + high[a]) / 2) < (high[a] - low[a]) / 4;
    return inside ? t : -1;
}

/* Boxes of repeated instances tie, and the order among those is free. */
RK_SHARED void note_committed(const rk_query_hit *committed, query_result *result)
{
    result->committed_type = committed->type;
    result->hit.t = committed->hit.t;
    if (committed->type != RK_COMMITTED_TRIANGLE)
        return;
    result->front_facing = committed->front_facing;
    result->instance_id = committed->instance_id;
    result->hit = committed->hit;
    for (int a = 0; a < 3; a++)
        result->object_origin[a] = committed->object_ray.origin[a] + 0.0f;
    for (int i = 0; i < 9; i++)
        result->vertices[i / 3][i % 3] = committed->vertices[i / 3][i % 3];
}

#endif
