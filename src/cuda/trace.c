/* Arrays in device memory are traced where they are. Those in host memory pass through scratch memory in
 * chunks, on two streams by turns, so that one chunk's transfers overlap another's kernel. */
#include "cuda/trace.h"

#include "cuda/memory.h"
#include "cuda/transfer.h"
#include "format/outputs.h"

enum {
    MAX_ARRAYS = 16,
    MAX_LAUNCH_RAYS = 1 << 30,
    CHUNK_BYTES = 14 << 20,
    LEAST_STRIP_SHIFT = 5,
    MOST_STRIP_SHIFT = 8,
    STRIPS_PER_BLOCK = 16 /* if there are rays enough, so that blocks get work that is alike */
};

/* One of the caller's arrays. */
typedef struct {
    const char *name;
    size_t field_at; /* of its pointer, in an rk_batch */
    uint32_t alignment;
    bool output;
    uint64_t stride; /* bytes for each ray; 0 if all rays share the array */
    uint64_t size;
    char *data;
    uint64_t staged_at; /* in scratch memory, or in a chunk's part of it */
} array;

typedef struct {
    rk_cuda *cuda;
    const rk_batch *batch;
    array on_host[MAX_ARRAYS];
    uint32_t host_count;
    size_t chunk_rays;
    uint64_t shared_size, chunk_size;
    char *scratch;
} trace_call;

static rk_status launch_stream(rk_cuda *cuda, rk_kernel kernel, rk_trace_launch *launch, void *stream)
{
    uint64_t blocks = rk_cuda_blocks_for(cuda, kernel, launch->count);
    blocks = RK_MIN(blocks, cuda->kernels[kernel].resident_blocks);
    launch->strip_shift = MOST_STRIP_SHIFT;
    while (launch->strip_shift > LEAST_STRIP_SHIFT &&
           launch->count >> launch->strip_shift < blocks * STRIPS_PER_BLOCK)
        launch->strip_shift--;
    return rk_cuda_launch(cuda, kernel, blocks, launch, stream);
}

static rk_status launch_search(rk_cuda *cuda, rk_trace_launch *launch, void *stream)
{
    const rk_batch *batch = &launch->batch;
    if (batch->query == RK_QUERY_ALL || batch->options.outputs.costs)
        return rk_cuda_launch_for(cuda, rk_walk_kernel_id, launch->count, launch, stream);
    bool closest = batch->query == RK_QUERY_CLOSEST;
    if (!batch->options.roots)
        RK_TRY(launch_stream(cuda, closest ? rk_closest_flat_kernel_id : rk_occluded_flat_kernel_id, launch,
                             stream));
    return launch_stream(cuda, closest ? rk_closest_instanced_kernel_id : rk_occluded_instanced_kernel_id,
                         launch, stream);
}

static rk_status launch_part(rk_cuda *cuda, rk_trace_launch *launch, void *stream)
{
    const rk_batch *batch = &launch->batch;
    const rk_hit_outputs *outputs = &batch->options.outputs;
    launch->leave_raw = batch->query == RK_QUERY_ALL || rk_wants_geometry(outputs) || outputs->instance_ids;
    launch->has_rules = rk_batch_has_rules(batch);
    RK_TRY(launch_search(cuda, launch, stream));
    uint64_t unfinished = launch->leave_raw ? (uint64_t)launch->count * batch->hits_per_ray : 0;
    return rk_cuda_launch_for(cuda, rk_outputs_kernel_id, unfinished, launch, stream);
}

static rk_status queue_device_batch(rk_cuda *cuda, const rk_batch *batch)
{
    rk_trace_launch launch = {.batch = *batch, .fault = cuda->queued_fault};
    for (; launch.first < batch->count; launch.first += launch.count) {
        launch.count = (uint32_t)RK_MIN(batch->count - launch.first, (size_t)MAX_LAUNCH_RAYS);
        RK_TRY(launch_part(cuda, &launch, cuda->stream));
    }
    return RK_OK;
}

static rk_status check_root(rk_cuda *cuda, const rk_accel *root)
{
    return root ? rk_cuda_require_visible(cuda, root, RK_ROOT_AT + sizeof(rk_node), "the root") : RK_OK;
}

static rk_status note_array(trace_call *call, array given)
{
    memcpy((void *)&given.data, (const char *)call->batch + given.field_at, sizeof given.data);
    if (given.data && given.stride && __builtin_mul_overflow(given.stride, call->batch->count, &given.size))
        return RK_FAIL(RK_LIMIT, "%s is larger than memory", given.name);
    if (!given.data || !given.size)
        return RK_OK;
    rk_memory_kind kind;
    RK_TRY(rk_cuda_locate(call->cuda, given.data, given.size, given.name, &kind));
    if (kind != RK_MEMORY_DEVICE)
        call->on_host[call->host_count++] = given;
    else if (!rk_is_aligned(given.data, given.alignment))
        return RK_FAIL(RK_MISALIGNED, "%s is not aligned to %u bytes", given.name, given.alignment);
    if (kind != RK_MEMORY_DEVICE && given.field_at == offsetof(rk_batch, options.roots))
        for (size_t i = 0; i < given.size / sizeof(void *); i++)
            RK_TRY(check_root(call->cuda, call->batch->options.roots[i]));
    return RK_OK;
}

