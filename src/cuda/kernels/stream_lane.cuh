/* What one lane of a stream does for its own ray: starting it, visiting nodes and instances, and finishing
 * it. */
#ifndef RK_CUDA_KERNELS_STREAM_LANE_CUH
#define RK_CUDA_KERNELS_STREAM_LANE_CUH

#include "cuda/kernels/stream_pairs.cuh"

RK_DEVICE void rk_end_search(rk_lane_state *lane)
{
    lane->next = lane->pairs = 0;
}

RK_DEVICE void rk_go_alone(rk_warp_state *warp, rk_lane_state *lane)
{
    warp->limit[rk_lane()] = __float_as_int(RK_LIMIT_GO_ALONE);
    rk_end_search(lane);
}

RK_DEVICE rk_ray rk_load_ray(const rk_stream *stream, const rk_accel *root, size_t index)
{
    const rk_batch *batch = &stream->launch->batch;
    if (!stream->plain_rays)
        return rk_batch_ray(batch, root, index);
    const float4 *halves = (const float4 *)batch->rays + 2 * index;
    float4 origin = __ldcs(halves), direction = __ldcs(halves + 1);
    return {{origin.x, origin.y, origin.z}, origin.w, {direction.x, direction.y, direction.z}, direction.w};
}

RK_DEVICE bool rk_is_ordinary(const rk_ray *ray, const rk_accel *tree)
{
    return rk_ray_is_ordinary(ray->origin, ray->direction, tree->reach);
}

RK_DEVICE void rk_share_ray(rk_warp_state *warp, const float origin[3], float tmin, const float direction[3],
                            uint32_t extra)
{
    warp->origin[rk_lane()] = {origin[0], origin[1], origin[2], tmin};
    warp->direction[rk_lane()] = {direction[0], direction[1], direction[2], __uint_as_float(extra)};
}

RK_DEVICE float4 rk_slope_of(const rk_box_ray *ray)
{
    return {ray->slope[0], ray->slope[1], ray->slope[2], __uint_as_float(ray->near_slots)};
}

RK_DEVICE void rk_park_inner_ray(rk_warp_state *warp, const rk_lane_state *lane)
{
    const float *origin = lane->ray.origin;
    warp->inner_origin[rk_lane()] = {origin[0], origin[1], origin[2], lane->tmin};
    warp->inner_slope[rk_lane()] = rk_slope_of(&lane->ray);
}

/* Also after each drain of the queue, which can then use these registers. */
template <bool INSTANCED> RK_DEVICE void rk_fetch_ray(rk_warp_state *warp, rk_lane_state *lane)
{
    bool in_world = INSTANCED && lane->depth_at_instance == RK_NONE;
    float4 origin = (in_world ? warp->origin : warp->inner_origin)[rk_lane()];
    float4 slope = (in_world ? warp->world_slope : warp->inner_slope)[rk_lane()];
    lane->ray = {{origin.x, origin.y, origin.z}, {slope.x, slope.y, slope.z}, __float_as_uint(slope.w)};
    lane->tmin = origin.w;
}

RK_DEVICE void rk_start_in_root(const rk_stream *stream, rk_lane_state *lane, const rk_accel *root,
                                const rk_ray *ray, uint32_t mask)
{
    rk_share_ray(stream->warp, ray->origin, lane->tmin, ray->direction, mask);
    stream->warp->world_slope[rk_lane()] = rk_slope_of(&lane->ray);
    stream->warp->root[rk_lane()] = root;
    lane->tree = root;
    lane->sure_pairs = rk_sure_pairs(root);
    lane->skew = root->skew;
    lane->in_tlas = root->kind == RK_KIND_INSTANCES;
    lane->depth_at_instance = RK_NONE;
    lane->tag = rk_lane();
    if (root->kind == RK_KIND_BOXES)
        lane->next = 0;
}

RK_DEVICE void rk_start_in_flat(const rk_stream *stream, rk_lane_state *lane, const rk_ray *ray,
                                uint32_t mask)
{
    const rk_accel *root = stream->launch->batch.root;
    rk_leaf_ray leaf_ray = rk_make_leaf_ray(ray);
    const float shear[3] = {leaf_ray.x, leaf_ray.y, leaf_ray.z};
    rk_share_ray(stream->warp, leaf_ray.origin, ray->tmin, shear, leaf_ray.axes);
    rk_park_inner_ray(stream->warp, lane);
    if (root != stream->flat && !(rk_instance_records(rk_global(root))->visible & mask))
        lane->next = 0;
}

