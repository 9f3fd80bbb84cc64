/* Closest-hit and occlusion queries for batches. Warps stay resident and take new rays as lanes fall idle
 * (Aila and Laine, 2009), over a stack of sibling groups visited in octant order (Ylitie, Karras and Laine,
 * 2017). A leaf's sub-boxes are tested by the same instructions as a node, so lanes stay together. The pairs
 * of triangles that rays reach go into a queue, which the whole warp drains when it is nearly full. */
#include "cuda/kernels/stream_pairs.cuh"

#include <type_traits>

#ifndef BLOCK
#define BLOCK 128
#endif
#ifndef LEAST_BLOCKS
#define LEAST_BLOCKS 6
#endif
#ifdef TUNING
__constant__ int tuning[8];
#define REFILL_LANES tuning[0]
#define STARVED_LANES tuning[1]
#define DRAIN_ITEMS tuning[2]
#define COHERENT_LANES tuning[3]
#define ENTER_LANES tuning[4]
#define PREFETCH tuning[5]
#define COHERENT_STARVED tuning[6]
#else
#define REFILL_LANES 6
#define STARVED_LANES 16
#define DRAIN_ITEMS 24
#define COHERENT_LANES 24
#define ENTER_LANES 1
#define PREFETCH 0
#define COHERENT_STARVED 24
#endif
enum { PER_DRAIN = SINGLES ? 16 : 32 };

typedef rk_siblings deep_stack[RK_STACK_DEPTH - RK_SHARED_STACK_DEPTH];

RK_DEVICE void end_search(rk_lane_state *lane)
{
    lane->next = lane->pairs = 0;
}

RK_DEVICE void go_alone(rk_warp_state *warp, rk_lane_state *lane)
{
    warp->limit[rk_lane()] = __float_as_int(RK_LIMIT_GO_ALONE);
    end_search(lane);
}

RK_DEVICE rk_ray load_ray(const rk_stream *stream, const rk_accel *root, size_t index)
{
    const rk_batch *batch = &stream->launch->batch;
    if (!stream->plain_rays)
        return rk_batch_ray(batch, root, index);
    const float4 *halves = (const float4 *)batch->rays + 2 * index;
    float4 origin = __ldcs(halves), direction = __ldcs(halves + 1);
    return {{origin.x, origin.y, origin.z}, origin.w, {direction.x, direction.y, direction.z}, direction.w};
}

RK_DEVICE bool is_ordinary(const rk_ray *ray, const rk_accel *tree)
{
    return rk_ray_is_ordinary(ray->origin, ray->direction, tree->reach);
}

RK_DEVICE void share_ray(rk_warp_state *warp, const float origin[3], float tmin, const float direction[3],
                         uint32_t extra)
{
    warp->origin[rk_lane()] = {origin[0], origin[1], origin[2], tmin};
    warp->direction[rk_lane()] = {direction[0], direction[1], direction[2], __uint_as_float(extra)};
}

RK_DEVICE float4 slope_of(const rk_box_ray *ray)
{
    return {ray->slope[0], ray->slope[1], ray->slope[2], __uint_as_float(ray->near_slots)};
}

RK_DEVICE void park_inner_ray(rk_warp_state *warp, const rk_lane_state *lane)
{
    const float *origin = lane->ray.origin;
    warp->inner_origin[rk_lane()] = {origin[0], origin[1], origin[2], lane->tmin};
    warp->inner_slope[rk_lane()] = slope_of(&lane->ray);
}

/* Also after each drain of the queue, which can then use these registers. */
template <bool INSTANCED> RK_DEVICE void fetch_ray(rk_warp_state *warp, rk_lane_state *lane)
{
    bool in_world = INSTANCED && lane->depth_at_instance == RK_NONE;
    float4 origin = (in_world ? warp->origin : warp->inner_origin)[rk_lane()];
    float4 slope = (in_world ? rk_instanced(warp)->world_slope : warp->inner_slope)[rk_lane()];
    lane->ray = {{origin.x, origin.y, origin.z}, {slope.x, slope.y, slope.z}, __float_as_uint(slope.w)};
    lane->tmin = origin.w;
}

