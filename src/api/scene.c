#include "raykiln/scene.h"

#include "base/float_mode.h"
#include "codec/codec.h"
#include "lifecycle/arguments.h"
#include "lifecycle/tools.h"
#include "raykiln/cuda.h"
#include "scene/device.h"
#include "scene/file.h"
#include "scene/scene.h"
#include "scene/source.h"

/* The calls that make a scene work between these two. */
typedef struct {
    rk_scene *scene;
    rk_float_mode callers_mode;
} scene_call;

static rk_status begin_scene(rk_context *ctx, scene_call *call)
{
    RK_REQUIRE(ctx);
    call->scene = rk_new_scene(ctx);
    if (!call->scene)
        return RK_OUT_OF_MEMORY;
    call->callers_mode = rk_enter_ieee_mode();
    return RK_OK;
}

static rk_status end_scene(scene_call call, rk_status status, rk_scene **out)
{
    rk_restore_float_mode(call.callers_mode);
    if (status == RK_OK)
        status = rk_upload_scene(call.scene);
    if (status == RK_OK)
        *out = call.scene;
    else
        rk_free_scene(call.scene);
    return status;
}

static rk_status clear_output(rk_scene **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    return RK_OK;
}

static rk_status check_mesh_count(uint32_t count)
{
    if (count > RK_MAX_INSTANCES)
        return RK_FAIL(RK_LIMIT, "there are %u meshes; the limit is %u", count, RK_MAX_INSTANCES);
    return RK_OK;
}

static rk_status check_desc(const rk_scene_desc *desc)
{
    RK_REQUIRE(desc);
    RK_TRY(check_mesh_count(desc->mesh_count));
    if (desc->mesh_count)
        RK_REQUIRE(desc->meshes);
    if (desc->placement_count)
        RK_REQUIRE(desc->placements);
    for (uint32_t i = 0; i < desc->mesh_count; i++)
        RK_TRY(rk_blame_mesh(rk_check_mesh(&desc->meshes[i]), i, desc->meshes[i].name));
    return RK_OK;
}

static rk_status check_open_flags(uint32_t flags, uint32_t known)
{
    return flags & ~known ? RK_FAIL(RK_BAD_ARGUMENT, "open flags %#x are unknown", flags & ~known) : RK_OK;
}

static rk_status check_mesh_index(const rk_scene *scene, uint32_t mesh)
{
    RK_REQUIRE(scene);
    uint32_t count = scene->directory.header->mesh_count;
    return mesh < count ? RK_OK : RK_FAIL(RK_BAD_ARGUMENT, "mesh is %u, but the scene has %u", mesh, count);
}

rk_status rk_scene_create(rk_context *ctx, const rk_scene_desc *desc, rk_scene **out)
{
    RK_TRY(clear_output(out));
    RK_TRY(check_desc(desc));
    scene_call call;
    RK_TRY(begin_scene(ctx, &call));
    return end_scene(call, rk_bake_scene(call.scene, desc), out);
}

rk_status rk_scene_from_triangles(rk_context *ctx, const float *vertices, size_t vertex_count,
                                  const uint32_t *indices, size_t triangle_count, uint32_t build_flags,
                                  rk_scene **out)
{
    RK_TRY(clear_output(out));
    if (triangle_count > RK_MAX_PRIMITIVES || vertex_count > UINT32_MAX)
        return RK_FAIL(RK_LIMIT, "there are %zu triangles and %zu vertices; the limits are %u and %u",
                       triangle_count, vertex_count, RK_MAX_PRIMITIVES, UINT32_MAX);
    if (!indices && vertex_count != 3 * triangle_count)
        return RK_FAIL(RK_BAD_ARGUMENT, "indices is null, so %zu triangles need %zu vertices, not %zu",
                       triangle_count, 3 * triangle_count, vertex_count);
    rk_geometry geometry = {.flags = RK_GEOMETRY_OPAQUE,
                            .triangles = {.index_format = indices ? RK_INDEX_UINT32 : RK_INDEX_NONE,
                                          .vertex_format = RK_VERTEX_FLOAT32_XYZ,
                                          .index_count = indices ? (uint32_t)(3 * triangle_count) : 0,
                                          .vertex_count = (uint32_t)vertex_count,
                                          .indices = indices,
                                          .vertices = vertices,
                                          .vertex_stride = 3 * sizeof(float)}};
    rk_mesh mesh = {.geometries = &geometry, .geometry_count = 1};
    rk_scene_desc desc = {.meshes = &mesh, .mesh_count = 1, .build_flags = build_flags};
    return rk_scene_create(ctx, &desc, out);
}

