/* What is in a scene, a mesh or a tree. */
#include "module.h"
#include "structure.h"

PyObject *describe_scene(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *file;
    rk_scene_info info;
    if (!PyArg_ParseTuple(arguments, "O&", convert_file, &file) ||
        !succeeded(rk_scene_get_info(file->scene, &info)))
        return NULL;
    return Py_BuildValue("{sI sI sK sK sK sK sK sK sI}", "meshes", info.mesh_count, "instances",
                         info.instance_count, "triangles", info.triangles, "instanced_triangles",
                         info.instanced_triangles, "boxes", info.boxes, "instanced_boxes",
                         info.instanced_boxes, "bytes", info.bytes, "unpacked_bytes", info.unpacked_bytes,
                         "reused_meshes", info.reused_count);
}

/* A root's are in the world, and a mesh's in the coordinates that it was given in. */
static const double *origin_of(const structure *tree)
{
    return tree->kind == MESH ? tree->mesh.centre : tree->accel->origin;
}

static int convert_tree(PyObject *object, void *out)
{
    return (*(structure **)out = as_structure(object, ANY_ROOT | MESH)) != NULL;
}

PyObject *describe_tree(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *tree;
    if (!PyArg_ParseTuple(arguments, "O&", convert_tree, &tree))
        return NULL;
    const double *origin = origin_of(tree);
    const float *min = tree->accel->bounds.min, *max = tree->accel->bounds.max;
    const char *name = tree->kind == MESH ? tree->mesh.name : "";
    return Py_BuildValue("y(ddd)((fff)(fff))", name, origin[0], origin[1], origin[2], min[0], min[1], min[2],
                         max[0], max[1], max[2]);
}

PyObject *statistics(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *tree;
    if (!PyArg_ParseTuple(arguments, "O&", convert_tree, &tree))
        return NULL;
    rk_context *ctx = current_context();
    rk_statistics found;
    released_gil call;
    begin_call(&call);
    if (!end_call(&call, rk_get_statistics(ctx, tree->accel, &found)))
        return NULL;
    return Py_BuildValue("{sI sI sI sI sI sK sd}", "items", found.item_count, "active_items",
                         found.active_count, "depth", found.depth, "nodes", found.node_count, "leaves",
                         found.leaf_count, "bytes", found.bytes, "sah_cost", found.sah_cost);
}

PyObject *tree_boxes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *tree;
    unsigned depth;
    size_t count;
    rk_context *ctx = current_context();
    if (!PyArg_ParseTuple(arguments, "O&I", convert_tree, &tree, &depth) ||
        !succeeded(rk_get_tree_boxes(ctx, tree->accel, depth, NULL, 0, &count)))
        return NULL;
    PyObject *boxes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(rk_box)));
    if (boxes && !succeeded(rk_get_tree_boxes(ctx, tree->accel, depth, (rk_box *)PyBytes_AsString(boxes),
                                              count, &count)))
        Py_CLEAR(boxes);
    return boxes;
}

static rk_status decode_blas(rk_context *ctx, const rk_accel *blas, rk_buffer *out)
{
    RK_TRY(
        rk_emit_postbuild_info(ctx, RK_POSTBUILD_TOOLS, &blas, 1, (rk_buffer){&out->size, sizeof out->size}));
    out->data = rk_allocate(ctx, out->size);
    return out->data ? rk_copy(ctx, *out, blas, 0, RK_COPY_DECODE_FOR_TOOLS) : RK_OUT_OF_MEMORY;
}

static PyObject *list_geometries(const rk_tools_header *header)
{
    const rk_geometry *geometry = (const rk_geometry *)(header + 1);
    PyObject *list = PyList_New(header->count);
    for (uint32_t i = 0; list && i < header->count; i++, geometry++) {
        bool is_boxes = geometry->type == RK_GEOMETRY_BOXES;
        const void *data = is_boxes ? geometry->boxes.boxes : geometry->triangles.vertices;
        uint64_t size = is_boxes ? geometry->boxes.count * geometry->boxes.stride
                                 : geometry->triangles.vertex_count * geometry->triangles.vertex_stride;
        PyObject *item =
            Py_BuildValue("y#ii", data, (Py_ssize_t)size, geometry->flags & RK_GEOMETRY_OPAQUE, is_boxes);
        if (!item || PyList_SetItem(list, i, item) != 0)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *decode(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *mesh;
    if (!PyArg_ParseTuple(arguments, "O&", convert_mesh, &mesh))
        return NULL;
    rk_context *ctx = current_context();
    rk_buffer decoded = {NULL, 0};
    released_gil call;
    begin_call(&call);
    PyObject *list =
        end_call(&call, decode_blas(ctx, mesh->accel, &decoded)) ? list_geometries(decoded.data) : NULL;
    rk_release(ctx, decoded.data);
    return list;
}
