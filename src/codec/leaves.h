/* Making a leaf's bytes from its resolved rows: the least bases and widths, and zeros for padding. A leaf
 * that was written any other way is not modelled. */
#ifndef RK_CODEC_LEAVES_H
#define RK_CODEC_LEAVES_H

#include "codec/estimates.h"
#include "codec/rows.h"
#include "format/checks.h"

enum { RK_LARGEST_LEAF = 368 }; /* with its sub-boxes and source indices */

/* Returns how far the greatest value lies above the least. */
RK_SHARED uint32_t rk_row_range(rk_rows rows, uint32_t row, uint32_t slot, uint32_t *least)
{
    uint32_t low = UINT32_MAX, high = 0;
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++) {
        uint32_t value = rk_leaf_row(rows, row, slot)[i];
        low = RK_MIN(low, value);
        high = RK_MAX(high, value);
    }
    *least = low;
    return high - low;
}

/* From the least value and the range of the ids and of each axis. */
RK_SHARED rk_leaf rk_make_leaf_header(const rk_leaf_sketch *sketch, uint32_t features,
                                      const uint32_t least[4], const uint32_t range[4])
{
    bool updatable = features & RK_FEATURE_UPDATE_DATA;
    uint32_t count = rk_sketch_count(sketch), id_bits = rk_bit_length(range[RK_ROW_IDS] >> 4);
    uint32_t at = (uint32_t)sizeof(rk_leaf) + 2 * count + (count * id_bits + 7) / 8;
    rk_leaf leaf;
    leaf.id_base = (least[RK_ROW_IDS] & ~RK_LEAF_HAS_SPLITS) | (sketch->head / RK_HEAD_HAS_SPLITS) << 31;
    leaf.count = (uint8_t)count;
    leaf.id_bits = (uint8_t)id_bits;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        uint32_t width = updatable ? 32 : rk_row_width(rk_bit_length(range[RK_ROW_X + a]));
        leaf.base[a] = updatable ? 0 : least[RK_ROW_X + a];
        leaf.width[a] = (uint8_t)width;
        leaf.row_at[a] = (uint8_t)at;
        at += (sketch->vertex_count * width + 7) / 8;
    }
    return leaf;
}

RK_SHARED rk_leaf rk_plan_leaf(const rk_leaf_sketch *sketch, rk_rows rows, uint32_t features)
{
    uint32_t least[4], range[4];
    RK_UNROLLED_FOR (uint32_t row = 0; row < 4; row++)
        range[row] = rk_row_range(rows, row, sketch->slot, &least[row]);
    return rk_make_leaf_header(sketch, features, least, range);
}

/* With its sub-boxes. */
RK_SHARED uint32_t rk_planned_size(const rk_leaf *leaf, const rk_leaf_sketch *sketch, uint32_t features)
{
    return rk_grid_size(features) +
           rk_leaf_size(leaf, sketch->vertex_count, features & RK_FEATURE_UPDATE_DATA);
}

/* Copies a record to a place that is aligned to 16, which a GPU must be told. */
RK_SHARED void rk_store_record(void *to, const void *record, uint32_t size)
{
    memcpy(__builtin_assume_aligned(to, 16), __builtin_assume_aligned(record, 4), size);
}

/* Scattered stores are dear on a GPU, so this makes one for each 16 bytes. */
typedef struct rk_packer {
    char *out;
    uint32_t bit;
    uint64_t last, pending; /* the last whole 8 bytes, and those that follow */
} rk_packer;

/* `width` is up to 64, and the value fits it. */
RK_SHARED void rk_pack(rk_packer *packer, uint64_t value, uint32_t width)
{
    uint32_t used = packer->bit % 64;
    uint64_t unit[2] = {packer->last, packer->pending | value << used};
    bool full = used + width >= 64;
    if (packer->bit % 128 + width >= 128)
        rk_store_record(packer->out + (size_t)(packer->bit / 128) * sizeof unit, unit, sizeof unit);
    packer->last = full ? unit[1] : unit[0];
    packer->pending = full ? value >> 1 >> (63 - used) : unit[1];
    packer->bit += width;
}

RK_SHARED uint64_t rk_join_words(uint32_t low, uint32_t high)
{
    return low | (uint64_t)high << 32;
}

RK_SHARED uint32_t rk_join_bytes(const uint8_t three[3], uint32_t fourth)
{
    return three[0] | three[1] << 8 | three[2] << 16 | fourth << 24;
}

RK_SHARED void rk_pack_words(rk_packer *packer, const rk_leaf *leaf, const rk_leaf_sketch *sketch,
                             const uint32_t *ids)
{
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_TRIANGLES; i += 4) {
        uint32_t pairs[2], left = RK_MIN(leaf->count - i, 4u);
        if (i >= leaf->count)
            break;
        RK_UNROLLED_FOR (uint32_t k = 0; k < 2; k++)
            pairs[k] = sketch->pairs[i / 2 + k] | (ids[i + 2 * k] - leaf->id_base) % 16 << 12 |
                       (ids[i + 2 * k + 1] - leaf->id_base) << 28;
        rk_pack(packer, rk_join_words(pairs[0], pairs[1]) & UINT64_MAX >> (64 - 16 * left), 16 * left);
    }
}

