#include "cuda/copy.h"

#include "cuda/memory.h"
#include "cuda/transfer.h"
#include "format/checks.h"
#include "lifecycle/arguments.h"
#include "lifecycle/tools.h"

static rk_status read_header(rk_cuda *cuda, const rk_accel *accel, const char *name, rk_accel *out)
{
    _Alignas(RK_ALIGNMENT) rk_accel header;
    RK_TRY(rk_check_pointer(accel, RK_ALIGNMENT, name));
    RK_TRY(rk_cuda_require_visible(cuda, accel, sizeof header, name));
    RK_TRY(rk_cuda_transfer(cuda, &header, accel, sizeof header));
    RK_TRY(rk_check_structure(&header, name));
    *out = header;
    rk_extent extent = rk_extent_of(accel, &header);
    return rk_cuda_require_visible(cuda, extent.start, extent.size, name);
}

rk_status rk_cuda_read_header(rk_cuda *cuda, const rk_accel *accel, const char *name, rk_accel *out)
{
    return RK_IN_CUDA(cuda, read_header(cuda, accel, name, out));
}

static rk_status fill_download(rk_cuda *cuda, const rk_accel *accel, const rk_accel *header, rk_accel *copy)
{
    uint64_t *table = (uint64_t *)((char *)copy + header->size);
    uint32_t entries = rk_pointer_count(header);
    RK_TRY(rk_cuda_transfer(cuda, copy, accel, header->size));
    RK_TRY(
        rk_cuda_transfer(cuda, table, (const char *)accel + header->blas_table_at, entries * sizeof *table));
    for (uint32_t i = 0; i < entries; i++)
        table[i] += table[i] & RK_ENTRY_IS_OFFSET ? (uintptr_t)accel - RK_ENTRY_IS_OFFSET : 0;
    *copy = rk_live_header(header, header->capacity);
    return RK_OK;
}

static rk_status download(rk_cuda *cuda, const rk_accel *accel, const char *name, rk_accel **out)
{
    rk_accel header;
    *out = NULL;
    RK_TRY(read_header(cuda, accel, name, &header));
    rk_accel *copy = rk_allocate(cuda->ctx, rk_used_size(&header));
    rk_status status = copy ? fill_download(cuda, accel, &header, copy) : RK_OUT_OF_MEMORY;
    if (status == RK_OK)
        *out = copy;
    else
        rk_release(cuda->ctx, copy);
    return status;
}

rk_status rk_cuda_download(rk_cuda *cuda, const rk_accel *accel, const char *name, rk_accel **out)
{
    return RK_IN_CUDA(cuda, download(cuda, accel, name, out));
}

static rk_status queue_copy(rk_cuda *cuda, rk_copy_launch *launch)
{
    uint64_t after_header = launch->header.size - sizeof(rk_accel),
             entries = rk_pointer_count(&launch->header);
    RK_TRY(rk_cuda_queue_transfer(cuda, launch->copy + 1, launch->source + 1, after_header, cuda->stream));
    return rk_cuda_launch_resident(cuda, rk_copy_headers_kernel_id, entries + 1, launch, cuda->stream);
}

static rk_status clone_to(rk_cuda *cuda, char *destination, const rk_accel *source, const rk_accel *header,
                          uint64_t capacity)
{
    RK_TRY(rk_cuda_require_visible(cuda, destination, capacity, "destination"));
    rk_copy_launch launch = {.source = source,
                             .copy = (rk_accel *)destination,
                             .table = (uint64_t *)(destination + header->size),
                             .header = rk_live_header(header, capacity)};
    RK_TRY(queue_copy(cuda, &launch));
    return rk_cuda_wait(cuda);
}

rk_status rk_cuda_clone(rk_cuda *cuda, void *destination, const rk_accel *source, const rk_accel *header,
                        uint64_t capacity)
{
    return RK_IN_CUDA(cuda, clone_to(cuda, destination, source, header, capacity));
}

static rk_status serialize(rk_cuda *cuda, void *destination, const rk_accel *source, const rk_accel *header)
{
    uint64_t size = rk_serialized_size(header), payload_at = rk_payload_at(rk_pointer_count(header));
    rk_memory_kind kind;
    char *bytes = destination;
    RK_TRY(rk_cuda_locate(cuda, destination, size, "destination", &kind));
    if (kind != RK_MEMORY_DEVICE)
        RK_TRY(rk_cuda_scratch(cuda, size, &bytes));
    rk_copy_launch launch = {source,
                             (rk_accel *)(bytes + payload_at),
                             (uint64_t *)(bytes + sizeof(rk_serialized_header)),
                             (rk_serialized_header *)bytes,
                             rk_payload_header(header),
                             rk_default_hash_secret()};
    RK_TRY(RK_CU(cuda, cuMemsetD8Async, bytes, 0, payload_at, cuda->stream));
    RK_TRY(queue_copy(cuda, &launch));
    uint64_t threads = rk_divide_up(header->size, RK_BLOCK_SIZE) * RK_WARP_SIZE;
    RK_TRY(rk_cuda_launch_for(cuda, rk_checksum_kernel_id, threads, &launch, cuda->stream));
    return rk_cuda_transfer(cuda, destination, bytes, bytes == destination ? 0 : size);
}

