/* Closest-hit and occlusion queries for batches. Warps stay resident, and take chunks of rays. A chunk goes
 * as a packet if it can, and otherwise into a stream. */
#include "cuda/kernels/packet.cuh"
#include "cuda/kernels/stream.cuh"

enum { BLOCK = 128, BLOCKS_PER_MULTIPROCESSOR = 7 };
enum { MOST_DISTRUST = 31, WARY_BUDGET = 96 };

/* Seven blocks then just fit in the 164 KB that Hopper can take from its L1 cache. */
typedef union {
    rk_packet_memory packet;
    rk_stream_memory stream;
} warp_memory;

RK_DEVICE const rk_accel *flat_blas(const rk_batch *batch)
{
    if (batch->options.roots || !rk_is_structure(batch->root))
        return NULL;
    const rk_accel *blas = rk_flat_blas(batch->root);
    return blas && blas->kind == RK_KIND_TRIANGLES && rk_suits_stream(blas) ? blas : NULL;
}

RK_DEVICE void leave_launch(rk_work_counter *counter)
{
    __threadfence();
    if (atomicAdd(&counter->warps_gone, 1) == rk_thread_count() / RK_WARP_SIZE - 1)
        *counter = {};
}

/* The whole warp calls this, or the compiler could not tell that warps stay converged. */
RK_DEVICE_COLD void trace_alone(const rk_trace_launch *launch, uint32_t place)
{
    if (place < launch->count)
        rk_trace_alone(launch, launch->first + place);
    __syncwarp();
}

/* In a batch with few chunks for each warp, one long packet would hold up the end. */
RK_DEVICE int packet_budget(const rk_trace_launch *launch, int distrust)
{
    bool is_small = launch->count < 8 * rk_thread_count();
    return distrust || is_small ? (int)WARY_BUDGET : RK_PACKET_BUDGET;
}

/* The more packets have failed of late, the sooner the next gives up, and the more chunks then go straight
 * into the stream. Returns false once the rays are used up, and true if some must be traced alone. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE bool trace_chunks(rk_trace_job job, warp_memory *memory)
{
    for (int distrust = 1;;) {
        uint32_t place = rk_take_chunk(job.launch), count = job.launch->count;
        if (!__any_sync(RK_ALL_LANES, place < count))
            return false;
        int budget = packet_budget(job.launch, distrust);
        if (rk_trace_packet<OCCLUSION, INSTANCED>(&job, &memory->packet, place, budget)) {
            distrust /= 2;
            continue;
        }
        rk_trace_stream<OCCLUSION, INSTANCED>(&job, &memory->stream, place, distrust / 2);
        const uint32_t *seated = memory->stream.place + rk_lane();
        if (__any_sync(RK_ALL_LANES, min(seated[0], seated[RK_WARP_SIZE]) < count))
            return true;
        distrust = min(2 * distrust + 1, (int)MOST_DISTRUST);
    }
}

template <bool OCCLUSION>
RK_DEVICE bool trace_up_to_strays(const rk_trace_launch *launch, warp_memory *memory)
{
    const rk_batch *batch = &launch->batch;
    const rk_accel *flat = flat_blas(batch);
    bool plain_rays = !batch->options.roots && rk_is_structure(batch->root) &&
                      rk_batch_rays_are_plain(batch, batch->root) &&
                      rk_is_aligned(batch->rays, sizeof(float4));
    if (__any_sync(RK_ALL_LANES, flat != NULL))
        return trace_chunks<OCCLUSION, false>({launch, flat, plain_rays}, memory);
    return trace_chunks<OCCLUSION, true>({launch, NULL, plain_rays}, memory);
}

/* Rays are traced alone out here, since a call inside the other loops would cost them registers. */
template <bool OCCLUSION> RK_DEVICE void trace_block(const rk_trace_launch *launch)
{
    __shared__ warp_memory warps[BLOCK / RK_WARP_SIZE];
    warp_memory *memory = &warps[threadIdx.x / RK_WARP_SIZE];
    while (__any_sync(RK_ALL_LANES, trace_up_to_strays<OCCLUSION>(launch, memory)))
        for (uint32_t first = 0; first < RK_SEATS; first += RK_WARP_SIZE)
            trace_alone(launch, memory->stream.place[first + rk_lane()]);
    if (rk_lane() == 0)
        leave_launch(launch->counter);
}

RK_KERNEL(rk_closest_kernel, rk_trace_launch, BLOCK, BLOCKS_PER_MULTIPROCESSOR)
{
    trace_block<false>(&launch);
}

RK_KERNEL(rk_occluded_kernel, rk_trace_launch, BLOCK, BLOCKS_PER_MULTIPROCESSOR)
{
    trace_block<true>(&launch);
}
