/* Closest-hit and occlusion queries for batches. Warps stay resident and take new rays as lanes fall idle
 * (Aila and Laine, 2009), over a stack of sibling groups visited in octant order (Ylitie, Karras and Laine,
 * 2017). A leaf's sub-boxes are tested by the same instructions as a node, so lanes stay together. The pairs
 * of triangles that rays reach go into a queue, which the whole warp drains when it is nearly full. */
#include "cuda/kernels/stream_lane.cuh"

enum { BLOCK = 128, BLOCKS_PER_MULTIPROCESSOR = 7, NEARLY_FULL = 28 };

/* Counts of idle lanes at which a warp takes new rays, and at which it drains a queue that is not nearly
 * full. */
typedef struct {
    int refill, starved;
} patience;

/* Moves lanes' pairs into the queue, until it holds one for every lane. Returns its length. */
RK_DEVICE int enqueue(rk_warp_state *warp, rk_lane_state *lane, int queued)
{
    for (uint32_t lanes; queued < RK_WARP_SIZE && (lanes = __ballot_sync(RK_ALL_LANES, lane->pairs));) {
        if (lane->pairs) {
            uint32_t pair = rk_highest_bit(lane->pairs);
            lane->pairs ^= 1u << pair;
            warp->queue[queued + rk_rank_among(lanes)] = {lane->leaf_ref, lane->tag + (pair << 5)};
        }
        queued += __popc(lanes);
    }
    return queued;
}

template <bool OCCLUSION> RK_DEVICE void learn_limit(const rk_stream *stream, rk_lane_state *lane)
{
    float limit = __int_as_float(stream->warp->limit[rk_lane()]);
    bool any_will_do = stream->launch->batch.options.flags & RK_RAY_ACCEPT_FIRST_HIT;
    if (OCCLUSION ? limit < 0 : any_will_do && stream->warp->nearest[rk_lane()].leaf_ref)
        rk_end_search(lane);
    lane->limit = limit;
}

/* Runs until the queue is empty and enough lanes are idle. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void traverse(const rk_stream *stream, rk_lane_state *lane, rk_walk_stack stack, patience wait)
{
    int queued = 0, idle;
    do {
        rk_visit<OCCLUSION, INSTANCED>(stream->warp, lane, stack);
        idle = __popc(__ballot_sync(RK_ALL_LANES, !lane->next));
        int worth_draining = idle >= wait.starved ? 1 : NEARLY_FULL;
        while ((queued = enqueue(stream->warp, lane, queued)) >= worth_draining) {
            __syncwarp();
            rk_test_queued<OCCLUSION, INSTANCED>(stream, queued - 1 - (int)rk_lane());
            queued = max(queued - RK_WARP_SIZE, 0);
            learn_limit<OCCLUSION>(stream, lane);
            rk_fetch_ray<INSTANCED>(stream->warp, lane);
            if (OCCLUSION)
                idle = __popc(__ballot_sync(RK_ALL_LANES, !lane->next));
        }
    } while (queued || idle < wait.refill);
    __syncwarp();
}

/* Rays that run alike share their loads only while they keep in step, so they start together. */
RK_DEVICE patience choose_patience(const rk_lane_state *lane, uint32_t new_lanes)
{
    uint32_t leader = __shfl_sync(RK_ALL_LANES, lane->ray.near_slots, rk_highest_bit(new_lanes));
    bool alike = !(new_lanes & __ballot_sync(RK_ALL_LANES, lane->ray.near_slots != leader));
    return alike ? patience{28, 24} : patience{9, 24};
}

