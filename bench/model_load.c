/* Finds a model by its name. What the mesh readers give is copied into a model's form. */
#include "import/import.h"
#include "instancing.h"
#include "patches.h"
#include "shapes.h"

static rk_geometry convert_geometry(const rk_geometry *geometry)
{
    const rk_triangles *from = &geometry->triangles;
    rk_geometry converted =
        model_new_geometry(from->vertex_count, import_triangle_count(from), geometry->flags);
    float *vertices = (float *)converted.triangles.vertices;
    uint32_t *indices = (uint32_t *)converted.triangles.indices;
    bool wide = from->vertex_format == RK_VERTEX_FLOAT64_XYZ;
    for (size_t i = 0; i < 3 * (size_t)from->vertex_count; i++)
        vertices[i] = wide ? (float)((const double *)from->vertices)[i] : ((const float *)from->vertices)[i];
    for (uint32_t i = 0; i < converted.triangles.index_count; i++)
        indices[i] = from->index_format == RK_INDEX_NONE ? i : ((const uint32_t *)from->indices)[i];
    return converted;
}

static rk_mesh convert_mesh(const rk_mesh *mesh)
{
    rk_geometry *geometries = NEW(rk_geometry, mesh->geometry_count);
    for (uint32_t g = 0; g < mesh->geometry_count; g++)
        geometries[g] = convert_geometry(&mesh->geometries[g]);
    return (rk_mesh){.geometries = geometries, .geometry_count = mesh->geometry_count};
}

static model read_model(const char *path)
{
    import_model *imported;
    must(import_file(path, &imported));
    const rk_scene_desc *scene = &imported->scene;
    model m = model_new(basename(path), scene->mesh_count, scene->placement_count);
    for (uint32_t i = 0; i < m.mesh_count; i++)
        m.meshes[i] = convert_mesh(&scene->meshes[i]);
    memcpy(m.placements, scene->placements, m.placement_count * sizeof *m.placements);
    import_free(imported);
    return m;
}

model model_load(const char *path)
{
    static const char prefix[] = "instanced:";
    if (strcmp(path, MANY_INSTANCES) == 0)
        return scatter_many_instances();
    if (strcmp(path, MANY_MESHES) == 0)
        return scatter_many_meshes();
    bool instanced = strncmp(path, prefix, strlen(prefix)) == 0;
    path += instanced ? strlen(prefix) : 0;
    model m;
    if (!shape_make(path, &m))
        m = read_model(path);
    if (!instanced || !model_is_flat(&m))
        return m;
    model version = instanced_version(&m);
    model_free(&m);
    return version;
}
