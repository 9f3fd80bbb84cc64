/* raykiln and the Vulkan driver on one GPU, and timing by that GPU's own clock. */
#ifndef BENCH_GPU_RIG_H
#define BENCH_GPU_RIG_H

#include "peer.h"
#include "report.h"
#include "subject.h"

typedef struct {
    rk_context *gpu;
    void *stream;
    peer *rival;
    uint32_t repeats;
    report report;
    uint64_t wrong_hits;
} rig;

/* Dies without a GPU. */
rig rig_open(uint32_t repeats);
void rig_close(rig *r);

/* Release it with rk_cuda_release. With NULL data it is not filled. */
void *rig_upload(const rig *r, const void *data, uint64_t size);

/* The median seconds of work that `queue` puts on the stream, captured once as a graph. */
double rig_time(const rig *r, void (*queue)(void *state), void *state);

/* The median of peer_last_seconds after each `run`. */
double rig_time_rival(const rig *r, void (*run)(void *state), void *state);

comparison compare_seconds(double ours, double theirs);

/* With result and scratch memory on the device that suffice to build, and to update. */
rk_build_desc rig_prepare_build(const rig *r, rk_build_inputs inputs);
void rig_free_build(const rig *r, rk_build_desc *desc);

#endif