rk_status rk_scene_from_structures(rk_context *ctx, const rk_accel *tlas, const rk_scene_part *parts,
                                   uint32_t part_count, rk_scene **out)
{
    RK_TRY(clear_output(out));
    RK_TRY(check_mesh_count(part_count));
    if (part_count)
        RK_REQUIRE(parts);
    if (ctx && ctx->cuda)
        return RK_FAIL(RK_UNSUPPORTED,
                       "a scene is gathered on the host: give it a CPU context and host structures");
    scene_call call;
    RK_TRY(begin_scene(ctx, &call));
    return end_scene(call, rk_gather_scene(call.scene, tlas, parts, part_count), out);
}

rk_status rk_scene_open(rk_context *ctx, const char *path, uint32_t flags, rk_scene **out)
{
    RK_TRY(clear_output(out));
    RK_REQUIRE(path);
    RK_TRY(check_open_flags(flags, RK_OPEN_TRUSTED | RK_OPEN_COPY | RK_OPEN_DIRECTORY));
    scene_call call;
    RK_TRY(begin_scene(ctx, &call));
    return end_scene(call, rk_open_path(call.scene, path, flags), out);
}

rk_status rk_scene_open_memory(rk_context *ctx, const void *data, uint64_t size, uint32_t flags,
                               rk_scene **out)
{
    RK_TRY(clear_output(out));
    RK_TRY(check_open_flags(flags, RK_OPEN_TRUSTED | RK_OPEN_COPY | RK_OPEN_DIRECTORY));
    RK_TRY(rk_check_pointer(data, flags & RK_OPEN_COPY ? 1 : RK_ALIGNMENT, "data"));
    scene_call call;
    RK_TRY(begin_scene(ctx, &call));
    return end_scene(call, rk_open_bytes(call.scene, data, size, flags), out);
}

rk_status rk_scene_convert(const rk_scene *scene, const rk_compress_options *options, rk_scene **out)
{
    RK_TRY(clear_output(out));
    RK_REQUIRE(scene);
    RK_REQUIRE(options);
    if (options->form != RK_COMPRESS_NONE)
        RK_TRY(rk_check_compress_options(options));
    if (!scene->root)
        return RK_FAIL(RK_BAD_STATE, "the scene was opened with RK_OPEN_DIRECTORY, so it is not loaded");
    scene_call call;
    RK_TRY(begin_scene(scene->ctx, &call));
    return end_scene(call, rk_convert_scene(call.scene, scene, *options), out);
}

rk_status rk_scene_directory_size(const void *data, uint64_t size, uint64_t *out)
{
    RK_REQUIRE(data);
    RK_REQUIRE(out);
    rk_scene_header header;
    RK_TRY(rk_read_scene_header(data, size, &header));
    *out = header.directory_size;
    return RK_OK;
}

rk_status rk_scene_get_bytes(const rk_scene *scene, const void **data, uint64_t *size)
{
    RK_REQUIRE(scene);
    RK_REQUIRE(data);
    RK_REQUIRE(size);
    RK_TRY(rk_check_extent(scene, scene->directory.header->file_size));
    *data = scene->data;
    *size = scene->directory.header->file_size;
    return RK_OK;
}

rk_status rk_scene_save(const rk_scene *scene, const char *path)
{
    RK_REQUIRE(path);
    const void *data;
    uint64_t size;
    RK_TRY(rk_scene_get_bytes(scene, &data, &size));
    return rk_write_file(path, data, size);
}

const rk_accel *rk_scene_root(const rk_scene *scene)
{
    return scene ? rk_structure_for_callers(scene, scene->root) : NULL;
}

void rk_scene_close(rk_scene *scene)
{
    if (scene)
        rk_free_scene(scene);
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

rk_status rk_scene_find_stale(const rk_scene *scene, const rk_scene_desc *desc, uint32_t *matches)
{
    RK_REQUIRE(scene);
    RK_TRY(check_desc(desc));
    if (desc->mesh_count)
        RK_REQUIRE(matches);
    return rk_match_meshes(scene, desc, matches);
}

rk_status rk_scene_load_blas(const rk_scene *scene, uint32_t mesh, const void *stored, uint64_t stored_size,
                             uint32_t flags, rk_loaded_blas *out)
{
    RK_REQUIRE(out);
    *out = (rk_loaded_blas){NULL, NULL};
    RK_TRY(check_mesh_index(scene, mesh));
    RK_TRY(check_open_flags(flags, RK_OPEN_TRUSTED | RK_OPEN_COPY));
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
