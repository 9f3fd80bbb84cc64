/* Tracing one batch on the CPU and on the GPU, and comparing every byte of the results (DET-4). */
#ifndef TESTS_CUDA_COMPARE_H
#define TESTS_CUDA_COMPARE_H

#include "gpu.h"

typedef enum { CLOSEST, OCCLUDED, ALL } query_kind;

/* All arrays are the host's. The options' roots are for the CPU. */
typedef struct {
    query_kind query;
    const rk_accel *cpu_root, *gpu_root;
    const rk_accel *const *gpu_roots;
    const void *rays;
    size_t count;
    bool float64, with_outputs;
    uint32_t max_hits;
    rk_trace_options options;
    rk_status status; /* that both should give */
} comparison;

/* With the GPU's arrays in device memory, or in the host's. Returns how many rays hit something. */
size_t compare_on_device(const comparison *c);
size_t compare_on_host(const comparison *c);

/* Each kind of query in turn, on the device. Fails if fewer than `least_hits` rays hit something. */
void compare_each_query(comparison c, size_t least_hits);

/* Rays of all kinds, half of them in bundles, that last until the test ends. `count` is a multiple of 128. */
rk_ray *mixed_rays(random_source *random, const test_world *world, float reach, size_t count);

#endif
