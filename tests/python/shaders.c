/* Gives each ray the distance to its hit, times its hit group's factor, plus a bias. Misses get -1. */
#include "raykiln/shader.h"

typedef struct {
    uint32_t mask;
    const rk_accel *scene;
    const rk_ray *rays;
    float *results;
    float bias;
} job;

typedef struct {
    float factor;
} material;

typedef struct {
    float value;
} answer;

RK_GLOBAL_ROOT_SIGNATURE("constants(1), pointer, pointer, pointer, constants(1)", "");
RK_LOCAL_ROOT_SIGNATURE("constants(1)", "surface");
RK_SHADER_CONFIG(sizeof(answer), sizeof(rk_barycentrics));
RK_PIPELINE_CONFIG(1, 0);

RK_RAY_GENERATION(cast, job, rk_none)
{
    uint32_t index = rk_dispatch_index(self).y * rk_dispatch_size(self).x + rk_dispatch_index(self).x;
    answer found = {0};
    rk_trace_ray(self, globals->scene, 0, globals->mask, 0, 0, 0, globals->rays[index], &found);
    globals->results[index] = found.value;
}

RK_MISS(nothing, job, rk_none, answer)
{
    payload->value = -1;
}

RK_CLOSEST_HIT(measure, job, material, answer, rk_barycentrics)
{
    payload->value = rk_ray_t_current(self) * locals->factor + globals->bias;
}

RK_TRIANGLE_HIT_GROUP(surface, "", "measure");
