/* Tracing a batch on the GPU. */
#ifndef RK_CUDA_TRACE_H
#define RK_CUDA_TRACE_H

#include "cuda/faults.h"
#include "format/batch.h"

struct rk_cuda;

/* What every trace kernel takes: rays first to first + count of a batch. */
typedef struct rk_trace_launch {
    rk_batch batch;
    size_t first;
    uint32_t count;
    uint32_t strip_shift; /* blocks take turns at strips of 1 << strip_shift rays */
    bool has_rules;
    bool leave_raw; /* rk_outputs_kernel will finish the hits */
    rk_fault_key *fault;
} rk_trace_launch;

/* Enters the CUDA context itself. */
rk_status rk_cuda_trace(struct rk_cuda *cuda, const rk_batch *batch);

#endif
