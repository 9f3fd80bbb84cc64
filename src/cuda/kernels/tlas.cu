/* Building and updating TLASes from instances in device memory. Every instance is checked before the result
 * is written. A large TLAS takes a launch for each step; a small one takes them all in one block. */
#include "cuda/kernels/packed_tree.cuh"

typedef struct {
    rk_instance_record record;
    rk_matrix matrix;
    rk_box box, blas_bounds;
    float skew;
} encoded_instance;

RK_DEVICE const rk_instance *input_instance(const rk_moving_job *job, uint32_t index)
{
    return job->layout == RK_LAYOUT_ARRAY ? (const rk_instance *)job->instances + index
                                          : ((const rk_instance *const *)job->instances)[index];
}

/* Each instance has its own entry in the BLAS table. */
RK_DEVICE encoded_instance encode(const rk_instance *instance, uint32_t index)
{
    encoded_instance out;
    out.blas_bounds = instance->blas ? instance->blas->bounds : rk_empty_box();
    out.skew = rk_encode_instance(instance, instance->blas ? index : RK_NONE, &out.blas_bounds, &out.record,
                                  &out.matrix, &out.box);
    if (!instance->blas)
        out.box = rk_empty_box();
    return out;
}

/* False, with *finding set, if it cannot be encoded. */
RK_DEVICE bool is_usable(const rk_instance *instance, rk_finding *finding)
{
    const uint32_t both = RK_INSTANCE_FORCE_OPAQUE | RK_INSTANCE_FORCE_NON_OPAQUE, known = 0xF,
                   micromaps = 0x30;
    const rk_accel *blas = instance->blas;
    bool finite = true;
    RK_UNROLLED_FOR (int i = 0; i < 12; i++)
        finite &= fabsf(instance->transform[i / 4][i % 4]) <= FLT_MAX;
    if (instance->flags & ~known)
        *finding = instance->flags & ~(known | micromaps) ? RK_FOUND_UNKNOWN_FLAGS : RK_FOUND_MICROMAP_FLAGS;
    else if ((instance->flags & both) == both)
        *finding = RK_FOUND_CONFLICTING_FLAGS;
    else if (!rk_is_aligned(blas, RK_ALIGNMENT))
        *finding = RK_FOUND_MISALIGNED_INSTANCE;
    else if (blas && (blas->magic != RK_ACCEL_MAGIC || blas->kind == RK_KIND_INSTANCES))
        *finding = RK_FOUND_NOT_A_BLAS;
    else if (blas && !finite)
        *finding = RK_FOUND_BAD_TRANSFORM;
    else
        return true;
    return false;
}

/* Adds to what this thread has seen of the job's state. */
RK_DEVICE void check_instance(const rk_worker *worker, uint32_t index, rk_job_state *seen)
{
    const rk_instance *stored = input_instance(worker->job, index);
    if (!stored || !rk_is_aligned(stored, 16))
        return rk_refuse(worker, stored ? RK_FOUND_MISALIGNED_INSTANCE : RK_FOUND_NULL_INSTANCE, index);
    rk_instance instance = rk_load_aligned(stored);
    rk_finding finding;
    if (!is_usable(&instance, &finding))
        return rk_refuse(worker, finding, index);
    const rk_accel *source = worker->job->source;
    if (source && !instance.blas != (rk_instance_records(source)[index].entry == RK_NONE))
        return rk_refuse(worker, RK_FOUND_INSTANCE_ACTIVITY, index);
    encoded_instance encoded = encode(&instance, index);
    if (!(rk_box_reach(&encoded.box) <= RK_MAX_COORDINATE))
        return rk_refuse(worker, RK_FOUND_DISTANT_INSTANCE, index);
    worker->scratch.boxes[index] = encoded.box;
    seen->active_count += instance.blas != NULL;
    seen->skew = max(seen->skew, __float_as_uint(encoded.skew));
    for (int a = 0; a < 3 && instance.blas; a++) {
        seen->low[a] = min(seen->low[a], rk_ordered_bits(rk_box_centre(&encoded.box, a)));
        seen->high[a] = max(seen->high[a], rk_ordered_bits(rk_box_centre(&encoded.box, a)));
    }
}

