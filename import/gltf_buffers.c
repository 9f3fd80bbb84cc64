/* Buffers and their views, with EXT_meshopt_compression. */
#include "import/gltf.h"
#include "import/uri.h"

#include <meshoptimizer.h>

/* The vertex codec spends at least 2 bits on 16 bytes; the index codecs spend more. */
enum { GREATEST_MESHOPT_RATIO = 64 };

static rk_status load_buffer(gltf *file, const json_value *buffer, size_t index, gltf_span *out)
{
    const char *uri = gltf_string(buffer, "uri", NULL);
    source *loaded = &file->buffers[index];
    if (uri && !loaded->bytes) {
        RK_TRY(open_uri(file->out->path, uri, loaded));
        file->out->input_size += loaded->size;
    }
    if (!uri && (index != 0 || !file->binary_chunk.bytes))
        return RK_FAIL(RK_BAD_FORMAT, "it has no uri, and is not a GLB's binary chunk");
    *out = uri ? (gltf_span){.bytes = loaded->bytes, .size = loaded->size} : file->binary_chunk;
    size_t length;
    RK_TRY(gltf_required(buffer, "byteLength", &length));
    if (length > out->size)
        return RK_FAIL(RK_TRUNCATED, "byteLength is %zu, but the data has %zu bytes", length, out->size);
    out->size = length;
    return RK_OK;
}

/* A view and its compressed form name their bytes alike. */
static rk_status read_range(gltf *file, const json_value *range, gltf_span *out)
{
    const json_value *buffer;
    size_t index;
    gltf_span whole;
    RK_TRY(gltf_follow(file, "buffers", json_member(range, "buffer"), &buffer, &index));
    TRY_AT(load_buffer(file, buffer, index, &whole), "buffers[%zu]", index);
    size_t offset = 0;
    *out = (gltf_span){0};
    RK_TRY(gltf_optional(range, "byteOffset", &offset));
    RK_TRY(gltf_required(range, "byteLength", &out->size));
    RK_TRY(gltf_optional(range, "byteStride", &out->stride));
    if (!rk_fits(whole.size, offset, out->size, 1))
        return RK_FAIL(RK_TRUNCATED, "it ends at byte %zu of a buffer of %zu", offset + out->size,
                       whole.size);
    out->bytes = whole.bytes + offset;
    return RK_OK;
}

static rk_status decode_meshopt(const char *mode, gltf_span packed, size_t count, void *out)
{
    size_t stride = packed.stride;
    bool holds_indices = stride == 2 || stride == 4;
    int fault;
    if (strcmp(mode, "ATTRIBUTES") == 0 && stride % 4 == 0 && stride <= 256)
        fault = meshopt_decodeVertexBuffer(out, count, stride, packed.bytes, packed.size);
    else if (strcmp(mode, "TRIANGLES") == 0 && holds_indices && count % 3 == 0)
        fault = meshopt_decodeIndexBuffer(out, count, stride, packed.bytes, packed.size);
    else if (strcmp(mode, "INDICES") == 0 && holds_indices)
        fault = meshopt_decodeIndexSequence(out, count, stride, packed.bytes, packed.size);
    else
        return RK_FAIL(RK_BAD_FORMAT, "mode \"%.40s\" cannot have %zu items of %zu bytes", mode, count,
                       stride);
    return fault ? RK_FAIL(RK_CORRUPT, "the compressed data is damaged") : RK_OK;
}

static rk_status unfilter(const char *filter, void *data, size_t count, size_t stride)
{
    if (strcmp(filter, "OCTAHEDRAL") == 0 && (stride == 4 || stride == 8))
        meshopt_decodeFilterOct(data, count, stride);
    else if (strcmp(filter, "QUATERNION") == 0 && stride == 8)
        meshopt_decodeFilterQuat(data, count, stride);
    else if (strcmp(filter, "EXPONENTIAL") == 0 && stride % 4 == 0)
        meshopt_decodeFilterExp(data, count, stride);
    else if (strcmp(filter, "NONE") != 0)
        return RK_FAIL(RK_BAD_FORMAT, "filter \"%.40s\" cannot have items of %zu bytes", filter, stride);
    return RK_OK;
}

static rk_status decompress(gltf *file, const json_value *compression, gltf_span *out)
{
    gltf_span packed;
    size_t count;
    RK_TRY(read_range(file, compression, &packed));
    RK_TRY(gltf_required(compression, "count", &count));
    if (!packed.stride || count > GREATEST_MESHOPT_RATIO * packed.size / packed.stride)
        return RK_FAIL(RK_CORRUPT, "%zu bytes cannot hold %zu items of %zu bytes", packed.size, count,
                       packed.stride);
    void *data = model_allocate(file->out, count, packed.stride);
    if (!data)
        return RK_OUT_OF_MEMORY;
    RK_TRY(decode_meshopt(gltf_string(compression, "mode", ""), packed, count, data));
    RK_TRY(unfilter(gltf_string(compression, "filter", "NONE"), data, count, packed.stride));
    *out = (gltf_span){.bytes = data, .size = count * packed.stride};

    return RK_OK;
}

static rk_status load_view(gltf *file, const json_value *view, gltf_span *out)
{
    const json_value *compression = gltf_extension(view, "EXT_meshopt_compression");
    if (!compression)
        return read_range(file, view, out);
    TRY_AT(decompress(file, compression, out), "%s", "EXT_meshopt_compression");
    return gltf_optional(view, "byteStride", &out->stride);
}

rk_status gltf_view(gltf *file, const json_value *reference, gltf_span *out)
{
    const json_value *view;
    size_t index;
    RK_TRY(gltf_follow(file, "bufferViews", reference, &view, &index));
    if (!file->views[index].bytes)
        TRY_AT(load_view(file, view, &file->views[index]), "bufferViews[%zu]", index);
    *out = file->views[index];
    return RK_OK;
}
