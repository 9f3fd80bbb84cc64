#include "samples.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

rk_scene *stack_of_triangles(rk_context *ctx, uint32_t count, float z, uint32_t build_flags)
{
    float(*corners)[9] = junk_memory(count * sizeof *corners);
    for (uint32_t i = 0; i < count; i++) {
        float height = z - (float)i;
        memcpy(corners[i], (float[9]){0, 0, height, 4, 0, height, 0, 4, height}, sizeof *corners);
    }
    rk_scene *scene;
    CHECK_OK(rk_scene_from_triangles(ctx, (float *)corners, 3 * count, NULL, count, build_flags, &scene));
    free(corners);
    return scene;
}

rk_hit hit_from_above(rk_context *ctx, const rk_scene *scene)
{
    rk_hit hit;
    CHECK_OK(rk_trace_closest(ctx, rk_scene_root(scene), &(rk_ray){{1, 1, 5}, 0, {0, 0, -1}, INFINITY}, &hit,
                              1, NULL));
    return hit;
}

rk_geometry geometry_of(const void *vertices, uint32_t vertex_count, uint32_t vertex_format)
{
    return (rk_geometry){.flags = RK_GEOMETRY_OPAQUE,
                         .triangles = {.vertex_format = vertex_format,
                                       .vertex_count = vertex_count,
                                       .vertices = vertices,
                                       .vertex_stride = vertex_format == RK_VERTEX_FLOAT64_XYZ ? 24 : 12}};
}

rk_scene_info info_of(const rk_scene *scene)
{
    rk_scene_info info;
    CHECK_OK(rk_scene_get_info(scene, &info));
    return info;
}

rk_mesh_info mesh_info_of(const rk_scene *scene, uint32_t mesh)
{
    rk_mesh_info info;
    CHECK_OK(rk_scene_get_mesh(scene, mesh, &info));
    return info;
}

test_folder make_folder(void)
{
    test_folder folder = {.path = "scene-test-XXXXXX"};
    CHECK(mkdtemp(folder.path));
    snprintf(folder.file, sizeof folder.file, "%s/sc\xC3\xA8ne 1.rks", folder.path);
    return folder;
}

void remove_folder(const test_folder *folder)
{
    unlink(folder->file);
    CHECK(rmdir(folder->path) == 0);
}
