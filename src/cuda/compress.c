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
                                 .end_chunk = UINT32_MAX,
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

/* A batch on its way. This thread reads it, a side stream sends it, and the context's stream unpacks it. */
typedef struct {
    rk_cuda *cuda;
    const rk_unsent_batch *batch;
    rk_unpack_launch launch;
    void *arrival; /* an event */
    uint64_t sent; /* bytes */
} sender;

enum { PART_SIZE = 8 << 20 }; /* smaller parts do not repay waking the threads that read them */

static uint64_t start_of(const rk_unsent_batch *batch, uint32_t item)
{
    return (uint64_t)((const char *)batch->items[item].source - batch->device_bytes);
}

static uint64_t end_of(const rk_unsent_batch *batch, uint32_t item)
{
    return start_of(batch, item) + batch->items[item].source_size;
}

/* What is queued on the context's stream after this waits for the bytes up to `end`. */
static rk_status send_part(sender *s, uint64_t end)
{
    rk_cuda *cuda = s->cuda;
    RK_TRY(rk_cuda_queue_transfer(cuda, (char *)s->batch->device_bytes + s->sent, s->batch->bytes + s->sent,
                                  end - s->sent, cuda->side_streams[0]));
    s->sent = end;
    RK_TRY(RK_CU(cuda, cuEventRecord, s->arrival, cuda->side_streams[0]));
    return RK_CU(cuda, cuStreamWaitEvent, cuda->stream, s->arrival, 0);
}

/* Unpacks an item's chunks as they arrive, until one part of it is left. The kernels find any damage. */
static rk_status queue_early_chunks(sender *s, uint32_t item, uint32_t *taken)
{
    uint64_t start = start_of(s->batch, item), size = s->batch->items[item].source_size;
    const rk_stream_header *stream = rk_bytes_at(s->batch->bytes, start);
    if (size <= PART_SIZE || rk_check_stream_header(stream, size) != RK_OK)
        return RK_OK;
    rk_unpack_launch launch = s->launch;
    for (uint64_t end = rk_chunks_at(stream->chunk_count) + PART_SIZE; end < size; end += PART_SIZE) {
        launch.first_chunk = *taken;
        while (*taken < stream->chunk_count &&
               RK_UNIT * (uint64_t)rk_chunk_entries(stream)[*taken].end <= end)
            ++*taken;
        launch.end_chunk = *taken;
        RK_TRY(send_part(s, start + end));
        RK_TRY(queue_unpacking(s->cuda, launch, item, item + 1));
    }
    return RK_OK;
}

static rk_status queue_unsent(sender *s)
{
    rk_cuda *cuda = s->cuda;
    const rk_unsent_batch *batch = s->batch;
    RK_TRY(rk_cuda_queue_transfer(cuda, (void *)s->launch.items, batch->items,
                                  batch->count * sizeof *batch->items, cuda->stream));
    for (uint32_t first = 0, end = 1; first < batch->count; first = end++) {
        while (end < batch->count && end_of(batch, end) - start_of(batch, first) <= PART_SIZE)
            end++;
        rk_unpack_launch launch = s->launch;
        RK_TRY(queue_early_chunks(s, first, &launch.first_chunk));
        RK_TRY(send_part(s, end_of(batch, end - 1)));
        RK_TRY(queue_unpacking(cuda, launch, first, end));
    }
    RK_TRY(queue_statuses(cuda, &s->launch, batch->statuses));
    return rk_cuda_queue_transfer(cuda, batch->headers, s->launch.headers,
                                  batch->count * sizeof *batch->headers, cuda->stream);
}

static rk_status send_and_decompress(rk_cuda *cuda, const rk_unsent_batch *batch)
{
    sender s = {.cuda = cuda, .batch = batch, .sent = start_of(batch, 0)};
    RK_TRY(rk_cuda_wait(cuda));
    RK_TRY(prepare_launch(cuda, batch->count, true, &s.launch));
    s.launch.fault = NULL;
    RK_TRY(RK_CU(cuda, cuEventCreate, &s.arrival, RK_CU_EVENT_DISABLE_TIMING));
    rk_status status = rk_cuda_finish_transfers(cuda, queue_unsent(&s));
    cuda->driver.cuEventDestroy_v2(s.arrival);
    return status;
}

rk_status rk_cuda_send_and_decompress(rk_cuda *cuda, const rk_unsent_batch *batch)
{
    return RK_IN_CUDA(cuda, send_and_decompress(cuda, batch));
}
