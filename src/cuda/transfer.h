/* Copies between host and device. The driver moves pageable memory at a fraction of the link's speed, so here
 * it passes through a ring of pinned slots, which the context's threads fill while earlier ones are sent. */
#ifndef RK_CUDA_TRANSFER_H
#define RK_CUDA_TRANSFER_H

#include "cuda/device.h"

/* Queues a copy between any kinds of memory. Neither end may be touched until rk_cuda_finish_transfers. */
rk_status rk_cuda_queue_transfer(rk_cuda *cuda, void *destination, const void *source, uint64_t size,
                                 void *stream);

/* Waits for the context's stream and its side streams, after a failure too. Returns the first failure. */
rk_status rk_cuda_finish_transfers(rk_cuda *cuda, rk_status so_far);

/* One whole copy, after the work on the context's stream. */
rk_status rk_cuda_transfer(rk_cuda *cuda, void *destination, const void *source, uint64_t size);

void rk_cuda_release_staging(rk_cuda *cuda);

#endif