rk_status rk_cuda_serialize(rk_cuda *cuda, void *destination, const rk_accel *source, const rk_accel *header)
{
    return RK_IN_CUDA(cuda, serialize(cuda, destination, source, header));
}

/* The geometries of a BLAS point into the output, so they must follow it. */
static void move_decoded(rk_tools_header *decoded, const void *destination)
{
    rk_geometry *geometries = (rk_geometry *)(decoded + 1);
    for (uint32_t i = 0; decoded->type == RK_BLAS && i < decoded->count; i++) {
        const void **data = geometries[i].type == RK_GEOMETRY_BOXES
                                ? (const void **)&geometries[i].boxes.boxes
                                : &geometries[i].triangles.vertices;
        *data = rk_bytes_at(destination, (uintptr_t)*data - (uintptr_t)decoded);
    }
}

static rk_status decode(rk_cuda *cuda, void *destination, const rk_accel *source)
{
    rk_accel *copy;
    RK_TRY(download(cuda, source, "source", &copy));
    rk_tools_header *decoded = rk_allocate(cuda->ctx, rk_decoded_size(copy));
    rk_status status = RK_OUT_OF_MEMORY;
    if (decoded) {
        rk_decode(copy, decoded);
        move_decoded(decoded, destination);
        status = rk_cuda_transfer(cuda, destination, decoded, rk_decoded_size(copy));
    }
    rk_release(cuda->ctx, decoded);
    rk_release(cuda->ctx, copy);
    return status;
}

rk_status rk_cuda_decode(rk_cuda *cuda, void *destination, const rk_accel *source)
{
    return RK_IN_CUDA(cuda, decode(cuda, destination, source));
}

static rk_status load_in_place(rk_cuda *cuda, const void *data, uint64_t size, const rk_accel **out)
{
    rk_serialized_header header;
    RK_TRY(rk_check_pointer(data, RK_ALIGNMENT, "data"));
    RK_TRY(rk_cuda_require_visible(cuda, data, size, "data"));
    RK_TRY(rk_cuda_verify(cuda, data, size));
    RK_TRY(rk_cuda_transfer(cuda, &header, data, sizeof header));
    *out = rk_bytes_at(data, rk_payload_at(header.pointer_count));
    return RK_OK;
}

rk_status rk_cuda_deserialize_in_place(rk_cuda *cuda, const void *data, uint64_t size, const rk_accel **out)
{
    return RK_IN_CUDA(cuda, load_in_place(cuda, data, size, out));
}

static rk_status deserialize(rk_cuda *cuda, rk_buffer destination, const void *data, uint64_t size)
{
    rk_memory_kind kind;
    char *staged = NULL;
    RK_TRY(rk_check_pointer(data, RK_ALIGNMENT, "source"));
    RK_TRY(rk_cuda_locate(cuda, data, size, "source", &kind));
    if (kind != RK_MEMORY_DEVICE) {
        RK_TRY(rk_cuda_wait(cuda));
        RK_TRY(rk_cuda_scratch(cuda, size + 1, &staged));
        RK_TRY(rk_cuda_transfer(cuda, staged, data, size));
    }
    const rk_accel *payload;
    rk_accel header;
    RK_TRY(load_in_place(cuda, staged ? staged : data, size, &payload));
    RK_TRY(read_header(cuda, payload, "source", &header));
    RK_TRY(
        rk_check_destination(destination, header.capacity, (rk_extent){data, rk_serialized_size(&header)}));
    return clone_to(cuda, destination.data, payload, &header, header.capacity);
}

rk_status rk_cuda_deserialize(rk_cuda *cuda, rk_buffer destination, const void *data, uint64_t size)
{
    return RK_IN_CUDA(cuda, deserialize(cuda, destination, data, size));
}

/* Instances of a few BLASes often alternate, so the latest headers are kept. */
enum { KEPT_HEADERS = 1024 };

typedef struct {
    rk_cuda *cuda;
    struct {
        const rk_accel *address;
        rk_accel header;
    } kept[KEPT_HEADERS];
} header_cache;

static const rk_accel *find_header(void *state, const rk_accel *blas)
{
    header_cache *cache = state;
    size_t slot = ((uintptr_t)blas / RK_ALIGNMENT * UINT64_C(0x9E3779B97F4A7C15) >> 32) % KEPT_HEADERS;
    if (cache->kept[slot].address != blas &&
        read_header(cache->cuda, blas, "blas", &cache->kept[slot].header) != RK_OK)
        return NULL;
    cache->kept[slot].address = blas;
    return &cache->kept[slot].header;
}

static rk_status check_tlas(rk_cuda *cuda, const rk_accel *tlas)
{
    rk_accel *copy;
    RK_TRY(download(cuda, tlas, "tlas", &copy));
    header_cache *cache = rk_allocate(cuda->ctx, sizeof *cache);
    rk_status status = RK_OUT_OF_MEMORY;
    if (cache) {
        memset(cache, 0, sizeof *cache);
        cache->cuda = cuda;
        status = rk_check_blases_through(copy, find_header, cache);
    }
    rk_release(cuda->ctx, cache);
    rk_release(cuda->ctx, copy);
    return status;
}

rk_status rk_cuda_check_tlas(rk_cuda *cuda, const rk_accel *tlas)
{
    return RK_IN_CUDA(cuda, check_tlas(cuda, tlas));
}
