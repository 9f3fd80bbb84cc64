/* Opening scenes and loading their BLASes. */
#include "codec/codec.h"
#include "format/checks.h"
#include "lifecycle/arguments.h"
#include "lifecycle/blocks.h"
#include "lifecycle/verify.h"
#include "scene/device.h"
#include "scene/file.h"

#include <inttypes.h>

rk_status rk_check_extent(const rk_scene *scene, uint64_t end)
{
    if (scene->size >= end)
        return RK_OK;
    return RK_FAIL(RK_TRUNCATED, "at byte %" PRIu64 ": the data ends, but the scene has %" PRIu64 " bytes",
                   scene->size, scene->directory.header->file_size);
}

rk_status rk_check_padding(const rk_scene *scene, uint32_t mesh)
{
    const rk_scene_entry *entry = &scene->directory.entries[mesh];
    uint64_t end = entry->at + entry->stored_size;
    if (!rk_are_zeros(scene->data, end, entry[1].at))
        return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": the padding between structures is not zero", end);
    return RK_OK;
}

static rk_status check_described(const rk_scene_entry *entry, const rk_accel *payload)
{
    rk_scene_entry found = *entry;
    rk_describe_structure(payload, &found);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bounds are copied bit for bit */
    if (memcmp(&found, entry, sizeof found) != 0)
        return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": the structure is not the one in the directory",
                       entry->at);
    return RK_OK;
}

static rk_status verify_structure(rk_context *ctx, rk_loop allowed, const rk_scene_entry *entry,
                                  const void *stored)
{
    rk_serialized data = {stored, entry->serialized_size, entry->at};
    RK_TRY(rk_verify_headers(data));
    RK_TRY(check_described(entry, rk_payload(data.header)));
    return rk_verify_body(ctx, allowed, data, NULL);
}

static uint64_t stored_size_of(const void *argument, uint32_t mesh)
{
    const rk_scene *scene = argument;
    return scene->directory.entries[mesh].stored_size;
}

static rk_status verify_mesh(void *argument, uint32_t mesh, rk_loop allowed, uint32_t worker)
{
    (void)worker;
    const rk_scene *scene = argument;
    const rk_scene_entry *entry = &scene->directory.entries[mesh];
    rk_status status = verify_structure(scene->ctx, allowed, entry, scene->data + entry->at);
    RK_TRY(rk_blame_mesh(status, mesh, scene->directory.names + entry->name_at));
    return rk_check_padding(scene, mesh);
}

static const rk_accel *header_of_blas(void *argument, const rk_accel *blas)
{
    const rk_scene *scene = argument;
    if (!scene->blas_headers)
        return blas;
    return &scene->blas_headers[rk_mesh_at(&scene->directory, (uint64_t)((const char *)blas - scene->data))];
}

/* Every entry must lead to a BLAS of this file, as it was when the TLAS was built. */
static rk_status verify_table(const rk_scene *scene, const rk_accel *tlas)
{
    uint64_t tlas_at = rk_structure_offset(rk_tlas_entry(&scene->directory));
    uint64_t table_at = tlas_at + tlas->blas_table_at;
    if (rk_table_checksum(scene->ctx, tlas) != scene->directory.header->table_checksum)
        return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": the BLAS table does not match its checksum",
                       table_at);
    for (uint64_t i = 0; i < tlas->table_count; i++) {
        uint64_t value = rk_blas_table(tlas)[i];
        if (value && rk_mesh_at(&scene->directory, tlas_at + value - RK_ENTRY_IS_OFFSET) == RK_NONE)
            return RK_FAIL(RK_CORRUPT,
                           "at byte %" PRIu64 ": an entry is not the offset of a BLAS of this file",
                           table_at + 8 * i);
    }
    if (rk_check_blases_through(tlas, header_of_blas, (void *)scene) != RK_OK)
        return RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": %s", tlas_at, rk_last_error());
    return RK_OK;
}

static rk_status verify_tlas(const rk_scene *scene)
{
    const rk_scene_entry *entry = rk_tlas_entry(&scene->directory);
    rk_status status =
        verify_structure(scene->ctx, (rk_loop){.stage = "verify"}, entry, scene->data + entry->at);
    /* Nobody patches a scene file, so a zero entry is damage. */
    RK_TRY(status == RK_MISSING_BLAS ? RK_CORRUPT : status);
    for (int axis = 0; axis < 3; axis++)
        if (scene->root->origin[axis] != scene->directory.header->origin[axis])
            return RK_FAIL(RK_CORRUPT, "at byte %zu: the origin is not the TLAS's",
                           offsetof(rk_scene_header, origin));
    return verify_table(scene, scene->root);
}

