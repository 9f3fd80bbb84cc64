/* The threads that a context uses when the host brings no job system. */
#ifndef RK_BASE_POOL_H
#define RK_BASE_POOL_H

#include "base/context.h"

/* Calls job(argument, 0) on this thread, and with other indices below `count` on whichever threads are free
 * to help before that returns. So any one call of `job` must be able to do all of the work. */
void rk_pool_run(rk_context *ctx, uint32_t count, void (*job)(void *, uint32_t), void *argument);

void rk_pool_destroy(rk_context *ctx);

#endif
