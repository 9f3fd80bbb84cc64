/* Calling the library from Python: contexts, letting go of the GIL, Ctrl-C, and statuses as exceptions. */
#ifndef PYTHON_CALL_H
#define PYTHON_CALL_H

#include <Python.h>

#include "base/context.h"
#include "base/float_mode.h"
#include "raykiln.h"

bool prepare_calls(void);

/* The context with the threads that the user chose, and one with a single thread, for use inside its tasks.
 * Contexts last as long as the process. Ask for the first while holding the GIL. */
rk_context *current_context(void);
rk_context *serial_context(void);

typedef struct released_gil {
    PyThreadState *thread;
    struct released_gil *outer; /* a signal handler may make a call during another */
    rk_float_mode float_mode;
    double next_check;
    bool interrupted;
} released_gil;

/* Between these two no Python object may be used, and the floating-point mode is IEEE. The second returns
 * false, with an exception set, unless `status` is RK_OK. */
void begin_call(released_gil *call);
bool end_call(released_gil *call, rk_status status);

/* The same for a call that is too short to need the GIL released. */
bool succeeded(rk_status status);

#endif
