/* Reading the caller's meshes before they are built. Past rk_check_mesh nothing here refuses bad geometry:
 * it passes over what it cannot read, and leaves the builder to name the fault. */
#ifndef RK_SCENE_SOURCE_H
#define RK_SCENE_SOURCE_H

#include "base/tasks.h"
#include "scene/directory.h"

RK_INLINE bool rk_is_float64(const rk_geometry *geometry)
{
    return geometry->type == RK_GEOMETRY_TRIANGLES &&
           geometry->triangles.vertex_format == RK_VERTEX_FLOAT64_XYZ;
}

/* Refuses null geometries, counts past the limits, and float64 strides, which the builder never sees. */
rk_status rk_check_mesh(const rk_mesh *mesh);

uint64_t rk_mesh_primitive_count(const rk_mesh *mesh);

/* Depends on the data alone: not on its name, addresses or strides, or on the threads. */
rk_status rk_mesh_key(rk_context *ctx, rk_loop allowed, const rk_mesh *mesh, uint32_t build_flags,
                      rk_key *out);

/* The elements of an array, or those that a geometry's indices pick from it. */
typedef struct rk_elements {
    const char *data;
    uint32_t size, stride;
    uint64_t count;
    const rk_triangles *picked_by;
} rk_elements;

rk_elements rk_all_boxes(const rk_boxes *boxes);
rk_elements rk_all_indices(const rk_triangles *triangles);

/* Every vertex that the triangles use, and perhaps more. Many geometries may share one large array, so this
 * takes whichever of the vertices and the indices are fewer. */
rk_elements rk_used_vertices(const rk_triangles *triangles);

/* The vertex at each corner. */
rk_elements rk_corner_vertices(const rk_triangles *triangles);

/* Which element of the array comes i-th, or RK_NONE for an index out of range. */
RK_INLINE uint32_t rk_element_index(const rk_elements *elements, uint64_t i)
{
    const rk_triangles *triangles = elements->picked_by;
    if (!triangles)
        return (uint32_t)i;
    uint32_t index = 0;
    if (triangles->index_format == RK_INDEX_UINT16)
        memcpy(&index, (const char *)triangles->indices + 2 * i, 2);
    else
        memcpy(&index, (const char *)triangles->indices + 4 * i, 4);
    return index < triangles->vertex_count ? index : RK_NONE;
}

RK_INLINE const void *rk_element_at(const rk_elements *elements, uint32_t index)
{
    return elements->data + (uint64_t)index * elements->stride;
}

#endif
