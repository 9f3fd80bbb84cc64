#include "cuda/transfer.h"

#include "base/tasks.h"
#include "cuda/memory.h"

enum {
    SLOT_SIZE = 8 << 20,
    TASK_SIZE = 256 << 10,
    DIRECT_LIMIT = 64 << 10 /* the driver's own staging is quicker for a copy this small */
};

typedef struct {
    char *destination;
    const char *source;
    size_t size;
} host_copy;

static rk_status copy_part(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const host_copy *copy = argument;
    size_t at = index * TASK_SIZE;
    memcpy(copy->destination + at, copy->source + at, RK_MIN(copy->size - at, (size_t)TASK_SIZE));
    return RK_OK;
}

static rk_status copy_on_host(rk_cuda *cuda, host_copy copy)
{
    return rk_parallel_for(cuda->ctx, (rk_loop){.count = rk_divide_up(copy.size, TASK_SIZE)}, copy_part,
                           &copy);
}

static rk_status unload(rk_cuda *cuda, rk_staging_slot *slot)
{
    host_copy copy = {slot->unload_to, slot->memory, slot->unload_size};
    slot->unload_to = NULL;
    RK_TRY(RK_CU(cuda, cuEventSynchronize, slot->event));
    return copy.destination ? copy_on_host(cuda, copy) : RK_OK;
}

static rk_status next_slot(rk_cuda *cuda, rk_staging_slot **out)
{
    rk_staging_slot *slot = &cuda->slots[cuda->next_slot++ % RK_STAGING_SLOTS];
    *out = slot;
    if (!slot->event)
        RK_TRY(RK_CU(cuda, cuEventCreate, &slot->event, RK_CU_EVENT_DISABLE_TIMING));
    if (!slot->memory)
        RK_TRY(RK_CU(cuda, cuMemHostAlloc, (void **)&slot->memory, SLOT_SIZE, 0));
    return unload(cuda, slot);
}

static rk_status stage_piece(rk_cuda *cuda, host_copy piece, bool to_device, void *stream)
{
    rk_staging_slot *slot;
    RK_TRY(next_slot(cuda, &slot));
    if (to_device) {
        RK_TRY(copy_on_host(cuda, (host_copy){slot->memory, piece.source, piece.size}));
        RK_TRY(RK_CU(cuda, cuMemcpyAsync, piece.destination, slot->memory, piece.size, stream));
    } else {
        RK_TRY(RK_CU(cuda, cuMemcpyAsync, slot->memory, piece.source, piece.size, stream));
        slot->unload_to = piece.destination;
        slot->unload_size = piece.size;
    }
    return RK_CU(cuda, cuEventRecord, slot->event, stream);
}

rk_status rk_cuda_queue_transfer(rk_cuda *cuda, void *destination, const void *source, uint64_t size,
                                 void *stream)
{
    if (!size)
        return RK_OK;
    rk_memory_kind to, from;
    RK_TRY(rk_cuda_locate(cuda, destination, size, "the destination", &to));
    RK_TRY(rk_cuda_locate(cuda, source, size, "the source", &from));
    bool upload = to == RK_MEMORY_DEVICE && from == RK_MEMORY_PAGEABLE;
    bool download = to == RK_MEMORY_PAGEABLE && from == RK_MEMORY_DEVICE;
    if (size <= DIRECT_LIMIT || !(upload || download))
        return RK_CU(cuda, cuMemcpyAsync, destination, source, size, stream);
    for (uint64_t at = 0; at < size; at += SLOT_SIZE) {
        host_copy piece = {(char *)destination + at, (const char *)source + at,
                           RK_MIN(size - at, (uint64_t)SLOT_SIZE)};
        RK_TRY(stage_piece(cuda, piece, upload, stream));
    }
    return RK_OK;
}

rk_status rk_cuda_finish_transfers(rk_cuda *cuda, rk_status so_far)
{
    for (uint32_t i = 0; i < RK_STAGING_SLOTS; i++) {
        rk_staging_slot *slot = &cuda->slots[(cuda->next_slot + i) % RK_STAGING_SLOTS];
        if (slot->unload_to && so_far == RK_OK)
            so_far = unload(cuda, slot);
        slot->unload_to = NULL;
    }
    cuda->next_slot = 0;
    for (int i = 0; i <= RK_SIDE_STREAMS; i++) {
        int result =
            cuda->driver.cuStreamSynchronize(i < RK_SIDE_STREAMS ? cuda->side_streams[i] : cuda->stream);
        if (so_far == RK_OK)
            so_far = rk_driver_status(&cuda->driver, result, "cuStreamSynchronize");
    }
    return so_far;
}

rk_status rk_cuda_transfer(rk_cuda *cuda, void *destination, const void *source, uint64_t size)
{
    RK_TRY(rk_cuda_wait(cuda));
    return rk_cuda_finish_transfers(cuda,
                                    rk_cuda_queue_transfer(cuda, destination, source, size, cuda->stream));
}

void rk_cuda_release_staging(rk_cuda *cuda)
{
    for (int i = 0; i < RK_STAGING_SLOTS; i++) {
        if (cuda->slots[i].memory)
            cuda->driver.cuMemFreeHost(cuda->slots[i].memory);
        if (cuda->slots[i].event)
            cuda->driver.cuEventDestroy_v2(cuda->slots[i].event);
    }
}
