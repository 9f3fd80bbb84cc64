/* The one entry point of all ray and point queries, and the arrays that they return. */
#include "format/batch.h"
#include "inputs.h"
#include "module.h"

enum {
    MOST_ROOM = 1 << 24,
    FEW_RAYS = 8 /* which are done sooner than another thread could take the GIL and give it back */
};

/* The arguments. Those from WANTED on may be left out. */
enum { KIND, TARGET, INPUTS, RESULT_TYPE, OUT, CHECK, FLAGS, WANTED, ROOM, WITH_SIGN };

static PyObject *arrays_name;

bool prepare_queries(void)
{
    arrays_name = PyUnicode_InternFromString("_arrays");
    return arrays_name;
}

typedef struct {
    const char *name;
    number_type type;
    bool per_hit; /* it has `room` entries for each item, in the queries that have room */
    Py_ssize_t shape[2];
} output_layout;

typedef struct {
    array_library library;
    query_inputs inputs;
    array outputs[OUTPUT_COUNT];
    uint32_t opened_outputs; /* a bit for each */
    query_job job;
} query_call;

static bool has_room(query_kind kind)
{
    return kind == TRACE_ALL || kind == OVERLAP_BOXES || kind == OVERLAP_SPHERES;
}

static output_layout record_layout(const query_job *job, number_type real)
{
    switch (job->kind) {
    case TRACE:
    case TRACE_ALL:
        return (output_layout){"records", FLOAT32, true, {sizeof(rk_hit) / sizeof(float)}};
    case NEAREST:
        return (output_layout){"records",
                               real,
                               false,
                               {(job->wide ? sizeof(rk_nearest64) : sizeof(rk_nearest)) / number_size(real)}};
    case OVERLAP_BOXES:
    case OVERLAP_SPHERES:
        return (output_layout){"records", INT32, true, {sizeof(rk_overlap) / sizeof(int32_t)}};
    default:
        return (output_layout){"result", job->kind == SIGNED_DISTANCE ? real : BOOL, false, {0}};
    }
}

static output_layout layout_of(const query_job *job, int output)
{
    number_type real = job->wide ? FLOAT64 : FLOAT32;
    if (output == RECORDS)
        return record_layout(job, real);
    const output_layout of_hits[OUTPUT_COUNT] = {[COUNTS] = {"count", INT32, false, {0}},
                                                 [POSITIONS] = {"position", real, true, {3}},
                                                 [NORMALS] = {"normal", FLOAT32, true, {3}},
                                                 [OFFSETS] = {"offset", FLOAT32, true, {0}},
                                                 [VERTICES] = {"vertices", FLOAT32, true, {3, 3}},
                                                 [FRONT_FACING] = {"front_facing", BOOL, true, {0}},
                                                 [INSTANCE_IDS] = {"instance_id", INT32, true, {0}},
                                                 [COSTS] = {"cost", INT32, false, {0}}};
    return of_hits[output];
}

/* Takes results[output] if it is there, and otherwise makes it. */
static bool open_one_output(query_call *call, int output, PyObject *results)
{
    query_job *job = &call->job;
    output_layout layout = layout_of(job, output);
    Py_ssize_t shape[MAX_ARRAY_AXES];
    int axis_count = job->axis_count;
    memcpy(shape, job->shape, axis_count * sizeof *shape);
    if (layout.per_hit && has_room(job->kind))
        shape[axis_count++] = job->room;
    for (int i = 0; i < 2 && layout.shape[i]; i++)
        shape[axis_count++] = layout.shape[i];

    while (PyList_Size(results) <= output)
        if (PyList_Append(results, Py_None) != 0)
            return false;
    PyObject *object = PyList_GetItem(results, output);
    bool is_new = object == Py_None;
    if (is_new) {
        object = new_array(&call->library, layout.type, shape, axis_count);
        if (!object || PyList_SetItem(results, output, object) != 0)
            return false;
    }
    if (!object || !open_output(&call->library, layout.name, object, layout.type, shape, axis_count,
                                &call->outputs[output]))
        return false;
    call->opened_outputs |= 1u << output;
    job->outputs[output].data = call->outputs[output].data;
    job->outputs[output].item_size = number_size(layout.type);
    for (int axis = job->axis_count; axis < axis_count; axis++)
        job->outputs[output].item_size *= shape[axis];
    return is_new || check_overlap(&call->inputs, job, output);
}

/* Rays in a scene with no origin of its own would be narrowed anyway, and give the same hits. */
static bool needs_float64(const query_job *job, uint32_t wanted)
{
    const column *columns = job->inputs.columns;
    if (job->kind == OVERLAP_BOXES || job->kind == OVERLAP_SPHERES)
        return true;
    bool posed_widely = columns[POSES].type != FLOAT32;
    bool given = columns[ORIGINS].type != FLOAT32 || posed_widely;
    if (!takes_rays(job->kind))
        return given;
    return given && (posed_widely || wanted & (1 << POSITIONS | 1 << OFFSETS) || job->target->far_off ||
                     rk_has_origin(job->target->accel));
}

static bool run_here(query_job *job)
{
    rk_context *ctx = current_context();
    plan_batch(job, rk_context_threads(ctx));
    if (job->kind <= OCCLUDED && job->count <= FEW_RAYS) {
        rk_float_mode mode = rk_enter_ieee_mode();
        rk_status status = run_on_host(ctx, job);
        rk_restore_float_mode(mode);
        return succeeded(status);
    }
    released_gil call;
    begin_call(&call);
    return end_call(&call, run_on_host(ctx, job));
}

