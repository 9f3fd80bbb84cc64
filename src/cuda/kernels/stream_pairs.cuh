/* Testing queued pairs of triangles, one for each lane, whoever's ray it is. */
#ifndef RK_CUDA_KERNELS_STREAM_PAIRS_CUH
#define RK_CUDA_KERNELS_STREAM_PAIRS_CUH

#include "cuda/kernels/stream_state.cuh"

typedef struct rk_pair_test {
    rk_sheared_triangle first, second;
    float direction_z;
    uint32_t pending; /* a bit for each that may be hit */
} rk_pair_test;

RK_DEVICE rk_ray rk_shared_ray(const rk_warp_state *warp, uint32_t lane)
{
    float4 origin = warp->origin[lane], direction = warp->direction[lane];
    return {{origin.x, origin.y, origin.z}, origin.w, {direction.x, direction.y, direction.z}, direction.w};
}

/* The ray moves into its instance again here, where all lanes have work. Its owner may have left by now. */
template <bool INSTANCED> RK_DEVICE rk_pair_test rk_open_pair(const rk_stream *stream, rk_queued_pair item)
{
    uint32_t owner = item.tag % RK_WARP_SIZE, pair = (item.tag >> 5) % 8;
    rk_ray ray = rk_shared_ray(stream->warp, owner);
    const rk_accel *blas = INSTANCED ? rk_root_of<true>(stream, owner) : stream->flat;
    rk_leaf_ray leaf_ray = {{ray.origin[0], ray.origin[1], ray.origin[2]},
                            ray.direction[0],
                            ray.direction[1],
                            ray.direction[2],
                            __float_as_uint(ray.tmax)};
    if (INSTANCED) {
        if (blas->kind == RK_KIND_INSTANCES) {
            rk_instance_record record = rk_load_aligned(rk_instance_records(blas) + (item.tag >> 8));
            blas = rk_blas_of_entry(blas, record.entry);
            ray = rk_ray_into_instance(&record, &ray);
        }
        leaf_ray = rk_make_leaf_ray(&ray);
    }
    rk_leaf_rows rows = rk_open_leaf(rk_leaf_at(blas, item.leaf_ref), leaf_ray.axes);
    uint32_t words = rk_pair_words(&rows, pair);
    rk_pair_test test;
    test.direction_z = leaf_ray.z;
    test.first = rk_sheared_of_word(&rows, &leaf_ray, words);
    test.second = rk_sheared_of_word(&rows, &leaf_ray, words >> 16);
    test.pending = (uint32_t)((2 * pair < rows.count) & rk_may_cross(&test.first)) |
                   (uint32_t)((2 * pair + 1 < rows.count) & rk_may_cross(&test.second)) << 1;
    return test;
}

RK_DEVICE uint32_t rk_id_of(const rk_accel *blas, const rk_nearest *hit)
{
    return rk_leaf_id(rk_global(rk_leaf_at(blas, hit->leaf_ref)), hit->which % RK_LEAF_TRIANGLES);
}

RK_DEVICE bool rk_stream_allows(const rk_stream *stream, const rk_accel *root, uint32_t owner,
                                const rk_nearest *hit, bool front)
{
    const rk_batch *batch = &stream->launch->batch;
    rk_place place = rk_place_of(root, hit->which >> 4);
    return rk_rules_allow(batch->options.flags,
                          rk_batch_ignore(batch, stream->launch->first + stream->warp->index[owner]), &place,
                          rk_id_of(place.blas, hit), rk_faces_front(rk_place_flags(&place), front));
}

/* Between two hits at one t. */
RK_DEVICE bool rk_wins_tie(const rk_accel *root, const rk_nearest *hit, const rk_nearest *other)
{
    if (!other->leaf_ref || hit->which >> 4 != other->which >> 4)
        return !other->leaf_ref || hit->which < other->which;
    const rk_accel *blas = rk_place_of(root, hit->which >> 4).blas;
    return rk_id_of(blas, hit) < rk_id_of(blas, other);
}

/* The whole warp calls this. Of a ray's hits at its new limit, at most one has lowered it; any others tie,
 * and take turns. */
template <bool INSTANCED>
RK_DEVICE void rk_keep_nearest(const rk_stream *stream, bool is_hit, uint32_t owner, float t,
                               const rk_nearest *hit)
{
    rk_warp_state *warp = stream->warp;
    int key = __float_as_int(t), before = is_hit ? atomicMin(&warp->limit[owner], key) : 0;
    __syncwarp();
    is_hit = is_hit && warp->limit[owner] == key;
    if (is_hit && before > key)
        warp->nearest[owner] = *hit;
    for (uint32_t tied = __ballot_sync(RK_ALL_LANES, is_hit && before == key); RK_RARELY(tied);
         tied &= tied - 1) {
        __syncwarp();
        if (rk_lane() == __ffs(tied) - 1u &&
            rk_wins_tie(rk_root_of<INSTANCED>(stream, owner), hit, &warp->nearest[owner]))
            warp->nearest[owner] = *hit;
    }
}

/* The whole warp calls this. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_offer(const rk_stream *stream, rk_queued_pair item, uint32_t second,
                        const rk_crossing *crossing)
{
    rk_warp_state *warp = stream->warp;
    uint32_t owner = item.tag % RK_WARP_SIZE;
    rk_nearest hit = {crossing->u, crossing->v, item.leaf_ref, (item.tag >> 5) << 1 | second};
    bool is_hit = crossing->t > warp->origin[owner].w && crossing->t <= __int_as_float(warp->limit[owner]);
    if (RK_RARELY(stream->launch->has_rules) && is_hit)
        is_hit = rk_stream_allows(stream, rk_root_of<INSTANCED>(stream, owner), owner, &hit, crossing->front);
    __syncwarp();
    if (!OCCLUSION)
        rk_keep_nearest<INSTANCED>(stream, is_hit, owner, crossing->t, &hit);
    else if (is_hit)
        atomicExch(&warp->limit[owner], __float_as_int(RK_LIMIT_OCCLUDED));
    __syncwarp();
}

/* The whole warp calls this, with the place of each lane's item in the queue, or a negative number. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE void rk_test_queued(const rk_stream *stream, int at)
{
    rk_queued_pair item = stream->warp->queue[max(at, 0)];
    rk_pair_test test = rk_open_pair<INSTANCED>(stream, item);
    uint32_t pending = at < 0 ? 0 : test.pending, second = pending == 2;
    /* Whichever triangle may be hit goes through one copy of the exact test. Seldom may both be. */
    rk_crossing crossing = {NAN, 0, 0, false}, other = crossing;
    rk_sheared_triangle chosen = second ? test.second : test.first;
    if (RK_RARELY(pending == 3))
        other = rk_test_sheared(&test.second, test.direction_z);
    if (pending)
        crossing = rk_test_sheared(&chosen, test.direction_z);
    while (__any_sync(RK_ALL_LANES, !isnan(crossing.t) || !isnan(other.t))) {
        rk_offer<OCCLUSION, INSTANCED>(stream, item, second, &crossing);
        crossing = other;
        other.t = NAN;
        second = 1;
    }
}

#endif
