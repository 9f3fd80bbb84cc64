/* TLASes and updates are the work of kernels. A BLAS is built by the CPU, and copied up. */
#include "cuda/build.h"

#include "build/build.h"
#include "cuda/inputs.h"
#include "cuda/memory.h"
#include "cuda/moving.h"
#include "cuda/transfer.h"
#include "lifecycle/arguments.h"

/* A TLAS gets a single block if it is small, or if the call has enough others to keep the GPU busy. */
enum { SMALL_INSTANCES_PER_BUILD = 128, MOST_SMALL_INSTANCES = 8192, MAX_BUILDS = 1 << 24 };

typedef struct {
    rk_cuda *cuda;
    uint64_t small_limit;
    rk_small_tlas_launch waiting;
    uint64_t waiting_jobs;
    bool named; /* the message of the failure says which build it was */
} build_call;

static rk_moving_job job_of(const rk_build_shape *shape, uint64_t largest_size)
{
    bool is_tlas = shape->kind == RK_KIND_INSTANCES, sub_boxes = !(shape->flags & RK_BUILD_MINIMIZE_MEMORY);
    return (rk_moving_job){.item_count = shape->item_count,
                           .geometry_count = is_tlas ? 0 : shape->geometry_count,
                           .node_room = rk_most_nodes(shape),
                           .box_room = is_tlas ? shape->item_count
                                               : (uint32_t)(largest_size / rk_least_leaf_bytes(sub_boxes)),
                           .flags = (uint16_t)shape->flags,
                           .kind = (uint8_t)shape->kind};
}

rk_status rk_cuda_measure_build(const rk_build_inputs *inputs, rk_prebuild_info *out)
{
    rk_build_shape shape;
    RK_TRY(rk_measure_build(inputs, out));
    RK_TRY(rk_check_inputs(inputs, &shape));
    rk_moving_job job = job_of(&shape, out->result_size);
    uint64_t size = rk_lay_out_scratch(&job).size;
    out->scratch_size = shape.kind == RK_KIND_INSTANCES ? size : RK_ALIGNMENT;
    out->update_scratch_size = out->update_scratch_size ? size : 0;
    return RK_OK;
}

static rk_status queue_waiting(build_call *call)
{
    uint64_t jobs = call->waiting_jobs;
    rk_status status =
        rk_cuda_launch(call->cuda, rk_small_tlas_kernel_id, jobs, &call->waiting, call->cuda->stream);
    call->waiting.run_count = 0;
    call->waiting_jobs = 0;
    return status;
}

static bool extend_run(rk_job_run *run, const rk_moving_job *job)
{
    if (run->count == 1) {
        run->result_step = (uintptr_t)job->result - (uintptr_t)run->first.result;
        run->scratch_step = (uintptr_t)job->scratch - (uintptr_t)run->first.scratch;
        run->instances_step = (uintptr_t)job->instances - (uintptr_t)run->first.instances;
    }
    rk_moving_job next = rk_job_in_run(run, run->count);
    bool fits = memcmp(&next, job, sizeof next) == 0;
    run->count += fits;
    return fits;
}

static rk_status add_small_tlas(build_call *call, const rk_moving_job *job)
{
    rk_small_tlas_launch *waiting = &call->waiting;
    if (!waiting->run_count || !extend_run(&waiting->runs[waiting->run_count - 1], job)) {
        if (waiting->run_count == RK_RUNS_PER_LAUNCH)
            RK_TRY(queue_waiting(call));
        waiting->runs[waiting->run_count++] = (rk_job_run){.first = *job, .count = 1};
    }
    call->waiting_jobs++;
    return RK_OK;
}

/* Any number will do, but more than the work is wasted. */
static uint64_t threads_for(const rk_moving_job *job, uint32_t step)
{
    if (step == RK_STEP_BEGIN || step == RK_STEP_CHECK_HASHES)
        return job->geometry_count;
    /* Leaves take a thread for each slot of each child of a node. */
    return (uint64_t)job->item_count * (step == RK_STEP_LEAVES && job->kind != RK_KIND_INSTANCES ? 4 : 1);
}

static rk_status queue_steps(rk_cuda *cuda, const rk_moving_job *job, rk_fault_key *fault)
{
    bool is_tlas = job->kind == RK_KIND_INSTANCES;
    rk_step_launch launch = {*job, fault, is_tlas ? RK_STEP_BEGIN : RK_STEP_CHECK, 0};
    for (; launch.step <= RK_STEP_REFIT; launch.step++) {
        for (launch.pass = 0; launch.pass < rk_passes_of(job, launch.step); launch.pass++)
            RK_TRY(rk_cuda_launch_resident(cuda, is_tlas ? rk_tlas_step_kernel_id : rk_blas_step_kernel_id,
                                           RK_MAX(threads_for(job, launch.step), 1), &launch, cuda->stream));
    }
    return RK_OK;
}

static rk_status wait_for_job(build_call *call)
{
    rk_status status = rk_cuda_take_fault(call->cuda, call->cuda->call_fault);
    call->named = status != RK_OK;
    return status;
}

static rk_status make_tlas(build_call *call, rk_build_inputs inputs, rk_moving_job *job)
{
    rk_cuda *cuda = call->cuda;
    bool copied;
    RK_TRY(rk_place_instances(cuda, &inputs, &copied));
    job->instances = inputs.instances;
    job->layout = (uint8_t)inputs.layout;
    if (!copied)
        return job->item_count <= call->small_limit ? add_small_tlas(call, job)
                                                    : queue_steps(cuda, job, cuda->queued_fault);
    RK_TRY(queue_steps(cuda, job, cuda->call_fault));
    return wait_for_job(call);
}

