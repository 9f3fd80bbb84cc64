/* The arguments and results of the benchmark's path tracer. */
#ifndef BENCH_PIPELINE_DIFFUSE_JOB_H
#define BENCH_PIPELINE_DIFFUSE_JOB_H

#include <raykiln/shader_math.h>

typedef struct {
    float light;
    uint32_t rays;
} diffuse_pixel;

#define DIFFUSE_SIGNATURE "pointer, pointer, pointer, pointer, constants(18)"
typedef struct {
    const rk_accel *scene;
    diffuse_pixel *pixels;
    /* For Vulkan, whose shaders cannot read a structure: each triangle's normal, and where each geometry's
     * start. An instance's id is the number of its first geometry. */
    const rk_float3 *normals;
    const uint32_t *starts;
    rk_float3 eye, forward, right, up, light;
    float lift; /* of a new ray off its surface */
    uint32_t samples;
    uint32_t moves; /* whether any instance has a transform */
} diffuse_job;

#endif
