/* Which rays are valid, which of them float32 box tests can handle, and a float64 box test for the rest. */
#ifndef RK_FORMAT_RAY_H
#define RK_FORMAT_RAY_H

#include "format/boxes.h"
#include "raykiln/trace.h"

#include <float.h>

/* Box tests raise each component of the direction to this magnitude before they take its reciprocal. */
#define RK_LEAST_DIRECTION 0x1p-84f

/* See rk_ray_is_ordinary. */
#define RK_ORDINARY_REACH 0x1p34f
#define RK_ORDINARY_DISTANCE 0x1p39f
#define RK_ORDINARY_DIRECTION 0x1p40f

/* Rounding can also leave an instance's ray without a usable direction; it then misses that instance. */
RK_SHARED bool rk_line_is_valid(const float origin[3], const float direction[3])
{
    float longest = rk_largest_magnitude(direction);
    return rk_largest_magnitude(origin) <= FLT_MAX && longest <= FLT_MAX && longest > 0;
}

RK_SHARED bool rk_ray_is_valid(const rk_ray *ray)
{
    return rk_line_is_valid(ray->origin, ray->direction) && ray->tmin >= 0 && ray->tmin <= ray->tmax;
}

/* For an ordinary ray no float32 intermediate of the box or triangle test overflows, and RK_LEAST_DIRECTION
 * moves it by less than RK_LEAST_PAD. Hits do not depend on this, so a traversal may be stricter. */
RK_SHARED bool rk_ray_is_ordinary(const float origin[3], const float direction[3], float structure_reach)
{
    float reach = rk_largest_magnitude(origin) + structure_reach + 1;
    float longest = rk_largest_magnitude(direction);
    return reach <= RK_ORDINARY_REACH && reach <= longest * RK_ORDINARY_DISTANCE &&
           longest <= RK_ORDINARY_DIRECTION;
}

/* The greatest t at which a triangle may be hit. A search keeps this inclusive limit, lowers it to each hit's
 * t, and settles ties by index. */
RK_SHARED float rk_first_limit(float tmax)
{
    return tmax > 0 ? rk_float_below(tmax) : 0;
}

/* A TLAS's planes move out by this much more; instance.h says why. */
RK_SHARED float rk_skew_pad(const rk_box_grid *grid, const float origin[3], float skew)
{
    float farthest[3];
    for (int a = 0; a < 3; a++)
        farthest[a] = fmaf(rk_cell_size(grid->cells, a), 256, fabsf(grid->origin[a] - origin[a]));
    return rk_largest_magnitude(farthest) * skew;
}

/* The slots that any valid ray may enter between tmin and tmax, as bits, with a lower bound on each entry
 * distance. `skew` is the structure's. */
RK_SHARED_COLD uint32_t rk_test_boxes_float64(const rk_box_grid *grid, const rk_ray *ray, float skew,
                                              float entries[RK_NODE_SLOTS])
{
    /* The second term is for a shear that underflows, in a ray from very far away. */
    double pad = (double)rk_skew_pad(grid, ray->origin, skew) + rk_largest_magnitude(ray->origin) * 0x1p-140;
    uint32_t entered = 0;
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        double entry = ray->tmin, exit = ray->tmax;
        for (int a = 0; a < 3; a++) {
            double cell = rk_cell_size(grid->cells, a), start = (double)grid->origin[a] - ray->origin[a];
            double low = start + grid->q[a][0][slot] * cell - pad;
            double high = start + grid->q[a][1][slot] * cell + pad, speed = ray->direction[a];
            if (speed == 0) {
                exit = low <= 0 && high >= 0 ? exit : -1;
                continue;
            }
            entry = fmax(entry, (speed > 0 ? low : high) / speed);
            exit = fmin(exit, (speed > 0 ? high : low) / speed);
        }
        /* A t among the denormals is rounded by more than the stretch. */
        entries[slot] = rk_round_down(fmin(fmax(entry - FLT_MIN, 0.0), (double)FLT_MAX));
        entered |= (uint32_t)(exit >= 0 && entry <= exit * RK_STRETCH + FLT_MIN) << slot;
    }
    return entered;
}

#endif
