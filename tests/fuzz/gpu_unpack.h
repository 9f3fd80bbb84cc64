/* The GPU's unpacking kernels, on the threads of tests/cuda/emulator. */
#ifndef TESTS_FUZZ_GPU_UNPACK_H
#define TESTS_FUZZ_GPU_UNPACK_H

#include "raykiln/compress.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As rk_unpack_stream: the output is not verified. */
rk_status unpack_as_a_gpu(rk_decompress_item item);

#ifdef __cplusplus
}
#endif
#endif
