/* The steps that every build and update shares. A refit climbs from the nodes without inner children, and the
 * last child to finish goes on with its parent (Karras, 2012). */
#ifndef RK_CUDA_KERNELS_REFIT_CUH
#define RK_CUDA_KERNELS_REFIT_CUH

#include "cuda/kernels/common.cuh"
#include "cuda/moving.h"
#include "format/checks.h"

/* One thread's part in a step, which a block or a whole grid of whole warps takes. */
typedef struct rk_worker {
    const rk_moving_job *job;
    rk_job_scratch scratch;
    rk_fault_key *fault;
    uint32_t rank, team_size, step;
} rk_worker;

#define RK_FOR_SHARE(worker, i, count) \
    for (uint32_t i = (worker)->rank; i < (count); i += (worker)->team_size)

RK_DEVICE void rk_refuse(const rk_worker *worker, rk_finding kind, uint32_t item)
{
    atomicMin(&worker->scratch.state->last_step, worker->step);
    rk_raise(worker->fault, kind, (uint64_t)worker->job->index << 32 | item);
}

RK_DEVICE bool rk_ranges_overlap(const void *a, uint64_t a_size, const void *b, uint64_t b_size)
{
    return (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

/* Among the scratch memory's boxes, for the leaf or instance at this byte. */
RK_DEVICE uint32_t rk_box_place(const rk_accel *accel, uint64_t at)
{
    uint32_t sixteenths = (uint32_t)((at - accel->leaves_at) / 16);
    if (accel->kind == RK_KIND_INSTANCES)
        return sixteenths / (sizeof(rk_instance_record) / 16);
    return rk_sub_box_size(accel) ? sixteenths / (rk_least_leaf_bytes(true) / 16)
                                  : sixteenths / (rk_least_leaf_bytes(false) / 16);
}

RK_DEVICE rk_box *rk_box_of_leaf(const rk_worker *worker, uint32_t ref)
{
    return worker->scratch.boxes + rk_box_place(worker->job->result, 8 * (uint64_t)(ref - RK_REF_LEAF));
}

/* UPD-1 to UPD-5, as far as the source's header decides them. */
RK_DEVICE void rk_check_source(const rk_worker *worker)
{
    const rk_moving_job *job = worker->job;
    const rk_accel *source = job->source;
    bool is_tlas = job->kind == RK_KIND_INSTANCES;
    if (source->magic != RK_ACCEL_MAGIC || (source->kind == RK_KIND_INSTANCES) != is_tlas)
        return rk_refuse(worker, RK_FOUND_BAD_SOURCE, 0);
    if (!(source->build_flags & RK_BUILD_ALLOW_UPDATE))
        return rk_refuse(worker, RK_FOUND_NOT_UPDATABLE, 0);
    if ((source->build_flags ^ job->flags) & ~(RK_BUILD_ALLOW_UPDATE | RK_BUILD_PERFORM_UPDATE) ||
        source->item_count != job->item_count ||
        (!is_tlas &&
         (source->table_count != job->geometry_count || (job->geometry_count && source->kind != job->kind))))
        return rk_refuse(worker, RK_FOUND_OTHER_SHAPE, 0);
    uint64_t source_size = source->blas_table_at < 0 ? source->size : rk_used_size(source);
    uint64_t result_size = RK_MAX(source->capacity, rk_used_size(source));
    if (job->result_size < result_size || job->node_room < source->node_count ||
        (!is_tlas && job->box_room <= rk_box_place(source, rk_leaves_end(source))))
        return rk_refuse(worker, RK_FOUND_NO_ROOM, 0);
    if ((job->result != source && rk_ranges_overlap(source, source_size, job->result, result_size)) ||
        rk_ranges_overlap(source, source_size, job->scratch, worker->scratch.size) ||
        rk_ranges_overlap(job->result, result_size, job->scratch, worker->scratch.size))
        rk_refuse(worker, RK_FOUND_OVERLAP, 0);
}

RK_DEVICE rk_job_state rk_fresh_state(void)
{
    return {RK_STEP_REFIT, 0, 0, {INT32_MAX, INT32_MAX, INT32_MAX}, {INT32_MIN, INT32_MIN, INT32_MIN}};
}

RK_DEVICE void rk_begin_job(const rk_worker *worker)
{
    if (worker->rank != 0)
        return;
    *worker->scratch.state = rk_fresh_state();
    if (worker->job->source)
        rk_check_source(worker);
}

RK_DEVICE uint32_t rk_node_index(uint32_t ref)
{
    return (ref - RK_ROOT_REF) / RK_REFS_PER_NODE;
}

RK_DEVICE void rk_link_node(rk_node_link *links, uint32_t index, const uint32_t child[RK_NODE_SLOTS])
{
    uint32_t inner_count = 0;
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        if (!(child[slot] & RK_REF_LEAF)) {
            links[rk_node_index(child[slot])].parent = index;
            inner_count++;
        }
    links[index].unfinished = inner_count;
}

RK_DEVICE void rk_link_source(const rk_worker *worker)
{
    const rk_accel *source = worker->job->source;
    RK_FOR_SHARE (worker, i, source->node_count)
        rk_link_node(worker->scratch.links, i, rk_nodes(source)[i].child);
}

RK_DEVICE void rk_copy_source(const rk_worker *worker)
{
    const rk_moving_job *job = worker->job;
    for (uint64_t i = worker->rank; i < job->source->size / 16; i += worker->team_size)
        ((uint4 *)job->result)[i] = ((const uint4 *)job->source)[i];
}

/* The whole warp calls this, with a box in each lane. Each eight lanes get the box that holds all of theirs.
 */
RK_DEVICE rk_box rk_box_of_eight(rk_box box)
{
    RK_UNROLLED_FOR (int distance = 1; distance < RK_NODE_SLOTS; distance *= 2)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            box.min[a] = fminf(box.min[a], __shfl_xor_sync(RK_ALL_LANES, box.min[a], distance));
            box.max[a] = fmaxf(box.max[a], __shfl_xor_sync(RK_ALL_LANES, box.max[a], distance));
        }
    return box;
}

/* One slot's part of rk_quantize_boxes. */
RK_DEVICE void rk_quantize_slot(rk_box_grid *grid, const rk_box *all, uint32_t slot, const rk_box *box)
{
    bool nothing = rk_box_is_empty(all), unused = rk_box_is_empty(box);
    float pad = nothing ? RK_LEAST_PAD : rk_box_pad(all), origin[3];
    uint32_t cells = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rk_grid_axis axis = rk_fit_grid_axis(nothing ? 0 : all->min[a], nothing ? 0 : all->max[a], pad);
        origin[a] = axis.origin;
        cells |= axis.cell_bits << 10 * a;
        grid->q[a][0][slot] = (uint8_t)(unused ? 255 : rk_low_plane(&axis, box->min[a]));
        grid->q[a][1][slot] = (uint8_t)(unused ? 0 : rk_high_plane(&axis, box->max[a]));
    }
    if (slot == 0)
        *(float4 *)grid = {origin[0], origin[1], origin[2], __uint_as_float(cells)};
}