RK_DEVICE void start_in_root(const rk_stream *stream, rk_lane_state *lane, const rk_accel *root,
                             const rk_ray *ray, uint32_t mask)
{
    share_ray(stream->warp, ray->origin, lane->tmin, ray->direction, mask);
    rk_instanced(stream->warp)->world_slope[rk_lane()] = slope_of(&lane->ray);
    rk_instanced(stream->warp)->root[rk_lane()] = root;
    lane->tree = root;
    lane->sure_pairs = rk_sure_pairs(root);
    lane->skew = root->skew;
    lane->in_tlas = root->kind == RK_KIND_INSTANCES;
    lane->depth_at_instance = RK_NONE;
    lane->tag = rk_lane();
    if (root->kind == RK_KIND_BOXES)
        lane->next = 0;
}

RK_DEVICE void start_in_flat(const rk_stream *stream, rk_lane_state *lane, const rk_ray *ray, uint32_t mask)
{
    const rk_accel *root = stream->launch->batch.root;
    rk_leaf_ray leaf_ray = rk_make_leaf_ray(ray);
    const float shear[3] = {leaf_ray.x, leaf_ray.y, leaf_ray.z};
    share_ray(stream->warp, leaf_ray.origin, ray->tmin, shear, leaf_ray.axes);
    park_inner_ray(stream->warp, lane);
    if (root != stream->flat && !(rk_instance_records(rk_global(root))->visible & mask))
        lane->next = 0;
}

template <bool INSTANCED>
RK_DEVICE void start_ray(const rk_stream *stream, rk_lane_state *lane, uint32_t place)
{
    const rk_batch *batch = &stream->launch->batch;
    rk_warp_state *warp = stream->warp;
    size_t index = stream->launch->first + place;
    const rk_accel *root = INSTANCED ? rk_usable_root(batch, index) : batch->root;
    warp->index[rk_lane()] = place;
    if (INSTANCED && !root)
        return go_alone(warp, lane);
    rk_ray ray = load_ray(stream, rk_global(root), index);
    if (!(is_ordinary(&ray, rk_global(root)) & (ray.tmin >= 0) & (ray.tmin <= ray.tmax)))
        return go_alone(warp, lane);
    lane->ray = rk_make_box_ray(ray.origin, ray.direction);
    lane->tmin = fabsf(ray.tmin);
    lane->limit = rk_first_limit(ray.tmax);
    lane->next = batch->options.flags & RK_RAY_SKIP_TRIANGLES ? 0 : RK_ROOT_REF;
    lane->depth = 0;
    warp->limit[rk_lane()] = __float_as_int(lane->limit);
    warp->nearest[rk_lane()].leaf_ref = 0;
    if (INSTANCED)
        start_in_root(stream, lane, rk_global(root), &ray, rk_batch_mask(batch, index));
    else
        start_in_flat(stream, lane, &ray, rk_batch_mask(batch, index));
}

RK_DEVICE bool must_go_alone(const rk_warp_state *warp)
{
    return warp->index[rk_lane()] != RK_NONE && warp->limit[rk_lane()] == __float_as_int(RK_LIMIT_GO_ALONE);
}

