#include "raykiln/points.h"

#include "api/ray_checks.h"
#include "base/float_mode.h"
#include "cpu/overlap.h"
#include "cpu/points.h"
#include "cuda/points.h"

RK_INLINE rk_status check_batch(const rk_context *ctx, const rk_point_batch *batch, const char *output)
{
    RK_REQUIRE(ctx);
    RK_TRY(rk_check_root(ctx, batch->root));
    if (!(batch->options.radius >= 0))
        return RK_FAIL(RK_BAD_ARGUMENT, "options.radius is negative or NaN");
    if (batch->options.interior > RK_INTERIOR_BELOW_Z)
        return RK_FAIL(RK_BAD_ARGUMENT, "options.interior is %u, which is unknown", batch->options.interior);
    if (!batch->count)
        return RK_OK;
    if (!batch->points || !(batch->nearest || batch->distances || batch->inside))
        return RK_FAIL(RK_BAD_ARGUMENT, "%s is null", batch->points ? output : "points");
    if (batch->options.normals && !batch->nearest)
        return RK_FAIL(RK_BAD_ARGUMENT, "options.normals is for rk_closest_points");
    return RK_OK;
}

static rk_status answer(rk_context *ctx, rk_point_batch *batch, const char *output)
{
    rk_float_mode mode = rk_enter_ieee_mode();
    batch->options.with_sign |= !batch->nearest;
    rk_status status = check_batch(ctx, batch, output);
    if (status == RK_OK && batch->count)
        status = ctx->cuda ? rk_cuda_points(ctx->cuda, batch) : rk_cpu_points(ctx, batch);
    rk_restore_float_mode(mode);
    return status;
}

static const rk_point_options default_options;

/* Runs the call whose arguments these are. */
#define ANSWER(output, is_float64) \
    answer(ctx, \
           &(rk_point_batch){.root = root, \
                             .points = points, \
                             .count = count, \
                             .float64 = (is_float64), \
                             .output = (output), \
                             .options = *(options ? options : &default_options)}, \
           #output)

rk_status rk_closest_points(rk_context *ctx, const rk_accel *root, const float *points, rk_nearest *nearest,
                            size_t count, const rk_point_options *options)
{
    return ANSWER(nearest, false);
}

rk_status rk_closest_points64(rk_context *ctx, const rk_accel *root, const double *points,
                              rk_nearest64 *nearest, size_t count, const rk_point_options *options)
{
    return ANSWER(nearest, true);
}

rk_status rk_points_inside(rk_context *ctx, const rk_accel *root, const float *points, uint8_t *inside,
                           size_t count, const rk_point_options *options)
{
    return ANSWER(inside, false);
}

rk_status rk_points_inside64(rk_context *ctx, const rk_accel *root, const double *points, uint8_t *inside,
                             size_t count, const rk_point_options *options)
{
    return ANSWER(inside, true);
}

rk_status rk_signed_distances(rk_context *ctx, const rk_accel *root, const float *points, float *distances,
                              size_t count, const rk_point_options *options)
{
    return ANSWER(distances, false);
}

rk_status rk_signed_distances64(rk_context *ctx, const rk_accel *root, const double *points,
                                double *distances, size_t count, const rk_point_options *options)
{
    return ANSWER(distances, true);
}

static rk_status overlap(rk_context *ctx, rk_overlap_batch batch, const rk_point_options *options)
{
    RK_REQUIRE(ctx);
    if (ctx->cuda)
        return RK_FAIL(RK_UNSUPPORTED, "overlaps are found only on the CPU");
    RK_TRY(rk_check_root(ctx, batch.root));
    if (!batch.count)
        return RK_OK;
    if (!batch.totals || (batch.max_found && !batch.found))
        return RK_FAIL(RK_BAD_ARGUMENT, "%s is null", batch.totals ? "found" : "totals");
    if (options)
        batch.options = *options;
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_status status = rk_cpu_overlap(ctx, &batch);
    rk_restore_float_mode(mode);
    return status;
}

rk_status rk_overlap_boxes(rk_context *ctx, const rk_accel *root, const rk_region_box *boxes,
                           rk_overlap *found, uint32_t *totals, size_t count, uint32_t max_found,
                           const rk_point_options *options)
{
    if (count)
        RK_REQUIRE(boxes);
    return overlap(ctx, (rk_overlap_batch){root, boxes, NULL, count, found, totals, max_found, {0}}, options);
}

rk_status rk_overlap_spheres(rk_context *ctx, const rk_accel *root, const rk_region_sphere *spheres,
                             rk_overlap *found, uint32_t *totals, size_t count, uint32_t max_found,
                             const rk_point_options *options)
{
    if (count)
        RK_REQUIRE(spheres);
    return overlap(ctx, (rk_overlap_batch){root, NULL, spheres, count, found, totals, max_found, {0}},
                   options);
}
