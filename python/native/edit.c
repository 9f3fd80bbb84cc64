/* Changing a scene without copying what stays: taking it apart, refitting a mesh, placing meshes under a new
 * TLAS, and writing the parts as one file again. */
#include "build/build.h"
#include "meshes.h"
#include "module.h"
#include "scene/recentre.h"
#include "structure.h"

static PyObject *meshes_of_file(structure *file)
{
    uint32_t count = file->scene->directory.header->mesh_count;
    PyObject *meshes = PyTuple_New(count);
    for (uint32_t i = 0; meshes && i < count; i++) {
        structure *mesh = new_structure(MESH);
        if (mesh) {
            mesh->file = (structure *)Py_NewRef((PyObject *)file);
            mesh->mesh = rk_mesh_in_scene(rk_plain_scene(file->scene), i);
            mesh->accel = mesh->mesh.blas;
        }
        if (!mesh || PyTuple_SetItem(meshes, i, (PyObject *)mesh) != 0)
            Py_CLEAR(meshes);
    }
    return meshes;
}

/* As they were given: from each mesh's own coordinates, which its BLAS may hold recentred. */
static PyObject *placements_of_file(const structure *file)
{
    uint32_t count = file->accel->item_count;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(rk_placement)));
    if (!bytes)
        return NULL;
    rk_placement *placements = (rk_placement *)PyBytes_AsString(bytes);
    for (uint32_t i = 0; i < count; i++) {
        rk_placement *placement = &placements[i];
        rk_scene_get_placement(file->scene, i, placement);
        if (placement->mesh == RK_NONE)
            continue;
        const double *centre = file->scene->directory.entries[placement->mesh].centre;
        for (int r = 0; r < 3; r++) {
            double *row = placement->transform[r];
            row[3] -= row[0] * centre[0] + row[1] * centre[1] + row[2] * centre[2];
        }
    }
    return bytes;
}

PyObject *parts_of(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *root;
    if (!PyArg_ParseTuple(arguments, "O&", convert_root, &root))
        return NULL;
    if (root->kind == PLACED_ROOT)
        return Py_BuildValue("OOI", root->members, root->placements, root->accel->build_flags);
    return Py_BuildValue("NNI", meshes_of_file(root), placements_of_file(root), root->accel->build_flags);
}

/* Returns the meshes as the library takes them, in memory for PyMem_Free, and completes `desc`. */
static rk_built_mesh *describe_parts(const structure *root, rk_scene_desc *desc)
{
    desc->mesh_count = (uint32_t)PyTuple_Size(root->members);
    if (!take_placements(root->placements, desc))
        return NULL;
    rk_built_mesh *meshes = PyMem_Calloc(desc->mesh_count, sizeof *meshes);
    if (!meshes)
        return (void *)PyErr_NoMemory();
    for (uint32_t i = 0; i < desc->mesh_count; i++) {
        const structure *mesh = as_structure(PyTuple_GetItem(root->members, i), MESH);
        if (!mesh) {
            PyMem_Free(meshes);
            return NULL;
        }
        meshes[i] = mesh->mesh;
    }
    return meshes;
}

static rk_status keep_copy(rk_context *ctx, const rk_accel *accel, structure *owner)
{
    owner->memory = (rk_buffer){rk_allocate(ctx, rk_used_size(accel)), rk_used_size(accel)};
    if (!owner->memory.data)
        return RK_OUT_OF_MEMORY;
    owner->accel = memcpy(owner->memory.data, accel, owner->memory.size);
    return RK_OK;
}

static rk_status build_root(rk_context *ctx, const rk_scene_desc *desc, const rk_built_mesh *meshes,
                            structure *root)
{
    uint64_t room;
    RK_TRY(rk_measure_placements(desc, &room));
    void *tlas = NULL;
    rk_status status = rk_build_placements(ctx, desc, meshes, &tlas);
    if (status == RK_OK)
        status = keep_copy(ctx, tlas, root);
    rk_release(ctx, tlas);
    return status;
}

static bool list_parts(structure *root, const rk_scene_desc *desc)
{
    root->part_count = root->accel->table_count;
    root->parts = (structure **)PyMem_Calloc(root->part_count, sizeof(structure *));
    if (!root->parts)
        return PyErr_NoMemory();
    for (uint32_t i = 0; i < desc->placement_count; i++) {
        uint32_t entry = rk_instance_records(root->accel)[i].entry;
        if (entry != RK_NONE)
            root->parts[entry] = (structure *)PyTuple_GetItem(root->members, desc->placements[i].mesh);
    }
    return true;
}

