/* Cuts a batch into spans and shares them among the threads. */
#include "cpu/trace.h"

#include "base/isa.h"
#include "base/tasks.h"
#include "cpu/kernels.h"

#include <stdatomic.h>

enum {
    LEAST_SHARE = 512,       /* fewer rays than this do not repay waking a thread */
    SHARES_PER_THREAD = 8,   /* so that threads end together, though some rays cost more than others */
    SILENT_BATCH = 1u << 18, /* up to this many rays report no progress */
};

typedef struct {
    rk_context *ctx;
    const rk_batch *batch;
    size_t share;
    _Atomic size_t first_bad_ray, first_bad_hit;
} shared_batch;

static void lower(_Atomic size_t *place, size_t to)
{
    size_t seen = *place;
    while (to < seen && !atomic_compare_exchange_weak(place, &seen, to)) {
    }
}

static void trace_range(const rk_context *ctx, const rk_batch *batch, size_t first, size_t end,
                        void *workspace, rk_trace_faults *faults)
{
    const rk_kernels *kernels = RK_FOR_VECTORS(ctx->isa, &rk_kernels);
    size_t group_size = batch->options.group_size;
    while (first < end) {
        size_t count = end - first;
        if (batch->options.roots)
            count = RK_MIN(count, group_size - first % group_size);
        kernels->trace_span(batch, first, (uint32_t)count, workspace, faults);
        first += count;
    }
}

static rk_status trace_share(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    shared_batch *shared = argument;
    void *workspace = rk_borrow_workspace(shared->ctx);
    if (!workspace)
        return RK_OUT_OF_MEMORY;
    size_t first = index * shared->share, end = RK_MIN(first + shared->share, shared->batch->count);
    rk_trace_faults faults = {SIZE_MAX, SIZE_MAX};
    trace_range(shared->ctx, shared->batch, first, end, workspace, &faults);
    rk_return_workspace(shared->ctx, workspace);
    lower(&shared->first_bad_ray, faults.first_bad_ray);
    lower(&shared->first_bad_hit, faults.first_bad_hit);
    return RK_OK;
}

/* A stream runs below full speed while it fills and drains, so shares are as long as balance allows. */
size_t rk_rays_in_a_share(size_t count, uint32_t threads)
{
    size_t share = RK_MAX_SPAN;
    while (threads > 1 && share > LEAST_SHARE &&
           count < share * threads * (share > 2048 ? SHARES_PER_THREAD : 1))
        share /= 2;
    return share;
}

rk_status rk_cpu_trace(rk_context *ctx, const rk_batch *batch, rk_trace_faults *faults)
{
    if (batch->count <= RK_SHORT_SPAN) {
        trace_range(ctx, batch, 0, batch->count, NULL, faults);
        return RK_OK;
    }
    shared_batch shared = {ctx, batch, rk_rays_in_a_share(batch->count, ctx->threads), faults->first_bad_ray,
                           faults->first_bad_hit};
    rk_loop loop = {.count = rk_divide_up(batch->count, shared.share),
                    .stage = batch->count > SILENT_BATCH ? "tracing" : NULL};
    rk_status status =
        loop.count == 1 ? trace_share(&shared, 0, 0) : rk_parallel_for(ctx, loop, trace_share, &shared);
    *faults = (rk_trace_faults){shared.first_bad_ray, shared.first_bad_hit};
    return status;
}
