#include "compare.h"

#include <string.h>

enum { HITS, OCCLUSIONS, TOTALS, POSITIONS, NORMALS, OFFSETS, VERTICES, FACING, IDS, RESULT_KINDS };

typedef struct {
    void *arrays[RESULT_KINDS];
    size_t bytes_per_ray[RESULT_KINDS];
} results;

static results make_results(const comparison *c, void *(*memory)(size_t))
{
    size_t hits = c->query == CLOSEST ? 1 : c->query == ALL ? c->max_hits : 0;
    size_t described = c->with_outputs ? hits : 0;
    results r = {.bytes_per_ray = {[HITS] = hits * sizeof(rk_hit),
                                   [OCCLUSIONS] = c->query == OCCLUDED,
                                   [TOTALS] = c->query == ALL ? 4 : 0,
                                   [POSITIONS] = described * (c->float64 ? 24 : 12),
                                   [NORMALS] = described * 12,
                                   [OFFSETS] = described * 4,
                                   [VERTICES] = described * 36,
                                   [FACING] = described,
                                   [IDS] = described * 4}};
    for (int kind = 0; kind < RESULT_KINDS; kind++)
        r.arrays[kind] = r.bytes_per_ray[kind] ? memory(c->count * r.bytes_per_ray[kind]) : NULL;
    return r;
}

static rk_status trace(rk_context *ctx, const comparison *c, const rk_accel *root, const results *r)
{
    void *const *a = r->arrays;
    rk_trace_options options = c->options;
    options.outputs =
        (rk_hit_outputs){a[POSITIONS], a[NORMALS], a[OFFSETS], a[VERTICES], a[FACING], a[IDS], NULL};
    if (c->query == CLOSEST)
        return c->float64 ? rk_trace_closest64(ctx, root, c->rays, a[HITS], c->count, &options)
                          : rk_trace_closest(ctx, root, c->rays, a[HITS], c->count, &options);
    if (c->query == OCCLUDED)
        return c->float64 ? rk_trace_occluded64(ctx, root, c->rays, a[OCCLUSIONS], c->count, &options)
                          : rk_trace_occluded(ctx, root, c->rays, a[OCCLUSIONS], c->count, &options);
    return c->float64
               ? rk_trace_all64(ctx, root, c->rays, a[HITS], a[TOTALS], c->count, c->max_hits, &options)
               : rk_trace_all(ctx, root, c->rays, a[HITS], a[TOTALS], c->count, c->max_hits, &options);
}

static size_t compare_with_cpu(const comparison *c, const results *got)
{
    static const char *const names[] = {"hits",    "occluded", "totals",       "positions",   "normals",
                                        "offsets", "vertices", "front_facing", "instance_ids"};
    results expected = make_results(c, host_memory);
    CHECK_FAILS(trace(cpu, c, c->cpu_root, &expected), c->status, "");
    for (int kind = 0; kind < RESULT_KINDS; kind++)
        check_same(got->arrays[kind], expected.arrays[kind], c->count, got->bytes_per_ray[kind], names[kind]);
    size_t hit_count = 0;
    for (size_t i = 0; i < c->count; i++)
        hit_count += c->query == CLOSEST    ? ((rk_hit *)expected.arrays[HITS])[i].instance != RK_NONE
                     : c->query == OCCLUDED ? ((uint8_t *)expected.arrays[OCCLUSIONS])[i] == 1
                                            : ((int32_t *)expected.arrays[TOTALS])[i] > 0;
    return hit_count;
}

size_t compare_on_device(const comparison *c)
{
    comparison moved = *c;
    rk_trace_options *options = &moved.options;
    size_t groups = options->group_size ? (c->count + options->group_size - 1) / options->group_size : 0;
    size_t ray_count = options->poses ? options->group_size : c->count;
    moved.rays = to_device(c->rays, ray_count * (c->float64 ? sizeof(rk_ray64) : sizeof(rk_ray)));
    options->masks = to_device(options->masks, c->count);
    options->ignore = to_device(options->ignore, c->count * sizeof(rk_ignore));
    options->roots = (const rk_accel *const *)to_device((const void *)c->gpu_roots, groups * sizeof(void *));
    options->poses = to_device(options->poses, groups * sizeof(rk_pose));
    results got = make_results(c, device_memory);
    CHECK_OK(trace(gpu, &moved, c->gpu_root, &got));
    CHECK_FAILS(rk_cuda_synchronize(gpu), c->status, "");
    return compare_with_cpu(c, &got);
}

size_t compare_on_host(const comparison *c)
{
    comparison same = *c;
    same.options.roots = c->gpu_roots;
    results got = make_results(c, host_memory);
    CHECK_FAILS(trace(gpu, &same, c->gpu_root, &got), c->status, "");
    return compare_with_cpu(c, &got);
}

void compare_each_query(comparison c, size_t least_hits)
{
    c.max_hits = c.max_hits ? c.max_hits : 3;
    for (c.query = CLOSEST; c.query <= ALL; c.query++) {
        size_t hit_count = compare_on_device(&c);
        if (hit_count < least_hits)
            FAIL("only %zu rays hit, of at least %zu expected", hit_count, least_hits);
    }
}

rk_ray *mixed_rays(random_source *random, const test_world *world, float reach, size_t count)
{
    rk_ray *rays = host_memory(count * sizeof *rays);
    for (size_t i = 0; i < count / 2; i++)
        rays[i] = random_ray(random, world, reach);
    for (size_t i = count / 2; i < count; i += 64)
        random_bundle(random, world, reach, rays + i);
    return rays;
}
