#include "device.h"

#include "cuda/device.h"

#include <unistd.h>

enum { BLOCK_SIZE = 256 };

/* The fat binary of pack_kernels.cu, then NULL. The build generates this. */
extern const void *const packing_images[];

static device devices[MAX_DEVICES];

static rk_status load_kernels(device *gpu)
{
    static const char *const names[PACKING_KERNELS] = {"pack_rays_kernel", "pack_columns_kernel",
                                                       "mend_flags_kernel", "place_instances_kernel",
                                                       "finish_worlds_kernel"};
    rk_cuda *cuda = gpu->ctx->cuda;
    RK_TRY(rk_cuda_enter(cuda));
    void *module;
    rk_status status = RK_CU(cuda, cuModuleLoadData, &module, packing_images[0]);
    for (int k = 0; k < PACKING_KERNELS && status == RK_OK; k++)
        status = RK_CU(cuda, cuModuleGetFunction, &gpu->kernels[k], module, names[k]);
    return rk_cuda_leave(cuda, status);
}

static rk_status start_device(device *gpu, int ordinal)
{
    *gpu = (device){.ordinal = ordinal, .process = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER};
    RK_TRY(rk_cuda_context_create(NULL, &(rk_cuda_desc){.device = (uint32_t)ordinal}, &gpu->ctx));
    rk_status status = load_kernels(gpu);
    if (status != RK_OK) {
        rk_context_destroy(gpu->ctx);
        gpu->ctx = NULL;
    }
    return status;
}

static rk_status ready_device(int ordinal)
{
    if (ordinal < 0 || ordinal >= MAX_DEVICES)
        return RK_FAIL(RK_LIMIT, "the device is %d; it must be from 0 to %d", ordinal, MAX_DEVICES - 1);
    if (!devices[ordinal].ctx)
        return start_device(&devices[ordinal], ordinal);
    if (devices[ordinal].process != getpid())
        return RK_FAIL(RK_UNSUPPORTED, "CUDA does not survive fork: start workers with the spawn method");
    return RK_OK;
}

device *find_device(int ordinal)
{
    return succeeded(ready_device(ordinal)) ? &devices[ordinal] : NULL;
}

void release_device_copies(structure *owner)
{
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        if (owner->on_device[ordinal] && devices[ordinal].process == getpid())
            rk_cuda_release(devices[ordinal].ctx, owner->on_device[ordinal]);
}

rk_status enter_device(device *gpu, void *stream)
{
    pthread_mutex_lock(&gpu->lock);
    return rk_cuda_set_stream(gpu->ctx, stream);
}

rk_status leave_device(device *gpu, rk_status status)
{
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

static rk_status copy_to_device(device *gpu, const void *data, uint64_t size, void **out)
{
    void *copy;
    RK_TRY(rk_cuda_allocate(gpu->ctx, size, &copy));
    rk_status status = rk_cuda_copy(gpu->ctx, copy, data, size);
    if (status == RK_OK)
        *out = copy;
    else
        rk_cuda_release(gpu->ctx, copy);
    return status;
}

static rk_status copy_with_parts(device *gpu, structure *owner, void **out)
{
    char *patched = rk_allocate(gpu->ctx, owner->memory.size);
    if (!patched)
        return RK_OUT_OF_MEMORY;
    memcpy(patched, owner->memory.data, owner->memory.size);
    const void **table = (const void **)(patched + owner->memory.size) - owner->part_count;
    rk_status status = RK_OK;
    for (size_t i = 0; i < owner->part_count && status == RK_OK; i++)
        if (owner->parts[i])
            status = locate_on_device(gpu, owner->parts[i], &table[i]);
    if (status == RK_OK)
        status = copy_to_device(gpu, patched, owner->memory.size, out);
    rk_release(gpu->ctx, patched);
    return status;
}

rk_status locate_on_device(device *gpu, structure *wanted, const void **out)
{
    if (wanted->device_memory) {
        *out = (const void *)wanted->roots;
        return RK_OK;
    }
    structure *owner = wanted->kind == MESH && !wanted->memory.data ? wanted->file : wanted;
    const void *data = owner->memory.data;
    uint64_t size = owner->memory.size;
    if (owner->scene)
        RK_TRY(rk_scene_get_bytes(rk_plain_scene(owner->scene), &data, &size));
    void **copy = &owner->on_device[gpu->ordinal];
    if (!*copy)
        RK_TRY(owner->part_count ? copy_with_parts(gpu, owner, copy) : copy_to_device(gpu, data, size, copy));
    *out = (const char *)*copy + (owner->scene ? (const char *)wanted->accel - (const char *)data : 0);
    return RK_OK;
}

rk_status launch_kernel(device *gpu, packing_kernel kernel, uint64_t count, void *arguments)
{
    rk_cuda *cuda = gpu->ctx->cuda;
    RK_TRY(rk_cuda_enter(cuda));
    unsigned blocks = (unsigned)rk_divide_up(RK_MAX(count, 1), BLOCK_SIZE);
    return rk_cuda_leave(cuda, RK_CU(cuda, cuLaunchKernel, gpu->kernels[kernel], blocks, 1, 1, BLOCK_SIZE, 1,
                                     1, 0, cuda->stream, &arguments, NULL));
}

/* Bad rays and points are marked in their results, so here they are no failure. */
rk_status wait_for_stream(device *gpu)
{
    rk_status status = rk_cuda_synchronize(gpu->ctx);
    return status == RK_BAD_RAY || status == RK_BAD_POINT ? RK_OK : status;
}
