/* The bytes of a structure, as docs/format.md specifies them. C and CUDA share every header in this folder.
 *
 *   BLAS: header | empty leaf | nodes | leaves | slack | geometry records | data for updates
 *   TLAS: header | empty leaf | nodes | instance records | matrices | BLAS bounds | (BLAS table)
 *
 * Nodes lie in breadth-first order, and a BLAS's leaves in the order in which the nodes refer to them. So one
 * forward scan verifies a tree, and a backward one refits it. */
#ifndef RK_FORMAT_LAYOUT_H
#define RK_FORMAT_LAYOUT_H

#include "base/compiler.h"
#include "raykiln/build.h"

enum {
    RK_ACCEL_MAGIC = 0x53414B52, /* "RKAS" */
    RK_FORMAT_VERSION = 1,
    RK_EMPTY_LEAF_AT = 192, /* 64 zero bytes: a leaf with no triangles, or an instance that no ray sees */
    RK_ROOT_AT = 256,
    RK_LEAF_SLACK = 64, /* zero bytes after the last leaf, which vector loads may reach */
    RK_NODE_SLOTS = 8,
    RK_MAX_BLAS_DEPTH = 20, /* in levels of nodes */
    RK_MAX_TLAS_DEPTH = 14,
    RK_SPLIT_BUDGET_DIVISOR = 4 /* leaves hold at most active_count / 4 extra copies of split triangles */
};

enum { RK_KIND_INSTANCES = 0, RK_KIND_TRIANGLES = 1, RK_KIND_BOXES = 2 };

/* A reader refuses bits that it does not know. Later kinds of primitive get theirs here. */
enum { RK_FEATURE_SUB_BOXES = 1, RK_FEATURE_UPDATE_DATA = 2, RK_KNOWN_FEATURES = 3 };

struct rk_accel {
    uint32_t magic;
    uint16_t version;
    uint8_t kind;
    uint8_t depth; /* levels of nodes: at least 1 */
    uint32_t features;
    uint32_t build_flags; /* never RK_BUILD_PERFORM_UPDATE */
    rk_box bounds;        /* exactly those of the contents; rk_empty_box() if there are none */
    float reach;          /* the largest magnitude in bounds, or 0 */
    float skew;           /* TLAS: the largest of its instances' (see instance.h); BLAS: 0 */
    uint32_t item_count;  /* primitives or instances, inactive ones included */
    uint32_t table_count; /* geometries, or entries in the BLAS table */
    uint64_t tables_at;   /* the geometry records, or the matrices; aligned to 16 */

    uint64_t leaves_at;    /* the end of the nodes, aligned to 64 */
    int64_t blas_table_at; /* TLAS: `size`, or negative in serialized data; BLAS: 0 */
    double origin[3];      /* TLAS: the place in the world of its (0, 0, 0); BLAS: zeros */
    uint32_t active_count;
    uint32_t node_count;
    uint32_t leaf_count; /* leaves, or instances in the tree */
    uint32_t reserved0;
    uint64_t size; /* without the BLAS table; a multiple of 16 */

    uint64_t capacity; /* what RK_POSTBUILD_CURRENT_SIZE gives */
    uint64_t checksum; /* in serialized data; 0 from a build or a copy */
    uint8_t reserved1[48];
};

/* Eight boxes on a grid. A plane lies at origin[axis] + q * cell size; boxes.h says how they are rounded. */
typedef struct rk_box_grid {
    float origin[3];
    uint32_t cells;                 /* 10 bits an axis: bits 21 to 30 of the cell size, a float */
    uint8_t q[3][2][RK_NODE_SLOTS]; /* axis, low or high, slot. An unused slot has 255 and 0 */
} rk_box_grid;

/* Slot s should hold the child that lies towards corner s (bit k set: the high side of axis k), since GPUs
 * visit slots in an order given by the ray's signs. Hits do not depend on it. */
typedef struct rk_node {
    rk_box_grid boxes;
    uint32_t child[RK_NODE_SLOTS]; /* references. An unused slot has RK_EMPTY_REF */
} rk_node;

/* A reference is a byte offset divided by 8, plus 1 for a leaf or an instance. It reaches 32 GiB. */
enum { RK_REF_LEAF = 1, RK_ROOT_REF = RK_ROOT_AT / 8, RK_EMPTY_REF = RK_EMPTY_LEAF_AT / 8 + RK_REF_LEAF };
#define RK_MAX_TREE_BYTES (UINT64_C(1) << 35)

/* Up to 16 triangles over up to 16 vertices, aligned to 16. leaf.h reads what follows it. With
 * RK_FEATURE_SUB_BOXES an rk_box_grid comes first, whose slot i bounds triangles 2i and 2i + 1.
 * A procedural box is stored as the triangle (min, max, max). */
