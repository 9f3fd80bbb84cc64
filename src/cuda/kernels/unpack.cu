/* Unpacks a batch of streams of the GPU form. One kernel checks their headers and numbers all of their
 * chunks. In the next, each block takes one chunk after another, whatever stream it is in, so the sizes in a
 * batch do not matter. The steps for a chunk are those of unpack_lanes.cuh. The last kernel follows the
 * verifier's. */
#include "cuda/kernels/unpack_lanes.cuh"
#include "cuda/unpack_launch.h"

enum { BLOCKS = 6, COPIED_UNITS = 624 }; /* which fill the shared memory of a Hopper multiprocessor */
enum { RUN_SHIFT = 39 };                 /* in rk_unpack_counters.planned */
#define CHUNK_MASK ((1ull << RUN_SHIFT) - 1)

RK_DEVICE rk_status check_item(const rk_decompress_item *item)
{
    const rk_stream_header *stream = (const rk_stream_header *)item->source;
    uintptr_t from = (uintptr_t)item->source, to = (uintptr_t)item->destination.data;
    if (!from || !to)
        return RK_BAD_ARGUMENT;
    if (from % RK_COMPRESSED_ALIGNMENT || to % RK_ALIGNMENT)
        return RK_MISALIGNED;
    rk_status status = rk_check_stream_header(stream, item->source_size);
    if (status != RK_OK)
        return status;
    if (rk_stream_form(stream) != RK_FORM_GPU_COMPRESSED)
        return RK_UNSUPPORTED;
    if (item->source_size < stream->size)
        return RK_TRUNCATED;
    if (item->destination.size < stream->serialized_size)
        return RK_TOO_SMALL;
    return to < from + stream->size && from < to + stream->serialized_size ? RK_OVERLAP : RK_OK;
}

/* One addition takes both a run's number and its chunks', so the runs come out sorted with no scan. */
RK_KERNEL(rk_plan_unpacking_kernel, rk_unpack_launch, 64, 1)
{
    uint64_t index = rk_thread_index();
    if (index >= launch.count)
        return;
    const rk_decompress_item *item = &launch.items[index];
    rk_status status = check_item(item);
    launch.statuses[index] = status;
    if (launch.first_chunk == 0)
        launch.blobs[index] = {NULL, 0, RK_NO_FAULT};
    if (status != RK_OK)
        return;
    const rk_stream_header *stream = (const rk_stream_header *)item->source;
    launch.blobs[index].data = (const rk_serialized_header *)item->destination.data;
    launch.blobs[index].size = stream->serialized_size;
    uint32_t end = min(stream->chunk_count, launch.end_chunk), chunks = end - min(end, launch.first_chunk);
    unsigned long long before = atomicAdd(&launch.counters->planned, (1ull << RUN_SHIFT) + chunks);
    launch.runs[before >> RUN_SHIFT] = {before & CHUNK_MASK, index};
}

/* The last run that starts at or before `chunk`. A warp tries 32 places at a time. */
RK_DEVICE rk_chunk_run find_run(const rk_chunk_run *runs, uint32_t count, uint64_t chunk)
{
    while (count > 1) {
        uint32_t step = (count + RK_WARP_SIZE - 1) / RK_WARP_SIZE, place = rk_lane() * step;
        uint32_t before = __ballot_sync(RK_ALL_LANES, place < count && runs[place].first_chunk <= chunk);
        uint32_t skipped = rk_highest_bit(before) * step;
        runs += skipped;
        count = min(count - skipped, step);
    }
    return *runs;
}

/* Returns the chunk's plain part. Lanes read it at scattered places, which is cheaper in shared memory. */
RK_DEVICE const uint32_t *fetch_chunk(rk_chunk chunk, uint32_t *checksum)
{
    __shared__ uint4 copy[COPIED_UNITS];
    uint32_t share = 0;
    bool fits = chunk.size <= sizeof copy;
#pragma unroll 4
    for (uint64_t unit = threadIdx.x; unit < chunk.size / RK_UNIT; unit += RK_LANES) {
        uint4 words = __ldg((const uint4 *)chunk.header + unit);
        uint32_t at = 4 * (uint32_t)unit;
        share += rk_checksum_term(words.x, at) + rk_checksum_term(words.y, at + 1) +
                 rk_checksum_term(words.z, at + 2) + rk_checksum_term(words.w, at + 3);
        if (fits)
            copy[unit] = words;
    }
    atomicAdd(checksum, share);
    __syncthreads();
    if (fits)
        chunk.header = (const rk_chunk_header *)copy;
    return (const uint32_t *)rk_chunk_plain_part(chunk);
}