enum { POPULATED_PIECE = 2 << 20 };

static rk_status populate_piece(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const rk_buffer *range = argument;
    uint64_t at = index * POPULATED_PIECE;
    rk_populate_pages((const char *)range->data + at, RK_MIN(range->size - at, POPULATED_PIECE));
    return RK_OK;
}

/* The verifier's prefetches are lost on pages that are not yet mapped. A small range does not repay this. */
static rk_status populate(const rk_scene *scene, rk_loop allowed, uint64_t at, uint64_t size)
{
    rk_buffer range = {(char *)scene->data + at, size};
    allowed.count = scene->mapping.data && size >= POPULATED_PIECE ? rk_divide_up(size, POPULATED_PIECE) : 0;
    return rk_parallel_for(scene->ctx, allowed, populate_piece, &range);
}

static rk_status open_plain(rk_scene *scene, uint32_t flags)
{
    const rk_directory *directory = &scene->directory;
    scene->root = rk_bytes_at(scene->data, rk_structure_offset(rk_tlas_entry(directory)));
    if (flags & RK_OPEN_TRUSTED)
        return RK_OK;
    RK_TRY(populate(scene, (rk_loop){.stage = "read"}, 0, directory->header->file_size));
    rk_mesh_work work = {directory->header->mesh_count, "verify",    stored_size_of,
                         RK_BYTES_PER_THREAD,           verify_mesh, scene};
    RK_TRY(rk_for_each_mesh(scene->ctx, &work));
    RK_TRY(verify_tlas(scene));
    scene->verified = true;
    return RK_OK;
}

/* The GPU verifies the BLASes, and the host how they fit the directory and the TLAS. */
static rk_status unpack_on_gpu(rk_scene *scene, rk_scene *plain)
{
    const rk_directory *directory = &plain->directory;
    RK_TRY(rk_unpack_all_but_blases(plain, scene));
    RK_TRY(rk_unpack_blases_on_device(scene, plain));
    for (uint32_t mesh = 0; mesh < directory->header->mesh_count; mesh++) {
        const rk_scene_entry *entry = &directory->entries[mesh];
        RK_TRY(rk_blame_mesh(rk_blame_unpacked(check_described(entry, &plain->blas_headers[mesh])), mesh,
                             directory->names + entry->name_at));
    }
    plain->root = rk_bytes_at(plain->data, rk_structure_offset(rk_tlas_entry(directory)));
    return rk_blame_unpacked(verify_tlas(plain));
}

static rk_status unpack_on_cpu(const rk_scene *scene, rk_scene *plain, uint32_t flags)
{
    RK_TRY(populate(scene, (rk_loop){.stage = "read"}, 0, scene->directory.header->file_size));
    RK_TRY(rk_convert_scene(plain, scene, (rk_compress_options){.form = RK_COMPRESS_NONE}));
    return rk_blame_unpacked(open_plain(plain, flags));
}

static rk_status open_compressed(rk_scene *scene, uint32_t flags)
{
    rk_scene *plain = rk_new_scene(scene->ctx);
    if (!plain)
        return RK_OUT_OF_MEMORY;
    rk_status status =
        rk_gpu_unpacks(scene) ? unpack_on_gpu(scene, plain) : unpack_on_cpu(scene, plain, flags);
    scene->unpacked = plain;
    scene->root = plain->root;
    return status;
}

static rk_status open_data(rk_scene *scene, const void *data, uint64_t size, uint32_t flags)
{
    scene->data = data;
    scene->size = size;
    RK_TRY(rk_read_directory(scene->ctx, data, size, &scene->directory));
    if (flags & RK_OPEN_DIRECTORY)
        return RK_OK;
    RK_TRY(rk_check_extent(scene, scene->directory.header->file_size));
    bool is_plain = rk_directory_form(&scene->directory) == RK_FORM_PLAIN;
    return is_plain ? open_plain(scene, flags) : open_compressed(scene, flags);
}

