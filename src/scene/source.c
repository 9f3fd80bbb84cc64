#include "scene/source.h"

#include "build/inputs.h"

enum { FLOAT64_VERTEX_SIZE = 3 * sizeof(double) };

static uint32_t vertex_size(uint32_t format)
{
    return format == RK_VERTEX_FLOAT64_XYZ ? FLOAT64_VERTEX_SIZE : rk_vertex_size(format);
}

static uint32_t index_size(const rk_triangles *triangles)
{
    return triangles->index_format == RK_INDEX_UINT32   ? 4
           : triangles->index_format == RK_INDEX_UINT16 ? 2
                                                        : 0;
}

uint64_t rk_mesh_primitive_count(const rk_mesh *mesh)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < mesh->geometry_count; i++)
        count += RK_MIN(rk_geometry_primitive_count(&mesh->geometries[i]), UINT32_MAX);
    return count;
}

rk_status rk_check_mesh(const rk_mesh *mesh)
{
    if (mesh->geometry_count > RK_MAX_GEOMETRIES)
        return RK_FAIL(RK_LIMIT, "it has %u geometries; the limit is %u", mesh->geometry_count,
                       RK_MAX_GEOMETRIES);
    if (mesh->geometry_count && !mesh->geometries)
        return RK_FAIL(RK_BAD_ARGUMENT, "geometries is null");
    if (rk_mesh_primitive_count(mesh) > RK_MAX_PRIMITIVES)
        return RK_FAIL(RK_LIMIT, "it has more primitives than the limit of %u", RK_MAX_PRIMITIVES);
    for (uint32_t i = 0; i < mesh->geometry_count; i++) {
        const rk_triangles *triangles = &mesh->geometries[i].triangles;
        if (rk_is_float64(&mesh->geometries[i]) && triangles->vertex_count > 1 &&
            (uint32_t)triangles->vertex_stride < FLOAT64_VERTEX_SIZE)
            return RK_FAIL(RK_BAD_GEOMETRY, "geometry %u: vertex_stride %u is less than a vertex's %d bytes",
                           i, (uint32_t)triangles->vertex_stride, FLOAT64_VERTEX_SIZE);
    }
    return RK_OK;
}

static rk_elements elements_of(const void *data, uint32_t size, uint64_t stride, uint64_t count)
{
    return (rk_elements){data, size, (uint32_t)stride, data && size ? count : 0, NULL};
}

static rk_elements all_vertices(const rk_triangles *triangles)
{
    return elements_of(triangles->vertices, vertex_size(triangles->vertex_format), triangles->vertex_stride,
                       triangles->vertex_count);
}

rk_elements rk_all_boxes(const rk_boxes *boxes)
{
    return elements_of(boxes->boxes, sizeof(rk_box), boxes->stride, boxes->count);
}

rk_elements rk_all_indices(const rk_triangles *triangles)
{
    return elements_of(triangles->indices, index_size(triangles), index_size(triangles),
                       triangles->index_count);
}

rk_elements rk_corner_vertices(const rk_triangles *triangles)
{
    rk_elements vertices = all_vertices(triangles);
    if (triangles->index_format != RK_INDEX_NONE && vertices.count) {
        vertices.count = rk_all_indices(triangles).count;
        vertices.picked_by = triangles;
    }
    return vertices;
}

rk_elements rk_used_vertices(const rk_triangles *triangles)
{
    rk_elements corners = rk_corner_vertices(triangles);
    return corners.count < triangles->vertex_count ? corners : all_vertices(triangles);
}
