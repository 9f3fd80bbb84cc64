/* What the dispatch kernel takes. */
#ifndef RK_PIPELINE_CUDA_LAUNCH_H
#define RK_PIPELINE_CUDA_LAUNCH_H

#include "pipeline/dispatch.h"

#ifndef RK_DISPATCH_BLOCK
#define RK_DISPATCH_BLOCK 64
#endif

/* Each word has an invocation's number over a field of its fault. An invocation has one fault at most, so the
 * least of each word is of the same one. */
typedef struct rk_fault_words {
    unsigned long long kind, value;
} rk_fault_words;

/* A block runs one tile. */
typedef struct rk_dispatch_launch {
    rk_dispatch dispatch;
    rk_tiling tiling;
    rk_fault_words *fault;
} rk_dispatch_launch;

#endif
