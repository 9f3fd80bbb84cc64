/* What the dispatch kernel takes. */
#ifndef RK_PIPELINE_CUDA_LAUNCH_H
#define RK_PIPELINE_CUDA_LAUNCH_H

#include "format/layout.h"
#include "pipeline/dispatch.h"

enum { RK_DISPATCH_BLOCK = 64 };

/* A stored kernel runs only in a library that has its number. Raise the low part with any change to what
 * the kernel takes, here or in dispatch.h. */
enum { RK_FUSED_VERSION = RK_FORMAT_VERSION << 16 | 1 };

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

/* From its header, where 16 bytes end with the size of the rest. */
RK_SHARED uint64_t rk_fat_binary_size(const void *image)
{
    return 16 + ((const uint64_t *)image)[1];
}

#endif
