/* Making a leaf's bytes from its resolved rows: the least bases and widths, and zeros for padding. A leaf
 * that was written any other way is not modelled. */
#ifndef RK_CODEC_LEAVES_H
#define RK_CODEC_LEAVES_H

#include "codec/estimates.h"
#include "codec/rows.h"

enum { RK_LARGEST_LEAF = 368 }; /* with its sub-boxes and source indices */

RK_SHARED uint32_t rk_grid_size(uint32_t features)
{
    return features & RK_FEATURE_SUB_BOXES ? (uint32_t)sizeof(rk_box_grid) : 0;
}

/* Returns how far the greatest value lies above the least. */
RK_SHARED uint32_t rk_row_range(rk_rows rows, uint32_t row, uint32_t slot, uint32_t *least)
{
    uint32_t low = UINT32_MAX, high = 0;
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++) {
        uint32_t value = rk_leaf_value(rows, row, slot, i);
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

typedef struct rk_packer {
    uint32_t *next;
    uint64_t pending;
    uint32_t pending_bits;
    uint32_t held[3]; /* the last words, on a GPU */
} rk_packer;

/* `width` is from 1 to 32, and the value fits it. */
RK_SHARED void rk_pack(rk_packer *packer, uint32_t value, uint32_t width)
{
    packer->pending |= (uint64_t)value << packer->pending_bits;
    packer->pending_bits += width;
#ifdef __CUDA_ARCH__
    /* Scattered stores are dear, so a lane makes one for each 16 bytes. */
    uint32_t *held = packer->held, word = (uint32_t)packer->pending;
    bool full = packer->pending_bits >= 32;
    if (full & ((uintptr_t)packer->next % 16 == 12))
        *(uint4 *)(packer->next - 3) = make_uint4(held[0], held[1], held[2], word);
    held[0] = full ? held[1] : held[0];
    held[1] = full ? held[2] : held[1];
    held[2] = full ? word : held[2];
#else
    *packer->next = (uint32_t)packer->pending;
#endif
    packer->next += packer->pending_bits / 32;
    packer->pending >>= packer->pending_bits & 32;
    packer->pending_bits %= 32;
}

RK_SHARED void rk_pack_header(rk_packer *packer, const rk_leaf *leaf)
{
    rk_pack(packer, leaf->id_base, 32);
    rk_pack(packer,
            leaf->row_at[0] | leaf->row_at[1] << 8 | leaf->row_at[2] << 16 | (uint32_t)leaf->count << 24, 32);
    rk_pack(packer,
            leaf->width[0] | leaf->width[1] << 8 | leaf->width[2] << 16 | (uint32_t)leaf->id_bits << 24, 32);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        rk_pack(packer, leaf->base[a], 32);
}

RK_SHARED void rk_pad_packer(rk_packer *packer, uint32_t multiple)
{
    if (packer->pending_bits % multiple)
        rk_pack(packer, 0, multiple - packer->pending_bits % multiple);
}

RK_SHARED void rk_pack_row(rk_packer *packer, rk_rows rows, uint32_t row, uint32_t slot, uint32_t count,
                           uint32_t base, uint32_t width)
{
    uint32_t shift = row == RK_ROW_IDS ? 4 : 0, mask = (uint32_t)((UINT64_C(1) << width) - 1);
    count = width ? count : 0;
    RK_COMPACT_FOR (uint32_t i = 0; i < count; i++)
        rk_pack(packer, (rk_leaf_value(rows, row, slot, i) - base) >> shift & mask, width);
    rk_pad_packer(packer, 8);
}

/* Writes exactly rk_leaf_size bytes. */
RK_SHARED void rk_pack_leaf(rk_leaf *out, const rk_leaf *leaf, const rk_leaf_sketch *sketch, rk_rows rows,
                            uint32_t features)
{
    uint32_t slot = sketch->slot, id_base = leaf->id_base & ~RK_LEAF_HAS_SPLITS;
    rk_packer packer = {(uint32_t *)__builtin_assume_aligned(out, 16), 0, 0, {0}};
    rk_pack_header(&packer, leaf);
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_TRIANGLES; i += 2) {
        if (i >= leaf->count)
            break;
        uint32_t words = sketch->pairs[i / 2] |
                         (rk_leaf_value(rows, RK_ROW_IDS, slot, i) - id_base) % 16 << 12 |
                         (rk_leaf_value(rows, RK_ROW_IDS, slot, i + 1) - id_base) << 28;
        bool whole = i + 1 < leaf->count;
        rk_pack(&packer, whole ? words : words & 0xFFFF, whole ? 32 : 16);
    }
    rk_pack_row(&packer, rows, RK_ROW_IDS, slot, leaf->count, id_base, leaf->id_bits);
    RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++)
        rk_pack_row(&packer, rows, RK_ROW_X + a, slot, sketch->vertex_count, leaf->base[a], leaf->width[a]);
    rk_pad_packer(&packer, 32);
    if (features & RK_FEATURE_UPDATE_DATA)
        rk_pack_row(&packer, rows, RK_ROW_SOURCES, slot, sketch->vertex_count, 0, 32);
    RK_COMPACT_FOR (; (packer.next - (uint32_t *)out) % 4;)
        rk_pack(&packer, 0, 32);
}

/* The box of each pair. All are empty if any coordinate of the leaf is out of range or a NaN. */
RK_SHARED void rk_find_pair_boxes(const rk_leaf_sketch *sketch, rk_rows rows, rk_planes *planes)
{
    uint32_t largest = 0;
    for (uint32_t row = RK_ROW_X; row <= RK_ROW_Z; row++)
        for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++) {
            uint32_t magnitude = rk_leaf_value(rows, row, sketch->slot, i) & INT32_MAX;
            largest = RK_MAX(largest, magnitude);
        }
    uint32_t count = largest <= RK_LARGEST_FACE ? rk_sketch_count(sketch) : 0;
    RK_UNROLLED_FOR (int pair = 0; pair < RK_NODE_SLOTS; pair++) {
        rk_estimate box = rk_empty_estimate();
        RK_UNROLLED_FOR (int corner = 0; corner < 6; corner++) {
            if (2 * (uint32_t)pair >= count)
                break;
            uint32_t vertex = sketch->pairs[pair] >> 4 * (corner + corner / 3) & 15;
            RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
                int32_t pattern = (int32_t)rk_leaf_value(rows, RK_ROW_X + a, sketch->slot, vertex);
                rk_number coordinate = RK_NUMBER_OF(pattern);
                box.faces[a][0] = RK_LESSER(box.faces[a][0], coordinate);
                box.faces[a][1] = RK_LESSER(box.faces[a][1], -coordinate);
            }
        }
        rk_set_planes(planes, pair, &box);
    }
}

/* Copies a record to a place that is aligned to 16, which a GPU must be told. */
RK_SHARED void rk_store_record(void *to, const void *record, uint32_t size)
{
    memcpy(__builtin_assume_aligned(to, 16), __builtin_assume_aligned(record, 4), size);
}

#endif
