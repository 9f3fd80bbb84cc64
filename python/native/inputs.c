#include "inputs.h"

enum { MOST_LEADING_AXES = MAX_ARRAY_AXES - 3, MOST_ITEMS_LOG2 = 48 };

typedef struct {
    const char *name;
    uint32_t width; /* 1 for a number, 3 for a vector, 4 for a matrix */
    bool optional, whole;
} parameter;

RK_INLINE parameter parameter_of(query_kind kind, int input)
{
    static const parameter rays[COLUMN_COUNT] = {[ORIGINS] = {"origins", .width = 3},
                                                 [DIRECTIONS] = {"directions", .width = 3},
                                                 [TMIN] = {"tmin", .width = 1},
                                                 [TMAX] = {"tmax", .width = 1},
                                                 [POSES] = {"poses", 4, .optional = true},
                                                 [IGNORED] = {"ignore", 3, true, true}};
    static const parameter points[COLUMN_COUNT] = {
        [ORIGINS] = {"points", .width = 3}, [RADII] = {"radius", 1, .optional = true}};
    static const parameter boxes[COLUMN_COUNT] = {
        [ORIGINS] = {"lower", .width = 3}, [DIRECTIONS] = {"upper", .width = 3}};
    static const parameter spheres[COLUMN_COUNT] = {
        [ORIGINS] = {"centres", .width = 3}, [DIRECTIONS] = {"radius", .width = 1}};
    if (input == MASKS)
        return (parameter){"mask", 1, .whole = true};
    return (takes_rays(kind)          ? rays
            : kind == OVERLAP_BOXES   ? boxes
            : kind == OVERLAP_SPHERES ? spheres
                                      : points)[input];
}

static bool take_number(parameter wanted, PyObject *number, column *out, query_job *job)
{
    double value = PyLong_CheckExact(number) ? PyLong_AsDouble(number) : PyFloat_AsDouble(number);
    if (value == -1 && PyErr_Occurred())
        return false;
    if (!wanted.whole) {
        out->width = 1;
        out->type = FLOAT64;
        out->constant = value;
        return true;
    }
    if (value < 0 || value > UINT8_MAX)
        return PyErr_Format(PyExc_ValueError, "mask is %R; it must be from 0 to 255", number);
    job->mask = 0x100 | (uint32_t)value;
    return true;
}

/* Sets how many of an array's axes count items. */
static bool describe_items(parameter wanted, const array *given, int *leading_axes, column *out)
{
    int last = given->axis_count - 1;
    if (wanted.whole && given->type <= FLOAT64)
        return PyErr_Format(PyExc_TypeError, "%s must hold integers", wanted.name);
    if (wanted.width == 3 && (last < 0 || given->shape[last] != 3))
        return refuse_shape(wanted.name, given, "it must have shape (..., 3)");
    if (wanted.width == 4 &&
        (last < 1 || given->shape[last] != 4 || (given->shape[last - 1] != 3 && given->shape[last - 1] != 4)))
        return refuse_shape(wanted.name, given, "it must have shape (..., 3, 4) or (..., 4, 4)");
    *leading_axes = given->axis_count - (wanted.width == 4 ? 2 : wanted.width == 3);
    out->width = wanted.width;
    out->type = given->type;
    out->data = given->data;
    out->number_stride = wanted.width > 1 ? given->strides[last] : 0;
    out->row_stride = wanted.width == 4 ? given->strides[last - 1] : 0;
    return wanted.width != 4 || check_last_rows(wanted.name, given);
}

static bool open_one(const array_library *library, PyObject *object, int c, query_inputs *inputs,
                     query_job *job)
{
    parameter wanted = parameter_of(job->kind, c);
    inputs->leading_axes[c] = 0;
    if (!wanted.name || (wanted.optional && object == Py_None))
        return true;
    if (wanted.width == 1 && (PyLong_CheckExact(object) || (!wanted.whole && PyFloat_Check(object))))
        return take_number(wanted, object, &job->inputs.columns[c], job);
    if (!open_input(library, wanted.name, object, &inputs->arrays[c]))
        return false;
    inputs->opened |= 1u << c;
    return describe_items(wanted, &inputs->arrays[c], &inputs->leading_axes[c], &job->inputs.columns[c]);
}

