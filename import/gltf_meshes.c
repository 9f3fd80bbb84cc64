/* Each primitive becomes a geometry. One with no triangles stays, empty, so that the others keep their ids.
 */
#include "import/gltf.h"

enum { MODE_POINTS, MODE_LINES, MODE_LINE_LOOP, MODE_LINE_STRIP, MODE_TRIANGLES, MODE_STRIP, MODE_FAN };

static rk_status read_flags(const gltf *file, const json_value *primitive, uint32_t *flags)
{
    const json_value *material = NULL;
    const json_value *reference = json_member(primitive, "material");
    if (reference)
        RK_TRY(gltf_follow(file, "materials", reference, &material, NULL));
    const json_value *transmission = gltf_extension(material, "KHR_materials_transmission");
    bool is_opaque = strcmp(gltf_string(material, "alphaMode", "OPAQUE"), "OPAQUE") == 0 &&
                     json_number_or(json_member(transmission, "transmissionFactor"), 0) <= 0;
    *flags = is_opaque ? RK_GEOMETRY_OPAQUE : 0;
    return RK_OK;
}

/* Lists the triangles of a strip or fan, with their corners in the specification's order. */
static rk_status unroll(gltf *file, size_t mode, uint32_t corner_count, rk_triangles *triangles)
{
    uint32_t count = corner_count < 3 ? 0 : corner_count - 2;
    RK_TRY(check_mesh_size(0, count));
    uint32_t(*listed)[3] = model_allocate(file->out, count, sizeof *listed);
    if (!listed)
        return RK_OUT_OF_MEMORY;
    const uint32_t *indices = triangles->indices;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t in_strip[3] = {i, i + 1 + i % 2, i + 2 - i % 2};
        uint32_t in_fan[3] = {i + 1, i + 2, 0};
        for (int corner = 0; corner < 3; corner++) {
            uint32_t place = mode == MODE_STRIP ? in_strip[corner] : in_fan[corner];
            listed[i][corner] = indices ? indices[place] : place;
        }
    }
    triangles->index_format = RK_INDEX_UINT32;
    triangles->index_count = 3 * count;
    triangles->indices = listed;
    return RK_OK;
}

static rk_status read_indices(gltf *file, const json_value *reference, rk_triangles *triangles)
{
    gltf_array indices;
    RK_TRY(gltf_indices(file, reference, &indices));
    if (indices.count && indices.highest >= triangles->vertex_count)
        return RK_FAIL(RK_BAD_INDEX, "index %u is past the %u vertices", indices.highest,
                       triangles->vertex_count);
    triangles->index_format = RK_INDEX_UINT32;
    triangles->index_count = indices.count;
    triangles->indices = indices.values;
    return RK_OK;
}

static rk_status connect_corners(gltf *file, size_t mode, rk_triangles *triangles)
{
    uint32_t count = triangles->indices ? triangles->index_count : triangles->vertex_count;
    if (mode == MODE_STRIP || mode == MODE_FAN)
        return unroll(file, mode, count, triangles);
    if (mode == MODE_TRIANGLES && count % 3)
        return RK_FAIL(RK_BAD_GEOMETRY, "%u corners are not a whole number of triangles", count);
    if (mode == MODE_TRIANGLES)
        return check_mesh_size(0, count / 3);
    file->out->non_surfaces += mode == MODE_POINTS ? count : mode == MODE_LINES ? count / 2 : 1;
    *triangles = (rk_triangles){.vertex_format = RK_VERTEX_FLOAT32_XYZ, .vertex_stride = sizeof(float[3])};
    return RK_OK;
}

static rk_status read_primitive(gltf *file, const json_value *primitive, const gltf_pose *pose,
                                rk_geometry *out)
{
    size_t mode = MODE_TRIANGLES;
    RK_TRY(gltf_optional(primitive, "mode", &mode));
    if (mode > MODE_FAN)
        return RK_FAIL(RK_BAD_FORMAT, "mode %zu is unknown", mode);
    RK_TRY(read_flags(file, primitive, &out->flags));
    const json_value *position = json_member(json_member(primitive, "attributes"), "POSITION");
    gltf_array positions = {.type = SCALAR_FLOAT32};
    if (position) {
        RK_TRY(gltf_reals(file, position, 3, &positions));
        RK_TRY(gltf_deform(file, primitive, pose, &positions));
    }
    out->triangles = (rk_triangles){.vertex_format = positions.type == SCALAR_FLOAT32 ? RK_VERTEX_FLOAT32_XYZ
                                                                                      : RK_VERTEX_FLOAT64_XYZ,
                                    .vertex_count = positions.count,
                                    .vertices = positions.values,
                                    .vertex_stride = 3 * scalar_size(positions.type)};
    const json_value *indices = json_member(primitive, "indices");
    if (position && indices)
        RK_TRY(read_indices(file, indices, &out->triangles));
    return connect_corners(file, mode, &out->triangles);
}

rk_status gltf_add_mesh(gltf *file, const json_value *mesh, const gltf_pose *pose)
{
    const json_value *primitives = json_member(mesh, "primitives");
    if (!json_is(primitives, JSON_KIND_ARRAY))
        return RK_FAIL(RK_BAD_FORMAT, "primitives must be an array");
    size_t count = json_item_count(primitives);
    rk_geometry *geometries = model_allocate(file->out, count, sizeof *geometries);
    if (!geometries)
        return RK_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY_AT(read_primitive(file, json_item(primitives, i), pose, &geometries[i]), "primitives[%zu]", i);
    return model_add_mesh(file->out, gltf_string(mesh, "name", ""), geometries, count);
}
