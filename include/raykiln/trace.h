/* Tracing rays, one or millions at a time. Any number of threads may trace one structure at once.
 * A ray's result is the same to the bit on every processor, with any thread count and in any batch. */
#ifndef RAYKILN_TRACE_H
#define RAYKILN_TRACE_H

#include "build.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The points origin + t * direction, for tmin < t < tmax. The direction need not be a unit vector.
 * A ray is bad unless 0 <= tmin <= tmax, its origin and direction are finite and its direction is not 0. */
typedef struct rk_ray {
    float origin[3], tmin, direction[3], tmax;
} rk_ray;

typedef struct rk_ray64 {
    double origin[3], tmin, direction[3], tmax;
} rk_ray64;

/* u and v weigh the triangle's second and third vertex. Indices are positions in the build's inputs.
 * A miss has t = INFINITY and a bad ray t = NaN, both with RK_NONE for the indices. */
typedef struct rk_hit {
    float t, u, v;
    uint32_t primitive, geometry, instance;
} rk_hit;

#define RK_OCCLUDED_BAD_RAY 255

/* DXR's ray flags. A triangle faces front when dot(direction, cross(v1 - v0, v2 - v0)) < 0. */
enum {
    RK_RAY_FORCE_OPAQUE = 1,
    RK_RAY_FORCE_NON_OPAQUE = 2,
    RK_RAY_ACCEPT_FIRST_HIT = 4,
    RK_RAY_SKIP_CLOSEST_HIT = 8,
    RK_RAY_CULL_BACK = 0x10,
    RK_RAY_CULL_FRONT = 0x20,
    RK_RAY_CULL_OPAQUE = 0x40,
    RK_RAY_CULL_NON_OPAQUE = 0x80,
    RK_RAY_SKIP_TRIANGLES = 0x100,
    RK_RAY_SKIP_PROCEDURAL = 0x200
};

enum { RK_HIT_FRONT = 254, RK_HIT_BACK = 255, RK_MAX_PROCEDURAL_KIND = 127 };

/* What a callback is asked about. */
typedef struct rk_candidate {
    size_t ray; /* its place in the call */
    rk_hit hit;
    uint32_t kind; /* RK_HIT_FRONT, RK_HIT_BACK, or what the intersection callback gave */
    uint32_t instance_id, hit_group;
    rk_ray object_ray; /* in the BLAS's space, with tmax lowered to the nearest hit so far */
} rk_candidate;

typedef enum rk_verdict { RK_IGNORE = 0, RK_ACCEPT = 1, RK_ACCEPT_AND_END = 2 } rk_verdict;

/* Judges a hit on geometry that is not opaque, once for each crossing, in no set order. */
typedef rk_verdict (*rk_filter_callback)(void *user, const rk_candidate *candidate);

/* Finds the nearest hit on the primitive in a box, with object_ray.tmin <= t <= object_ray.tmax. If there is
 * one, sets hit.t and returns true; it may set hit.u, hit.v and kind too. When a further hit is wanted it is
 * called again with tmin just past the last. */
typedef bool (*rk_intersect_callback)(void *user, rk_candidate *candidate);

/* What one ray passes through. RK_NONE as the primitive ignores the whole instance, and as the instance
 * nothing, so the last three fields of an rk_hit, or of a miss, can be copied here. */
typedef struct rk_ignore {
    uint32_t primitive, geometry, instance;
} rk_ignore;

typedef struct rk_pose {
    float transform[3][4]; /* sensor to world, with the translation last in each row */
} rk_pose;

/* Arrays with an entry for each rk_hit. Any may be NULL. Misses get zeros, and RK_NONE for the id. */
typedef struct rk_hit_outputs {
    void *positions; /* xyz in the world: floats, or doubles from the calls that take rk_ray64 */
    float *normals;  /* xyz in the world, of unit length, out of the front face. Zero on a box */
    float *offsets;  /* how far from the position a new ray must start: see rk_leave_surface */
    float *vertices; /* 9 floats: the triangle in the BLAS's space, or a box's min, max, max */
    uint8_t *front_facing;
    uint32_t *instance_ids;
    uint32_t *costs; /* one for each ray, for pictures of a tree: the nodes and leaves visited. Slower */
} rk_hit_outputs;

/* Zero means the default in every field. Callbacks run on any of the context's threads, several at once. */
typedef struct rk_trace_options {
    uint32_t flags;          /* RK_RAY_ */
    uint32_t mask;           /* 0 means 0xFF. Otherwise the low 8 bits count, so 0x100 sees nothing */
    const uint8_t *masks;    /* one for each ray, in place of `mask` */
    const rk_ignore *ignore; /* one for each ray */

    /* Ray i belongs to group i / group_size. */
    size_t group_size;
    const rk_accel *const *roots; /* one for each group, in place of the call's root */
    const rk_pose *poses;         /* one for each group, to move the pattern of group_size rays given */

    rk_hit_outputs outputs;

    rk_filter_callback filter;       /* without one, every hit is accepted */
    rk_intersect_callback intersect; /* without one, boxes are never hit */
    void *user;
} rk_trace_options;

/* In all of these, `root` is a TLAS, a BLAS (seen as instance 0) or NULL (which rays miss), and `options`
 * may be NULL. Bad rays are marked and the others traced; the call then returns RK_BAD_RAY and names the
 * first. Rays that lie together in the batch and run alike, as the pixels of a tile do, trace fastest. */

/* The nearest hit. Of hits at one t, the lowest (instance, geometry, primitive) wins. */
RK_API rk_status rk_trace_closest(rk_context *ctx, const rk_accel *root, const rk_ray *rays, rk_hit *hits,
                                  size_t count, const rk_trace_options *options);

/* 1 if the ray hits anything, 0 if not, or RK_OCCLUDED_BAD_RAY. */
RK_API rk_status rk_trace_occluded(rk_context *ctx, const rk_accel *root, const rk_ray *rays,
                                   uint8_t *occluded, size_t count, const rk_trace_options *options);

/* One hit for each crossing. Ray i's nearest `max_hits` are sorted into hits[i * max_hits] and on, with
 * misses after them. totals[i] counts all of its hits, those without room too, or is RK_NONE for a bad ray.
 * With max_hits = 0, `hits` may be NULL. */
RK_API rk_status rk_trace_all(rk_context *ctx, const rk_accel *root, const rk_ray *rays, rk_hit *hits,
                              uint32_t *totals, size_t count, uint32_t max_hits,
                              const rk_trace_options *options);

/* The same for rays in float64, which keep their precision in a scene far from the origin. */
RK_API rk_status rk_trace_closest64(rk_context *ctx, const rk_accel *root, const rk_ray64 *rays, rk_hit *hits,
                                    size_t count, const rk_trace_options *options);
RK_API rk_status rk_trace_occluded64(rk_context *ctx, const rk_accel *root, const rk_ray64 *rays,
                                     uint8_t *occluded, size_t count, const rk_trace_options *options);
RK_API rk_status rk_trace_all64(rk_context *ctx, const rk_accel *root, const rk_ray64 *rays, rk_hit *hits,
                                uint32_t *totals, size_t count, uint32_t max_hits,
                                const rk_trace_options *options);

/* Given a hit's outputs, sets the origin of `ray` just off the surface, on the side that its direction points
 * to. With tmin = 0 it then cannot hit the triangle that it leaves, at any scale. */
RK_API void rk_leave_surface(const float position[3], const float normal[3], float offset, rk_ray *ray);
RK_API void rk_leave_surface64(const double position[3], const float normal[3], float offset, rk_ray64 *ray);

#ifdef __cplusplus
}
#endif
#endif
