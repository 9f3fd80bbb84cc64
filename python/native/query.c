/* The one entry point of all ray and point queries, and the arrays that they return. */
#include "format/batch.h"
#include "inputs.h"
#include "module.h"

enum { MOST_ROOM = 1 << 24 };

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
    const output_layout of_hits[OUTPUT_COUNT] = {[COUNTS] = {"count", INT32, false, {0}},
                                                 [POSITIONS] = {"position", real, true, {3}},
                                                 [NORMALS] = {"normal", FLOAT32, true, {3}},
                                                 [OFFSETS] = {"offset", FLOAT32, true, {0}},
                                                 [VERTICES] = {"vertices", FLOAT32, true, {3, 3}},
                                                 [FRONT_FACING] = {"front_facing", BOOL, true, {0}},
                                                 [INSTANCE_IDS] = {"instance_id", INT32, true, {0}},
                                                 [COSTS] = {"cost", INT32, false, {0}}};
    return output == RECORDS ? record_layout(job, real) : of_hits[output];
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
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (wanted >> output & 1 && !open_one_output(call, output, results))
            return false;
    if (!job->count)
        return true;
    return call->library.device == ON_HOST ? run_here(job) : run_there(&call->library, job);
}

static bool take_integer(const char *name, PyObject *object, long long most, uint32_t *out)
{
    int overflow;
    if (!PyIndex_Check(object))
        return PyErr_Format(PyExc_TypeError, "%s must be an integer, not %R", name, object);
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (value < 0 || value > most)
        return PyErr_Format(PyExc_ValueError, "%s is %R; it must be from 0 to %lld", name, object, most);
    *out = (uint32_t)value;
    return true;
}

PyObject *query(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    query_call call;
    query_job *job = &call.job;
    *job = (query_job){0};
    call.opened_outputs = 0;
    PyObject *target, *inputs, *flags, *room, *results;
    unsigned kind, wanted;
    int with_sign, check;
    if (!PyArg_ParseTuple(arguments, "IOO&O!OOppIO!", &kind, &target, convert_library, &call.library,
                          &PyTuple_Type, &inputs, &flags, &room, &with_sign, &check, &wanted, &PyList_Type,
                          &results))
        return NULL;
    if (!take_integer("flags", flags, UINT32_MAX, &job->flags) ||
        !take_integer(kind == TRACE_ALL ? "max_hits" : "max_found", room, MOST_ROOM, &job->room))
        return NULL;
    job->kind = kind;
    job->with_sign = with_sign;
    job->check = check;
    job->target = as_structure(target, takes_rays(kind) ? ANY_ROOT | WORLDS : ANY_ROOT);
    if (!job->target)
        return NULL;

    bool done = run_query(&call, inputs, wanted, results);
    close_inputs(&call.inputs);
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (call.opened_outputs >> output & 1)
            close_array(&call.outputs[output]);
    return done ? Py_NewRef(Py_None) : NULL;
}