/* Two fields at a time, and with the last of them zeros up to a byte. The format's widths leave room for
 * that. */
RK_SHARED void rk_pack_fields(rk_packer *packer, const uint32_t *values, uint32_t count, uint32_t base,
                              uint32_t shift, uint32_t width)
{
    uint32_t mask = (uint32_t)((UINT64_C(1) << width) - 1), end = packer->bit + (count * width + 7) / 8 * 8;
    RK_COMPACT_FOR (uint32_t i = 0; packer->bit < end; i += 2) {
        uint32_t first = (values[i] - base) >> shift & mask, second = (values[i + 1] - base) >> shift & mask;
        rk_pack(packer, first | (uint64_t)(i + 1 < count ? second : 0) << width,
                i + 2 < count ? 2 * width : end - packer->bit);
    }
}

/* Writes exactly rk_leaf_size bytes. */
RK_SHARED void rk_pack_leaf(rk_leaf *out, const rk_leaf *leaf, const rk_leaf_sketch *sketch, rk_rows rows,
                            uint32_t features)
{
    rk_packer packer = {(char *)out, 0, 0, 0};
    uint32_t widths = rk_join_bytes(leaf->width, leaf->id_bits);
    rk_pack(&packer, rk_join_words(leaf->id_base, rk_join_bytes(leaf->row_at, leaf->count)), 64);
    rk_pack(&packer, rk_join_words(widths, leaf->base[0]), 64);
    rk_pack(&packer, rk_join_words(leaf->base[1], leaf->base[2]), 64);
    rk_pack_words(&packer, leaf, sketch, rk_leaf_row(rows, RK_ROW_IDS, sketch->slot));
    rk_pack_fields(&packer, rk_leaf_row(rows, RK_ROW_IDS, sketch->slot), leaf->count,
                   leaf->id_base & ~RK_LEAF_HAS_SPLITS, 4, leaf->id_bits);
    RK_COMPACT_FOR (uint32_t a = 0; a < rk_row_count(features) - RK_ROW_X; a++) {
        bool is_sources = RK_ROW_X + a == RK_ROW_SOURCES; /* for which the axes' bases and widths serve */
        uint32_t base = a == 0 ? leaf->base[0] : a == 1 ? leaf->base[1] : leaf->base[2];
        if (is_sources)
            rk_pack(&packer, 0, -packer.bit % 32);
        rk_pack_fields(&packer, rk_leaf_row(rows, RK_ROW_X + a, sketch->slot), sketch->vertex_count, base, 0,
                       widths >> (is_sources ? 0 : 8 * a) & 255);
    }
    RK_COMPACT_FOR (; packer.bit % 128;)
        rk_pack(&packer, 0, 64 - packer.bit % 64);
}

/* The box of each pair. All are empty if any coordinate of the leaf is out of range or a NaN. An axis's
 * planes may lie where its row does. */
RK_SHARED void rk_find_pair_boxes(const rk_leaf_sketch *sketch, rk_rows rows, rk_planes *planes)
{
    uint32_t largest = 0;
    RK_COMPACT_FOR (uint32_t a = 0; a < 3; a++)
        for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++) {
            int32_t pattern = (int32_t)rk_leaf_row(rows, RK_ROW_X + a, sketch->slot)[i];
            largest = RK_MAX(largest, (uint32_t)pattern & INT32_MAX);
            ((rk_number *)planes->at[a])[i] = RK_NUMBER_OF(pattern);
        }
    uint32_t count = largest <= RK_LARGEST_FACE ? rk_sketch_count(sketch) : 0;
    RK_LOOPED_FOR (uint32_t a = 0; a < 3; a++) {
        const rk_number *numbers = (const rk_number *)planes->at[a];
        rk_number faces[2][RK_NODE_SLOTS];
        RK_UNROLLED_FOR (uint32_t pair = 0; pair < RK_NODE_SLOTS; pair++) {
            rk_number low = numbers[sketch->pairs[pair] & 15], high = low;
            RK_UNROLLED_FOR (int corner = 1; corner < 6; corner++) {
                rk_number number = numbers[sketch->pairs[pair] >> 4 * (corner + corner / 3) & 15];
                low = RK_LESSER(low, number);
                high = RK_GREATER(high, number);
            }
            faces[0][pair] = 2 * pair < count ? low : RK_NUMBER_OF(RK_NO_FACE);
            faces[1][pair] = 2 * pair < count ? -high : RK_NUMBER_OF(RK_NO_FACE);
        }
        RK_UNROLLED_FOR (int i = 0; i < 2 * RK_NODE_SLOTS; i++)
            planes->at[a][i / RK_NODE_SLOTS][i % RK_NODE_SLOTS] = faces[i / RK_NODE_SLOTS][i % RK_NODE_SLOTS];
    }
}

#endif
