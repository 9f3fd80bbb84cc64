/* Compression on a CUDA context. These take the lock, and wait for their work. */
#ifndef RK_CUDA_COMPRESS_H
#define RK_CUDA_COMPRESS_H

#include "cuda/device.h"
#include "raykiln/compress.h"

/* The CPU compresses a copy. Either end may be in any memory. */
rk_status rk_cuda_compress(rk_cuda *cuda, rk_buffer destination, const rk_accel *source,
                           rk_compress_options options, uint64_t *size);

/* `count` is from 1 to RK_MAX_INSTANCES. */
rk_status rk_cuda_decompress(rk_cuda *cuda, const rk_decompress_item *items, uint32_t count,
                             uint32_t *statuses);

/* A batch whose sources are still to be sent. They lie in order in the device's copy of `bytes`. */
typedef struct rk_unsent_batch {
    const char *bytes, *device_bytes;
    const rk_decompress_item *items;
    uint32_t count;
    uint32_t *statuses;
    rk_accel *headers; /* gets the header of each structure that is unpacked */
} rk_unsent_batch;

/* Reads, sends and unpacks at once, a part of each. A failed item does not fail this call. */
rk_status rk_cuda_send_and_decompress(rk_cuda *cuda, const rk_unsent_batch *batch);

#endif
