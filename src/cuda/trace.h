/* Tracing a batch on the GPU. */
#ifndef RK_CUDA_TRACE_H
#define RK_CUDA_TRACE_H

#include "cuda/faults.h"
#include "format/batch.h"

struct rk_cuda;

/* How the resident warps of one launch share its rays. The last to leave puts the zeros back. */
typedef struct rk_work_counter {
    uint32_t taken, warps_gone;
} rk_work_counter;

/* What every trace kernel takes: rays first to first + count of a batch. */
typedef struct rk_trace_launch {
    rk_batch batch;
    size_t first;
    uint32_t count;
    rk_work_counter *counter;
    bool has_rules;
    bool leave_raw; /* rk_outputs_kernel will finish the hits */
    rk_fault_key *fault;
} rk_trace_launch;

/* Enters the CUDA context itself. */
rk_status rk_cuda_trace(struct rk_cuda *cuda, const rk_batch *batch);

#endif
