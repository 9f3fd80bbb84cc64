/* Ray-tracing pipelines, as DXR's state objects: compile shaders once, dispatch them, and store the result.
 * Shaders are written against raykiln/shader.h. See docs/pipelines.md. */
#ifndef RAYKILN_PIPELINE_H
#define RAYKILN_PIPELINE_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RK_IDENTIFIER_SIZE 32
#define RK_TABLE_ALIGNMENT 64
#define RK_MAX_RECORD_STRIDE 4096
#define RK_MAX_GLOBAL_ARGUMENTS 256 /* bytes */
#define RK_MAX_ATTRIBUTE_SIZE 32
#define RK_MAX_TRACE_DEPTH 31
#define RK_MAX_EXPORT_NAME 127
#define RK_MAX_STACK_SIZE (1u << 20)
#define RK_MAX_INVOCATIONS (1u << 30)

/* A pipeline or a collection. Any number of threads may use one at once, apart from setting its stack. */
typedef struct rk_state_object rk_state_object;

/* One C file of shaders. It shares code with others only by #include. */
typedef struct rk_shader_library {
    const char *path;
    const char *source; /* NULL: read `path`. Otherwise `path` names it in messages and places its includes */
} rk_shader_library;

enum { RK_HIT_GROUP_TRIANGLES = 0, RK_HIT_GROUP_PROCEDURAL = 1 };

typedef struct rk_hit_group {
    const char *name;
    uint32_t type;
    const char *any_hit, *closest_hit, *intersection; /* shaders' names, or NULL */
} rk_hit_group;

typedef struct rk_shader_config {
    uint32_t max_payload_size, max_attribute_size;
} rk_shader_config;

typedef struct rk_pipeline_config {
    uint32_t max_depth;
    uint32_t flags; /* RK_RAY_SKIP_TRIANGLES or RK_RAY_SKIP_PROCEDURAL, for every ray */
} rk_pipeline_config;

typedef enum rk_subobject_type {
    RK_SUBOBJECT_GLOBAL_ROOT_SIGNATURE = 1,
    RK_SUBOBJECT_LOCAL_ROOT_SIGNATURE = 2,
    RK_SUBOBJECT_LIBRARY = 5,
    RK_SUBOBJECT_COLLECTION = 6,
    RK_SUBOBJECT_SHADER_CONFIG = 9,
    RK_SUBOBJECT_HIT_GROUP = 11,
    RK_SUBOBJECT_PIPELINE_CONFIG = 12
} rk_subobject_type;

/* A root signature is a list such as "pointer, pointer, constants(3)". A pointer takes 8 bytes and a constant
 * 4, and they lie as the members of a C struct do. */
typedef struct rk_subobject {
    rk_subobject_type type;
    union {
        rk_shader_library library;
        const rk_state_object *collection;
        rk_hit_group hit_group;
        const char *root_signature;
        rk_shader_config shader_config;
        rk_pipeline_config pipeline_config;
    };
    /* Ties a signature or config to these shaders and hit groups, as in "sky, glass". NULL: the default. */
    const char *exports;
} rk_subobject;

enum { RK_TARGET_CPU = 1, RK_TARGET_CUDA = 2 };

/* Zero means the default in every field. */
typedef struct rk_compile_options {
    uint32_t targets;                       /* RK_TARGET_ bits. Default: the context's own */
    uint32_t cuda_architecture;             /* such as 89. Default: the context's GPU, or else 90 */
    const char *compiler;                   /* GCC or Clang: a path or a name in PATH. Default: cc */
    const char *nvrtc;                      /* with nvJitLink beside it. Default: libnvrtc.so.13 */
    const char *const *defines;             /* "NAME" or "NAME=VALUE", then NULL */
    const char *const *include_directories; /* then NULL */

    /* Gets all that a compiler says, warnings too. rk_last_error has only the first error. */
    void (*log)(void *user, const char *messages);
    void *user;
} rk_compile_options;

enum {
    RK_STATE_OBJECT_ALLOW_OPEN_REFERENCES = 1, /* a collection may name what only a pipeline defines */
    RK_STATE_OBJECT_ALLOW_OUTSIDE_USE = 2,     /* hit groups outside a collection may name its shaders */
    RK_STATE_OBJECT_ALLOW_ADDITIONS = 4
};

typedef struct rk_state_object_desc {
    bool collection; /* or else a pipeline */
    uint32_t flags;  /* RK_STATE_OBJECT_ */
    const rk_subobject *subobjects;
    uint32_t subobject_count;
    rk_compile_options compile;
} rk_state_object_desc;

/* Compiles and links. The result refers to nothing in `desc`, collections included.
 * RK_COMPILE_ERROR names the file and line; RK_LINK_ERROR names the export. */
RK_API rk_status rk_state_object_create(rk_context *ctx, const rk_state_object_desc *desc,
                                        rk_state_object **out);

