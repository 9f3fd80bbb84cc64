/* Markdown tables, filled a row at a time in any order and printed at the end. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "race.h"

typedef struct table table;

/* Starts zeroed. */
typedef struct {
    table *first;
} report;

/* Starts a row in the table of this title, which is made on first use. Each row must get the same columns. */
__attribute__((format(printf, 3, 4))) table *report_row(report *r, const char *name, const char *title, ...);

/* The last rows give geometric means of comparisons, leaving out zeroed ones, sums of counts, and the worst
 * ratios. */
void table_add(table *t, const char *column, comparison value);
void table_add_count(table *t, const char *column, uint64_t count);

/* Copies up to `room` ratios of a column of the first table whose title starts so, and returns how many. */
size_t report_ratios(const report *r, const char *title_start, const char *column, double *ratios,
                     size_t room);

/* Also frees the tables. */
void report_print(report *r);

#endif
