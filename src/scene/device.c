#include "scene/device.h"

#include "raykiln/cuda.h"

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
    return upload(scene->ctx, scene->data, scene->directory.header->file_size, &scene->device_data);
}

const rk_accel *rk_structure_for_callers(const rk_scene *scene, const rk_accel *structure)
{
    if (!scene->device_data || !structure)
        return structure;
    return rk_bytes_at(scene->device_data, (uintptr_t)structure - (uintptr_t)scene->data);
}

rk_status rk_upload_loaded_blas(const rk_scene *scene, rk_loaded_blas *loaded)
{
    void *copy;
    rk_status status = upload(scene->ctx, loaded->blas, loaded->blas->size, &copy);
    rk_release(scene->ctx, loaded->memory);
    *loaded = (rk_loaded_blas){copy, copy};
    return status;
}
