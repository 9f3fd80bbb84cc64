/* Loops that share their iterations among a context's threads. */
#ifndef RK_BASE_TASKS_H
#define RK_BASE_TASKS_H

#include "base/context.h"

/* `worker` is below the loop's thread count, and no two tasks that run at once have the same. */
typedef rk_status (*rk_task)(void *argument, size_t index, uint32_t worker);

typedef struct rk_loop {
    size_t count;
    uint32_t threads;  /* at most this many; 0 for all of the context's. A loop inside a task takes 1 */
    const char *stage; /* if not NULL, the loop reports its progress and can be cancelled */
} rk_loop;

/* Runs each task in the IEEE floating-point mode, handing them out in order. After a failure no new task
 * starts; the status and message are those of the lowest index that failed, whatever the thread count. */
rk_status rk_parallel_for(rk_context *ctx, rk_loop loop, rk_task task, void *argument);

#endif
