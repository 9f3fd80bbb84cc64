/* A chunk of rays that run alike, searched as one. Each lane tests their beam against a different box, so a
 * step visits four nodes or leaves. Each triangle that it reaches is unpacked once, and tested by every ray.
 * A packet whose beam enters too many boxes gives up, having written nothing. */
#ifndef RK_CUDA_KERNELS_PACKET_CUH
#define RK_CUDA_KERNELS_PACKET_CUH

#include "cuda/kernels/beam.cuh"
#include "cuda/kernels/chunk.cuh"

enum {
    RK_GRIDS_PER_STEP = RK_WARP_SIZE / RK_NODE_SLOTS,
    RK_PAIRS_PER_ROUND = RK_WARP_SIZE / 6, /* a lane unpacks one axis of one triangle */
    RK_PACKET_BUDGET = 160,                /* the largest. A step costs 1, and so does a pair of triangles */
    RK_INSTANCE_COST = 3,
    RK_EXPECTED_COST = 4 /* of what follows from a box that the beam enters */
};

typedef struct alignas(8) rk_waiting_box {
    uint32_t ref;
    float entry;
} rk_waiting_box;

typedef struct alignas(8) rk_reached_pair {
    uint32_t leaf_ref, pair;
} rk_reached_pair;

/* In shared memory. */
typedef struct rk_packet_memory {
    float4 corners[RK_WARP_SIZE]; /* for each triangle of a round, its x, y and z at the three corners */
    rk_beam in_tlas, in_blas;
    rk_nearest nearest[RK_WARP_SIZE];
    rk_waiting_box stack[RK_PACKET_BUDGET / RK_EXPECTED_COST + RK_WARP_SIZE];
    rk_reached_pair pairs[RK_WARP_SIZE];
} rk_packet_memory;

typedef struct rk_packet {
    rk_packet_memory *memory;
    const rk_trace_launch *launch;
    int budget;         /* negative once it has given up */
    float widest_limit; /* of all lanes; negative once all have ended */

    /* The rest is this lane's own. */
    rk_new_ray given;
    uint32_t place;
    float t; /* of the nearest hit */
} rk_packet;

/* This lane's ray in one BLAS. */
typedef struct rk_packet_visit {
    const rk_accel *blas;
    rk_leaf_ray ray;
    uint32_t instance;
    bool sees;
} rk_packet_visit;

RK_DEVICE void rk_share_limits(rk_packet *packet)
{
    packet->widest_limit = __int_as_float(rk_warp_max(__float_as_int(packet->given.limit)));
}

RK_DEVICE bool rk_packet_goes_on(const rk_packet *packet)
{
    return (packet->budget | __float_as_int(packet->widest_limit)) >= 0;
}

/* Returns a bit for each row of `corners` that belongs to a triangle. */
RK_DEVICE uint32_t rk_unpack_round(rk_packet_memory *memory, const rk_accel *blas, int first, int end)
{
    int at = first + rk_lane() / 6;
    rk_reached_pair reached = memory->pairs[min(at, end - 1)];
    const rk_leaf *leaf = rk_global(rk_leaf_at(blas, reached.leaf_ref));
    uint32_t triangle = 2 * reached.pair + rk_lane() / 3 % 2, axis = rk_lane() % 3;
    uint32_t word = rk_leaf_words(leaf)[triangle];
    memory->corners[rk_lane()] = {rk_leaf_coordinate(leaf, word & 15, axis),
                                  rk_leaf_coordinate(leaf, word >> 4 & 15, axis),
                                  rk_leaf_coordinate(leaf, word >> 8 & 15, axis), 0};
    __syncwarp();
    return __ballot_sync(RK_ALL_LANES, triangle < leaf->count);
}

RK_DEVICE rk_sheared_triangle rk_sheared_of_rows(const float4 *rows, const rk_leaf_ray *ray)
{
    float4 x = rows[ray->axes & 3], y = rows[ray->axes >> 4 & 3], z = rows[ray->axes >> 8];
    rk_sheared_triangle s;
    rk_shear_corner(&s, 0, ray, {x.x, y.x, z.x});
    rk_shear_corner(&s, 1, ray, {x.y, y.y, z.y});
    rk_shear_corner(&s, 2, ray, {x.z, y.z, z.z});
    return s;
}

