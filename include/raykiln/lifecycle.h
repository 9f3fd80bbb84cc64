/* What happens to a structure after its build: sizes, copies, serialization and loading.
 * Structs and numbers match Direct3D 12's. No call changes its source, so threads may share one. */
#ifndef RAYKILN_LIFECYCLE_H
#define RAYKILN_LIFECYCLE_H

#include "build.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RK_COPY_CLONE = 0,
    RK_COPY_COMPACT = 1,
    RK_COPY_DECODE_FOR_TOOLS = 2,
    RK_COPY_SERIALIZE = 3,
    RK_COPY_DESERIALIZE = 4
};

/* The first 32 bytes of serialized data. */
typedef struct rk_identifier {
    uint8_t producer[16], version[16];
} rk_identifier;

/* Followed by pointer_count BLAS addresses of 8 bytes, which the caller patches before loading. */
typedef struct rk_serialized_header {
    rk_identifier identifier;
    uint64_t serialized_size, deserialized_size;
    uint32_t pointer_count, list_kind;
} rk_serialized_header;

/* Starts the output of RK_COPY_DECODE_FOR_TOOLS. `count` rk_instances or rk_geometries follow. */
typedef struct rk_tools_header {
    uint32_t type, count;
} rk_tools_header;

enum { RK_DATA_STRUCTURE = 0 };
typedef enum rk_compatibility {
    RK_COMPATIBLE = 0,
    RK_COMPATIBILITY_UNSUPPORTED_TYPE = 1,
    RK_COMPATIBILITY_UNRECOGNIZED = 2,
    RK_COMPATIBILITY_INCOMPATIBLE_VERSION = 3,
    RK_COMPATIBILITY_INCOMPATIBLE_TYPE = 4
} rk_compatibility;

/* Writes `count` consecutive records of one RK_POSTBUILD_ kind to `output`, which is aligned to 8. */
RK_API rk_status rk_emit_postbuild_info(rk_context *ctx, uint32_t kind, const rk_accel *const *sources,
                                        size_t count, rk_buffer output);

/* Both ends are aligned to RK_ALIGNMENT and apart. The source is a structure, which knows its own size, or
 * for RK_COPY_DESERIALIZE `source_size` bytes of serialized data, which are verified. */
RK_API rk_status rk_copy(rk_context *ctx, rk_buffer destination, const void *source, uint64_t source_size,
                         uint32_t mode);

/* Whether this library reads data that starts with `identifier`. */
RK_API rk_compatibility rk_check_compatibility(uint32_t data_type, const rk_identifier *identifier);

/* Verifies serialized data and returns the structure inside it, with no byte copied or written. The
 * structure lasts while the data does, unchanged. Patch a TLAS's addresses first. */
RK_API rk_status rk_deserialize_in_place(rk_context *ctx, const void *data, uint64_t size,
                                         const rk_accel **out);

/* RK_MISSING_BLAS or RK_STALE if a BLAS of this TLAS is not there, or has changed its bounds since the TLAS
 * was built or updated. Reads the start of each BLAS, so every address must be readable. */
RK_API rk_status rk_check_tlas(rk_context *ctx, const rk_accel *tlas);

typedef struct rk_statistics {
    uint32_t type; /* RK_TLAS or RK_BLAS */
    uint32_t build_flags;
    uint32_t depth; /* levels of nodes */
    uint32_t node_count;
    uint32_t leaf_count;               /* for a TLAS, the instances in its tree */
    uint32_t item_count, active_count; /* primitives or instances */
    uint64_t stored_count;             /* in leaves, where a split triangle counts more than once */
    rk_box bounds;
    uint64_t bytes; /* the sum of the next five */
    uint64_t header_bytes, node_bytes, leaf_bytes, sub_box_bytes, table_bytes;
    double sah_cost; /* nodes and leaves that a random ray through the bounds enters, on average */
} rk_statistics;

/* Describes one structure, without those that it refers to. */
RK_API rk_status rk_get_statistics(rk_context *ctx, const rk_accel *accel, rk_statistics *out);

/* The tree cut at `depth`: the boxes of that level, and those of leaves above it. Depth 0 is the bounds.
 * Sets *count to how many there are, and writes the first `capacity`; with 0, `boxes` may be NULL. */
RK_API rk_status rk_get_tree_boxes(rk_context *ctx, const rk_accel *accel, uint32_t depth, rk_box *boxes,
                                   size_t capacity, size_t *count);

#ifdef __cplusplus
}
#endif
#endif
