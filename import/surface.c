#include "import/surface.h"

#include "import/polygon.h"
#include "import/source.h"

typedef struct {
    uint32_t first_triangle, triangle_count;
} polygon;

rk_status surface_end_polygon(surface *mesh)
{
    if (mesh->corner_count < 3) {
        mesh->out->non_surfaces++;
        return RK_OK;
    }
    uint64_t count = mesh->corner_count - 2;
    polygon fan = {(uint32_t)(surface_triangle_count(mesh) - count), (uint32_t)count};
    return list_append(&mesh->polygons, &fan, sizeof fan);
}

static rk_triangles triangles_between(const surface *mesh, size_t first, size_t end)
{
    rk_triangles triangles = {.vertex_format =
                                  mesh->is_float32 ? RK_VERTEX_FLOAT32_XYZ : RK_VERTEX_FLOAT64_XYZ,
                              .vertex_count = (uint32_t)surface_vertex_count(mesh),
                              .vertices = mesh->vertices.data,
                              .vertex_stride = mesh->is_float32 ? sizeof(float[3]) : sizeof(double[3])};
    if (!mesh->is_soup) {
        triangles.index_format = RK_INDEX_UINT32;
        triangles.index_count = (uint32_t)(3 * (end - first));
        triangles.indices = (const uint32_t *)mesh->indices.data + 3 * first;
    }
    return triangles;
}

static rk_status mend_concave_polygons(surface *mesh)
{
    const polygon *polygons = mesh->polygons.data;
    for (size_t i = 0; i < LIST_COUNT(mesh->polygons, polygon); i++) {
        size_t first = polygons[i].first_triangle;
        rk_triangles fan = triangles_between(mesh, first, first + polygons[i].triangle_count);
        TRY_AT(mend_fan(&fan, (uint32_t *)mesh->indices.data + 3 * first), "the face at triangle %zu", first);
    }
    return RK_OK;
}

static rk_status add_mesh(surface *mesh)
{
    const uint32_t *changes = mesh->changes.data;
    size_t change_count = LIST_COUNT(mesh->changes, uint32_t);
    rk_geometry *geometries = model_allocate(mesh->out, change_count + 1, sizeof *geometries);
    if (!geometries)
        return RK_OUT_OF_MEMORY;
    size_t count = 0;
    for (size_t run = 0; run <= change_count; run++) {
        size_t first = run ? changes[run - 1] : 0;
        size_t end = run < change_count ? changes[run] : surface_triangle_count(mesh);
        if (first < end)
            geometries[count++] = (rk_geometry){.flags = run % 2 ? 0 : RK_GEOMETRY_OPAQUE,
                                                .triangles = triangles_between(mesh, first, end)};
    }
    return model_add_mesh(mesh->out, path_file_name(mesh->out->path), geometries, count);
}

static rk_status finish(surface *mesh)
{
    RK_TRY(check_mesh_size(surface_vertex_count(mesh), surface_triangle_count(mesh)));
    if (surface_triangle_count(mesh) == 0 && mesh->out->non_surfaces == 0)
        mesh->out->non_surfaces = surface_vertex_count(mesh);
    RK_TRY(mend_concave_polygons(mesh));
    list_trim(&mesh->vertices);
    list_trim(&mesh->indices);
    RK_TRY(add_mesh(mesh));
    RK_TRY(model_adopt(mesh->out, &mesh->vertices));
    RK_TRY(model_adopt(mesh->out, &mesh->indices));
    rk_placement as_it_is = {.transform = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    return model_add_placement(mesh->out, &as_it_is);
}

rk_status read_surface(model *out, surface_reader *fill, const uint8_t *bytes, size_t size)
{
    surface mesh = {.out = out};
    rk_status status = fill(&mesh, bytes, size);
    if (status == RK_OK)
        status = finish(&mesh);
    list_free(&mesh.vertices);
    list_free(&mesh.indices);
    list_free(&mesh.polygons);
    list_free(&mesh.changes);
    return status;
}
