/* Unpacking a tree chunk of the GPU form, with a lane for each leaf and for each node. Every lane must end
 * one step before any starts the next. A GPU runs a chunk's lanes as a block of threads. A CPU takes the same
 * reading and predicting in the order of kernels.inl. */
#ifndef RK_CODEC_LANES_H
#define RK_CODEC_LANES_H

#include "codec/grids.h"
#include "codec/nodes.h"

enum {
    RK_LANES = RK_GPU_CHUNK_LEAVES,
    RK_LANE_SLOTS = RK_ROW_SOURCES * RK_LEAF_SLOTS * (RK_GPU_CHUNK_LEAVES + 1)
};

/* What the lanes share. */
typedef struct rk_lane_commons {
    uint32_t values[RK_LANE_SLOTS];
    union {
        uint16_t distances[RK_LANE_SLOTS]; /* after step 1, the place of each slot's source */
        struct {                           /* once the rows are resolved */
            rk_node_links links[RK_GPU_CHUNK_NODES];
            rk_estimate boxes[1 + RK_GPU_CHUNK_LEAVES + RK_GPU_CHUNK_NODES];
            uint32_t leaves[RK_GPU_CHUNK_LEAVES], leaf_units[RK_GPU_CHUNK_NODES];
            rk_node_sketch nodes[RK_GPU_CHUNK_NODES];
        } tree;
    };
} rk_lane_commons;

typedef struct rk_lane_state {
    uint32_t number;
    rk_chunk_header header;
    rk_rows rows;
    rk_reader reader;
    uint32_t node_bit;   /* where the node's corrections start */
    uint32_t first_leaf; /* of the node */
    rk_leaf_sketch sketch;
    rk_leaf leaf;
} rk_lane_state;

/* The value at `place` is to be the one at `source`, plus the difference. */
typedef struct rk_open_slot {
    uint32_t place, source, difference;
} rk_open_slot;

/* Makes slot i of each row refer past its leaf. All loads come before any store, so that they overlap. */
RK_SHARED void rk_fold_slots(rk_rows rows, uint32_t row_count, uint32_t first, uint32_t i)
{
    rk_open_slot slots[RK_ROWS] = {{0, 0, 0}};
    RK_FOR_ROWS (row, 0, row_count) {
        uint32_t place = (uint32_t)rk_place_in_leaf(rows, row, first, i), distance = rows.distances[place];
        uint32_t source = (uint32_t)rk_slot_place(rows, row, first + i - distance);
        slots[row].place = place;
        slots[row].source = distance <= i ? rows.distances[source] : source;
        slots[row].difference = rows.values[place] + (distance <= i ? rows.values[source] : 0);
    }
    RK_FOR_ROWS (row, 0, row_count) {
        rows.distances[slots[row].place] = (uint16_t)slots[row].source;
        rows.values[slots[row].place] = slots[row].difference;
    }
}

/* Step 1. `plain` is the chunk's plain part, or a copy. Afterwards every slot of the lane's leaf refers
 * straight to a slot of an earlier leaf. */
RK_SHARED void rk_lane_read_leaf(rk_lane_state *lane, uint32_t number, rk_chunk chunk, const uint32_t *plain,
                                 rk_lane_commons *commons)
{
    rk_rows rows = {commons->values, commons->distances, rk_first_slot(chunk.header->leaf_count), true};
    rk_reader reader = rk_record_reader(chunk.header, plain);
    lane->number = number;
    lane->header = *chunk.header;
    lane->rows = rows;
    lane->reader = reader;
    uint32_t row_count = rk_row_count(lane->header.features), first = rk_first_slot(number);
    for (uint32_t row = 0; number < RK_LEAF_SLOTS && row < row_count; row++)
        rk_set_slot(rows, row, 0, number, 0, 0);
    if (number >= lane->header.leaf_count)
        return;
    lane->reader.bit = rk_record_bit(&reader, number);
    rk_read_leaf(&lane->reader, rows, row_count, first, &lane->sketch);
    RK_COMPACT_FOR (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
        rk_fold_slots(rows, row_count, first, i);
}

RK_SHARED rk_open_slot rk_lane_fetch_slot(const rk_lane_state *lane, uint32_t row, uint32_t leaf)
{
    size_t place = rk_place_in_leaf(lane->rows, row, rk_first_slot(leaf), lane->number % RK_LEAF_SLOTS);
    rk_open_slot slot = {(uint32_t)place, lane->rows.distances[place], lane->rows.values[place]};
    return slot;
}

/* Step 2, for each row and each leaf in turn. Sixteen neighbouring lanes take a row, and need wait only for
 * each other. */
RK_SHARED void rk_lane_resolve(const rk_lane_state *lane, rk_open_slot slot)
{
    lane->rows.values[slot.place] = lane->rows.values[slot.source] + slot.difference;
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
        reader.bit = rk_record_bit(&reader, lane->header.leaf_count + number);
        commons->tree.nodes[number] = rk_read_node(&reader);
        lane->node_bit = reader.bit;
    }
}

