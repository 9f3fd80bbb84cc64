/* rk_quantize_boxes, operation for operation, with a lane for each plane of a box. */
#ifndef RK_BUILD_QUANTIZE_H
#define RK_BUILD_QUANTIZE_H

#include "build/vector.h"

/* For magnitudes under 2^31. */
RK_INLINE float4 truncate4(float4 v)
{
    return __builtin_convertvector(__builtin_convertvector(v, int4), float4);
}

RK_INLINE float4 ceil4(float4 v)
{
#ifdef __AVX2__
    return _mm_ceil_ps(v);
#elif defined(__SSE2__)
    return truncate4(v) + (float4)((truncate4(v) < v) & (int32_t)rk_float_bits(1));
#else
    return vrndpq_f32(v);
#endif
}

/* What takes the planes of a box to a grid's cells. Low planes count down from 255 until the end. */
typedef struct {
    float8 origins, scales, margins;
} grid_frame;

/* Sets the grid's origin and cells. `all` is not empty. */
RK_INLINE grid_frame fit_grid(rk_box_grid *grid, vector_box all)
{
    float4 depth = low_half(all), high = high_half(all), extent = high + depth;
    float4 widest =
        max4(extent, max4(SHUFFLE(extent, extent, 1, 2, 0, 0), SHUFFLE(extent, extent, 2, 0, 1, 1)));
    float4 least_pad = low_half(splat(RK_LEAST_PAD)), pad = max4(widest * RK_EXTENT_PAD, least_pad);
    float4 size = max4(max4(max4(depth, high) * RK_REACH_SHARE, max4(extent, 4 * least_pad)),
                       widest * (4 * RK_EXTENT_PAD));
    int4 leading = (int4)size & RK_EXPONENT_FIELD;
    float4 unit = (float4)((uint4)leading - RK_UNIT_PLACES);
    float4 per_unit = (float4)(RK_RECIPROCAL_FIELD - (uint4)unit);
    depth = ceil4(depth * per_unit);
    float4 width = ceil4(high * per_unit) + depth, pad_units = pad * per_unit;
    float4 gap = truncate4(width * RK_GAP_PER_WIDTH + (pad_units * RK_GAP_PER_PAD + 1));
    float4 origin = (-depth - gap) * unit;
    int4 cell = ((int4)((width + pad_units + gap) * (unit * RK_CELL_SHARE)) | 0x1FFFFF) + 1,
         cell_bits = cell >> 21;
    memcpy(grid, &origin, sizeof origin);
    grid->cells = (uint32_t)(cell_bits[0] | cell_bits[1] << 10 | cell_bits[2] << 20);
    float8 scales = join_halves(1 / (float4)cell, 1 / (float4)cell);
    return (grid_frame){join_halves(-origin, origin), scales,
                        join_halves(pad, pad) * scales +
                            (RK_CELL_MARGIN + (float8){256, 256, 256, 256, 1, 1, 1, 1})};
}

/* An empty box gets 0 on both sides. */
RK_INLINE void place_boxes(rk_box_grid *grid, const grid_frame *frame, const vector_box boxes[RK_NODE_SLOTS])
{
    const uint8 low_side = {~0u, ~0u, ~0u, ~0u, 0, 0, 0, 0};
    uint8 words[2] = {low_side, low_side};
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        float8 cells = max8((boxes[slot] - frame->origins) * frame->scales + frame->margins, splat(0));
        words[slot / 4] ^= (uint8)truncate8(cells) << 8 * (slot % 4);
    }
    uint8 xy = SHUFFLE(words[0], words[1], 0, 8, 4, 12, 1, 9, 5, 13);
    float4 z = (float4)SHUFFLE(words[0], words[1], 2, 10, 6, 14);
    memcpy(grid->q, &xy, sizeof xy);
    memcpy(grid->q[2], &z, sizeof z);
}

RK_INLINE void quantize_boxes(rk_box_grid *grid, vector_box all, const vector_box boxes[RK_NODE_SLOTS])
{
    grid_frame frame = fit_grid(grid, all);
    place_boxes(grid, &frame, boxes);
}

#endif
