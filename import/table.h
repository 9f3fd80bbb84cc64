/* Tables of numbers, such as rays and points, as delimited text or NumPy's .npy. */
#ifndef IMPORT_TABLE_H
#define IMPORT_TABLE_H

#include "import/scalar.h"
#include "import/source.h"
#include "raykiln/context.h"

enum { MAX_TABLE_COLUMNS = 8 };

/* A row has the required columns, or all of them. */
typedef struct {
    size_t required, count;
    const char *names[MAX_TABLE_COLUMNS]; /* in lower case */
    double defaults[MAX_TABLE_COLUMNS];
} table_layout;

extern const table_layout ray_layout;   /* ox,oy,oz,dx,dy,dz[,tmin,tmax] */
extern const table_layout point_layout; /* x,y,z */

typedef struct {
    size_t row_count;
    char warning[80]; /* about what was left out, or "" */

    const table_layout *layout;
    const uint8_t *cells;
    size_t column_count, row_stride, column_stride;
    scalar_type type;
    bool is_big_endian;
    source file;
    list parsed;
} table;

/* The content gives the format. "-" is standard input. Close the table after a failure too. */
rk_status table_open(rk_context *ctx, const char *path, const table_layout *layout, table *out);

/* The same for a file's bytes, which must last as long as the table. */
rk_status table_from_memory(rk_context *ctx, const void *bytes, size_t size, const table_layout *layout,
                            table *out);

void table_close(table *numbers);

/* Those past the table's columns get the layout's defaults. */
RK_INLINE void table_row(const table *numbers, size_t row, double values[MAX_TABLE_COLUMNS])
{
    const uint8_t *at = numbers->cells + row * numbers->row_stride;
    RK_UNROLLED_FOR (size_t i = 0; i < MAX_TABLE_COLUMNS; i++)
        values[i] = i < numbers->column_count
                        ? load_scalar(at + i * numbers->column_stride, numbers->type, numbers->is_big_endian)
                        : numbers->layout->defaults[i];
}

/* The readers of each format, and a phrase for their messages, such as "3 numbers (x,y,z)". */
rk_status read_npy(const uint8_t *bytes, size_t size, table *out);
rk_status read_delimited(rk_context *ctx, const uint8_t *bytes, size_t size, table *out);
const char *describe_row(const table_layout *layout, char phrase[RK_MESSAGE_SIZE]);

#endif
