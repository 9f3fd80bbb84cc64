/* One build or update in progress: its threads and its scratch memory. */
#ifndef RK_BUILD_JOB_H
#define RK_BUILD_JOB_H

#include "base/tasks.h"
#include "build/inputs.h"

typedef struct rk_build_kernels rk_build_kernels;

typedef struct rk_build_job {
    rk_context *ctx;
    const rk_build_kernels *kernels;
    const rk_build_desc *desc;
    rk_build_shape shape;
    uint32_t threads; /* at most rk_most_workers */
    bool reports;
} rk_build_job;

/* Primitives or instances in a task that passes over them in order. A multiple of 64. */
enum { RK_CHUNK = 2048 };

RK_INLINE uint32_t rk_chunk_count(uint32_t items)
{
    return (uint32_t)rk_divide_up(items, RK_CHUNK);
}

RK_INLINE uint32_t rk_chunk_end(size_t chunk, uint32_t items)
{
    return (uint32_t)RK_MIN((chunk + 1) * RK_CHUNK, items);
}

RK_INLINE uint32_t rk_most_workers(uint32_t items)
{
    return RK_MIN(2 * items / RK_CHUNK + 1, RK_MAX_THREADS);
}

/* `stage` is NULL for a loop that cannot be cancelled. */
RK_INLINE rk_status rk_run_tasks(const rk_build_job *job, size_t count, const char *stage, rk_task task,
                                 void *argument)
{
    rk_loop loop = {.count = count, .threads = job->threads, .stage = job->reports ? stage : NULL};
    if (count == 1 && !loop.stage)
        return task(argument, 0, 0);
    return rk_parallel_for(job->ctx, loop, task, argument);
}

/* Deals out scratch memory from `*next`, which starts at its address, or at 0 to measure it. */
RK_INLINE void *rk_carve(uintptr_t *next, uint64_t bytes)
{
    uintptr_t start = *next;
    *next += rk_align_up(bytes, 64);
    return (void *)start;
}

#endif
