/* Tracing on the CPU. */
#ifndef RK_CPU_TRACE_H
#define RK_CPU_TRACE_H

#include "base/context.h"
#include "format/batch.h"

/* Rays that did not go well, by their place in the call, or SIZE_MAX. The others were traced. */
typedef struct rk_trace_faults {
    size_t first_bad_ray, first_bad_hit;
} rk_trace_faults;

/* What a callback's candidate points into. */
typedef struct rk_stored_candidate {
    rk_candidate candidate;
    uint32_t leaf_ref, id;
} rk_stored_candidate;

RK_INLINE rk_raw_hit rk_raw_hit_of(const rk_candidate *candidate)
{
    rk_raw_hit raw = candidate->hit;
    raw.primitive = ((const rk_stored_candidate *)candidate)->id;
    raw.geometry = ((const rk_stored_candidate *)candidate)->leaf_ref;
    return raw;
}

/* Lowers the places in `faults` to any that it meets. */
rk_status rk_cpu_trace(rk_context *ctx, const rk_batch *batch, rk_trace_faults *faults);

/* How many of a batch's rays a thread takes at a time. */
size_t rk_rays_in_a_share(size_t count, uint32_t threads);

#endif