RK_DEVICE int32_t greatest_in_warp(int32_t value)
{
    RK_UNROLLED_FOR (int distance = 1; distance < RK_WARP_SIZE; distance *= 2)
        value = max(value, __shfl_xor_sync(RK_ALL_LANES, value, distance));
    return value;
}

RK_DEVICE void check_instances(const rk_worker *worker)
{
    rk_job_state seen = rk_fresh_state(), *state = worker->scratch.state;
    RK_FOR_SHARE (worker, i, worker->job->item_count)
        check_instance(worker, i, &seen);
    uint32_t skew = greatest_in_warp((int32_t)seen.skew);
    if (rk_lane() == 0 && skew > __ldcg(&state->skew))
        atomicMax(&state->skew, skew);
    if (worker->job->source)
        return rk_link_source(worker);
    uint32_t active_count = rk_sum_over_lanes(seen.active_count, 1, RK_WARP_SIZE);
    if (rk_lane() == 0)
        atomicAdd(&state->active_count, active_count);
    for (int a = 0; a < 3; a++) {
        int32_t low = ~greatest_in_warp(~seen.low[a]), high = greatest_in_warp(seen.high[a]);
        if (rk_lane() == 0) {
            atomicMin(&state->low[a], low);
            atomicMax(&state->high[a], high);
        }
    }
}

RK_DEVICE void write_instances(const rk_worker *worker)
{
    const rk_accel *tlas = worker->job->result;
    RK_FOR_SHARE (worker, i, worker->job->item_count) {
        rk_instance instance = rk_load_aligned(input_instance(worker->job, i));
        encoded_instance encoded = encode(&instance, i);
        rk_store_aligned((rk_instance_record *)rk_instance_records(tlas) + i, &encoded.record);
        ((rk_matrix *)rk_instance_matrices(tlas))[i] = encoded.matrix;
        ((rk_box *)rk_blas_bounds(tlas))[i] = encoded.blas_bounds;
        ((const rk_accel **)rk_bytes_at(tlas, tlas->size))[i] = instance.blas;
    }
}

RK_DEVICE void take_step(const rk_worker *worker, uint32_t pass)
{
    uint32_t step = worker->step;
    if (step == RK_STEP_BEGIN)
        return rk_begin_job(worker);
    if (rk_is_refused(worker))
        return;
    if (step == RK_STEP_CHECK) {
        check_instances(worker);
    } else if (step == RK_STEP_MAKE_KEYS) {
        rk_make_keys(worker);
    } else if (step == RK_STEP_SORT) {
        rk_sort_pass(worker, pass);
    } else if (step == RK_STEP_SHAPE_TREE) {
        rk_shape_tree(worker);
    } else if (step == RK_STEP_COPY) {
        rk_copy_source(worker);
    } else {
        write_instances(worker);
        rk_refit_tree(worker);
    }
}

RK_KERNEL(rk_tlas_step_kernel, rk_step_launch, 128, 6)
{
    rk_worker worker = rk_grid_worker(&launch.job, launch.fault, launch.step);
    take_step(&worker, launch.pass);
}

RK_DEVICE rk_moving_job job_of_block(const rk_small_tlas_launch *launch)
{
    const rk_job_run *run = launch->runs;
    uint32_t place = blockIdx.x;
    for (; place >= run->count; run++)
        place -= run->count;
    return rk_job_in_run(run, place);
}

RK_KERNEL(rk_small_tlas_kernel, rk_small_tlas_launch, 64, 12)
{
    rk_moving_job job = job_of_block(&launch);
    rk_worker worker = {&job, rk_lay_out_scratch(&job), launch.fault, threadIdx.x, blockDim.x, RK_STEP_BEGIN};
    for (; worker.step <= RK_STEP_REFIT; worker.step++)
        for (uint32_t pass = 0; pass < rk_passes_of(&job, worker.step); pass++) {
            take_step(&worker, pass);
            __syncthreads();
        }
}
