/* What the GPU benchmark measures. Each adds rows to the rig's report. */
#ifndef BENCH_GPU_SECTIONS_H
#define BENCH_GPU_SECTIONS_H

#include "rival.h"

/* For each scene. */
void measure_tracing(rig *r, subject *s);
void measure_refit(rig *r, subject *s);

/* On models of their own. */
void measure_first_ray(rig *r, uint32_t width);
void measure_tlas(rig *r, uint32_t width);
void measure_worlds(rig *r, uint32_t width);

/* Seconds to trace rays that are in device memory. `answers`, on the host, may be NULL. */
double time_our_trace(const rig *r, const rk_accel *root, const ray_set *set, void *answers);

#endif