/* `row` is the triangle's first in the round that starts at `pairs`. */
template <bool OCCLUSION>
RK_DEVICE void rk_try_triangle(rk_packet *packet, const rk_packet_visit *visit, const rk_reached_pair *pairs,
                               uint32_t row)
{
    rk_new_ray *given = &packet->given;
    rk_sheared_triangle s = rk_sheared_of_rows(packet->memory->corners + row, &visit->ray);
    rk_crossing crossing = rk_test_sheared(&s, visit->ray.z);
    if (!(crossing.t > given->ray.tmin && crossing.t <= given->limit))
        return;
    rk_reached_pair reached = pairs[row / 6];
    rk_nearest hit = {crossing.u, crossing.v, reached.leaf_ref,
                      visit->instance << 4 | reached.pair << 1 | row % 2};
    const rk_accel *root = rk_global(given->root);
    if (RK_RARELY(packet->launch->has_rules) &&
        !rk_launch_allows(packet->launch, packet->place, root, &hit, crossing.front))
        return;
    rk_nearest *nearest = &packet->memory->nearest[rk_lane()];
    if (!OCCLUSION && RK_RARELY(crossing.t == given->limit) && !rk_wins_tie(root, &hit, nearest))
        return;
    packet->t = crossing.t;
    bool any_will_do = OCCLUSION || packet->launch->batch.options.flags & RK_RAY_ACCEPT_FIRST_HIT;
    given->limit = any_will_do ? RK_LIMIT_OCCLUDED : crossing.t;
    if (!OCCLUSION)
        *nearest = hit;
}

/* All rays first sift a round's triangles. Then each gives the exact test to the few that it may cross. */
template <bool OCCLUSION>
RK_DEVICE void rk_test_pairs(rk_packet *packet, const rk_packet_visit *visit, int count)
{
    rk_packet_memory *memory = packet->memory;
    packet->budget -= count;
    for (int first = 0; first < count && rk_packet_goes_on(packet); first += RK_PAIRS_PER_ROUND) {
        int end = min(first + RK_PAIRS_PER_ROUND, count);
        uint32_t real = rk_unpack_round(memory, visit->blas, first, end), likely = 0;
#pragma unroll 1
        for (int row = 6 * (end - first - 1); row >= 0; row -= 6) {
            rk_sheared_triangle one = rk_sheared_of_rows(memory->corners + row, &visit->ray);
            rk_sheared_triangle other = rk_sheared_of_rows(memory->corners + row + 3, &visit->ray);
            likely = likely << 6 | (rk_may_cross(&one) ? 1 : 0) | (rk_may_cross(&other) ? 8 : 0);
        }
        likely &= visit->sees && packet->given.limit >= 0 ? real : 0;
        while (__any_sync(RK_ALL_LANES, likely)) {
            if (likely)
                rk_try_triangle<OCCLUSION>(packet, visit, memory->pairs + first, __ffs(likely) - 1);
            likely &= packet->given.limit >= 0 ? likely - 1 : 0;
        }
        __syncwarp();
        rk_share_limits(packet);
    }
}

/* Visits the top of the stack, above `floor`, and returns its new depth. Pairs that it reaches are counted in
 * *pairs. Instances stay on the stack until they come to the very top. */
template <bool IN_TLAS>
RK_DEVICE int rk_packet_step(rk_packet *packet, const rk_accel *tree, uint32_t slot, int floor, int depth,
                             int *pairs)
{
    rk_packet_memory *memory = packet->memory;
    int at = depth - 1 - (int)(rk_lane() / RK_NODE_SLOTS);
    rk_waiting_box parent = memory->stack[max(at, floor)], child;
    const rk_box_grid *grid = rk_global(rk_grid_at(tree, parent.ref));
    bool is_leaf = parent.ref & RK_REF_LEAF;
    child.ref = __ldg(((const rk_node *)grid)->child + slot);
    bool entered = rk_beam_enters(IN_TLAS ? &memory->in_tlas : &memory->in_blas, grid, slot,
                                  packet->widest_limit, &child.entry);
    if (IN_TLAS && is_leaf) {
        child = parent;
        entered = !slot;
    }
    if (!IN_TLAS && RK_RARELY(!(tree->features & RK_FEATURE_SUB_BOXES)) && is_leaf)
        entered = 2 * slot < rk_leaf_at(tree, parent.ref)->count;
    entered &= at >= floor;

    bool is_pair = !IN_TLAS && is_leaf;
    uint32_t boxes = __ballot_sync(RK_ALL_LANES, entered && !is_pair);
    depth = max(depth - RK_GRIDS_PER_STEP, floor) + __popc(boxes);
    __syncwarp();
    if (entered && !is_pair)
        memory->stack[depth - 1 - rk_rank_among(boxes)] = child;
    if (!IN_TLAS) {
        uint32_t reached = __ballot_sync(RK_ALL_LANES, entered && is_pair);
        if (entered && is_pair)
            memory->pairs[rk_rank_among(reached)] = {parent.ref, slot};
        *pairs = __popc(reached);
    }
    __syncwarp();
    int waiting = depth + (IN_TLAS ? 0 : *pairs);
    packet->budget = RK_EXPECTED_COST * waiting > packet->budget ? -1 : packet->budget - 1;
    return depth;
}

