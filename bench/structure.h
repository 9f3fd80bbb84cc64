/* Structures in our own memory, for sections that time the lifecycle calls themselves. */
#ifndef BENCH_STRUCTURE_H
#define BENCH_STRUCTURE_H

#include "model.h"

/* With result and scratch memory that suffice to build, and to update. */
rk_build_desc structure_prepare(rk_context *ctx, rk_build_inputs inputs);
rk_build_desc structure_prepare_blas(rk_context *ctx, const rk_mesh *mesh, uint32_t flags);
void structure_free(rk_build_desc *desc);

/* Builds, as a contender. */
typedef struct {
    rk_context *ctx;
    rk_build_desc *descs;
    size_t count;
} structure_builds;

void structure_builds_run(void *builds);

#endif
