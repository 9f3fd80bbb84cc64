/* Answering a batch of points on the GPU. */
#ifndef RK_CUDA_POINTS_H
#define RK_CUDA_POINTS_H

#include "cuda/faults.h"
#include "format/point_batch.h"

struct rk_cuda;

/* What both kernels take: points first to first + count of a batch. */
typedef struct rk_point_launch {
    rk_point_batch batch;
    size_t first;
    uint32_t count;
    rk_fault_key *fault;
} rk_point_launch;

/* Enters the CUDA context itself. */
rk_status rk_cuda_points(struct rk_cuda *cuda, const rk_point_batch *batch);

#endif
