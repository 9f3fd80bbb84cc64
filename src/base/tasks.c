#include "base/tasks.h"

#include "base/float_mode.h"
#include "base/pool.h"
#include "base/system.h"

#include <stdatomic.h>

typedef struct {
    rk_context *ctx;
    rk_loop loop;
    rk_task task;
    void *argument;
    atomic_bool failed;
    _Alignas(64) _Atomic size_t next; /* apart from what every task reads */
    _Atomic size_t finished;
    atomic_flag reporting;
    rk_lock failure_lock;
    size_t failed_index;
    rk_status status;
    char message[RK_MESSAGE_SIZE];
} shared_loop;

static void record_failure(shared_loop *shared, size_t index, rk_status status)
{
    rk_lock_acquire(&shared->failure_lock);
    if (!shared->failed || index < shared->failed_index) {
        shared->failed = true;
        shared->failed_index = index;
        shared->status = status;
        memcpy(shared->message, rk_last_error(), RK_MESSAGE_SIZE);
    }
    rk_lock_release(&shared->failure_lock);
}

static rk_status report_finished_task(shared_loop *shared)
{
    shared->finished++;
    if (atomic_flag_test_and_set(&shared->reporting))
        return RK_OK;
    double done = (double)shared->finished / (double)shared->loop.count;
    rk_status status = rk_report_progress(shared->ctx, shared->loop.stage, done);
    atomic_flag_clear(&shared->reporting);
    return status;
}

static void work(void *argument, uint32_t worker)
{
    shared_loop *shared = argument;
    bool reports = shared->loop.stage && shared->ctx->progress.report;
    rk_float_mode mode = rk_enter_ieee_mode();
    while (!shared->failed) {
        size_t index = shared->next++;
        if (index >= shared->loop.count)
            break;
        rk_status status = shared->task(shared->argument, index, worker);
        if (status == RK_OK && reports)
            status = report_finished_task(shared);
        if (status != RK_OK)
            record_failure(shared, index, status);
    }
    rk_restore_float_mode(mode);
}

rk_status rk_parallel_for(rk_context *ctx, rk_loop loop, rk_task task, void *argument)
{
    shared_loop shared = {.ctx = ctx,
                          .loop = loop,
                          .task = task,
                          .argument = argument,
                          .reporting = ATOMIC_FLAG_INIT,
                          .failure_lock = RK_LOCK_INIT};
    uint32_t threads = loop.threads ? RK_MIN(loop.threads, ctx->threads) : ctx->threads;
    uint32_t workers = (uint32_t)RK_MIN(threads, loop.count);
    if (workers <= 1)
        work(&shared, 0);
    else if (ctx->jobs.run)
        ctx->jobs.run(ctx->jobs.user, workers, work, &shared);
    else
        rk_pool_run(ctx, workers, work, &shared);
    return shared.failed ? RK_FAIL(shared.status, "%s", shared.message) : RK_OK;
}
