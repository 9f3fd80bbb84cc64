/* Verifying serialized structures in memory that the GPU can see. It accepts what lifecycle/verify.h does. */
#ifndef RK_CUDA_VERIFY_H
#define RK_CUDA_VERIFY_H

#include "cuda/faults.h"
#include "format/serialized.h"

struct rk_cuda;

/* XXH3's default secret. */
typedef struct rk_hash_secret {
    uint64_t words[24];
} rk_hash_secret;

rk_hash_secret rk_default_hash_secret(void);

/* Set the first three fields. One with NULL data, or with a fault already, is passed over. */
typedef struct rk_device_blob {
    const rk_serialized_header *data; /* aligned to RK_ALIGNMENT */
    uint64_t size;
    rk_fault_key fault; /* RK_NO_FAULT, or a byte offset << 8 | an rk_fault */

    uint64_t first_block, block_count; /* among those of all blobs */
    unsigned long long hash_sum, inner_count, leaf_count, leaf_bytes, content_count;
} rk_device_blob;

typedef struct rk_verify_launch {
    rk_device_blob *blobs;
    uint32_t count;
    rk_hash_secret secret;
} rk_verify_launch;

/* Only queues four launches. `blobs` is in device memory. */
rk_status rk_cuda_queue_verify(struct rk_cuda *cuda, rk_device_blob *blobs, uint32_t count, void *stream);

/* The status and message for a blob's fault. */
rk_status rk_blob_status(rk_fault_key fault);

/* Verifies one, and waits. */
rk_status rk_cuda_verify(struct rk_cuda *cuda, const void *data, uint64_t size);

#endif
