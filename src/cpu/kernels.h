/* What each instruction set provides. kernels.inl defines it all once, over a vector header. */
#ifndef RK_CPU_KERNELS_H
#define RK_CPU_KERNELS_H

#include "cpu/query_state.h"
#include "cpu/trace.h"

enum {
    RK_MAX_SPAN = 16384, /* rays in one call of trace_span */
    RK_SHORT_SPAN = 7    /* up to this many are traced one by one, and need no workspace */
};

typedef struct rk_kernels {
    /* Traces consecutive rays of a batch that have one root, and writes all their results. */
    void (*trace_span)(const rk_batch *batch, size_t first, uint32_t count, void *workspace,
                       rk_trace_faults *faults);
    bool (*proceed)(rk_query_state *query);

    /* The short way for one ray with no options, whose root has no origin. False if it needs the long way. */
    bool (*closest_of_one)(const rk_accel *root, const rk_ray *ray, rk_hit *hit);
    bool (*occlusion_of_one)(const rk_accel *root, const rk_ray *ray, uint8_t *occluded);
} rk_kernels;

extern const rk_kernels rk_kernels_portable, rk_kernels_avx2, rk_kernels_avx512, rk_kernels_neon;

#endif
