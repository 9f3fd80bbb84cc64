/* Predicting a grid of boxes from what it bounds, in integers, as docs/compression.md defines it. Whatever
 * the prediction misses is sent as corrections, so a builder may round in any way. One that rounds like this
 * gets its grids for nothing, apart from the clipped boxes of split triangles.
 *
 * Nothing here branches on a value, so it serves one grid or a vector of them (fixed.h). A grid is its 16
 * words. A plane's level counts cells inwards from its own side of the grid. */
#ifndef RK_CODEC_GRIDS_H
#define RK_CODEC_GRIDS_H

#include "codec/corrections.h"
#include "codec/fixed.h"

enum {
    RK_LARGEST_ORIGIN = RK_POWER(61),
    RK_SMALLEST_PAD = RK_POWER(-44),
    RK_PAD_SHIFT = 19,      /* from the longest side to the pad */
    RK_CELL_PAD_SHIFT = 11, /* from the largest cell to the most that a corrected frame's pad is */
    RK_FRAME_BITS = 16,     /* from an axis's extent to the unit of its frame */
    RK_FINE_BITS = 12,      /* below that unit, or below a step */
    RK_CELL_SHIFT = 21,     /* from a cell's code to its pattern */
    RK_LEAST_CELL = 176,
    RK_LARGEST_CELL = 752,
    RK_MARGIN_PER_STEP = (1 << RK_FINE_BITS) / 62,
    RK_LAST_LEVEL = 255
};

typedef struct rk_frame {
    rk_ints origin[3], cells, pad;
    rk_ints reach[3]; /* the largest magnitude of a face on each axis */
} rk_frame;

#define RK_IS_NO_FACE(face) ((face) == RK_NUMBER_OF(RK_ALL(RK_NO_FACE)))

RK_SHARED rk_ints rk_wrapping_sum(rk_ints a, rk_ints b)
{
    return (rk_ints)((rk_uints)a + (rk_uints)b);
}

RK_SHARED rk_ints rk_wrapping_shift(rk_ints value, rk_ints count)
{
    return (rk_ints)((rk_uints)value << (rk_uints)count);
}

RK_SHARED void rk_fit_frame_axis(rk_frame *frame, int a, const rk_numbers faces[2], rk_ints extent)
{
    rk_ints unit = rk_greatest(extent, frame->pad + RK_PLACES(2)) - RK_PLACES(RK_FRAME_BITS);
    rk_ints last_place = frame->reach[a] + (1 << RK_FRAME_BITS) - RK_PLACES(RK_FRACTION_BITS);
    unit = rk_leading_bit(rk_greatest(unit, last_place));
    rk_ints first = rk_to_fixed(faces[0], unit), width = -rk_to_fixed(faces[1], unit) - first;
    rk_ints pad = rk_to_fixed(RK_NUMBER_OF(frame->pad), unit - RK_PLACES(RK_FINE_BITS));
    rk_ints gap = ((pad + (pad >> RK_FINE_BITS) + (3 * width >> 3)) >> RK_FINE_BITS) + 1;
    rk_ints span = ((width + gap) << RK_FINE_BITS) + pad;
    rk_ints cell = rk_to_pattern(span + (span >> 8) + (span >> 12), unit - RK_PLACES(RK_FINE_BITS + 8));
    frame->origin[a] = rk_to_pattern(first - gap, unit);
    frame->cells |= ((cell >> RK_CELL_SHIFT) + 1) << 10 * a;
}

RK_SHARED void rk_predict_frame(rk_frame *frame, rk_numbers all[3][2])
{
    rk_numbers faces[3][2];
    RK_FOR_FACES (a, side)
        faces[a][side] = RK_CHOOSE(RK_IS_NO_FACE(all[0][0]), RK_NUMBER_OF(RK_ALL(0)), all[a][side]);
    rk_ints extents[3];
    frame->pad = RK_ALL(RK_SMALLEST_PAD);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        frame->reach[a] = rk_greatest(rk_magnitude(faces[a][0]), rk_magnitude(faces[a][1]));
        rk_ints unit = rk_finest_unit(frame->reach[a]);
        extents[a] = rk_to_pattern(-rk_to_fixed(faces[a][0], unit) - rk_to_fixed(faces[a][1], unit), unit);
        frame->pad = rk_greatest(frame->pad, extents[a] - RK_PLACES(RK_PAD_SHIFT));
    }
    frame->cells = RK_ALL(0);
    RK_AXIS_FOR (int a = 0; a < 3; a++)
        rk_fit_frame_axis(frame, a, faces[a], extents[a]);
}

