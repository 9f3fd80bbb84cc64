/* Cuts a dispatch into tiles, and shares runs of them among the threads. */
#include "base/isa.h"
#include "base/tasks.h"
#include "pipeline/cpu.h"
#include "pipeline/cpu_worker.h"

enum {
    LEAST_SHARE = 4, /* in tiles */
    LONGEST_SHARE = 1024,
    SHARES_PER_THREAD = 8,
    SILENT_TILES = 1024, /* up to this many report no progress */
    SAVED_STACK_BUDGET = 16 << 20,
    /* Beyond the pipeline's stack size: for the library's calls, the C library and signal handlers. */
    SPARE_STACK = 256 << 10
};

typedef struct {
    rk_context *ctx;
    const rk_dispatch *dispatch;
    rk_tiling tiling;
    uint32_t share;
    rk_worker **workers;
} shared_dispatch;

static void release_worker(rk_context *ctx, rk_worker *worker)
{
    if (!worker)
        return;
    rk_unmap_stack(&worker->stack);
    if (worker->workspace)
        rk_return_workspace(ctx, worker->workspace);
    rk_release(ctx, worker->saved_stacks);
    rk_release(ctx, worker);
}

/* Sanitizers enlarge the library's frames. An odd number of lines spreads the copies over the cache's sets.
 */
static uint32_t saved_stack_size(uint32_t stack_size)
{
    return (uint32_t)rk_align_up(stack_size + stack_size / 2 + 1024, 128) + 64;
}

static rk_status make_worker(const shared_dispatch *shared, rk_worker **out)
{
    rk_context *ctx = shared->ctx;
    rk_worker *worker = rk_allocate(ctx, sizeof *worker);
    RK_TAKEN(*out = worker);
    memset(worker, 0, offsetof(rk_worker, idle));
    worker->dispatch = *shared->dispatch;
    worker->ctx = ctx;
    worker->launch = (rk_launch){.services = RK_FOR_ISA(ctx->isa, &rk_worker_code)->services,
                                 .globals = worker->dispatch.globals,
                                 .library = worker};
    memcpy(worker->launch.size, worker->dispatch.size, sizeof worker->launch.size);
    worker->saved_size = saved_stack_size(worker->dispatch.stack_size);
    uint32_t tiles = RK_MAX(SAVED_STACK_BUDGET / worker->saved_size / RK_TILE_INVOCATIONS, 1);
    worker->fiber_count = RK_MIN(RK_MIN(tiles, shared->share + 1) * RK_TILE_INVOCATIONS, RK_MAX_FIBERS);
    RK_TAKEN(worker->saved_stacks = rk_allocate(ctx, (uint64_t)worker->fiber_count * worker->saved_size));
    RK_TAKEN(worker->workspace = rk_borrow_workspace(ctx));
    return rk_map_stack((uint64_t)worker->saved_size + SPARE_STACK, &worker->stack);
}

static rk_status run_share(void *argument, size_t index, uint32_t thread)
{
    const shared_dispatch *shared = argument;
    if (!shared->workers[thread])
        RK_TRY(make_worker(shared, &shared->workers[thread]));
    rk_worker *worker = shared->workers[thread];
    uint32_t first = (uint32_t)index * shared->share;
    worker->cursor = (rk_tile_cursor){.tiling = shared->tiling,
                                      .next_tile = first,
                                      .end_tile = RK_MIN(first + shared->share, shared->tiling.count)};
    RK_FOR_ISA(shared->ctx->isa, &rk_worker_code)->run(worker);
    return worker->failed ? rk_shader_fault_status(&worker->fault) : RK_OK;
}

/* Few rays are in flight as a share ends, so shares are as long as balance allows. */
static uint32_t tiles_in_a_share(uint32_t count, uint32_t threads)
{
    uint32_t share = threads > 1 ? count / (threads * SHARES_PER_THREAD) : count;
    return RK_MIN(RK_MAX(share, LEAST_SHARE), LONGEST_SHARE);
}

rk_status rk_cpu_dispatch(rk_context *ctx, const rk_dispatch *dispatch)
{
    rk_worker *workers[RK_MAX_THREADS];
    memset((void *)workers, 0, ctx->threads * sizeof(rk_worker *));
    rk_tiling tiling = rk_tiling_of(dispatch->size, RK_TILE_INVOCATIONS);
    shared_dispatch shared = {ctx, dispatch, tiling, tiles_in_a_share(tiling.count, ctx->threads), workers};
    rk_loop loop = {.count = rk_divide_up(tiling.count, shared.share),
                    .stage = tiling.count > SILENT_TILES ? "dispatching" : NULL};
    rk_status status = rk_parallel_for(ctx, loop, run_share, &shared);
    for (uint32_t i = 0; i < ctx->threads; i++)
        release_worker(ctx, workers[i]);
    return status;
}
