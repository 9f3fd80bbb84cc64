/* Traces a ray set with Embree, on the same threads as we use. */
#ifndef BENCH_EMBREE_TRACE_H
#define BENCH_EMBREE_TRACE_H

#include "embree.h"
#include "rays.h"

/* The rays are laid out as Embree's calls want them before any timing, and the answers stay in its layout. */
typedef struct {
    rk_context *ctx;
    const embree_scene *scene;
    uint32_t width; /* rays in a call: 1, 8 or 16 */
    size_t count;
    bool occlusion;
    enum RTCRayQueryFlags flags;
    RTCFilterFunctionN filter;
    const float *rays; /* from embree_transpose */
    rk_hit *answers;   /* room for `count` */
} embree_trace;

/* The widest call that the device has kernels for. */
uint32_t embree_packet_width(RTCDevice device);

/* Groups of `width` rays, with each field's values together. Use free(). */
float *embree_transpose(const ray_set *set, uint32_t width);

/* Takes an embree_trace. */
void embree_trace_run(void *trace);

/* The closest hits of the rays, with the model's indices. Use free(). */
rk_hit *embree_closest_hits(rk_context *ctx, const embree_scene *scene, const ray_set *set,
                            RTCFilterFunctionN filter);

#endif
