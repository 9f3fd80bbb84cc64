/* Compiling, loading and dispatching pipelines. Python lays out their arguments and shader records. */
#include "array.h"
#include "device.h"
#include "module.h"

#include <unistd.h>

#define CAPSULE_NAME "raykiln.pipeline"

enum { RAY_GENERATION_TABLE, MISS_TABLE, HIT_GROUP_TABLE, CALLABLE_TABLE, TABLE_COUNT };

static PyObject *serialize_pipeline(const rk_state_object *pipeline)
{
    uint32_t size;
    if (!succeeded(rk_state_object_serialize(pipeline, NULL, 0, &size)))
        return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    if (bytes && !succeeded(rk_state_object_serialize(pipeline, PyBytes_AsString(bytes), size, &size)))
        Py_CLEAR(bytes);
    return bytes;
}

static PyObject *compile_libraries(const rk_state_object_desc *desc)
{
    rk_context *ctx = current_context();
    rk_state_object *pipeline = NULL;
    released_gil call;
    begin_call(&call);
    PyObject *bytes =
        end_call(&call, rk_state_object_create(ctx, desc, &pipeline)) ? serialize_pipeline(pipeline) : NULL;
    rk_state_object_destroy(pipeline);
    return bytes;
}

PyObject *compile_pipeline(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *paths;
    rk_state_object_desc desc = {0};
    if (!PyArg_ParseTuple(arguments, "O!I", &PyTuple_Type, &paths, &desc.compile.cuda_architecture))
        return NULL;
    desc.compile.targets = RK_TARGET_CPU | (desc.compile.cuda_architecture ? RK_TARGET_CUDA : 0);
    desc.subobject_count = (uint32_t)PyTuple_Size(paths);
    rk_subobject *libraries = PyMem_Calloc(desc.subobject_count, sizeof *libraries);
    if (!libraries)
        return PyErr_NoMemory();
    bool parsed = true;
    for (uint32_t i = 0; parsed && i < desc.subobject_count; i++) {
        libraries[i].type = RK_SUBOBJECT_LIBRARY;
        parsed = PyArg_Parse(PyTuple_GetItem(paths, i), "y", &libraries[i].library.path);
    }
    desc.subobjects = libraries;
    PyObject *bytes = parsed ? compile_libraries(&desc) : NULL;
    PyMem_Free(libraries);
    return bytes;
}

static bool parse_serialized(PyObject *bytes, char **data, uint32_t *size)
{
    Py_ssize_t length;
    if (PyBytes_AsStringAndSize(bytes, data, &length) != 0)
        return false;
    *size = (uint32_t)length;
    return length <= UINT32_MAX || succeeded(RK_FAIL(RK_LIMIT, "a pipeline is smaller than 4 GiB"));
}

