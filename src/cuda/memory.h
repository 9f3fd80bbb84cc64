/* Taking device memory, and finding out what kind of memory the caller's pointers are in. */
#ifndef RK_CUDA_MEMORY_H
#define RK_CUDA_MEMORY_H

#include "cuda/device.h"

rk_status rk_cuda_take_memory(rk_cuda *cuda, uint64_t size, void **out);

/* Waits for all work that may use it. NULL is allowed. */
void rk_cuda_give_back(rk_cuda *cuda, void *memory);

/* Device memory for a call that waits for its own work. It lasts until this is called again. */
rk_status rk_cuda_scratch(rk_cuda *cuda, uint64_t size, char **out);

/* RK_BAD_MEMORY, with `name`, if the range runs out of device or pinned memory, or is another GPU's. */
rk_status rk_cuda_locate(rk_cuda *cuda, const void *data, uint64_t size, const char *name,
                         rk_memory_kind *out);

/* The same, and pageable memory is refused too. */
rk_status rk_cuda_require_visible(rk_cuda *cuda, const void *data, uint64_t size, const char *name);

#endif
