/* A stream's queue of pairs of triangles, and testing them: one for each lane, whoever's ray it is. */
#ifndef RK_CUDA_KERNELS_STREAM_PAIRS_CUH
#define RK_CUDA_KERNELS_STREAM_PAIRS_CUH

#include "cuda/kernels/stream_state.cuh"

typedef struct rk_queued_pair {
    rk_queued_leaf leaf;
    uint32_t pair;
    bool exists;
} rk_queued_pair;

typedef struct rk_pair_test {
    rk_sheared_triangle first, second;
    float direction_z;
    uint32_t pending; /* a bit for each that may be hit */
} rk_pair_test;

/* The whole warp calls this, while the queue has fewer pairs than there are lanes. */
RK_DEVICE void rk_enqueue(rk_stream *stream, rk_queued_leaf leaf, uint32_t pairs)
{
    uint32_t lanes = __ballot_sync(RK_ALL_LANES, pairs);
    uint32_t at = (stream->end_queued + rk_rank_among(lanes)) % RK_QUEUE_SIZE;
    if (pairs) {
        stream->memory->queue[at] = leaf;
        stream->memory->queued_pairs[at] = (uint8_t)pairs;
    }
    stream->end_queued += __popc(lanes);
    stream->pair_count += rk_warp_add(__popc(pairs));
}

/* The place in a byte of the set bit that has n below it, or 7. */
RK_DEVICE uint32_t rk_nth_bit(uint32_t bits, uint32_t n)
{
    uint32_t place = 0;
    RK_UNROLLED_FOR (uint32_t step = 4; step; step /= 2)
        place += (uint32_t)__popc(bits & ~(~0u << (place + step))) <= n ? step : 0;
    return place;
}

/* The whole warp calls this. It deals out the oldest pairs of a queue that is not empty. */
RK_DEVICE rk_queued_pair rk_dequeue(rk_stream *stream)
{
    rk_stream_memory *memory = stream->memory;
    uint32_t lane = rk_lane(), first = stream->first_queued;
    __syncwarp();
    uint32_t pairs =
        lane < stream->end_queued - first ? memory->queued_pairs[(first + lane) % RK_QUEUE_SIZE] : 0;
    uint32_t first_lane = rk_sum_up_to_lane(__popc(pairs)) - __popc(pairs);
    uint32_t first_lanes = rk_warp_or(pairs ? __funnelshift_lc(0, 1, first_lane) : 0) << (31 - lane);
    uint32_t entry = __popc(first_lanes) - 1, at = (first + entry) % RK_QUEUE_SIZE;
    pairs = __shfl_sync(RK_ALL_LANES, pairs, entry);
    rk_queued_pair item = {memory->queue[at], rk_nth_bit(pairs, __clz(first_lanes)),
                           lane < stream->pair_count};

    uint32_t left = pairs & ~1u << item.pair;
    __syncwarp();
    if (lane == RK_WARP_SIZE - 1)
        memory->queued_pairs[at] = (uint8_t)left;
    stream->first_queued += rk_warp_max(entry + !left);
    stream->pair_count = max((int)stream->pair_count - RK_WARP_SIZE, 0);
    return item;
}

/* The ray moves into its instance again here, where all lanes have work. Its lane may have left by now. */
template <bool INSTANCED> RK_DEVICE rk_pair_test rk_open_pair(const rk_stream *stream, rk_queued_pair item)
{
    uint32_t seat = item.leaf.tag % RK_SEATS;
    rk_ray ray = rk_seated_ray(stream->memory, seat);
    const rk_accel *blas = INSTANCED ? rk_root_of<true>(stream, seat) : stream->job->flat;
    rk_leaf_ray leaf_ray = {
        {}, ray.direction[0], ray.direction[1], ray.direction[2], __float_as_uint(ray.tmax)};
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        leaf_ray.origin[k] = rk_in_axis_order(ray.origin, leaf_ray.axes, k);
    if (INSTANCED) {
        if (blas->kind == RK_KIND_INSTANCES) {
            rk_instance_record record = rk_load_aligned(rk_instance_records(blas) + (item.leaf.tag >> 8));
            blas = rk_blas_of_entry(blas, record.entry);
            ray = rk_ray_into_instance(&record, &ray);
        }
        leaf_ray = rk_make_leaf_ray(&ray);
    }
    rk_leaf_rows rows = rk_open_leaf(rk_leaf_at(blas, item.leaf.leaf_ref), leaf_ray.axes);
    uint32_t words = rk_pair_words(&rows, item.pair);
    rk_pair_test test;
    test.direction_z = leaf_ray.z;
    test.first = rk_sheared_of_word(&rows, &leaf_ray, words);
    test.second = rk_sheared_of_word(&rows, &leaf_ray, words >> 16);
    test.pending = (uint32_t)(item.exists & (2 * item.pair < rows.count) & rk_may_cross(&test.first)) |
                   (uint32_t)(item.exists & (2 * item.pair + 1 < rows.count) & rk_may_cross(&test.second))
                       << 1;
    return test;
}

