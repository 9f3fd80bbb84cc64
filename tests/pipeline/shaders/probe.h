/* The probe is a pipeline whose shaders do what each invocation's job says, and log all that they see.
 * tests/vulkan/probe.glsl repeats these layouts. */
#ifndef TESTS_PIPELINE_PROBE_H
#define TESTS_PIPELINE_PROBE_H

#include <raykiln/shader_math.h>

enum { MAX_EVENTS = 24, PROBE_DEPTH = 3 };

/* After rk_export_kind's stages. */
enum { EVENT_RETURNED = 10, EVENT_COMMITTED = 11, EVENT_AFTER_REPORTS = 12 };

/* What a job does besides, or in place of, its trace. */
enum {
    DO_TRACE,
    DO_QUERY,
    DO_SURFACE, /* closest hit logs the corners, position and normal in place of the transforms */
    DO_TRACE_IN_ANY_HIT,
    DO_TRACE_IN_CALLABLE,
    DO_CALL_IN_INTERSECTION,
    DO_REPORT_IN_MISS,
    DO_READ_HIT_IN_MISS,
    DO_READ_RAY_IN_RAY_GENERATION,
    DO_LONG_PAYLOAD,
    DO_SHORT_PAYLOAD,
    DO_LONG_ATTRIBUTES,
    DO_HIGH_KIND,
    DO_COMMIT_TOO_FAR,
    DO_COMMIT_NOTHING
};

typedef struct {
    rk_ray ray;
    uint32_t flags, mask, hit_offset, hit_multiplier, miss_index;
    uint32_t verdicts[3];   /* of any hit: by a triangle's geometry, or by a procedural hit's kind */
    uint32_t filter_period; /* unless 0, any hit logs nothing and ignores by is_filtered instead */
    uint32_t retraces;      /* how often closest hit and miss go on with a further ray */
    uint32_t callable;      /* what closest hit calls, or RK_NONE */
    uint32_t nested_calls;  /* how often that calls itself */
    uint32_t action;
    uint32_t without_root;
} probe_job;

typedef struct {
    uint32_t stage, tag; /* the tag is its record's local argument */
    uint32_t trail;      /* the payload's */
    uint32_t primitive, geometry, instance, instance_id, kind, flags;
    float t, tmin, attributes[2];
    rk_float3 world_origin, world_direction, object_origin, object_direction;
    rk_float3x4 to_world, to_object;
} probe_event;

typedef struct {
    uint32_t count;
    rk_uint3 index, size;
    probe_event events[MAX_EVENTS];
} probe_log;

#define PROBE_SIGNATURE "pointer, pointer, pointer"
typedef struct {
    const rk_accel *root;
    const probe_job *jobs;
    probe_log *logs;
} probe_globals;

static inline bool is_filtered(uint32_t period, uint32_t primitive, uint32_t geometry, uint32_t instance_id)
{
    return (primitive + geometry + instance_id) % period == 0;
}

/* Where a ray's line enters and leaves a box. False if it does not. */
static inline bool cross_box(const float low[3], const float high[3], const rk_ray *ray, float ends[2])
{
    ends[0] = -INFINITY;
    ends[1] = INFINITY;
    for (int a = 0; a < 3; a++) {
        /* Well inside the box, so that rounding cannot put a hit where a traversal does not look. */
        float margin = (high[a] - low[a]) / 4;
        float to_low = (low[a] + margin - ray->origin[a]) / ray->direction[a];
        float to_high = (high[a] - margin - ray->origin[a]) / ray->direction[a];
        ends[0] = fmaxf(ends[0], fminf(to_low, to_high));
        ends[1] = fminf(ends[1], fmaxf(to_low, to_high));
    }
    return ends[0] < ends[1];
}

#endif
