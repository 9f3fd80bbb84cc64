/* The hot loops of unpacking, built for each instruction set. */
#ifndef RK_CODEC_KERNELS_H
#define RK_CODEC_KERNELS_H

#include "base/context.h"
#include "base/isa.h"
#include "codec/lanes.h"

/* A reader of the CPU form may load this much past its plain bits, and past its last symbol. */
enum { RK_READER_SLACK = 72 };

/* What a thread needs for a tree chunk of the CPU form. Rows are a little apart, to use other cache sets. */
enum { RK_RING_STRIDE = RK_RING_SLOTS + 208 };
typedef struct rk_tree_memory {
    _Alignas(64) uint32_t values[RK_ROWS * RK_RING_STRIDE];
    uint16_t distances[RK_ROWS * RK_RING_STRIDE];
    rk_box boxes[1 + RK_CPU_CHUNK_LEAVES + RK_CPU_CHUNK_NODES];
    uint32_t leaves[RK_CPU_CHUNK_LEAVES];
    rk_tree_walk walk;
} rk_tree_memory;

RK_INLINE void rk_start_tree_memory(rk_tree_memory *memory, const rk_chunk_header *header,
                                    const rk_level *levels)
{
    rk_start_walk(&memory->walk, header, levels);
    memory->boxes[0] = rk_empty_box();
    for (size_t row = 0; row < RK_ROWS; row++)
        memset(memory->values + row * RK_RING_STRIDE, 0, RK_LEAF_SLOTS * sizeof(uint32_t));
}

/* What it needs for one of the GPU form. */
typedef struct rk_lane_memory {
    rk_lane_commons commons;
    rk_lane_state lanes[RK_LANES];
} rk_lane_memory;

/* Those that unpack return false if the chunk is not valid. */
typedef struct rk_codec_kernels {
    uint32_t (*checksum)(rk_chunk chunk);
    bool (*unpack_cpu_tree)(rk_chunk chunk, rk_reader *reader, rk_tree_memory *memory, rk_buffer out);
    bool (*unpack_gpu_tree)(rk_chunk chunk, rk_lane_memory *memory, rk_buffer out);
} rk_codec_kernels;

extern const rk_codec_kernels rk_codec_kernels_portable, rk_codec_kernels_avx2, rk_codec_kernels_avx512;

RK_INLINE const rk_codec_kernels *rk_codec_kernels_of(const rk_context *ctx)
{
    return RK_FOR_ISA(ctx->isa, &rk_codec_kernels);
}

#endif
