/* One dispatch as a back end gets it, its arguments checked; and the faults that its shaders can raise. */
#ifndef RK_PIPELINE_DISPATCH_H
#define RK_PIPELINE_DISPATCH_H

#include "base/compiler.h"
#include "raykiln/shader_interface.h"

/* A shader's place in a group. Ray generation, miss, callable and closest-hit shaders take the first. */
enum { RK_ROLE_MAIN, RK_ROLE_ANY_HIT, RK_ROLE_INTERSECTION, RK_ROLES };

typedef struct rk_callee {
    rk_shader_entry entry; /* NULL if there is none */
    uint32_t frame_size, payload_size;
} rk_callee;

/* What an identifier stands for. */
typedef struct rk_group {
    uint64_t identifier[4];
    uint64_t signature;
    uint32_t kind, record_size;
    rk_callee shaders[RK_ROLES];
} rk_group;

/* The first three are also the rk_export_kind of their records. */
enum { RK_TABLE_RAY_GENERATION, RK_TABLE_MISS, RK_TABLE_CALLABLES, RK_TABLE_HIT_GROUPS, RK_TABLES };

typedef struct rk_dispatch {
    uint64_t globals[RK_MAX_GLOBAL_ARGUMENTS / 8];
    rk_shader_table tables[RK_TABLES];
    const rk_group *groups; /* a hash table, whose vacant slots are zeros */
    uint32_t group_mask;
    uint32_t stack_size;
    uint64_t signature;
    rk_shader_config shader_config;
    rk_pipeline_config pipeline_config;
    uint32_t size[3];
    bool has_any_hit;
} rk_dispatch;

/* faults.c has the status and words for each, and says what its value is. */
typedef enum rk_shader_fault_kind {
    RK_MISUSE_OUTSIDE_TABLE, /* these four add a table's number */
    RK_MISUSE_IDENTIFIER = RK_MISUSE_OUTSIDE_TABLE + RK_TABLES,
    RK_MISUSE_STRIDE = RK_MISUSE_IDENTIFIER + RK_TABLES,
    RK_MISUSE_SIGNATURE = RK_MISUSE_STRIDE + RK_TABLES,
    RK_MISUSE_GROUP_TYPE = RK_MISUSE_SIGNATURE + RK_TABLES,
    RK_MISUSE_DEPTH,
    RK_MISUSE_STACK,
    RK_MISUSE_LONG_PAYLOAD,
    RK_MISUSE_SHORT_PAYLOAD,
    RK_MISUSE_LONG_ATTRIBUTES,
    RK_MISUSE_HIT_KIND,
    RK_MISUSE_MAY_NOT_TRACE,
    RK_MISUSE_MAY_NOT_CALL,
    RK_MISUSE_MAY_NOT_REPORT,
    RK_MISUSE_NO_SUCH_VALUE,
    RK_MISUSE_RAY,
    RK_MISUSE_UNKNOWN_FLAGS,
    RK_MISUSE_CONFLICTING_FLAGS,
    RK_MISUSE_MICROMAP_FLAG,
    RK_MISUSE_ROOT,
    RK_MISUSE_QUERY_STATE,
    RK_MISUSE_QUERY_T
} rk_shader_fault_kind;

typedef struct rk_shader_fault {
    uint32_t kind, value;
    uint32_t index[3];
} rk_shader_fault;

const char *rk_table_name(uint32_t table);

/* Sets the message. */
rk_status rk_shader_fault_status(const rk_shader_fault *fault);

/* Invocations run in tiles, so that rays which run alike are traced together. */
typedef struct rk_tiling {
    uint32_t width, height; /* of a tile */
    uint32_t across, down, count;
} rk_tiling;

/* `area` is a power of two. A tile is 8 wide, unless the dispatch is too flat to fill it. */
RK_SHARED rk_tiling rk_tiling_of(const uint32_t size[3], uint32_t area)
{
    uint32_t height = area / 8;
    while (height > size[1])
        height /= 2;
    rk_tiling tiling = {area / height, height, (uint32_t)rk_divide_up(size[0], area / height),
                        (uint32_t)rk_divide_up(size[1], height), 0};
    tiling.count = tiling.across * tiling.down * size[2];
    return tiling;
}

RK_SHARED void rk_tile_corner(const rk_tiling *tiling, uint32_t tile, uint32_t corner[3])
{
    uint32_t row = tile / tiling->across;
    corner[0] = tile % tiling->across * tiling->width;
    corner[1] = row % tiling->down * tiling->height;
    corner[2] = row / tiling->down;
}

/* Shaders are compiled for this many, so that they fit any kernel that they are linked to. */
#define RK_CUDA_SHADER_REGISTERS 64

RK_SHARED bool rk_identifier_is_null(const uint64_t identifier[4])
{
    return !(identifier[0] | identifier[1] | identifier[2] | identifier[3]);
}

/* The slot that has this identifier, or else a vacant one. */
RK_SHARED uint32_t rk_slot_of_identifier(const rk_group *groups, uint32_t mask, const uint64_t identifier[4])
{
    for (uint32_t slot = (uint32_t)identifier[0] & mask;; slot = (slot + 1) & mask) {
        const uint64_t *held = groups[slot].identifier;
        uint64_t difference = (held[0] ^ identifier[0]) | (held[1] ^ identifier[1]) |
                              (held[2] ^ identifier[2]) | (held[3] ^ identifier[3]);
        if (!difference || !groups[slot].record_size)
            return slot;
    }
}

#endif
