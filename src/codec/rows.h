/* Reading a leaf's triangles and rows.
 *
 * A chunk's leaves lie end to end in each row, 16 slots apiece, after one leaf of zeros. Every slot is an
 * earlier slot plus a difference. That one rule gives a vertex shared with a neighbouring leaf, a coordinate
 * seen before, a small step from the last vertex, a run of ids, and spare slots that repeat the last. */
#ifndef RK_CODEC_ROWS_H
#define RK_CODEC_ROWS_H

#include "codec/symbols.h"
#include "format/leaf.h"

enum {
    RK_LEAF_SLOTS = 16,
    RK_RING_SLOTS = 8192, /* more than any distance */
    RK_HEAD_HAS_SPLITS = 16,
    RK_HEAD_CORRECTED = 32, /* the sub-boxes are not quite as predicted */
    RK_SHAPE_LOOSE = 9,     /* the pair shares no edge */
    RK_SHAPE_ID_FOLLOWS = 16
};

/* Unrolled, so that the rows overlap. */
#define RK_FOR_ROWS(row, first, count) \
    RK_UNROLLED_FOR (uint32_t row = (first); (row) < RK_ROWS; (row)++) \
        if ((row) < RK_ROW_SOURCES || (row) < (count))

/* A GPU reads all of a chunk's leaves at once, so it defers adding the slots of earlier leaves. Until then a
 * value is a difference from the one at its source. */
typedef struct rk_rows {
    uint32_t *values;
    uint32_t stride, gap; /* from row to row, and between a leaf's slots and the next one's */
    bool deferred;
    uint16_t *sources; /* places in `values`, for each slot of one leaf from RK_ROW_X on */
} rk_rows;

/* What a leaf has besides its rows. */
typedef struct rk_leaf_sketch {
    uint32_t pairs[RK_NODE_SLOTS]; /* two triangles' words, without their ids */
    uint32_t head, vertex_count;
    uint32_t slot; /* its first */
} rk_leaf_sketch;

RK_SHARED uint32_t rk_sketch_count(const rk_leaf_sketch *sketch)
{
    return sketch->head % RK_LEAF_TRIANGLES + 1;
}

RK_SHARED bool rk_has_corrections(const rk_leaf_sketch *sketch, uint32_t features)
{
    return (features & RK_FEATURE_SUB_BOXES) && (sketch->head & RK_HEAD_CORRECTED);
}

RK_SHARED uint32_t rk_first_slot(uint32_t leaf)
{
    return RK_LEAF_SLOTS * (leaf + 1);
}

RK_SHARED uint32_t rk_row_count(uint32_t features)
{
    return features & RK_FEATURE_UPDATE_DATA ? RK_ROWS : RK_ROW_SOURCES;
}

RK_SHARED uint32_t rk_slot_place(rk_rows rows, uint32_t row, uint32_t slot)
{
    return row * rows.stride + (rows.deferred ? slot : slot % RK_RING_SLOTS) +
           slot / RK_LEAF_SLOTS * rows.gap;
}

RK_SHARED uint32_t rk_slot_value(rk_rows rows, uint32_t row, uint32_t slot)
{
    return rows.values[rk_slot_place(rows, row, slot)];
}

/* The 16 slots of the leaf that starts at `first`. */
RK_SHARED uint32_t *rk_leaf_row(rk_rows rows, uint32_t row, uint32_t first)
{
    return rows.values + rk_slot_place(rows, RK_ROW_IDS, first) + (size_t)row * rows.stride;
}

RK_SHARED uint16_t *rk_row_sources(rk_rows rows, uint32_t row)
{
    return rows.sources + (size_t)RK_LEAF_SLOTS * (row - RK_ROW_X);
}

typedef struct rk_slot {
    uint32_t value, source;
} rk_slot;

/* The slot `distance` back from slot i, which is at least 1. `may_be_own` if it can be in the same leaf. */
RK_SHARED rk_slot rk_earlier_slot(rk_rows rows, uint32_t row, uint32_t first, uint32_t i, uint32_t distance,
                                  bool may_be_own)
{
    rk_slot slot = {0, rk_slot_place(rows, row, first + i - RK_MIN(distance, first + i))};
    bool is_own = may_be_own && distance <= i;
    if (!rows.deferred || is_own)
        slot.value = rows.values[slot.source];
    if (rows.deferred && is_own)
        slot.source = rk_row_sources(rows, row)[i - distance];
    return slot;
}

