#include "raykiln/compress.h"

#include "base/float_mode.h"
#include "codec/codec.h"
#include "cuda/compress.h"
#include "lifecycle/arguments.h"
#include "lifecycle/blocks.h"
#include "lifecycle/verify.h"
#include "scene/scene.h"

#include <inttypes.h>

uint64_t rk_compress_bound(uint64_t serialized_size)
{
    return rk_align_up(serialized_size + serialized_size / 2 + 2048, RK_ALIGNMENT);
}

static rk_status compress(rk_context *ctx, rk_buffer destination, const rk_accel *source,
                          rk_compress_options options, uint64_t *size)
{
    RK_TRY(rk_check_structure(source, "source"));
    RK_TRY(rk_fit_compress_destination(&destination, source, source));
    return rk_pack_structure(ctx, (rk_loop){.stage = "compress"}, destination, source, options, size);
}

rk_status rk_compress(rk_context *ctx, rk_buffer destination, const rk_accel *source,
                      const rk_compress_options *options, uint64_t *size)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(size);
    RK_TRY(rk_check_compress_options(options));
    RK_TRY(rk_check_pointer(destination.data, RK_COMPRESSED_ALIGNMENT, "destination"));
    rk_float_mode callers = rk_enter_ieee_mode();
    rk_status status = ctx->cuda ? rk_cuda_compress(ctx->cuda, destination, source, *options, size)
                                 : compress(ctx, destination, source, *options, size);
    rk_restore_float_mode(callers);
    return status;
}

rk_status rk_get_compressed_info(const void *data, uint64_t size, rk_compressed_info *out)
{
    RK_REQUIRE(data);
    RK_REQUIRE(out);
    rk_stream_header header;
    memcpy(&header, data, RK_MIN(size, sizeof header));
    RK_TRY(rk_read_stream_header((rk_stream){&header, size, 0}));
    *out = (rk_compressed_info){rk_stream_form(&header), header.size, header.serialized_size};
    return RK_OK;
}

static rk_status verify_unpacked(rk_context *ctx, rk_loop allowed, rk_serialized data)
{
    RK_TRY(rk_verify_headers(data));
    if (data.header->serialized_size != data.size)
        return RK_FAIL(RK_CORRUPT, "the structure is smaller than the compressed data says");
    RK_TRY(rk_verify_addresses(data));
    return rk_verify_body(ctx, allowed, data, NULL);
}

static rk_status decompress(rk_context *ctx, rk_loop allowed, const rk_decompress_item *item)
{
    void *out = item->destination.data;
    rk_stream stream = {item->source, item->source_size, 0};
    RK_TRY(rk_check_pointer(item->source, RK_COMPRESSED_ALIGNMENT, "source"));
    RK_TRY(rk_check_pointer(out, RK_ALIGNMENT, "destination"));
    RK_TRY(rk_open_stream(stream));
    uint64_t size = stream.header->serialized_size;
    RK_TRY(rk_check_destination(item->destination, size, (rk_extent){item->source, stream.header->size}));
    rk_status status = rk_unpack_stream(ctx, allowed, out, stream);
    if (status == RK_OK)
        status = rk_blame_unpacked(verify_unpacked(ctx, allowed, (rk_serialized){out, size, 0}));
    if (status != RK_OK)
        memset(out, 0, RK_LEAST_SERIALIZED_SIZE);
    return status;
}

rk_status rk_decompress(rk_context *ctx, rk_buffer destination, const void *source, uint64_t source_size)
{
    RK_REQUIRE(ctx);
    rk_decompress_item item = {destination, source, source_size};
    uint32_t unused;
    if (ctx->cuda)
        return rk_cuda_decompress(ctx->cuda, &item, 1, &unused);
    rk_float_mode callers = rk_enter_ieee_mode();
    rk_status status = decompress(ctx, (rk_loop){.stage = "decompress"}, &item);
    rk_restore_float_mode(callers);
    return status;
}

typedef struct {
    rk_context *ctx;
    const rk_decompress_item *items;
    uint32_t *statuses;
} batch;

static uint64_t item_cost(const void *argument, uint32_t index)
{
    const batch *b = argument;
    return RK_MIN(b->items[index].source_size, RK_MAX_TREE_BYTES);
}

static rk_status decompress_item(void *argument, uint32_t index, rk_loop allowed, uint32_t worker)
{
    (void)worker;
    const batch *b = argument;
    b->statuses[index] = decompress(b->ctx, allowed, &b->items[index]);
    return b->statuses[index] == RK_CANCELLED ? RK_CANCELLED : RK_OK;
}

rk_status rk_decompress_batch(rk_context *ctx, const rk_decompress_item *items, size_t count,
                              uint32_t *statuses)
{
    RK_REQUIRE(ctx);
    if (count == 0)
        return RK_OK;
    RK_TRY(rk_check_pointer(items, _Alignof(rk_decompress_item), "items"));
    RK_TRY(rk_check_pointer(statuses, sizeof *statuses, "statuses"));
    if (count > RK_MAX_INSTANCES)
        return RK_FAIL(RK_LIMIT, "there are %zu items; the limit is %u", count, RK_MAX_INSTANCES);
    if (ctx->cuda)
        return rk_cuda_decompress(ctx->cuda, items, (uint32_t)count, statuses);
    for (size_t i = 0; i < count; i++)
        statuses[i] = RK_CANCELLED;
    batch b = {ctx, items, statuses};
    rk_mesh_work work = {
        (uint32_t)count, "decompress", item_cost, RK_PACKED_BYTES_PER_THREAD, decompress_item, &b};
    rk_float_mode callers = rk_enter_ieee_mode();
    rk_status status = rk_for_each_mesh(ctx, &work);
    rk_restore_float_mode(callers);
    for (size_t i = 0; status == RK_OK && i < count; i++)
        if (statuses[i] != RK_OK)
            return rk_report_item(i, (rk_status)statuses[i]);
    return status;
}
