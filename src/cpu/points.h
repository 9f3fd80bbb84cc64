/* Answering a batch of points on the CPU. */
#ifndef RK_CPU_POINTS_H
#define RK_CPU_POINTS_H

#include "base/context.h"
#include "format/point_batch.h"

#include <stdatomic.h>

/* What the threads of one call share. */
typedef struct rk_point_call {
    rk_context *ctx;
    const rk_point_batch *batch;
    atomic_bool has_bad_point;
    _Atomic uint8_t
        interiors[256]; /* what RK_INTERIOR_AUTO means: for each mask, or first for the only one */
} rk_point_call;

RK_INLINE bool rk_check_point(rk_point_call *call, const rk_point_query *query)
{
    if (RK_RARELY(!rk_point_is_valid(query)))
        call->has_bad_point = true;
    return rk_point_is_valid(query);
}

/* Answers the queries from `first` up to `end`. */
typedef rk_status rk_query_range(void *call, size_t first, size_t end);

/* points.inl defines these, over a vector header. They take an rk_point_call. */
rk_query_range rk_answer_points_portable, rk_answer_points_avx2, rk_answer_points_avx512,
    rk_answer_points_neon;

/* Shares `count` queries among the threads. */
rk_status rk_share_queries(rk_context *ctx, size_t count, rk_query_range *answer, void *call);

rk_status rk_cpu_points(rk_context *ctx, const rk_point_batch *batch);

#endif