static PyObject *list_exports(const rk_export_info *exports, uint32_t count)
{
    PyObject *list = PyList_New(count);
    for (uint32_t i = 0; list && i < count; i++) {
        PyObject *item = Py_BuildValue("ssy#I", exports[i].name, rk_export_kind_name(exports[i].kind),
                                       exports[i].identifier, (Py_ssize_t)RK_IDENTIFIER_SIZE,
                                       exports[i].local_arguments_size);
        if (!item || PyList_SetItem(list, i, item) != 0)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *inspect_pipeline(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *bytes;
    char *data;
    uint32_t size;
    rk_pipeline_info info;
    if (!PyArg_ParseTuple(arguments, "S", &bytes) || !parse_serialized(bytes, &data, &size) ||
        !succeeded(rk_state_object_inspect(serial_context(), data, size, &info, NULL, 0)))
        return NULL;
    rk_export_info *exports = PyMem_Calloc(info.export_count, sizeof *exports);
    if (!exports)
        return PyErr_NoMemory();
    PyObject *described = NULL;
    if (succeeded(rk_state_object_inspect(serial_context(), data, size, &info, exports, info.export_count)))
        described = Py_BuildValue("sN", info.root_signature, list_exports(exports, info.export_count));
    PyMem_Free(exports);
    return described;
}

/* What a capsule holds. A pipeline runs only in the context that loaded it. */
typedef struct {
    rk_state_object *pipeline;
    rk_context *ctx;
    device *gpu; /* NULL for the CPU */
} loaded_pipeline;

/* A forked child leaves its parent's GPU alone. */
static void unload_pipeline(PyObject *capsule)
{
    loaded_pipeline *loaded = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!loaded->gpu || loaded->gpu->process == getpid())
        rk_state_object_destroy(loaded->pipeline);
    PyMem_Free(loaded);
}

/* Sets *gpu to NULL for the CPU. */
static bool device_of(const array_library *library, device **gpu)
{
    *gpu = library->device == ON_HOST ? NULL : find_device(library->device);
    return *gpu || library->device == ON_HOST;
}

PyObject *load_pipeline(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    array_library library;
    PyObject *bytes;
    const char *signature;
    char *data;
    uint32_t size;
    device *gpu;
    if (!PyArg_ParseTuple(arguments, "O&Ss", convert_library, &library, &bytes, &signature) ||
        !parse_serialized(bytes, &data, &size) || !device_of(&library, &gpu))
        return NULL;
    loaded_pipeline *loaded = PyMem_Malloc(sizeof *loaded);
    if (!loaded)
        return PyErr_NoMemory();
    *loaded = (loaded_pipeline){NULL, gpu ? gpu->ctx : current_context(), gpu};
    PyObject *capsule = PyCapsule_New(loaded, CAPSULE_NAME, unload_pipeline);
    if (!capsule) {
        PyMem_Free(loaded);
        return NULL;
    }
    released_gil call;
    begin_call(&call);
    if (!end_call(&call,
                  rk_state_object_deserialize(loaded->ctx, data, size, signature, 0, &loaded->pipeline)))
        Py_CLEAR(capsule);
    return capsule;
}

PyObject *address_of_root(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    array_library library;
    structure *root;
    device *gpu;
    if (!PyArg_ParseTuple(arguments, "O&O&", convert_library, &library, convert_root, &root) ||
        !device_of(&library, &gpu))
        return NULL;
    const void *address = root->accel;
    if (gpu) {
        released_gil call;
        begin_call(&call);
        rk_status status = enter_device(gpu, library.stream);
        if (!end_call(&call,
                      leave_device(gpu, status == RK_OK ? locate_on_device(gpu, root, &address) : status)))
            return NULL;
    }
    return PyLong_FromVoidPtr((void *)address);
}

PyObject *address_of_array(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    array_library library;
    const char *name;
    PyObject *object;
    array opened;
    if (!PyArg_ParseTuple(arguments, "O&sO", convert_library, &library, &name, &object) ||
        !open_memory(&library, name, object, &opened))
        return NULL;
    close_array(&opened);
    return PyLong_FromVoidPtr(opened.data);
}

static rk_status run_pipeline(const loaded_pipeline *loaded, void *stream, const rk_dispatch_desc *desc)
{
    if (!loaded->gpu)
        return rk_dispatch_rays(loaded->ctx, loaded->pipeline, desc);
    rk_status status = enter_device(loaded->gpu, stream);
    return leave_device(loaded->gpu,
                        status == RK_OK ? rk_dispatch_rays(loaded->ctx, loaded->pipeline, desc) : status);
}

/* Each table is its records and their stride. Copies them to aligned memory, which the caller releases. */
static bool copy_tables(PyObject *objects, rk_shader_table tables[TABLE_COUNT])
{
    for (int i = 0; i < TABLE_COUNT; i++) {
        const char *records;
        Py_ssize_t size, stride;
        PyObject *table = PyTuple_GetItem(objects, i);
        if (!table || !PyArg_ParseTuple(table, "y#n", &records, &size, &stride))
            return false;
        if (!size)
            continue;
        void *copy = rk_allocate(serial_context(), size);
        if (!copy)
            return PyErr_NoMemory();
        tables[i] = (rk_shader_table){memcpy(copy, records, size), size, stride};
    }
    return true;
}

PyObject *dispatch(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    array_library library;
    PyObject *capsule, *objects;
    rk_dispatch_desc desc = {0};
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&O(III)O!y#", convert_library, &library, &capsule, &desc.width,
                          &desc.height, &desc.depth, &PyTuple_Type, &objects, &desc.arguments, &size))
        return NULL;
    const loaded_pipeline *loaded = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    rk_shader_table tables[TABLE_COUNT] = {{0}};
    bool done = loaded && (!loaded->gpu || find_device(loaded->gpu->ordinal)) && copy_tables(objects, tables);
    if (done) {
        desc.arguments_size = size;
        desc.ray_generation.record = tables[RAY_GENERATION_TABLE].records;
        desc.ray_generation.size = tables[RAY_GENERATION_TABLE].size;
        desc.miss = tables[MISS_TABLE];
        desc.hit_groups = tables[HIT_GROUP_TABLE];
        desc.callables = tables[CALLABLE_TABLE];
        released_gil call;
        begin_call(&call);
        done = end_call(&call, run_pipeline(loaded, library.stream, &desc));
    }
    for (int i = 0; i < TABLE_COUNT; i++)
        rk_release(serial_context(), (void *)tables[i].records);
    return done ? Py_NewRef(Py_None) : NULL;
}
