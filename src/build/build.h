/* Builds and updates, for the rest of the library. These check all that their public forms do, apart from
 * null `ctx` and `desc`, and ignore desc->postbuild. Call them in the IEEE floating-point mode. */
#ifndef RK_BUILD_BUILD_H
#define RK_BUILD_BUILD_H

#include "base/context.h"
#include "build/inputs.h"
#include "raykiln/build.h"

/* Rises whenever the same inputs would give other bytes. */
enum { RK_BUILDER_VERSION = 7 };

rk_status rk_measure_build(const rk_build_inputs *inputs, rk_prebuild_info *out);

/* For other back ends: the most nodes that a tree can have, and two checks of a desc. */
uint32_t rk_most_nodes(const rk_build_shape *shape);
rk_status rk_check_build_buffers(const rk_build_desc *desc, uint64_t result_size, uint64_t scratch_size);
rk_status rk_check_update_has_source(const rk_build_desc *desc);

typedef struct rk_build_options {
    uint32_t threads;     /* at most this many; 0 for all of the context's. Inside a task, give 1 */
    bool quiet;           /* reports no progress, as suits a build inside a task */
    const double *origin; /* NULL, or the three values for a TLAS's header. An update keeps its source's */
} rk_build_options;

rk_status rk_build_one(rk_context *ctx, const rk_build_desc *desc, rk_build_options options);

/* Gives a BLAS its result once its exact size is known. */
typedef struct rk_room_finder {
    rk_status (*find)(void *argument, uint64_t size, void **room);
    void *argument;
} rk_room_finder;

/* Builds a compact BLAS. `scratch` may start empty, and is replaced from the context if it is too small. */
rk_status rk_build_compact(rk_context *ctx, const rk_build_inputs *inputs, rk_build_options options,
                           rk_buffer *scratch, rk_room_finder finder);

/* Shares the threads among the builds. On failure the message is that of build *failed alone, for the caller
 * to say which it was; *failed is `count` if the call was cancelled. */
rk_status rk_build_several(rk_context *ctx, const rk_build_desc *descs, size_t count, size_t *failed);

#endif
