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

/* All that has an axis is in here, since a GPU cannot index its registers. */
typedef struct rk_grid_work {
    rk_ints words[RK_GRID_WORDS]; /* the corrections, and then the grid */
    rk_numbers planes[3][2][RK_NODE_SLOTS];
    rk_numbers all[3][2];        /* the bounds of the planes, and then a leaf's estimate */
    rk_ints reach[3], extent[3]; /* the patterns of the bounds' largest magnitude, and of their size */
} rk_grid_work;

#define RK_IS_NO_FACE(face) ((face) == RK_NUMBER_OF(RK_ALL(RK_NO_FACE)))

RK_SHARED rk_ints rk_wrapping_sum(rk_ints a, rk_ints b)
{
    return (rk_ints)((rk_uints)a + (rk_uints)b);
}

RK_SHARED rk_ints rk_wrapping_shift(rk_ints value, rk_ints count)
{
    return (rk_ints)((rk_uints)value << (rk_uints)count);
}

/* Empty bounds become a point at 0. */
RK_SHARED void rk_bound_axis(rk_grid_work *work, int a, rk_numbers *lowest)
{
    rk_numbers faces[2];
    RK_UNROLLED_FOR (int side = 0; side < 2; side++) {
        *lowest = work->planes[a][side][0];
        RK_UNROLLED_FOR (int slot = 1; slot < RK_NODE_SLOTS; slot++)
            *lowest = RK_LESSERS(*lowest, work->planes[a][side][slot]);
        work->all[a][side] = faces[side] =
            RK_CHOOSE(RK_IS_NO_FACE(*lowest), RK_NUMBER_OF(RK_ALL(0)), *lowest);
    }
    rk_ints reach = work->reach[a] = rk_greatest(rk_magnitude(faces[0]), rk_magnitude(faces[1]));
    rk_ints unit = rk_finest_unit(reach);
    work->extent[a] = rk_to_pattern(-rk_to_fixed(faces[0], unit) - rk_to_fixed(faces[1], unit), unit);
}

/* Adds the predicted origin and cell to their corrections. */
RK_SHARED void rk_fit_frame_axis(rk_grid_work *work, int a, rk_ints pad)
{
    rk_ints unit = rk_greatest(work->extent[a], pad + RK_PLACES(2)) - RK_PLACES(RK_FRAME_BITS);
    rk_ints last_place = work->reach[a] + (1 << RK_FRAME_BITS) - RK_PLACES(RK_FRACTION_BITS);
    unit = rk_leading_bit(rk_greatest(unit, last_place));
    rk_ints first = rk_to_fixed(work->all[a][0], unit), width = -rk_to_fixed(work->all[a][1], unit) - first;
    pad = rk_to_fixed(RK_NUMBER_OF(pad), unit - RK_PLACES(RK_FINE_BITS));
    rk_ints gap = ((pad + (pad >> RK_FINE_BITS) + (3 * width >> 3)) >> RK_FINE_BITS) + 1;
    rk_ints span = ((width + gap) << RK_FINE_BITS) + pad;
    rk_ints cell = rk_to_pattern(span + (span >> 8) + (span >> 12), unit - RK_PLACES(RK_FINE_BITS + 8));
    work->words[a] = rk_wrapping_sum(work->words[a], rk_to_pattern(first - gap, unit));
    work->words[RK_CELLS_WORD] =
        rk_wrapping_sum(work->words[RK_CELLS_WORD], ((cell >> RK_CELL_SHIFT) + 1) << 10 * a);
}

/* A corrected frame may hold anything, but predictions take it within limits. */
RK_SHARED rk_ints rk_cell_pattern(const rk_grid_work *work, int a)
{
    rk_ints code = rk_greatest(work->words[RK_CELLS_WORD] >> 10 * a & 1023, RK_ALL(RK_LEAST_CELL));
    return rk_least(code, RK_ALL(RK_LARGEST_CELL)) << RK_CELL_SHIFT;
}

/* A corrected frame may be far smaller than the predicted one, and its padding with it. */
RK_SHARED rk_ints rk_corrected_pad(const rk_grid_work *work, rk_ints pad)
{
    rk_ints most = RK_ALL(RK_SMALLEST_PAD);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        most = rk_greatest(most, rk_cell_pattern(work, a) - RK_PLACES(RK_CELL_PAD_SHIFT));
    return rk_least(pad, most);
}

/* Measures the faces of one side along one axis. A cell is 4 to 7 steps, of 2^RK_FINE_BITS ticks each. */
typedef struct rk_ruler {
    rk_ints unit, lift; /* of faces, and the shift from that to ticks */
    rk_ints steps;
    rk_ints per_step;    /* 2^16 / steps, rounded up */
    rk_ints base, start; /* the origin as a face of this side, in units, and its place in ticks */
} rk_ruler;

