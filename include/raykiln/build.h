/* Building and updating structures in the caller's memory. The geometry, instance, input, prebuild and
 * post-build structs and all numbers match Direct3D 12's byte for byte, with pointers for its addresses. */
#ifndef RAYKILN_BUILD_H
#define RAYKILN_BUILD_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RK_MAX_GEOMETRIES (1u << 24)
#define RK_MAX_PRIMITIVES (1u << 29)
#define RK_MAX_INSTANCES (1u << 24)
#define RK_MAX_COORDINATE 1152921504606846976.0f /* 2^60, in magnitude, after any transform */

enum { RK_GEOMETRY_TRIANGLES = 0, RK_GEOMETRY_BOXES = 1 };
enum { RK_GEOMETRY_OPAQUE = 1, RK_GEOMETRY_NO_DUPLICATE_ANYHIT = 2 };

/* DXGI's numbers. With XY, z is 0. A fourth component is never read. */
enum {
    RK_VERTEX_FLOAT32_XY = 16,
    RK_VERTEX_FLOAT32_XYZ = 6,
    RK_VERTEX_FLOAT16_XY = 34,
    RK_VERTEX_FLOAT16_XYZ = 10,
    RK_VERTEX_SNORM16_XY = 37,
    RK_VERTEX_SNORM16_XYZ = 13,
    RK_VERTEX_UNORM16_XY = 35,
    RK_VERTEX_UNORM16_XYZ = 11,
    RK_VERTEX_SNORM8_XY = 51,
    RK_VERTEX_SNORM8_XYZ = 31,
    RK_VERTEX_UNORM8_XY = 49,
    RK_VERTEX_UNORM8_XYZ = 28,
    RK_VERTEX_UNORM10_XYZ = 24
};
enum { RK_INDEX_NONE = 0, RK_INDEX_UINT16 = 57, RK_INDEX_UINT32 = 42 };

/* A triangle with NaN in a vertex's x is inactive: it keeps its index and is never hit. */
typedef struct rk_triangles {
    const float *transform; /* NULL, or 3 rows of 4, aligned to 16; applied during the build */
    uint32_t index_format, vertex_format;
    uint32_t index_count, vertex_count;
    const void *indices;
    const void *vertices;
    uint64_t vertex_stride; /* in bytes, and no less than a vertex; only its low 32 bits count */
} rk_triangles;

/* Inactive with NaN in min[0]. */
typedef struct rk_box {
    float min[3], max[3];
} rk_box;

typedef struct rk_boxes {
    uint64_t count;
    const rk_box *boxes; /* aligned to 8, as the stride is */
    uint64_t stride;
} rk_boxes;

typedef struct rk_geometry {
    uint32_t type, flags;
    union {
        rk_triangles triangles;
        rk_boxes boxes;
    };
} rk_geometry;

enum {
    RK_INSTANCE_CULL_DISABLE = 1,
    RK_INSTANCE_FRONT_COUNTERCLOCKWISE = 2,
    RK_INSTANCE_FORCE_OPAQUE = 4,
    RK_INSTANCE_FORCE_NON_OPAQUE = 8
};

/* Lies at an address aligned to 16. */
typedef struct rk_instance {
    float transform[3][4]; /* object to world, with the translation last in each row */
    uint32_t id : 24;
    uint32_t mask : 8; /* seen by rays whose mask shares a bit: 0 hides it, 0xFF is usual */
    uint32_t hit_group : 24;
    uint32_t flags : 8;
    const rk_accel *blas; /* NULL makes it inactive */
} rk_instance;

enum { RK_TLAS = 0, RK_BLAS = 1 };
enum { RK_LAYOUT_ARRAY = 0, RK_LAYOUT_POINTERS = 1 };
enum {
    RK_BUILD_ALLOW_UPDATE = 1,
    RK_BUILD_ALLOW_COMPACTION = 2,
    RK_BUILD_PREFER_FAST_TRACE = 4,  /* the best quality, for baking */
    RK_BUILD_PREFER_FAST_BUILD = 8,  /* the fast quality */
    RK_BUILD_MINIMIZE_MEMORY = 0x10, /* leaves out the boxes inside leaves, which only GPUs read */
    RK_BUILD_PERFORM_UPDATE = 0x20,
    RK_BUILD_ALLOW_DATA_ACCESS = 0x100
};

typedef struct rk_build_inputs {
    uint32_t type; /* RK_TLAS or RK_BLAS */
    uint32_t flags;
    uint32_t count; /* of instances or geometries */
    uint32_t layout;
    union {
        const rk_instance *instances;
        const rk_instance *const *instance_pointers;
        const rk_geometry *geometries;
        const rk_geometry *const *geometry_pointers;
    };
} rk_build_inputs;

typedef struct rk_prebuild_info {
    uint64_t result_size, scratch_size, update_scratch_size;
} rk_prebuild_info;

/* Each kind's record is one uint64_t, apart from rk_serialization_info. */
enum {
    RK_POSTBUILD_COMPACTED_SIZE = 0,
    RK_POSTBUILD_TOOLS = 1,
    RK_POSTBUILD_SERIALIZATION = 2,
    RK_POSTBUILD_CURRENT_SIZE = 3
};

typedef struct rk_serialization_info {
    uint64_t size, pointer_count;
} rk_serialization_info;

typedef struct rk_postbuild_desc {
    void *output; /* aligned to 8 */
    uint32_t kind;
} rk_postbuild_desc;

typedef struct rk_build_desc {
    rk_build_inputs inputs;
    rk_buffer result;       /* the structure will be (const rk_accel *)result.data */
    rk_buffer scratch;      /* free for other uses once the call returns */
    const rk_accel *source; /* with RK_BUILD_PERFORM_UPDATE: result.data, or a structure apart from it */
    const rk_postbuild_desc *postbuild; /* each gets one record; no kind twice */
    uint32_t postbuild_count;
} rk_build_desc;

/* Sizes that suffice for any data of these counts or lower. Reads no vertex, index, box or instance. A
 * typical mesh uses a fifth of the result, and the rest is never touched. RK_LIMIT if the worst case could
 * pass 32 GiB, which takes over 280 million primitives. */
RK_API rk_status rk_get_prebuild_info(rk_context *ctx, const rk_build_inputs *inputs, rk_prebuild_info *out);

/* Builds or updates one structure, on all of the context's threads. The result refers to none of the
 * inputs, apart from a TLAS's BLASes. A call that fails or is cancelled has written nothing to its result. */
RK_API rk_status rk_build(rk_context *ctx, const rk_build_desc *desc);

/* Builds or updates many structures, sharing the threads among them. None may be an input of another, or
 * share its result or scratch memory. Returns the status of the first that failed, and names it: those
 * before it are complete, and each later one is complete or untouched. */
RK_API rk_status rk_build_many(rk_context *ctx, const rk_build_desc *descs, size_t count);

#ifdef __cplusplus
}
#endif
#endif
