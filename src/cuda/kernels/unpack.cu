/* Unpacks a batch of streams of the GPU form. One kernel checks their headers and numbers all of their
 * chunks. In the next, each block takes one chunk after another, whatever stream it is in, so the sizes in a
 * batch do not matter. The steps for a chunk are those of codec/lanes.h. The last kernel follows the
 * verifier's. */
#include "codec/lanes.h"
#include "cuda/kernels/common.cuh"
#include "cuda/unpack_launch.h"

enum { RUN_SHIFT = 39 }; /* in rk_unpack_counters.planned */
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
    launch.blobs[index] = {NULL, 0, RK_NO_FAULT};
    if (status != RK_OK)
        return;
    const rk_stream_header *stream = (const rk_stream_header *)item->source;
    launch.blobs[index].data = (const rk_serialized_header *)item->destination.data;
    launch.blobs[index].size = stream->serialized_size;
    unsigned long long before =
        atomicAdd(&launch.counters->planned, (1ull << RUN_SHIFT) + stream->chunk_count);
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

RK_DEVICE void add_to_checksum(rk_chunk chunk, uint32_t *sum)
{
    uint32_t share = 0;
    for (uint64_t unit = threadIdx.x; unit < chunk.size / RK_UNIT; unit += RK_LANES) {
        uint4 words = __ldg((const uint4 *)chunk.header + unit);
        uint32_t at = 4 * (uint32_t)unit;
        share += rk_checksum_term(words.x, at) + rk_checksum_term(words.y, at + 1) +
                 rk_checksum_term(words.z, at + 2) + rk_checksum_term(words.w, at + 3);
    }
    atomicAdd(sum, share);
}

/* The chunk is valid if every lane returns true. */
RK_DEVICE bool unpack_tree(rk_chunk chunk, rk_buffer out)
{
    __shared__ rk_lane_commons commons;
    __shared__ bool linked;
    rk_lane_state lane;
    if (!rk_has_record_offsets(chunk.header))
        return false;
    rk_lane_read_leaf(&lane, threadIdx.x, chunk, &commons);
    __syncthreads();
    for (uint32_t leaf = 0; leaf < lane.header.leaf_count; leaf++) {
        rk_lane_resolve(&lane, leaf);
        __syncwarp();
    }
    __syncthreads();
    rk_lane_measure(&lane, &commons);
    __syncthreads();
    if (threadIdx.x == 0)
        linked = rk_lane_link(chunk, &commons);
    __syncthreads();
    if (!linked)
        return false;
    bool valid = rk_lane_write_leaf(&lane, &commons, out);
    __syncthreads();
    static_assert((int)RK_GPU_CHUNK_NODES == (int)RK_WARP_SIZE, "one warp writes the nodes");
    for (uint32_t level = lane.header.level_count; threadIdx.x < RK_WARP_SIZE && level--;) {
        valid &= rk_lane_write_node(&lane, level, &commons, out);
        __syncwarp();
    }
    return valid;
}

/* No step trusts the checksum, so it is compared last. */
RK_DEVICE bool unpack_chunk(const rk_decompress_item *item, uint32_t index, uint32_t *sum)
{
    const rk_stream_header *stream = (const rk_stream_header *)rk_global((const char *)item->source);
    rk_buffer out = {(void *)rk_global((const char *)item->destination.data), stream->serialized_size};
    rk_chunk chunk = rk_find_chunk(stream, index);
    if (!chunk.header)
        return false;
    add_to_checksum(chunk, sum);
    bool valid = chunk.header->kind == RK_CHUNK_TREE
                     ? unpack_tree(chunk, out)
                     : rk_unpack_pieces(rk_chunk_plain_part(chunk), chunk.header->plain_size,
                                        RK_MAX_EXPANSION * chunk.size, out, threadIdx.x, RK_LANES);
    __syncthreads();
    return valid && *sum == rk_chunk_entries(stream)[index].checksum;
}

RK_KERNEL(rk_unpack_kernel, rk_unpack_launch, RK_LANES, 8)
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
        if (!unpack_chunk(&launch.items[run.item], (uint32_t)(chunk - run.first_chunk), &sum))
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
        memset((void *)blob->data, 0, RK_LEAST_SERIALIZED_SIZE);
    }
    if (launch.fault && launch.statuses[index] != RK_OK)
        rk_raise(launch.fault, RK_FOUND_BAD_ITEM, index << 8 | launch.statuses[index]);
    if (launch.headers && launch.statuses[index] == RK_OK)
        launch.headers[index] = *rk_payload(blob->data);
}
