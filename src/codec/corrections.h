/* Reading how a grid differs from its prediction. */
#ifndef RK_CODEC_CORRECTIONS_H
#define RK_CODEC_CORRECTIONS_H

#include "codec/estimates.h"
#include "codec/symbols.h"

enum { RK_CELLS_WORD = 3, RK_GRID_WORDS = sizeof(rk_box_grid) / 4, RK_FACES = 6 };

/* Laid out as a grid. Each word of the frame is added to its prediction, as is each byte of the planes. */
typedef struct rk_corrections {
    int32_t words[RK_GRID_WORDS];
} rk_corrections;

/* The first of the two that hold a side's planes. */
RK_SHARED int rk_planes_word(int a, int side)
{
    return RK_CELLS_WORD + 1 + 4 * a + 2 * side;
}

/* Into zeros. */
RK_SHARED void rk_read_corrections(rk_reader *reader, int32_t words[RK_GRID_WORDS])
{
    uint32_t cells = 0;
    rk_run run = rk_take_run(reader, RK_SYMBOL_FRAME, RK_FACES);
    RK_COMPACT_FOR (int a = 0; a < 3; a++) {
        words[a] = (int32_t)rk_read_integer(reader, &run);
        cells += rk_read_integer(reader, &run) << 10 * a;
    }
    words[RK_CELLS_WORD] = (int32_t)cells;
    run = rk_take_run(reader, RK_SYMBOL_MASK, RK_FACES);
    uint8_t *planes = (uint8_t *)(words + rk_planes_word(0, 0));
    uint64_t left = 0;
    RK_COMPACT_FOR (int face = 0; face < RK_FACES; face++)
        left |= (uint64_t)rk_next_symbol(reader, &run) << RK_NODE_SLOTS * face;
    RK_COMPACT_FOR (; left; left &= left - 1)
        planes[(uint32_t)left ? rk_lowest_bit((uint32_t)left) : 32 + rk_lowest_bit((uint32_t)(left >> 32))] =
            (uint8_t)rk_read_symbol(reader, RK_SYMBOL_PLANE);
}

#endif
