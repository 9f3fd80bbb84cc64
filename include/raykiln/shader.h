/* The header that shaders are written against. One source runs on the CPU, where it is compiled as C, and on
 * the GPU, where it is compiled as C++. See docs/pipelines.md and docs/porting-hlsl.md.
 *
 *     RK_MISS(sky, frame, rk_none, colour)
 *     {
 *         payload->blue = globals->brightness * rk_world_ray_direction(self).y;
 *     }
 */
#ifndef RAYKILN_SHADER_H
#define RAYKILN_SHADER_H

#include "shader_declarations.h"
#include "shader_math.h"

/* A triangle's attributes: the weights of its second and third vertex. */
typedef struct rk_barycentrics {
    float u, v;
} rk_barycentrics;

/* Shaders. Each is followed by its body, which has `self`, and pointers to the given types that are named
 * `globals`, `locals`, `payload` and `attributes`. A callable's parameter is its `payload`.
 * rk_none stands for a type that the shader does not use. */

#define RK_RAY_GENERATION(name, Globals, Locals) \
    RK_SHADER(RK_EXPORT_RAY_GENERATION, name, Globals, Locals, rk_none, rk_none, void, \
              rk_body_##name(self, globals, locals))

#define RK_MISS(name, Globals, Locals, Payload) \
    RK_SHADER(RK_EXPORT_MISS, name, Globals, Locals, Payload, rk_none, void, \
              rk_body_##name(self, globals, locals, (Payload *)self->payload), \
              RK_MAYBE_UNUSED Payload *payload)

#define RK_CALLABLE(name, Globals, Locals, Payload) \
    RK_SHADER(RK_EXPORT_CALLABLE, name, Globals, Locals, Payload, rk_none, void, \
              rk_body_##name(self, globals, locals, (Payload *)self->payload), \
              RK_MAYBE_UNUSED Payload *payload)

#define RK_CLOSEST_HIT(name, Globals, Locals, Payload, Attributes) \
    RK_SHADER(RK_EXPORT_CLOSEST_HIT, name, Globals, Locals, Payload, Attributes, void, \
              rk_body_##name(self, globals, locals, (Payload *)self->payload, \
                             (const Attributes *)self->hit->attributes), \
              RK_MAYBE_UNUSED Payload *payload, RK_MAYBE_UNUSED const Attributes *attributes)

/* Returns RK_ACCEPT, RK_IGNORE or RK_ACCEPT_AND_END. */
#define RK_ANY_HIT(name, Globals, Locals, Payload, Attributes) \
    RK_SHADER(RK_EXPORT_ANY_HIT, name, Globals, Locals, Payload, Attributes, rk_verdict, \
              result = rk_body_##name(self, globals, locals, (Payload *)self->payload, \
                                      (const Attributes *)self->hit->attributes), \
              RK_MAYBE_UNUSED Payload * payload, RK_MAYBE_UNUSED const Attributes *attributes)

