/* One way of tracing through the public calls, raced against each way that Embree has to trace the rays. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "embree_trace.h"
#include "session.h"

typedef struct trial trial;

typedef struct {
    const trial *trial;
    rk_context *ctx;
    const rk_accel *root;
    const ray_set *set;
    rk_hit *hits;
    uint8_t *occluded;
} our_trace;

/* Zero means the default in every field. */
struct trial {
    size_t batch;           /* rays in each call, or 0 for all. Embree gets no wider packets */
    bool one_caller;        /* each call may use the threads. Otherwise each thread makes its own calls */
    const rk_accel *root;   /* in place of the baked file's */
    uint32_t embree_levels; /* a bit for each RTCBuildQuality that it may use; by default medium and high */
    const embree_scene *procedural; /* in place of those. Hits must then be at the same t */
    const rk_trace_options *options;
    /* In place of rk_trace_closest and rk_trace_occluded. */
    rk_status (*call)(const our_trace *t, size_t first, size_t count);
    embree_filter filter;
    void *user;
    bool unchecked; /* the caller compares the answers itself */
};

/* In millions of rays a second. Counts the hits that are not Embree's in the benchmark. */
comparison trial_run(session *s, const trial *t, ray_kind kind);

/* Adds a column for each chosen kind of ray among `kinds`, and one for the wrong hits. */
void trial_fill_row(session *s, table *row, trial t, uint32_t kinds);

#define RAY_RATE "million rays a second"

#endif
