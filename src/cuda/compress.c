#include "cuda/compress.h"

#include "codec/codec.h"
#include "cuda/copy.h"
#include "cuda/memory.h"
#include "cuda/transfer.h"
#include "cuda/unpack_launch.h"

static rk_status compress_copy(rk_cuda *cuda, rk_buffer destination, const rk_accel *copy,
                               rk_compress_options options, uint64_t *size)
{
    rk_buffer packed = {rk_allocate(cuda->ctx, destination.size), destination.size};
    if (!packed.data)
        return RK_OUT_OF_MEMORY;
    rk_status status =
        rk_pack_structure(cuda->ctx, (rk_loop){.stage = "compress"}, packed, copy, options, size);
    if (status == RK_OK)
        status = RK_IN_CUDA(cuda, rk_cuda_transfer(cuda, destination.data, packed.data, *size));
    rk_release(cuda->ctx, packed.data);
    return status;
}

rk_status rk_cuda_compress(rk_cuda *cuda, rk_buffer destination, const rk_accel *source,
                           rk_compress_options options, uint64_t *size)
{
    rk_accel header, *copy;
    RK_TRY(rk_cuda_read_header(cuda, source, "source", &header));
    RK_TRY(rk_fit_compress_destination(&destination, source, &header));
    RK_TRY(rk_cuda_download(cuda, source, "source", &copy));
    rk_status status = compress_copy(cuda, destination, copy, options, size);
    rk_release(cuda->ctx, copy);
    return status;
}

/* Takes the context's scratch memory for every array of a launch. */
static rk_status prepare_launch(rk_cuda *cuda, uint32_t count, bool with_headers, rk_unpack_launch *launch)
{
    size_t per_item =
        sizeof *launch->items + sizeof *launch->blobs + sizeof *launch->runs + sizeof *launch->statuses;
    uint64_t headers_size = with_headers ? count * sizeof *launch->headers : 0;
    char *scratch;
    RK_TRY(rk_cuda_scratch(cuda, headers_size + sizeof *launch->counters + count * per_item, &scratch));
    *launch = (rk_unpack_launch){.headers = with_headers ? (rk_accel *)scratch : NULL,
                                 .count = count,
                                 .counters = (rk_unpack_counters *)(scratch + headers_size),
                                 .fault = cuda->call_fault};
    launch->items = (const rk_decompress_item *)(launch->counters + 1);
    launch->blobs = (rk_device_blob *)(launch->items + count);
    launch->runs = (rk_chunk_run *)(launch->blobs + count);
    launch->statuses = (uint32_t *)(launch->runs + count);
    return RK_OK;
}

static rk_status queue_unpacking(rk_cuda *cuda, rk_unpack_launch launch, uint32_t first, uint32_t end)
{
    launch.items += first;
    launch.blobs += first;
    launch.statuses += first;
    launch.count = end - first;
    RK_TRY(RK_CU(cuda, cuMemsetD8Async, launch.counters, 0, sizeof *launch.counters, cuda->stream));
    RK_TRY(rk_cuda_launch_for(cuda, rk_plan_unpacking_kernel_id, launch.count, &launch, cuda->stream));
    return rk_cuda_launch_resident(cuda, rk_unpack_kernel_id, UINT64_MAX, &launch, cuda->stream);
}

static rk_status queue_statuses(rk_cuda *cuda, rk_unpack_launch *launch, uint32_t *statuses)
{
    RK_TRY(rk_cuda_queue_verify(cuda, launch->blobs, launch->count, cuda->stream));
    RK_TRY(rk_cuda_launch_for(cuda, rk_finish_unpacking_kernel_id, launch->count, launch, cuda->stream));
    return rk_cuda_queue_transfer(cuda, statuses, launch->statuses, launch->count * sizeof *statuses,
                                  cuda->stream);
}

