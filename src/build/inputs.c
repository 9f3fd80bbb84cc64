#include "build/inputs.h"

#include "base/arguments.h"

enum {
    GEOMETRY_WITH_MICROMAPS = 2,
    MICROMAP_ARRAY = 2,
    MICROMAP_BUILD_FLAGS = 0x40 | 0x80,
    KNOWN_BUILD_FLAGS = 0x1FF,
    KNOWN_GEOMETRY_FLAGS = RK_GEOMETRY_OPAQUE | RK_GEOMETRY_NO_DUPLICATE_ANYHIT
};

typedef struct {
    uint8_t number_kind, components, alignment, size;
} vertex_format;

static vertex_format find_vertex_format(uint32_t number)
{
    static const vertex_format formats[] = {[RK_VERTEX_FLOAT32_XY] = {RK_NUMBER_FLOAT32, 2, 4, 8},
                                            [RK_VERTEX_FLOAT32_XYZ] = {RK_NUMBER_FLOAT32, 3, 4, 12},
                                            [RK_VERTEX_FLOAT16_XY] = {RK_NUMBER_FLOAT16, 2, 2, 4},
                                            [RK_VERTEX_FLOAT16_XYZ] = {RK_NUMBER_FLOAT16, 3, 2, 6},
                                            [RK_VERTEX_SNORM16_XY] = {RK_NUMBER_SNORM16, 2, 2, 4},
                                            [RK_VERTEX_SNORM16_XYZ] = {RK_NUMBER_SNORM16, 3, 2, 6},
                                            [RK_VERTEX_UNORM16_XY] = {RK_NUMBER_UNORM16, 2, 2, 4},
                                            [RK_VERTEX_UNORM16_XYZ] = {RK_NUMBER_UNORM16, 3, 2, 6},
                                            [RK_VERTEX_SNORM8_XY] = {RK_NUMBER_SNORM8, 2, 1, 2},
                                            [RK_VERTEX_SNORM8_XYZ] = {RK_NUMBER_SNORM8, 3, 1, 3},
                                            [RK_VERTEX_UNORM8_XY] = {RK_NUMBER_UNORM8, 2, 1, 2},
                                            [RK_VERTEX_UNORM8_XYZ] = {RK_NUMBER_UNORM8, 3, 1, 3},
                                            [RK_VERTEX_UNORM10_XYZ] = {RK_NUMBER_UNORM10, 3, 4, 4}};
    return formats[number < RK_COUNT_OF(formats) ? number : 0];
}

uint32_t rk_vertex_size(uint32_t format)
{
    return find_vertex_format(format).size;
}

static rk_status check_flags(const rk_build_inputs *inputs)
{
    uint32_t flags = inputs->flags;
    if (flags & ~(uint32_t)KNOWN_BUILD_FLAGS)
        return RK_FAIL(RK_BAD_ARGUMENT, "inputs.flags has unknown bits 0x%X",
                       flags & ~(uint32_t)KNOWN_BUILD_FLAGS);
    if (flags & MICROMAP_BUILD_FLAGS)
        return RK_FAIL(RK_UNSUPPORTED, "inputs.flags has 0x%X, which is for opacity micromaps",
                       flags & MICROMAP_BUILD_FLAGS);
    if (flags & RK_BUILD_PREFER_FAST_TRACE && flags & RK_BUILD_PREFER_FAST_BUILD)
        return RK_FAIL(RK_BAD_FLAGS, "inputs.flags has both PREFER_FAST_TRACE and PREFER_FAST_BUILD");
    if (flags & RK_BUILD_ALLOW_DATA_ACCESS && inputs->type == RK_TLAS)
        return RK_FAIL(RK_BAD_FLAGS, "inputs.flags has ALLOW_DATA_ACCESS, which is only for a BLAS");
    return RK_OK;
}

static uint32_t corner_count(const rk_triangles *triangles)
{
    return triangles->index_format == RK_INDEX_NONE ? triangles->vertex_count : triangles->index_count;
}

uint64_t rk_geometry_primitive_count(const rk_geometry *geometry)
{
    return geometry->type == RK_GEOMETRY_BOXES ? geometry->boxes.count
                                               : corner_count(&geometry->triangles) / 3;
}

