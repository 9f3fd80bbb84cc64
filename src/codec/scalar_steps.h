/* A leaf and a grid of the CPU form, by the steps that the GPU form takes too. */
#ifndef RK_CODEC_SCALAR_STEPS_H
#define RK_CODEC_SCALAR_STEPS_H

#include "codec/kernels.h"

/* Writes the leaf at `at` in the structure. Returns its size, or 0 if it does not fit there. */
RK_INLINE uint32_t unpack_leaf(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t features,
                               rk_buffer out, uint64_t at, rk_box *box)
{
    rk_leaf_sketch sketch;
    uint32_t row_count = rk_row_count(features);
    rk_read_leaf(reader, rows, row_count, slot, &sketch);
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
        RK_FOR_ROWS (row, 0, row_count)
            rk_resolve_slot(rows, row, slot, i);
    rk_leaf leaf = rk_plan_leaf(&sketch, rows, features);
    uint32_t size = rk_planned_size(&leaf, &sketch, features);
    char *to = rk_output_at(out, at, size);
    if (!to)
        return 0;
    rk_planes planes;
    rk_pack_leaf((rk_leaf *)(to + rk_grid_size(features)), &leaf, &sketch, rows, features);
    rk_find_pair_boxes(&sketch, rows, &planes);
    *box = rk_grid_size(features)
               ? rk_read_grid(reader, sketch.head & RK_HEAD_CORRECTED, true, &planes, (rk_box_grid *)to)
               : rk_bounds_of_planes(&planes);
    return size;
}

RK_INLINE rk_box unpack_grid(rk_reader *reader, bool corrected, const rk_planes *planes, rk_box_grid *grid)
{
    return rk_read_grid(reader, corrected, false, planes, grid);
}

#endif
