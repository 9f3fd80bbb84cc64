/* Unpacking a tree chunk of either form. The including file defines RK_KERNELS, find_pair_boxes, and the
 * steps of scalar_steps.h. */
#include "codec/vector.h" /* before grids.h, which then works on vectors */

#include "codec/grids.h"

/* In groups of a fixed size, which compilers turn into vectors. */
static uint32_t checksum(rk_chunk chunk)
{
    enum { GROUP = 16 };
    const uint32_t *words = (const uint32_t *)chunk.header;
    uint32_t sums[GROUP] = {0}, sum = 0;
    uint64_t count = chunk.size / 4, at = 0;
    for (; at + GROUP <= count; at += GROUP)
        for (uint32_t i = 0; i < GROUP; i++)
            sums[i] += rk_checksum_term(words[at + i], (uint32_t)at + i);
    for (uint32_t i = 0; i < GROUP; i++)
        sum += sums[i];
    for (; at < count; at++)
        sum += rk_checksum_term(words[at], (uint32_t)at);
    return sum;
}

/* In the GPU form each record has its own place. In the CPU form they follow each other. */
RK_INLINE void seek_record(rk_reader *reader, uint32_t record)
{
    if (!reader->symbols)
        reader->bit = rk_record_bit(reader, record);
}

/* A grid ends its record. Returns false if that is not inside the chunk. */
RK_INLINE bool read_grid(rk_reader *reader, bool corrected, rk_grid_batch *grids, uint32_t i)
{
    grids->corrected |= (uint64_t)corrected << i;
    grids->corrections[i] = (rk_corrections){{0}};
    if (corrected)
        read_corrections(reader, &grids->corrections[i]);
    return reader->symbols || rk_record_is_inside(reader);
}

RK_INLINE bool read_batch(rk_reader *reader, rk_tree_memory *memory, rk_tree_batch *batch)
{
    const rk_chunk_header header = memory->walk.header;
    uint32_t leaf = 0, node = 0;
    batch->leaf_grids.corrected = batch->node_grids.corrected = 0;
    for (; batch->first_node + node < header.node_count && node < RK_BATCH_NODES &&
           leaf <= RK_BATCH_LEAVES - RK_NODE_SLOTS;
         node++) {
        seek_record(reader, header.leaf_count + batch->first_node + node);
        batch->nodes[node] = rk_read_node(reader);
        uint32_t end = leaf + rk_bit_count(batch->nodes[node].leaf_slots), node_bit = reader->bit;
        if (batch->first_leaf + end > header.leaf_count)
            return false;
        for (; leaf < end; leaf++) {
            seek_record(reader, batch->first_leaf + leaf);
            read_leaf(reader, rk_ring_rows(memory), header.features, batch, leaf);
            if (!read_grid(reader, rk_has_corrections(&batch->sketches[leaf], header.features),
                           &batch->leaf_grids, leaf))
                return false;
        }
        if (!reader->symbols)
            reader->bit = node_bit;
        if (!read_grid(reader, rk_read_bits(reader, 1), &batch->node_grids, node))
            return false;
    }
    batch->leaf_count = leaf;
    batch->node_count = node;
    return true;
}

/* No store to memory can change these copies, so they may stay in registers. */
__attribute__((noinline)) static bool read_cpu_batch(rk_reader *reader, rk_tree_memory *memory,
                                                     rk_tree_batch *batch)
{
    const uint8_t *symbols[RK_SYMBOL_KINDS];
    memcpy(symbols, reader->symbols, sizeof symbols);
    rk_reader own = {reader->words, reader->last_word, reader->bit, symbols};
    bool valid = read_batch(&own, memory, batch);
    memcpy(reader->symbols, symbols, sizeof symbols);
    reader->bit = own.bit;
    return valid;
}

__attribute__((noinline)) static bool read_gpu_batch(const rk_reader *reader, rk_tree_memory *memory,
                                                     rk_tree_batch *batch)
{
    return read_batch(&(rk_reader){reader->words, reader->last_word, 0, NULL}, memory, batch);
}

__attribute__((noinline)) static void plan_leaves(rk_tree_memory *memory, rk_tree_batch *batch)
{
    uint32_t features = memory->walk.header.features, count = batch->leaf_count;
#ifdef RESOLVES_LATER
    for (uint32_t i = 0; i < count; i++)
        resolve_leaf(rk_ring_rows(memory), features, batch, i);
#endif
    for (uint32_t i = 0; i < count; i++) {
        batch->headers[i] = plan_leaf(rk_ring_rows(memory), features, batch, i);
        memory->leaves[batch->first_leaf + i] = batch->sizes[i] =
            rk_planned_size(&batch->headers[i], &batch->sketches[i], features);
    }
}

