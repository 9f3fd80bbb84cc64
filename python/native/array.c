#include "array.h"

/* DLPack's DLTensor, which is what a capsule named "dltensor" starts with. */
typedef struct {
    char *data;
    int32_t device_type, device_id, axis_count;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* strides count elements, and may be NULL if it is contiguous */
    uint64_t byte_offset;
} dlpack_tensor;

/* The start of NumPy's PyArrayObject, which its ABI fixes. Reading it is several times as quick as a buffer.
 */
typedef struct {
    PyObject head;
    char *data;
    int axis_count;
    Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} numpy_array;

enum { NUMPY_ALIGNED = 0x100, NUMPY_WRITEABLE = 0x400 };
enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_PINNED = 3, DLPACK_MANAGED = 13 };
enum { DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2, DLPACK_BOOL = 6 };

static const struct {
    const char *name;
    uint8_t dlpack_code;
} types[NUMBER_TYPES] = {
    [FLOAT32] = {"float32", DLPACK_FLOAT}, [FLOAT64] = {"float64", DLPACK_FLOAT},
    [INT32] = {"int32", DLPACK_INT},       [INT64] = {"int64", DLPACK_INT},
    [UINT8] = {"uint8", DLPACK_UINT},      [UINT32] = {"uint32", DLPACK_UINT},
    [BOOL] = {"bool", DLPACK_BOOL},
};

static PyObject *ndarray, *numpy_empty, *dtypes[NUMBER_TYPES], *numpy_library, *library_of;
static PyObject *type_names[NUMBER_TYPES], *empty_name, *convert_name, *export_name, *place_name;

