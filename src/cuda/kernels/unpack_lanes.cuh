/* Unpacking a tree chunk of the GPU form, with a thread for each leaf and for each node. Every lane must end
 * one step before any starts the next. A CPU takes the same reading and predicting in the order of
 * codec/kernels.inl. */
#ifndef RK_CUDA_KERNELS_UNPACK_LANES_CUH
#define RK_CUDA_KERNELS_UNPACK_LANES_CUH

#include "codec/grids.h"
#include "codec/nodes.h"
#include "cuda/kernels/common.cuh"

enum { RK_LANES = RK_GPU_CHUNK_LEAVES };

/* A leaf's rows, which then make way for a grid. Its odd size gives each lane other banks. */
typedef union rk_lane_memory {
    uint32_t rows[RK_ROWS * RK_LEAF_SLOTS + 1];
    rk_grid_work grid;
} rk_lane_memory;
static_assert(offsetof(rk_grid_work, planes) == 4 * RK_LEAF_SLOTS * RK_ROW_X &&
                  sizeof(rk_lane_memory) % 8 == 4,
              "");

/* The sources of a leaf's rows take an odd number of words too. */
#define RK_SOURCES_STRIDE(row_count) (((row_count)-RK_ROW_X) * RK_LEAF_SLOTS + 2)

/* What the lanes share. */
typedef struct rk_lane_commons {
    rk_lane_memory leaves[1 + RK_LANES]; /* after one of zeros */
    union {
        uint16_t sources[RK_MAX((RK_GPU_CHUNK_LEAVES + 1) * RK_SOURCES_STRIDE(RK_ROW_SOURCES),
                                (RK_GPU_UPDATABLE_LEAVES + 1) * RK_SOURCES_STRIDE(RK_ROWS))];
        struct { /* once the rows are resolved */
            rk_node_links links[RK_GPU_CHUNK_NODES];
            rk_estimate boxes[1 + RK_GPU_CHUNK_LEAVES + RK_GPU_CHUNK_NODES];
            uint32_t leaves[RK_GPU_CHUNK_LEAVES], leaf_units[RK_GPU_CHUNK_NODES];
            rk_node_sketch nodes[RK_GPU_CHUNK_NODES];
        } tree;
    };
    uint32_t first_warps_ids; /* the sum of their steps */
} rk_lane_commons;

typedef struct rk_lane_state {
    uint32_t number;
    rk_chunk_header header;
    rk_rows rows;
    rk_reader reader;
    uint32_t id_before;  /* the leaf, counted from the warp's first */
    uint32_t node_bit;   /* where the node's corrections start */
    uint32_t first_leaf; /* of the node */
    rk_leaf_sketch sketch;
    rk_leaf leaf;
} rk_lane_state;

/* Step 1. `plain` is the chunk's plain part, or a copy. */
RK_DEVICE void rk_lane_read_leaf(rk_lane_state *lane, rk_chunk chunk, const uint32_t *plain,
                                 rk_lane_commons *commons)
{
    uint32_t number = threadIdx.x, row_count = rk_row_count(chunk.header->features), ids = 0;
    lane->number = number;
    lane->header = *chunk.header;
    lane->rows = {commons->leaves[0].rows, RK_LEAF_SLOTS, sizeof(rk_lane_memory) / 4 - RK_LEAF_SLOTS, true,
                  commons->sources + number * RK_SOURCES_STRIDE(row_count)};
    lane->reader = rk_record_reader(chunk.header, plain);
    rk_leaf_row(lane->rows, RK_ROW_X, 0)[number] = 0;
    if (number < lane->header.leaf_count) {
        lane->reader.bit = rk_record_bit(&lane->reader, number);
        ids = rk_read_leaf(&lane->reader, lane->rows, row_count, rk_first_slot(number), &lane->sketch);
    }
    uint32_t sum = ids;
    RK_UNROLLED_FOR (uint32_t distance = 1; distance < RK_WARP_SIZE; distance *= 2) {
        uint32_t below = __shfl_up_sync(RK_ALL_LANES, sum, distance);
        sum += rk_lane() >= distance ? below : 0;
    }
    lane->id_before = sum - ids;
    if (number == RK_WARP_SIZE - 1)
        commons->first_warps_ids = sum;
}

/* Step 2. Here a lane takes one slot of one row, through every leaf in turn, and need wait only for its warp.
 * Loading the next leaf's slot early leaves one load between each leaf and the next. */
RK_DEVICE void rk_lane_resolve(const rk_lane_state *lane, rk_lane_commons *commons)
{
    uint32_t row_count = rk_row_count(lane->header.features), stride = RK_SOURCES_STRIDE(row_count);
    bool has_row = RK_ROW_X + lane->number / RK_LEAF_SLOTS < row_count;
    const uint16_t *next_source = commons->sources + lane->number;
    uint32_t source = *next_source,
             *slot = rk_leaf_row(lane->rows, RK_ROW_X, rk_first_slot(0)) + lane->number;
#pragma unroll 2
    for (uint32_t leaf = 0; leaf < lane->header.leaf_count; leaf++, slot += sizeof(rk_lane_memory) / 4) {
        if (has_row) {
            uint32_t value = *slot + lane->rows.values[source];
            source = *(next_source += stride);
            *slot = value;
        }
        __syncwarp();
    }
}