/* Shapes line up at their ends, as NumPy's do, except that the axes of poses come before the pattern's. */
static bool align_axes(query_inputs *inputs)
{
    int spans[COLUMN_COUNT];
    memcpy(spans, inputs->leading_axes, sizeof spans);
    if (inputs->opened >> POSES & 1)
        spans[POSES] += RK_MAX(spans[ORIGINS], spans[DIRECTIONS]);
    inputs->axis_count = 0;
    for (int c = 0; c < COLUMN_COUNT; c++)
        inputs->axis_count = RK_MAX(inputs->axis_count, spans[c]);
    for (int c = 0; c < COLUMN_COUNT; c++)
        inputs->first_axis[c] = inputs->axis_count - spans[c];
    return inputs->axis_count <= MOST_LEADING_AXES ||
           PyErr_Format(PyExc_ValueError, "the inputs have more than %d leading axes", MOST_LEADING_AXES);
}

static bool refuse_broadcast(const query_inputs *inputs, const char *name, const array *given)
{
    PyObject *own = shape_tuple(given->shape, given->axis_count);
    PyObject *others = own ? shape_tuple(inputs->shape, inputs->axis_count) : NULL;
    if (others)
        PyErr_Format(PyExc_ValueError,
                     "%s has shape %R, whose leading axes do not broadcast with the others' %R", name, own,
                     others);
    Py_XDECREF(own);
    Py_XDECREF(others);
    return false;
}

static bool broadcast(query_inputs *inputs, query_kind kind)
{
    for (int axis = 0; axis < inputs->axis_count; axis++)
        inputs->shape[axis] = 1;
    for (int c = 0; c < COLUMN_COUNT; c++) {
        for (int axis = 0; axis < inputs->leading_axes[c]; axis++) {
            Py_ssize_t own = inputs->arrays[c].shape[axis],
                       *shared = &inputs->shape[inputs->first_axis[c] + axis];
            if (*shared == 1)
                *shared = own;
            else if (own != 1 && own != *shared)
                return refuse_broadcast(inputs, parameter_of(kind, c).name, &inputs->arrays[c]);
        }
    }
    return true;
}

static bool spread_over_worlds(const array_library *library, query_inputs *inputs, const structure *target)
{
    if (target->kind != WORLDS)
        return true;
    if (!target->parts && library->device != (target->device_memory ? target->device : ON_HOST))
        return PyErr_Format(
            PyExc_ValueError,
            "origins, directions or poses must be on the device that the worlds' transforms were on");
    Py_ssize_t worlds = (Py_ssize_t)target->count;
    if (!inputs->axis_count || (inputs->shape[0] != 1 && inputs->shape[0] != worlds))
        return PyErr_Format(
            PyExc_ValueError,
            "there are %zd worlds, so origins, directions or poses need a first axis of that length, or of 1",
            worlds);
    inputs->shape[0] = worlds;
    return true;
}

static bool count_items(const query_inputs *inputs, query_job *job)
{
    job->shape = inputs->shape;
    job->axis_count = inputs->axis_count;
    job->count = 1;
    for (int axis = 0; axis < inputs->axis_count; axis++)
        if (__builtin_mul_overflow(job->count, inputs->shape[axis], &job->count) ||
            job->count >> MOST_ITEMS_LOG2)
            return PyErr_Format(PyExc_MemoryError, "the inputs broadcast to more than 2**%d items",
                                MOST_ITEMS_LOG2);
    return true;
}

static int64_t stride_along(const query_inputs *inputs, int c, int axis)
{
    int own = axis - inputs->first_axis[c];
    return own >= 0 && own < inputs->leading_axes[c] && inputs->arrays[c].shape[own] != 1
               ? inputs->arrays[c].strides[own]
               : 0;
}