/* Step 4. This and the later steps return false if the chunk is not valid; the next then must not run. */
RK_SHARED bool rk_lane_measure_node(rk_lane_state *lane, rk_lane_commons *commons)
{
    uint32_t number = lane->number, leaf_count = lane->header.leaf_count, units = 0;
    if (number >= lane->header.node_count)
        return number > 0 || leaf_count == 0;
    lane->first_leaf = 0;
    RK_COMPACT_FOR (uint32_t earlier = 0; earlier < number; earlier++)
        lane->first_leaf += rk_bit_count(commons->tree.nodes[earlier].leaf_slots);
    uint32_t end = lane->first_leaf + rk_bit_count(commons->tree.nodes[number].leaf_slots);
    RK_COMPACT_FOR (uint32_t leaf = lane->first_leaf; leaf < RK_MIN(end, leaf_count); leaf++)
        units += commons->tree.leaves[leaf] / RK_UNIT;
    commons->tree.leaf_units[number] = units;
    return commons->tree.nodes[number].level < lane->header.level_count &&
           (number + 1 < lane->header.node_count || end == leaf_count);
}

/* Step 5. Going back from a node, each of its children comes once the last one's descendants are past. */
RK_SHARED void rk_lane_link_node(const rk_lane_state *lane, rk_chunk chunk, rk_lane_commons *commons)
{
    uint32_t number = lane->number;
    if (number >= lane->header.node_count)
        return;
    rk_node_sketch node = commons->tree.nodes[number];
    rk_node_links *links = &commons->tree.links[number];
    rk_level level = rk_chunk_levels(chunk)[node.level];
    RK_COMPACT_FOR (uint32_t earlier = 0; earlier < number; earlier++) {
        rk_node_sketch other = commons->tree.nodes[earlier];
        if (other.level != node.level)
            continue;
        level.node++;
        level.child += rk_bit_count(other.inner_slots);
        level.leaves += commons->tree.leaf_units[earlier];
    }
    rk_link_children(&level, node, lane->header.features, commons->tree.leaves, lane->first_leaf, links);
    for (uint32_t left = node.inner_slots, descendants = 0, earlier = number; left && earlier--;) {
        if (descendants == 0)
            left = rk_adopt(links, left, rk_node_box_number(&lane->header, earlier));
        descendants += rk_bit_count(commons->tree.nodes[earlier].inner_slots) - (descendants > 0);
    }
    commons->tree.boxes[rk_node_box_number(&lane->header, number)] = rk_empty_estimate();
    if (number == 0)
        commons->tree.boxes[0] = rk_empty_estimate();
}

typedef struct rk_record_end {
    rk_estimate box; /* a leaf's */
    bool is_inside;
} rk_record_end;

/* Ends a record, and writes its grid unless `to` is NULL. One copy serves leaves and nodes, which
 * keeps the kernel small. */
RK_SHARED_COLD rk_record_end rk_lane_write_grid(rk_reader reader, bool corrected, rk_planes planes, char *to)
{
    rk_corrections corrections = {{0}};
    reader.symbols = NULL; /* as it was; now the compiler knows */
    if (corrected)
        rk_read_corrections(&reader, &corrections);
    int32_t grid[RK_GRID_WORDS];
    rk_record_end end;
    end.is_inside = rk_record_is_inside(&reader);
    rk_make_grid(planes.at, corrected, corrections.words, grid, end.box.faces);
    if (to)
        rk_store_record(to, grid, sizeof grid);
    return end;
}

/* Step 6. */
RK_SHARED bool rk_lane_write_leaf(rk_lane_state *lane, rk_lane_commons *commons, rk_buffer out)
{
    uint32_t number = lane->number, features = lane->header.features;
    if (number >= lane->header.leaf_count)
        return true;
    char *to = rk_output_at(out, RK_UNIT * (uint64_t)commons->tree.leaves[number],
                            rk_planned_size(&lane->leaf, &lane->sketch, features));
    if (!to)
        return false;
    rk_planes planes;
    rk_pack_leaf((rk_leaf *)(to + rk_grid_size(features)), &lane->leaf, &lane->sketch, lane->rows, features);
    rk_find_pair_boxes(&lane->sketch, lane->rows, &planes);
    bool corrected = rk_has_corrections(&lane->sketch, features);
    rk_record_end end =
        rk_lane_write_grid(lane->reader, corrected, planes, rk_grid_size(features) ? to : NULL);
    commons->tree.boxes[1 + number] = end.box;
    return end.is_inside;
}

/* Step 7, for each level from the deepest up. */
RK_SHARED void rk_lane_bound_node(const rk_lane_state *lane, uint32_t level, rk_lane_commons *commons)
{
    uint32_t number = lane->number;
    if (number >= lane->header.node_count || commons->tree.nodes[number].level != level)
        return;
    rk_planes planes;
    commons->tree.boxes[rk_node_box_number(&lane->header, number)] =
        rk_find_child_boxes(&commons->tree.links[number], commons->tree.boxes, &planes);
}

/* Step 8. */
RK_SHARED bool rk_lane_write_node(rk_lane_state *lane, const rk_lane_commons *commons, rk_buffer out)
{
    if (lane->number >= lane->header.node_count)
        return true;
    const rk_node_links *links = &commons->tree.links[lane->number];
    char *to = rk_start_node(out, links);
    if (!to)
        return false;
    rk_planes planes;
    rk_find_child_boxes(links, commons->tree.boxes, &planes);
    lane->reader.bit = lane->node_bit;
    bool corrected = rk_read_bits(&lane->reader, 1);
    return rk_lane_write_grid(lane->reader, corrected, planes, to).is_inside;
}

#endif
