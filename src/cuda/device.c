#include "cuda/device.h"

#include "cuda/memory.h"
#include "cuda/trace.h"
#include "cuda/transfer.h"
#include "cuda/verify.h"

#include <inttypes.h>

enum { LEAST_CAPABILITY = 75, COUNTERS_PER_RING = 1 << 16 };

rk_status rk_cuda_enter(rk_cuda *cuda)
{
    rk_lock_acquire(&cuda->lock);
    memset(cuda->seen, 0, sizeof cuda->seen);
    rk_status status = RK_CU(cuda, cuCtxPushCurrent_v2, cuda->context);
    if (status != RK_OK)
        rk_lock_release(&cuda->lock);
    return status;
}

rk_status rk_cuda_leave(rk_cuda *cuda, rk_status status)
{
    void *popped;
    cuda->driver.cuCtxPopCurrent_v2(&popped);
    rk_lock_release(&cuda->lock);
    return status;
}

rk_status rk_cuda_launch(rk_cuda *cuda, rk_kernel kernel, uint64_t blocks, void *arguments, void *stream)
{
    const rk_loaded_kernel *loaded = &cuda->kernels[kernel];
    if (blocks > INT32_MAX)
        return RK_FAIL(RK_LIMIT, "%" PRIu64 " blocks are more than one CUDA launch holds", blocks);
    if (!blocks)
        return RK_OK;
    return RK_CU(cuda, cuLaunchKernel, loaded->function, (unsigned)blocks, 1, 1, loaded->block_size, 1, 1, 0,
                 stream, &arguments, NULL);
}

uint64_t rk_cuda_blocks_for(const rk_cuda *cuda, rk_kernel kernel, uint64_t count)
{
    return rk_divide_up(count, cuda->kernels[kernel].block_size);
}

rk_status rk_cuda_launch_for(rk_cuda *cuda, rk_kernel kernel, uint64_t count, void *arguments, void *stream)
{
    return rk_cuda_launch(cuda, kernel, rk_cuda_blocks_for(cuda, kernel, count), arguments, stream);
}

rk_status rk_cuda_launch_resident(rk_cuda *cuda, rk_kernel kernel, uint64_t count, void *arguments,
                                  void *stream)
{
    uint64_t blocks = rk_cuda_blocks_for(cuda, kernel, count);
    return rk_cuda_launch(cuda, kernel, RK_MIN(blocks, cuda->kernels[kernel].resident_blocks), arguments,
                          stream);
}

/* A graph keeps its counters for good, so graphs have a ring of their own. Two launches could meet only if
 * they were queued, or captured, a whole ring apart and then ran at the same moment. */
rk_status rk_cuda_next_counter(rk_cuda *cuda, void *stream, rk_work_counter **out)
{
    int capturing = 0;
    RK_TRY(RK_CU(cuda, cuStreamIsCapturing, stream, &capturing));
    uint32_t ring = capturing != 0;
    *out = cuda->counters + ring * COUNTERS_PER_RING + cuda->counters_used[ring]++ % COUNTERS_PER_RING;
    return RK_OK;
}

rk_status rk_cuda_refuse_capture(rk_cuda *cuda)
{
    int capturing = 0;
    RK_TRY(RK_CU(cuda, cuStreamIsCapturing, cuda->stream, &capturing));
    if (capturing)
        return RK_FAIL(RK_BAD_STATE, "this call must wait for the GPU, so a CUDA graph cannot capture it");
    return RK_OK;
}

rk_status rk_cuda_wait(rk_cuda *cuda)
{
    RK_TRY(rk_cuda_refuse_capture(cuda));
    return RK_CU(cuda, cuStreamSynchronize, cuda->stream);
}

static rk_status clear_faults(rk_cuda *cuda, rk_fault_key *faults, size_t count)
{
    RK_TRY(RK_CU(cuda, cuMemsetD8Async, faults, 0xFF, count * sizeof *faults, cuda->stream));
    return rk_cuda_wait(cuda);
}

rk_status rk_cuda_take_fault(rk_cuda *cuda, rk_fault_key *fault)
{
    rk_fault_key key;
    RK_TRY(rk_cuda_transfer(cuda, &key, fault, sizeof key));
    if (key != RK_NO_FAULT)
        RK_TRY(clear_faults(cuda, fault, 1));
    return rk_fault_status(key);
}

typedef struct {
    const char *name, *file;
} kernel_name;

static rk_status load_kernel(rk_cuda *cuda, rk_loaded_kernel *kernel, kernel_name wanted, int multiprocessors)
{
    size_t module = 0;
    while (rk_cuda_images[module + 1] && strcmp(rk_cuda_images_names[module], wanted.file) != 0)
        module++;
    RK_TRY(RK_CU(cuda, cuModuleGetFunction, &kernel->function, cuda->modules[module], wanted.name));
    int threads = 0, blocks = 0;
    RK_TRY(RK_CU(cuda, cuFuncGetAttribute, &threads, RK_CU_FUNCTION_MAX_THREADS, kernel->function));
    RK_TRY(RK_CU(cuda, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, kernel->function, threads, 0));
    kernel->block_size = (uint32_t)threads;
    kernel->resident_blocks = (uint32_t)(RK_MAX(blocks, 1) * multiprocessors);
    return RK_OK;
}

