/* Boxes, and how they are put on a grid so that no box test rejects a hit that the triangle test accepts.
 *
 * With u = 2^-24, the point at a reported t lies within 24u * (|t * direction[axis]| + E) of the triangle on
 * each axis, where E is the whole triangle's largest extent. The two terms are paid for separately:
 *
 *   - Every stored plane lies RK_EXTENT_PAD * E, and at least RK_LEAST_PAD, outside what it bounds.
 *   - Every traversal multiplies exit distances, and its limit on t, by RK_STRETCH.
 *
 * Planes then move out by another 1/64 of a cell. A traversal may lose 1/128 of a cell to its own rounding.
 */
#ifndef RK_FORMAT_BOXES_H
#define RK_FORMAT_BOXES_H

#include "format/layout.h"

#define RK_EXTENT_PAD 0x1p-19f
#define RK_LEAST_PAD 0x1p-44f /* lets traversals treat a zero in the direction as a tiny number */
#define RK_STRETCH (1 + 0x1p-18f)

RK_SHARED rk_box rk_empty_box(void)
{
    rk_box box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    return box;
}

RK_SHARED bool rk_box_is_empty(const rk_box *box)
{
    return box->min[0] > box->max[0];
}

RK_SHARED void rk_box_grow(rk_box *box, const rk_box *other)
{
    for (int axis = 0; axis < 3; axis++) {
        box->min[axis] = RK_MIN(box->min[axis], other->min[axis]);
        box->max[axis] = RK_MAX(box->max[axis], other->max[axis]);
    }
}

/* Compared as integers, so that a NaN wins. */
RK_SHARED float rk_largest_magnitude(const float v[3])
{
    uint32_t x = rk_float_bits(v[0]) << 1, y = rk_float_bits(v[1]) << 1, z = rk_float_bits(v[2]) << 1;
    uint32_t yz = RK_MAX(y, z);
    return rk_bits_float(RK_MAX(x, yz) >> 1);
}

/* For rk_accel.reach. */
RK_SHARED float rk_box_reach(const rk_box *box)
{
    float low = rk_largest_magnitude(box->min), high = rk_largest_magnitude(box->max);
    return rk_box_is_empty(box) ? 0 : RK_MAX(low, high);
}

/* The padding that suffices for any whole triangle inside this box. */
RK_SHARED float rk_box_pad(const rk_box *box)
{
    float extent[3] = {box->max[0] - box->min[0], box->max[1] - box->min[1], box->max[2] - box->min[2]};
    float pad = rk_largest_magnitude(extent) * RK_EXTENT_PAD;
    return RK_MAX(pad, RK_LEAST_PAD);
}

/* The next float down from a finite value, or from +infinity. */
RK_SHARED float rk_float_below(float value)
{
    uint32_t bits = rk_float_bits(value);
    return rk_bits_float(value > 0 ? bits - 1 : (bits | 0x80000000u) + 1);
}

RK_SHARED float rk_round_down(double value)
{
    float nearest = (float)value;
    return nearest > value ? rk_float_below(nearest) : nearest;
}

RK_SHARED float rk_round_up(double value)
{
    return -rk_round_down(-value);
}

RK_SHARED float rk_cell_size(uint32_t cells, int axis)
{
    return rk_bits_float((cells << (21 - 10 * axis)) & 0x7FE00000);
}

/* What it takes to put boxes on one axis of a grid. */
typedef struct rk_grid_axis {
    float origin, per_cell, pad; /* the pad is in cells */
    uint32_t cell_bits;
} rk_grid_axis;

#define RK_CELL_MARGIN (1 / 62.0f) /* 1/64, and four times what the rounding below can lose */

/* The gap below the lowest box holds the pad and that margin. The cell leaves as much above the highest. */
#define RK_GAP_PER_WIDTH 0x3p-15f
#define RK_GAP_PER_PAD (1 + 0x1p-12f)
#define RK_CELL_SHARE ((1 + 0x1p-8f + 0x1p-12f) * 0x1p-8f)
#define RK_REACH_SHARE (1 / 127.5f) /* keeps the origin under 2^24 units */

