#include "patches.h"

/* A crumpled sheet, about one unit wide. */
static rk_mesh make_patch(uint64_t *random, uint32_t side)
{
    uint32_t row = side + 1;
    rk_geometry *geometry = NEW(rk_geometry, 1);
    *geometry = model_new_geometry(row * row, 2 * side * side, RK_GEOMETRY_OPAQUE);
    float *vertices = (float *)geometry->triangles.vertices;
    uint32_t *indices = (uint32_t *)geometry->triangles.indices;
    vector across = random_direction(random);
    vector down = unit(cross(across, random_direction(random)));
    for (uint32_t i = 0; i < row * row; i++) {
        uint32_t x = i % row, y = i / row;
        vector point = across * (double)x + down * (double)y + random_direction(random) * 0.3;
        narrow(point / (double)side, vertices + 3 * i);
        if (x == side || y == side)
            continue;
        uint32_t quad[6] = {i, i + 1, i + row, i + 1, i + row + 1, i + row};
        memcpy(indices + 6 * (y * side + x), quad, sizeof quad);
    }
    return (rk_mesh){.geometries = geometry, .geometry_count = 1};
}

model scatter_patches(const char *name, uint32_t mesh_count, uint32_t placement_count, uint32_t side,
                      double spread)
{
    uint64_t random = 3;
    model m = model_new(name, mesh_count, placement_count);
    for (uint32_t i = 0; i < mesh_count; i++)
        m.meshes[i] = make_patch(&random, side);
    for (uint32_t i = 0; i < placement_count; i++) {
        vector rows[3] = {random_direction(&random)};
        rows[1] = unit(cross(rows[0], random_direction(&random)));
        rows[2] = cross(rows[0], rows[1]);
        for (int axis = 0; axis < 3; axis++) {
            rows[axis][3] = spread * random_fraction(&random);
            memcpy(m.placements[i].transform[axis], &rows[axis], sizeof rows[axis]);
        }
        m.placements[i].mesh = i % mesh_count;
    }
    return m;
}

model scatter_many_instances(void)
{
    return scatter_patches("100,000 instances", 100, 100000, SMALL_PATCH_SIDE, 100);
}
