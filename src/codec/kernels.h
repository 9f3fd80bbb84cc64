/* The hot loops of unpacking, built for each instruction set. */
#ifndef RK_CODEC_KERNELS_H
#define RK_CODEC_KERNELS_H

#include "base/context.h"
#include "base/isa.h"
#include "codec/corrections.h"
#include "codec/nodes.h"

/* A reader may load this much past its plain bits, and past its last symbol. */
enum { RK_READER_SLACK = 208 };

/* Each step is taken for a batch of leaves before the next starts. A processor can then overlap the work of
 * several leaves, and a vector has a lane for each of several grids. */
enum { RK_BATCH_LEAVES = 64, RK_BATCH_NODES = 32 };

typedef struct rk_grid_batch {
    _Alignas(64) rk_planes planes[RK_BATCH_LEAVES];
    rk_corrections corrections[RK_BATCH_LEAVES];
    char *places[RK_BATCH_LEAVES];
    uint64_t corrected; /* a bit for each */
} rk_grid_batch;

typedef struct rk_tree_batch {
    rk_grid_batch leaf_grids, node_grids;
    _Alignas(
        64) uint16_t sources[RK_BATCH_LEAVES][RK_ROWS - 1][RK_LEAF_SLOTS]; /* if rows are resolved later */
    rk_leaf_sketch sketches[RK_BATCH_LEAVES];
    rk_leaf headers[RK_BATCH_LEAVES];
    uint32_t sizes[RK_BATCH_LEAVES];
    rk_node_sketch nodes[RK_BATCH_NODES];
    rk_node_links links[RK_BATCH_NODES];
    uint32_t first_leaf, leaf_count, first_node, node_count;
    rk_box_grid unwanted;
} rk_tree_batch;

/* What a thread needs for a tree chunk. Rows are a little apart, to use other cache sets. */
enum { RK_RING_STRIDE = RK_RING_SLOTS + 208 };
typedef struct rk_tree_memory {
    _Alignas(64) uint32_t values[RK_ROWS * RK_RING_STRIDE];
    rk_estimate boxes[1 + RK_CPU_CHUNK_LEAVES + RK_CPU_CHUNK_NODES];
    uint32_t leaves[RK_CPU_CHUNK_LEAVES];
    rk_tree_walk walk;
} rk_tree_memory;

RK_INLINE void rk_start_tree_memory(rk_tree_memory *memory, const rk_chunk_header *header,
                                    const rk_level *levels)
{
    rk_start_walk(&memory->walk, header, levels);
    memory->boxes[0] = rk_empty_estimate();
    for (size_t row = 0; row < RK_ROWS; row++)
        memset(memory->values + row * RK_RING_STRIDE, 0, RK_LEAF_SLOTS * sizeof(uint32_t));
}

RK_INLINE rk_rows rk_ring_rows(rk_tree_memory *memory)
{
    return (rk_rows){.values = memory->values, .stride = RK_RING_STRIDE};
}

typedef struct rk_codec_kernels {
    uint32_t (*checksum)(rk_chunk chunk);
    /* Of either form, once its memory is started. False if the chunk is not valid. */
    bool (*unpack_tree)(rk_reader *reader, rk_tree_memory *memory, rk_tree_batch *batch, rk_buffer out);
} rk_codec_kernels;

extern const rk_codec_kernels rk_codec_kernels_portable, rk_codec_kernels_avx2, rk_codec_kernels_avx512;

RK_INLINE const rk_codec_kernels *rk_codec_kernels_of(const rk_context *ctx)
{
    return RK_FOR_ISA(ctx->isa, &rk_codec_kernels);
}

#endif
