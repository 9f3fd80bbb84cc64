/* Shares a batch of points among the threads. */
#include "cpu/points.h"

#include "base/isa.h"
#include "base/tasks.h"

enum {
    LEAST_SHARE = 64, /* fewer points than this do not repay waking a thread */
    MOST_SHARE = 4096,
    SHARES_PER_THREAD = 8,
    SILENT_BATCH = 1u << 16 /* up to this many points report no progress */
};

typedef struct {
    rk_query_range *answer;
    void *call;
    size_t count, share;
} shared_call;

static rk_status answer_share(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const shared_call *shared = argument;
    size_t first = index * shared->share;
    return shared->answer(shared->call, first, RK_MIN(first + shared->share, shared->count));
}

rk_status rk_share_queries(rk_context *ctx, size_t count, rk_query_range *answer, void *call)
{
    if (count <= LEAST_SHARE)
        return answer(call, 0, count);
    size_t even = count / ((size_t)ctx->threads * SHARES_PER_THREAD);
    shared_call shared = {answer, call, count, RK_MIN(RK_MAX(even, LEAST_SHARE), MOST_SHARE)};
    rk_loop loop = {.count = rk_divide_up(count, shared.share),
                    .stage = count > SILENT_BATCH ? "searching" : NULL};
    return rk_parallel_for(ctx, loop, answer_share, &shared);
}

static rk_status name_first_bad_point(const rk_point_batch *batch)
{
    size_t index = 0;
    rk_point_query query = rk_batch_point(batch, index);
    while (rk_point_is_valid(&query) && index + 1 < batch->count)
        query = rk_batch_point(batch, ++index);
    return RK_FAIL(RK_BAD_POINT, "point %zu is bad: %s", index,
                   query.radius >= 0 ? "it is not finite" : "its radius is negative or NaN");
}

rk_status rk_cpu_points(rk_context *ctx, const rk_point_batch *batch)
{
    rk_point_call call; /* clearing it all would show in a call of one point */
    call.ctx = ctx;
    call.batch = batch;
    atomic_init(&call.has_bad_point, false);
    for (size_t mask = 0; mask < (batch->options.masks ? RK_COUNT_OF(call.interiors) : 1); mask++)
        atomic_init(&call.interiors[mask], RK_INTERIOR_AUTO);
    RK_TRY(rk_share_queries(ctx, batch->count, RK_FOR_VECTORS(ctx->isa, rk_answer_points), &call));
    return call.has_bad_point ? name_first_bad_point(batch) : RK_OK;
}