/* The chunk is valid if every lane returns true. */
RK_DEVICE bool unpack_tree(rk_chunk chunk, const uint32_t *plain, rk_buffer out)
{
    static_assert((int)RK_GPU_CHUNK_NODES == (int)RK_WARP_SIZE, "the first warp has all of the nodes");
    __shared__ rk_lane_commons commons;
    rk_lane_state lane;
    if (!rk_has_record_offsets(chunk.header))
        return false;
    rk_lane_read_leaf(&lane, chunk, plain, &commons);
    __syncthreads();
    rk_lane_resolve(&lane, &commons);
    __syncthreads();
    rk_lane_measure(&lane, &commons);
    __syncthreads();
    if (!__syncthreads_and(rk_lane_measure_node(&lane, &commons)))
        return false;
    rk_lane_link_node(&lane, chunk, &commons);
    __syncthreads();
    rk_lane_grid grid;
    bool valid = rk_lane_write_leaf(&lane, &commons, out, &grid);
    __syncwarp();
    rk_lane_bound_pairs(&lane, &commons);
    /* Twice through one copy of the code. */
    RK_COMPACT_FOR (bool of_leaf = true;; of_leaf = false) {
        valid &= rk_lane_write_grid(&lane, &commons, grid, of_leaf);
        if (!of_leaf)
            return valid;
        __syncthreads();
        if (threadIdx.x >= RK_GPU_CHUNK_NODES)
            return valid;
        valid &= rk_lane_start_node(&lane, &commons, out, &grid);
    }
}

RK_DEVICE bool unpack_chunk(const rk_decompress_item *item, uint32_t index, uint32_t *checksum)
{
    const rk_stream_header *stream = (const rk_stream_header *)rk_global((const char *)item->source);
    rk_buffer out = {(void *)rk_global((const char *)item->destination.data), stream->serialized_size};
    rk_chunk chunk = rk_find_chunk(stream, index);
    if (!chunk.header)
        return false;
    const uint32_t *plain = fetch_chunk(chunk, checksum);
    if (*checksum != rk_chunk_entries(stream)[index].checksum)
        return false;
    if (chunk.header->kind == RK_CHUNK_TREE)
        return unpack_tree(chunk, plain, out);
    return rk_unpack_pieces(plain, chunk.header->plain_size, RK_MAX_EXPANSION * chunk.size, out, threadIdx.x,
                            RK_LANES);
}

RK_KERNEL(rk_unpack_kernel, rk_unpack_launch, RK_LANES, BLOCKS)
{
    __shared__ unsigned long long chunk;
    __shared__ uint32_t sum;
    unsigned long long planned = launch.counters->planned;
    for (;;) {
        if (threadIdx.x == 0) {
            chunk = atomicAdd(&launch.counters->taken, 1ull);
            sum = 0;
        }
        __syncthreads();
        if (chunk >= (planned & CHUNK_MASK))
            return;
        rk_chunk_run run = find_run(launch.runs, (uint32_t)(planned >> RUN_SHIFT), chunk);
        if (!unpack_chunk(&launch.items[run.item], launch.first_chunk + (uint32_t)(chunk - run.first_chunk),
                          &sum))
            launch.blobs[run.item].fault = RK_FAULT_CHECKSUM;
        __syncthreads();
    }
}

RK_KERNEL(rk_finish_unpacking_kernel, rk_unpack_launch, 64, 1)
{
    uint64_t index = rk_thread_index();
    if (index >= launch.count)
        return;
    const rk_device_blob *blob = &launch.blobs[index];
    if (blob->data && (blob->fault != RK_NO_FAULT || blob->data->serialized_size != blob->size)) {
        launch.statuses[index] = RK_CORRUPT;
        for (int unit = 0; unit < RK_LEAST_SERIALIZED_SIZE / RK_UNIT; unit++)
            ((uint4 *)blob->data)[unit] = {};
    }
    if (launch.fault && launch.statuses[index] != RK_OK)
        rk_raise(launch.fault, RK_FOUND_BAD_ITEM, index << 8 | launch.statuses[index]);
    if (launch.headers && launch.statuses[index] == RK_OK)
        launch.headers[index] = *rk_payload(blob->data);
}
