/* Scenes of the two extremes, made of a real mesh's triangles. */
#ifndef BENCH_UNPACK_INPUTS_H
#define BENCH_UNPACK_INPUTS_H

#include "support.h"

/* One BLAS of copies of `blas`, side by side, with at least 10 million triangles in all. */
rk_scene *make_large_structure(rk_context *ctx, const rk_accel *blas);

/* 10,000 BLASes, each a run of 1 to 2,000 of its triangles. */
rk_scene *make_small_structures(rk_context *ctx, const rk_accel *blas);

#endif