RK_SHARED void rk_set_slot(rk_rows rows, uint32_t row, uint32_t first, uint32_t i, rk_slot earlier,
                           uint32_t difference)
{
    rk_leaf_row(rows, row, first)[i] = earlier.value + difference;
    if (rows.deferred)
        rk_row_sources(rows, row)[i] = (uint16_t)earlier.source;
}

/* Turns the steps between ids into their sums with `id`, and returns the last. */
RK_SHARED uint32_t rk_sum_ids(rk_rows rows, uint32_t first, uint32_t id)
{
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
        id = rk_leaf_row(rows, RK_ROW_IDS, first)[i] += id;
    return id;
}

/* A CPU writes 16, into the next leaf's slots too, and is spared a branch. */
RK_SHARED void rk_fill_spare_slots(rk_rows rows, uint32_t row, const rk_leaf_sketch *sketch)
{
    uint32_t first = sketch->slot, used = sketch->vertex_count;
    rk_slot last = rk_earlier_slot(rows, row, first, used, 1, true);
    uint32_t *spare = rk_leaf_row(rows, row, first) + used;
    for (uint32_t i = 0; !rows.deferred && i < RK_LEAF_SLOTS; i++)
        spare[i] = last.value;
    RK_COMPACT_FOR (uint32_t i = used; rows.deferred && i < RK_LEAF_SLOTS; i++)
        rk_set_slot(rows, row, first, i, last, 0);
}

/* Vertices are numbered in order of first use, so a corner is coded as how far it lies behind the next. */
RK_SHARED uint32_t rk_decode_corner(uint32_t code, uint32_t *vertex_count)
{
    uint32_t corner = (*vertex_count - code) % RK_LEAF_VERTICES;
    *vertex_count = RK_MIN(*vertex_count + (code == 0), (uint32_t)RK_LEAF_VERTICES);
    return corner;
}

/* The triangle that has one edge of `first`, backwards, and the corner `tip`. */
RK_SHARED uint32_t rk_joined_triangle(uint32_t first, uint32_t tip, uint32_t shape)
{
    uint32_t edge = (first | first << 12) >> 4 * (shape / 3);
    uint32_t corners = (edge >> 4 & 15) | (edge & 15) << 4 | tip << 8;
    return (corners | corners << 12) >> 4 * (shape % 3) & 0xFFF;
}

RK_SHARED void rk_set_pair(rk_leaf_sketch *sketch, uint32_t pair, uint32_t words)
{
#ifdef __CUDA_ARCH__
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_NODE_SLOTS; i++) /* a GPU cannot index its registers */
        sketch->pairs[i] = i == pair ? words : sketch->pairs[i];
#else
    sketch->pairs[pair] = words;
#endif
}

/* Returns a bit for each triangle whose id is coded. */
RK_SHARED uint32_t rk_read_triangles(rk_reader *reader, rk_leaf_sketch *sketch)
{
    uint32_t count = rk_sketch_count(sketch), vertex_count = 0, coded = (1u << count) - 1;
    rk_run shapes = rk_take_run(reader, RK_SYMBOL_SHAPE, count / 2);
    rk_run firsts = rk_take_run(reader, RK_SYMBOL_FIRST_CORNERS, (count + 1) / 2);
    rk_run nexts = rk_take_run(reader, RK_SYMBOL_NEXT_CORNERS, (count + 1) / 2);
    memset(sketch->pairs, 0, sizeof sketch->pairs);
    RK_COMPACT_FOR (uint32_t pair = 0; 2 * pair < count; pair++) {
        uint32_t codes = rk_next_symbol(reader, &firsts), first = 0;
        codes |= rk_next_symbol(reader, &nexts) << 8;
        RK_UNROLLED_FOR (int corner = 0; corner < 3; corner++)
            first |= rk_decode_corner(codes >> 4 * corner & 15, &vertex_count) << 4 * corner;
        uint32_t second = first; /* so that a lone last triangle makes its box alone */
        if (2 * pair + 1 < count) {
            uint32_t shape = rk_next_symbol(reader, &shapes);
            coded ^= (shape / RK_SHAPE_ID_FOLLOWS & 1) << (2 * pair + 1);
            second = rk_decode_corner(codes >> 12, &vertex_count);
            if (shape % 16 < RK_SHAPE_LOOSE) {
                second = rk_joined_triangle(first, second, shape % 16);
            } else {
                codes = rk_read_symbol(reader, RK_SYMBOL_LOOSE_CORNERS);
                second |= rk_decode_corner(codes % 16, &vertex_count) << 4;
                second |= rk_decode_corner(codes / 16, &vertex_count) << 8;
            }
        }
        rk_set_pair(sketch, pair, first | second << 16);
    }
    sketch->vertex_count = vertex_count;
    return coded;
}