/* A null pointer is left for the kernel to give its item a status. */
static rk_status check_visible(rk_cuda *cuda, const rk_decompress_item *item)
{
    if (item->source)
        RK_TRY(rk_cuda_require_visible(cuda, item->source, item->source_size, "source"));
    if (item->destination.data)
        RK_TRY(rk_cuda_require_visible(cuda, item->destination.data, item->destination.size, "destination"));
    return RK_OK;
}

/* Only items in host memory can have their pointers checked. */
static rk_status send_items(rk_cuda *cuda, const rk_decompress_item *items, rk_unpack_launch *launch)
{
    rk_memory_kind kind;
    uint64_t size = launch->count * sizeof *items;
    RK_TRY(rk_cuda_locate(cuda, items, size, "items", &kind));
    if (kind == RK_MEMORY_DEVICE) {
        launch->items = items;
        return RK_OK;
    }
    for (uint32_t i = 0; i < launch->count; i++) {
        rk_status status = check_visible(cuda, &items[i]);
        if (status != RK_OK)
            return RK_FAIL(status, "item %u: %s", i, rk_last_error());
    }
    return rk_cuda_queue_transfer(cuda, (void *)launch->items, items, size, cuda->stream);
}

static rk_status queue_batch(rk_cuda *cuda, const rk_decompress_item *items, uint32_t count,
                             uint32_t *statuses)
{
    rk_unpack_launch launch;
    RK_TRY(prepare_launch(cuda, count, false, &launch));
    RK_TRY(send_items(cuda, items, &launch));
    RK_TRY(queue_unpacking(cuda, launch, 0, count));
    return queue_statuses(cuda, &launch, statuses);
}

static rk_status decompress(rk_cuda *cuda, const rk_decompress_item *items, uint32_t count,
                            uint32_t *statuses)
{
    rk_memory_kind kind;
    RK_TRY(rk_cuda_locate(cuda, statuses, count * sizeof *statuses, "statuses", &kind));
    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(rk_cuda_finish_transfers(cuda, queue_batch(cuda, items, count, statuses)));
    return rk_cuda_take_fault(cuda, cuda->call_fault);
}

rk_status rk_cuda_decompress(rk_cuda *cuda, const rk_decompress_item *items, uint32_t count,
                             uint32_t *statuses)
{
    return RK_IN_CUDA(cuda, decompress(cuda, items, count, statuses));
}

static rk_status queue_unsent(rk_cuda *cuda, const rk_unsent_batch *batch)
{
    enum { LEAST_GROUP_SIZE = 8 << 20 };
    const rk_decompress_item *items = batch->items;
    rk_unpack_launch launch;
    RK_TRY(prepare_launch(cuda, batch->count, true, &launch));
    RK_TRY(rk_cuda_queue_transfer(cuda, (void *)launch.items, items, batch->count * sizeof *items,
                                  cuda->stream));
    for (uint32_t first = 0, last = 0; last < batch->count; last++) {
        const char *start = items[first].source;
        uint64_t size = (uint64_t)((const char *)items[last].source - start) + items[last].source_size;
        if (size < LEAST_GROUP_SIZE && last + 1 < batch->count)
            continue;
        RK_TRY(rk_cuda_queue_transfer(cuda, (void *)start, batch->bytes + (start - batch->device_bytes), size,
                                      cuda->stream));
        RK_TRY(queue_unpacking(cuda, launch, first, last + 1));
        first = last + 1;
    }
    launch.fault = NULL;
    RK_TRY(queue_statuses(cuda, &launch, batch->statuses));
    return rk_cuda_queue_transfer(cuda, batch->headers, launch.headers, batch->count * sizeof *batch->headers,
                                  cuda->stream);
}

static rk_status send_and_decompress(rk_cuda *cuda, const rk_unsent_batch *batch)
{
    RK_TRY(rk_cuda_wait(cuda));
    return rk_cuda_finish_transfers(cuda, queue_unsent(cuda, batch));
}

rk_status rk_cuda_send_and_decompress(rk_cuda *cuda, const rk_unsent_batch *batch)
{
    return RK_IN_CUDA(cuda, send_and_decompress(cuda, batch));
}