enum { RK_EXPONENT_FIELD = 0x7F800000, RK_RECIPROCAL_FIELD = 0x7F000000, RK_UNIT_PLACES = 16 << 23 };

/* Any frame that keeps the padding is right. This one is nearly always the one that compressed streams
 * predict (codec/grids.h), so they need not store it. It is fitted in whole units, of a power of two near
 * 2^-16 of the extent. */
RK_SHARED rk_grid_axis rk_fit_grid_axis(float low, float high, float pad)
{
    float reach = RK_MAX(-low, high) * RK_REACH_SHARE, size = RK_MAX(RK_MAX(high - low, reach), 4 * pad);
    uint32_t unit_bits = (rk_float_bits(size) & RK_EXPONENT_FIELD) - RK_UNIT_PLACES;
    float unit = rk_bits_float(unit_bits), per_unit = rk_bits_float(RK_RECIPROCAL_FIELD - unit_bits);
    float first = floorf(low * per_unit), width = ceilf(high * per_unit) - first, pad_units = pad * per_unit;
    float gap = floorf(width * RK_GAP_PER_WIDTH + (pad_units * RK_GAP_PER_PAD + 1));
    rk_grid_axis axis;
    axis.origin = (first - gap) * unit;
    axis.cell_bits = (rk_float_bits((width + pad_units + gap) * (unit * RK_CELL_SHARE)) >> 21) + 1;
    axis.per_cell = 1 / rk_bits_float(axis.cell_bits << 21);
    axis.pad = pad * axis.per_cell;
    return axis;
}

/* Both round outwards by truncating a positive number. */
RK_SHARED int32_t rk_low_plane(const rk_grid_axis *axis, float low)
{
    return 255 - (int32_t)((axis->origin - low) * axis->per_cell + (axis->pad + (RK_CELL_MARGIN + 256)));
}

RK_SHARED int32_t rk_high_plane(const rk_grid_axis *axis, float high)
{
    return (int32_t)((high - axis->origin) * axis->per_cell + (axis->pad + (RK_CELL_MARGIN + 1)));
}

/* `all` holds every box; empty boxes leave their slots unused. The box of a piece of a split triangle must
 * already be grown by rk_box_pad of the whole triangle. */
RK_SHARED void rk_quantize_boxes(rk_box_grid *grid, const rk_box *all, const rk_box boxes[RK_NODE_SLOTS])
{
    bool nothing = rk_box_is_empty(all);
    float pad = nothing ? RK_LEAST_PAD : rk_box_pad(all);
    grid->cells = 0;
    for (int a = 0; a < 3; a++) {
        rk_grid_axis axis = rk_fit_grid_axis(nothing ? 0 : all->min[a], nothing ? 0 : all->max[a], pad);
        grid->origin[a] = axis.origin;
        grid->cells |= axis.cell_bits << 10 * a;
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            bool unused = rk_box_is_empty(&boxes[slot]);
            grid->q[a][0][slot] = (uint8_t)(unused ? 255 : rk_low_plane(&axis, boxes[slot].min[a]));
            grid->q[a][1][slot] = (uint8_t)(unused ? 0 : rk_high_plane(&axis, boxes[slot].max[a]));
        }
    }
}

/* A slot's box as stored. */
RK_SHARED rk_box rk_grid_box(const rk_box_grid *grid, int slot)
{
    rk_box box;
    for (int a = 0; a < 3; a++) {
        double cell = rk_cell_size(grid->cells, a);
        box.min[a] = rk_round_down(grid->origin[a] + grid->q[a][0][slot] * cell);
        box.max[a] = rk_round_up(grid->origin[a] + grid->q[a][1][slot] * cell);
    }
    return box;
}

#endif
