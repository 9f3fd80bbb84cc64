/* Listing the primitives that touch boxes or spheres. */
#ifndef RK_CPU_OVERLAP_H
#define RK_CPU_OVERLAP_H

#include "base/context.h"
#include "raykiln/points.h"

typedef struct rk_overlap_batch {
    const rk_accel *root;
    const rk_region_box *boxes; /* or NULL */
    const rk_region_sphere *spheres;
    size_t count;
    rk_overlap *found;
    uint32_t *totals;
    uint32_t max_found;
    rk_point_options options;
} rk_overlap_batch;

rk_status rk_cpu_overlap(rk_context *ctx, const rk_overlap_batch *batch);

#endif