#define RK_INTERSECTION(name, Globals, Locals) \
    RK_SHADER(RK_EXPORT_INTERSECTION, name, Globals, Locals, rk_none, rk_none, void, \
              rk_body_##name(self, globals, locals))

/* Subobjects, as in pipeline.h. Shaders, signatures and exports are given as string literals: "" leaves out a
 * shader, or in place of `exports` makes the default for this file. */

#define RK_TRIANGLE_HIT_GROUP(name, any_hit, closest_hit) \
    RK_DECLARE(RK_EXPORT_TRIANGLE_GROUP, rk_declare_##name, 0, 0, 0, 0, #name "|" closest_hit "|" any_hit)
#define RK_PROCEDURAL_HIT_GROUP(name, any_hit, closest_hit, intersection) \
    RK_DECLARE(RK_EXPORT_PROCEDURAL_GROUP, rk_declare_##name, 0, 0, 0, 0, \
               #name "|" closest_hit "|" any_hit "|" intersection)
#define RK_GLOBAL_ROOT_SIGNATURE(signature, exports) \
    RK_DECLARE_NAMELESS(RK_DECLARED_GLOBAL_SIGNATURE, 0, 0, exports "|" signature)
#define RK_LOCAL_ROOT_SIGNATURE(signature, exports) \
    RK_DECLARE_NAMELESS(RK_DECLARED_LOCAL_SIGNATURE, 0, 0, exports "|" signature)
#define RK_SHADER_CONFIG(max_payload_size, max_attribute_size) \
    RK_DECLARE_NAMELESS(RK_DECLARED_SHADER_CONFIG, max_payload_size, max_attribute_size, "")
#define RK_PIPELINE_CONFIG(max_depth, flags) \
    RK_DECLARE_NAMELESS(RK_DECLARED_PIPELINE_CONFIG, max_depth, flags, "")

/* Calls. A fault in one ends the invocation, and rk_dispatch_rays reports it. */

static inline void rk_trace_sized(const rk_shader *self, const rk_accel *root, uint32_t flags, uint32_t mask,
                                  uint32_t hit_offset, uint32_t hit_multiplier, uint32_t miss_index,
                                  rk_ray ray, void *payload, uint32_t payload_size)
{
    rk_trace_request request = {ray,  root,       payload,        payload_size, flags,
                                mask, hit_offset, hit_multiplier, miss_index};
    RK_SERVICE(self, trace)(self, &request);
}

/* From ray generation, closest-hit and miss shaders. `payload` is a pointer. */
#define rk_trace_ray(self, root, flags, mask, hit_offset, hit_multiplier, miss_index, ray, payload) \
    rk_trace_sized(self, root, flags, mask, hit_offset, hit_multiplier, miss_index, ray, payload, \
                   rk_size_at(payload))

/* From those and callable shaders. */
#define rk_call_shader(self, index, parameter) \
    RK_SERVICE(self, call)(self, index, parameter, rk_size_at(parameter))

/* A statement for an intersection shader, which returns from it if the hit ends the search. Otherwise it sets
 * the bool that `committed` points to, unless that is NULL. */
#define RK_REPORT_HIT(self, t, kind, attributes, committed) \
    do { \
        uint32_t rk_outcome = RK_SERVICE(self, report)(self, t, kind, attributes, rk_size_at(attributes)); \
        bool *rk_committed = committed; \
        if (rk_outcome == RK_ACCEPT_AND_END) \
            return; \
        if (rk_committed) \
            *rk_committed = rk_outcome == RK_ACCEPT; \
    } while (0)

/* System values. Reading one in a stage that lacks it is RK_BAD_STAGE. */

static inline rk_uint3 rk_dispatch_index(const rk_shader *self)
{
    rk_uint3 index = {self->launch->index[0], self->launch->index[1], self->launch->index[2]};
    return index;
}

static inline rk_uint3 rk_dispatch_size(const rk_shader *self)
{
    rk_uint3 size = {self->launch->size[0], self->launch->size[1], self->launch->size[2]};
    return size;
}

#define RK_DESCRIBED(Type, name, value) \
    static inline Type name(const rk_shader *self) \
    { \
        Type out; \
        RK_SERVICE(self, describe)(self, value, &out); \
        return out; \
    }

/* In the BLAS's space: a triangle's corners, or a box's min, max and max. */
typedef struct rk_corners {
    rk_float3 at[3];
} rk_corners;

/* As in rk_hit_outputs. A procedural hit has a position only. */
typedef struct rk_hit_surface {
    rk_float3 position, normal;
    float offset;
} rk_hit_surface;

RK_DESCRIBED(uint32_t, rk_hit_instance_id, RK_VALUE_INSTANCE_ID)
RK_DESCRIBED(uint32_t, rk_hit_kind, RK_VALUE_HIT_KIND)
RK_DESCRIBED(rk_ray, rk_object_ray, RK_VALUE_OBJECT_RAY) /* its tmax is the current t */
RK_DESCRIBED(rk_float3x4, rk_object_to_world, RK_VALUE_OBJECT_TO_WORLD)
RK_DESCRIBED(rk_float3x4, rk_world_to_object, RK_VALUE_WORLD_TO_OBJECT)
RK_DESCRIBED(rk_corners, rk_hit_corners, RK_VALUE_VERTICES)
RK_DESCRIBED(rk_hit_surface, rk_surface_of_hit, RK_VALUE_SURFACE)

/* Asking about a hit that is not there raises the fault. */
static inline const rk_shader *rk_having(const rk_shader *self, const void *value)
{
    if (!value)
        rk_hit_kind(self);
    return self;
}

static inline rk_float3 rk_world_ray_origin(const rk_shader *self)
{
    return rk_load3(rk_having(self, self->trace)->trace->ray.origin);
}

static inline rk_float3 rk_world_ray_direction(const rk_shader *self)
{
    return rk_load3(rk_having(self, self->trace)->trace->ray.direction);
}

static inline float rk_ray_tmin(const rk_shader *self)
{
    return rk_having(self, self->trace)->trace->ray.tmin;
}

static inline float rk_ray_t_current(const rk_shader *self)
{
    return self->hit ? self->hit->t : rk_having(self, self->trace)->trace->ray.tmax;
}

static inline uint32_t rk_ray_flags(const rk_shader *self)
{
    return rk_having(self, self->trace)->trace->flags;
}

static inline uint32_t rk_primitive_index(const rk_shader *self)
{
    return rk_having(self, self->hit)->hit->primitive;
}

static inline uint32_t rk_geometry_index(const rk_shader *self)
{
    return rk_having(self, self->hit)->hit->geometry;
}

static inline uint32_t rk_instance_index(const rk_shader *self)
{
    return rk_having(self, self->hit)->hit->instance;
}

/* Where a ray along `direction` must start, with tmin = 0, so as not to hit the triangle that it leaves. */
static inline rk_float3 rk_off_surface(rk_hit_surface surface, rk_float3 direction)
{
    float height = rk_dot3(surface.normal, direction) < 0 ? -surface.offset : surface.offset;
    return rk_step3(surface.position, surface.normal, height);
}

/* Inline queries, in any stage. They do what their namesakes in query.h do. */

static inline void rk_ray_query_start(const rk_shader *self, rk_ray_query *query, const rk_accel *root,
                                      uint32_t flags, uint32_t mask, rk_ray ray)
{
    rk_trace_request request = {ray, root, NULL, 0, flags, mask, 0, 0, 0};
    RK_SERVICE(self, query)(self, query, RK_STEP_START, &request);
}

static inline bool rk_ray_query_proceed(const rk_shader *self, rk_ray_query *query)
{
    return RK_SERVICE(self, query)(self, query, RK_STEP_PROCEED, NULL);
}

static inline void rk_ray_query_abort(const rk_shader *self, rk_ray_query *query)
{
    RK_SERVICE(self, query)(self, query, RK_STEP_ABORT, NULL);
}

static inline rk_query_hit rk_ray_query_candidate(const rk_shader *self, rk_ray_query *query)
{
    rk_query_hit hit;
    RK_SERVICE(self, query)(self, query, RK_STEP_CANDIDATE, &hit);
    return hit;
}

static inline void rk_ray_query_commit_triangle(const rk_shader *self, rk_ray_query *query)
{
    RK_SERVICE(self, query)(self, query, RK_STEP_COMMIT_TRIANGLE, NULL);
}

static inline void rk_ray_query_commit_procedural(const rk_shader *self, rk_ray_query *query, float t)
{
    RK_SERVICE(self, query)(self, query, RK_STEP_COMMIT_PROCEDURAL, &t);
}

/* An RK_COMMITTED_ number. Unless `t` is NULL, it gets the committed t. */
static inline uint32_t rk_ray_query_status(const rk_shader *self, rk_ray_query *query, float *t)
{
    return RK_SERVICE(self, query)(self, query, RK_STEP_STATUS, t);
}

static inline rk_query_hit rk_ray_query_committed(const rk_shader *self, rk_ray_query *query)
{
    rk_query_hit hit;
    RK_SERVICE(self, query)(self, query, RK_STEP_COMMITTED, &hit);
    return hit;
}

#endif
