#include "raykiln/lifecycle.h"

#include "base/float_mode.h"
#include "cuda/copy.h"
#include "lifecycle/arguments.h"
#include "lifecycle/copy.h"
#include "lifecycle/tools.h"
#include "raykiln/compress.h"
#include "raykiln/cuda.h"

#include <inttypes.h>

static rk_status check_compactable(const rk_accel *accel, const char *name)
{
    if (!(accel->build_flags & RK_BUILD_ALLOW_COMPACTION))
        return RK_FAIL(RK_NOT_COMPACTABLE, "%s was built without RK_BUILD_ALLOW_COMPACTION", name);
    return RK_OK;
}

/* Checks a structure, and copies its header from whichever memory it is in. */
static rk_status read_header(rk_context *ctx, const rk_accel *accel, const char *name, rk_accel *out)
{
    if (ctx->cuda)
        return rk_cuda_read_header(ctx->cuda, accel, name, out);
    RK_TRY(rk_check_structure(accel, name));
    *out = *accel;
    return RK_OK;
}

static rk_status check_postbuild_source(rk_context *ctx, uint32_t kind, const rk_accel *source)
{
    rk_accel header;
    RK_TRY(read_header(ctx, source, "it", &header));
    return kind == RK_POSTBUILD_COMPACTED_SIZE ? check_compactable(&header, "it") : RK_OK;
}

static rk_status write_postbuild_record(rk_context *ctx, uint32_t kind, const rk_accel *source,
                                        rk_buffer output)
{
    rk_accel header;
    RK_TRY(read_header(ctx, source, "source", &header));
    uint64_t record[2] = {kind == RK_POSTBUILD_SERIALIZATION    ? rk_serialized_size(&header)
                          : kind == RK_POSTBUILD_COMPACTED_SIZE ? rk_used_size(&header)
                          : kind == RK_POSTBUILD_TOOLS          ? rk_decoded_size(&header)
                                                                : header.capacity,
                          rk_pointer_count(&header)};
    if (ctx->cuda)
        return rk_cuda_copy(ctx, output.data, record, output.size);
    memcpy(output.data, record, output.size);
    return RK_OK;
}

rk_status rk_emit_postbuild_info(rk_context *ctx, uint32_t kind, const rk_accel *const *sources, size_t count,
                                 rk_buffer output)
{
    RK_REQUIRE(ctx);
    if (kind > RK_POSTBUILD_CURRENT_SIZE)
        return RK_FAIL(RK_BAD_ARGUMENT, "post-build kind %u is unknown", kind);
    if (count == 0)
        return RK_OK;
    RK_REQUIRE(sources);
    RK_TRY(rk_check_pointer(output.data, 8, "output"));
    size_t record_size =
        kind == RK_POSTBUILD_SERIALIZATION ? sizeof(rk_serialization_info) : sizeof(uint64_t);
    if (!rk_fits(output.size, 0, count, record_size))
        return RK_FAIL(RK_TOO_SMALL, "output has %" PRIu64 " bytes, for %zu records of %zu", output.size,
                       count, record_size);
    for (size_t i = 0; i < count; i++) {
        rk_status status = check_postbuild_source(ctx, kind, sources[i]);
        if (status != RK_OK)
            return RK_FAIL(status, "source %zu: %s", i, rk_last_error());
    }
    for (size_t i = 0; i < count; i++)
        RK_TRY(write_postbuild_record(ctx, kind, sources[i],
                                      (rk_buffer){(char *)output.data + i * record_size, record_size}));
    return RK_OK;
}

