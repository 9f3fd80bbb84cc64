#include "cuda/trace.h"

#include "cuda/arrays.h"
#include "cuda/memory.h"
#include "format/outputs.h"

static rk_status launch_search(rk_cuda *cuda, rk_trace_launch *launch, void *stream)
{
    const rk_batch *batch = &launch->batch;
    if (batch->query == RK_QUERY_ALL || batch->options.outputs.costs)
        return rk_cuda_launch_for(cuda, rk_walk_kernel_id, launch->count, launch, stream);
    rk_kernel kernel = batch->query == RK_QUERY_CLOSEST ? rk_closest_kernel_id : rk_occluded_kernel_id;
    RK_TRY(rk_cuda_next_counter(cuda, stream, &launch->counter));
    return rk_cuda_launch_resident(cuda, kernel, launch->count, launch, stream);
}

static rk_status launch_part(rk_cuda *cuda, const void *given, rk_call_part part)
{
    const rk_batch *batch = given;
    const rk_hit_outputs *outputs = &batch->options.outputs;
    rk_trace_launch launch = {.batch = *batch, .first = part.first, .count = part.count, .fault = part.fault};
    launch.leave_raw = batch->query == RK_QUERY_ALL || rk_wants_geometry(outputs) || outputs->instance_ids;
    launch.has_rules = rk_batch_has_rules(batch);
    RK_TRY(launch_search(cuda, &launch, part.stream));
    uint64_t unfinished = launch.leave_raw ? (uint64_t)part.count * batch->hits_per_ray : 0;
    return rk_cuda_launch_for(cuda, rk_outputs_kernel_id, unfinished, &launch, part.stream);
}

/* Those in an array in device memory cannot be checked from here. */
static rk_status check_roots(rk_cuda *cuda, const rk_accel *const *roots, size_t count)
{
    rk_memory_kind kind;
    RK_TRY(rk_cuda_locate(cuda, (const void *)roots, count * sizeof(void *), "options.roots", &kind));
    for (size_t i = 0; kind != RK_MEMORY_DEVICE && i < count; i++)
        if (roots[i])
            RK_TRY(rk_cuda_require_visible(cuda, roots[i], RK_ROOT_AT + sizeof(rk_node), "the root"));
    return RK_OK;
}

#define INPUT(field, align) RK_INPUT(rk_batch, field, align)
#define OUTPUT(field, align) RK_OUTPUT(rk_batch, field, align)

static rk_status trace_batch(rk_cuda *cuda, rk_batch batch)
{
    const rk_trace_options *options = &batch.options;
    if (options->filter || options->intersect)
        return RK_FAIL(RK_UNSUPPORTED, "a GPU cannot call filter or intersect; use raykiln/cuda_device.h");
    uint32_t real = batch.float64 ? sizeof(double) : sizeof(float);
    uint64_t hits = batch.hits_per_ray, ray = 8 * real;
    uint64_t groups = options->group_size ? rk_divide_up(batch.count, options->group_size) : 0;
    uint64_t pattern = options->poses ? ray * RK_MIN(options->group_size, batch.count) : 0;
    RK_TRY(options->roots ? check_roots(cuda, options->roots, groups) : check_roots(cuda, &batch.root, 1));
    const rk_call_array arrays[] = {
        {INPUT(rays, real), .stride = pattern ? 0 : ray, .size = pattern},
        {INPUT(options.masks, 1), .stride = 1},
        {INPUT(options.ignore, 4), .stride = sizeof(rk_ignore)},
        {INPUT(options.roots, 8), .size = groups * sizeof(void *)},
        {INPUT(options.poses, 4), .size = groups * sizeof(rk_pose)},
        {OUTPUT(hits, 4), .stride = hits * sizeof(rk_hit)},
        {OUTPUT(occluded, 1), .stride = 1},
        {OUTPUT(totals, 4), .stride = sizeof(uint32_t)},
        {OUTPUT(options.outputs.positions, real), .stride = hits * 3 * real},
        {OUTPUT(options.outputs.normals, 4), .stride = hits * 3 * sizeof(float)},
        {OUTPUT(options.outputs.offsets, 4), .stride = hits * sizeof(float)},
        {OUTPUT(options.outputs.vertices, 4), .stride = hits * 9 * sizeof(float)},
        {OUTPUT(options.outputs.front_facing, 1), .stride = hits},
        {OUTPUT(options.outputs.instance_ids, 4), .stride = hits * sizeof(uint32_t)},
        {OUTPUT(options.outputs.costs, 4), .stride = sizeof(uint32_t)},
    };
    _Static_assert(RK_COUNT_OF(arrays) <= RK_MAX_CALL_ARRAYS, "");
    return rk_cuda_run_over_arrays(
        cuda, &(rk_array_call){&batch, batch.count, arrays, RK_COUNT_OF(arrays), launch_part});
}

rk_status rk_cuda_trace(rk_cuda *cuda, const rk_batch *batch)
{
    return RK_IN_CUDA(cuda, trace_batch(cuda, *batch));
}