/* Past this multiprocessor's cache, since another may just have written it. */
RK_DEVICE rk_box rk_finished_box(const rk_box *stored)
{
    rk_box box;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        box.min[a] = __ldcg(&stored->min[a]);
        box.max[a] = __ldcg(&stored->max[a]);
    }
    return box;
}

RK_DEVICE void rk_finish_header(const rk_worker *worker, const rk_box *bounds)
{
    rk_accel *result = worker->job->result;
    result->bounds = *bounds;
    result->reach = rk_box_reach(bounds);
    result->skew = __uint_as_float(worker->scratch.state->skew);
    result->build_flags = worker->job->flags & ~RK_BUILD_PERFORM_UPDATE;
    result->blas_table_at = worker->job->kind == RK_KIND_INSTANCES ? (int64_t)result->size : 0;
    result->checksum = 0;
}

/* The whole warp calls this, with eight lanes for each node whose inner children are done, or for RK_NONE.
 * Returns the parent if that is now ready, or RK_NONE. */
RK_DEVICE uint32_t rk_refit_node(const rk_worker *worker, uint32_t index)
{
    rk_node *nodes = (rk_node *)rk_nodes(worker->job->result);
    rk_node_link *links = worker->scratch.links;
    uint32_t slot = rk_lane() % RK_NODE_SLOTS, ready = RK_NONE;
    uint32_t ref = index == RK_NONE ? (uint32_t)RK_EMPTY_REF : nodes[index].child[slot];
    uint32_t parent = index == RK_NONE || index == 0 ? RK_NONE : links[index].parent;
    rk_box box = rk_empty_box();
    if (ref != RK_EMPTY_REF)
        box =
            rk_finished_box(ref & RK_REF_LEAF ? rk_box_of_leaf(worker, ref) : &links[rk_node_index(ref)].box);
    rk_box all = rk_box_of_eight(box);
    if (slot == 0 && parent != RK_NONE) {
        links[index].box = all;
        ready = rk_count_down(&links[parent].unfinished) ? parent : RK_NONE;
    }
    if (index != RK_NONE)
        rk_quantize_slot(&nodes[index].boxes, &all, slot, &box);
    if (slot == 0 && index == 0)
        rk_finish_header(worker, &all);
    __syncwarp();
    return __shfl_sync(RK_ALL_LANES, ready, rk_lane() - slot);
}

/* Once the boxes of leaves or instances are in scratch memory. The deepest nodes have the farthest to climb,
 * so they go first. */
RK_DEVICE void rk_refit_tree(const rk_worker *worker)
{
    const rk_accel *result = worker->job->result;
    uint32_t count = result->node_count, slot = rk_lane() % RK_NODE_SLOTS;
    for (uint32_t i = worker->rank / RK_NODE_SLOTS; __any_sync(RK_ALL_LANES, i < count);
         i += worker->team_size / RK_NODE_SLOTS) {
        uint32_t waiting = __ballot_sync(
            RK_ALL_LANES, i >= count || !(rk_nodes(result)[count - 1 - i].child[slot] & RK_REF_LEAF));
        uint32_t index = waiting >> (rk_lane() - slot) & 0xFF ? RK_NONE : count - 1 - i;
        while (__any_sync(RK_ALL_LANES, index != RK_NONE))
            index = rk_refit_node(worker, index);
    }
}

/* A step that finds a fault is still taken whole, so the one that is reported does not depend on timing. */
RK_DEVICE bool rk_is_refused(const rk_worker *worker)
{
    return worker->step > worker->scratch.state->last_step;
}

RK_DEVICE rk_worker rk_grid_worker(const rk_moving_job *job, rk_fault_key *fault, uint32_t step)
{
    return {job, rk_lay_out_scratch(job), fault, (uint32_t)rk_thread_index(), (uint32_t)rk_thread_count(),
            step};
}

#endif