/* This and the next three read the slots that have a bit in `left`. This one leaves the steps between ids. */
RK_SHARED void rk_read_ids(rk_reader *reader, rk_rows rows, const rk_leaf_sketch *sketch, uint32_t left)
{
    uint32_t *steps = rk_leaf_row(rows, RK_ROW_IDS, sketch->slot), count = rk_sketch_count(sketch);
    for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
        steps[i] = i < count;
    rk_run run = rk_take_run(reader, RK_SYMBOL_ROW + RK_ROW_IDS, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1)
        steps[rk_lowest_bit(left)] = 1 + rk_read_integer(reader, &run);
}

RK_SHARED void rk_read_references(rk_reader *reader, rk_rows rows, uint32_t row_count, uint32_t slot,
                                  uint32_t left)
{
    rk_run run = rk_take_run(reader, RK_SYMBOL_REFERENCE, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1) {
        uint32_t vertex = rk_lowest_bit(left);
        uint32_t distance =
            RK_LEAF_SLOTS * (rk_next_symbol(reader, &run) + 1) + vertex - rk_read_bits(reader, 4);
        RK_FOR_ROWS (row, RK_ROW_X, row_count)
            rk_set_slot(rows, row, slot, vertex, rk_earlier_slot(rows, row, slot, vertex, distance, false),
                        0);
    }
}

/* All of a vertex's loads come before any store, so that they overlap. */
RK_SHARED void rk_read_coordinates(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t left)
{
    rk_run runs[3];
    RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++)
        runs[a] = rk_take_run(reader, RK_SYMBOL_ROW + RK_ROW_X + a, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1) {
        uint32_t vertex = rk_lowest_bit(left), differences[3];
        rk_slot earlier[3];
        RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
            uint32_t symbol = rk_next_symbol(reader, &runs[a]) % RK_CODE_SYMBOLS;
            uint32_t number = rk_read_number(reader, rk_coordinate_code(), symbol);
            uint32_t if_copy = 0u - (symbol >= RK_FIRST_COPY_SYMBOL);
            earlier[a] =
                rk_earlier_slot(rows, RK_ROW_X + a, slot, vertex, 1 + ((number - 1) & if_copy), true);
            differences[a] = rk_unzigzag(number) & ~if_copy;
        }
        RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++)
            rk_set_slot(rows, RK_ROW_X + a, slot, vertex, earlier[a], differences[a]);
    }
}

RK_SHARED void rk_read_source_indices(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t left)
{
    rk_run run = rk_take_run(reader, RK_SYMBOL_ROW + RK_ROW_SOURCES, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1) {
        uint32_t vertex = rk_lowest_bit(left);
        rk_slot before = rk_earlier_slot(rows, RK_ROW_SOURCES, slot, vertex, 1, true);
        rk_set_slot(rows, RK_ROW_SOURCES, slot, vertex, before, rk_read_integer(reader, &run));
    }
}

/* All but its corrections. Returns the id of its last triangle; if deferred, ids count from the leaf before.
 */
RK_SHARED uint32_t rk_read_leaf(rk_reader *reader, rk_rows rows, uint32_t row_count, uint32_t slot,
                                rk_leaf_sketch *sketch)
{
    sketch->slot = slot;
    sketch->head = rk_read_symbol(reader, RK_SYMBOL_HEAD);
    rk_read_ids(reader, rows, sketch, rk_read_triangles(reader, sketch));
    uint32_t shared = rk_read_bits(reader, sketch->vertex_count);
    uint32_t coded = shared ^ ((1u << sketch->vertex_count) - 1);
    rk_read_references(reader, rows, row_count, slot, shared);
    rk_read_coordinates(reader, rows, slot, coded);
    if (row_count > RK_ROW_SOURCES)
        rk_read_source_indices(reader, rows, slot, coded);
    RK_COMPACT_FOR (uint32_t row = RK_ROW_X; row < row_count; row++)
        rk_fill_spare_slots(rows, row, sketch);
    return rk_sum_ids(rows, slot, rows.deferred ? 0 : rk_slot_value(rows, RK_ROW_IDS, slot - 1));
}

#endif
