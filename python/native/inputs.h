/* A query's arguments: checking their shapes, broadcasting them, and describing them as columns. */
#ifndef PYTHON_INPUTS_H
#define PYTHON_INPUTS_H

#include "array.h"
#include "batch.h"

typedef struct query_inputs {
    array arrays[COLUMN_COUNT];
    uint32_t opened;                                          /* a bit for each array */
    int first_axis[COLUMN_COUNT], leading_axes[COLUMN_COUNT]; /* where each lies in the broadcast shape */
    Py_ssize_t shape[MAX_ARRAY_AXES];
    int axis_count;
} query_inputs;

/* `objects` has an entry, perhaps None, for each column. Given a job that is zero but for its kind and
 * target, sets the job's count, shape, inputs and mask. Close the inputs after a failure too. */
bool open_inputs(const array_library *library, PyObject *objects, query_inputs *inputs, query_job *job);
void close_inputs(query_inputs *inputs);

/* Raises if writing one item to this output of the job could change the input of another. */
bool check_overlap(const query_inputs *inputs, const query_job *job, int output);

#endif
