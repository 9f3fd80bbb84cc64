#include "model.h"

#include <stdio.h>

model model_new(const char *name, uint32_t mesh_count, uint32_t placement_count)
{
    model m = {.mesh_count = mesh_count,
               .placement_count = placement_count,
               .meshes = NEW(rk_mesh, mesh_count),
               .placements = NEW(rk_placement, placement_count)};
    snprintf(m.name, sizeof m.name, "%.*s", (int)sizeof m.name - 1, name);
    return m;
}

rk_geometry model_new_geometry(uint32_t vertex_count, uint32_t triangle_count, uint32_t flags)
{
    rk_triangles triangles = {
        .index_format = RK_INDEX_UINT32,
        .vertex_format = RK_VERTEX_FLOAT32_XYZ,
        .index_count = 3 * triangle_count,
        .vertex_count = vertex_count,
        .indices = NEW(uint32_t, 3 * (size_t)triangle_count),
        .vertices = NEW(float, 3 * (size_t)vertex_count + 1),
        .vertex_stride = 3 * sizeof(float),
    };
    return (rk_geometry){.type = RK_GEOMETRY_TRIANGLES, .flags = flags, .triangles = triangles};
}

rk_mesh model_mesh_of(rk_geometry geometry)
{
    rk_geometry *owned = NEW(rk_geometry, 1);
    *owned = geometry;
    return (rk_mesh){.geometries = owned, .geometry_count = 1};
}

uint32_t *model_add_quad(uint32_t *indices, uint32_t at, uint32_t vertices_in_a_row)
{
    uint32_t below = at + vertices_in_a_row;
    uint32_t quad[6] = {at, at + 1, below, at + 1, below + 1, below};
    memcpy(indices, quad, sizeof quad);
    return indices + RK_COUNT_OF(quad);
}

rk_placement placement_at_random(uint64_t *random, double scale, double spread)
{
    rk_placement placement = {0};
    vector rows[3] = {random_direction(random)};
    rows[1] = unit(cross(rows[0], random_direction(random)));
    rows[2] = cross(rows[0], rows[1]);
    for (int axis = 0; axis < 3; axis++) {
        rows[axis] *= scale;
        rows[axis][3] = spread * random_fraction(random);
        memcpy(placement.transform[axis], &rows[axis], sizeof rows[axis]);
    }
    return placement;
}

void model_free(model *m)
{
    for (rk_mesh *mesh = m->meshes; mesh < m->meshes + m->mesh_count; mesh++) {
        for (uint32_t g = 0; g < mesh->geometry_count; g++) {
            free((void *)mesh->geometries[g].triangles.indices);
            free((void *)mesh->geometries[g].triangles.vertices);
        }
        free((void *)mesh->geometries);
    }
    free(m->meshes);
    free(m->placements);
}

uint64_t mesh_triangle_count(const rk_mesh *mesh)
{
    uint64_t count = 0;
    for (uint32_t g = 0; g < mesh->geometry_count; g++)
        count += mesh->geometries[g].triangles.index_count / 3;
    return count;
}

uint64_t model_triangle_count(const model *m)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < m->mesh_count; i++)
        count += mesh_triangle_count(&m->meshes[i]);
    return count;
}

const rk_mesh *model_largest_mesh(const model *m)
{
    const rk_mesh *largest = m->meshes;
    for (uint32_t i = 1; i < m->mesh_count; i++)
        if (mesh_triangle_count(&m->meshes[i]) > mesh_triangle_count(largest))
            largest = &m->meshes[i];
    return largest;
}

void placement_narrow(const rk_placement *placement, float transform[3][4])
{
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            transform[row][column] = (float)placement->transform[row][column];
}

static bool is_identity(const double transform[3][4])
{
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            if (transform[row][column] != (row == column))
                return false;
    return true;
}

bool model_is_flat(const model *m)
{
    for (uint32_t i = 0; i < m->placement_count; i++)
        if (m->placements[i].mesh != i || !is_identity(m->placements[i].transform))
            return false;
    return m->placement_count == m->mesh_count;
}

