/* rk_quantize_boxes, operation for operation, with a lane for each plane of a box. */
#ifndef RK_BUILD_QUANTIZE_H
#define RK_BUILD_QUANTIZE_H

#include "build/vector.h"

/* `all` is not empty. */
RK_INLINE void quantize_boxes(rk_box_grid *grid, vector_box all, const vector_box boxes[RK_NODE_SLOTS])
{
    float4 low = -low_half(all), high = high_half(all), extent = high - low;
    float4 widest =
        max4(extent, max4(SHUFFLE(extent, extent, 1, 2, 0, 0), SHUFFLE(extent, extent, 2, 0, 1, 1)));
    float4 pad = max4(SHUFFLE(widest, widest, 0, 0, 0, 0) * RK_EXTENT_PAD, low_half(splat(RK_LEAST_PAD)));
    float4 gap = pad + (extent + 2 * pad) * 0x1p-13f, origin = low - gap;
    int4 step_down = (origin > 0) | 1;
    origin = (float4)((int4)origin + (step_down & (low - origin < gap)));
    int4 cell_bits = ((int4)((high - origin + pad) * (1 / 254.9f)) + 0x1FFFFF) >> 21;
    float4 per_cell = 1 / (float4)(cell_bits << 21), margin = pad * per_cell + 1 / 60.0f;

    /* Negating the low half throughout changes no rounding. An empty box is clamped to 255 and 0. */
    float8 origins = join_halves(-origin, origin), scales = join_halves(-per_cell, per_cell);
    float8 margins = join_halves(-margin, margin);
    uint8 words[2] = {{0}};
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        float8 cells = min8(max8((boxes[slot] - origins) * scales + margins, splat(-1)), splat(255));
        words[slot / 4] |= (uint8)(truncate8(cells) + (int8){0, 0, 0, 0, 1, 1, 1, 1}) << 8 * (slot % 4);
    }
    uint8 xy = SHUFFLE(words[0], words[1], 0, 8, 4, 12, 1, 9, 5, 13);
    float4 z = (float4)SHUFFLE(words[0], words[1], 2, 10, 6, 14);
    memcpy(grid, &origin, sizeof origin);
    grid->cells = (uint32_t)(cell_bits[0] | cell_bits[1] << 10 | cell_bits[2] << 20);
    memcpy(grid->q, &xy, sizeof xy);
    memcpy(grid->q[2], &z, sizeof z);
}

#endif
