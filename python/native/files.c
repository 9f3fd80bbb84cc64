/* Baking scenes, and going between them and their files. */
#include "meshes.h"
#include "module.h"
#include "structure.h"

static PyObject *bake_list(const mesh_list *list, rk_scene_desc *desc)
{
    desc->meshes = list->meshes;
    desc->mesh_count = list->count;
    rk_context *ctx = current_context();
    rk_scene *scene;
    released_gil call;
    begin_call(&call);
    bool made = end_call(&call, rk_scene_create(ctx, desc, &scene));
    return adopt_scene(made, scene);
}

PyObject *bake(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *meshes, *placements;
    structure *reuse = NULL;
    rk_scene_desc desc = {0};
    if (!PyArg_ParseTuple(arguments, "O!OI|O&", &PyTuple_Type, &meshes, &placements, &desc.build_flags,
                          convert_file, &reuse) ||
        !take_placements(placements, &desc))
        return NULL;
    desc.reuse = reuse ? reuse->scene : NULL;
    mesh_list list;
    PyObject *root = open_meshes(meshes, &list) ? bake_list(&list, &desc) : NULL;
    close_meshes(&list);
    return root;
}

static PyObject *match_list(const rk_scene *scene, const mesh_list *list, uint32_t flags)
{
    PyObject *matches = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(list->count * sizeof(uint32_t)));
    if (!matches)
        return NULL;
    uint32_t *indices = (uint32_t *)PyBytes_AsString(matches);
    rk_scene_desc desc = {.meshes = list->meshes, .mesh_count = list->count, .build_flags = flags};
    released_gil call;
    begin_call(&call);
    if (!end_call(&call, rk_scene_find_stale(scene, &desc, indices)))
        Py_CLEAR(matches);
    return matches;
}

PyObject *find_stale(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *file;
    PyObject *meshes;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "O&O!I", convert_file, &file, &PyTuple_Type, &meshes, &flags))
        return NULL;
    mesh_list list;
    PyObject *matches = open_meshes(meshes, &list) ? match_list(file->scene, &list, flags) : NULL;
    close_meshes(&list);
    return matches;
}

PyObject *open_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "yI", &path, &flags))
        return NULL;
    rk_context *ctx = current_context();
    rk_scene *scene;
    released_gil call;
    begin_call(&call);
    bool made = end_call(&call, rk_scene_open(ctx, path, flags, &scene));
    return adopt_scene(made, scene);
}

PyObject *open_bytes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_buffer bytes;
    if (!PyArg_ParseTuple(arguments, "y*", &bytes))
        return NULL;
    rk_context *ctx = current_context();
    rk_scene *scene;
    released_gil call;
    begin_call(&call);
    bool made = end_call(&call, rk_scene_open_memory(ctx, bytes.buf, bytes.len, RK_OPEN_COPY, &scene));
    PyBuffer_Release(&bytes);
    return adopt_scene(made, scene);
}

/* The result may hold no structures, and is only for saving. */
PyObject *convert(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *file;
    rk_compress_options options;
    if (!PyArg_ParseTuple(arguments, "O&II", convert_file, &file, &options.form, &options.level))
        return NULL;
    if (options.form == RK_COMPRESS_NONE && !file->scene->unpacked)
        return Py_NewRef((PyObject *)file);
    rk_scene *scene;
    released_gil call;
    begin_call(&call);
    bool made = end_call(&call, rk_scene_convert(file->scene, &options, &scene));
    return adopt_scene(made, scene);
}

PyObject *save(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *file;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&y", convert_file, &file, &path))
        return NULL;
    released_gil call;
    begin_call(&call);
    return end_call(&call, rk_scene_save(file->scene, path)) ? Py_NewRef(Py_None) : NULL;
}

PyObject *to_bytes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *file;
    const void *data;
    uint64_t size;
    if (!PyArg_ParseTuple(arguments, "O&", convert_file, &file) ||
        !succeeded(rk_scene_get_bytes(file->scene, &data, &size)))
        return NULL;
    return PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
}
