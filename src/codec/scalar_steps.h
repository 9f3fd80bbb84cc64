/* The steps of kernels.inl that only AVX-512 takes in vectors. The reading is that of a GPU's lanes. */
#ifndef RK_CODEC_SCALAR_STEPS_H
#define RK_CODEC_SCALAR_STEPS_H

#include "codec/kernels.h"

RK_INLINE void read_leaf(rk_reader *reader, rk_rows rows, uint32_t features, rk_tree_batch *batch, uint32_t i)
{
    rk_read_leaf(reader, rows, rk_row_count(features), rk_first_slot(batch->first_leaf + i),
                 &batch->sketches[i]);
}

RK_INLINE void read_corrections(rk_reader *reader, rk_corrections *out)
{
    rk_read_corrections(reader, out->words);
}

RK_INLINE rk_leaf plan_leaf(rk_rows rows, uint32_t features, const rk_tree_batch *batch, uint32_t i)
{
    return rk_plan_leaf(&batch->sketches[i], rows, features);
}

/* Writes the first `count` of 16 values, and zeros for the others and a little past them. The widths that the
 * format allows let any two fields fit 8 bytes. */
RK_INLINE void pack_fields(char *to, const uint32_t *values, uint32_t count, uint32_t base, uint32_t shift,
                           uint32_t width)
{
    uint32_t fields[RK_LEAF_SLOTS], mask = (uint32_t)((UINT64_C(1) << width) - 1);
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
        fields[i] = (values[i] - base) >> shift & mask & -(uint32_t)(i < count);
    uint64_t word = 0, kept = width == 32 ? 0 : UINT64_MAX;
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_SLOTS; i += 2) {
        uint32_t bit = i * width;
        word |= (fields[i] | (uint64_t)fields[i + 1] << width) << bit % 8;
        memcpy(to + bit / 8, &word, sizeof word);
        word = word >> ((bit % 8 + 2 * width) & 56) & kept;
    }
}

/* As rk_pack_leaf, with no branch on a count. */
RK_INLINE void pack_leaf(char *to, const rk_leaf *header, uint32_t size, const rk_leaf_sketch *sketch,
                         rk_rows rows, uint32_t features)
{
    _Alignas(16) char bytes[RK_LARGEST_LEAF + 64];
    const uint32_t *ids = rk_leaf_row(rows, RK_ROW_IDS, sketch->slot);
    uint32_t id_base = header->id_base & ~RK_LEAF_HAS_SPLITS, vertex_count = sketch->vertex_count;
    uint16_t words[RK_LEAF_TRIANGLES];
    memcpy(words, sketch->pairs, sizeof words);
    for (uint32_t i = 0; i < RK_LEAF_TRIANGLES; i++)
        words[i] |= (uint16_t)((ids[i] - id_base) << 12);
    memcpy(bytes, header, sizeof *header);
    memcpy(bytes + sizeof *header, words, sizeof words);
    pack_fields(bytes + sizeof *header + 2 * (size_t)header->count, ids, header->count, id_base, 4,
                header->id_bits);
    RK_ROLLED_FOR (uint32_t a = 0; a < 3; a++)
        pack_fields(bytes + header->row_at[a], rk_leaf_row(rows, RK_ROW_X + a, sketch->slot), vertex_count,
                    header->base[a], 0, header->width[a]);
    uint32_t end = rk_leaf_rows_end(header, vertex_count);
    memset(bytes + end, 0, RK_UNIT);
    if (features & RK_FEATURE_UPDATE_DATA) {
        char *sources = bytes + rk_align_up(end, 4);
        memcpy(sources, rk_leaf_row(rows, RK_ROW_SOURCES, sketch->slot), RK_LEAF_SLOTS * sizeof(uint32_t));
        memset(sources + sizeof(uint32_t) * vertex_count, 0, RK_UNIT);
    }
    memcpy(to, bytes, size);
}

#endif
