/* Arrays in device memory are used where they are. Those in host memory pass through scratch memory in
 * chunks, on two streams by turns, so that one chunk's transfers overlap another's kernel. */
#include "cuda/arrays.h"

#include "cuda/memory.h"
#include "cuda/transfer.h"

enum { MAX_LAUNCH_ITEMS = 1 << 30, CHUNK_BYTES = 14 << 20 };

typedef struct {
    rk_call_array array;
    char *data;
    uint64_t staged_at; /* in scratch memory, or in a chunk's part of it */
} host_array;

typedef struct {
    rk_cuda *cuda;
    const rk_array_call *call;
    host_array on_host[RK_MAX_CALL_ARRAYS];
    uint32_t host_count;
    size_t chunk_items;
    uint64_t shared_size, chunk_size;
    char *scratch;
} staging;

static rk_status note_array(staging *s, rk_call_array array)
{
    char *data;
    memcpy((void *)&data, (const char *)s->call->batch + array.field_at, sizeof data);
    if (data && array.stride && __builtin_mul_overflow(array.stride, s->call->count, &array.size))
        return RK_FAIL(RK_LIMIT, "%s is larger than memory", array.name);
    if (!data || !array.size)
        return RK_OK;
    rk_memory_kind kind;
    RK_TRY(rk_cuda_locate(s->cuda, data, array.size, array.name, &kind));
    if (kind != RK_MEMORY_DEVICE)
        s->on_host[s->host_count++] = (host_array){array, data, 0};
    else if (!rk_is_aligned(data, array.alignment))
        return RK_FAIL(RK_MISALIGNED, "%s is not aligned to %u bytes", array.name, array.alignment);
    return RK_OK;
}

static rk_status queue_in_place(rk_cuda *cuda, const rk_array_call *call)
{
    rk_call_part part = {.fault = cuda->queued_fault, .stream = cuda->stream};
    for (; part.first < call->count; part.first += part.count) {
        part.count = (uint32_t)RK_MIN(call->count - part.first, (size_t)MAX_LAUNCH_ITEMS);
        RK_TRY(call->launch(cuda, call->batch, part));
    }
    return RK_OK;
}

static rk_status plan_chunks(staging *s)
{
    uint64_t item_bytes = 0;
    for (uint32_t i = 0; i < s->host_count; i++)
        item_bytes += s->on_host[i].array.stride;
    size_t fitting = item_bytes ? RK_MAX(CHUNK_BYTES / item_bytes, 1) : MAX_LAUNCH_ITEMS;
    s->chunk_items = RK_MIN(fitting, s->call->count);
    for (host_array *a = s->on_host; a < s->on_host + s->host_count; a++) {
        uint64_t stride = a->array.stride, *used = stride ? &s->chunk_size : &s->shared_size;
        a->staged_at = *used;
        *used += rk_align_up(stride ? stride * s->chunk_items : a->array.size, RK_ALIGNMENT);
    }
    return rk_cuda_scratch(s->cuda, s->shared_size + RK_SIDE_STREAMS * s->chunk_size, &s->scratch);
}

static char *staged_copy(const staging *s, const host_array *a, uint32_t side)
{
    return s->scratch + a->staged_at + (a->array.stride ? s->shared_size + side * s->chunk_size : 0);
}

static rk_status transfer_chunk(const staging *s, rk_call_part part, uint32_t side, bool outputs)
{
    for (const host_array *a = s->on_host; a < s->on_host + s->host_count; a++) {
        char *host = a->data + part.first * a->array.stride, *device = staged_copy(s, a, side);
        if (a->array.output == outputs)
            RK_TRY(rk_cuda_queue_transfer(s->cuda, outputs ? host : device, outputs ? device : host,
                                          part.count * a->array.stride, part.stream));
    }
    return RK_OK;
}

static rk_status queue_chunks(const staging *s)
{
    const rk_array_call *call = s->call;
    rk_call_part part = {.fault = s->cuda->call_fault};
    for (uint32_t side = 0; part.first < call->count; side = (side + 1) % RK_SIDE_STREAMS) {
        part.count = (uint32_t)RK_MIN(call->count - part.first, s->chunk_items);
        part.stream = s->cuda->side_streams[side];
        for (const host_array *a = s->on_host; a < s->on_host + s->host_count; a++) {
            uintptr_t base = (uintptr_t)staged_copy(s, a, side) - part.first * a->array.stride;
            memcpy((char *)call->batch + a->array.field_at, &base, sizeof base);
        }
        RK_TRY(transfer_chunk(s, part, side, false));
        RK_TRY(call->launch(s->cuda, call->batch, part));
        RK_TRY(transfer_chunk(s, part, side, true));
        part.first += part.count;
    }
    return RK_OK;
}

rk_status rk_cuda_run_over_arrays(rk_cuda *cuda, const rk_array_call *call)
{
    staging s = {.cuda = cuda, .call = call};
    for (size_t i = 0; i < call->array_count; i++)
        RK_TRY(note_array(&s, call->arrays[i]));
    if (!s.host_count)
        return queue_in_place(cuda, call);

    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(plan_chunks(&s));
    for (const host_array *a = s.on_host; a < s.on_host + s.host_count; a++)
        if (!a->array.stride)
            RK_TRY(rk_cuda_transfer(cuda, staged_copy(&s, a, 0), a->data, a->array.size));
    RK_TRY(rk_cuda_finish_transfers(cuda, queue_chunks(&s)));
    return rk_cuda_take_fault(cuda, cuda->call_fault);
}
