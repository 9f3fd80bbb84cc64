#include "structure.h"

#include "device.h"

static PyTypeObject *structure_type;

static void free_structure(PyObject *object)
{
    structure *self = (structure *)object;
    release_device_copies(self);
    rk_scene_close(self->scene);
    rk_release(serial_context(), self->memory.data);
    PyMem_Free((void *)self->parts);
    Py_XDECREF((PyObject *)self->file);
    Py_XDECREF(self->members);
    Py_XDECREF(self->placements);
    Py_XDECREF(self->device_memory);
    PyObject_Free(self);
    Py_DECREF(structure_type);
}

bool prepare_structures(PyObject *module)
{
    static PyType_Slot slots[] = {{Py_tp_dealloc, free_structure}, {0, NULL}};
    static PyType_Spec spec = {.name = "raykiln._native.Structure",
                               .basicsize = sizeof(structure),
                               .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
    structure_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return structure_type && PyModule_AddType(module, structure_type) == 0;
}

structure *new_structure(structure_kind kind)
{
    structure *self = (structure *)PyType_GenericAlloc(structure_type, 0);
    if (self)
        self->kind = kind;
    return self;
}

structure *as_structure(PyObject *object, structure_kind kinds)
{
    if (Py_TYPE(object) == structure_type && ((structure *)object)->kind & kinds)
        return (structure *)object;
    if (object == Py_None)
        PyErr_SetString(PyExc_ValueError, "the scene is closed");
    else
        PyErr_SetString(PyExc_TypeError, "expected another kind of structure");
    return NULL;
}

int convert_root(PyObject *object, void *out)
{
    return (*(structure **)out = as_structure(object, ANY_ROOT)) != NULL;
}

int convert_file(PyObject *object, void *out)
{
    return (*(structure **)out = as_structure(object, FILE_ROOT)) != NULL;
}

int convert_mesh(PyObject *object, void *out)
{
    return (*(structure **)out = as_structure(object, MESH)) != NULL;
}

PyObject *keep_if(bool made, structure *object)
{
    if (made)
        return (PyObject *)object;
    Py_DECREF(object);
    return NULL;
}

PyObject *adopt_scene(bool made, rk_scene *scene)
{
    structure *self = made ? new_structure(FILE_ROOT) : NULL;
    if (!self) {
        rk_scene_close(scene);
        return NULL;
    }
    self->scene = scene;
    self->accel = rk_scene_root(scene);
    return (PyObject *)self;
}
