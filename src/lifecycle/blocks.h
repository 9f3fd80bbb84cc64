/* Hashing and copying a structure's body, which is all that follows its empty leaf. */
#ifndef RK_LIFECYCLE_BLOCKS_H
#define RK_LIFECYCLE_BLOCKS_H

#include "base/tasks.h"
#include "format/serialized.h"

/* Less work than this does not repay waking a thread. */
enum { RK_BYTES_PER_THREAD = 256 << 10 };

/* Returns the sum of the hashes of the blocks that end after `from` and at or before `to`, so ranges that
 * tile the body take each block once. Unless `copy` is NULL, they also go to the same offsets there. */
uint64_t rk_hash_blocks(const rk_context *ctx, const rk_accel *accel, uint64_t from, uint64_t to, void *copy);

uint64_t rk_hash_header(const rk_context *ctx, const rk_accel *header);

/* A loop of `count` tasks that pass over `size` bytes, on as many `allowed` threads as are useful. */
rk_loop rk_loop_over_bytes(const rk_context *ctx, rk_loop allowed, size_t count, uint64_t size);

/* Copies the body. Unless `hash_sum` is NULL, it gets the sum over all blocks, and `copy` may be NULL. */
rk_status rk_copy_body(rk_context *ctx, rk_loop allowed, void *copy, const rk_accel *accel,
                       uint64_t *hash_sum);

#endif
