/* Writes rows of results as CSV, or as a NumPy array of records with the same names. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "cli/command.h"
#include "import/list.h"
#include "import/scalar.h"

#include <stdio.h>

typedef struct {
    const char *name; /* NULL ends a list of columns */
    scalar_type type; /* SCALAR_FLOAT32, SCALAR_FLOAT64, SCALAR_INT64, SCALAR_INT32 or SCALAR_UINT8 */
} result_column;

typedef struct {
    rk_context *ctx;
    FILE *stream;
    bool is_npy;
    const result_column *columns;
    uint64_t row_count;
    list text; /* where threads make their lines */
} results;

/* Queries that are answered a batch at a time. `answer` passes each batch's rows to results_write. */
typedef struct {
    const char *activity; /* for the progress bar */
    size_t count, batch_size;
    rk_status (*answer)(void *job, size_t first, size_t count);
    void *job;
} query_batches;

/* Sets up *out, and writes all the answers to `path`, or prints them if it is NULL. */
rk_status results_save(results *out, rk_context *ctx, const result_column *columns, const char *path,
                       query_batches queries);

/* A row holds its columns' values in turn, with no padding. */
rk_status results_write(results *out, const void *rows, size_t count);

#endif