/* A corrected frame may hold anything, but predictions take it within limits. */
RK_SHARED rk_ints rk_cell_pattern(const rk_frame *frame, int a)
{
    rk_ints code = rk_greatest(frame->cells >> 10 * a & 1023, RK_ALL(RK_LEAST_CELL));
    return rk_least(code, RK_ALL(RK_LARGEST_CELL)) << RK_CELL_SHIFT;
}

/* The frame may become far smaller, and its padding with it. */
RK_SHARED void rk_correct_frame(rk_frame *frame, const rk_ints corrections[RK_GRID_WORDS])
{
    rk_ints most = RK_ALL(RK_SMALLEST_PAD);
    frame->cells = rk_wrapping_sum(frame->cells, corrections[RK_CELLS_WORD]);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        frame->origin[a] = rk_wrapping_sum(frame->origin[a], corrections[a]);
        most = rk_greatest(most, rk_cell_pattern(frame, a) - RK_PLACES(RK_CELL_PAD_SHIFT));
    }
    frame->pad = rk_least(frame->pad, most);
}

/* Measures faces along one axis. A cell is 4 to 7 steps, of 2^RK_FINE_BITS ticks each. */
typedef struct rk_ruler {
    rk_ints unit, lift; /* of faces, and the shift from that to ticks */
    rk_ints steps;
    rk_ints per_step;          /* 2^16 / steps, rounded up */
    rk_ints base[2], start[2]; /* for each side, the origin as a face in units, and its place in ticks */
} rk_ruler;

RK_SHARED void rk_make_ruler(rk_ruler *ruler, const rk_frame *frame, int a)
{
    rk_ints cell = rk_cell_pattern(frame, a), tick = rk_leading_bit(cell) - RK_PLACES(2 + RK_FINE_BITS);
    rk_ints origin =
        RK_CHOOSE((frame->origin[a] & INT32_MAX) > RK_LARGEST_ORIGIN, RK_ALL(0), frame->origin[a]);
    ruler->unit = rk_greatest(rk_finest_unit(rk_greatest(frame->reach[a], origin & INT32_MAX)), tick);
    ruler->lift = rk_least((ruler->unit - tick) >> RK_FRACTION_BITS, RK_ALL(31));
    rk_ints steps = ruler->steps = 4 + (cell >> RK_CELL_SHIFT & 3);
    ruler->per_step = RK_CHOOSE(steps < 6, RK_CHOOSE(steps == 4, RK_ALL(16384), RK_ALL(13108)),
                                RK_CHOOSE(steps == 6, RK_ALL(10923), RK_ALL(9363)));
    rk_ints pad = rk_least(frame->pad, cell + RK_PLACES(7));
    ruler->base[0] = rk_to_fixed(RK_NUMBER_OF(origin), ruler->unit);
    ruler->base[1] = -ruler->base[0];
    ruler->start[0] = -rk_to_fixed(RK_NUMBER_OF(pad), tick) - RK_MARGIN_PER_STEP * steps - 1;
    ruler->start[1] = ruler->start[0] + (RK_LAST_LEVEL << RK_FINE_BITS) * steps;
}

/* In ticks. It wraps for a face that is hundreds of grids away. */
RK_SHARED rk_ints rk_face_place(const rk_ruler *ruler, int side, rk_numbers face)
{
    rk_ints zero = rk_wrapping_sum(ruler->start[side], rk_wrapping_shift(-ruler->base[side], ruler->lift));
    return rk_wrapping_sum(rk_wrapping_shift(rk_to_fixed(face, ruler->unit), ruler->lift), zero);
}

/* Of four faces, a byte each. */
RK_SHARED rk_ints rk_predict_levels(const rk_ruler *ruler, int side, const rk_numbers faces[4])
{
    rk_ints most = RK_LAST_LEVEL * ruler->steps;
    rk_uints levels = (rk_uints)RK_ALL(0);
    RK_UNROLLED_FOR (int i = 0; i < 4; i++) {
        rk_ints steps = rk_face_place(ruler, side, faces[i]) >> RK_FINE_BITS;
        steps = rk_least(rk_greatest(steps, RK_CHOOSE(RK_IS_NO_FACE(faces[i]), most, RK_ALL(0))), most);
        levels |= (rk_uints)(steps * ruler->per_step) >> 16 << 8 * i;
    }
    return (rk_ints)levels;
}

