/* Vectors for shaders, which shader.h includes. Hosts may use them too. */
#ifndef RAYKILN_SHADER_MATH_H
#define RAYKILN_SHADER_MATH_H

#include "trace.h"

#include <math.h>

typedef struct rk_float3 {
    float x, y, z;
} rk_float3;

typedef struct rk_uint3 {
    uint32_t x, y, z;
} rk_uint3;

typedef struct rk_float3x4 {
    float m[3][4]; /* with the translation last in each row */
} rk_float3x4;

static inline rk_float3 rk_make3(float x, float y, float z)
{
    rk_float3 v = {x, y, z};
    return v;
}

static inline rk_float3 rk_load3(const float v[3])
{
    return rk_make3(v[0], v[1], v[2]);
}

static inline rk_float3 rk_add3(rk_float3 a, rk_float3 b)
{
    return rk_make3(a.x + b.x, a.y + b.y, a.z + b.z);
}

static inline rk_float3 rk_sub3(rk_float3 a, rk_float3 b)
{
    return rk_make3(a.x - b.x, a.y - b.y, a.z - b.z);
}

static inline rk_float3 rk_mul3(rk_float3 a, rk_float3 b)
{
    return rk_make3(a.x * b.x, a.y * b.y, a.z * b.z);
}

static inline rk_float3 rk_scale3(rk_float3 v, float scale)
{
    return rk_make3(v.x * scale, v.y * scale, v.z * scale);
}

/* start + step * count */
static inline rk_float3 rk_step3(rk_float3 start, rk_float3 step, float count)
{
    return rk_add3(start, rk_scale3(step, count));
}

static inline float rk_dot3(rk_float3 a, rk_float3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline rk_float3 rk_cross3(rk_float3 a, rk_float3 b)
{
    return rk_make3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

static inline rk_float3 rk_normalize3(rk_float3 v)
{
    return rk_scale3(v, 1 / sqrtf(rk_dot3(v, v)));
}

static inline rk_float3 rk_transform_point(rk_float3x4 t, rk_float3 p)
{
    return rk_make3(rk_dot3(rk_load3(t.m[0]), p) + t.m[0][3], rk_dot3(rk_load3(t.m[1]), p) + t.m[1][3],
                    rk_dot3(rk_load3(t.m[2]), p) + t.m[2][3]);
}

/* Takes the inverse of the transform that moves the surface. The result is not of unit length. */
static inline rk_float3 rk_transform_normal(rk_float3x4 inverse, rk_float3 n)
{
    rk_float3 turned = rk_step3(rk_scale3(rk_load3(inverse.m[0]), n.x), rk_load3(inverse.m[1]), n.y);
    return rk_step3(turned, rk_load3(inverse.m[2]), n.z);
}

static inline rk_ray rk_make_ray(rk_float3 origin, float tmin, rk_float3 direction, float tmax)
{
    rk_ray ray = {{origin.x, origin.y, origin.z}, tmin, {direction.x, direction.y, direction.z}, tmax};
    return ray;
}

#endif
