/* Bakes ambient occlusion: the share of the sky that each point sees, weighted by the cosine. */
#include "occlusion.h"
#include "sampling.h"

#include <raykiln/shader.h>

RK_GLOBAL_ROOT_SIGNATURE(OCCLUSION_SIGNATURE, "");
RK_LOCAL_ROOT_SIGNATURE(QUALITY_SIGNATURE, "bake");

RK_RAY_GENERATION(bake, occlusion_job, occlusion_quality)
{
    const uint32_t flags =
        RK_RAY_FORCE_OPAQUE | RK_RAY_SKIP_PROCEDURAL | RK_RAY_ACCEPT_FIRST_HIT | RK_RAY_SKIP_CLOSEST_HIT;
    uint32_t index = rk_dispatch_index(self).y * rk_dispatch_size(self).x + rk_dispatch_index(self).x;
    uint32_t random = random_state_of(index, 0), escaped = 0;
    surface_point point = globals->points[index];
    for (uint32_t i = 0; i < locals->ray_count; i++) {
        rk_float3 direction = next_diffuse_direction(&random, point.normal);
        rk_ray ray = rk_make_ray(point.position, locals->nearest, direction, locals->farthest);
        rk_trace_ray(self, globals->scene, flags, 0xFF, 0, 0, 0, ray, &escaped);
    }
    globals->openness[index] = (float)escaped / (float)locals->ray_count;
}

RK_MISS(count_escape, rk_none, rk_none, uint32_t)
{
    ++*payload;
}
