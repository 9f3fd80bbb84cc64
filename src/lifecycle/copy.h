/* The copy modes. Callers have checked alignment, sizes and overlap. Until a copy succeeds, its destination
 * holds no structure. `allowed` gives the threads to use and the stage to report. */
#ifndef RK_LIFECYCLE_COPY_H
#define RK_LIFECYCLE_COPY_H

#include "lifecycle/verify.h"

/* Clone and compact, which differ in the capacity that the copy states. */
rk_status rk_copy_structure(rk_context *ctx, rk_loop allowed, void *destination, const rk_accel *source,
                            uint64_t capacity);

/* Writes rk_serialized_size bytes. A BLAS may lie where its payload goes already. */
rk_status rk_serialize(rk_context *ctx, rk_loop allowed, void *destination, const rk_accel *source);

/* Writes only those that come before the root node. */
void rk_serialize_start(const rk_context *ctx, void *destination, const rk_accel *source);

/* For data whose headers and addresses are verified. */
rk_status rk_deserialize(rk_context *ctx, rk_loop allowed, void *destination, rk_serialized data);

#endif
