/* One ordinary ray against the eight boxes of a node or a leaf, and the order in which to visit them.
 *
 * Slots are tested two at a time in float16. Distances count from `zero`, which comes before any hit in the
 * grid and within 256 cells of plane 0 on each axis, and are scaled so that the narrowest cell is 4
 * denormals. Rounding a result keeps the order of results, so only the inputs need margins:
 *
 *   - 1/8 of a cell for rounding the step from plane to plane, and 1/8 for rounding the start.
 *   - 1/8 for an axis whose cells are too wide for that scale. It gets a smaller one, in which 1/8 of a cell
 *     is still past the end of the narrowest axis.
 *   - A quarter of `unit`: half for rounding to a denormal, and half for RK_STRETCH. An entry and an exit
 *     each pay half of the stretch. No entry is before `zero`, so that moves back by as much. */
#ifndef RK_CUDA_KERNELS_GRID_TEST_CUH
#define RK_CUDA_KERNELS_GRID_TEST_CUH

#include "cuda/kernels/halves.cuh"
#include "format/ray.h"

typedef struct rk_box_ray {
    float origin[3], slope[3];
    /* A byte for each axis, the longest first: the slots on the side that it comes from. */
    uint32_t near_slots;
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

/* One axis of a grid, for one ray. Plane q is at the distance start + q * per_cell. */
typedef struct rk_grid_axis_in_t {
    float start, per_cell;
    float width; /* of a cell, with 8 times any padding for skew: a fourth 1/8 of margin pays that */
} rk_grid_axis_in_t;

/* From 1 to 1.125 times `power_of_two` / `positive`. */
RK_DEVICE float rk_rough_quotient(float power_of_two, float positive)
{
    return __uint_as_float(__float_as_uint(power_of_two) - __float_as_uint(positive) + __float_as_uint(1));
}

/* Bytes 2i and 2i + 1 as halves, which are denormal: 2^-24 times their values. */
RK_DEVICE uint32_t rk_two_planes(uint32_t bytes, int i)
{
    return __byte_perm(bytes, 0, i ? 0x4342 : 0x4140);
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

    rk_grid_axis_in_t axis[3];
    int earliest[3]; /* as integers, which Hopper compares three at a time */
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        float cell = rk_cell_size(frame.cells, a), slope = ray->slope[a];
        axis[a] = {(frame.origin[a] - ray->origin[a]) * slope, cell * slope,
                   fabsf((MAY_SKEW ? fmaf(pad, 8, cell) : cell) * slope)};
        earliest[a] = __float_as_int(fmaf(axis[a].width, -256, axis[a].start));
    }
    int latest = __vimax3_s32(earliest[0], earliest[1], earliest[2]);
    float zero = __int_as_float(max(latest, __float_as_int(fminf(tmin, FLT_MAX))));
    float unit = fmaf(zero, 0x1p-16f, fminf(fminf(axis[0].width, axis[1].width), axis[2].width));
    float shift = zero * (0x1p-43f - 0x1p-24f), slack = unit * 0x1p-26f;

    uint32_t in[3][4], out[3][4];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        float own_scale = rk_rough_quotient(0x1p15f, fmaxf(axis[a].width, unit * 0x1p13f));
        float start = fmaf(axis[a].start, 0x1p-24f, shift) * own_scale, step = axis[a].per_cell * own_scale;
        float margin = fmaf(axis[a].width, (MAY_SKEW ? 4 : 3) * 0x1p-27f, slack);
        uint32_t steps = rk_make_halves(step, step);
        uint32_t starts = rk_make_halves(fmaf(-margin, own_scale, start), fmaf(margin, own_scale, start));
        uint4 q = __ldg(words + 1 + a);
        const uint32_t low[2] = {q.x, q.y}, high[2] = {q.z, q.w};
        bool falls = ray->slope[a] < 0;
        RK_UNROLLED_FOR (int i = 0; i < 4; i++) {
            uint32_t near = falls ? high[i / 2] : low[i / 2], far = falls ? low[i / 2] : high[i / 2];
            in[a][i] = rk_fma_halves(rk_two_planes(near, i % 2), steps, rk_low_half_twice(starts));
            out[a][i] = rk_fma_halves(rk_two_planes(far, i % 2), steps, rk_high_half_twice(starts));
        }
    }

    float end = (fmaf(limit, 0x1p-24f, shift) + slack) * rk_rough_quotient(4, unit);
    uint32_t ends = rk_make_halves(end, end), spans[4];
    RK_UNROLLED_FOR (int i = 0; i < 4; i++) {
        uint32_t entry = rk_greatest_or_zero(in[0][i], in[1][i], in[2][i]);
        uint32_t exit = rk_least_or_negative(out[0][i], out[1][i], out[2][i], ends);
        spans[i] = rk_fma_halves(entry, 0xBC00BC00 /* -1 */, exit);
    }
    int slots = __dp4a(rk_signs_of_halves(spans[0], spans[1]), 0x08040201, 0x0F);
    return slots + 16 * __dp4a(rk_signs_of_halves(spans[2], spans[3]), 0x08040201, 0x0F);
}

#endif
