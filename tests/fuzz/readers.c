#include "readers.h"

#include "import/mtl.h"
#include "import/table.h"
#include "raykiln.h"

#include <stdlib.h>

enum { MOST_BUILT = 256 };

static void require(bool promise)
{
    if (!promise)
        abort();
}

static uint64_t check_triangles(const rk_triangles *triangles)
{
    const uint32_t *indices = triangles->indices;
    for (uint32_t i = 0; i < triangles->index_count; i++)
        require(indices[i] < triangles->vertex_count);
    uint32_t count = import_triangle_count(triangles);
    require(3 * count ==
            (triangles->index_format == RK_INDEX_NONE ? triangles->vertex_count : triangles->index_count));
    return count;
}

/* Only coordinates and an instance's fields, which readers pass on unchecked, may stop the build. */
static void build_and_trace(rk_context *ctx, const rk_scene_desc *desc)
{
    rk_scene *scene;
    rk_status status = rk_scene_create(ctx, desc, &scene);
    require(status == RK_OK || status == RK_BAD_GEOMETRY || status == RK_BAD_INSTANCE || status == RK_LIMIT ||
            status == RK_BAD_FLAGS || status == RK_BAD_ARGUMENT);
    if (status != RK_OK)
        return;
    rk_ray64 ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
    rk_hit hit;
    status = rk_trace_closest64(ctx, rk_scene_root(scene), &ray, &hit, 1, NULL);
    require(status == RK_OK || status == RK_BAD_RAY);
    require(hit.instance == RK_NONE || hit.instance < desc->placement_count);
    rk_scene_close(scene);
}

static rk_status exercise_mesh(rk_context *ctx, const char *path, const uint8_t *bytes, size_t size)
{
    import_model *read;
    RK_TRY(import_memory(path, bytes, size, &read));
    const rk_scene_desc *desc = &read->scene;
    uint64_t items = desc->placement_count;
    for (uint32_t m = 0; m < desc->mesh_count; m++)
        for (uint32_t g = 0; g < desc->meshes[m].geometry_count; g++)
            items += check_triangles(&desc->meshes[m].geometries[g].triangles);
    for (uint32_t i = 0; i < desc->placement_count; i++)
        require(desc->placements[i].mesh < desc->mesh_count);
    if (items <= MOST_BUILT)
        build_and_trace(ctx, desc);
    import_free(read);
    return RK_OK;
}

static rk_status exercise_table(rk_context *ctx, const uint8_t *bytes, size_t size)
{
    table rays;
    rk_status status = table_from_memory(ctx, bytes, size, &ray_layout, &rays);
    require(status != RK_OK || rays.row_count <= size);
    for (size_t i = 0; status == RK_OK && i < rays.row_count; i++) {
        double row[MAX_TABLE_COLUMNS];
        table_row(&rays, i, row);
        require(rays.column_count == ray_layout.count || row[7] == INFINITY);
    }
    table_close(&rays);
    return status;
}

static rk_status exercise_materials(const uint8_t *bytes, size_t size)
{
    model *owner = calloc(1, sizeof *owner);
    require(owner);
    list names = {0};
    rk_status status = find_see_through_materials(owner, bytes, size, &names);
    list_free(&names);
    import_free(&owner->result);
    return status;
}

rk_status exercise_reader(const char *path, const uint8_t *bytes, size_t size)
{
    static rk_context *ctx;
    if (!ctx)
        RK_TRY(rk_context_create(&(rk_context_desc){.threads = 1}, &ctx));
    if (path_has_extension(path, ".mtl"))
        return exercise_materials(bytes, size);
    return import_knows_extension(path) ? exercise_mesh(ctx, path, bytes, size)
                                        : exercise_table(ctx, bytes, size);
}
