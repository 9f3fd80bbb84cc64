/* The global arguments that `raykiln pipeline run` gives to shaders that draw a picture. */
#ifndef RAYKILN_PICTURE_H
#define RAYKILN_PICTURE_H

#include "shader_math.h"

#define RK_PICTURE_SIGNATURE "pointer, pointer, constants(19)"

/* Places are relative to the scene's origin, so trace with RK_RAY_RELATIVE. The dispatch has an invocation
 * for each pixel. The ray through (x, y), from (-1, 1) at the top left to (1, -1) at the bottom right, runs
 * from `eye` along forward + x * right + y * up. */
typedef struct rk_picture {
    const rk_accel *scene;
    rk_float3 *pixels; /* linear red, green and blue; row by row from the top */
    rk_float3 eye, forward, right, up;
    rk_float3 zenith; /* the scene's own upward direction */
    float scene_size; /* the length of its bounds' diagonal */
    uint32_t samples; /* for each pixel */
    uint32_t bounces, seed;
} rk_picture;

#endif
