/* The Python type that owns structures. One never changes, and holds references to all that it points into,
 * so a call that holds its root is safe from whatever other threads do to the scene. */
#ifndef PYTHON_STRUCTURE_H
#define PYTHON_STRUCTURE_H

#include "call.h"
#include "scene/write.h"

enum { MAX_DEVICES = 16 };

typedef enum structure_kind {
    FILE_ROOT = 1,   /* the TLAS of `scene` */
    PLACED_ROOT = 2, /* a TLAS in `memory`, made from `members` and `placements` */
    MESH = 4,        /* a BLAS in `memory`, or inside `file` */
    WORLDS = 8,      /* `count` roots: of its `parts`, or of TLASes in `memory` or `device_memory` */
    MODELS = 16,     /* `count` instance_models in `memory` */
    ANY_ROOT = FILE_ROOT | PLACED_ROOT
} structure_kind;

typedef struct structure {
    PyObject head;
    structure_kind kind;
    const rk_accel *accel;

    rk_scene *scene;
    rk_buffer memory;
    struct structure *file; /* a mesh keeps its name there, even when its BLAS is elsewhere */
    rk_built_mesh mesh;
    PyObject *members, *placements; /* what it is made of, and bytes */

    size_t count;
    const rk_accel **roots;
    bool far_off;            /* some root has an origin */
    PyObject *device_memory; /* an array library's, on `device` */
    int device;

    /* `memory` ends with the addresses of these, of which some may be NULL. `members` keeps them alive. */
    struct structure **parts;
    size_t part_count;

    void *on_device[MAX_DEVICES]; /* copies of the scene's bytes or of `memory`, under their devices' locks */
} structure;

bool prepare_structures(PyObject *module);

/* Blank, or NULL with an exception set. */
structure *new_structure(structure_kind kind);

/* `object` if it is of one of these kinds. Otherwise NULL, with an exception set. None is a closed scene. */
structure *as_structure(PyObject *object, structure_kind kinds);

/* Converters for PyArg_ParseTuple's "O&". */
int convert_root(PyObject *object, void *out);
int convert_file(PyObject *object, void *out);
int convert_mesh(PyObject *object, void *out);

/* `object` if it was made, and otherwise NULL, once it is released. */
PyObject *keep_if(bool made, structure *object);

/* Takes over a scene that a call made, or closes it if the call failed. */
PyObject *adopt_scene(bool made, rk_scene *scene);

#endif