typedef struct rk_leaf {
    uint32_t id_base;  /* at most the least id; plus RK_LEAF_HAS_SPLITS */
    uint8_t row_at[3]; /* where the x, y and z rows start, in bytes from the leaf */
    uint8_t count;
    uint8_t width[3]; /* bits for each coordinate: 0 to 26, 28 or 32, so that 4 bytes hold any field */
    uint8_t id_bits;  /* for each id, beyond the 4 in its triangle's word: 0 to 25 */
    uint32_t base[3]; /* a coordinate's bits are base + field, modulo 2^32 */
} rk_leaf;

enum { RK_LEAF_TRIANGLES = 16, RK_LEAF_VERTICES = 16 };
#define RK_LEAF_HAS_SPLITS 0x80000000u /* some triangle here is in another leaf too */

/* A primitive's id counts through all of a BLAS's geometries, so ids order as (geometry, primitive) do. */
typedef struct rk_geometry_record {
    uint32_t first_id;
    uint32_t flags;
} rk_geometry_record;

/* One for each instance, in input order. The rest of its transform is among the matrices. */
typedef struct rk_instance_record {
    float inverse[3][3]; /* zeros if there is none */
    float translation[3];
    uint32_t id_and_mask, hit_group_and_flags; /* as in rk_instance */
    uint32_t entry;                            /* in the BLAS table; RK_NONE if inactive */
    uint32_t visible;                          /* the mask; 0 if inactive, singular or of an empty BLAS */
} rk_instance_record;

typedef struct rk_matrix {
    float m[3][3];
} rk_matrix;

/* An entry of the BLAS table is an address, 0, or (in scene files only) 1 + a signed offset from the TLAS. */
enum { RK_ENTRY_IS_OFFSET = 1 };

RK_SHARED const void *rk_bytes_at(const void *base, uint64_t offset)
{
    return (const char *)base + offset;
}

RK_SHARED const rk_node *rk_node_at(const rk_accel *accel, uint64_t ref)
{
    return (const rk_node *)rk_bytes_at(accel, 8 * ref);
}

RK_SHARED const rk_leaf *rk_leaf_at(const rk_accel *blas, uint64_t ref)
{
    return (const rk_leaf *)rk_bytes_at(blas, 8 * (ref - RK_REF_LEAF));
}

RK_SHARED const rk_instance_record *rk_instance_at(const rk_accel *tlas, uint64_t ref)
{
    return (const rk_instance_record *)rk_bytes_at(tlas, 8 * (ref - RK_REF_LEAF));
}

RK_SHARED const rk_node *rk_nodes(const rk_accel *accel)
{
    return rk_node_at(accel, RK_ROOT_REF);
}

RK_SHARED const rk_geometry_record *rk_geometry_records(const rk_accel *blas)
{
    return (const rk_geometry_record *)rk_bytes_at(blas, blas->tables_at);
}

RK_SHARED const rk_instance_record *rk_instance_records(const rk_accel *tlas)
{
    return (const rk_instance_record *)rk_bytes_at(tlas, tlas->leaves_at);
}

RK_SHARED const rk_matrix *rk_instance_matrices(const rk_accel *tlas)
{
    return (const rk_matrix *)rk_bytes_at(tlas, tlas->tables_at);
}

/* For each entry, the bounds that its BLAS had when the TLAS was built or updated. */
RK_SHARED const rk_box *rk_blas_bounds(const rk_accel *tlas)
{
    return (const rk_box *)(rk_instance_matrices(tlas) + tlas->item_count);
}

RK_SHARED const uint64_t *rk_blas_table(const rk_accel *tlas)
{
    return (const uint64_t *)((const char *)tlas + tlas->blas_table_at);
}

RK_SHARED const rk_accel *rk_blas_of_entry(const rk_accel *tlas, uint32_t entry)
{
    uint64_t value = rk_blas_table(tlas)[entry];
    return (const rk_accel *)(value & RK_ENTRY_IS_OFFSET ? (uintptr_t)tlas + value - 1 : value);
}

/* The bytes that a live structure takes, with its BLAS table. */
RK_SHARED uint64_t rk_used_size(const rk_accel *accel)
{
    return accel->size + (accel->kind == RK_KIND_INSTANCES ? 8 * (uint64_t)accel->table_count : 0);
}

/* The last geometry that starts at or before `id`, which passes over empty ones. */
RK_SHARED uint32_t rk_geometry_of(const rk_accel *blas, uint32_t id)
{
    const rk_geometry_record *records = rk_geometry_records(blas);
    uint32_t first = 0;
    for (uint32_t left = blas->table_count; left > 1; left -= left / 2)
        first += records[first + left / 2].first_id <= id ? left / 2 : 0;
    return first;
}

#endif