/* A new pipeline with the exports, identifiers and stack size of `base`, and the exports of `addition`. */
RK_API rk_status rk_state_object_add(rk_context *ctx, const rk_state_object *base,
                                     const rk_state_object_desc *addition, rk_state_object **out);

/* Before its context. NULL is allowed. */
RK_API void rk_state_object_destroy(rk_state_object *object);

/* The RK_IDENTIFIER_SIZE bytes that start a shader record; they last as long as the object. NULL unless
 * `name` is a ray generation, miss or callable shader or a resolved hit group. */
RK_API const void *rk_state_object_identifier(const rk_state_object *object, const char *name);

/* The bytes of stack that a shader takes, by its name or as "group::closesthit", "group::anyhit" or
 * "group::intersection". RK_NONE for any other name. */
RK_API uint32_t rk_state_object_frame_size(const rk_state_object *object, const char *name);

/* The default allows for the declared depth and two callables. 0 for a collection. */
RK_API uint32_t rk_state_object_stack_size(const rk_state_object *object);
RK_API rk_status rk_state_object_set_stack_size(rk_state_object *object, uint64_t size);

/* Each record is an identifier and local arguments. The stride is a multiple of 32; 0 selects the first. */
typedef struct rk_shader_table {
    const void *records; /* aligned to RK_TABLE_ALIGNMENT */
    uint64_t size, stride;
} rk_shader_table;

/* Up to `depth`, this matches Direct3D 12's byte for byte. */
typedef struct rk_dispatch_desc {
    struct {
        const void *record; /* aligned to RK_TABLE_ALIGNMENT */
        uint64_t size;
    } ray_generation;
    rk_shader_table miss, hit_groups, callables;
    uint32_t width, height, depth;

    const char *root_signature; /* the global one. NULL: the only one that the pipeline has */
    const void *arguments;      /* in host memory, laid out by that signature */
    uint64_t arguments_size;
} rk_dispatch_desc;

/* Runs the ray generation shader for each index, and returns when all have ended. A fault, such as
 * RK_TABLE_RANGE, names its invocation and leaves others unfinished. For a GPU the tables may be in host or
 * device memory, but what shaders reach through pointers must be in memory that it can see. */
RK_API rk_status rk_dispatch_rays(rk_context *ctx, const rk_state_object *pipeline,
                                  const rk_dispatch_desc *desc);

/* Sets *size to the bytes needed and, unless `data` is NULL, writes them: code, and no source. */
RK_API rk_status rk_state_object_serialize(const rk_state_object *pipeline, void *data, uint64_t capacity,
                                           uint32_t *size);

/* Needs no compiler, and keeps no reference to `data`. `root_signature` is the global one, and `flags` is 0.
 * The data is a program: load only what you would load as a shared library. */
RK_API rk_status rk_state_object_deserialize(rk_context *ctx, const void *data, uint32_t size,
                                             const char *root_signature, uint32_t flags,
                                             rk_state_object **out);

typedef enum rk_export_kind {
    RK_EXPORT_RAY_GENERATION = 0,
    RK_EXPORT_MISS = 1,
    RK_EXPORT_CALLABLE = 2,
    RK_EXPORT_CLOSEST_HIT = 3,
    RK_EXPORT_ANY_HIT = 4,
    RK_EXPORT_INTERSECTION = 5,
    RK_EXPORT_TRIANGLE_GROUP = 6,
    RK_EXPORT_PROCEDURAL_GROUP = 7
} rk_export_kind;

typedef struct rk_export_info {
    char name[RK_MAX_EXPORT_NAME + 1];
    rk_export_kind kind;
    uint8_t identifier[RK_IDENTIFIER_SIZE]; /* zeros if it has none */
    uint32_t local_arguments_size;
} rk_export_info;

typedef struct rk_pipeline_info {
    uint32_t interface_version; /* that it was compiled for */
    uint32_t export_count;
    rk_shader_config shader_config;
    rk_pipeline_config pipeline_config;
    char root_signature[1024];
    const char *processor;      /* "x86-64" or "aarch64"; NULL without CPU code */
    uint32_t cuda_architecture; /* 0 without GPU code. Other GPUs compile its PTX as it loads */
    uint32_t cpu_stack_size, cuda_stack_size;
    uint64_t cpu_code_size, cuda_code_size;
} rk_pipeline_info;

/* Checks serialized data and describes it and its first `capacity` exports, in the order of their
 * declaration. It never loads the code, so any bytes are safe to give. */
RK_API rk_status rk_state_object_inspect(rk_context *ctx, const void *data, uint32_t size,
                                         rk_pipeline_info *info, rk_export_info *exports, uint32_t capacity);

/* Such as "closest hit". */
RK_API const char *rk_export_kind_name(rk_export_kind kind);

#ifdef __cplusplus
}
#endif
#endif