rk_status rk_open_bytes(rk_scene *scene, const void *data, uint64_t size, uint32_t flags)
{
    if (!(flags & RK_OPEN_COPY))
        return open_data(scene, data, size, flags);
    rk_scene_header header;
    RK_TRY(rk_read_scene_header(data, size, &header));
    size = RK_MIN(size, header.file_size);
    scene->memory = rk_allocate(scene->ctx, size);
    if (!scene->memory)
        return RK_OUT_OF_MEMORY;
    return open_data(scene, memcpy(scene->memory, data, size), size, flags);
}

static rk_status blame_file(rk_status status, const char *path)
{
    return status == RK_OK ? RK_OK : RK_FAIL(status, "%.200s: %s", path, rk_last_error());
}

/* The header comes first, so that a large file of another kind is not read. */
static rk_status read_scene_file(rk_context *ctx, const char *path, rk_buffer *out)
{
    rk_buffer start;
    rk_scene_header header;
    RK_TRY(rk_read_file(ctx, path, sizeof header, &start));
    rk_status status = rk_read_scene_header(start.data, start.size, &header);
    rk_release(ctx, start.data);
    RK_TRY(blame_file(status, path));
    return rk_read_file(ctx, path, header.file_size, out);
}

rk_status rk_open_path(rk_scene *scene, const char *path, uint32_t flags)
{
    rk_buffer bytes;
    if (flags & RK_OPEN_COPY) {
        RK_TRY(read_scene_file(scene->ctx, path, &bytes));
        scene->memory = bytes.data;
    } else {
        RK_TRY(rk_map_file(path, &bytes));
        scene->mapping = bytes;
    }
    return blame_file(open_data(scene, bytes.data, bytes.size, flags), path);
}

static rk_status find_stored_bytes(const rk_scene *scene, const rk_scene_entry *entry, const void **stored,
                                   uint64_t stored_size)
{
    if (*stored && stored_size < entry->stored_size)
        return RK_FAIL(RK_TRUNCATED, "stored has %" PRIu64 " bytes of %" PRIu64, stored_size,
                       entry->stored_size);
    if (*stored)
        return RK_OK;
    RK_TRY(rk_check_extent(scene, entry->at + entry->stored_size));
    *stored = scene->data + entry->at;
    return RK_OK;
}

/* `copy` is NULL to load it where it lies. */
static rk_status load_structure(rk_context *ctx, rk_loop allowed, const rk_scene_entry *entry,
                                const void *stored, void *copy, bool trusted)
{
    bool is_plain = entry->form == RK_FORM_PLAIN;
    RK_TRY(rk_check_pointer(stored, !copy ? RK_ALIGNMENT : is_plain ? 1 : RK_COMPRESSED_ALIGNMENT, "stored"));
    if (copy)
        RK_TRY(rk_unpack_entry(ctx, allowed, entry, stored, copy));
    rk_status status = trusted ? RK_OK : verify_structure(ctx, allowed, entry, copy ? copy : stored);
    return is_plain ? status : rk_blame_unpacked(status);
}

rk_status rk_load_blas(const rk_scene *scene, rk_loop allowed, uint32_t mesh, const void *stored,
                       uint64_t stored_size, uint32_t flags, rk_loaded_blas *out)
{
    scene = stored || rk_plain_scene(scene)->blas_headers ? scene : rk_plain_scene(scene);
    const rk_scene_entry *entry = &scene->directory.entries[mesh];
    bool is_own = !stored, trusted = (flags & RK_OPEN_TRUSTED) || (scene->verified && is_own);
    RK_TRY(find_stored_bytes(scene, entry, &stored, stored_size));
    if (is_own && !trusted)
        RK_TRY(populate(scene, (rk_loop){.threads = allowed.threads}, entry->at, entry->stored_size));
    void *memory = NULL;
    if ((flags & RK_OPEN_COPY) || entry->form != RK_FORM_PLAIN) {
        memory = rk_allocate(scene->ctx, entry->serialized_size);
        if (!memory)
            return RK_OUT_OF_MEMORY;
    }
    rk_status status = load_structure(scene->ctx, allowed, entry, stored, memory, trusted);
    if (status == RK_OK)
        *out = (rk_loaded_blas){rk_bytes_at(memory ? memory : stored, rk_payload_at(0)), memory};
    else
        rk_release(scene->ctx, memory);
    return status;
}
