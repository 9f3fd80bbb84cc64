/* Reading the caller's geometry, in any format. A procedural box is read as the triangle (min, max, max). */
#ifndef RK_BUILD_MESH_H
#define RK_BUILD_MESH_H

#include "format/boxes.h"

#include <float.h>

typedef enum rk_number_kind {
    RK_NUMBER_UNKNOWN,
    RK_NUMBER_FLOAT32,
    RK_NUMBER_FLOAT16,
    RK_NUMBER_SNORM16,
    RK_NUMBER_UNORM16,
    RK_NUMBER_SNORM8,
    RK_NUMBER_UNORM8,
    RK_NUMBER_UNORM10,
    RK_NUMBER_BOX_CORNER
} rk_number_kind;

/* One geometry. */
typedef struct rk_mesh_view {
    const char *vertices;
    const void *indices;
    const float *transform;
    uint32_t stride, vertex_count; /* a box has two vertices */
    uint32_t first_id, count;
    uint8_t number_kind, components;
    uint8_t index_size; /* in bytes; 0 without indices */
    uint8_t flags;
    bool plain; /* three float32s, and no transform */
} rk_mesh_view;

RK_SHARED uint32_t rk_mesh_index(const rk_mesh_view *mesh, uint32_t primitive, uint32_t corner)
{
    uint32_t position = 3 * primitive + corner;
    if (mesh->index_size == 4)
        return ((const uint32_t *)mesh->indices)[position];
    if (mesh->index_size == 2)
        return ((const uint16_t *)mesh->indices)[position];
    return mesh->number_kind == RK_NUMBER_BOX_CORNER ? 2 * primitive + (corner != 0) : position;
}

RK_SHARED float rk_half_to_float(uint32_t half)
{
    uint32_t magnitude = half & 0x7FFF;
    float value = magnitude < 0x400    ? (float)magnitude * 0x1p-24f
                  : magnitude < 0x7C00 ? rk_bits_float((magnitude << 13) + (112u << 23))
                                       : rk_bits_float(magnitude << 13 | 0x7F800000);
    return half & 0x8000 ? -value : value;
}

RK_SHARED float rk_snorm_to_float(int32_t value, int32_t largest)
{
    return (float)RK_MAX(value, -largest) / (float)largest;
}

RK_SHARED float rk_read_number(const char *vertex, uint32_t kind, uint32_t axis)
{
    switch (kind) {
    case RK_NUMBER_FLOAT32:
        return ((const float *)vertex)[axis];
    case RK_NUMBER_FLOAT16:
        return rk_half_to_float(((const uint16_t *)vertex)[axis]);
    case RK_NUMBER_SNORM16:
        return rk_snorm_to_float(((const int16_t *)vertex)[axis], 32767);
    case RK_NUMBER_UNORM16:
        return (float)((const uint16_t *)vertex)[axis] / 65535;
    case RK_NUMBER_SNORM8:
        return rk_snorm_to_float(((const int8_t *)vertex)[axis], 127);
    case RK_NUMBER_UNORM8:
        return (float)((const uint8_t *)vertex)[axis] / 255;
    default:
        return (float)(*(const uint32_t *)vertex >> 10 * axis & 1023) / 1023;
    }
}

RK_SHARED const rk_box *rk_mesh_box(const rk_mesh_view *mesh, uint32_t primitive)
{
    return (const rk_box *)(mesh->vertices + (uint64_t)primitive * mesh->stride);
}

/* An inverted box becomes its centre (GEO-12). */
RK_SHARED void rk_read_box_corner(const rk_box *box, bool high, float out[3])
{
    bool inverted = box->min[0] > box->max[0] || box->min[1] > box->max[1] || box->min[2] > box->max[2];
    for (int a = 0; a < 3; a++)
        out[a] = inverted ? box->min[a] * 0.5f + box->max[a] * 0.5f : high ? box->max[a] : box->min[a];
}

/* As the structure holds it. `index` is below the vertex count. */
RK_SHARED void rk_read_vertex(const rk_mesh_view *mesh, uint32_t index, float out[3])
{
    if (mesh->number_kind == RK_NUMBER_BOX_CORNER) {
        rk_read_box_corner(rk_mesh_box(mesh, index / 2), index & 1, out);
        return;
    }
    const char *vertex = mesh->vertices + (uint64_t)index * mesh->stride;
    float x = rk_read_number(vertex, mesh->number_kind, 0), y = rk_read_number(vertex, mesh->number_kind, 1);
    float z = mesh->components == 3 ? rk_read_number(vertex, mesh->number_kind, 2) : 0;
    const float *row = mesh->transform;
    for (int a = 0; a < 3; a++)
        out[a] = row ? row[4 * a] * x + row[4 * a + 1] * y + row[4 * a + 2] * z + row[4 * a + 3]
                     : (a == 0   ? x
                        : a == 1 ? y
                                 : z);
}

typedef enum rk_primitive_state {
    RK_PRIMITIVE_ACTIVE,
    RK_PRIMITIVE_INACTIVE,
    RK_PRIMITIVE_BAD_INDEX,
    RK_PRIMITIVE_NOT_FINITE,
    RK_PRIMITIVE_TOO_FAR
} rk_primitive_state;

/* GEO-7 and GEO-10. */
RK_SHARED_COLD rk_primitive_state rk_examine_primitive(const rk_mesh_view *mesh, uint32_t primitive)
{
    bool inactive = false, finite = true, near = true;
    for (uint32_t corner = 0; corner < 3; corner++) {
        uint32_t index = rk_mesh_index(mesh, primitive, corner);
        if (index >= mesh->vertex_count)
            return RK_PRIMITIVE_BAD_INDEX;
        float vertex[3];
        rk_read_vertex(mesh, index, vertex);
        float x =
            mesh->number_kind == RK_NUMBER_BOX_CORNER ? rk_mesh_box(mesh, primitive)->min[0] : vertex[0];
        inactive |= isnan(x) != 0;
        for (int a = 0; a < 3; a++) {
            finite &= fabsf(vertex[a]) <= FLT_MAX;
            near &= fabsf(vertex[a]) <= RK_MAX_COORDINATE;
        }
    }
    if (inactive)
        return RK_PRIMITIVE_INACTIVE;
    return !finite ? RK_PRIMITIVE_NOT_FINITE : near ? RK_PRIMITIVE_ACTIVE : RK_PRIMITIVE_TOO_FAR;
}

/* All of a BLAS's geometries. */
typedef struct rk_mesh_list {
    rk_mesh_view *meshes;
    uint32_t count;
} rk_mesh_list;

RK_SHARED bool rk_mesh_has(const rk_mesh_view *mesh, uint32_t id)
{
    return id - mesh->first_id < mesh->count;
}

/* The mesh that has this id, which is often `guess`. */
RK_SHARED const rk_mesh_view *rk_mesh_of(const rk_mesh_list *list, uint32_t id, const rk_mesh_view *guess)
{
    if (rk_mesh_has(guess, id))
        return guess;
    const rk_mesh_view *mesh = list->meshes;
    for (uint32_t left = list->count; left > 1; left -= left / 2)
        mesh += mesh[left / 2].first_id <= id ? left / 2 : 0;
    return mesh;
}

#endif
