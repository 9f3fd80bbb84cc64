/* The point queries, written once over the vector header that is included before this. */
#include "cpu/points.h"
#include "cpu/query_state.h"
#include "format/interior.h"
#include "format/point_view.h"
#include "format/splits.h"

/* clang-format off */
#include "cpu/lanes.inl"
#include "cpu/leaf_test.inl"
#include "cpu/walk.inl"
#include "cpu/nearest_lanes.inl"
#include "cpu/nearest.inl"
#include "cpu/star.inl"
/* clang-format on */

/* Threads that get here at once each find the same answer. */
static uint32_t automatic_interior(rk_point_call *call, uint32_t mask)
{
    if (!call->interiors[mask]) {
        rk_probe_counts counts = {0};
        for (uint32_t probe = 0; probe < RK_PROBES; probe++)
            rk_probe_scene(call->batch->root, mask, probe, count_crossings, &counts);
        call->interiors[mask] = (uint8_t)rk_interior_of(call->batch->root, &counts);
    }
    return call->interiors[mask];
}

static bool is_inside(rk_point_call *call, const rk_point_query *query)
{
    uint32_t asked = call->batch->options.interior;
    uint32_t interiors =
        rk_survey_point(call->batch->root, query->narrow, query->mask, asked, count_crossings);
    return interiors >> (rk_needs_probes(interiors, asked) ? automatic_interior(call, query->mask) : asked) &
           1;
}

RK_INLINE bool check_point(rk_point_call *call, const rk_point_query *query)
{
    if (RK_RARELY(!rk_point_is_valid(query)))
        call->has_bad_point = true;
    return rk_point_is_valid(query);
}

rk_status ANSWER_POINTS(void *argument, size_t first, size_t end)
{
    rk_point_call *call = argument;
    const rk_point_batch *batch = call->batch;
    for (size_t i = first; i < end && !batch->inside; i++) {
        rk_point_query query = rk_batch_point(batch, i);
        rk_raw_nearest best = rk_nothing_within(query.radius);
        bool valid = check_point(call, &query);
        if (valid && batch->root)
            find_nearest(batch->root, &query, &best);
        rk_write_distance(batch, i, valid, &best);
    }
    for (size_t i = first; i < end && batch->options.with_sign; i++) {
        rk_point_query query = rk_batch_point(batch, i);
        bool valid = check_point(call, &query);
        rk_write_side(batch, i, valid, valid && batch->root && is_inside(call, &query));
    }
    return RK_OK;
}
