#include "scene/device.h"

#include "cuda/compress.h"

#include <inttypes.h>

static rk_status upload(rk_context *ctx, const void *data, uint64_t size, void **out)
{
    RK_TRY(rk_cuda_allocate(ctx, size, out));
    rk_status status = rk_cuda_copy(ctx, *out, data, size);
    if (status != RK_OK) {
        rk_cuda_release(ctx, *out);
        *out = NULL;
    }
    return status;
}

rk_status rk_upload_scene(rk_scene *scene)
{
    if (!scene->ctx->cuda || !scene->root)
        return RK_OK;
    const rk_scene *plain = rk_plain_scene(scene);
    const rk_scene_entry *tlas = rk_tlas_entry(&plain->directory);
    if (plain->blas_headers)
        return rk_cuda_copy(scene->ctx, (char *)scene->device_data + tlas->at, plain->data + tlas->at,
                            tlas->stored_size);
    return upload(scene->ctx, plain->data, plain->directory.header->file_size, &scene->device_data);
}

bool rk_gpu_unpacks(const rk_scene *scene)
{
    const rk_scene_entry *entry = scene->directory.entries, *tlas = rk_tlas_entry(&scene->directory);
    while (entry < tlas && entry->form == RK_FORM_GPU_COMPRESSED)
        entry++;
    return scene->ctx->cuda && entry == tlas && scene->directory.header->mesh_count > 0;
}

/* `items` is followed by room for the statuses. */
static rk_status unpack_blases(const rk_scene *scene, const rk_scene *plain, const char *device_file,
                               rk_decompress_item *items)
{
    const rk_directory *directory = &scene->directory;
    uint32_t count = directory->header->mesh_count, *statuses = (uint32_t *)(items + count);
    for (uint32_t i = 0; i < count; i++) {
        const rk_scene_entry *from = &directory->entries[i], *to = &plain->directory.entries[i];
        items[i] = (rk_decompress_item){{(char *)scene->device_data + to->at, to->stored_size},
                                        device_file + from->at,
                                        from->stored_size};
    }
    rk_unsent_batch batch = {scene->data, device_file, items, count, statuses, plain->blas_headers};
    RK_TRY(rk_cuda_send_and_decompress(scene->ctx->cuda, &batch));
    for (uint32_t i = 0; i < count; i++) {
        const rk_scene_entry *entry = &directory->entries[i];
        RK_TRY(rk_check_stored_blas(scene, i)); /* only now, since it would read the file ahead of the rest */
        if (statuses[i] != RK_OK)
            return rk_blame_mesh(
                RK_FAIL(RK_CORRUPT, "at byte %" PRIu64 ": the compressed structure is damaged", entry->at), i,
                directory->names + entry->name_at);
    }
    return RK_OK;
}

rk_status rk_unpack_blases_on_device(rk_scene *scene, rk_scene *plain)
{
    rk_context *ctx = scene->ctx;
    uint64_t count = scene->directory.header->mesh_count;
    RK_TRY(rk_cuda_allocate(ctx, plain->size, &scene->device_data));
    plain->blas_headers = rk_allocate(ctx, count * sizeof *plain->blas_headers);
    rk_decompress_item *items = rk_allocate(ctx, count * (sizeof *items + sizeof(uint32_t)));
    void *device_file = NULL;
    rk_status status = RK_OUT_OF_MEMORY;
    if (plain->blas_headers && items)
        status = rk_cuda_allocate(ctx, rk_tlas_entry(&scene->directory)->at, &device_file);
    if (status == RK_OK)
        status = unpack_blases(scene, plain, device_file, items);
    rk_cuda_release(ctx, device_file);
    rk_release(ctx, items);
    return status;
}

const rk_accel *rk_structure_for_callers(const rk_scene *scene, const rk_accel *structure)
{
    if (!scene->device_data || !structure)
        return structure;
    return rk_bytes_at(scene->device_data, (uintptr_t)structure - (uintptr_t)rk_plain_scene(scene)->data);
}

rk_status rk_upload_loaded_blas(const rk_scene *scene, rk_loaded_blas *loaded)
{
    void *copy;
    rk_status status = upload(scene->ctx, loaded->blas, loaded->blas->size, &copy);
    rk_release(scene->ctx, loaded->memory);
    *loaded = (rk_loaded_blas){copy, copy};
    return status;
}
