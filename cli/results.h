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

void results_begin(results *out);

/* A row holds its columns' values in turn, with no padding. */
rk_status results_write(results *out, const void *rows, size_t count);

/* Frees the writer's memory. Unless `status` is a failure, which it returns, it completes the file. */
rk_status results_end(results *out, rk_status status);

#endif
