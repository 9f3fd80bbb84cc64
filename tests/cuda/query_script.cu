#include "query_script.h"

#include <raykiln/cuda_device.h>

RK_KERNEL(query_script_kernel, query_script, 64, 1)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= launch.count)
        return;
    const rk_ray ray = launch.rays[i];
    launch.closest[i] = rk_device_closest(launch.root, &ray, launch.flags, launch.mask);
    launch.occluded[i] = rk_device_occluded(launch.root, &ray, launch.flags, launch.mask);

    rk_device_query query = {};
    rk_query_hit hit = {};
    query_result result = {};
    result.start_status = rk_device_query_start(&query, launch.root, &ray, launch.flags, launch.mask);
    while (rk_device_query_proceed(&query)) {
        rk_device_query_candidate(&query, &hit);
        if (hit.type == RK_CANDIDATE_BOX)
            rk_device_query_commit_procedural(&query, hit_in_box(&hit));
        else if (accepts_triangle(&hit))
            rk_device_query_commit_triangle(&query);
    }
    if (rk_device_query_committed(&query, &hit) == RK_OK)
        note_committed(&hit, &result);
    result.report_status = rk_device_query_status(&query, &result.reported_type, &result.reported_t);

    rk_device_query_start(&query, launch.root, &ray, RK_RAY_FORCE_NON_OPAQUE | RK_RAY_SKIP_PROCEDURAL,
                          launch.mask);
    result.had_candidate = rk_device_query_proceed(&query);
    result.abort_status = rk_device_query_abort(&query);
    result.proceeded_after_abort = rk_device_query_proceed(&query);
    launch.queries[i] = result;

    uint32_t candidates = 0;
    rk_device_query_start(&query, launch.root, &ray, RK_RAY_FORCE_NON_OPAQUE | RK_RAY_SKIP_PROCEDURAL,
                          launch.mask);
    while (rk_device_query_proceed(&query))
        candidates++;
    launch.triangle_candidates[i] = candidates;
}
