/* The argument of the kernels that unpack a batch. All that it points to is in device memory. */
#ifndef RK_CUDA_UNPACK_LAUNCH_H
#define RK_CUDA_UNPACK_LAUNCH_H

#include "cuda/verify.h"
#include "raykiln/compress.h"

/* An item's chunks, among those of the whole launch. */
typedef struct rk_chunk_run {
    uint64_t first_chunk, item;
} rk_chunk_run;

/* Zeros at the start. */
typedef struct rk_unpack_counters {
    unsigned long long planned; /* runs and chunks, in one word */
    unsigned long long taken;   /* chunks */
} rk_unpack_counters;

typedef struct rk_unpack_launch {
    const rk_decompress_item *items;
    uint32_t *statuses;
    rk_device_blob *blobs; /* for the verifier. An item that was refused has no data */
    rk_chunk_run *runs;
    rk_accel *headers;               /* unless it is NULL, gets a copy of each structure's */
    uint32_t count;                  /* of each of those */
    uint32_t first_chunk, end_chunk; /* to take of each item. A later launch goes on where the last ended */
    rk_unpack_counters *counters;
    rk_fault_key *fault; /* may be NULL */
} rk_unpack_launch;

#endif