/* A ray that must be traced alone stays in its lane. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE void finish_ray(const rk_stream *stream)
{
    rk_warp_state *warp = stream->warp;
    uint32_t place = warp->index[rk_lane()];
    float limit = __int_as_float(warp->limit[rk_lane()]);
    if (place == RK_NONE || RK_RARELY(limit == RK_LIMIT_GO_ALONE))
        return;
    warp->index[rk_lane()] = RK_NONE;
    size_t index = stream->launch->first + place;
    if (OCCLUSION) {
        stream->launch->batch.occluded[index] = limit == RK_LIMIT_OCCLUDED;
        return;
    }
    rk_nearest nearest = warp->nearest[rk_lane()];
    rk_raw_hit hit = rk_no_hit(INFINITY);
    const rk_accel *blas = stream->flat;
    if (nearest.leaf_ref) {
        if (INSTANCED)
            blas = rk_place_of(rk_root_of<true>(stream, rk_lane()), nearest.which >> 4).blas;
        hit = {limit, nearest.u, nearest.v, rk_id_of(blas, &nearest), nearest.leaf_ref, nearest.which >> 4};
    }
    rk_write_hit(stream->launch, index, rk_global(blas), hit);
}

/* False if the ray has nothing to do in the instance that lane->next refers to. */
RK_DEVICE bool enter_instance(rk_warp_state *warp, rk_lane_state *lane)
{
    const rk_accel *tlas = rk_global(lane->tree);
    const rk_instance_record *stored = rk_instance_at(tlas, lane->next);
    rk_instance_record record = rk_load_aligned(stored);
    rk_ray world = rk_shared_ray(warp, rk_lane());
    if (!(record.visible & __float_as_uint(world.tmax)))
        return false;
    const rk_accel *blas = rk_global(rk_blas_of_entry(tlas, record.entry));
    rk_ray ray = rk_ray_into_instance(&record, &world);
    if (RK_RARELY(blas->kind != RK_KIND_TRIANGLES))
        return false;
    if (RK_RARELY(!is_ordinary(&ray, blas))) {
        go_alone(warp, lane);
        lane->depth = 0;
        return false;
    }
    lane->ray = rk_make_box_ray(ray.origin, ray.direction);
    park_inner_ray(warp, lane);
    lane->tag = (uint32_t)(stored - rk_instance_records(tlas)) << 8 | rk_lane();
    lane->tree = blas;
    lane->sure_pairs = rk_sure_pairs(blas);
    lane->skew = 0;
    lane->in_tlas = false;
    lane->depth_at_instance = lane->depth;
    lane->next = RK_ROOT_REF;
    return true;
}

RK_DEVICE void leave_instance(rk_warp_state *warp, rk_lane_state *lane)
{
    lane->tree = rk_instanced(warp)->root[rk_lane()];
    lane->skew = __ldg(&lane->tree->skew);
    lane->in_tlas = true;
    lane->depth_at_instance = RK_NONE;
    fetch_ray<true>(warp, lane);
}

/* Chooses what to visit next: the first of these siblings or, if there are none, of those on the stack. */
template <bool INSTANCED>
RK_DEVICE void advance(rk_warp_state *warp, rk_lane_state *lane, deep_stack deep, rk_siblings siblings)
{
    lane->next = 0;
    if (!siblings.slots) {
        if (!lane->depth)
            return;
        if (INSTANCED && lane->depth == lane->depth_at_instance)
            leave_instance(warp, lane);
        if (--lane->depth < RK_SHARED_STACK_DEPTH)
            siblings = warp->stack[lane->depth][rk_lane()];
        else
            siblings = deep[lane->depth - RK_SHARED_STACK_DEPTH];
    }
    uint32_t slot = rk_first_slot(siblings.slots, lane->ray.near_slots);
    lane->next = __ldg(&rk_node_at(lane->tree, siblings.parent)->child[slot]);
    siblings.slots ^= 1u << slot;
    if (!siblings.slots)
        return;
    if (lane->depth < RK_SHARED_STACK_DEPTH)
        warp->stack[lane->depth][rk_lane()] = siblings;
    else
        deep[lane->depth - RK_SHARED_STACK_DEPTH] = siblings;
    lane->depth++;
}

