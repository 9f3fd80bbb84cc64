/* The files of rays and hits that pass between the benchmark and the programs that it runs. */
#ifndef BENCH_TABLES_H
#define BENCH_TABLES_H

#include <stdio.h>

#include "support.h"

enum { NPY_HEADER_SIZE = 320 };

/* A row of `raykiln trace`. */
typedef struct {
    int64_t ray;
    float tuv[3];
    int32_t ids[3];
} hit_record;

#define HIT_RECORD_TYPE "[('ray', '<i8'), ('tuv', '<f4', 3), ('ids', '<i4', 3)]"

FILE *open_for_writing(const char *path);

/* `type` is a Python literal that describes one cell. */
void write_npy(FILE *out, const char *type, const void *cells, size_t rows, size_t columns, size_t cell_size);

#endif
