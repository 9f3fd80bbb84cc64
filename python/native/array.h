/* Python's arrays as addresses and strides: NumPy's directly, and the rest through DLPack.
 */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "call.h"
#include "columns.h"

enum { ON_HOST = -1, MAX_ARRAY_AXES = 64 };

typedef struct array {
    char *data;
    number_type type; /* NUMBER_TYPES if it is none of them */
    Py_ssize_t item_size;
    int axis_count;
    Py_ssize_t shape[MAX_ARRAY_AXES], strides[MAX_ARRAY_AXES]; /* strides are in bytes */
    int device;                                                /* ON_HOST, or a CUDA ordinal */
    bool read_only;
    PyObject *owner; /* keeps `data` alive: a NumPy array or a capsule */
} array;

/* Where a call's arrays are and who makes new ones: a raykiln._arrays.Library. */
typedef struct array_library {
    PyObject *object;
    int device;
    void *stream;
    bool waits; /* it has no stream to offer, so calls must end their work before they return */
} array_library;

bool prepare_arrays(void);

/* For PyArg_ParseTuple's "O&". */
int convert_library(PyObject *object, void *out);

/* All that return bool set an exception if they fail. An array that failed to open needs no closing. */

/* The library of a tuple of inputs. Its `object` is a new reference. */
bool open_library(PyObject *inputs, array_library *out);

/* Anything that is not yet an array of the library, with a number_type, is first converted by it. */
bool open_input(const array_library *library, const char *name, PyObject *object, array *out);

/* `object` must be contiguous and writable, and have this type and shape. */
bool open_output(const array_library *library, const char *name, PyObject *object, number_type type,
                 const Py_ssize_t *shape, int axis_count, array *out);

/* `object` must be contiguous, and may hold anything. */
bool open_memory(const array_library *library, const char *name, PyObject *object, array *out);

/* Device memory from the library, which frees it in the order of its stream. Aligned to RK_ALIGNMENT. */
bool open_new_memory(const array_library *library, uint64_t size, array *out);

void close_array(array *opened);

/* New references. */
PyObject *new_array(const array_library *library, number_type type, const Py_ssize_t *shape, int axis_count);
PyObject *shape_tuple(const Py_ssize_t *shape, int axis_count);

/* Raises if a 4 x 4 matrix on the host does not end in (0, 0, 0, 1), as a transposed one does not. */
bool check_last_rows(const char *name, const array *matrices);

/* Raises "`name` has shape ..., but `wanted`", and returns false. */
bool refuse_shape(const char *name, const array *given, const char *wanted);

#endif
