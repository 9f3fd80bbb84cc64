/* Answers a table of queries on all threads, and writes rows of results as CSV, or as a NumPy array of
 * records with the same names. Each thread takes a piece from its input to its text, while that is in its
 * cache. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "cli/command.h"
#include "import/list.h"
#include "import/scalar.h"

enum { MOST_PIECE_QUERIES = 1 << 14, ENOUGH_PIECE_ROWS = 1 << 16 };

typedef struct {
    const char *name; /* NULL ends a list of columns */
    scalar_type type; /* SCALAR_FLOAT32, SCALAR_FLOAT64, SCALAR_INT64, SCALAR_INT32 or SCALAR_UINT8 */
} result_column;

typedef struct {
    size_t count, first;
} bad_queries;

typedef struct {
    rk_context *ctx;
    size_t first, count; /* an answer that has made ENOUGH_PIECE_ROWS may stop, and lower the count */
    void *scratch;
    list rows; /* each holds its columns' values in turn, with no padding */
    bad_queries bad;
} query_piece;

typedef struct {
    const char *activity; /* for the progress bar */
    const result_column *columns;
    size_t count, scratch_size;
    rk_status (*answer)(const void *job, query_piece *piece);
    const void *job;
} query_table;

static inline void note_bad_query(query_piece *piece, size_t index)
{
    if (piece->bad.count++ == 0)
        piece->bad.first = piece->first + index;
}

/* Writes all the answers to `path`, or prints them if it is NULL. */
rk_status results_save(const session *self, query_table queries, const char *path, bad_queries *bad);

#endif