template <bool INSTANCED>
RK_DEVICE void rk_start_ray(const rk_stream *stream, rk_lane_state *lane, uint32_t place)
{
    const rk_batch *batch = &stream->launch->batch;
    rk_warp_state *warp = stream->warp;
    size_t index = stream->launch->first + place;
    const rk_accel *root = INSTANCED ? rk_usable_root(batch, index) : batch->root;
    warp->index[rk_lane()] = place;
    if (INSTANCED && !root)
        return rk_go_alone(warp, lane);
    rk_ray ray = rk_load_ray(stream, rk_global(root), index);
    if (!(rk_is_ordinary(&ray, rk_global(root)) & (ray.tmin >= 0) & (ray.tmin <= ray.tmax)))
        return rk_go_alone(warp, lane);
    lane->ray = rk_make_box_ray(ray.origin, ray.direction);
    lane->tmin = fabsf(ray.tmin);
    lane->limit = rk_first_limit(ray.tmax);
    lane->next = batch->options.flags & RK_RAY_SKIP_TRIANGLES ? 0 : RK_ROOT_REF;
    lane->depth = 0;
    warp->limit[rk_lane()] = __float_as_int(lane->limit);
    warp->nearest[rk_lane()].leaf_ref = 0;
    if (INSTANCED)
        rk_start_in_root(stream, lane, rk_global(root), &ray, rk_batch_mask(batch, index));
    else
        rk_start_in_flat(stream, lane, &ray, rk_batch_mask(batch, index));
}

RK_DEVICE bool rk_must_go_alone(const rk_warp_state *warp)
{
    return warp->index[rk_lane()] != RK_NONE && warp->limit[rk_lane()] == __float_as_int(RK_LIMIT_GO_ALONE);
}

/* A ray that must be traced alone stays in its lane. */
template <bool OCCLUSION, bool INSTANCED> RK_DEVICE void rk_finish_ray(const rk_stream *stream)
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
RK_DEVICE bool rk_enter_instance(rk_warp_state *warp, rk_lane_state *lane)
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
    if (RK_RARELY(!rk_is_ordinary(&ray, blas))) {
        rk_go_alone(warp, lane);
        lane->depth = 0;
        return false;
    }
    lane->ray = rk_make_box_ray(ray.origin, ray.direction);
    rk_park_inner_ray(warp, lane);
    lane->tag = (uint32_t)(stored - rk_instance_records(tlas)) << 8 | rk_lane();
    lane->tree = blas;
    lane->sure_pairs = rk_sure_pairs(blas);
    lane->skew = 0;
    lane->in_tlas = false;
    lane->depth_at_instance = lane->depth;
    lane->next = RK_ROOT_REF;
    return true;
}

RK_DEVICE void rk_leave_instance(rk_warp_state *warp, rk_lane_state *lane)
{
    lane->tree = warp->root[rk_lane()];
    lane->skew = __ldg(&lane->tree->skew);
    lane->in_tlas = true;
    lane->depth_at_instance = RK_NONE;
    rk_fetch_ray<true>(warp, lane);
}

/* Chooses what to rk_visit next: the first of these siblings or, if there are none, of those on the stack. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_advance(rk_warp_state *warp, rk_lane_state *lane, rk_walk_stack stack, rk_siblings siblings)
{
    lane->next = 0;
    if (!siblings.slots) {
        if (!lane->depth)
            return;
        if (INSTANCED && lane->depth == lane->depth_at_instance)
            rk_leave_instance(warp, lane);
        siblings = stack[--lane->depth];
    }
    /* Where any hit will do, going nearest first finds one no sooner. */
    uint32_t slot =
        OCCLUSION ? rk_highest_bit(siblings.slots) : rk_first_slot(siblings.slots, lane->ray.near_slots);
    lane->next = __ldg(&rk_node_at(lane->tree, siblings.parent)->child[slot]);
    siblings.slots ^= 1u << slot;
    if (siblings.slots)
        stack[lane->depth++] = siblings;
}

/* Tests the boxes of one node or leaf. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_visit(rk_warp_state *warp, rk_lane_state *lane, rk_walk_stack stack)
{
    bool at_instance = INSTANCED && lane->in_tlas && lane->next & RK_REF_LEAF;
    if (!lane->next)
        return;
    bool has_boxes = !at_instance || rk_enter_instance(warp, lane);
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
    rk_advance<OCCLUSION, INSTANCED>(warp, lane, stack, siblings);
}

#endif