static PyObject *import_from(const char *module_name, const char *name)
{
    PyObject *module = PyErr_Occurred() ? NULL : PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

bool prepare_arrays(void)
{
    for (int type = 0; type < NUMBER_TYPES; type++)
        type_names[type] = PyUnicode_InternFromString(types[type].name);
    empty_name = PyUnicode_InternFromString("empty");
    convert_name = PyUnicode_InternFromString("convert");
    export_name = PyUnicode_InternFromString("export");
    place_name = PyUnicode_InternFromString("place");
    ndarray = import_from("numpy", "ndarray");
    numpy_empty = import_from("numpy", "empty");
    numpy_library = import_from("raykiln._arrays", "NUMPY");
    library_of = import_from("raykiln._arrays", "library_of");
    PyObject *dtype = import_from("numpy", "dtype");
    for (int type = 0; type < NUMBER_TYPES && !PyErr_Occurred(); type++)
        dtypes[type] = PyObject_CallFunctionObjArgs(dtype, type_names[type], NULL);
    Py_XDECREF(dtype);
    return !PyErr_Occurred();
}

int convert_library(PyObject *object, void *out)
{
    array_library *library = out;
    *library = (array_library){.object = object, .device = ON_HOST};
    PyObject *place = PyObject_GetAttr(object, place_name);
    unsigned long long stream = 0;
    int waits = 0;
    bool parsed =
        place && (place == Py_None || PyArg_ParseTuple(place, "iKp", &library->device, &stream, &waits));
    Py_XDECREF(place);
    library->stream = (void *)(uintptr_t)stream;
    library->waits = waits;
    return parsed;
}

static bool is_plain(PyObject *object)
{
    return object == Py_None || (PyObject *)Py_TYPE(object) == ndarray || PyFloat_CheckExact(object) ||
           PyLong_CheckExact(object) || PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

bool open_library(PyObject *inputs, array_library *out)
{
    Py_ssize_t left = PyTuple_Size(inputs);
    while (left > 0 && is_plain(PyTuple_GetItem(inputs, left - 1)))
        left--;
    if (left == 0) {
        *out = (array_library){.object = Py_NewRef(numpy_library), .device = ON_HOST};
        return true;
    }
    PyObject *library = left > 0 ? PyObject_CallFunctionObjArgs(library_of, inputs, NULL) : NULL;
    if (library && convert_library(library, out))
        return true;
    Py_XDECREF(library);
    return false;
}

/* Most arrays share their dtype's one object. One that was unpickled, say, has an equal one. */
static number_type type_of_dtype(PyObject *dtype)
{
    for (number_type type = 0; type < NUMBER_TYPES; type++)
        if (dtype == dtypes[type])
            return type;
    number_type type = 0;
    while (type < NUMBER_TYPES && PyObject_RichCompareBool(dtype, dtypes[type], Py_EQ) == 0)
        type++;
    return type;
}

static bool view_ndarray(PyObject *object, array *out)
{
    if (!PyObject_TypeCheck(object, (PyTypeObject *)ndarray))
        return PyErr_Format(PyExc_TypeError, "expected a NumPy array, not %R", object);
    const numpy_array *given = (const numpy_array *)object;
    out->type = given->flags & NUMPY_ALIGNED ? type_of_dtype(given->dtype) : NUMBER_TYPES;
    out->item_size = number_size(out->type);
    if (out->type == NUMBER_TYPES) {
        PyObject *size = PyObject_GetAttrString(given->dtype, "itemsize");
        out->item_size = size ? PyLong_AsSsize_t(size) : -1;
        Py_XDECREF(size);
    }
    out->data = given->data;
    out->axis_count = given->axis_count;
    out->device = ON_HOST;
    out->read_only = !(given->flags & NUMPY_WRITEABLE);
    for (int axis = 0; axis < given->axis_count; axis++) {
        out->shape[axis] = given->shape[axis];
        out->strides[axis] = given->strides[axis];
    }
    out->owner = out->item_size < 0 ? NULL : Py_NewRef(object);
    return out->owner;
}

static bool view_capsule(const char *name, PyObject *capsule, array *out)
{
    const dlpack_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor)
        return false;
    bool on_gpu = tensor->device_type == DLPACK_CUDA || tensor->device_type == DLPACK_MANAGED;
    bool on_host = tensor->device_type == DLPACK_CPU || tensor->device_type == DLPACK_PINNED;
    if ((!on_gpu && !on_host) || tensor->axis_count > MAX_ARRAY_AXES)
        return PyErr_Format(PyExc_ValueError, "%s must be on the CPU or a CUDA GPU, with at most %d axes",
                            name, MAX_ARRAY_AXES);
    for (out->type = 0; out->type < NUMBER_TYPES; out->type++)
        if (tensor->code == types[out->type].dlpack_code && tensor->bits == 8 * number_size(out->type) &&
            tensor->lanes == 1)
            break;
    out->data = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    out->axis_count = tensor->axis_count;
    out->device = on_gpu ? tensor->device_id : ON_HOST;
    out->read_only = false;
    out->item_size = tensor->bits / 8;
    Py_ssize_t contiguous = out->item_size;
    for (int axis = tensor->axis_count; axis--; contiguous *= tensor->shape[axis]) {
        out->shape[axis] = tensor->shape[axis];
        out->strides[axis] = tensor->strides ? tensor->strides[axis] * out->item_size : contiguous;
    }
    out->owner = Py_NewRef(capsule);
    return true;
}

static bool is_host_array(const array_library *library, PyObject *object)
{
    return library->device == ON_HOST && (PyObject *)Py_TYPE(object) == ndarray;
}

/* Views what one of the library's methods makes of `object`. */
static bool view_through(const array_library *library, PyObject *method, const char *name, PyObject *object,
                         array *out)
{
    PyObject *name_object = PyUnicode_FromString(name);
    PyObject *made =
        name_object ? PyObject_CallMethodObjArgs(library->object, method, name_object, object, NULL) : NULL;
    bool viewed =
        made && (PyCapsule_CheckExact(made) ? view_capsule(name, made, out) : view_ndarray(made, out));
    Py_XDECREF(made);
    Py_XDECREF(name_object);
    if (viewed && out->device != library->device) {
        close_array(out);
        return PyErr_Format(PyExc_ValueError, "%s is not on the same device as the call's other arrays",
                            name);
    }
    return viewed;
}

bool open_input(const array_library *library, const char *name, PyObject *object, array *out)
{
    out->owner = NULL;
    if (is_host_array(library, object)) {
        if (!view_ndarray(object, out))
            return false;
        if (out->type != NUMBER_TYPES)
            return true;
        close_array(out);
    }
    if (!view_through(library, convert_name, name, object, out))
        return false;
    if (out->type != NUMBER_TYPES)
        return true;
    close_array(out);
    return PyErr_Format(PyExc_TypeError, "%s must be float32, float64, int32, int64, uint8 or uint32", name);
}

static bool is_contiguous(const array *given)
{
    bool contiguous = true;
    Py_ssize_t stride = given->item_size;
    for (int axis = given->axis_count; axis--; stride *= given->shape[axis])
        contiguous &= given->shape[axis] == 1 || given->strides[axis] == stride;
    return contiguous || stride == 0;
}

static bool has_layout(const array *given, number_type type, const Py_ssize_t *shape, int axis_count)
{
    return given->type == type && given->axis_count == axis_count && !given->read_only &&
           is_contiguous(given) && memcmp(given->shape, shape, axis_count * sizeof *shape) == 0;
}

static bool view_in_place(const array_library *library, const char *name, PyObject *object, array *out)
{
    out->owner = NULL;
    return is_host_array(library, object) ? view_ndarray(object, out)
                                          : view_through(library, export_name, name, object, out);
}

bool open_memory(const array_library *library, const char *name, PyObject *object, array *out)
{
    if (!view_in_place(library, name, object, out))
        return false;
    if (is_contiguous(out))
        return true;
    close_array(out);
    return PyErr_Format(PyExc_ValueError, "%s must be contiguous", name);
}

bool open_output(const array_library *library, const char *name, PyObject *object, number_type type,
                 const Py_ssize_t *shape, int axis_count, array *out)
{
    if (!view_in_place(library, "out", object, out))
        return false;
    if (has_layout(out, type, shape, axis_count))
        return true;
    close_array(out);
    PyObject *wanted = shape_tuple(shape, axis_count);
    if (wanted)
        PyErr_Format(
            PyExc_ValueError,
            "out does not fit this call, whose %s must be a writable, contiguous %s array of shape %R", name,
            types[type].name, wanted);
    Py_XDECREF(wanted);
    return false;
}

bool open_new_memory(const array_library *library, uint64_t size, array *out)
{
    Py_ssize_t padded = (Py_ssize_t)(size + RK_ALIGNMENT);
    PyObject *memory = new_array(library, UINT8, &padded, 1);
    bool opened = memory && open_output(library, "memory", memory, UINT8, &padded, 1, out);
    Py_XDECREF(memory);
    if (opened)
        out->data = (char *)rk_align_up((uintptr_t)out->data, RK_ALIGNMENT);
    return opened;
}

void close_array(array *opened)
{
    Py_CLEAR(opened->owner);
}

PyObject *shape_tuple(const Py_ssize_t *shape, int axis_count)
{
    PyObject *tuple = PyTuple_New(axis_count);
    for (int axis = 0; tuple && axis < axis_count; axis++) {
        PyObject *size = PyLong_FromSsize_t(shape[axis]);
        if (!size || PyTuple_SetItem(tuple, axis, size) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *new_array(const array_library *library, number_type type, const Py_ssize_t *shape, int axis_count)
{
    PyObject *tuple = shape_tuple(shape, axis_count);
    if (!tuple)
        return NULL;
    PyObject *made =
        library->object == numpy_library
            ? PyObject_CallFunctionObjArgs(numpy_empty, tuple, dtypes[type], NULL)
            : PyObject_CallMethodObjArgs(library->object, empty_name, tuple, type_names[type], NULL);
    Py_DECREF(tuple);
    return made;
}

bool refuse_shape(const char *name, const array *given, const char *wanted)
{
    PyObject *shape = shape_tuple(given->shape, given->axis_count);
    if (shape)
        PyErr_Format(PyExc_ValueError, "%s has shape %R, but %s", name, shape, wanted);
    Py_XDECREF(shape);
    return false;
}

static bool rows_are_affine(const array *matrices, int axis, const char *row)
{
    bool affine = true;
    if (axis == matrices->axis_count - 2) {
        for (int c = 0; c < 4; c++)
            affine &=
                !(fabs(load_number(matrices->type, row + c * matrices->strides[axis + 1]) - (c == 3)) > 1e-4);
        return affine;
    }
    Py_ssize_t distinct = matrices->strides[axis] ? matrices->shape[axis] : RK_MIN(matrices->shape[axis], 1);
    for (Py_ssize_t i = 0; affine && i < distinct; i++)
        affine = rows_are_affine(matrices, axis + 1, row + i * matrices->strides[axis]);
    return affine;
}

bool check_last_rows(const char *name, const array *matrices)
{
    int rows = matrices->axis_count - 2;
    return matrices->device != ON_HOST || matrices->shape[rows] == 3 ||
           rows_are_affine(matrices, 0, matrices->data + 3 * matrices->strides[rows]) ||
           PyErr_Format(PyExc_ValueError,
                        "%s must end in the row (0, 0, 0, 1): the translation is the last column", name);
}