static rk_status check_triangles(const rk_triangles *triangles)
{
    uint32_t index_format = triangles->index_format;
    if (find_vertex_format(triangles->vertex_format).number_kind == RK_NUMBER_UNKNOWN)
        return RK_FAIL(RK_BAD_FORMAT, "vertex_format %u is not an RK_VERTEX_ format",
                       triangles->vertex_format);
    if (index_format != RK_INDEX_NONE && index_format != RK_INDEX_UINT16 && index_format != RK_INDEX_UINT32)
        return RK_FAIL(RK_BAD_ARGUMENT, "index_format %u is not an RK_INDEX_ format", index_format);
    if (index_format == RK_INDEX_NONE && (triangles->indices || triangles->index_count))
        return RK_FAIL(RK_BAD_GEOMETRY, "indices or index_count is set, but index_format is RK_INDEX_NONE");
    if (corner_count(triangles) % 3)
        return RK_FAIL(RK_BAD_GEOMETRY, "%s %u is not a multiple of 3",
                       index_format == RK_INDEX_NONE ? "with no indices, vertex_count" : "index_count",
                       corner_count(triangles));
    return RK_OK;
}

static rk_status check_geometry(const rk_geometry *geometry, const rk_geometry *first)
{
    RK_REQUIRE(geometry);
    if (geometry->type == GEOMETRY_WITH_MICROMAPS)
        return RK_FAIL(RK_UNSUPPORTED, "type 2 is for opacity micromaps");
    if (geometry->type > RK_GEOMETRY_BOXES)
        return RK_FAIL(RK_BAD_ARGUMENT, "type %u is unknown", geometry->type);
    if (geometry->flags & ~(uint32_t)KNOWN_GEOMETRY_FLAGS)
        return RK_FAIL(RK_BAD_ARGUMENT, "flags has unknown bits 0x%X",
                       geometry->flags & ~(uint32_t)KNOWN_GEOMETRY_FLAGS);
    if (geometry->type != first->type)
        return RK_FAIL(RK_BAD_GEOMETRY, "one BLAS cannot hold both triangles and boxes");
    return geometry->type == RK_GEOMETRY_TRIANGLES ? check_triangles(&geometry->triangles) : RK_OK;
}

static rk_status check_geometries(const rk_build_inputs *inputs, rk_build_shape *shape)
{
    if (inputs->count)
        RK_REQUIRE(inputs->geometries);
    shape->geometry_count = inputs->count;
    shape->kind = RK_KIND_TRIANGLES;
    for (uint32_t i = 0; i < inputs->count; i++) {
        const rk_geometry *geometry = rk_input_geometry(inputs, i);
        rk_status status = check_geometry(geometry, rk_input_geometry(inputs, 0));
        if (status != RK_OK)
            return RK_FAIL(status, "geometry %u: %s", i, rk_last_error());
        if (rk_geometry_primitive_count(geometry) > RK_MAX_PRIMITIVES - shape->item_count)
            return RK_FAIL(RK_LIMIT, "geometry %u takes the BLAS past its limit of %u primitives", i,
                           RK_MAX_PRIMITIVES);
        shape->item_count += (uint32_t)rk_geometry_primitive_count(geometry);
        if (geometry->type == RK_GEOMETRY_BOXES)
            shape->kind = RK_KIND_BOXES;
    }
    return RK_OK;
}

rk_status rk_check_inputs(const rk_build_inputs *inputs, rk_build_shape *shape)
{
    if (inputs->type == MICROMAP_ARRAY)
        return RK_FAIL(RK_UNSUPPORTED, "inputs.type 2 is for opacity micromaps");
    if (inputs->type > RK_BLAS)
        return RK_FAIL(RK_BAD_ARGUMENT, "inputs.type %u is neither RK_TLAS nor RK_BLAS", inputs->type);
    if (inputs->layout > RK_LAYOUT_POINTERS)
        return RK_FAIL(RK_BAD_ARGUMENT, "inputs.layout %u is unknown", inputs->layout);
    RK_TRY(check_flags(inputs));
    static const uint32_t limits[] = {[RK_TLAS] = RK_MAX_INSTANCES, [RK_BLAS] = RK_MAX_GEOMETRIES};
    if (inputs->count > limits[inputs->type])
        return RK_FAIL(RK_LIMIT, "inputs.count %u is past the limit of %u", inputs->count,
                       limits[inputs->type]);
    *shape = (rk_build_shape){.kind = RK_KIND_INSTANCES, .flags = inputs->flags};
    if (inputs->type == RK_BLAS)
        return check_geometries(inputs, shape);
    shape->item_count = inputs->count;
    return RK_OK;
}

static rk_status check_array(const char *name, const void *address, bool needed, uint32_t alignment)
{
    return needed ? rk_check_pointer(address, alignment, name) : rk_check_alignment(address, alignment, name);
}

static rk_status describe_boxes(const rk_boxes *boxes, rk_mesh_view *mesh)
{
    mesh->vertices = (const char *)boxes->boxes;
    mesh->stride = (uint32_t)boxes->stride;
    mesh->vertex_count = 2 * mesh->count;
    mesh->number_kind = RK_NUMBER_BOX_CORNER;
    if (mesh->stride % 8)
        return RK_FAIL(RK_MISALIGNED, "stride %u is not a multiple of 8", mesh->stride);
    return check_array("boxes", boxes->boxes, mesh->count, 8);
}

