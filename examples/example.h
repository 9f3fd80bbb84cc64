/* What the longer examples share. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <math.h>
#include <raykiln.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(rk_status status)
{
    if (status == RK_OK)
        return;
    fprintf(stderr, "%s: %s\n", rk_status_name(status), rk_last_error());
    exit(1);
}

/* Memory for a structure or for scratch. Release it with free(). */
static inline rk_buffer allocate_buffer(uint64_t size)
{
    rk_buffer buffer = {aligned_alloc(RK_ALIGNMENT, (size / RK_ALIGNMENT + 1) * RK_ALIGNMENT), size};
    if (!buffer.data) {
        perror("aligned_alloc");
        exit(1);
    }
    return buffer;
}

/* Asks the sizes, allocates, and builds. The scratch memory suffices for updates too. */
static inline rk_build_desc build(rk_context *ctx, rk_build_inputs inputs)
{
    rk_prebuild_info need;
    check(rk_get_prebuild_info(ctx, &inputs, &need));
    uint64_t scratch =
        need.scratch_size > need.update_scratch_size ? need.scratch_size : need.update_scratch_size;
    rk_build_desc desc = {
        .inputs = inputs, .result = allocate_buffer(need.result_size), .scratch = allocate_buffer(scratch)};
    check(rk_build(ctx, &desc));
    return desc;
}

/* Two triangles between four corners, given in order round the edge. Refers to `corners`. */
static inline rk_geometry quad(const void *corners, uint32_t flags)
{
    static const uint16_t indices[] = {0, 1, 2, 0, 2, 3};
    rk_triangles triangles = {.vertices = corners,
                              .vertex_count = 4,
                              .vertex_format = RK_VERTEX_FLOAT32_XYZ,
                              .vertex_stride = 3 * sizeof(float),
                              .indices = indices,
                              .index_count = 6,
                              .index_format = RK_INDEX_UINT16};
    return (rk_geometry){.type = RK_GEOMETRY_TRIANGLES, .flags = flags, .triangles = triangles};
}

static inline rk_instance instance_at(const rk_accel *blas, float x, float y, float z)
{
    return (rk_instance){.transform = {{1, 0, 0, x}, {0, 1, 0, y}, {0, 0, 1, z}}, .mask = 0xFF, .blas = blas};
}

/* The height of the first surface below z = 100, or minus infinity. */
static inline float height_at(rk_context *ctx, const rk_accel *root, float x, float y)
{
    rk_ray down = {.origin = {x, y, 100}, .direction = {0, 0, -1}, .tmax = INFINITY};
    rk_hit hit;
    check(rk_trace_closest(ctx, root, &down, &hit, 1, NULL));
    return 100 - hit.t;
}

#endif
