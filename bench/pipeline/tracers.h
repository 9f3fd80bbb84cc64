/* Three ways to draw the same picture. */
#ifndef BENCH_PIPELINE_TRACERS_H
#define BENCH_PIPELINE_TRACERS_H

#include "peer.h"
#include "shaders/diffuse_job.h"
#include "subject.h"

typedef struct {
    rk_context *ctx;
    subject *subject;
    diffuse_job job; /* without its pointers */
    uint32_t side;
} picture;

typedef struct tracer {
    /* Returns the seconds taken, and then copies the pixels unless that is NULL. */
    double (*draw)(struct tracer *self, diffuse_pixel *pixels);
    void (*close)(struct tracer *self);
} tracer;

double wall_seconds(void);

rk_state_object *compile_diffuse(rk_context *ctx, const char *path);
tracer *open_ours(const picture *wanted, const rk_state_object *pipeline);

/* The driver's time to make the same pipeline from SPIR-V. */
double time_driver_creation(peer *driver);
tracer *open_driver(const picture *wanted, peer *driver);

/* A loop over rtcIntersect1 and rtcOccluded1, on the context's threads. */
tracer *open_embree(const picture *wanted);

#endif
