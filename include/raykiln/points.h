/* Questions about points: the nearest surface, inside or outside, and what a box or sphere touches.
 * Any number of threads may ask about one structure at once. A point's result is the same to the bit on every
 * processor, with any thread count and in any batch. See docs/points.md. */
#ifndef RAYKILN_POINTS_H
#define RAYKILN_POINTS_H

#include "build.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The position is in the world. u and v weigh the triangle's second and third vertex. With nothing in reach
 * the distance is infinite, and for a bad point NaN; both have zeros for the rest and RK_NONE for indices. */
typedef struct rk_nearest {
    float distance, position[3], u, v;
    uint32_t primitive, geometry, instance;
} rk_nearest;

typedef struct rk_nearest64 {
    double distance, position[3], u, v;
    uint32_t primitive, geometry, instance, padding;
} rk_nearest64;

#define RK_INSIDE_BAD_POINT 255

/* What is inside a surface that is not closed. Closed ones give the same answer under all of these. */
typedef enum rk_interior {
    RK_INTERIOR_AUTO = 0, /* what lies behind it if the scene is a sheet, such as terrain; else ENCLOSED */
    RK_INTERIOR_ENCLOSED = 1, /* what it surrounds on most sides, as a scan with holes does */
    RK_INTERIOR_BELOW_X = 2,  /* what lies under it when this axis points up, however it is wound */
    RK_INTERIOR_BELOW_Y = 3,
    RK_INTERIOR_BELOW_Z = 4
} rk_interior;

/* Zero means the default in every field. */
typedef struct rk_point_options {
    uint32_t mask;        /* 0 means 0xFF. Otherwise the low 8 bits count, so 0x100 sees nothing */
    const uint8_t *masks; /* one for each point, in place of `mask` */
    double radius;        /* surfaces farther than this are out of reach. 0 means no limit */
    const float *radii;   /* one for each point, in place of `radius`. Here 0 is 0 */
    uint32_t interior;    /* RK_INTERIOR_ */
    bool with_sign;       /* for rk_closest_points: distances are negative inside */
    float *normals;       /* for rk_closest_points: gets xyz for each point, as in rk_hit_outputs */
} rk_point_options;

/* In all of these, `root` is a TLAS, a BLAS (seen as instance 0) or NULL (which is empty), `points` holds xyz
 * in the world for each of `count`, and `options` may be NULL. Only triangles count. A point is bad if it is
 * not finite as a float32, or if its entry in `radii` is negative or NaN. Bad points are marked and the
 * others answered; the call then returns RK_BAD_POINT and names the first. */

/* The nearest point of any triangle, those without area too. Of triangles that are equally near, the lowest
 * (instance, geometry, primitive) wins. */
RK_API rk_status rk_closest_points(rk_context *ctx, const rk_accel *root, const float *points,
                                   rk_nearest *nearest, size_t count, const rk_point_options *options);

/* 1 inside any instance, 0 outside, or RK_INSIDE_BAD_POINT. A point on a surface may get either answer. */
RK_API rk_status rk_points_inside(rk_context *ctx, const rk_accel *root, const float *points, uint8_t *inside,
                                  size_t count, const rk_point_options *options);

/* The distance to the nearest triangle, negative inside. Past the radius it is infinite, with its sign. */
RK_API rk_status rk_signed_distances(rk_context *ctx, const rk_accel *root, const float *points,
                                     float *distances, size_t count, const rk_point_options *options);

/* The same for points in float64, which keep their precision in a scene far from the origin. */
RK_API rk_status rk_closest_points64(rk_context *ctx, const rk_accel *root, const double *points,
                                     rk_nearest64 *nearest, size_t count, const rk_point_options *options);
RK_API rk_status rk_points_inside64(rk_context *ctx, const rk_accel *root, const double *points,
                                    uint8_t *inside, size_t count, const rk_point_options *options);
RK_API rk_status rk_signed_distances64(rk_context *ctx, const rk_accel *root, const double *points,
                                       double *distances, size_t count, const rk_point_options *options);

/* Regions of the world, their boundaries included. One is bad unless all its numbers are finite as float32,
 * and min <= max or radius >= 0. */
typedef struct rk_region_box {
    double min[3], max[3];
} rk_region_box;

typedef struct rk_region_sphere {
    double centre[3], radius;
} rk_region_sphere;

typedef struct rk_overlap {
    uint32_t primitive, geometry, instance;
} rk_overlap;

/* The triangles and procedural boxes that touch each region, once each. Region i's lowest `max_found`, by
 * (instance, geometry, primitive), are sorted into found[i * max_found] and on, with RK_NONE after them.
 * totals[i] counts them all, up to RK_NONE - 1, or is RK_NONE for a bad region. With max_found = 0, `found`
 * may be NULL. Of the options, only the masks are read. A CUDA context gives RK_UNSUPPORTED. */
RK_API rk_status rk_overlap_boxes(rk_context *ctx, const rk_accel *root, const rk_region_box *boxes,
                                  rk_overlap *found, uint32_t *totals, size_t count, uint32_t max_found,
                                  const rk_point_options *options);
RK_API rk_status rk_overlap_spheres(rk_context *ctx, const rk_accel *root, const rk_region_sphere *spheres,
                                    rk_overlap *found, uint32_t *totals, size_t count, uint32_t max_found,
                                    const rk_point_options *options);

#ifdef __cplusplus
}
#endif
#endif
