/* What passes between the library and compiled shaders. Shaders use it through shader.h.
 * Stored pipelines rest on these layouts, so a later version only adds at the end of a struct or list. */
#ifndef RAYKILN_SHADER_INTERFACE_H
#define RAYKILN_SHADER_INTERFACE_H

#include "pipeline.h"
#include "query.h"

#define RK_SHADER_INTERFACE_VERSION 1

/* A ray flag for shaders' traces. The ray, and the positions and transforms that its shaders see, are
 * relative to the origin of a scene that lies far from the world's, and so keep their precision. */
enum { RK_RAY_RELATIVE = 0x10000 };

typedef struct rk_trace_request {
    rk_ray ray;
    const rk_accel *root;
    void *payload;
    uint32_t payload_size, flags, mask;
    uint32_t hit_offset, hit_multiplier, miss_index;
} rk_trace_request;

typedef struct rk_shader_hit {
    uint64_t attributes[RK_MAX_ATTRIBUTE_SIZE / 8];
    float t;
    uint32_t primitive, geometry, instance;
} rk_shader_hit;

/* One call of a shader. */
typedef struct rk_shader {
    const struct rk_launch *launch;
    const void *locals;
    void *payload;                 /* or a callable's parameter */
    const rk_trace_request *trace; /* NULL in ray generation and callable shaders */
    const rk_shader_hit *hit;      /* NULL in those and in miss shaders */
    uint32_t stack_used;           /* the rest is the library's */
    uint8_t stage, depth;
} rk_shader;

/* An any-hit shader returns an rk_verdict. */
typedef uint32_t (*rk_shader_entry)(const rk_shader *self);

/* What `describe` writes. */
enum {
    RK_VALUE_INSTANCE_ID = 0,     /* uint32_t */
    RK_VALUE_HIT_KIND = 1,        /* uint32_t */
    RK_VALUE_OBJECT_RAY = 2,      /* rk_ray */
    RK_VALUE_OBJECT_TO_WORLD = 3, /* float[3][4] */
    RK_VALUE_WORLD_TO_OBJECT = 4, /* float[3][4] */
    RK_VALUE_VERTICES = 5,        /* float[3][3] */
    RK_VALUE_SURFACE = 6          /* float[7]: position, normal and offset */
};

/* What `query` does, and what its argument points to. */
enum {
    RK_STEP_START = 0,             /* an rk_trace_request */
    RK_STEP_PROCEED = 1,           /* nothing; returns 1 at a candidate */
    RK_STEP_ABORT = 2,             /* nothing */
    RK_STEP_CANDIDATE = 3,         /* an rk_query_hit to write */
    RK_STEP_COMMIT_TRIANGLE = 4,   /* nothing */
    RK_STEP_COMMIT_PROCEDURAL = 5, /* a float */
    RK_STEP_STATUS = 6,            /* a float to write; returns an RK_COMMITTED_ number */
    RK_STEP_COMMITTED = 7          /* an rk_query_hit to write */
};

typedef struct rk_ray_query {
#ifdef __CUDACC__
    uint64_t opaque[96];
#else
    uint64_t opaque[384];
#endif
} rk_ray_query;

/* None of these returns from a fault. `report` returns an rk_verdict. */
#define RK_SHADER_SERVICES(X) \
    X(void, trace, const rk_shader *self, const rk_trace_request *request) \
    X(void, call, const rk_shader *self, uint32_t index, void *parameter, uint32_t size) \
    X(uint32_t, report, const rk_shader *self, float t, uint32_t kind, const void *attributes, \
      uint32_t size) \
    X(void, describe, const rk_shader *self, uint32_t value, void *out) \
    X(uint32_t, query, const rk_shader *self, rk_ray_query *query, uint32_t step, void *argument)

/* A CPU calls the library through this table. A GPU links to functions named rk_service_trace and so on. */
typedef struct rk_shader_services {
#define RK_SERVICE_MEMBER(result, name, ...) result (*(name))(__VA_ARGS__);
    RK_SHADER_SERVICES(RK_SERVICE_MEMBER)
#undef RK_SERVICE_MEMBER
} rk_shader_services;

/* One invocation of a ray generation shader. */
typedef struct rk_launch {
    const rk_shader_services *services;
    const void *globals;
    uint32_t index[3], size[3];
    const void *library;
} rk_launch;

/* The kinds of declaration that follow those of rk_export_kind. */
enum {
    RK_DECLARED_GLOBAL_SIGNATURE = 8,
    RK_DECLARED_LOCAL_SIGNATURE = 9,
    RK_DECLARED_SHADER_CONFIG = 10,
    RK_DECLARED_PIPELINE_CONFIG = 11
};

#endif
