#include "diffuse.h"

#include <raykiln/shader.h>

enum { FLAGS = RK_RAY_FORCE_OPAQUE | RK_RAY_SKIP_PROCEDURAL };

RK_GLOBAL_ROOT_SIGNATURE(DIFFUSE_SIGNATURE, "");
RK_TRIANGLE_HIT_GROUP(solid, "", "surface");

static diffuse_hit find_hit(const void *tracer, const diffuse_job *job, rk_float3 origin, rk_float3 direction)
{
    diffuse_hit hit;
    rk_trace_ray((const rk_shader *)tracer, job->scene, FLAGS, 0xFF, 0, 0, 0,
                 rk_make_ray(origin, 0, direction, INFINITY), &hit);
    return hit;
}

static bool is_clear(const void *tracer, const diffuse_job *job, rk_float3 origin, rk_float3 way)
{
    diffuse_hit hit;
    hit.t = 0;
    rk_trace_ray((const rk_shader *)tracer, job->scene,
                 FLAGS | RK_RAY_ACCEPT_FIRST_HIT | RK_RAY_SKIP_CLOSEST_HIT, 0xFF, 0, 0, 0,
                 rk_make_ray(origin, 0, way, 1), &hit);
    return hit.t < 0;
}

RK_RAY_GENERATION(camera, diffuse_job, rk_none)
{
    rk_uint3 pixel = rk_dispatch_index(self);
    draw_pixel(self, globals, pixel.x, pixel.y, rk_dispatch_size(self).x);
}

RK_MISS(sky, rk_none, rk_none, diffuse_hit)
{
    payload->t = -1;
}

RK_CLOSEST_HIT(surface, diffuse_job, rk_none, diffuse_hit, rk_barycentrics)
{
    rk_corners corners = rk_hit_corners(self);
    payload->t = rk_ray_t_current(self);
    payload->normal = rk_cross3(rk_sub3(corners.at[1], corners.at[0]), rk_sub3(corners.at[2], corners.at[0]));
    if (globals->moves)
        payload->normal = rk_transform_normal(rk_world_to_object(self), payload->normal);
}
