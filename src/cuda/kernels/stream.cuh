/* Rays that go their own ways. Lanes take new rays as they fall idle (Aila and Laine, 2009), over a stack of
 * sibling groups visited in octant order (Ylitie, Karras and Laine, 2017). A leaf's sub-boxes are tested by
 * the same instructions as a node, so lanes stay together. All else waits until the whole warp can do it:
 * testing the pairs of triangles that rays reach, preparing new rays, and writing answers. */
#ifndef RK_CUDA_KERNELS_STREAM_CUH
#define RK_CUDA_KERNELS_STREAM_CUH

#include "cuda/kernels/stream_lane.cuh"
#include "cuda/kernels/stream_pairs.cuh"

/* Counts of idle lanes: at which they take new rays, and at which, if none wait, the queue is emptied. */
typedef struct rk_patience {
    int refill, starved;
} rk_patience;

enum { RK_NEARLY_FULL = 30 }; /* pairs */

/* The whole warp calls this. Returns whether the rays run alike. */
template <bool INSTANCED> RK_DEVICE bool rk_seat_ray(const rk_stream *stream, uint32_t seat, uint32_t place)
{
    rk_stream_memory *memory = stream->memory;
    rk_new_ray given = rk_read_ray<INSTANCED>(stream->job, place);
    rk_box_ray box_ray = rk_make_box_ray(given.ray.origin, given.ray.direction);
    if (INSTANCED && given.limit >= 0 && !rk_suits_stream(rk_global(given.root)))
        given.limit = RK_LIMIT_GO_ALONE;
    memory->place[seat] = place;
    memory->limit[seat] = __float_as_int(given.limit);
    memory->nearest[seat].leaf_ref = 0;
    memory->origin[seat] = rk_four(given.ray.origin, given.ray.tmin);
    if (INSTANCED) {
        memory->root[seat] = given.root;
        memory->direction[seat] =
            rk_four(given.ray.direction, __uint_as_float(box_ray.near_slots << 8 | given.mask));
    } else {
        rk_leaf_ray leaf_ray = rk_make_leaf_ray(&given.ray);
        memory->direction[seat] = {leaf_ray.x, leaf_ray.y, leaf_ray.z, __uint_as_float(leaf_ray.axes)};
        memory->box_ray[seat] = rk_four(box_ray.slope, __uint_as_float(box_ray.near_slots));
    }
    return rk_rays_run_alike(&given.ray);
}

RK_DEVICE bool rk_holds_stray(const rk_stream *stream, uint32_t seat)
{
    return (stream->memory->place[seat] < stream->job->launch->count) &
           (stream->memory->limit[seat] == __float_as_int(RK_LIMIT_GO_ALONE));
}

/* For an empty queue. A ray that must go alone keeps its seat. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE void rk_empty_seat(const rk_stream *stream, uint32_t seat)
{
    rk_stream_memory *memory = stream->memory;
    uint32_t place = memory->place[seat];
    float limit = __int_as_float(memory->limit[seat]);
    if (place >= stream->job->launch->count || RK_RARELY(limit == RK_LIMIT_GO_ALONE))
        return;
    memory->place[seat] = RK_NONE;
    rk_write_answer<OCCLUSION, INSTANCED>(stream->job, place, memory->root[seat], limit,
                                          memory->nearest[seat]);
}

/* Idle lanes swap their seats for the spare ones, from the first that holds a new ray. */
template <bool INSTANCED>
RK_DEVICE void rk_refill(rk_stream_memory *memory, rk_lane_state *lane, uint32_t idlers, uint32_t first_new)
{
    uint32_t at = first_new + rk_rank_among(idlers);
    if (!rk_is_idle(lane) || at >= RK_WARP_SIZE)
        return;
    uint32_t seat = memory->spare_seats[at];
    memory->spare_seats[at] = (uint8_t)rk_seat_of(lane);
    rk_take_seat<INSTANCED>(memory, lane, seat);
}

