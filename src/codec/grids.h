/* Predicting a grid of boxes from what it bounds, by the format's own rounding (format/boxes.h). Those are
 * correctly rounded float32 operations on finite values, so every processor predicts alike. Whatever the
 * prediction misses, as it does the clipped boxes of split triangles, is sent as corrections. */
#ifndef RK_CODEC_GRIDS_H
#define RK_CODEC_GRIDS_H

#include "codec/symbols.h"
#include "format/boxes.h"

/* Eight boxes, laid out as a grid's planes are. Each is within RK_MAX_COORDINATE, or is rk_empty_box(). */
typedef struct rk_planes {
    float at[3][2][RK_NODE_SLOTS];
} rk_planes;

RK_SHARED void rk_set_planes(rk_planes *planes, int slot, rk_box box)
{
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        planes->at[a][0][slot] = box.min[a];
        planes->at[a][1][slot] = box.max[a];
    }
}

RK_SHARED rk_box rk_bounds_of_planes(const rk_planes *planes)
{
    rk_box all = rk_empty_box();
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            all.min[a] = RK_MIN(all.min[a], planes->at[a][0][slot]);
            all.max[a] = RK_MAX(all.max[a], planes->at[a][1][slot]);
        }
    return all;
}

/* Sets the origin and the cells. Returns the padding. */
RK_SHARED float rk_predict_frame(rk_box_grid *grid, const rk_box *all)
{
    bool nothing = rk_box_is_empty(all);
    float pad = nothing ? RK_LEAST_PAD : rk_box_pad(all);
    grid->cells = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rk_grid_axis axis = rk_fit_grid_axis(nothing ? 0 : all->min[a], nothing ? 0 : all->max[a], pad);
        grid->origin[a] = axis.origin;
        grid->cells |= axis.cell_bits << 10 * a;
    }
    return pad;
}

/* A corrected frame may be far smaller than the predicted one, and its padding with it. */
RK_SHARED float rk_corrected_pad(const rk_box_grid *grid, float pad)
{
    float cells[3] = {rk_cell_size(grid->cells, 0), rk_cell_size(grid->cells, 1),
                      rk_cell_size(grid->cells, 2)};
    float most = rk_largest_magnitude(cells) * (255 * RK_EXTENT_PAD);
    pad = most < pad ? most : pad;
    return RK_MAX(pad, RK_LEAST_PAD);
}

RK_SHARED rk_grid_axis rk_axis_of_grid(const rk_box_grid *grid, int a, float pad)
{
    float per_cell = 1 / rk_cell_size(grid->cells, a);
    rk_grid_axis axis = {grid->origin[a], per_cell, pad * per_cell + 1 / 60.0f, 0};
    return axis;
}

/* rk_low_plane or rk_high_plane, held to a byte. A NaN gives 0. */
RK_SHARED uint8_t rk_predict_plane(const rk_grid_axis *axis, int side, float position)
{
    float cells = (position - axis->origin) * axis->per_cell + (side ? axis->margin : -axis->margin);
    cells = cells > (float)-side ? cells : (float)-side;
    cells = cells < (float)(255 - side) ? cells : (float)(255 - side);
    return (uint8_t)((int32_t)cells + side);
}

RK_SHARED void rk_predict_planes(rk_box_grid *grid, float pad, const rk_planes *planes)
{
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rk_grid_axis axis = rk_axis_of_grid(grid, a, pad);
        RK_UNROLLED_FOR (int side = 0; side < 2; side++)
            RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
                grid->q[a][side][slot] = rk_predict_plane(&axis, side, planes->at[a][side][slot]);
    }
}

/* Moves each face of `all` that a corrected grid contradicts, for a better prediction of the parent's. */
RK_SHARED rk_box rk_corrected_bounds(const rk_box_grid *grid, float pad, rk_box all)
{
    bool valid = true;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rk_grid_axis axis = rk_axis_of_grid(grid, a, pad);
        float cell = rk_cell_size(grid->cells, a);
        uint32_t low = 255, high = 0;
        RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            low = RK_MIN(low, grid->q[a][0][slot]);
            high = RK_MAX(high, grid->q[a][1][slot]);
        }
        if (all.min[a] < axis.origin || rk_predict_plane(&axis, 0, all.min[a]) != low)
            all.min[a] = axis.origin + ((float)low + axis.margin + 0x1p-7f) * cell;
        if (all.max[a] > axis.origin + 255 * cell || rk_predict_plane(&axis, 1, all.max[a]) != high)
            all.max[a] = axis.origin + ((float)high - axis.margin - 0.5f) * cell;
        all.max[a] = all.max[a] < all.min[a] ? all.min[a] : all.max[a];
        valid &= fabsf(all.min[a]) <= RK_MAX_COORDINATE && fabsf(all.max[a]) <= RK_MAX_COORDINATE;
    }
    return valid ? all : rk_empty_box();
}

RK_SHARED uint32_t rk_read_frame_correction(rk_reader *reader)
{
    uint32_t symbol = rk_read_symbol(reader, RK_SYMBOL_FRAME) % RK_CODE_SYMBOLS;
    return rk_unzigzag(rk_read_number(reader, rk_integer_code(), symbol));
}

/* The bytes are gathered in a word, since a GPU cannot index registers. */
RK_SHARED void rk_read_plane_corrections(rk_reader *reader, uint8_t q[RK_NODE_SLOTS])
{
    uint64_t corrections = 0;
    RK_COMPACT_FOR (uint32_t left = rk_read_symbol(reader, RK_SYMBOL_MASK); left; left &= left - 1)
        corrections |= (uint64_t)rk_read_symbol(reader, RK_SYMBOL_PLANE) << 8 * rk_lowest_bit(left);
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        q[slot] += (uint8_t)(corrections >> 8 * slot);
}

/* Returns the box from which the parent's grid is predicted. Only a leaf's is corrected, so that a GPU can
 * read the grids of all of a chunk's nodes at once. */
RK_SHARED rk_box rk_read_grid(rk_reader *reader, bool corrected, bool of_leaf, const rk_planes *planes,
                              rk_box_grid *grid)
{
    rk_box all = rk_bounds_of_planes(planes);
    float pad = rk_predict_frame(grid, &all);
    if (corrected) {
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            grid->origin[a] =
                rk_bits_float(rk_float_bits(grid->origin[a]) + rk_read_frame_correction(reader));
            grid->cells += rk_read_frame_correction(reader) << 10 * a;
        }
        pad = rk_corrected_pad(grid, pad);
    }
    rk_predict_planes(grid, pad, planes);
    if (!corrected)
        return all;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        RK_UNROLLED_FOR (int side = 0; side < 2; side++)
            rk_read_plane_corrections(reader, grid->q[a][side]);
    return of_leaf ? rk_corrected_bounds(grid, pad, all) : all;
}

#endif
