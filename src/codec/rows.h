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

/* A GPU reads all of a chunk's leaves at once, so it defers adding the earlier slots. */
typedef struct rk_rows {
    uint32_t *values;    /* if deferred, differences until they are resolved */
    uint16_t *distances; /* if deferred, back to the slot that each is added to */
    uint32_t stride;     /* from row to row */
    bool deferred;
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

/* Of slot i of the leaf whose first slot is `first`. */
RK_SHARED size_t rk_place_in_leaf(rk_rows rows, uint32_t row, uint32_t first, uint32_t i)
{
#ifdef __CUDA_ARCH__
    return row * rows.stride + first + (i ^ (first / 32 % 16)); /* gives each lane's leaf other banks */
#else
    return (size_t)row * rows.stride + first % RK_RING_SLOTS + i;
#endif
}

RK_SHARED uint32_t rk_leaf_value(rk_rows rows, uint32_t row, uint32_t first, uint32_t i)
{
    return rows.values[rk_place_in_leaf(rows, row, first, i)];
}

/* On a CPU, where a leaf's slots are in order. */
RK_SHARED uint32_t *rk_leaf_row(rk_rows rows, uint32_t row, uint32_t first)
{
    return rows.values + rk_place_in_leaf(rows, row, first, 0);
}

RK_SHARED size_t rk_slot_place(rk_rows rows, uint32_t row, uint32_t slot)
{
#ifdef __CUDA_ARCH__
    return row * rows.stride + (slot ^ (slot / 32 % 16));
#else
    return rk_place_in_leaf(rows, row, slot, 0);
#endif
}

RK_SHARED uint32_t rk_slot_value(rk_rows rows, uint32_t row, uint32_t slot)
{
    return rows.values[rk_slot_place(rows, row, slot)];
}

RK_SHARED void rk_set_slot(rk_rows rows, uint32_t row, uint32_t first, uint32_t i, uint32_t distance,
                           uint32_t difference)
{
    size_t place = rk_place_in_leaf(rows, row, first, i);
    distance = RK_MIN(distance, first + i);
    rows.values[place] = difference + (rows.deferred ? 0 : rk_slot_value(rows, row, first + i - distance));
    if (rows.deferred)
        rows.distances[place] = (uint16_t)distance;
}

/* Each slot starts as a step from the one before: of 1 for a triangle's id, and otherwise of 0. */
RK_SHARED void rk_start_slots(rk_rows rows, uint32_t row_count, const rk_leaf_sketch *sketch)
{
    uint32_t first = sketch->slot, count = rk_sketch_count(sketch);
    for (uint32_t i = 0; !rows.deferred && i < RK_LEAF_SLOTS; i++)
        rk_leaf_row(rows, RK_ROW_IDS, first)[i] = i < count;
    RK_FOR_ROWS (row, 0, row_count)
        RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
            if (rows.deferred)
                rk_set_slot(rows, row, first, i, 1, (row == RK_ROW_IDS) & (i < count));
}

/* Takes the steps of rk_start_slots in rows that are not deferred. It may write the next leaf's slots too. */
RK_SHARED void rk_finish_slots(rk_rows rows, uint32_t row_count, const rk_leaf_sketch *sketch)
{
    uint32_t first = sketch->slot, id = rk_slot_value(rows, RK_ROW_IDS, first - 1);
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
        id = rk_leaf_row(rows, RK_ROW_IDS, first)[i] += id;
    RK_FOR_ROWS (row, RK_ROW_X, row_count) {
        uint32_t last = rk_slot_value(rows, row, first + sketch->vertex_count - 1);
        uint32_t *spare = rk_leaf_row(rows, row, first) + sketch->vertex_count;
        for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
            spare[i] = last;
    }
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

/* This and the next three fill in the slots that have a bit in `left`. */
RK_SHARED void rk_read_ids(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t left)
{
    rk_run run = rk_take_run(reader, RK_SYMBOL_ROW + RK_ROW_IDS, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1)
        rows.values[rk_place_in_leaf(rows, RK_ROW_IDS, slot, rk_lowest_bit(left))] =
            1 + rk_read_integer(reader, &run);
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
            rk_set_slot(rows, row, slot, vertex, distance, 0);
    }
}

/* All loads of a vertex's codes come before any store, so that they overlap. */
RK_SHARED void rk_read_coordinates(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t left)
{
    rk_run runs[3];
    RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++)
        runs[a] = rk_take_run(reader, RK_SYMBOL_ROW + RK_ROW_X + a, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1) {
        uint32_t symbols[3], numbers[3];
        RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
            symbols[a] = rk_next_symbol(reader, &runs[a]) % RK_CODE_SYMBOLS;
            numbers[a] = rk_read_number(reader, rk_coordinate_code(), symbols[a]);
        }
        RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
            uint32_t if_copy = 0u - (symbols[a] >= RK_FIRST_COPY_SYMBOL);
            rk_set_slot(rows, RK_ROW_X + a, slot, rk_lowest_bit(left), 1 + ((numbers[a] - 1) & if_copy),
                        rk_unzigzag(numbers[a]) & ~if_copy);
        }
    }
}

RK_SHARED void rk_read_source_indices(rk_reader *reader, rk_rows rows, uint32_t slot, uint32_t left)
{
    rk_run run = rk_take_run(reader, RK_SYMBOL_ROW + RK_ROW_SOURCES, rk_bit_count(left));
    RK_COMPACT_FOR (; left; left &= left - 1)
        rk_set_slot(rows, RK_ROW_SOURCES, slot, rk_lowest_bit(left), 1, rk_read_integer(reader, &run));
}

/* All but its corrections. */
RK_SHARED void rk_read_leaf(rk_reader *reader, rk_rows rows, uint32_t row_count, uint32_t slot,
                            rk_leaf_sketch *sketch)
{
    sketch->slot = slot;
    sketch->head = rk_read_symbol(reader, RK_SYMBOL_HEAD);
    rk_start_slots(rows, row_count, sketch);
    rk_read_ids(reader, rows, slot, rk_read_triangles(reader, sketch));
    uint32_t shared = rk_read_bits(reader, sketch->vertex_count);
    uint32_t coded = shared ^ ((1u << sketch->vertex_count) - 1);
    rk_read_references(reader, rows, row_count, slot, shared);
    rk_read_coordinates(reader, rows, slot, coded);
    if (row_count > RK_ROW_SOURCES)
        rk_read_source_indices(reader, rows, slot, coded);
    if (!rows.deferred)
        rk_finish_slots(rows, row_count, sketch);
}

#endif