RK_DEVICE int rk_push_first(rk_packet *packet, int depth, uint32_t ref)
{
    __syncwarp();
    if (!rk_lane())
        packet->memory->stack[depth] = {ref, 0};
    __syncwarp();
    return depth + 1;
}

/* It uses the stack above `floor`. */
template <bool OCCLUSION>
RK_DEVICE void rk_search_blas(rk_packet *packet, const rk_accel *blas, const rk_ray *ray, uint32_t instance,
                              bool sees, int floor)
{
    rk_make_beam(&packet->memory->in_blas, ray, packet->widest_limit, 0);
    uint32_t slot = rk_slot_of_lane(ray);
    rk_packet_visit visit = {blas, rk_make_leaf_ray(ray), instance, sees};
    for (int depth = rk_push_first(packet, floor, RK_ROOT_REF), pairs = 0;
         depth > floor && rk_packet_goes_on(packet);) {
        depth = rk_packet_step<false>(packet, blas, slot, floor, depth, &pairs);
        if (pairs)
            rk_test_pairs<OCCLUSION>(packet, &visit, pairs);
    }
}

template <bool OCCLUSION>
RK_DEVICE void rk_search_instance(rk_packet *packet, const rk_accel *tlas, uint32_t ref, int floor)
{
    const rk_instance_record *stored = rk_instance_at(tlas, ref);
    rk_instance_record record = rk_load_aligned(stored);
    bool sees = record.visible & packet->given.mask;
    if (!__any_sync(RK_ALL_LANES, sees))
        return;
    const rk_accel *blas = rk_global(rk_blas_of_entry(tlas, record.entry));
    rk_ray ray = rk_ray_into_instance(&record, &packet->given.ray);
    bool ordinary = __all_sync(RK_ALL_LANES, rk_is_ordinary(&ray, blas));
    packet->budget = ordinary ? packet->budget - RK_INSTANCE_COST : -1;
    if (__all_sync(RK_ALL_LANES, blas->kind == RK_KIND_TRIANGLES) && packet->budget >= 0)
        rk_search_blas<OCCLUSION>(packet, blas, &ray, (uint32_t)(stored - rk_instance_records(tlas)), sees,
                                  floor);
}

template <bool OCCLUSION> RK_DEVICE void rk_search_tlas(rk_packet *packet, const rk_accel *tlas)
{
    uint32_t first = rk_first_instance_ref(tlas), slot = 0;
    if (__any_sync(RK_ALL_LANES, tlas->item_count != 1)) {
        rk_make_beam(&packet->memory->in_tlas, &packet->given.ray, packet->widest_limit, tlas->skew);
        slot = rk_slot_of_lane(&packet->given.ray);
        first = RK_ROOT_REF;
    }
    for (int depth = rk_push_first(packet, 0, first); depth && rk_packet_goes_on(packet);) {
        rk_waiting_box top = packet->memory->stack[depth - 1];
        if (__any_sync(RK_ALL_LANES, top.entry > packet->widest_limit * RK_STRETCH))
            depth--;
        else if (__any_sync(RK_ALL_LANES, top.ref & RK_REF_LEAF))
            rk_search_instance<OCCLUSION>(packet, tlas, top.ref, --depth);
        else
            depth = rk_packet_step<true>(packet, tlas, slot, 0, depth, NULL);
    }
}

/* The whole warp calls this. False if the chunk is still to be traced. */
template <bool OCCLUSION, bool INSTANCED>
RK_DEVICE bool rk_trace_packet(const rk_trace_job *job, rk_packet_memory *memory, uint32_t place, int budget)
{
    rk_packet packet = {memory, job->launch, budget, 0, rk_read_ray<INSTANCED>(job, place), place, 0};
    const rk_accel *root = packet.given.root;
    bool suits = packet.given.limit != RK_LIMIT_GO_ALONE;
    if (INSTANCED) {
        bool shares_root = (uintptr_t)root == __shfl_sync(RK_ALL_LANES, (uintptr_t)root, 0);
        suits = suits && shares_root && rk_global(root)->kind == RK_KIND_INSTANCES;
    }
    if (!__all_sync(RK_ALL_LANES, suits) || !rk_rays_run_alike(&packet.given.ray))
        return false;
    rk_share_limits(&packet);
    rk_nearest *nearest = &memory->nearest[rk_lane()];
    nearest->leaf_ref = 0;
    if (INSTANCED)
        rk_search_tlas<OCCLUSION>(&packet, rk_global(root));
    else
        rk_search_blas<OCCLUSION>(&packet, rk_global(job->flat), &packet.given.ray, 0, true, 0);
    if (packet.budget < 0)
        return false;
    rk_write_answer<OCCLUSION, INSTANCED>(job, place, root, OCCLUSION ? packet.given.limit : packet.t,
                                          *nearest);
    return true;
}

#endif