__attribute__((noinline)) static bool link_nodes(rk_tree_memory *memory, rk_tree_batch *batch, rk_buffer out)
{
    for (uint32_t i = 0; i < batch->node_count; i++) {
        if (!rk_node_fits_walk(&memory->walk, batch->nodes[i]))
            return false;
        rk_link_node(&memory->walk, batch->nodes[i], memory->leaves, &batch->links[i]);
        batch->node_grids.places[i] = rk_start_node(out, &batch->links[i]);
        if (!batch->node_grids.places[i])
            return false;
    }
    return true;
}

__attribute__((noinline)) static bool write_leaves(rk_tree_memory *memory, rk_tree_batch *batch,
                                                   rk_buffer out)
{
    uint32_t features = memory->walk.header.features, grid_size = rk_grid_size(features);
    uint32_t count = batch->leaf_count;
    for (uint32_t i = 0; i < count; i++) {
        char *to =
            rk_output_at(out, RK_UNIT * (uint64_t)memory->leaves[batch->first_leaf + i], batch->sizes[i]);
        if (!to)
            return false;
        batch->leaf_grids.places[i] = grid_size ? to : (char *)&batch->unwanted;
        pack_leaf(to + grid_size, &batch->headers[i], batch->sizes[i] - grid_size, &batch->sketches[i],
                  rk_ring_rows(memory), features);
    }
    for (uint32_t i = 0; i < count; i++)
        find_pair_boxes(&batch->sketches[i], rk_ring_rows(memory), &batch->leaf_grids.planes[i]);
    return true;
}

/* Unless `estimates` is NULL, it gets a leaf's for each grid. */
__attribute__((noinline)) static void write_grids(rk_grid_batch *grids, uint32_t count, rk_box_grid *unwanted,
                                                  rk_estimate *estimates)
{
    for (uint32_t spare = count; spare % RK_GRID_LANES; spare++) {
        grids->planes[spare] = grids->planes[0];
        grids->corrections[spare] = grids->corrections[0];
        grids->places[spare] = (char *)unwanted;
    }
    for (uint32_t first = 0; first < count; first += RK_GRID_LANES) {
        rk_grid_work work;
        bool corrected = grids->corrected >> first & ((1u << RK_GRID_LANES) - 1);
        rk_load_lanes((rk_ints *)work.planes, &grids->planes[first], sizeof(rk_planes) / 4);
        if (corrected)
            rk_load_lanes(work.words, &grids->corrections[first], RK_GRID_WORDS);
        RK_UNROLLED_FOR (int i = 0; i < RK_GRID_WORDS; i++)
            if (!corrected)
                work.words[i] = RK_ALL(0);
        rk_make_grid(&work, corrected && estimates);
        rk_store_lanes(grids->places + first, work.words, RK_GRID_WORDS);
        for (uint32_t lane = 0; estimates && lane < RK_MIN(count - first, RK_GRID_LANES); lane++)
            RK_FOR_FACES (a, side)
                estimates[first + lane].faces[a][side] = work.all[a][side][lane];
    }
}

__attribute__((noinline)) static void bound_nodes(rk_tree_memory *memory, rk_tree_batch *batch)
{
    for (uint32_t i = 0; i < batch->node_count; i++)
        memory->boxes[rk_node_box_number(&memory->walk.header, batch->first_node + i)] =
            rk_find_child_boxes(&batch->links[i], memory->boxes, &batch->node_grids.planes[i]);
}

static bool unpack_tree(rk_reader *reader, rk_tree_memory *memory, rk_tree_batch *batch, rk_buffer out)
{
    const rk_tree_walk *walk = &memory->walk;
    while (walk->next_node < walk->header.node_count) {
        batch->first_leaf = walk->next_leaf;
        batch->first_node = walk->next_node;
        if (!(reader->symbols ? read_cpu_batch(reader, memory, batch)
                              : read_gpu_batch(reader, memory, batch)))
            return false;
        plan_leaves(memory, batch);
        if (!link_nodes(memory, batch, out) || !write_leaves(memory, batch, out))
            return false;
        write_grids(&batch->leaf_grids, batch->leaf_count, &batch->unwanted,
                    &memory->boxes[1 + batch->first_leaf]);
        bound_nodes(memory, batch);
        write_grids(&batch->node_grids, batch->node_count, &batch->unwanted, NULL);
    }
    return walk->next_leaf == walk->header.leaf_count;
}

const rk_codec_kernels RK_KERNELS = {checksum, unpack_tree};
