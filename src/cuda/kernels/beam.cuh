/* A volume that holds all of a warp's rays, and its test against one box.
 *
 * On each axis the rays lie between two lines. A box can be entered only while the upper line is above its
 * low plane, and the lower line below its high plane. Each of those is one ordinary ray against one plane.
 * The lines diverge by enough to pay for the errors that grow with t: see format/boxes.h and
 * format/instance.h. */
#ifndef RK_CUDA_KERNELS_BEAM_CUH
#define RK_CUDA_KERNELS_BEAM_CUH

#include "cuda/kernels/grid_test.cuh"

/* In shared memory. */
typedef struct alignas(16) rk_beam {
    struct alignas(16) {
        float origin[2], slope[2]; /* of the upper line and the lower */
    } axis[3];
    float tmin;
} rk_beam;

/* The whole warp calls this, with no NaN. */
RK_DEVICE float rk_warp_greatest(float value)
{
    int bits = __float_as_int(value);
    bits = rk_warp_max(bits ^ (bits >> 31 & INT32_MAX));
    return __int_as_float(bits ^ (bits >> 31 & INT32_MAX));
}

/* The whole warp calls this. Each eight lanes get all of the slots, the nearest first. */
RK_DEVICE uint32_t rk_slot_of_lane(const rk_ray *ray)
{
    uint32_t near_slots = rk_make_box_ray(ray->origin, ray->direction).near_slots, lane = rk_lane();
    uint32_t sides = __shfl_sync(RK_ALL_LANES, near_slots, 0);
    sides ^= (lane & 4 ? 0xFF : 0) | (lane & 2 ? 0xFF00 : 0) | (lane & 1 ? 0xFF0000 : 0);
    return rk_highest_bit(sides & sides >> 8 & sides >> 16);
}

/* The whole warp calls this. The beam holds up to `limit`, so it narrows if the rays meet there, as at a
 * light. `skew` is the structure's. */
RK_DEVICE void rk_make_beam(rk_beam *out, const rk_ray *ray, float limit, float skew)
{
    float margin = rk_largest_magnitude(ray->direction) * (RK_STRETCH - 1 + skew);
    float per_limit = (1 - 0x1p-10f) * rk_rough_reciprocal(fmaxf(limit, 0x1p-60f));
    rk_beam beam;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        RK_UNROLLED_FOR (int line = 0; line < 2; line++) {
            float side = line ? -1 : 1, origin = side * ray->origin[a], outermost = rk_warp_greatest(origin);
            float speed = fmaf(origin - outermost, per_limit, side * ray->direction[a] + margin);
            beam.axis[a].origin[line] = side * outermost;
            beam.axis[a].slope[line] = rk_slope_of_speed(side * rk_warp_greatest(speed));
        }
    beam.tmin = __int_as_float(-rk_warp_max(-__float_as_int(ray->tmin)));
    if (!rk_lane())
        *out = beam;
}

/* Whether a ray may enter a slot's box, and a bound on the distance to it. */
RK_DEVICE bool rk_beam_enters(const rk_beam *beam, const rk_box_grid *grid, uint32_t slot, float limit,
                              float *entry)
{
    uint4 head = __ldg((const uint4 *)grid);
    rk_box_grid frame;
    memcpy(&frame, &head, sizeof head);
    const uint8_t *bytes = &grid->q[0][0][0] + slot;
    float in = beam->tmin, out = limit, planes[2];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        RK_UNROLLED_FOR (int high = 0; high < 2; high++) {
            float slope = beam->axis[a].slope[high], start = frame.origin[a] - beam->axis[a].origin[high];
            planes[high] = __ldg(bytes + (2 * a + high) * RK_NODE_SLOTS);
            float t = fmaf(planes[high], rk_cell_size(frame.cells, a), start) * slope;
            if (high ? slope < 0 : slope > 0)
                in = fmaxf(in, t);
            else
                out = fminf(out, t);
        }
    *entry = in;
    /* A beam may be wide enough to enter an unused slot. */
    return (in <= out * RK_STRETCH) & (planes[0] <= planes[1]);
}

#endif