/* Drops axes of length 1, and joins each to the one before if every column runs on from one into the other.
 */
static bool merge_axes(const query_inputs *inputs, column_set *set)
{
    set->axis_count = 1;
    set->sizes[0] = 1;
    for (int axis = 0; axis < inputs->axis_count; axis++) {
        Py_ssize_t size = inputs->shape[axis];
        uint32_t last = set->axis_count - 1;
        bool runs_on = true;
        if (size == 1)
            continue;
        for (int c = 0; c < COLUMN_COUNT && set->sizes[last] != 1; c++)
            runs_on &= set->columns[c].strides[last] == stride_along(inputs, c, axis) * size;
        if (!runs_on && set->axis_count == MAX_AXES)
            return PyErr_Format(PyExc_ValueError, "the inputs have more than %d separate axes: reshape them",
                                MAX_AXES);
        if (!runs_on) {
            last = set->axis_count++;
            set->sizes[last] = 1;
        }
        set->sizes[last] *= size;
        for (int c = 0; c < COLUMN_COUNT; c++)
            set->columns[c].strides[last] = stride_along(inputs, c, axis);
    }
    return true;
}

bool open_inputs(const array_library *library, PyObject *objects, query_inputs *inputs, query_job *job)
{
    inputs->opened = 0;
    for (int c = 0; c < COLUMN_COUNT; c++) {
        PyObject *object = PyTuple_GetItem(objects, c);
        if (!object || !open_one(library, object, c, inputs, job))
            return false;
    }
    return align_axes(inputs) && broadcast(inputs, job->kind) &&
           spread_over_worlds(library, inputs, job->target) && count_items(inputs, job) &&
           (!job->count || merge_axes(inputs, &job->inputs));
}

typedef struct {
    uintptr_t start, end;
} byte_span;

/* Of an array's first entry along the axes before `first_axis`. */
static byte_span span_of(const array *given, int first_axis)
{
    byte_span span = {(uintptr_t)given->data, (uintptr_t)given->data + given->item_size};
    for (int axis = first_axis; axis < given->axis_count; axis++) {
        Py_ssize_t reach = (given->shape[axis] - 1) * given->strides[axis];
        span.start += RK_MIN(reach, 0);
        span.end += RK_MAX(reach, 0);
    }
    return span;
}

static bool steps_by(const column_set *set, int c, uint64_t item_size)
{
    for (uint32_t axis = set->axis_count; axis--; item_size *= set->sizes[axis])
        if (set->sizes[axis] != 1 && set->columns[c].strides[axis] != (int64_t)item_size)
            return false;
    return true;
}

/* An item is packed before its result is written, so its input may lie in that result. */
bool check_overlap(const query_inputs *inputs, const query_job *job, int output)
{
    uintptr_t start = (uintptr_t)job->outputs[output].data;
    uint64_t item_size = job->outputs[output].item_size, size = job->count * item_size;
    for (int c = 0; size && c < COLUMN_COUNT; c++) {
        if (!(inputs->opened >> c & 1))
            continue;
        byte_span whole = span_of(&inputs->arrays[c], 0);
        byte_span first = span_of(&inputs->arrays[c], inputs->leading_axes[c]);
        bool apart = whole.end <= start || whole.start >= start + size;
        bool in_step =
            first.start >= start && first.end <= start + item_size && steps_by(&job->inputs, c, item_size);
        if (!apart && !in_step)
            return PyErr_Format(PyExc_ValueError, "out would overwrite %s before it is read: pass a copy",
                                parameter_of(job->kind, c).name);
    }
    return true;
}

void close_inputs(query_inputs *inputs)
{
    for (int c = 0; c < COLUMN_COUNT; c++)
        if (inputs->opened >> c & 1)
            close_array(&inputs->arrays[c]);
}
