#include "raykiln/trace.h"

#include "api/ray_checks.h"
#include "base/float_mode.h"
#include "base/isa.h"
#include "cpu/kernels.h"
#include "cuda/trace.h"
#include "format/outputs.h"

static rk_status check_groups(const rk_context *ctx, const rk_batch *batch)
{
    const rk_trace_options *options = &batch->options;
    if (!options->group_size)
        return RK_FAIL(RK_BAD_ARGUMENT, "options.roots and options.poses need options.group_size");
    size_t groups = options->roots && !ctx->cuda ? rk_divide_up(batch->count, options->group_size) : 0;
    for (size_t i = 0; i < groups; i++) {
        rk_status status = rk_check_root(ctx, options->roots[i]);
        if (status != RK_OK)
            return RK_FAIL(status, "options.roots[%zu]: %s", i, rk_last_error());
    }
    return RK_OK;
}

RK_INLINE rk_status check_options(const rk_context *ctx, const rk_batch *batch)
{
    const rk_trace_options *options = &batch->options;
    RK_TRY(rk_check_ray_flags(options->flags));
    if (batch->query == RK_QUERY_OCCLUDED &&
        (rk_wants_geometry(&options->outputs) || options->outputs.instance_ids))
        return RK_FAIL(RK_BAD_ARGUMENT, "options.outputs describe hits, and an occlusion query gives none");
    return options->roots || options->poses ? check_groups(ctx, batch) : RK_OK;
}

static rk_status report_faults(const rk_batch *batch, const rk_trace_faults *faults)
{
    size_t index = faults->first_bad_ray;
    if (index == SIZE_MAX)
        return RK_FAIL(RK_BAD_HIT, "ray %zu: the intersection callback gave a kind above %d",
                       faults->first_bad_hit, RK_MAX_PROCEDURAL_KIND);
    rk_ray ray = rk_batch_ray(batch, rk_batch_root(batch, index), index);
    return RK_FAIL(RK_BAD_RAY, "ray %zu is bad: %s", index, rk_ray_fault(&ray));
}

RK_INLINE rk_status trace(rk_context *ctx, rk_batch *batch, const rk_trace_options *options)
{
    RK_REQUIRE(ctx);
    RK_TRY(rk_check_root(ctx, batch->root));
    if (options) {
        batch->options = *options;
        RK_TRY(check_options(ctx, batch));
    }
    if (!batch->count)
        return RK_OK;
    if (!batch->rays)
        return RK_FAIL(RK_BAD_ARGUMENT, "rays is null");
    if (batch->hits_per_ray && !batch->hits)
        return RK_FAIL(RK_BAD_ARGUMENT, "hits is null");
    if (ctx->cuda)
        return rk_cuda_trace(ctx->cuda, batch);

    rk_float_mode mode = rk_enter_ieee_mode();
    rk_trace_faults faults = {SIZE_MAX, SIZE_MAX};
    rk_status status = rk_cpu_trace(ctx, batch, &faults);
    if (RK_RARELY(status == RK_OK && (faults.first_bad_ray & faults.first_bad_hit) != SIZE_MAX))
        status = report_faults(batch, &faults);
    rk_restore_float_mode(mode);
    return status;
}

RK_INLINE void start_batch(rk_batch *batch, uint32_t query, const rk_accel *root, const void *rays,
                           bool float64, size_t count)
{
    static const rk_batch blank;
    *batch = blank;
    batch->query = query;
    batch->root = root;
    batch->rays = rays;
    batch->float64 = float64;
    batch->count = count;
}

static __attribute__((noinline)) rk_status trace_closest(rk_context *ctx, const rk_accel *root,
                                                         const void *rays, bool float64, rk_hit *hits,
                                                         size_t count, const rk_trace_options *options)
{
    rk_batch batch;
    start_batch(&batch, RK_QUERY_CLOSEST, root, rays, float64, count);
    batch.hits = hits;
    batch.hits_per_ray = 1;
    return trace(ctx, &batch, options);
}

static __attribute__((noinline)) rk_status trace_occluded(rk_context *ctx, const rk_accel *root,
                                                          const void *rays, bool float64, uint8_t *occluded,
                                                          size_t count, const rk_trace_options *options)
{
    if (count)
        RK_REQUIRE(occluded);
    rk_batch batch;
    start_batch(&batch, RK_QUERY_OCCLUDED, root, rays, float64, count);
    batch.occluded = occluded;
    return trace(ctx, &batch, options);
}