static rk_status update_blas(build_call *call, const rk_placed_geometries *placed, const rk_moving_job *job)
{
    rk_cuda *cuda = call->cuda;
    rk_geometry_launch launch = {.job = *job,
                                 .fault = placed->copied ? cuda->call_fault : cuda->queued_fault};
    do {
        launch.count = RK_MIN(job->geometry_count - launch.first, (uint32_t)RK_GEOMETRIES_PER_LAUNCH);
        for (uint32_t i = 0; i < launch.count; i++) {
            launch.meshes[i] = placed->meshes[launch.first + i];
            launch.sources[i] = rk_describe_source(&placed->inputs.geometries[launch.first + i]);
        }
        RK_TRY(rk_cuda_launch(cuda, rk_geometry_kernel_id, 1, &launch, cuda->stream));
        launch.first += launch.count;
    } while (launch.first < job->geometry_count);
    RK_TRY(queue_steps(cuda, job, launch.fault));
    return placed->copied ? wait_for_job(call) : RK_OK;
}

static rk_status build_blas(rk_cuda *cuda, const rk_build_inputs *inputs, void *result)
{
    rk_prebuild_info need;
    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(rk_measure_build(inputs, &need));
    char *memory = rk_allocate(cuda->ctx, need.result_size + need.scratch_size);
    if (!memory)
        return RK_OUT_OF_MEMORY;
    rk_build_desc on_host = {.inputs = *inputs,
                             .result = {memory, need.result_size},
                             .scratch = {memory + need.result_size, need.scratch_size}};
    rk_status status = rk_build_one(cuda->ctx, &on_host, (rk_build_options){0});
    if (status == RK_OK)
        status = rk_cuda_transfer(cuda, result, memory, ((const rk_accel *)memory)->size);
    rk_release(cuda->ctx, memory);
    return status;
}

static rk_status make_blas(build_call *call, const rk_build_inputs *inputs, const rk_moving_job *job)
{
    rk_placed_geometries placed;
    rk_status status = rk_place_geometries(call->cuda, inputs,
                                           job->source ? RK_WANTED_ON_DEVICE : RK_WANTED_ON_HOST, &placed);
    if (status == RK_OK)
        status = job->source ? update_blas(call, &placed, job)
                             : build_blas(call->cuda, &placed.inputs, job->result);
    rk_release_geometries(call->cuda, &placed);
    return status;
}

/* The size of an update's source is known only on the device, which checks the rest. */
static rk_status check_memory(rk_cuda *cuda, const rk_build_desc *desc, const rk_prebuild_info *need)
{
    uint64_t scratch_size = desc->source ? need->update_scratch_size : need->scratch_size;
    RK_TRY(rk_check_build_buffers(desc, desc->source ? RK_ROOT_AT : need->result_size, scratch_size));
    RK_TRY(rk_cuda_require_visible(cuda, desc->result.data, desc->result.size, "result"));
    RK_TRY(rk_cuda_require_visible(cuda, desc->scratch.data, scratch_size, "scratch"));
    if (!desc->source)
        return RK_OK;
    RK_TRY(rk_check_pointer(desc->source, RK_ALIGNMENT, "source"));
    return rk_cuda_require_visible(cuda, desc->source, RK_ROOT_AT, "source");
}

static rk_status build_one(build_call *call, const rk_build_desc *desc, uint32_t index)
{
    rk_build_shape shape;
    rk_prebuild_info need;
    RK_TRY(rk_check_inputs(&desc->inputs, &shape));
    RK_TRY(rk_check_update_has_source(desc));
    RK_TRY(rk_cuda_measure_build(&desc->inputs, &need));
    RK_TRY(check_memory(call->cuda, desc, &need));
    rk_moving_job job = job_of(&shape, need.result_size);
    job.source = desc->source;
    job.result = desc->result.data;
    job.scratch = desc->scratch.data;
    job.result_size = desc->source ? desc->result.size : need.result_size;
    job.index = index;
    return shape.kind == RK_KIND_INSTANCES ? make_tlas(call, desc->inputs, &job)
                                           : make_blas(call, &desc->inputs, &job);
}

static rk_status build_all(rk_cuda *cuda, const rk_build_desc *descs, size_t count, size_t *failed)
{
    build_call call = {.cuda = cuda,
                       .small_limit = RK_MIN(count * SMALL_INSTANCES_PER_BUILD, (size_t)MOST_SMALL_INSTANCES),
                       .waiting.fault = cuda->queued_fault};
    for (size_t i = 0; i < count; i++) {
        rk_status status = build_one(&call, &descs[i], (uint32_t)i);
        if (status != RK_OK) {
            *failed = call.named ? count : i;
            RK_TRY(queue_waiting(&call));
            return status;
        }
    }
    return queue_waiting(&call);
}

rk_status rk_cuda_build(rk_cuda *cuda, const rk_build_desc *descs, size_t count, size_t *failed)
{
    *failed = count;
    if (count > MAX_BUILDS)
        return RK_FAIL(RK_LIMIT, "there are %zu builds; the limit for one call is %d", count, MAX_BUILDS);
    return RK_IN_CUDA(cuda, build_all(cuda, descs, count, failed));
}
