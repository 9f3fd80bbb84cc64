/* Random numbers and directions for the example shaders. */
#ifndef SAMPLING_H
#define SAMPLING_H

#include <raykiln/shader_math.h>

/* O'Neill's PCG, with 32 bits of state. */
static inline uint32_t next_bits(uint32_t *state)
{
    *state = *state * 747796405u + 2891336453u;
    uint32_t word = ((*state >> ((*state >> 28) + 4)) ^ *state) * 277803737u;
    return (word >> 22) ^ word;
}

static inline uint32_t random_state_of(uint32_t index, uint32_t seed)
{
    index += next_bits(&seed);
    return next_bits(&index);
}

/* From 0 up to 1. */
static inline float next_uniform(uint32_t *state)
{
    return (float)(next_bits(state) >> 8) * 0x1p-24f;
}

static inline rk_float3 next_on_sphere(uint32_t *state)
{
    float z = 2 * next_uniform(state) - 1;
    float angle = 6.2831853f * next_uniform(state), radius = sqrtf(1 - z * z);
    return rk_make3(radius * cosf(angle), radius * sinf(angle), z);
}

/* Weighted by the cosine with a unit normal. The sphere is a little small, so that the sum is never zero. */
static inline rk_float3 next_diffuse_direction(uint32_t *state, rk_float3 normal)
{
    return rk_normalize3(rk_step3(normal, next_on_sphere(state), 0.9999f));
}

#endif