/* Tests the boxes of one node or leaf. */
template <bool INSTANCED> RK_DEVICE void visit(rk_warp_state *warp, rk_lane_state *lane, deep_stack deep)
{
    bool at_instance = INSTANCED && lane->in_tlas && lane->next & RK_REF_LEAF;
#ifdef POSTPONE_ENTRY
    if (INSTANCED) {
        uint32_t waiting = __popc(__ballot_sync(RK_ALL_LANES, at_instance));
        uint32_t busy = __popc(__ballot_sync(RK_ALL_LANES, lane->next));
        if (at_instance && waiting * 32 < ENTER_LANES * busy)
            return;
    }
#endif
    if (!lane->next)
        return;
    bool has_boxes = !at_instance || enter_instance(warp, lane);
    rk_siblings siblings = {lane->next, 0};
    if (has_boxes) {
        bool is_leaf = lane->next & RK_REF_LEAF;
        uint32_t grid_ref = lane->next - (is_leaf ? RK_REF_LEAF + sizeof(rk_box_grid) / 8 : 0);
        uint32_t slots = rk_test_grid<INSTANCED>(&rk_node_at(lane->tree, grid_ref)->boxes, &lane->ray,
                                                 lane->tmin, lane->limit, lane->skew);
        lane->leaf_ref = lane->next;
        lane->pairs = is_leaf ? slots | lane->sure_pairs : 0;
        siblings.slots = is_leaf ? 0 : slots;
    }
    advance<INSTANCED>(warp, lane, deep, siblings);
}

