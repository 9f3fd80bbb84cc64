/* Gathers the vertices and faces of a file that holds one mesh. */
#ifndef IMPORT_SURFACE_H
#define IMPORT_SURFACE_H

#include "import/model.h"

typedef struct {
    model *out;
    bool is_float32; /* otherwise the vertices are doubles */
    list vertices;
    list indices;  /* of uint32_t; empty if each three vertices are a triangle */
    bool is_soup;  /* there are no indices */
    list polygons; /* faces of over three corners, which are fans until the vertices are known */
    list changes;  /* of uint32_t: the triangles at which opacity changes, from opaque at first */

    uint64_t corner_count; /* of the face in hand */
    uint32_t first_corner, last_corner;
} surface;

/* Runs `fill`, then adds the surface to the model as a mesh and an instance. Indices must be in range. */
typedef rk_status surface_reader(surface *mesh, const uint8_t *bytes, size_t size);
rk_status read_surface(model *out, surface_reader *fill, const uint8_t *bytes, size_t size);

rk_status surface_end_polygon(surface *mesh);

static inline size_t surface_vertex_count(const surface *mesh)
{
    return mesh->is_float32 ? LIST_COUNT(mesh->vertices, float[3]) : LIST_COUNT(mesh->vertices, double[3]);
}

static inline size_t surface_triangle_count(const surface *mesh)
{
    return mesh->is_soup ? surface_vertex_count(mesh) / 3 : LIST_COUNT(mesh->indices, uint32_t[3]);
}

static inline rk_status surface_add_vertex(surface *mesh, const double position[3])
{
    if (!mesh->is_float32)
        return list_append(&mesh->vertices, position, sizeof(double[3]));
    float narrow[3] = {(float)position[0], (float)position[1], (float)position[2]};
    return list_append(&mesh->vertices, narrow, sizeof narrow);
}

static inline rk_status surface_add_corner(surface *mesh, uint32_t vertex)
{
    uint32_t triangle[3] = {mesh->first_corner, mesh->last_corner, vertex};
    if (mesh->corner_count++ == 0)
        mesh->first_corner = vertex;
    mesh->last_corner = vertex;
    return mesh->corner_count < 3 ? RK_OK : list_append(&mesh->indices, triangle, sizeof triangle);
}

static inline rk_status surface_end_face(surface *mesh)
{
    rk_status status = mesh->corner_count == 3 ? RK_OK : surface_end_polygon(mesh);
    mesh->corner_count = 0;
    return status;
}

#endif