static rk_status check_vertex_stride(const rk_mesh_view *mesh, vertex_format format)
{
    if (mesh->stride & (format.alignment - 1u))
        return RK_FAIL(RK_MISALIGNED, "vertex_stride %u is not a multiple of %u", mesh->stride,
                       format.alignment);
    if (mesh->vertex_count < 2)
        return RK_OK;
    if (mesh->stride < format.size)
        return RK_FAIL(RK_BAD_GEOMETRY, "vertex_stride %u is less than a vertex's %u bytes", mesh->stride,
                       format.size);
    if (format.number_kind == RK_NUMBER_UNORM10 && mesh->stride != format.size)
        return RK_FAIL(RK_BAD_GEOMETRY, "vertex_stride is %u, but RK_VERTEX_UNORM10_XYZ needs 4",
                       mesh->stride);
    return RK_OK;
}

static rk_status describe_triangles(const rk_triangles *triangles, rk_mesh_view *mesh)
{
    vertex_format format = find_vertex_format(triangles->vertex_format);
    mesh->vertices = triangles->vertices;
    mesh->indices = triangles->indices;
    mesh->transform = triangles->transform;
    mesh->stride = (uint32_t)triangles->vertex_stride;
    mesh->vertex_count = triangles->vertex_count;
    mesh->number_kind = format.number_kind;
    mesh->components = format.components;
    mesh->plain = triangles->vertex_format == RK_VERTEX_FLOAT32_XYZ && !triangles->transform;
    if (triangles->index_format != RK_INDEX_NONE) {
        mesh->index_size = triangles->index_format == RK_INDEX_UINT32 ? 4 : 2;
        RK_TRY(check_array("indices", mesh->indices, mesh->count, mesh->index_size));
    }
    RK_TRY(check_array("vertices", mesh->vertices, mesh->count, format.alignment));
    RK_TRY(check_array("transform", mesh->transform, false, 16));
    return check_vertex_stride(mesh, format);
}

rk_status rk_list_meshes(const rk_build_inputs *inputs, rk_mesh_view *meshes)
{
    uint32_t next_id = 0;
    for (uint32_t i = 0; i < inputs->count; i++) {
        const rk_geometry *geometry = rk_input_geometry(inputs, i);
        rk_mesh_view *mesh = &meshes[i];
        *mesh = (rk_mesh_view){.first_id = next_id,
                               .count = (uint32_t)rk_geometry_primitive_count(geometry),
                               .flags = (uint8_t)geometry->flags};
        next_id += mesh->count;
        rk_status status = geometry->type == RK_GEOMETRY_BOXES
                               ? describe_boxes(&geometry->boxes, mesh)
                               : describe_triangles(&geometry->triangles, mesh);
        if (status != RK_OK)
            return RK_FAIL(status, "geometry %u: %s", i, rk_last_error());
    }
    return RK_OK;
}

rk_source_record rk_describe_source(const rk_geometry *geometry)
{
    if (geometry->type == RK_GEOMETRY_BOXES)
        return (rk_source_record){0};
    return (rk_source_record){.vertex_count = geometry->triangles.vertex_count,
                              .index_format = (uint8_t)geometry->triangles.index_format,
                              .vertex_format = (uint8_t)geometry->triangles.vertex_format,
                              .has_transform = geometry->triangles.transform != NULL};
}

const char *rk_primitive_noun(const rk_mesh_view *mesh)
{
    return mesh->number_kind == RK_NUMBER_BOX_CORNER ? "box" : "triangle";
}

rk_status rk_refuse_primitive(const rk_mesh_list *list, const rk_mesh_view *mesh, uint32_t primitive)
{
    uint32_t geometry = (uint32_t)(mesh - list->meshes), highest = 0;
    const char *noun = rk_primitive_noun(mesh), *when = mesh->transform ? " after the transform" : "";
    switch (rk_examine_primitive(mesh, primitive)) {
    case RK_PRIMITIVE_BAD_INDEX:
        for (uint32_t corner = 0; corner < 3; corner++)
            highest = RK_MAX(highest, rk_mesh_index(mesh, primitive, corner));
        return RK_FAIL(RK_BAD_INDEX, "geometry %u: triangle %u has index %u, but there are %u vertices",
                       geometry, primitive, highest, mesh->vertex_count);
    case RK_PRIMITIVE_TOO_FAR:
        return RK_FAIL(RK_LIMIT, "geometry %u: %s %u has a coordinate past the limit of 2^60%s", geometry,
                       noun, primitive, when);
    default:
        return RK_FAIL(RK_BAD_GEOMETRY, "geometry %u: %s %u has a coordinate that is not finite%s", geometry,
                       noun, primitive, when);
    }
}
