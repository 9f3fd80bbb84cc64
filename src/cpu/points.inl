/* The point queries, written once over the vector header that is included before this. */
#include "cpu/interiors.h"
#include "cpu/points.h"
#include "cpu/query_state.h"
#include "format/point_view.h"
#include "format/sheet.h"
#include "format/splits.h"
#include "format/survey.h"

/* clang-format off */
#include "cpu/lanes.inl"
#include "cpu/leaf_test.inl"
#include "cpu/walk.inl"
#include "cpu/nearest_lanes.inl"
#include "cpu/nearest.inl"
#include "cpu/crossings.inl"
#include "cpu/star.inl"
#include "cpu/sides.inl"
/* clang-format on */

/* Not inlined, so that its frame is off the stack while sides are found. */
RK_SHARED_COLD void find_distances(rk_point_call *call, size_t first, size_t end)
{
    const rk_point_batch *batch = call->batch;
    for (size_t i = first; i < end; i++) {
        rk_point_query query = rk_batch_point(batch, i);
        rk_raw_nearest best = rk_nothing_within(query.radius);
        bool valid = rk_check_point(call, &query);
        if (valid && batch->root)
            find_nearest(batch->root, &query, &best);
        rk_write_distance(batch, i, valid, &best);
    }
}

rk_status ANSWER_POINTS(void *argument, size_t first, size_t end)
{
    rk_point_call *call = argument;
    if (!call->batch->inside)
        find_distances(call, first, end);
    if (call->batch->options.with_sign)
        find_sides(call, first, end);
    return RK_OK;
}