template <bool OCCLUSION> RK_DEVICE bool rk_has_answer(const rk_stream *stream, const rk_lane_state *lane)
{
    bool any_will_do = stream->job->launch->batch.options.flags & RK_RAY_ACCEPT_FIRST_HIT;
    return OCCLUSION ? lane->limit < 0 : any_will_do && stream->memory->nearest[rk_seat_of(lane)].leaf_ref;
}

/* Runs until no spare seat holds a new ray, the queue is empty, and enough lanes are idle. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_traverse(rk_stream *stream, rk_lane_state *lane, rk_stream_stack stack, int first_new,
                           rk_patience wait)
{
    __syncwarp();
    rk_fetch_ray<INSTANCED>(stream->memory, lane);
    uint32_t idlers = __ballot_sync(RK_ALL_LANES, rk_is_idle(lane));
    int idle = __popc(idlers);
    do {
        if (first_new < RK_WARP_SIZE && idle >= wait.refill) {
            rk_refill<INSTANCED>(stream->memory, lane, idlers, first_new);
            first_new += idle;
        }
        uint32_t leaf_ref = 0;
        uint32_t pairs =
            !rk_is_idle(lane) ? rk_visit<OCCLUSION, INSTANCED>(stream->memory, lane, stack, &leaf_ref) : 0;
        rk_enqueue(stream, {leaf_ref, lane->tag}, pairs);
        for (;;) {
            idlers = __ballot_sync(RK_ALL_LANES, rk_is_idle(lane));
            idle = __popc(idlers);
            bool starved = first_new >= RK_WARP_SIZE && idle >= wait.starved;
            if (stream->pair_count < (starved ? 1 : RK_NEARLY_FULL))
                break;
            rk_test_queued<OCCLUSION, INSTANCED>(stream);
            rk_fetch_ray<INSTANCED>(stream->memory, lane);
            if (rk_has_answer<OCCLUSION>(stream, lane))
                lane->depth = RK_IDLE;
        }
    } while (first_new < RK_WARP_SIZE || stream->pair_count || idle < wait.refill);
    __syncwarp();
}

/* The whole warp calls this. It traces the chunk at `place` and further ones, until more than `quota` of them
 * have run alike. It stops early for rays that must go alone, and leaves them seated. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_trace_stream(const rk_trace_job *job, rk_stream_memory *memory, uint32_t place, int quota)
{
    rk_stream stream = {job, memory, 0, 0, 0};
    rk_stream_stack stack;
    rk_lane_state lane = {};
    lane.tag = rk_lane() | (INSTANCED ? 0 : rk_tag_of_tree(job->flat));
    lane.tree = job->flat;
    lane.depth = RK_IDLE;
    __syncwarp();
    memory->spare_seats[rk_lane()] = (uint8_t)(RK_WARP_SIZE + rk_lane());
    memory->place[rk_lane()] = memory->place[RK_WARP_SIZE + rk_lane()] = RK_NONE;
    for (;;) {
        uint32_t seat = memory->spare_seats[rk_lane()];
        rk_empty_seat<OCCLUSION, INSTANCED>(&stream, seat);
        bool has_rays = __any_sync(RK_ALL_LANES, place < job->launch->count);
        if (has_rays)
            quota -= rk_seat_ray<INSTANCED>(&stream, seat, place);
        rk_patience wait = has_rays ? rk_patience{4, 7} : rk_patience{RK_WARP_SIZE, 24};
        rk_traverse<OCCLUSION, INSTANCED>(&stream, &lane, stack, has_rays ? 0 : RK_WARP_SIZE, wait);
        if (!has_rays)
            break;
        bool blocked = __any_sync(RK_ALL_LANES, rk_holds_stray(&stream, memory->spare_seats[rk_lane()]));
        place = quota < 0 || blocked ? RK_NONE : rk_take_chunk(job->launch);
    }
    rk_empty_seat<OCCLUSION, INSTANCED>(&stream, rk_seat_of(&lane));
    __syncwarp();
}

#endif
