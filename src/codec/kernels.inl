/* The including file defines RK_KERNELS, and unpack_leaf and unpack_grid as scalar_steps.h does. */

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

RK_INLINE bool unpack_leaves(rk_reader *reader, rk_tree_memory *memory, rk_node_sketch node,
                             uint32_t features, rk_buffer out)
{
    rk_rows rows = {memory->values, memory->distances, RK_RING_STRIDE};
    uint64_t at = RK_UNIT * (uint64_t)memory->walk.levels[node.level].leaves;
    uint32_t first = memory->walk.next_leaf, end = first + rk_bit_count(node.leaf_slots);
    for (uint32_t leaf = first; leaf < end; leaf++) {
        uint32_t size =
            unpack_leaf(reader, rows, rk_first_slot(leaf), features, out, at, &memory->boxes[1 + leaf]);
        if (size == 0)
            return false;
        memory->leaves[leaf] = size;
        at += size;
    }
    return true;
}

RK_INLINE bool unpack_nodes(rk_reader *reader, rk_tree_memory *memory, uint32_t features, rk_buffer out)
{
    rk_tree_walk *walk = &memory->walk;
    for (uint32_t number = 0; number < walk->header.node_count; number++) {
        rk_node_sketch node = rk_read_node(reader);
        if (!rk_node_fits_walk(walk, node) || !unpack_leaves(reader, memory, node, features, out))
            return false;
        rk_node_links links;
        rk_planes planes;
        rk_link_node(walk, node, memory->leaves, &links);
        rk_box_grid *grid = (rk_box_grid *)rk_start_node(out, &links);
        if (!grid)
            return false;
        rk_find_child_boxes(&links, memory->boxes, &planes);
        memory->boxes[rk_node_box_number(&walk->header, number)] =
            unpack_grid(reader, rk_read_bits(reader, 1), &planes, grid);
    }
    return walk->next_leaf == walk->header.leaf_count;
}

static bool unpack_cpu_tree(rk_chunk chunk, rk_reader *reader, rk_tree_memory *memory, rk_buffer out)
{
    rk_start_tree_memory(memory, chunk.header, rk_chunk_levels(chunk));
    /* No store to the output can change these copies, so they may stay in registers. */
    const uint8_t *symbols[RK_SYMBOL_KINDS];
    memcpy(symbols, reader->symbols, sizeof symbols);
    rk_reader own = {reader->words, reader->last_word, 0, symbols};
    bool valid = unpack_nodes(&own, memory, chunk.header->features, out);
    memcpy(reader->symbols, symbols, sizeof symbols);
    reader->bit = own.bit;
    return valid;
}

static void resolve_lanes(rk_chunk chunk, rk_lane_memory *memory)
{
    for (uint32_t i = 0; i < RK_LANES; i++)
        rk_lane_read_leaf(&memory->lanes[i], i, chunk, (const uint32_t *)rk_chunk_plain_part(chunk),
                          &memory->commons);
    for (uint32_t row = 0; row < rk_row_count(chunk.header->features); row++)
        for (uint32_t leaf = 0; leaf < chunk.header->leaf_count; leaf++)
            for (uint32_t i = 0; i < RK_LEAF_SLOTS; i++)
                rk_lane_resolve(&memory->lanes[i], rk_lane_fetch_slot(&memory->lanes[i], row, leaf));
}

static bool unpack_gpu_tree(rk_chunk chunk, rk_lane_memory *memory, rk_buffer out)
{
    rk_lane_commons *commons = &memory->commons;
    rk_lane_state *lanes = memory->lanes;
    bool valid = true;
    resolve_lanes(chunk, memory);
    for (uint32_t i = 0; i < RK_LANES; i++)
        rk_lane_measure(&lanes[i], commons);
    for (uint32_t i = 0; valid && i < RK_GPU_CHUNK_NODES; i++)
        valid = rk_lane_measure_node(&lanes[i], commons);
    for (uint32_t i = 0; valid && i < RK_GPU_CHUNK_NODES; i++)
        rk_lane_link_node(&lanes[i], chunk, commons);
    for (uint32_t i = 0; valid && i < RK_LANES; i++)
        valid = rk_lane_write_leaf(&lanes[i], commons, out);
    for (uint32_t level = chunk.header->level_count; level--;)
        for (uint32_t i = 0; valid && i < RK_GPU_CHUNK_NODES; i++)
            rk_lane_bound_node(&lanes[i], level, commons);
    for (uint32_t i = 0; valid && i < RK_GPU_CHUNK_NODES; i++)
        valid = rk_lane_write_node(&lanes[i], commons, out);
    return valid;
}

const rk_codec_kernels RK_KERNELS = {checksum, unpack_cpu_tree, unpack_gpu_tree};
