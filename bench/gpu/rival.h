/* A model as the Vulkan driver traces it best: built for fast tracing, and compacted. */
#ifndef BENCH_GPU_RIVAL_H
#define BENCH_GPU_RIVAL_H

#include "rig.h"

typedef struct {
    peer_accel **blases, *tlas;
    uint32_t blas_count;
    uint64_t bytes;
    double build_seconds; /* on the device, to build and compact the BLASes */
} rival_scene;

rival_scene rival_build(const rig *r, const model *m);
void rival_free(const rig *r, rival_scene *scene);

/* An instance for each placement, of `blases`, which are ours or the rival's. Release them with free(). */
rk_instance *instances_of(const model *m, const void *const *blases);

/* Seconds for the rival's better shape of launch. `answers` may be NULL. */
double rival_trace(const rig *r, const peer_accel *tlas, const ray_set *set, void *answers);

#endif
