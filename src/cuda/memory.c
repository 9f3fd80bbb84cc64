#include "cuda/memory.h"

#include <inttypes.h>

rk_status rk_cuda_take_memory(rk_cuda *cuda, uint64_t size, void **out)
{
    *out = NULL;
    RK_TRY(rk_cuda_refuse_capture(cuda));
    rk_status status = RK_CU(cuda, cuMemAlloc_v2, out, RK_MAX(size, 1));
    if (status == RK_OK)
        return RK_OK;
    *out = NULL;
    return RK_FAIL(status, "no device memory for %" PRIu64 " bytes: %s", size, rk_last_error());
}

void rk_cuda_give_back(rk_cuda *cuda, void *memory)
{
    memset(cuda->seen, 0, sizeof cuda->seen); /* the address may come back with another size */
    if (memory)
        cuda->driver.cuMemFree_v2(memory);
}

rk_status rk_cuda_scratch(rk_cuda *cuda, uint64_t size, char **out)
{
    if (size > cuda->scratch.size) {
        rk_cuda_give_back(cuda, cuda->scratch.data);
        cuda->scratch.size = 0;
        RK_TRY(rk_cuda_take_memory(cuda, size, &cuda->scratch.data));
        cuda->scratch.size = size;
    }
    *out = cuda->scratch.data;
    return RK_OK;
}

static bool holds(const rk_allocation *allocation, uintptr_t address)
{
    return address - allocation->start < allocation->size;
}

/* The driver knows nothing of pageable memory, and gives zeros for it. */
static rk_status find_allocation(rk_cuda *cuda, uintptr_t address, const char *name, rk_allocation *out)
{
    for (size_t i = 0; i < RK_COUNT_OF(cuda->seen); i++) {
        *out = cuda->seen[i];
        if (holds(out, address))
            return RK_OK;
    }
    static const int attributes[] = {RK_CU_POINTER_MEMORY_TYPE, RK_CU_POINTER_DEVICE_POINTER,
                                     RK_CU_POINTER_RANGE_START, RK_CU_POINTER_RANGE_SIZE};
    unsigned type = 0;
    uintptr_t on_device = 0;
    *out = (rk_allocation){0};
    void *values[] = {&type, &on_device, &out->start, &out->size};
    RK_TRY(RK_CU(cuda, cuPointerGetAttributes, RK_COUNT_OF(values), attributes, values, (void *)address));
    if (!type || (type == RK_CU_MEMORY_HOST && on_device != address))
        return RK_OK;
    if (on_device != address)
        return RK_FAIL(RK_BAD_MEMORY, "%s is in device memory that this CUDA context cannot reach", name);
    out->kind = type == RK_CU_MEMORY_HOST ? RK_MEMORY_PINNED : RK_MEMORY_DEVICE;
    cuda->seen[cuda->next_seen++ % RK_COUNT_OF(cuda->seen)] = *out;
    return RK_OK;
}

rk_status rk_cuda_locate(rk_cuda *cuda, const void *data, uint64_t size, const char *name,
                         rk_memory_kind *out)
{
    rk_allocation allocation;
    RK_TRY(find_allocation(cuda, (uintptr_t)data, name, &allocation));
    *out = allocation.kind;
    if (allocation.kind != RK_MEMORY_PAGEABLE && size > allocation.start + allocation.size - (uintptr_t)data)
        return RK_FAIL(RK_BAD_MEMORY, "%s needs %" PRIu64 " bytes, but its CUDA allocation ends after %zu",
                       name, size, allocation.start + allocation.size - (uintptr_t)data);
    return RK_OK;
}

rk_status rk_cuda_require_visible(rk_cuda *cuda, const void *data, uint64_t size, const char *name)
{
    rk_memory_kind kind;
    RK_TRY(rk_cuda_locate(cuda, data, size, name, &kind));
    if (kind == RK_MEMORY_PAGEABLE)
        return RK_FAIL(RK_BAD_MEMORY,
                       "the GPU cannot see %s: it is in neither device nor mapped pinned memory", name);
    return RK_OK;
}
