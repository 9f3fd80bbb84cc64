/* What the ambient-occlusion shaders and their host, examples/bake_occlusion.c, share. */
#ifndef OCCLUSION_H
#define OCCLUSION_H

#include <raykiln/shader_math.h>

/* A place on a surface: a light map's texel, or a vertex. */
typedef struct {
    rk_float3 position, normal;
} surface_point;

#define OCCLUSION_SIGNATURE "pointer, pointer, pointer"
typedef struct {
    const rk_accel *scene;
    const surface_point *points; /* one for each invocation, row by row */
    float *openness;             /* likewise: from 0, enclosed, to 1 */
} occlusion_job;

#define QUALITY_SIGNATURE "constants(3)"
typedef struct {
    uint32_t ray_count;
    float nearest, farthest; /* the range in which surfaces occlude */
} occlusion_quality;

#endif