/* The whole warp calls this. Of a ray's hits at its new limit, at most one has lowered it; any others tie,
 * and take turns. */
template <bool INSTANCED>
RK_DEVICE void rk_keep_nearest(const rk_stream *stream, bool is_hit, uint32_t seat, float t,
                               const rk_nearest *hit)
{
    rk_stream_memory *memory = stream->memory;
    int key = __float_as_int(t), before = is_hit ? atomicMin(&memory->limit[seat], key) : 0;
    __syncwarp();
    is_hit = is_hit && memory->limit[seat] == key;
    if (is_hit && before > key)
        memory->nearest[seat] = *hit;
    for (uint32_t tied = __ballot_sync(RK_ALL_LANES, is_hit && before == key); RK_RARELY(tied);
         tied &= tied - 1) {
        __syncwarp();
        if (rk_lane() == __ffs(tied) - 1u &&
            rk_wins_tie(rk_root_of<INSTANCED>(stream, seat), hit, &memory->nearest[seat]))
            memory->nearest[seat] = *hit;
    }
}

/* The whole warp calls this. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_offer(const rk_stream *stream, rk_queued_pair item, uint32_t second,
                        const rk_crossing *crossing)
{
    rk_stream_memory *memory = stream->memory;
    const rk_trace_launch *launch = stream->job->launch;
    uint32_t seat = item.leaf.tag % RK_SEATS, instance = INSTANCED ? item.leaf.tag >> 8 : 0;
    rk_nearest hit = {crossing->u, crossing->v, item.leaf.leaf_ref, instance << 4 | item.pair << 1 | second};
    bool is_hit =
        (crossing->t > memory->origin[seat].w) & (crossing->t <= __int_as_float(memory->limit[seat]));
    if (RK_RARELY(launch->has_rules) && is_hit)
        is_hit = rk_launch_allows(launch, memory->place[seat], rk_root_of<INSTANCED>(stream, seat), &hit,
                                  crossing->front);
    __syncwarp();
    if (!OCCLUSION)
        rk_keep_nearest<INSTANCED>(stream, is_hit, seat, crossing->t, &hit);
    else if (is_hit)
        atomicExch(&memory->limit[seat], __float_as_int(RK_LIMIT_OCCLUDED));
    __syncwarp();
}

/* The whole warp calls this. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE void rk_test_queued(rk_stream *stream)
{
    rk_queued_pair item = rk_dequeue(stream);
    rk_pair_test test = rk_open_pair<INSTANCED>(stream, item);
    uint32_t second = test.pending == 2;
    /* Whichever triangle may be hit goes through one copy of the exact test. Seldom may both be. */
    rk_crossing crossing = {NAN, 0, 0, false}, other = crossing;
    rk_sheared_triangle chosen = second ? test.second : test.first;
    if (RK_RARELY(test.pending == 3))
        other = rk_test_sheared(&test.second, test.direction_z);
    if (test.pending)
        crossing = rk_test_sheared(&chosen, test.direction_z);
    while (__any_sync(RK_ALL_LANES, !isnan(crossing.t) || !isnan(other.t))) {
        rk_offer<OCCLUSION, INSTANCED>(stream, item, second, &crossing);
        crossing = other;
        other.t = NAN;
        second = 1;
    }
}

#endif