static vector world_corner(const rk_placement *placement, const rk_triangles *triangles, size_t corner)
{
    size_t index = ((const uint32_t *)triangles->indices)[corner];
    vector local = widen((const float *)triangles->vertices + 3 * index);
    vector world = {0};
    for (int axis = 0; axis < 3; axis++) {
        const double *row = placement->transform[axis];
        world[axis] = dot((vector){row[0], row[1], row[2]}, local) + row[3];
    }
    return world;
}

static void grow_bounds(const rk_placement *placement, const rk_triangles *triangles, vector *low,
                        vector *high)
{
    /* A sample is enough for a view, and instances may repeat a mesh into billions of triangles. */
    enum { SAMPLE = 4096 };
    size_t step = is_identity(placement->transform) ? 1 : triangles->index_count / SAMPLE | 1;
    for (size_t corner = 0; corner < triangles->index_count; corner += step) {
        vector point = world_corner(placement, triangles, corner);
        for (int axis = 0; axis < 3; axis++) {
            (*low)[axis] = RK_MIN(point[axis], (*low)[axis]);
            (*high)[axis] = RK_MAX(point[axis], (*high)[axis]);
        }
    }
}

void model_bounds(const model *m, vector *low, vector *high)
{
    *low = (vector){INFINITY, INFINITY, INFINITY};
    *high = -*low;
    for (uint32_t i = 0; i < m->placement_count; i++) {
        const rk_mesh *mesh = &m->meshes[m->placements[i].mesh];
        for (uint32_t g = 0; g < mesh->geometry_count; g++)
            grow_bounds(&m->placements[i], &mesh->geometries[g].triangles, low, high);
    }
}

rk_scene *model_build(const model *m, rk_context *ctx, uint32_t build_flags)
{
    rk_scene_desc desc = {.meshes = m->meshes,
                          .mesh_count = m->mesh_count,
                          .placements = m->placements,
                          .placement_count = m->placement_count,
                          .build_flags = build_flags};
    rk_scene *scene;
    must(rk_scene_create(ctx, &desc, &scene));
    return scene;
}

triangle model_triangle(const model *m, const rk_hit *hit)
{
    if (hit->instance >= m->placement_count)
        die("%s has no instance %u", m->name, hit->instance);
    const rk_placement *placement = &m->placements[hit->instance];
    const rk_mesh *mesh = &m->meshes[placement->mesh];
    if (hit->geometry >= mesh->geometry_count ||
        hit->primitive >= mesh->geometries[hit->geometry].triangles.index_count / 3)
        die("%s has no geometry %u with a triangle %u", m->name, hit->geometry, hit->primitive);

    const rk_triangles *triangles = &mesh->geometries[hit->geometry].triangles;
    triangle t;
    for (size_t k = 0; k < 3; k++)
        t.corners[k] = world_corner(placement, triangles, 3 * (size_t)hit->primitive + k);
    return t;
}

vector triangle_point(const triangle *t, const rk_hit *hit)
{
    double u = hit->u, v = hit->v;
    return t->corners[0] * (1 - u - v) + t->corners[1] * u + t->corners[2] * v;
}

vector triangle_normal(const triangle *t)
{
    return unit(cross(t->corners[1] - t->corners[0], t->corners[2] - t->corners[0]));
}

double triangle_magnitude(const triangle *t)
{
    return fmax(length(t->corners[0]), fmax(length(t->corners[1]), length(t->corners[2])));
}

uint64_t model_placed_triangle_count(const model *m)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < m->placement_count; i++)
        count += mesh_triangle_count(&m->meshes[m->placements[i].mesh]);
    return count;
}

rk_geometry model_flatten(const model *m)
{
    uint64_t count = model_placed_triangle_count(m);
    rk_geometry flat = model_new_geometry(3 * count, count, RK_GEOMETRY_OPAQUE);
    uint32_t vertex = 0;
    for (const rk_placement *p = m->placements; p < m->placements + m->placement_count; p++)
        for (uint32_t g = 0; g < m->meshes[p->mesh].geometry_count; g++) {
            const rk_triangles *from = &m->meshes[p->mesh].geometries[g].triangles;
            for (uint32_t k = 0; k < from->index_count; k++, vertex++) {
                narrow(world_corner(p, from, k), (float *)flat.triangles.vertices + 3 * (size_t)vertex);
                ((uint32_t *)flat.triangles.indices)[vertex] = vertex;
            }
        }
    return flat;
}
