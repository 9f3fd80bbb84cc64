#include "call.h"

#include "module.h"

#include <pthread.h>
#include <time.h>

#define SECONDS_BETWEEN_CHECKS 0.05

static rk_context *contexts[RK_MAX_THREADS + 1]; /* by the thread count asked for */
static rk_context *current;
static unsigned long main_thread;
static released_gil *main_threads_call;

static bool on_main_thread(void)
{
    return PyThread_get_thread_ident() == main_thread;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Python runs signal handlers only on its main thread. That thread takes part in its own call's work. */
static bool handle_signals(void *user, const char *stage, double done)
{
    (void)user, (void)stage, (void)done;
    released_gil *call = on_main_thread() ? main_threads_call : NULL;
    if (!call)
        return true;
    double now = seconds_now();
    if (!call->interrupted && call->next_check && now >= call->next_check) {
        PyEval_RestoreThread(call->thread);
        call->interrupted = PyErr_CheckSignals() != 0;
        call->thread = PyEval_SaveThread();
    }
    if (now >= call->next_check)
        call->next_check = now + SECONDS_BETWEEN_CHECKS;
    return !call->interrupted;
}

void begin_call(released_gil *call)
{
    *call = (released_gil){.thread = PyEval_SaveThread(), .float_mode = rk_enter_ieee_mode()};
    if (on_main_thread()) {
        call->outer = main_threads_call;
        main_threads_call = call;
    }
}

bool end_call(released_gil *call, rk_status status)
{
    if (on_main_thread())
        main_threads_call = call->outer;
    rk_restore_float_mode(call->float_mode);
    PyEval_RestoreThread(call->thread);
    return !call->interrupted && succeeded(status);
}

bool succeeded(rk_status status)
{
    if (status == RK_OK)
        return true;
    /* The message may hold a path, whose bytes need not be text. */
    PyObject *message = PyUnicode_DecodeFSDefault(rk_last_error());
    PyObject *errors = message ? PyImport_ImportModule("raykiln._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "sO", rk_status_name(status), message) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return false;
}

static bool choose_context(uint32_t threads)
{
    rk_context_desc desc = {.threads = threads, .progress.report = handle_signals};
    if (!contexts[threads] && !succeeded(rk_context_create(&desc, &contexts[threads])))
        return false;
    current = contexts[threads];
    return true;
}

/* The thread that forks becomes the child's main one. */
static void adopt_main_thread(void)
{
    if (!on_main_thread())
        main_threads_call = NULL;
    main_thread = PyThread_get_thread_ident();
}

bool prepare_calls(void)
{
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
    PyObject *ident = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    main_thread = ident ? PyLong_AsUnsignedLong(ident) : 0;
    Py_XDECREF(ident);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
    pthread_atfork(NULL, NULL, adopt_main_thread);
    return !PyErr_Occurred() && choose_context(1) && choose_context(0);
}

rk_context *current_context(void)
{
    return current;
}

rk_context *serial_context(void)
{
    return contexts[1];
}

PyObject *set_threads(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "n", &count))
        return NULL;
    if (count < 0 || count > RK_MAX_THREADS)
        return PyErr_Format(PyExc_ValueError, "count is %zd; it must be from 0 to %d", count, RK_MAX_THREADS);
    return choose_context((uint32_t)count) ? Py_NewRef(Py_None) : NULL;
}

PyObject *get_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    return PyLong_FromUnsignedLong(rk_context_threads(current));
}
