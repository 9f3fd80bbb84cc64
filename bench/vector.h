/* Points and directions in float64, for making rays and judging hits. */
#ifndef BENCH_VECTOR_H
#define BENCH_VECTOR_H

#include "support.h"

/* x, y, z and a zero. Arithmetic operators work on each component. */
typedef double vector __attribute__((vector_size(32), aligned(8)));

RK_INLINE vector widen(const float xyz[3])
{
    return (vector){xyz[0], xyz[1], xyz[2]};
}

RK_INLINE void narrow(vector v, float xyz[3])
{
    for (int axis = 0; axis < 3; axis++)
        xyz[axis] = (float)v[axis];
}

RK_INLINE double dot(vector a, vector b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

RK_INLINE vector cross(vector a, vector b)
{
    return (vector){a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

RK_INLINE double length(vector v)
{
    return sqrt(dot(v, v));
}

RK_INLINE vector unit(vector v)
{
    return v / length(v);
}

RK_INLINE vector random_direction(uint64_t *state)
{
    double z = 2 * random_fraction(state) - 1;
    double angle = 2 * M_PI * random_fraction(state);
    double radius = sqrt(1 - z * z);
    return (vector){radius * cos(angle), radius * sin(angle), z};
}

#endif
