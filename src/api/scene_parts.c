/* Listing what a scene holds, and loading its BLASes one by one. */
#include "raykiln/scene.h"

#include "base/files.h"
#include "base/float_mode.h"
#include "lifecycle/tools.h"
#include "raykiln/cuda.h"
#include "scene/device.h"
#include "scene/scene.h"

static rk_status check_mesh_index(const rk_scene *scene, uint32_t mesh)
{
    RK_REQUIRE(scene);
    uint32_t count = scene->directory.header->mesh_count;
    return mesh < count ? RK_OK : RK_FAIL(RK_BAD_ARGUMENT, "mesh is %u, but the scene has %u", mesh, count);
}

rk_status rk_scene_get_info(const rk_scene *scene, rk_scene_info *out)
{
    RK_REQUIRE(scene);
    RK_REQUIRE(out);
    const rk_scene_header *header = scene->directory.header;
    const rk_scene_entry *tlas = rk_tlas_entry(&scene->directory);
    *out = (rk_scene_info){.mesh_count = header->mesh_count,
                           .instance_count = tlas->item_count,
                           .instanced_triangles = header->instanced_triangles,
                           .instanced_boxes = header->instanced_boxes,
                           .bytes = header->file_size,
                           .directory_bytes = header->directory_size,
                           .tlas_bytes = tlas->serialized_size,
                           .unpacked_bytes = header->directory_size + tlas->serialized_size,
                           .form = rk_directory_form(&scene->directory),
                           .reused_count = scene->reused_count};
    for (const rk_scene_entry *entry = scene->directory.entries; entry < tlas; entry++) {
        *(entry->kind == RK_KIND_BOXES ? &out->boxes : &out->triangles) += entry->item_count;
        out->unpacked_bytes += rk_align_up(entry->serialized_size, RK_ALIGNMENT);
    }
    rk_float_mode callers = rk_enter_ieee_mode();
    for (int a = 0; a < 3; a++) {
        out->origin[a] = header->origin[a];
        out->min[a] = header->origin[a] + tlas->bounds.min[a];
        out->max[a] = header->origin[a] + tlas->bounds.max[a];
    }
    rk_restore_float_mode(callers);
    return RK_OK;
}

rk_status rk_scene_get_mesh(const rk_scene *scene, uint32_t mesh, rk_mesh_info *out)
{
    RK_TRY(check_mesh_index(scene, mesh));
    RK_REQUIRE(out);
    const rk_scene_entry *entry = &scene->directory.entries[mesh];
    const rk_scene *plain = rk_plain_scene(scene);
    uint64_t blas_at = rk_structure_offset(&plain->directory.entries[mesh]);
    *out = (rk_mesh_info){.name = scene->directory.names + entry->name_at,
                          .blas = scene->root ? rk_bytes_at(plain->data, blas_at) : NULL,
                          .offset = entry->at,
                          .size = entry->stored_size,
                          .type = entry->kind == RK_KIND_BOXES ? RK_GEOMETRY_BOXES : RK_GEOMETRY_TRIANGLES,
                          .geometry_count = entry->table_count,
                          .primitive_count = entry->item_count,
                          .bounds = entry->bounds};
    out->blas = rk_structure_for_callers(scene, out->blas);
    memcpy(out->centre, entry->centre, sizeof out->centre);
    return RK_OK;
}

rk_status rk_scene_get_placement(const rk_scene *scene, uint32_t instance, rk_placement *out)
{
    RK_REQUIRE(scene);
    RK_REQUIRE(out);
    scene = rk_plain_scene(scene);
    const rk_accel *tlas = scene->root;
    if (!tlas)
        return RK_FAIL(RK_BAD_STATE, "the scene was opened with RK_OPEN_DIRECTORY, so it has no TLAS");
    if (instance >= tlas->item_count)
        return RK_FAIL(RK_BAD_ARGUMENT, "instance is %u, but the scene has %u", instance, tlas->item_count);
    rk_instance decoded = rk_decode_instance(tlas, instance);
    *out = (rk_placement){.mesh =
                              rk_mesh_at(&scene->directory, (uintptr_t)decoded.blas - (uintptr_t)scene->data),
                          .id = decoded.id,
                          .hit_group = decoded.hit_group,
                          .mask = decoded.mask ? decoded.mask : 0x100,
                          .flags = decoded.flags};
    rk_float_mode callers = rk_enter_ieee_mode();
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            out->transform[r][c] = decoded.transform[r][c];
        out->transform[r][3] = tlas->origin[r] + decoded.transform[r][3];
    }
    rk_restore_float_mode(callers);
    return RK_OK;
}

rk_status rk_scene_load_blas(const rk_scene *scene, uint32_t mesh, const void *stored, uint64_t stored_size,
                             uint32_t flags, rk_loaded_blas *out)
{
    RK_REQUIRE(out);
    *out = (rk_loaded_blas){NULL, NULL};
    RK_TRY(check_mesh_index(scene, mesh));
    RK_TRY(rk_check_open_flags(flags, RK_OPEN_TRUSTED | RK_OPEN_COPY));
    rk_float_mode callers = rk_enter_ieee_mode();
    rk_status status =
        rk_load_blas(scene, (rk_loop){.stage = "verify"}, mesh, stored, stored_size, flags, out);
    rk_restore_float_mode(callers);
    if (status == RK_OK && scene->ctx->cuda)
        status = rk_upload_loaded_blas(scene, out);
    return rk_blame_mesh(status, mesh, scene->directory.names + scene->directory.entries[mesh].name_at);
}

void rk_scene_release_blas(const rk_scene *scene, rk_loaded_blas *loaded)
{
    if (!scene || !loaded || !loaded->blas)
        return;
    if ((uintptr_t)loaded->blas - (uintptr_t)scene->mapping.data < scene->mapping.size)
        rk_drop_pages(loaded->blas, loaded->blas->size);
    (scene->ctx->cuda ? rk_cuda_release : rk_release)(scene->ctx, loaded->memory);
    *loaded = (rk_loaded_blas){NULL, NULL};
}
