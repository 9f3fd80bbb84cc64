#include "patches.h"

/* A crumpled sheet, about one unit wide. */
static rk_mesh make_patch(uint64_t *random, uint32_t side)
{
    uint32_t row = side + 1;
    rk_geometry geometry = model_new_geometry(row * row, 2 * side * side, RK_GEOMETRY_OPAQUE);
    float *vertices = (float *)geometry.triangles.vertices;
    uint32_t *indices = (uint32_t *)geometry.triangles.indices;
    vector across = random_direction(random);
    vector down = unit(cross(across, random_direction(random)));
    for (uint32_t i = 0; i < row * row; i++) {
        uint32_t x = i % row, y = i / row;
        vector point = across * (double)x + down * (double)y + random_direction(random) * 0.3;
        narrow(point / (double)side, vertices + 3 * i);
        if (x < side && y < side)
            indices = model_add_quad(indices, i, row);
    }
    return model_mesh_of(geometry);
}

model scatter_patches(const char *name, uint32_t mesh_count, uint32_t placement_count, uint32_t side,
                      double spread)
{
    uint64_t random = 3;
    model m = model_new(name, mesh_count, placement_count);
    for (uint32_t i = 0; i < mesh_count; i++)
        m.meshes[i] = make_patch(&random, side);
    for (uint32_t i = 0; i < placement_count; i++) {
        m.placements[i] = placement_at_random(&random, 1, spread);
        m.placements[i].mesh = i % mesh_count;
    }
    return m;
}

model scatter_many_meshes(void)
{
    return scatter_patches(MANY_MESHES, 10000, 0, SMALL_PATCH_SIDE, 0);
}

model scatter_many_instances(void)
{
    return scatter_patches(MANY_INSTANCES, 100, 100000, SMALL_PATCH_SIDE, 100);
}