PyObject *place(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *objects, *placements;
    rk_scene_desc desc = {0};
    bool parsed =
        PyArg_ParseTuple(arguments, "O!SI", &PyTuple_Type, &objects, &placements, &desc.build_flags);
    structure *root = parsed ? new_structure(PLACED_ROOT) : NULL;
    if (!root)
        return NULL;
    root->members = Py_NewRef(objects);
    root->placements = Py_NewRef(placements);
    rk_built_mesh *meshes = describe_parts(root, &desc);
    bool made = meshes;
    if (meshes) {
        rk_context *ctx = current_context();
        released_gil call;
        begin_call(&call);
        made = end_call(&call, build_root(ctx, &desc, meshes, root)) && list_parts(root, &desc);
    }
    PyMem_Free(meshes);
    return keep_if(made, root);
}

static rk_status update_into(rk_context *ctx, rk_build_desc *build, structure *out)
{
    rk_prebuild_info sizes;
    RK_TRY(rk_measure_build(&build->inputs, &sizes));
    build->result = out->memory =
        (rk_buffer){rk_allocate(ctx, build->source->capacity), build->source->capacity};
    build->scratch = (rk_buffer){rk_allocate(ctx, sizes.update_scratch_size), sizes.update_scratch_size};
    rk_status status = build->result.data && build->scratch.data
                           ? rk_build_one(ctx, build, (rk_build_options){0})
                           : RK_OUT_OF_MEMORY;
    rk_release(ctx, build->scratch.data);
    out->accel = out->mesh.blas = out->memory.data;
    if (status == RK_OK)
        out->memory.size = out->accel->size;
    return status;
}

static rk_status refit_mesh(rk_context *ctx, const structure *old, const rk_mesh *source, structure *out)
{
    if (!(old->accel->build_flags & RK_BUILD_ALLOW_UPDATE))
        return RK_FAIL(RK_NOT_UPDATABLE, "only a scene that was built with updatable=True can be refitted");
    rk_build_desc build = {.inputs = {.type = RK_BLAS,
                                      .flags = old->accel->build_flags | RK_BUILD_PERFORM_UPDATE,
                                      .count = source->geometry_count,
                                      .geometries = source->geometries},
                           .source = old->accel};
    out->mesh = (rk_built_mesh){.name = old->mesh.name};
    rk_find_mesh_centre(source, out->mesh.centre);
    if (!rk_needs_narrowing(source, out->mesh.centre))
        return update_into(ctx, &build, out);
    void *narrowed = rk_allocate(ctx, rk_narrowed_size(source, out->mesh.centre));
    if (!narrowed)
        return RK_OUT_OF_MEMORY;
    rk_narrow_mesh(source, out->mesh.centre, narrowed);
    build.inputs.geometries = narrowed;
    rk_status status = update_into(ctx, &build, out);
    rk_release(ctx, narrowed);
    return status;
}

PyObject *refit(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *old;
    PyObject *source;
    bool parsed = PyArg_ParseTuple(arguments, "O&O!", convert_mesh, &old, &PyTuple_Type, &source);
    structure *mesh = parsed ? new_structure(MESH) : NULL;
    if (!mesh)
        return NULL;
    mesh->file = (structure *)Py_NewRef((PyObject *)old->file);
    mesh_list list;
    bool made = open_meshes(source, &list);
    if (made) {
        rk_context *ctx = current_context();
        released_gil call;
        begin_call(&call);
        made = end_call(&call, refit_mesh(ctx, old, list.meshes, mesh));
    }
    close_meshes(&list);
    return keep_if(made, mesh);
}

static rk_status write_parts(rk_scene *scene, const rk_scene_desc *desc, const rk_built_mesh *meshes)
{
    if (!scene)
        return RK_OUT_OF_MEMORY;
    uint64_t tlas_room;
    RK_TRY(rk_measure_placements(desc, &tlas_room));
    RK_TRY(rk_write_blases(scene, meshes, desc->mesh_count, tlas_room));
    return rk_write_placements(scene, desc);
}

PyObject *as_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    structure *root;
    if (!PyArg_ParseTuple(arguments, "O&", convert_root, &root))
        return NULL;
    if (root->kind == FILE_ROOT)
        return Py_NewRef((PyObject *)root);
    rk_scene_desc desc = {.build_flags = root->accel->build_flags};
    rk_built_mesh *meshes = describe_parts(root, &desc);
    if (!meshes)
        return NULL;
    rk_scene *scene = rk_new_scene(current_context());
    released_gil call;
    begin_call(&call);
    bool made = end_call(&call, write_parts(scene, &desc, meshes));
    PyMem_Free(meshes);
    return adopt_scene(made, scene);
}
