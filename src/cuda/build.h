/* Builds and updates whose results are in memory that the GPU can see. */
#ifndef RK_CUDA_BUILD_H
#define RK_CUDA_BUILD_H

#include "base/context.h"
#include "raykiln/build.h"

/* As rk_measure_build, with the scratch memory that the kernels need. */
rk_status rk_cuda_measure_build(const rk_build_inputs *inputs, rk_prebuild_info *out);

/* As rk_build_several. Enters the CUDA context itself. *failed is `count` for a fault that a kernel found,
 * whose message names the build. */
rk_status rk_cuda_build(struct rk_cuda *cuda, const rk_build_desc *descs, size_t count, size_t *failed);

#endif
