/* The fuzzers' seeds: a few small files of each format that we read. */
#ifndef TESTS_IMPORT_SEEDS_H
#define TESTS_IMPORT_SEEDS_H

#include "support/check.h"

typedef void file_check(const char *path, const uint8_t *bytes, size_t size);

void for_each_seed(file_check *check);

#endif
