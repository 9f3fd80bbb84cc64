/* Unpacking a tree chunk of the GPU form, with a lane for each leaf and for each node. Every lane must end
 * one step before any starts the next. A GPU runs a chunk's lanes as a block of threads; a CPU loops over
 * them. */
#ifndef RK_CODEC_LANES_H
#define RK_CODEC_LANES_H

#include "codec/nodes.h"

enum {
    RK_LANES = RK_GPU_CHUNK_LEAVES,
    RK_LANE_SLOTS = RK_ROW_SOURCES * RK_LEAF_SLOTS * (RK_GPU_CHUNK_LEAVES + 1)
};

/* What the lanes share. */
typedef struct rk_lane_commons {
    uint32_t values[RK_LANE_SLOTS];
    union {
        uint16_t distances[RK_LANE_SLOTS];
        struct { /* once the rows are resolved */
            rk_tree_walk walk;
            rk_node_links links[RK_GPU_CHUNK_NODES];
            rk_box boxes[1 + RK_GPU_CHUNK_LEAVES + RK_GPU_CHUNK_NODES];
            uint32_t leaves[RK_GPU_CHUNK_LEAVES];
            rk_node_sketch nodes[RK_GPU_CHUNK_NODES];
        } tree;
    };
} rk_lane_commons;

typedef struct rk_lane_state {
    uint32_t number;
    rk_chunk_header header;
    rk_rows rows;
    rk_reader reader;
    uint32_t node_bit; /* where the node's corrections start */
    rk_leaf_sketch sketch;
    rk_leaf leaf;
} rk_lane_state;

/* The plain part starts with the offset of each record in it, the leaves' first, and ends with a spare word.
 */
RK_SHARED bool rk_has_record_offsets(const rk_chunk_header *header)
{
    return header->plain_size >= 2 * ((uint32_t)header->leaf_count + header->node_count) + 8;
}

RK_SHARED uint32_t rk_record_bit(const rk_lane_state *lane, uint32_t record)
{
    return 8u * ((const uint16_t *)lane->reader.words)[record];
}

/* Step 1. Afterwards every slot of the lane's leaf refers straight to a slot of an earlier leaf. */
RK_SHARED void rk_lane_read_leaf(rk_lane_state *lane, uint32_t number, rk_chunk chunk,
                                 rk_lane_commons *commons)
{
    rk_rows rows = {commons->values, commons->distances, rk_first_slot(chunk.header->leaf_count)};
    rk_reader reader = {(const uint32_t *)rk_chunk_plain_part(chunk), chunk.header->plain_size / 4 - 2, 0,
                        NULL};
    lane->number = number;
    lane->header = *chunk.header;
    lane->rows = rows;
    lane->reader = reader;
    uint32_t row_count = rk_row_count(lane->header.features), first = rk_first_slot(number);
    for (uint32_t row = 0; number < RK_LEAF_SLOTS && row < row_count; row++)
        rk_set_slot(rows, row, 0, number, 0, 0);
    if (number >= lane->header.leaf_count)
        return;
    lane->reader.bit = rk_record_bit(lane, number);
    rk_read_leaf(&lane->reader, rows, row_count, first, &lane->sketch);
    for (uint32_t i = 1; i < RK_LEAF_SLOTS; i++)
        RK_FOR_ROWS (row, 0, row_count) {
            size_t place = rk_place_in_leaf(rows, row, first, i);
            uint32_t distance = rows.distances[place];
            if (distance > i)
                continue;
            size_t earlier = rk_place_in_leaf(rows, row, first, i - distance);
            rows.values[place] += rows.values[earlier];
            rows.distances[place] = (uint16_t)(distance + rows.distances[earlier]);
        }
}

/* Step 2, for each leaf in turn. Sixteen neighbouring lanes own a row, and need wait only for each other. */
RK_SHARED void rk_lane_resolve(const rk_lane_state *lane, uint32_t leaf)
{
    uint32_t row_count = rk_row_count(lane->header.features);
    for (uint32_t row = lane->number / RK_LEAF_SLOTS; row < row_count; row += RK_LANES / RK_LEAF_SLOTS)
        rk_resolve_slot(lane->rows, row, rk_first_slot(leaf), lane->number % RK_LEAF_SLOTS);
}

/* Step 3. */
RK_SHARED void rk_lane_measure(rk_lane_state *lane, rk_lane_commons *commons)
{
    uint32_t number = lane->number, features = lane->header.features;
    if (number < lane->header.leaf_count) {
        lane->leaf = rk_plan_leaf(&lane->sketch, lane->rows, features);
        commons->tree.leaves[number] = rk_planned_size(&lane->leaf, &lane->sketch, features);
    }
    if (number < lane->header.node_count) {
        rk_reader reader = lane->reader;
        reader.bit = rk_record_bit(lane, lane->header.leaf_count + number);
        commons->tree.nodes[number] = rk_read_node(&reader);
        lane->node_bit = reader.bit;
    }
}

/* Step 4, on one lane. This and the later steps return false if the chunk is not valid. */
RK_SHARED bool rk_lane_link(rk_chunk chunk, rk_lane_commons *commons)
{
    rk_tree_walk *walk = &commons->tree.walk;
    rk_start_walk(walk, chunk.header, rk_chunk_levels(chunk));
    commons->tree.boxes[0] = rk_empty_box();
    for (uint32_t node = 0; node < walk->header.node_count; node++) {
        if (!rk_node_fits_walk(walk, commons->tree.nodes[node]))
            return false;
        rk_link_node(walk, commons->tree.nodes[node], commons->tree.leaves, &commons->tree.links[node]);
    }
    return walk->next_leaf == walk->header.leaf_count;
}

/* Step 5. */
RK_SHARED bool rk_lane_write_leaf(rk_lane_state *lane, rk_lane_commons *commons, rk_buffer out)
{
    uint32_t number = lane->number, features = lane->header.features;
    if (number < lane->header.node_count)
        commons->tree.boxes[rk_node_box_number(&lane->header, number)] = rk_empty_box();
    if (number >= lane->header.leaf_count)
        return true;
    char *to = rk_output_at(out, RK_UNIT * (uint64_t)commons->tree.leaves[number],
                            rk_planned_size(&lane->leaf, &lane->sketch, features));
    if (to)
        commons->tree.boxes[1 + number] =
            rk_finish_leaf(&lane->reader, to, &lane->leaf, &lane->sketch, lane->rows, features);
    return to != NULL;
}

/* Step 6, for each level from the deepest up. Only the first RK_GPU_CHUNK_NODES lanes take part. */
RK_SHARED bool rk_lane_write_node(rk_lane_state *lane, uint32_t level, rk_lane_commons *commons,
                                  rk_buffer out)
{
    uint32_t number = lane->number;
    if (number >= lane->header.node_count || commons->tree.nodes[number].level != level)
        return true;
    rk_planes planes;
    rk_box_grid grid;
    rk_find_child_boxes(&commons->tree.links[number], commons->tree.boxes, &planes);
    lane->reader.bit = lane->node_bit;
    commons->tree.boxes[rk_node_box_number(&lane->header, number)] =
        rk_read_grid(&lane->reader, rk_read_bits(&lane->reader, 1), &planes, &grid);
    return rk_store_node(out, &grid, &commons->tree.links[number]);
}

#endif
