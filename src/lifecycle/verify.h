/* The verifier. What it accepts is traced, decoded and updated in bounds and in finite time. */
#ifndef RK_LIFECYCLE_VERIFY_H
#define RK_LIFECYCLE_VERIFY_H

#include "base/tasks.h"
#include "format/serialized.h"

typedef struct rk_serialized {
    const rk_serialized_header *header; /* aligned to RK_ALIGNMENT */
    uint64_t size;                      /* the bytes that are there */
    uint64_t file_offset;               /* added to the offsets in messages */
} rk_serialized;

/* The first step. After it, rk_payload gives a header whose sizes can be believed. */
rk_status rk_verify_headers(rk_serialized data);

/* The second step, for all but a scene's TLAS: the pointer list holds only addresses and zeros. */
rk_status rk_verify_addresses(rk_serialized data);

/* The last step, on `allowed` threads. It allocates nothing. Unless `copy` is NULL, the structure's body also
 * goes to the same offsets there, in the same pass. */
rk_status rk_verify_body(rk_context *ctx, rk_loop allowed, rk_serialized data, void *copy);

#endif
