/* The triangle test that defines every hit: Woop, Benthin and Wald's watertight test (JCGT, 2013), with edge
 * functions whose signs are exact. Vector and GPU code repeat rk_test_sheared's float32 steps operation for
 * operation, and call rk_test_sheared_float64 where it does. */
#ifndef RK_FORMAT_TRIANGLE_H
#define RK_FORMAT_TRIANGLE_H

#include "format/leaf.h"

#include <float.h>

/* An edge function this small may have lost its sign, or much of its value, to underflow. */
#define RK_TINY_EDGE 0x1p-80f

/* A space in which the ray starts at 0 and runs along z. */
typedef struct rk_shear {
    uint32_t axis[3]; /* the last is the direction's first longest, and the others follow it in a cycle */
    float origin[3];  /* in that order */
    float x, y;       /* direction[axis[0]] / z, and the same for axis[1] */
    float z;          /* direction[axis[2]] */
} rk_shear;

typedef struct rk_sheared_triangle {
    float x[3], y[3], z[3];
} rk_sheared_triangle;

/* Where the ray's line crosses a triangle. If it does not, t is NaN. The caller checks t's range. */
typedef struct rk_crossing {
    float t, u, v;
    bool front;
} rk_crossing;

RK_SHARED float rk_component(const float v[3], uint32_t axis)
{
#ifdef __CUDA_ARCH__
    /* An index that varies would move the vector out of registers. */
    return axis == 0 ? v[0] : axis == 1 ? v[1] : v[2];
#else
    return v[axis];
#endif
}

RK_SHARED rk_shear rk_make_shear(const float origin[3], const float direction[3])
{
    float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
    uint32_t longest = (uint32_t)((x < y) | (x < z)) << (y < z);
    rk_shear shear;
    RK_UNROLLED_FOR (uint32_t k = 0; k < 3; k++) {
        shear.axis[k] = 0x21021u >> 4 * (longest + k) & 3;
        shear.origin[k] = rk_component(origin, shear.axis[k]);
    }
    shear.z = rk_component(direction, longest);
    shear.x = rk_component(direction, shear.axis[0]) / shear.z;
    shear.y = rk_component(direction, shear.axis[1]) / shear.z;
    return shear;
}

RK_SHARED rk_sheared_triangle rk_shear_triangle(const rk_shear *shear, const rk_triangle *triangle)
{
    rk_sheared_triangle out;
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        const float *corner = triangle->corner[c];
        out.z[c] = rk_component(corner, shear->axis[2]) - shear->origin[2];
        out.x[c] = fmaf(-out.z[c], shear->x, rk_component(corner, shear->axis[0]) - shear->origin[0]);
        out.y[c] = fmaf(-out.z[c], shear->y, rk_component(corner, shear->axis[1]) - shear->origin[1]);
    }
    return out;
}

/* a * b - c * d by Kahan's method: within 2 ulps, so short of underflow the sign is exact. */
RK_SHARED float rk_difference_of_products(float a, float b, float c, float d)
{
    float cd = c * d;
    return fmaf(a, b, -cd) - fmaf(c, d, -cd);
}

/* Products of floats are exact in float64, so a zero here means that the ray is on the edge. The ray then
 * counts as moved by (e, e * e) for a vanishing e, which gives each edge and vertex to one triangle. */
RK_SHARED_COLD rk_crossing rk_test_sheared_float64(rk_sheared_triangle s, float direction_z)
{
    rk_crossing crossing = {NAN, 0, 0, false};
    double weight[3];
    int sides = 0;
    for (int c = 0; c < 3; c++) {
        int p = (c + 1) % 3, q = (c + 2) % 3;
        weight[c] = (double)s.x[p] * s.y[q] - (double)s.y[p] * s.x[q];
        double side = weight[c] != 0     ? weight[c]
                      : s.y[p] != s.y[q] ? (double)s.y[p] - s.y[q]
                                         : (double)s.x[q] - s.x[p];
        sides += (side > 0) - (side < 0);
    }
    if (sides != 3 && sides != -3)
        return crossing;
    double sum = weight[0] + weight[1] + weight[2], divisor = sum * direction_z;
    crossing.t = (float)((weight[0] * s.z[0] + weight[1] * s.z[1] + weight[2] * s.z[2]) / divisor);
    crossing.u = (float)fabs(weight[1] / sum);
    crossing.v = (float)fabs(weight[2] / sum);
    crossing.front = divisor < 0;
    return crossing;
}

RK_SHARED rk_crossing rk_test_sheared(const rk_sheared_triangle *s, float direction_z)
{
    rk_crossing crossing = {NAN, 0, 0, false};
    float w0 = rk_difference_of_products(s->x[1], s->y[2], s->y[1], s->x[2]);
    float w1 = rk_difference_of_products(s->x[2], s->y[0], s->y[2], s->x[0]);
    float w2 = rk_difference_of_products(s->x[0], s->y[1], s->y[0], s->x[1]);
    float sum = w0 + w1 + w2;
    bool left = w0 > RK_TINY_EDGE || w1 > RK_TINY_EDGE || w2 > RK_TINY_EDGE;
    bool right = w0 < -RK_TINY_EDGE || w1 < -RK_TINY_EDGE || w2 < -RK_TINY_EDGE;
    if (left && right && fabsf(sum) <= FLT_MAX)
        return crossing;

    float depth = fmaf(w0, s->z[0], fmaf(w1, s->z[1], w2 * s->z[2])), divisor = sum * direction_z;
    bool clear_of_edges = fabsf(w0) > RK_TINY_EDGE && fabsf(w1) > RK_TINY_EDGE && fabsf(w2) > RK_TINY_EDGE;
    /* Always true for an ordinary ray that is clear of the edges. */
    bool in_range = fabsf(depth) <= FLT_MAX && fabsf(divisor) <= FLT_MAX && fabsf(divisor) >= FLT_MIN;
    if (RK_RARELY(!clear_of_edges || !in_range))
        return rk_test_sheared_float64(*s, direction_z);
    crossing.t = depth / divisor;
    crossing.u = w1 / sum;
    crossing.v = w2 / sum;
    crossing.front = divisor < 0;
    return crossing;
}

RK_SHARED rk_crossing rk_test_triangle(const rk_shear *shear, const rk_triangle *triangle)
{
    rk_sheared_triangle sheared = rk_shear_triangle(shear, triangle);
    return rk_test_sheared(&sheared, shear->z);
}

#endif
