/* Traces a ray set with Embree, on the same threads as we use. */
#ifndef BENCH_EMBREE_TRACE_H
#define BENCH_EMBREE_TRACE_H

#include "embree.h"
#include "race.h"
#include "rays.h"

/* A packet of any width has the fields of one ray and its hit, each `width` times. */
#define EMBREE_FIELD(name) ((offsetof(struct RTCRayHit16, name)) / (16 * sizeof(float)))

/* A ray's id is its place in the set. */
typedef struct {
    RTCFilterFunctionN judge;
    void (*tidy)(void *user); /* if not NULL, follows each pass over the rays and is not timed */
    void *user;
} embree_filter;

/* What a filter's `context` points to. */
typedef struct {
    struct RTCRayQueryContext base;
    const embree_scene *scene;
    void *user;
} embree_context;

typedef struct {
    rk_context *ctx;
    const ray_set *set;
    const embree_scene *scenes[RTC_BUILD_QUALITY_HIGH + 1];
    size_t scene_count;
    size_t widest; /* the most rays in a packet, or 0 for any */
    size_t batch;  /* the rays that must be done before the next are known, or 0 for all */
    embree_filter filter;
} embree_task;

/* Runs the race with Embree's ways added. It has each scene, by 1, 4, 8 and 16 rays a call, with and without
 * its coherent flag; a heat on some of the rays picks the finalists. The rays are laid out as its calls want
 * them before any timing, and the answers stay in its layout. */
comparison embree_race(race r, const embree_task *task);

/* The closest hits of the rays, with the model's indices. Use free(). */
rk_hit *embree_closest_hits(rk_context *ctx, const embree_scene *scene, const ray_set *set,
                            embree_filter filter);

#endif
