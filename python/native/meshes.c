#include "meshes.h"

static bool open_geometry(PyObject *object, Py_buffer buffers[2], rk_geometry *out)
{
    PyObject *vertices, *faces;
    int opaque, is_boxes;
    if (!PyArg_ParseTuple(object, "OOpp", &vertices, &faces, &opaque, &is_boxes) ||
        PyObject_GetBuffer(vertices, &buffers[0], PyBUF_ND) != 0 ||
        (faces != Py_None && PyObject_GetBuffer(faces, &buffers[1], PyBUF_ND) != 0))
        return false;
    out->flags = opaque ? RK_GEOMETRY_OPAQUE : 0;
    if (is_boxes) {
        out->type = RK_GEOMETRY_BOXES;
        out->boxes = (rk_boxes){buffers[0].len / sizeof(rk_box), buffers[0].buf, sizeof(rk_box)};
        return true;
    }
    uint64_t stride = 3 * buffers[0].itemsize, vertex_count = buffers[0].len / stride;
    uint64_t index_count = buffers[1].len / sizeof(uint32_t);
    if (vertex_count > UINT32_MAX || index_count > UINT32_MAX)
        return succeeded(
            RK_FAIL(RK_LIMIT, "vertices or faces is too long; the limit is %u triangles", RK_MAX_PRIMITIVES));
    out->triangles =
        (rk_triangles){.index_format = faces == Py_None ? RK_INDEX_NONE : RK_INDEX_UINT32,
                       .vertex_format = buffers[0].itemsize == sizeof(double) ? RK_VERTEX_FLOAT64_XYZ
                                                                              : RK_VERTEX_FLOAT32_XYZ,
                       .index_count = (uint32_t)index_count,
                       .vertex_count = (uint32_t)vertex_count,
                       .indices = buffers[1].buf,
                       .vertices = buffers[0].buf,
                       .vertex_stride = stride};
    return true;
}

static bool parse_mesh(PyObject *objects, uint32_t index, rk_mesh *mesh, PyObject **geometries)
{
    if (!PyArg_ParseTuple(PyTuple_GetItem(objects, index), "sO!", &mesh->name, &PyTuple_Type, geometries))
        return false;
    mesh->geometry_count = (uint32_t)PyTuple_Size(*geometries);
    return true;
}

bool open_meshes(PyObject *objects, mesh_list *list)
{
    *list = (mesh_list){.count = (uint32_t)PyTuple_Size(objects)};
    size_t total = 0;
    PyObject *geometries;
    for (uint32_t i = 0; i < list->count; i++) {
        rk_mesh mesh;
        if (!parse_mesh(objects, i, &mesh, &geometries))
            return false;
        total += mesh.geometry_count;
    }
    list->meshes = PyMem_Calloc(list->count, sizeof *list->meshes);
    list->geometries = PyMem_Calloc(total, sizeof *list->geometries);
    list->buffers = PyMem_Calloc(2 * total, sizeof *list->buffers);
    if (!list->meshes || !list->geometries || !list->buffers)
        return PyErr_NoMemory();
    for (uint32_t i = 0; i < list->count; i++) {
        rk_mesh *mesh = &list->meshes[i];
        if (!parse_mesh(objects, i, mesh, &geometries))
            return false;
        mesh->geometries = list->geometries + list->geometry_count;
        for (uint32_t g = 0; g < mesh->geometry_count; g++) {
            size_t at = list->geometry_count++;
            if (!open_geometry(PyTuple_GetItem(geometries, g), &list->buffers[2 * at], &list->geometries[at]))
                return false;
        }
    }
    return true;
}

void close_meshes(mesh_list *list)
{
    for (size_t i = 0; i < 2 * list->geometry_count; i++)
        PyBuffer_Release(&list->buffers[i]);
    PyMem_Free(list->meshes);
    PyMem_Free(list->geometries);
    PyMem_Free(list->buffers);
}

bool take_placements(PyObject *placements, rk_scene_desc *desc)
{
    if (placements == Py_None)
        return true;
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(placements, &bytes, &size) != 0)
        return false;
    desc->placements = (const rk_placement *)bytes;
    desc->placement_count = (uint32_t)RK_MIN(size / sizeof(rk_placement), UINT32_MAX);
    return true;
}