static bool run_there(const array_library *library, query_job *job)
{
    device *gpu = find_device(library->device);
    if (!gpu)
        return false;
    plan_batch(job, 0);
    array staging;
    if (!open_new_memory(library, job->staging_size, &staging))
        return false;
    released_gil call;
    begin_call(&call);
    bool done = end_call(&call, run_on_device(gpu, library->stream, library->waits, job, staging.data));
    close_array(&staging);
    return done;
}

static bool run_query(query_call *call, PyObject *inputs, uint32_t wanted, PyObject *results)
{
    query_job *job = &call->job;
    if (!open_inputs(&call->library, inputs, &call->inputs, job))
        return false;
    job->wide = needs_float64(job, wanted);
    wanted |= 1 << RECORDS | has_room(job->kind) << COUNTS;
    for (; wanted; wanted &= wanted - 1)
        if (!open_one_output(call, __builtin_ctz(wanted), results))
            return false;
    if (!job->count)
        return true;
    return call->library.device == ON_HOST ? run_here(job) : run_there(&call->library, job);
}

static bool take_integer(const char *name, PyObject *object, long long most, uint32_t *out)
{
    int overflow;
    if (!PyLong_CheckExact(object) && !PyIndex_Check(object))
        return PyErr_Format(PyExc_TypeError, "%s must be an integer, not %R", name, object);
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (value < 0 || value > most)
        return PyErr_Format(PyExc_ValueError, "%s is %R; it must be from 0 to %lld", name, object, most);
    *out = (uint32_t)value;
    return true;
}

static bool take_truth(PyObject *object, bool *out)
{
    int truth = PyObject_IsTrue(object);
    *out = truth > 0;
    return truth >= 0;
}

static bool take_arguments(PyObject *const *arguments, Py_ssize_t count, query_job *job, uint32_t *wanted)
{
    uint32_t kind = 0;
    if (count < WANTED)
        return PyErr_Format(PyExc_TypeError, "a query has too few arguments");
    if (!take_integer("kind", arguments[KIND], QUERY_KINDS - 1, &kind))
        return false;
    job->kind = kind;
    const char *room = kind == TRACE_ALL ? "max_hits" : "max_found";
    return take_truth(arguments[CHECK], &job->check) &&
           take_integer("flags", arguments[FLAGS], UINT32_MAX, &job->flags) &&
           (count <= WANTED || take_integer("outputs", arguments[WANTED], (1 << OUTPUT_COUNT) - 1, wanted)) &&
           (count <= ROOM || take_integer(room, arguments[ROOM], MOST_ROOM, &job->room)) &&
           (count <= WITH_SIGN || take_truth(arguments[WITH_SIGN], &job->with_sign)) &&
           (job->target = as_structure(arguments[TARGET], takes_rays(kind) ? ANY_ROOT | WORLDS : ANY_ROOT));
}

static PyObject *new_results(PyObject *first)
{
    PyObject *results = PyList_New(1);
    if (results)
        PyList_SetItem(results, 0, Py_NewRef(first));
    return results;
}

/* The arrays of an earlier result, all of which are then wanted. */
static PyObject *earlier_results(PyObject *type, PyObject *out, uint32_t *wanted)
{
    if ((PyObject *)Py_TYPE(out) != type) {
        PyObject *names[] = {PyType_GetName((PyTypeObject *)type), PyType_GetName(Py_TYPE(out))};
        if (names[0] && names[1])
            PyErr_Format(PyExc_TypeError, "out must be the %U of an earlier call, not %U", names[0],
                         names[1]);
        Py_XDECREF(names[0]);
        Py_XDECREF(names[1]);
        return NULL;
    }
    PyObject *results = PyObject_GetAttr(out, arrays_name);
    for (int output = 0; results && output < RK_MIN(PyList_Size(results), OUTPUT_COUNT); output++)
        *wanted |= (uint32_t)(PyList_GetItem(results, output) != Py_None) << output;
    return results;
}

/* The one array if `type` is None. Otherwise `out`, or a new result of that type. */
static PyObject *wrap_results(PyObject *type, PyObject *out, PyObject *results)
{
    if (type == Py_None)
        return Py_NewRef(PyList_GetItem(results, 0));
    if (out != Py_None)
        return Py_NewRef(out);
    PyObject *made = PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (made && PyObject_GenericSetAttr(made, arrays_name, results) != 0)
        Py_CLEAR(made);
    return made;
}

PyObject *query(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    query_call call;
    call.job = (query_job){0};
    call.opened_outputs = call.inputs.opened = 0;
    uint32_t wanted = 0;
    if (!take_arguments(arguments, count, &call.job, &wanted) ||
        !open_library(arguments[INPUTS], &call.library))
        return NULL;
    PyObject *type = arguments[RESULT_TYPE], *out = arguments[OUT];
    PyObject *results =
        type == Py_None || out == Py_None ? new_results(out) : earlier_results(type, out, &wanted);
    bool done = results && run_query(&call, arguments[INPUTS], wanted, results);
    close_inputs(&call.inputs);
    for (uint32_t left = call.opened_outputs; left; left &= left - 1)
        close_array(&call.outputs[__builtin_ctz(left)]);
    PyObject *answer = done ? wrap_results(type, out, results) : NULL;
    Py_XDECREF(results);
    Py_DECREF(call.library.object);
    return answer;
}