/* Runs until the rays are used up, or until some must be traced alone. Either way every lane is then idle.
 * Returns whether rays may be left. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE bool trace_stream(const rk_stream *stream)
{
    const rk_trace_launch *launch = stream->launch;
    rk_walk_stack stack;
    rk_lane_state lane = {};
    lane.tag = rk_lane();
    lane.tree = stream->flat;
    lane.sure_pairs = INSTANCED ? 0 : rk_sure_pairs(stream->flat);
    for (bool exhausted = false;;) {
        bool idle = !lane.next;
        uint32_t idlers = __ballot_sync(RK_ALL_LANES, idle), ticket = 0;
        bool blocked = __any_sync(RK_ALL_LANES, idle && rk_must_go_alone(stream->warp));
        if (rk_lane() == 0 && !blocked && !exhausted)
            ticket = atomicAdd(&launch->counter->taken, __popc(idlers));
        if (idle)
            rk_finish_ray<OCCLUSION, INSTANCED>(stream);
        if ((blocked || exhausted) && idlers == RK_ALL_LANES)
            return !exhausted;
        if (!blocked) {
            ticket = __shfl_sync(RK_ALL_LANES, ticket, 0);
            uint32_t place = ticket + rk_rank_among(idlers);
            if (idle && place < launch->count)
                rk_start_ray<INSTANCED>(stream, &lane, place);
            exhausted = __any_sync(RK_ALL_LANES, idle && place >= launch->count);
        }
        rk_fetch_ray<INSTANCED>(stream->warp, &lane);
        lane.limit = __int_as_float(stream->warp->limit[rk_lane()]);
        patience wait = choose_patience(&lane, idlers);
        wait.refill = exhausted || blocked ? RK_WARP_SIZE : wait.refill;
        traverse<OCCLUSION, INSTANCED>(stream, &lane, stack, wait);
    }
}

RK_DEVICE const rk_accel *flat_blas(const rk_batch *batch)
{
    if (batch->options.roots || !rk_is_structure(batch->root))
        return NULL;
    const rk_accel *blas =
        batch->root->kind == RK_KIND_INSTANCES ? rk_lone_identity_blas(batch->root) : batch->root;
    return blas && blas->kind == RK_KIND_TRIANGLES ? blas : NULL;
}

/* The whole warp calls this, or the compiler could not tell that the stream's warps stay converged. */
RK_DEVICE_COLD void trace_alone(const rk_trace_launch *launch, uint32_t place)
{
    if (place != RK_NONE)
        rk_trace_alone(launch, launch->first + place);
    __syncwarp();
}

RK_DEVICE void leave_launch(rk_work_counter *counter)
{
    __threadfence();
    if (atomicAdd(&counter->warps_gone, 1) == rk_thread_count() / RK_WARP_SIZE - 1)
        *counter = {};
}

template <bool OCCLUSION, bool INSTANCED> RK_DEVICE void trace_until_done(rk_stream stream)
{
    const rk_trace_launch *launch = stream.launch;
    /* Rays are traced alone out here, since a call inside the stream's loop would cost it registers. */
    for (bool more = true; more;) {
        stream.warp->index[rk_lane()] = RK_NONE;
        more = trace_stream<OCCLUSION, INSTANCED>(&stream);
        if (__any_sync(RK_ALL_LANES, stream.warp->index[rk_lane()] != RK_NONE))
            trace_alone(launch, stream.warp->index[rk_lane()]);
    }
}

template <bool OCCLUSION> RK_DEVICE void trace_block(const rk_trace_launch *launch)
{
    __shared__ rk_warp_state warps[BLOCK / RK_WARP_SIZE];
    rk_warp_state *warp = &warps[threadIdx.x / RK_WARP_SIZE];
    const rk_batch *batch = &launch->batch;
    const rk_accel *flat = flat_blas(batch);
    bool plain_rays = !batch->options.roots && rk_is_structure(batch->root) &&
                      rk_batch_rays_are_plain(batch, batch->root) &&
                      rk_is_aligned(batch->rays, sizeof(float4));
    if (__any_sync(RK_ALL_LANES, flat != NULL))
        trace_until_done<OCCLUSION, false>({launch, warp, flat, plain_rays});
    else
        trace_until_done<OCCLUSION, true>({launch, warp, NULL, plain_rays});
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