static rk_status copy_from_structure(rk_context *ctx, rk_buffer destination, const rk_accel *source,
                                     uint32_t mode)
{
    rk_accel header;
    RK_TRY(read_header(ctx, source, "source", &header));
    if (mode == RK_COPY_COMPACT)
        RK_TRY(check_compactable(&header, "source"));
    uint64_t needed = mode == RK_COPY_CLONE       ? header.capacity
                      : mode == RK_COPY_COMPACT   ? rk_used_size(&header)
                      : mode == RK_COPY_SERIALIZE ? rk_serialized_size(&header)
                                                  : rk_decoded_size(&header);
    RK_TRY(rk_check_destination(destination, needed, rk_extent_of(source, &header)));
    if (ctx->cuda)
        return mode == RK_COPY_SERIALIZE ? rk_cuda_serialize(ctx->cuda, destination.data, source, &header)
               : mode == RK_COPY_DECODE_FOR_TOOLS
                   ? rk_cuda_decode(ctx->cuda, destination.data, source)
                   : rk_cuda_clone(ctx->cuda, destination.data, source, &header, needed);

    rk_loop allowed = {.stage = "copy"};
    if (mode == RK_COPY_SERIALIZE)
        return rk_serialize(ctx, allowed, destination.data, source);
    if (mode != RK_COPY_DECODE_FOR_TOOLS)
        return rk_copy_structure(ctx, allowed, destination.data, source, needed);
    rk_decode(source, destination.data);
    return RK_OK;
}

static rk_status check_serialized(rk_serialized data, const char *name)
{
    RK_TRY(rk_check_pointer(data.header, RK_ALIGNMENT, name));
    RK_TRY(rk_verify_headers(data));
    return rk_verify_addresses(data);
}

static rk_status copy_from_serialized(rk_context *ctx, rk_buffer destination, rk_serialized data)
{
    if (ctx->cuda)
        return rk_cuda_deserialize(ctx->cuda, destination, data.header, data.size);
    RK_TRY(check_serialized(data, "source"));
    const rk_serialized_header *header = data.header;
    RK_TRY(rk_check_destination(destination, header->deserialized_size,
                                (rk_extent){header, header->serialized_size}));
    return rk_deserialize(ctx, (rk_loop){.stage = "verify"}, destination.data, data);
}

rk_status rk_copy(rk_context *ctx, rk_buffer destination, const void *source, uint64_t source_size,
                  uint32_t mode)
{
    RK_REQUIRE(ctx);
    if (mode == RK_COPY_COMPRESS_FOR_CPU || mode == RK_COPY_COMPRESS_FOR_GPU) {
        rk_compress_options options = {.form = RK_COMPRESS_FOR_CPU + (mode == RK_COPY_COMPRESS_FOR_GPU)};
        uint64_t size;
        RK_TRY(rk_check_pointer(destination.data, RK_ALIGNMENT, "destination"));
        return rk_compress(ctx, destination, source, &options, &size);
    }
    if (mode > RK_COPY_DESERIALIZE)
        return RK_FAIL(RK_BAD_ARGUMENT, "copy mode %u is unknown", mode);
    RK_TRY(rk_check_pointer(destination.data, RK_ALIGNMENT, "destination"));
    rk_float_mode callers = rk_enter_ieee_mode();
    rk_status status = mode == RK_COPY_DESERIALIZE
                           ? copy_from_serialized(ctx, destination, (rk_serialized){source, source_size, 0})
                           : copy_from_structure(ctx, destination, source, mode);
    rk_restore_float_mode(callers);
    return status;
}

rk_compatibility rk_check_compatibility(uint32_t data_type, const rk_identifier *identifier)
{
    rk_identifier nothing = {{0}, {0}};
    return rk_compatibility_of(data_type, identifier ? identifier : &nothing);
}

rk_status rk_deserialize_in_place(rk_context *ctx, const void *data, uint64_t size, const rk_accel **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    RK_REQUIRE(ctx);
    if (ctx->cuda)
        return rk_cuda_deserialize_in_place(ctx->cuda, data, size, out);
    rk_serialized serialized = {data, size, 0};
    rk_float_mode callers = rk_enter_ieee_mode();
    rk_status status = check_serialized(serialized, "data");
    rk_restore_float_mode(callers);
    RK_TRY(status);
    RK_TRY(rk_verify_body(ctx, (rk_loop){.stage = "verify"}, serialized, NULL));
    *out = rk_payload(serialized.header);
    return RK_OK;
}

rk_status rk_check_tlas(rk_context *ctx, const rk_accel *tlas)
{
    RK_REQUIRE(ctx);
    return ctx->cuda ? rk_cuda_check_tlas(ctx->cuda, tlas) : rk_check_blases(tlas);
}
