#include "inputs.h"

enum { LARGE_TRIANGLES = 10 * 1000 * 1000, SMALL_COUNT = 10000, SMALL_TRIANGLES = 2000 };

/* The first geometry, with three vertices for each triangle. It refers to *memory. */
static rk_geometry decode(rk_context *ctx, const rk_accel *blas, void **memory)
{
    uint64_t size;
    must(rk_emit_postbuild_info(ctx, RK_POSTBUILD_TOOLS, &blas, 1, (rk_buffer){&size, sizeof size}));
    rk_tools_header *header = *memory = allocate(size, 1);
    must(rk_copy(ctx, (rk_buffer){header, size}, blas, 0, RK_COPY_DECODE_FOR_TOOLS));
    const rk_geometry *first = (const rk_geometry *)(header + 1);
    if (!header->count || first->type != RK_GEOMETRY_TRIANGLES || first->triangles.vertex_count < 3)
        die("the first mesh does not start with triangles");
    return *first;
}

static rk_scene *build(rk_context *ctx, const rk_mesh *meshes, uint32_t count)
{
    rk_scene *scene;
    must(rk_scene_create(ctx, &(rk_scene_desc){.meshes = meshes, .mesh_count = count}, &scene));
    return scene;
}

rk_scene *make_large_structure(rk_context *ctx, const rk_accel *blas)
{
    void *memory;
    rk_statistics about;
    must(rk_get_statistics(ctx, blas, &about));
    rk_geometry whole = decode(ctx, blas, &memory);
    uint32_t count = (uint32_t)rk_divide_up(LARGE_TRIANGLES, whole.triangles.vertex_count / 3);
    rk_geometry *copies = NEW(rk_geometry, count);
    rk_pose *places = NEW(rk_pose, count);
    for (uint32_t i = 0; i < count; i++) {
        float shift = (float)i * (about.bounds.max[0] - about.bounds.min[0]);
        places[i] = (rk_pose){{{1, 0, 0, shift}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
        copies[i] = whole;
        copies[i].triangles.transform = places[i].transform[0];
    }
    rk_scene *scene = build(ctx, &(rk_mesh){NULL, copies, count}, 1);
    free(places);
    free(copies);
    free(memory);
    return scene;
}

rk_scene *make_small_structures(rk_context *ctx, const rk_accel *blas)
{
    void *memory;
    rk_geometry whole = decode(ctx, blas, &memory), *runs = NEW(rk_geometry, SMALL_COUNT);
    rk_mesh *meshes = NEW(rk_mesh, SMALL_COUNT);
    uint32_t total = whole.triangles.vertex_count / 3;
    uint64_t seed = 1;
    for (uint32_t i = 0; i < SMALL_COUNT; i++) {
        uint32_t count = 1 + (uint32_t)(random_fraction(&seed) * RK_MIN(total, SMALL_TRIANGLES));
        uint64_t first = (uint64_t)(random_fraction(&seed) * (total - count));
        runs[i] = whole;
        runs[i].triangles.vertex_count = 3 * count;
        runs[i].triangles.vertices =
            (const char *)whole.triangles.vertices + 3 * first * whole.triangles.vertex_stride;
        meshes[i] = (rk_mesh){NULL, &runs[i], 1};
    }
    rk_scene *scene = build(ctx, meshes, SMALL_COUNT);
    free(meshes);
    free(runs);
    free(memory);
    return scene;
}
