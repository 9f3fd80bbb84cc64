/* One ordinary ray against the eight boxes of a node or a leaf, and the order in which to visit them.
 *
 * Of the errors that format/boxes.h allows, each distance here takes 6 units of 2^-24, and the bias below
 * 1/512 of a cell. */
#ifndef RK_CUDA_KERNELS_GRID_TEST_CUH
#define RK_CUDA_KERNELS_GRID_TEST_CUH

#include "cuda/kernels/common.cuh"
#include "format/ray.h"

typedef struct rk_box_ray {
    float origin[3], slope[3];
    uint32_t
        near_slots; /* a byte for each axis, the longest first: the slots on the side that it comes from */
} rk_box_ray;

RK_DEVICE float rk_slope_of_speed(float speed)
{
    return rk_rough_reciprocal(copysignf(fmaxf(fabsf(speed), RK_LEAST_DIRECTION), speed));
}

RK_DEVICE rk_box_ray rk_make_box_ray(const float origin[3], const float direction[3])
{
    rk_box_ray ray;
    float length[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        length[a] = fabsf(direction[a]);
        ray.origin[a] = origin[a];
        ray.slope[a] = rk_slope_of_speed(direction[a]);
    }
    uint32_t x = direction[0] < 0 ? 0xAA : 0x55, y = direction[1] < 0 ? 0xCC : 0x33;
    uint32_t z = direction[2] < 0 ? 0xF0 : 0x0F;
    uint32_t x_and_y = length[0] >= length[1] ? x | y << 8 : y | x << 8;
    uint32_t place_z = length[2] > fmaxf(length[0], length[1])   ? 0x7104
                       : length[2] > fminf(length[0], length[1]) ? 0x7140
                                                                 : 0x7410;
    ray.near_slots = __byte_perm(x_and_y, z, place_z);
    return ray;
}

/* The slot to visit first. */
RK_DEVICE uint32_t rk_first_slot(uint32_t slots, uint32_t near_slots)
{
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        uint32_t nearer = slots & (near_slots >> 8 * k);
        slots = nearer ? nearer : slots;
    }
    return rk_highest_bit(slots);
}

/* Of a node, or the sub-boxes of a leaf. */
RK_DEVICE const rk_box_grid *rk_grid_at(const rk_accel *tree, uint32_t ref)
{
    const uint32_t from_leaf = RK_REF_LEAF + sizeof(rk_box_grid) / 8;
    return &rk_node_at(tree, ref - (ref & RK_REF_LEAF) * from_leaf)->boxes;
}

/* Conversions run at an eighth of the rate of arithmetic. So a plane's byte goes into the mantissa of this
 * number instead: by a permutation for near planes, and by a dot product, on another pipe, for far ones. */
#define RK_PLANE_BIAS 32768.0f
#define RK_PLANE_BIAS_BITS 0x47000000u

RK_DEVICE float rk_near_plane(uint32_t bytes, int i)
{
    return __uint_as_float(__byte_perm(bytes, RK_PLANE_BIAS_BITS, 0x7404 | i << 4));
}

RK_DEVICE float rk_far_plane(uint32_t bytes, int i)
{
    uint32_t weights = 256u << 16 * (i % 2);
    return __uint_as_float(i < 2 ? __dp2a_lo(weights, bytes, RK_PLANE_BIAS_BITS)
                                 : __dp2a_hi(weights, bytes, RK_PLANE_BIAS_BITS));
}

/* The slots that the ray may enter, as bits. `skew` is read only with MAY_SKEW. tmin is not -0. */
template <bool MAY_SKEW>
RK_DEVICE uint32_t rk_test_grid(const rk_box_grid *stored, const rk_box_ray *ray, float tmin, float limit,
                                float skew)
{
    const uint4 *words = (const uint4 *)stored;
    uint4 head = __ldg(words);
    rk_box_grid frame;
    memcpy(&frame, &head, sizeof head);
    float pad = MAY_SKEW ? rk_skew_pad(&frame, ray->origin, skew) : 0;

    float per_cell[3], near_start[3], far_start[3];
    uint32_t near_bytes[3][2], far_bytes[3][2];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        uint4 q = __ldg(words + 1 + a);
        float slope = ray->slope[a];
        near_bytes[a][0] = slope < 0 ? q.z : q.x;
        near_bytes[a][1] = slope < 0 ? q.w : q.y;
        far_bytes[a][0] = slope < 0 ? q.x : q.z;
        far_bytes[a][1] = slope < 0 ? q.y : q.w;
        per_cell[a] = rk_cell_size(frame.cells, a) * slope;
        float start = fmaf(frame.origin[a] - ray->origin[a], slope, per_cell[a] * -RK_PLANE_BIAS);
        near_start[a] = MAY_SKEW ? fmaf(fabsf(slope), -pad, start) : start;
        far_start[a] = MAY_SKEW ? fmaf(fabsf(slope), pad, start) : start;
    }

    uint32_t missed = 0;
    RK_UNROLLED_FOR (int slot = RK_NODE_SLOTS - 1; slot >= 0; slot--) {
        /* As integers, which Hopper compares three at a time. Negative distances lose in any order. */
        int in[3], out[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            float near_plane = rk_near_plane(near_bytes[a][slot / 4], slot % 4);
            float far_plane = rk_far_plane(far_bytes[a][slot / 4], slot % 4);
            in[a] = __float_as_int(fmaf(near_plane, per_cell[a], near_start[a]));
            out[a] = __float_as_int(fmaf(far_plane, per_cell[a], far_start[a]));
        }
        float entry = __int_as_float(max(__vimax3_s32(in[0], in[1], in[2]), __float_as_int(tmin)));
        float exit = __int_as_float(min(__vimin3_s32(out[0], out[1], out[2]), __float_as_int(limit)));
        missed = __funnelshift_l(__float_as_uint(fmaf(exit, RK_STRETCH, -entry)), missed, 1);
    }
    return missed ^ 0xFF;
}

#endif