/* All at once, since loading one later would wait for the GPU. */
static rk_status load_kernels(rk_cuda *cuda)
{
#define NAME(name, file) {#name, #file},
    static const kernel_name names[] = {RK_KERNELS(NAME)};
#undef NAME
    int multiprocessors = 0;
    RK_TRY(RK_CU(cuda, cuDeviceGetAttribute, &multiprocessors, RK_CU_DEVICE_MULTIPROCESSORS, cuda->device));
    for (size_t i = 0; rk_cuda_images[i]; i++)
        RK_TRY(RK_CU(cuda, cuModuleLoadData, &cuda->modules[i], rk_cuda_images[i]));
    for (size_t k = 0; k < RK_KERNEL_COUNT; k++)
        RK_TRY(load_kernel(cuda, &cuda->kernels[k], names[k], multiprocessors));
    return RK_OK;
}

static rk_status identify_device(rk_cuda *cuda)
{
    int major = 0, minor = 0;
    RK_TRY(RK_CU(cuda, cuCtxGetDevice, &cuda->device));
    RK_TRY(RK_CU(cuda, cuDeviceGetName, cuda->name, sizeof cuda->name, cuda->device));
    RK_TRY(RK_CU(cuda, cuDeviceGetAttribute, &major, RK_CU_DEVICE_CAPABILITY_MAJOR, cuda->device));
    RK_TRY(RK_CU(cuda, cuDeviceGetAttribute, &minor, RK_CU_DEVICE_CAPABILITY_MINOR, cuda->device));
    cuda->architecture = (uint32_t)(10 * major + minor);
    if (cuda->architecture < LEAST_CAPABILITY)
        return RK_FAIL(RK_UNSUPPORTED, "%s has compute capability %d.%d; raykiln needs 7.5 or later",
                       cuda->name, major, minor);
    return RK_OK;
}

static rk_status prepare(rk_cuda *cuda)
{
    RK_TRY(identify_device(cuda));
    RK_TRY(load_kernels(cuda));
    for (int i = 0; i < RK_SIDE_STREAMS; i++)
        RK_TRY(RK_CU(cuda, cuStreamCreate, &cuda->side_streams[i], RK_CU_STREAM_NON_BLOCKING));
    size_t counters_size = RK_COUNT_OF(cuda->counters_used) * COUNTERS_PER_RING * sizeof(rk_work_counter);
    RK_TRY(rk_cuda_take_memory(cuda, counters_size, (void **)&cuda->counters));
    RK_TRY(RK_CU(cuda, cuMemsetD8Async, cuda->counters, 0, counters_size, cuda->stream));
    RK_TRY(rk_cuda_take_memory(cuda, sizeof(rk_device_blob), (void **)&cuda->lone_blob));
    void *faults;
    RK_TRY(rk_cuda_take_memory(cuda, 2 * sizeof(rk_fault_key), &faults));
    cuda->queued_fault = faults;
    cuda->call_fault = cuda->queued_fault + 1;
    return clear_faults(cuda, faults, 2);
}

static rk_status retain_primary_context(rk_cuda *cuda, uint32_t ordinal)
{
    int count = 0;
    RK_TRY(RK_CU(cuda, cuDeviceGetCount, &count));
    if (ordinal >= (uint32_t)count)
        return RK_FAIL(RK_UNSUPPORTED, "there is no CUDA device %u: the driver has %d", ordinal, count);
    RK_TRY(RK_CU(cuda, cuDeviceGet, &cuda->device, (int)ordinal));
    RK_TRY(RK_CU(cuda, cuDevicePrimaryCtxRetain, &cuda->context, cuda->device));
    cuda->retained = true;
    return RK_OK;
}

static void release_device_objects(rk_cuda *cuda)
{
    rk_cuda_release_staging(cuda);
    rk_cuda_give_back(cuda, cuda->scratch.data);
    rk_cuda_give_back(cuda, cuda->queued_fault);
    rk_cuda_give_back(cuda, cuda->counters);
    rk_cuda_give_back(cuda, cuda->lone_blob);
    for (int i = 0; i < RK_SIDE_STREAMS && cuda->side_streams[i]; i++)
        cuda->driver.cuStreamDestroy_v2(cuda->side_streams[i]);
    for (int i = 0; i < RK_KERNEL_COUNT && cuda->modules[i]; i++)
        cuda->driver.cuModuleUnload(cuda->modules[i]);
}

static void detach(rk_cuda *cuda)
{
    if (cuda->context && rk_cuda_enter(cuda) == RK_OK) {
        release_device_objects(cuda);
        rk_cuda_leave(cuda, RK_OK);
    }
    if (cuda->retained)
        cuda->driver.cuDevicePrimaryCtxRelease_v2(cuda->device);
    rk_release(cuda->ctx, cuda);
}

rk_status rk_cuda_attach(rk_context *ctx, const rk_cuda_desc *desc)
{
    if (!rk_cuda_images[0])
        return RK_FAIL(RK_UNSUPPORTED, "this raykiln was built without CUDA kernels, which need nvcc");
    rk_cuda *cuda = rk_allocate(ctx, sizeof *cuda);
    if (!cuda)
        return RK_OUT_OF_MEMORY;
    *cuda = (rk_cuda){.ctx = ctx, .stream = desc->stream};
    cuda->lock = (rk_lock)RK_LOCK_INIT;
    ctx->cuda = cuda;
    ctx->detach_cuda = detach;

    RK_TRY(rk_driver_open(&cuda->driver));
    cuda->context = desc->context;
    if (!cuda->context)
        RK_TRY(retain_primary_context(cuda, desc->device));
    RK_TRY(rk_cuda_enter(cuda));
    return rk_cuda_leave(cuda, prepare(cuda));
}