/* Turns a word of levels into planes, or back. */
RK_SHARED rk_ints rk_flip_levels(int side, rk_ints levels)
{
    return levels ^ -side;
}

RK_SHARED rk_ints rk_add_bytes(rk_ints a, rk_ints b)
{
    const int32_t low = 0x7F7F7F7F;
    return rk_wrapping_sum(a & low, b & low) ^ ((a ^ b) & ~low);
}

/* Moves a face into the cell of the outermost of its side's planes, unless it is there. */
RK_SHARED rk_numbers rk_corrected_face(const rk_ruler *ruler, int side, const rk_ints words[2],
                                       rk_numbers face)
{
    rk_ints level = RK_ALL(RK_LAST_LEVEL), cell = ruler->steps << RK_FINE_BITS;
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        level = rk_least(level, rk_flip_levels(side, words[slot / 4]) >> 8 * (slot % 4) & 255);
    rk_ints edge = level * cell, place = rk_face_place(ruler, side, face);
    rk_ints ticks = edge + (cell >> (7 - 6 * side)) - ruler->start[side];
    rk_ints moved = rk_to_pattern(ruler->base[side] + (ticks >> ruler->lift), ruler->unit);
    return RK_CHOOSE((place >= edge) & (place < edge + cell), face, RK_NUMBER_OF(moved));
}

/* Keeps a box that was empty so, and makes one that is out of range so. */
RK_SHARED void rk_replace_bounds(rk_numbers all[3][2], rk_numbers moved[3][2])
{
    rk_ints reach = rk_magnitude(all[0][0]);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        moved[a][1] = RK_LESSERS(moved[a][1], -moved[a][0]);
    RK_FOR_FACES (a, side)
        reach = rk_greatest(reach, rk_magnitude(moved[a][side]));
    RK_FOR_FACES (a, side)
        all[a][side] = RK_CHOOSE(reach > RK_LARGEST_FACE, RK_NUMBER_OF(RK_ALL(RK_NO_FACE)), moved[a][side]);
}

/* Makes a grid over the boxes in `planes`, and sets `all` to a leaf's estimate. Corrections of zero give the
 * same as none, and they are not read unless `corrected`. */
RK_SHARED void rk_make_grid(rk_numbers planes[3][2][RK_NODE_SLOTS], bool corrected,
                            const rk_ints corrections[RK_GRID_WORDS], rk_ints grid[RK_GRID_WORDS],
                            rk_numbers all[3][2])
{
    RK_FOR_FACES (a, side) {
        all[a][side] = planes[a][side][0];
        RK_UNROLLED_FOR (int slot = 1; slot < RK_NODE_SLOTS; slot++)
            all[a][side] = RK_LESSERS(all[a][side], planes[a][side][slot]);
    }
    rk_frame frame;
    rk_numbers moved[3][2];
    rk_predict_frame(&frame, all);
    if (corrected)
        rk_correct_frame(&frame, corrections);
    grid[RK_CELLS_WORD] = frame.cells;
    RK_AXIS_FOR (int a = 0; a < 3; a++) {
        rk_ruler ruler;
        rk_make_ruler(&ruler, &frame, a);
        grid[a] = frame.origin[a];
        RK_AXIS_FOR (int side = 0; side < 2; side++) {
            int at = rk_planes_word(a, side);
            RK_AXIS_FOR (int half = 0; half < 2; half++)
                grid[at + half] =
                    rk_flip_levels(side, rk_predict_levels(&ruler, side, &planes[a][side][4 * half]));
            if (!corrected)
                continue;
            RK_UNROLLED_FOR (int half = 0; half < 2; half++)
                grid[at + half] = rk_add_bytes(grid[at + half], corrections[at + half]);
            moved[a][side] = rk_corrected_face(&ruler, side, grid + at, all[a][side]);
        }
    }
    if (corrected)
        rk_replace_bounds(all, moved);
}

#endif
