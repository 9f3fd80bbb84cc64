/* One call about points as a back end gets it, its arguments checked; and the writing of its results. */
#ifndef RK_FORMAT_POINT_BATCH_H
#define RK_FORMAT_POINT_BATCH_H

#include "format/nearest.h"
#include "format/outputs.h"
#include "raykiln/points.h"

/* Just one of nearest, distances and inside is set. */
typedef struct rk_point_batch {
    const rk_accel *root;
    const void *points;
    size_t count;
    bool float64;
    void *nearest, *distances;
    uint8_t *inside;
    rk_point_options options; /* with_sign is set if the call needs a side */
} rk_point_batch;

typedef struct rk_point_query {
    double point[3]; /* relative to the root's origin */
    float narrow[3]; /* the same, for rays */
    double radius;
    uint32_t mask;
} rk_point_query;

RK_SHARED uint32_t rk_point_mask(const rk_point_options *options, size_t index)
{
    return options->masks ? options->masks[index] : options->mask ? options->mask & 0xFF : 0xFF;
}

RK_SHARED rk_point_query rk_batch_point(const rk_point_batch *batch, size_t index)
{
    const rk_point_options *options = &batch->options;
    rk_point_query query;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        size_t at = 3 * index + a;
        double given =
            batch->float64 ? ((const double *)batch->points)[at] : ((const float *)batch->points)[at];
        query.point[a] = batch->root ? given - batch->root->origin[a] : given;
        query.narrow[a] = (float)query.point[a];
    }
    query.radius = options->radii ? options->radii[index] : options->radius > 0 ? options->radius : INFINITY;
    query.mask = rk_point_mask(options, index);
    return query;
}

RK_SHARED bool rk_point_is_valid(const rk_point_query *query)
{
    return rk_largest_magnitude(query->narrow) <= FLT_MAX && query->radius >= 0;
}

/* Fills in all but the distance, and the normal if it is wanted. */
RK_SHARED void rk_describe_nearest(const rk_accel *root, const rk_raw_nearest *best, rk_nearest64 *out,
                                   float *normal)
{
    rk_place place = rk_place_of(root, best->instance);
    rk_triangle stored = rk_leaf_triangle(rk_leaf_at(place.blas, best->leaf_ref), best->triangle);
    const double zero[3] = {0, 0, 0};
    const rk_place unmoved = {place.blas, NULL, 0};
    rk_triangle64 world =
        rk_triangle_from_point(root, rk_lone_identity_blas(root) ? &unmoved : &place, &stored, zero);
    out->u = best->foot.u;
    out->v = best->foot.v;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        double first = world.corner[0][a];
        double along = out->u * (world.corner[1][a] - first) + out->v * (world.corner[2][a] - first);
        out->position[a] = first + along + root->origin[a];
    }
    rk_raw_hit raw = {0, 0, 0, best->id, best->leaf_ref, best->instance};
    rk_hit hit = rk_resolve_hit(place.blas, raw);
    out->primitive = hit.primitive;
    out->geometry = hit.geometry;
    out->instance = hit.instance;
    if (normal) {
        rk_surface surface = rk_triangle_surface(root, &place, &stored, &hit);
        memcpy(normal, surface.normal, sizeof surface.normal);
    }
}

RK_SHARED void rk_write_nearest(const rk_point_batch *batch, size_t index, const rk_raw_nearest *best,
                                double distance)
{
    rk_nearest64 wide = {distance, {0, 0, 0}, 0, 0, RK_NONE, RK_NONE, RK_NONE, 0};
    float *normal = batch->options.normals ? batch->options.normals + 3 * index : NULL;
    if (best->instance != RK_NONE)
        rk_describe_nearest(batch->root, best, &wide, normal);
    else if (normal)
        normal[0] = normal[1] = normal[2] = 0;
    if (batch->float64) {
        ((rk_nearest64 *)batch->nearest)[index] = wide;
        return;
    }
    rk_nearest narrow = {
        (float)wide.distance, {(float)wide.position[0], (float)wide.position[1], (float)wide.position[2]},
        (float)wide.u,        (float)wide.v,
        wide.primitive,       wide.geometry,
        wide.instance};
    ((rk_nearest *)batch->nearest)[index] = narrow;
}

/* Writes all but the sign. For a bad point, `best` holds nothing. */
RK_SHARED void rk_write_distance(const rk_point_batch *batch, size_t index, bool valid,
                                 const rk_raw_nearest *best)
{
    double distance = valid ? sqrt(best->foot.squared) : NAN;
    if (batch->nearest)
        rk_write_nearest(batch, index, best, distance);
    else if (batch->float64)
        ((double *)batch->distances)[index] = distance;
    else
        ((float *)batch->distances)[index] = (float)distance;
}

/* Follows rk_write_distance, if the call has distances. One of 0 stays positive. */
RK_SHARED void rk_write_side(const rk_point_batch *batch, size_t index, bool valid, bool inside)
{
    if (batch->inside) {
        batch->inside[index] = valid ? inside : RK_INSIDE_BAD_POINT;
    } else if (inside && batch->float64) {
        double *at = batch->nearest ? &((rk_nearest64 *)batch->nearest)[index].distance
                                    : (double *)batch->distances + index;
        *at = 0 - *at;
    } else if (inside) {
        float *at = batch->nearest ? &((rk_nearest *)batch->nearest)[index].distance
                                   : (float *)batch->distances + index;
        *at = 0 - *at;
    }
}

#endif