static rk_status find_host_arrays(trace_call *call)
{
    const rk_batch *batch = call->batch;
    const rk_trace_options *options = &batch->options;
    uint32_t real = batch->float64 ? sizeof(double) : sizeof(float);
    uint64_t hits = batch->hits_per_ray, ray = 8 * real;
    uint64_t groups = options->group_size ? rk_divide_up(batch->count, options->group_size) : 0;
    uint64_t pattern = options->poses ? ray * RK_MIN(options->group_size, batch->count) : 0;
#define INPUT(field, align) .name = #field, .field_at = offsetof(rk_batch, field), .alignment = (align)
#define OUTPUT(field, align) INPUT(field, align), .output = true
    const array arrays[] = {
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
#undef INPUT
#undef OUTPUT
    _Static_assert(RK_COUNT_OF(arrays) <= MAX_ARRAYS, "");
    for (size_t i = 0; i < RK_COUNT_OF(arrays); i++)
        RK_TRY(note_array(call, arrays[i]));
    return RK_OK;
}

static rk_status plan_chunks(trace_call *call)
{
    uint64_t ray_bytes = 0;
    for (uint32_t i = 0; i < call->host_count; i++)
        ray_bytes += call->on_host[i].stride;
    size_t fitting = ray_bytes ? RK_MAX(CHUNK_BYTES / ray_bytes, 1) : MAX_LAUNCH_RAYS;
    call->chunk_rays = RK_MIN(fitting, call->batch->count);
    for (uint32_t i = 0; i < call->host_count; i++) {
        array *a = &call->on_host[i];
        uint64_t *used = a->stride ? &call->chunk_size : &call->shared_size;
        a->staged_at = *used;
        *used += rk_align_up(a->stride ? a->stride * call->chunk_rays : a->size, RK_ALIGNMENT);
    }
    return rk_cuda_scratch(call->cuda, call->shared_size + RK_SIDE_STREAMS * call->chunk_size,
                           &call->scratch);
}

static char *staged_copy(const trace_call *call, const array *a, uint32_t side)
{
    return call->scratch + a->staged_at + (a->stride ? call->shared_size + side * call->chunk_size : 0);
}

static rk_status transfer_chunk(const trace_call *call, const rk_trace_launch *launch, uint32_t side,
                                bool outputs)
{
    for (uint32_t i = 0; i < call->host_count; i++) {
        const array *a = &call->on_host[i];
        char *host = a->data + launch->first * a->stride, *device = staged_copy(call, a, side);
        if (a->output == outputs)
            RK_TRY(rk_cuda_queue_transfer(call->cuda, outputs ? host : device, outputs ? device : host,
                                          launch->count * a->stride, call->cuda->side_streams[side]));
    }
    return RK_OK;
}

static rk_status queue_chunks(const trace_call *call)
{
    rk_cuda *cuda = call->cuda;
    rk_trace_launch launch = {.batch = *call->batch, .fault = cuda->call_fault};
    for (uint32_t side = 0; launch.first < call->batch->count; side = (side + 1) % RK_SIDE_STREAMS) {
        launch.count = (uint32_t)RK_MIN(call->batch->count - launch.first, call->chunk_rays);
        for (uint32_t i = 0; i < call->host_count; i++) {
            /* Kernels index by a ray's place in the whole call. */
            const array *a = &call->on_host[i];
            uintptr_t base = (uintptr_t)staged_copy(call, a, side) - launch.first * a->stride;
            memcpy((char *)&launch.batch + a->field_at, &base, sizeof base);
        }
        RK_TRY(transfer_chunk(call, &launch, side, false));
        RK_TRY(launch_part(cuda, &launch, cuda->side_streams[side]));
        RK_TRY(transfer_chunk(call, &launch, side, true));
        launch.first += launch.count;
    }
    return RK_OK;
}

static rk_status trace_batch(rk_cuda *cuda, const rk_batch *batch)
{
    if (batch->options.filter || batch->options.intersect)
        return RK_FAIL(RK_UNSUPPORTED, "a GPU cannot call filter or intersect; use raykiln/cuda_device.h");
    trace_call call = {.cuda = cuda, .batch = batch};
    if (!batch->options.roots)
        RK_TRY(check_root(cuda, batch->root));
    RK_TRY(find_host_arrays(&call));
    if (!call.host_count)
        return queue_device_batch(cuda, batch);

    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(plan_chunks(&call));
    for (uint32_t i = 0; i < call.host_count; i++)
        if (!call.on_host[i].stride)
            RK_TRY(rk_cuda_transfer(cuda, staged_copy(&call, &call.on_host[i], 0), call.on_host[i].data,
                                    call.on_host[i].size));
    RK_TRY(rk_cuda_finish_transfers(cuda, queue_chunks(&call)));
    return rk_cuda_take_fault(cuda, cuda->call_fault);
}

rk_status rk_cuda_trace(rk_cuda *cuda, const rk_batch *batch)
{
    RK_TRY(rk_cuda_enter(cuda));
    return rk_cuda_leave(cuda, trace_batch(cuda, batch));
}
