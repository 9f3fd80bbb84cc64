/* What lifecycle_test.c asks of its kernel: hash i is of the first 16 * (i + 1) bytes, with i as its seed. */
#ifndef TESTS_CUDA_CHECKSUM_SCRIPT_H
#define TESTS_CUDA_CHECKSUM_SCRIPT_H

#include "cuda/verify.h"

typedef struct {
    const void *data;
    uint64_t *hashes;
    rk_hash_secret secret;
} checksum_script;

#endif