static rk_status trace_all(rk_context *ctx, const rk_accel *root, const void *rays, bool float64,
                           rk_hit *hits, uint32_t *totals, size_t count, uint32_t max_hits,
                           const rk_trace_options *options)
{
    if (count)
        RK_REQUIRE(totals);
    rk_batch batch;
    start_batch(&batch, RK_QUERY_ALL, root, rays, float64, count);
    batch.hits = hits;
    batch.hits_per_ray = max_hits;
    batch.totals = totals;
    return trace(ctx, &batch, options);
}

/* A correct call for one ray with nothing special about it, to which the checks above would add a fifth. */
RK_INLINE bool is_plain_call(const rk_context *ctx, const rk_accel *root, const rk_ray *rays,
                             const void *results, size_t count, const rk_trace_options *options)
{
    return count == 1 && !options && ctx && !ctx->cuda && rays && results && root &&
           (uintptr_t)root % RK_ALIGNMENT == 0 && rk_is_structure(root) && !rk_has_origin(root) &&
           rk_is_ieee_mode(rk_read_float_mode());
}

rk_status rk_trace_closest(rk_context *ctx, const rk_accel *root, const rk_ray *rays, rk_hit *hits,
                           size_t count, const rk_trace_options *options)
{
    if (is_plain_call(ctx, root, rays, hits, count, options) &&
        RK_FOR_VECTORS(ctx->isa, &rk_kernels)->closest_of_one(root, rays, hits))
        return RK_OK;
    return trace_closest(ctx, root, rays, false, hits, count, options);
}

rk_status rk_trace_closest64(rk_context *ctx, const rk_accel *root, const rk_ray64 *rays, rk_hit *hits,
                             size_t count, const rk_trace_options *options)
{
    return trace_closest(ctx, root, rays, true, hits, count, options);
}

rk_status rk_trace_occluded(rk_context *ctx, const rk_accel *root, const rk_ray *rays, uint8_t *occluded,
                            size_t count, const rk_trace_options *options)
{
    if (is_plain_call(ctx, root, rays, occluded, count, options) &&
        RK_FOR_VECTORS(ctx->isa, &rk_kernels)->occlusion_of_one(root, rays, occluded))
        return RK_OK;
    return trace_occluded(ctx, root, rays, false, occluded, count, options);
}

rk_status rk_trace_occluded64(rk_context *ctx, const rk_accel *root, const rk_ray64 *rays, uint8_t *occluded,
                              size_t count, const rk_trace_options *options)
{
    return trace_occluded(ctx, root, rays, true, occluded, count, options);
}

rk_status rk_trace_all(rk_context *ctx, const rk_accel *root, const rk_ray *rays, rk_hit *hits,
                       uint32_t *totals, size_t count, uint32_t max_hits, const rk_trace_options *options)
{
    return trace_all(ctx, root, rays, false, hits, totals, count, max_hits, options);
}

rk_status rk_trace_all64(rk_context *ctx, const rk_accel *root, const rk_ray64 *rays, rk_hit *hits,
                         uint32_t *totals, size_t count, uint32_t max_hits, const rk_trace_options *options)
{
    return trace_all(ctx, root, rays, true, hits, totals, count, max_hits, options);
}

static double signed_offset(const float normal[3], float offset, double x, double y, double z)
{
    return normal[0] * x + normal[1] * y + normal[2] * z < 0 ? -offset : offset;
}

void rk_leave_surface(const float position[3], const float normal[3], float offset, rk_ray *ray)
{
    rk_float_mode mode = rk_enter_ieee_mode();
    double height = signed_offset(normal, offset, ray->direction[0], ray->direction[1], ray->direction[2]);
    for (int a = 0; a < 3; a++)
        ray->origin[a] = (float)(position[a] + normal[a] * height);
    rk_restore_float_mode(mode);
}

void rk_leave_surface64(const double position[3], const float normal[3], float offset, rk_ray64 *ray)
{
    rk_float_mode mode = rk_enter_ieee_mode();
    double height = signed_offset(normal, offset, ray->direction[0], ray->direction[1], ray->direction[2]);
    for (int a = 0; a < 3; a++)
        ray->origin[a] = position[a] + normal[a] * height;
    rk_restore_float_mode(mode);
}
