/* What one lane of a stream does for its own ray: visiting nodes, leaves and instances. */
#ifndef RK_CUDA_KERNELS_STREAM_LANE_CUH
#define RK_CUDA_KERNELS_STREAM_LANE_CUH

#include "cuda/kernels/stream_state.cuh"

RK_DEVICE uint32_t rk_seat_of(const rk_lane_state *lane)
{
    return lane->tag % RK_SEATS;
}

RK_DEVICE bool rk_is_idle(const rk_lane_state *lane)
{
    return lane->depth < 0;
}

RK_DEVICE float4 rk_four(const float first[3], float last)
{
    return {first[0], first[1], first[2], last};
}

/* Also after each test of queued pairs, which can then use these registers. */
template <bool INSTANCED> RK_DEVICE void rk_fetch_ray(const rk_stream_memory *memory, rk_lane_state *lane)
{
    uint32_t seat = rk_seat_of(lane);
    float4 slope = memory->box_ray[INSTANCED ? rk_lane() : seat];
    float4 origin = INSTANCED ? memory->box_ray[RK_WARP_SIZE + rk_lane()] : memory->origin[seat];
    lane->ray = {{origin.x, origin.y, origin.z}, {slope.x, slope.y, slope.z}, __float_as_uint(slope.w)};
    lane->tmin = origin.w;
    lane->limit = __int_as_float(memory->limit[seat]);
}

RK_DEVICE void rk_go_to_root(const rk_stream_memory *memory, rk_lane_state *lane)
{
    lane->tree = memory->root[rk_seat_of(lane)];
    lane->depth_at_instance = RK_IDLE;
    lane->skew = -1;
}

template <bool INSTANCED>
RK_DEVICE void rk_take_seat(const rk_stream_memory *memory, rk_lane_state *lane, uint32_t seat)
{
    lane->tag += seat - rk_seat_of(lane);
    if (INSTANCED) {
        rk_go_to_root(memory, lane);
        lane->limit = __int_as_float(memory->limit[seat]);
    } else {
        rk_fetch_ray<false>(memory, lane);
    }
    lane->next = RK_ROOT_REF;
    lane->depth = lane->limit < 0 ? RK_IDLE : 0;
}

/* Puts the ray in the root, or in the instance that lane->next refers to. If it has nothing to do there, the
 * lane stays in the TLAS. An early return would part lanes that can run the rest together. */
RK_DEVICE void rk_enter_tree(rk_stream_memory *memory, rk_lane_state *lane)
{
    const rk_accel *tree = rk_global(lane->tree);
    uint32_t seat = rk_seat_of(lane), instance = 0;
    rk_ray ray = rk_seated_ray(memory, seat);
    bool enters = true;
    if (lane->next & RK_REF_LEAF) {
        const rk_instance_record *stored = rk_instance_at(tree, lane->next);
        rk_instance_record record = rk_load_aligned(stored);
        bool sees = record.visible & __float_as_uint(ray.tmax) & 0xFF;
        const rk_accel *blas = rk_global(sees ? rk_blas_of_entry(tree, record.entry) : tree);
        ray = rk_ray_into_instance(&record, &ray);
        instance = (uint32_t)(stored - rk_instance_records(tree));
        bool has_triangles = blas->kind == RK_KIND_TRIANGLES,
             suits = rk_is_ordinary(&ray, blas) & rk_suits_stream(blas);
        if (RK_RARELY(has_triangles & !suits)) {
            memory->limit[seat] = __float_as_int(RK_LIMIT_GO_ALONE);
            lane->depth = 0;
        }
        enters = has_triangles & suits;
        tree = enters ? blas : tree;
        lane->depth_at_instance = enters ? lane->depth : RK_IDLE;
        lane->next = enters ? RK_ROOT_REF : lane->next;
    }
    lane->tree = tree = rk_global(tree);
    lane->tag = instance << 8 | rk_tag_of_tree(tree) | seat;
    lane->skew = enters ? tree->skew : -1;
    lane->ray = rk_make_box_ray(ray.origin, ray.direction);
    lane->tmin = ray.tmin;
    memory->box_ray[rk_lane()] = rk_four(lane->ray.slope, __uint_as_float(lane->ray.near_slots));
    memory->box_ray[RK_WARP_SIZE + rk_lane()] = rk_four(ray.origin, ray.tmin);
}

/* Chooses what to visit next: the first of these siblings or, if there are none, of those on the stack. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE void rk_advance(const rk_stream_memory *memory, rk_lane_state *lane, rk_stream_stack stack,
                          rk_siblings siblings, uint32_t top)
{
    bool descends = siblings.slots;
    if (INSTANCED && !descends && lane->depth == lane->depth_at_instance) {
        rk_go_to_root(memory, lane);
        lane->ray.near_slots = __float_as_uint(memory->direction[rk_seat_of(lane)].w) >> 8;
    }
    lane->depth -= !descends;
    if (rk_is_idle(lane))
        return;
    if (!descends)
        siblings = {(top & ~0xFFu) >> RK_PARENT_SHIFT, top & 0xFF};
    /* Where any hit will do, going nearest first finds one no sooner. */
    uint32_t slot =
        OCCLUSION ? rk_highest_bit(siblings.slots) : rk_first_slot(siblings.slots, lane->ray.near_slots);
    lane->next = __ldg(&rk_node_at(rk_global(lane->tree), siblings.parent)->child[slot]);
    siblings.slots ^= 1u << slot;
    if (siblings.slots)
        stack[lane->depth++] = (siblings.parent << RK_PARENT_SHIFT) + siblings.slots;
}

/* Tests the boxes of one node or leaf, for a busy lane. Returns the pairs that the ray reaches in *leaf_ref.
 */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE uint32_t rk_visit(rk_stream_memory *memory, rk_lane_state *lane, rk_stream_stack stack,
                            uint32_t *leaf_ref)
{
    if (INSTANCED && (lane->skew < 0) | (lane->tag & RK_TAG_IN_TLAS && lane->next & RK_REF_LEAF))
        rk_enter_tree(memory, lane);
    /* Read early, so that it arrives during the test. */
    uint32_t top = lane->depth ? ((volatile uint32_t *)stack)[lane->depth - 1] : 0;
    uint32_t ref = *leaf_ref = lane->next;
    uint32_t slots =
        rk_test_grid<INSTANCED>(rk_grid_at(lane->tree, ref), &lane->ray, lane->tmin, lane->limit, lane->skew);
    bool is_leaf = ref & RK_REF_LEAF, has_pairs = is_leaf && !(INSTANCED && lane->tag & RK_TAG_IN_TLAS);
    rk_advance<OCCLUSION, INSTANCED>(memory, lane, stack, {ref, is_leaf ? 0 : slots}, top);
    return !has_pairs ? 0 : lane->tag & RK_TAG_NO_SUB_BOXES ? 0xFF : slots;
}

#endif