RK_SHARED void rk_make_ruler(rk_ruler *ruler, const rk_grid_work *work, int a, rk_ints pad)
{
    rk_ints cell = rk_cell_pattern(work, a), tick = rk_leading_bit(cell) - RK_PLACES(2 + RK_FINE_BITS);
    rk_ints origin = RK_CHOOSE((work->words[a] & INT32_MAX) > RK_LARGEST_ORIGIN, RK_ALL(0), work->words[a]);
    ruler->unit = rk_greatest(rk_finest_unit(rk_greatest(work->reach[a], origin & INT32_MAX)), tick);
    ruler->lift = rk_least((ruler->unit - tick) >> RK_FRACTION_BITS, RK_ALL(31));
    rk_ints steps = ruler->steps = 4 + (cell >> RK_CELL_SHIFT & 3);
    ruler->per_step = RK_CHOOSE(steps < 6, RK_CHOOSE(steps == 4, RK_ALL(16384), RK_ALL(13108)),
                                RK_CHOOSE(steps == 6, RK_ALL(10923), RK_ALL(9363)));
    pad = rk_least(pad, cell + RK_PLACES(7));
    ruler->base = rk_to_fixed(RK_NUMBER_OF(origin), ruler->unit);
    ruler->start = -rk_to_fixed(RK_NUMBER_OF(pad), tick) - RK_MARGIN_PER_STEP * steps - 1;
}

/* From the low side to the high one. */
RK_SHARED void rk_turn_ruler(rk_ruler *ruler)
{
    ruler->base = -ruler->base;
    ruler->start += (RK_LAST_LEVEL << RK_FINE_BITS) * ruler->steps;
}

/* In ticks. It wraps for a face that is hundreds of grids away. */
RK_SHARED rk_ints rk_face_place(const rk_ruler *ruler, rk_numbers face)
{
    rk_ints zero = rk_wrapping_sum(ruler->start, rk_wrapping_shift(-ruler->base, ruler->lift));
    return rk_wrapping_sum(rk_wrapping_shift(rk_to_fixed(face, ruler->unit), ruler->lift), zero);
}

/* Of four faces, a byte each. */
RK_SHARED rk_ints rk_predict_levels(const rk_ruler *ruler, const rk_numbers faces[4])
{
    rk_ints most = RK_LAST_LEVEL * ruler->steps;
    rk_uints levels = (rk_uints)RK_ALL(0);
    RK_UNROLLED_FOR (int i = 0; i < 4; i++) {
        rk_ints steps = rk_face_place(ruler, faces[i]) >> RK_FINE_BITS;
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
    rk_ints edge = level * cell, place = rk_face_place(ruler, face);
    rk_ints ticks = edge + (cell >> (7 - 6 * side)) - ruler->start;
    rk_ints moved = rk_to_pattern(ruler->base + (ticks >> ruler->lift), ruler->unit);
    return RK_CHOOSE((place >= edge) & (place < edge + cell), face, RK_NUMBER_OF(moved));
}

/* Adds the predicted planes to their corrections. */
RK_SHARED void rk_fill_axis(rk_grid_work *work, int a, rk_ints pad, bool moves_faces)
{
    rk_ruler ruler;
    rk_make_ruler(&ruler, work, a, pad);
    RK_LOOPED_FOR (int side = 0; side < 2; side++) {
        rk_ints *words = work->words + rk_planes_word(a, side);
        RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot += 4) {
            rk_ints levels = rk_predict_levels(&ruler, &work->planes[a][side][slot]);
            words[slot / 4] = rk_add_bytes(words[slot / 4], rk_flip_levels(side, levels));
        }
        if (moves_faces)
            work->all[a][side] = rk_corrected_face(&ruler, side, words, work->all[a][side]);
        rk_turn_ruler(&ruler);
    }
    work->all[a][1] = RK_LESSERS(work->all[a][1], -work->all[a][0]);
}

/* Turns the corrections into the grid over the planes. The estimate is right only if `corrects_estimate`, or
 * if they were zeros. */
RK_SHARED void rk_make_grid(rk_grid_work *work, bool corrects_estimate)
{
    rk_numbers any_face;
    rk_ints pad = RK_ALL(RK_SMALLEST_PAD);
    RK_LOOPED_FOR (int a = 0; a < 3; a++) {
        rk_bound_axis(work, a, &any_face);
        pad = rk_greatest(pad, work->extent[a] - RK_PLACES(RK_PAD_SHIFT));
    }
    RK_LOOPED_FOR (int a = 0; a < 3; a++)
        rk_fit_frame_axis(work, a, pad);
    pad = rk_corrected_pad(work, pad);
    RK_LOOPED_FOR (int a = 0; a < 3; a++)
        rk_fill_axis(work, a, pad, corrects_estimate);
    rk_ints reach = rk_magnitude(any_face); /* too large if the bounds were empty */
    RK_FOR_FACES (a, side)
        reach = rk_greatest(reach, rk_magnitude(work->all[a][side]));
    RK_FOR_FACES (a, side)
        work->all[a][side] =
            RK_CHOOSE(reach > RK_LARGEST_FACE, RK_NUMBER_OF(RK_ALL(RK_NO_FACE)), work->all[a][side]);
}

#endif
