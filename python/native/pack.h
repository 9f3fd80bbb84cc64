/* Packing inputs on the CPU. pack_kernels.cu does the same on a GPU. */
#ifndef PYTHON_PACK_H
#define PYTHON_PACK_H

#include "columns.h"

void pack_items(const column_set *set, uint64_t first, uint64_t count, char *staging);

#endif