/* Moves lanes' pairs into the queue until it holds one for every lane. Returns its length. */
RK_DEVICE int enqueue(rk_warp_state *warp, rk_lane_state *lane, int queued)
{
    for (uint32_t lanes; queued < PER_DRAIN && (lanes = __ballot_sync(RK_ALL_LANES, lane->pairs));) {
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
        end_search(lane);
    lane->limit = limit;
}

/* Runs until the queue is empty and `enough` lanes are idle. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void traverse(const rk_stream *stream, rk_lane_state *lane, deep_stack deep, int enough,
                        int starved)
{
    int queued = 0, idle;
    do {
        visit<INSTANCED>(stream->warp, lane, deep);
        idle = __popc(__ballot_sync(RK_ALL_LANES, !lane->next));
        int worth_draining = idle >= starved ? 1 : DRAIN_ITEMS;
        while ((queued = enqueue(stream->warp, lane, queued)) >= worth_draining) {
            __syncwarp();
            rk_test_queued<OCCLUSION, INSTANCED>(stream, queued - 1 - (int)(rk_lane() >> SINGLES));
            queued = max(queued - PER_DRAIN, 0);
            learn_limit<OCCLUSION>(stream, lane);
            fetch_ray<INSTANCED>(stream->warp, lane);
            if (OCCLUSION)
                idle = __popc(__ballot_sync(RK_ALL_LANES, !lane->next));
        }
    } while (queued || idle < enough);
    __syncwarp();
}

/* Runs until the rays are used up, or until some must be traced alone. Either way every lane is then idle.
 * Returns whether rays may be left. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE bool trace_stream(const rk_stream *stream)
{
    const rk_trace_launch *launch = stream->launch;
    deep_stack deep;
    rk_lane_state lane = {};
    lane.tag = rk_lane();
    lane.tree = stream->flat;
    lane.sure_pairs = INSTANCED ? 0 : rk_sure_pairs(stream->flat);
    for (bool exhausted = false;;) {
        bool idle = !lane.next, alike = false;
        uint32_t idlers = __ballot_sync(RK_ALL_LANES, idle), ticket = 0;
        bool blocked = __any_sync(RK_ALL_LANES, idle && must_go_alone(stream->warp));
        if (rk_lane() == 0 && !blocked && !exhausted)
            ticket = atomicAdd(&launch->counter->taken, __popc(idlers));
        if (idle)
            finish_ray<OCCLUSION, INSTANCED>(stream);
        if ((blocked || exhausted) && idlers == RK_ALL_LANES)
            return !exhausted;
        if (!blocked) {
            ticket = __shfl_sync(RK_ALL_LANES, ticket, 0);
            uint32_t place = ticket + rk_rank_among(idlers);
#ifdef __CUDA_ARCH__
            if (PREFETCH && idle && stream->plain_rays && place + PREFETCH < launch->count)
                asm volatile("prefetch.global.L2 [%0];" ::"l"((const rk_ray *)launch->batch.rays +
                                                              launch->first + place + PREFETCH));
#endif
            if (idle && place < launch->count)
                start_ray<INSTANCED>(stream, &lane, place);
            exhausted = ticket + __popc(idlers) >= launch->count;
        }
        fetch_ray<INSTANCED>(stream->warp, &lane);
        lane.limit = __int_as_float(stream->warp->limit[rk_lane()]);
        /* Rays that run alike share their loads only while they keep in step, so they start together. */
        uint32_t leader = __shfl_sync(RK_ALL_LANES, lane.ray.near_slots, rk_highest_bit(idlers));
        alike = __all_sync(RK_ALL_LANES, !idle || lane.ray.near_slots == leader);
        traverse<OCCLUSION, INSTANCED>(stream, &lane, deep,
                                       exhausted || blocked ? RK_WARP_SIZE
                                       : alike              ? COHERENT_LANES
                                                            : REFILL_LANES,
                                       alike ? COHERENT_STARVED : STARVED_LANES);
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

RK_DEVICE_COLD void trace_alone(const rk_trace_launch *launch, uint32_t place)
{
    rk_trace_alone(launch, launch->first + place);
}

RK_DEVICE void leave_launch(rk_work_counter *counter)
{
    __threadfence();
    if (atomicAdd(&counter->warps_gone, 1) == rk_thread_count() / RK_WARP_SIZE - 1)
        *counter = {};
}

template <bool OCCLUSION, bool INSTANCED, int BLOCK_SIZE>
RK_DEVICE void trace_block(const rk_trace_launch *launch)
{
    __shared__ std::conditional_t<INSTANCED, rk_instanced_warp_state, rk_warp_state>
        warps[BLOCK_SIZE / RK_WARP_SIZE];
    const rk_batch *batch = &launch->batch;
    const rk_accel *flat = flat_blas(batch);
    if (INSTANCED == (flat != NULL))
        return;
    bool plain_rays = !batch->options.roots && rk_is_structure(batch->root) &&
                      rk_batch_rays_are_plain(batch, batch->root) &&
                      rk_is_aligned(batch->rays, sizeof(float4));
    rk_stream stream = {launch, &warps[threadIdx.x / RK_WARP_SIZE], INSTANCED ? NULL : flat, plain_rays};
    /* Rays are traced alone out here, since a call inside the stream's loop would cost it registers. */
    for (bool more = true; more;) {
        stream.warp->index[rk_lane()] = RK_NONE;
        more = trace_stream<OCCLUSION, INSTANCED>(&stream);
        if (stream.warp->index[rk_lane()] != RK_NONE)
            trace_alone(launch, stream.warp->index[rk_lane()]);
    }
    if (rk_lane() == 0)
        leave_launch(launch->counter);
}

RK_KERNEL(rk_closest_flat_kernel, rk_trace_launch, BLOCK, LEAST_BLOCKS)
{
    trace_block<false, false, BLOCK>(&launch);
}

RK_KERNEL(rk_occluded_flat_kernel, rk_trace_launch, BLOCK, LEAST_BLOCKS)
{
    trace_block<true, false, BLOCK>(&launch);
}

RK_KERNEL(rk_closest_instanced_kernel, rk_trace_launch, BLOCK, LEAST_BLOCKS)
{
    trace_block<false, true, BLOCK>(&launch);
}

RK_KERNEL(rk_occluded_instanced_kernel, rk_trace_launch, BLOCK, LEAST_BLOCKS)
{
    trace_block<true, true, BLOCK>(&launch);
}
