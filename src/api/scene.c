/* Making, opening and saving scenes. */
#include "raykiln/scene.h"

#include "base/float_mode.h"
#include "codec/codec.h"
#include "lifecycle/arguments.h"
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
    RK_TRY(rk_check_open_flags(flags, RK_OPEN_TRUSTED | RK_OPEN_COPY | RK_OPEN_DIRECTORY));
    scene_call call;
    RK_TRY(begin_scene(ctx, &call));
    return end_scene(call, rk_open_path(call.scene, path, flags), out);
}

rk_status rk_scene_open_memory(rk_context *ctx, const void *data, uint64_t size, uint32_t flags,
                               rk_scene **out)
{
    RK_TRY(clear_output(out));
    RK_TRY(rk_check_open_flags(flags, RK_OPEN_TRUSTED | RK_OPEN_COPY | RK_OPEN_DIRECTORY));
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

rk_status rk_scene_find_stale(const rk_scene *scene, const rk_scene_desc *desc, uint32_t *matches)
{
    RK_REQUIRE(scene);
    RK_TRY(check_desc(desc));
    if (desc->mesh_count)
        RK_REQUIRE(matches);
    return rk_match_meshes(scene, desc, matches);
}
