#include "base/context.h"

#include "base/isa.h"
#include "base/pool.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdatomic.h>

static rk_status check_desc(const rk_context_desc *desc)
{
    if ((uint32_t)desc->isa > RK_ISA_NEON)
        return RK_FAIL(RK_BAD_ARGUMENT, "isa %d is unknown", (int)desc->isa);
    if (!rk_has_isa(desc->isa))
        return RK_FAIL(RK_UNSUPPORTED, "this processor lacks %s", rk_isa_name(desc->isa));
    if (desc->threads > RK_MAX_THREADS)
        return RK_FAIL(RK_LIMIT, "threads is %u; the limit is %d", desc->threads, RK_MAX_THREADS);
    if (!desc->allocator.allocate != !desc->allocator.release)
        return RK_FAIL(RK_BAD_ARGUMENT, "allocator needs both allocate and release");
    return RK_OK;
}

rk_status rk_context_create(const rk_context_desc *desc, rk_context **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    rk_context_desc given = desc ? *desc : (rk_context_desc){0};
    RK_TRY(check_desc(&given));
    if (!given.allocator.allocate)
        given.allocator = (rk_allocator){rk_system_allocate, rk_system_release, NULL};
    uint32_t threads = given.threads ? given.threads : rk_processor_count();

    rk_context *ctx = given.allocator.allocate(given.allocator.user, sizeof *ctx, RK_ALIGNMENT);
    if (!ctx)
        return RK_FAIL(RK_OUT_OF_MEMORY, "no memory for a context");
    memset(ctx, 0, sizeof *ctx);
    ctx->threads = RK_MIN(threads, RK_MAX_THREADS);
    ctx->isa = given.isa ? given.isa : rk_best_isa();
    ctx->allocator = given.allocator;
    ctx->jobs = given.jobs;
    ctx->progress = given.progress;
    *out = ctx;
    return RK_OK;
}

void rk_context_destroy(rk_context *ctx)
{
    if (!ctx)
        return;
    if (ctx->cuda)
        ctx->detach_cuda(ctx->cuda);
    rk_pool_destroy(ctx);
    for (size_t i = 0; i < RK_COUNT_OF(ctx->spare_workspaces); i++)
        rk_release(ctx, ctx->spare_workspaces[i]);
    rk_release(ctx, ctx);
}

uint32_t rk_context_threads(const rk_context *ctx)
{
    return ctx->threads;
}

rk_isa rk_context_isa(const rk_context *ctx)
{
    return ctx->isa;
}

void *rk_allocate(rk_context *ctx, uint64_t size)
{
    void *memory = ctx->allocator.allocate(ctx->allocator.user, RK_MAX(size, 1), RK_ALIGNMENT);
    if (!memory)
        rk_set_error("no memory for %" PRIu64 " bytes", size);
    return memory;
}

void rk_release(rk_context *ctx, void *memory)
{
    if (memory)
        ctx->allocator.release(ctx->allocator.user, memory);
}

rk_status rk_reserve(rk_context *ctx, rk_buffer *buffer, uint64_t size)
{
    if (buffer->data && buffer->size >= size)
        return RK_OK;
    rk_release(ctx, buffer->data);
    *buffer = (rk_buffer){rk_allocate(ctx, size), size};
    return buffer->data ? RK_OK : RK_OUT_OF_MEMORY;
}

/* Each thread looks in a cache line of its own first, so that it keeps its workspace and disturbs no other.
 * The address of its error message tells it apart. */
static size_t first_spare_place(void)
{
    return 8 * (size_t)((uintptr_t)rk_last_error() * UINT64_C(0x9E3779B97F4A7C15) >> 40);
}

void *rk_borrow_workspace(rk_context *ctx)
{
    for (size_t i = first_spare_place(), end = i + RK_MAX_THREADS; i < end; i++) {
        void *_Atomic *place = &ctx->spare_workspaces[i % RK_MAX_THREADS];
        void *workspace =
            atomic_load_explicit(place, memory_order_relaxed) ? atomic_exchange(place, NULL) : NULL;
        if (workspace)
            return workspace;
    }
    return rk_allocate(ctx, RK_WORKSPACE_SIZE);
}

void rk_return_workspace(rk_context *ctx, void *workspace)
{
    for (size_t i = first_spare_place(), end = i + RK_MAX_THREADS; i < end; i++) {
        void *_Atomic *place = &ctx->spare_workspaces[i % RK_MAX_THREADS], *vacant = NULL;
        if (!atomic_load_explicit(place, memory_order_relaxed) &&
            atomic_compare_exchange_strong(place, &vacant, workspace))
            return;
    }
    rk_release(ctx, workspace);
}

rk_status rk_report_progress(rk_context *ctx, const char *stage, double done)
{
    if (ctx->progress.report && !ctx->progress.report(ctx->progress.user, stage, done))
        return RK_FAIL(RK_CANCELLED, "cancelled during %s", stage);
    return RK_OK;
}
