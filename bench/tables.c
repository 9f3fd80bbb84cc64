#include "tables.h"

#include <errno.h>

FILE *open_for_writing(const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        die("%s: %s", path, strerror(errno));
    return file;
}

void write_npy(FILE *out, const char *type, const void *cells, size_t rows, size_t columns, size_t cell_size)
{
    enum { LENGTH = NPY_HEADER_SIZE - 10 };
    fprintf(out, "\x93NUMPY%c%c%c%c", 1, 0, LENGTH % 256, LENGTH / 256);
    int length =
        fprintf(out, "{'descr': %s, 'fortran_order': False, 'shape': (%zu, %zu)}", type, rows, columns);
    fprintf(out, "%*s", LENGTH - length, "\n");
    fwrite(cells, cell_size, rows * columns, out);
}