/* Step 3. */
RK_DEVICE void rk_lane_measure(rk_lane_state *lane, rk_lane_commons *commons)
{
    uint32_t number = lane->number, features = lane->header.features;
    if (number < lane->header.leaf_count) {
        uint32_t before = lane->id_before + (number >= RK_WARP_SIZE ? commons->first_warps_ids : 0);
        RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
            rk_leaf_row(lane->rows, RK_ROW_IDS, lane->sketch.slot)[i] += before;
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
RK_DEVICE bool rk_lane_measure_node(rk_lane_state *lane, rk_lane_commons *commons)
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
RK_DEVICE void rk_lane_link_node(const rk_lane_state *lane, rk_chunk chunk, rk_lane_commons *commons)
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

/* Where a lane's next grid goes, unless that is NULL. */
typedef struct rk_lane_grid {
    char *to;
    bool exists, corrected;
} rk_lane_grid;

/* Step 6. */
RK_DEVICE bool rk_lane_write_leaf(rk_lane_state *lane, rk_lane_commons *commons, rk_buffer out,
                                  rk_lane_grid *grid)
{
    uint32_t features = lane->header.features;
    *grid = {NULL, false, false};
    if (lane->number >= lane->header.leaf_count)
        return true;
    char *to = rk_output_at(out, RK_UNIT * (uint64_t)commons->tree.leaves[lane->number],
                            rk_planned_size(&lane->leaf, &lane->sketch, features));
    if (!to)
        return false;
    rk_pack_leaf((rk_leaf *)(to + rk_grid_size(features)), &lane->leaf, &lane->sketch, lane->rows, features);
    *grid = {rk_grid_size(features) ? to : NULL, true, rk_has_corrections(&lane->sketch, features)};
    return true;
}

RK_DEVICE rk_grid_work *rk_lane_work(const rk_lane_state *lane, rk_lane_commons *commons)
{
    return &commons->leaves[1 + lane->number].grid;
}

/* Step 7. */
RK_DEVICE void rk_lane_bound_pairs(const rk_lane_state *lane, rk_lane_commons *commons)
{
    if (lane->number < lane->header.leaf_count)
        rk_find_pair_boxes(&lane->sketch, lane->rows, (rk_planes *)rk_lane_work(lane, commons)->planes);
}

/* Steps 8 and 10, for a leaf and for a node. A grid ends its record. */
RK_DEVICE bool rk_lane_write_grid(rk_lane_state *lane, rk_lane_commons *commons, rk_lane_grid grid,
                                  bool of_leaf)
{
    if (!grid.exists)
        return true;
    rk_grid_work *work = rk_lane_work(lane, commons);
    RK_UNROLLED_FOR (int i = 0; i < RK_GRID_WORDS; i++)
        work->words[i] = 0;
    if (grid.corrected)
        rk_read_corrections(&lane->reader, work->words);
    rk_make_grid(work, grid.corrected && of_leaf);
    RK_UNROLLED_FOR (int i = 0; i < RK_GRID_WORDS; i += 4)
        if (grid.to)
            *(uint4 *)(grid.to + 4 * i) = {(uint32_t)work->words[i], (uint32_t)work->words[i + 1],
                                           (uint32_t)work->words[i + 2], (uint32_t)work->words[i + 3]};
    RK_FOR_FACES (a, side)
        if (of_leaf)
            commons->tree.boxes[1 + lane->number].faces[a][side] = work->all[a][side];
    return rk_record_is_inside(&lane->reader);
}

/* Step 9, for the warp that has the nodes. Levels are bounded from the deepest up. */
RK_DEVICE bool rk_lane_start_node(rk_lane_state *lane, rk_lane_commons *commons, rk_buffer out,
                                  rk_lane_grid *grid)
{
    uint32_t number = lane->number;
    const rk_node_links *links = &commons->tree.links[number];
    *grid = {NULL, number < lane->header.node_count, false};
    RK_COMPACT_FOR (uint32_t level = lane->header.level_count; level--;) {
        if (grid->exists && commons->tree.nodes[number].level == level)
            commons->tree.boxes[rk_node_box_number(&lane->header, number)] = rk_find_child_boxes(
                links, commons->tree.boxes, (rk_planes *)rk_lane_work(lane, commons)->planes);
        __syncwarp();
    }
    if (!grid->exists)
        return true;
    grid->to = rk_start_node(out, links);
    lane->reader.bit = lane->node_bit;
    grid->corrected = rk_read_bits(&lane->reader, 1);
    return grid->to != NULL;
}

#endif
