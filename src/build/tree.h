/* The binary tree that a build makes in its scratch memory, and then collapses into 8-wide nodes.
 *
 * Its records lie in one arena, which starts as the array of pieces. A record goes over pieces that are
 * already in the tree when there is room, and otherwise after them all. Where it lies affects nothing.
 * A tree that sorts has no pieces, so its arena starts empty.
 * Every record starts with a box whose minimum is negated, so that the union of two is one vector maximum. */
#ifndef RK_BUILD_TREE_H
#define RK_BUILD_TREE_H

#include "build/job.h"

#include <stdatomic.h>

typedef enum rk_quality { RK_QUALITY_FAST, RK_QUALITY_DEFAULT, RK_QUALITY_BEST } rk_quality;

/* What the tree is built over: an instance, a box, a triangle, or two consecutive ones that share an edge. */
typedef struct rk_piece {
    _Alignas(32) float negated_min[3];
    uint32_t id;
    float max[3];
    uint32_t flags;
} rk_piece;

/* A piece has four vertices: those of its first triangle, and one more. Corner c of a pair's second triangle
 * is the one whose number has bit c of the LOW field as its low bit, and bit c of the HIGH field as its high.
 */
enum {
    RK_PIECE_PAIR = 1,  /* holds id + 1 too */
    RK_PIECE_SPLIT = 2, /* the box covers only part, and other pieces have the rest */
    RK_PIECE_LOW_SHIFT = 2,
    RK_PIECE_HIGH_SHIFT = 5
};

/* A leaf. In a BLAS its bytes follow, sub-boxes first. */
typedef struct rk_twig {
    _Alignas(32) float negated_min[3];
    uint32_t size;
    float max[3];
    uint32_t instance;
} rk_twig;

typedef struct rk_branch {
    _Alignas(32) float negated_min[3];
    uint32_t left;
    float max[3];
    uint32_t right;
    uint32_t plan[7]; /* collapse.inl */
    uint32_t height;  /* in levels of branches */
} rk_branch;

/* A link is a record's offset in the arena divided by 16, plus 1 for a twig. */
enum { RK_LINK_TWIG = 1 };

enum {
    RK_PIECES_THAT_FIT = 4, /* in a leaf, whatever they are */
    RK_LEVELS_PER_NODE = 3, /* a node can always take in this many levels of branches */
    RK_ARENA_BLOCK = 4096,
    RK_LARGEST_RECORD = 480,
    RK_LARGE_CLUSTER = 128, /* in pieces (cluster.inl) */
    RK_CLUSTER_BYTES_PER_PIECE = 160
};

/* A node of the top of the tree, while subtrees are moved about in it. */
typedef struct rk_movable {
    _Alignas(32) float negated_min[3];
    uint32_t left; /* RK_NONE for a subtree that moves as one */
    float max[3];
    uint32_t right;
    uint32_t parent, link, height;
    float area;
} rk_movable;

typedef struct rk_arena_space {
    char *next, *end;
} rk_arena_space;

typedef struct rk_worker_space {
    _Alignas(64) rk_arena_space space;
} rk_worker_space;

typedef struct rk_tree {
    const rk_build_job *job;
    rk_mesh_list meshes;
    rk_quality quality;
    bool updatable, sub_boxes;
    bool sorts; /* it is built over entries (morton.h), and has no pieces */
    uint32_t max_height;
    float unit_area; /* of a typical primitive's box */
    float record_cost,
        cut_cost; /* the area that one more node or leaf, or cut, must save to be worth its memory */
    rk_box bounds;
    rk_piece *pieces; /* the start of the arena */
    uint64_t *entries[2];
    struct rk_digit_counts *digit_counts; /* two for each worker */
    uint32_t piece_count, spare_count, active_count;
    struct rk_gathered *chunks;
    uint32_t root; /* RK_NONE if there are no pieces */

    rk_worker_space *workers;
    char (*large_clusters)[RK_LARGE_CLUSTER * RK_CLUSTER_BYTES_PER_PIECE]; /* one for each worker, or NULL */
    void *workspace; /* for one step of the build at a time */
    _Alignas(64) _Atomic uint64_t arena_used;
} rk_tree;

/* How far some entries (morton.h) have been sorted. */
typedef struct rk_key_order {
    uint8_t lowest_bit;    /* they are in order from this bit up */
    uint8_t buffer : 1;    /* which of the tree's holds them */
    uint8_t all_alike : 1; /* no key tells them apart */
} rk_key_order;

/* Pieces or entries that will be one subtree, below `depth` branches. */
typedef struct rk_span {
    uint32_t first, count;
    uint32_t spare; /* free places after them, for the parts of cut pieces */
    uint16_t depth;
    rk_key_order order;
} rk_span;

/* A piece is on its left if (min + max - start) * scale < bin on the axis. */
typedef struct rk_plane {
    uint32_t axis;
    float start, scale, bin;
} rk_plane;

RK_INLINE void *rk_record_at(const rk_tree *tree, uint32_t link)
{
    return (char *)tree->pieces + 16 * (uint64_t)(link & ~(uint32_t)RK_LINK_TWIG);
}

/* A branch may lie across two cache lines. */
RK_INLINE void rk_prefetch_record(const rk_tree *tree, uint32_t link)
{
    __builtin_prefetch(rk_record_at(tree, link));
    __builtin_prefetch((const char *)rk_record_at(tree, link) + 32);
}

RK_INLINE uint32_t rk_link_to(const rk_tree *tree, const void *record)
{
    return (uint32_t)(((const char *)record - (const char *)tree->pieces) / 16);
}

RK_INLINE uint32_t rk_height_of(const rk_tree *tree, uint32_t link)
{
    return link & RK_LINK_TWIG ? 0 : ((const rk_branch *)rk_record_at(tree, link))->height;
}

/* The worker's own space, with room for at least `size` bytes. */
RK_INLINE rk_arena_space *rk_worker_room(rk_tree *tree, uint32_t worker, uint32_t size)
{
    rk_arena_space *space = &tree->workers[worker].space;
    if (space->end - space->next < size) {
        space->next = (char *)tree->pieces + atomic_fetch_add(&tree->arena_used, RK_ARENA_BLOCK);
        space->end = space->next + RK_ARENA_BLOCK;
    }
    return space;
}

/* `size` is a multiple of 32. */
RK_INLINE void *rk_take_from(rk_arena_space *space, uint32_t size)
{
    space->next += size;
    return space->next - size;
}

RK_INLINE rk_span rk_left_span(rk_span span, uint32_t left_count)
{
    return (rk_span){span.first, left_count, 0, span.depth + 1, span.order};
}

RK_INLINE rk_span rk_right_span(rk_span span, uint32_t left_count)
{
    return (rk_span){span.first + left_count, span.count - left_count, 0, span.depth + 1, span.order};
}

/* The most leaves that some subtrees may have for these primitives in all. */
RK_INLINE uint32_t rk_leaves_allowed(uint32_t primitives, uint32_t subtrees)
{
    return primitives / 3 + 2 * subtrees;
}

RK_INLINE rk_piece rk_make_piece(const rk_box *box, uint32_t id, uint32_t flags)
{
    return (rk_piece){
        {-box->min[0], -box->min[1], -box->min[2]}, id, {box->max[0], box->max[1], box->max[2]}, flags};
}

/* The box of any record, with no negative zero. */
RK_INLINE rk_box rk_record_box(const void *record)
{
    const float *values = record;
    return (rk_box){{0 - values[0], 0 - values[1], 0 - values[2]},
                    {0 + values[4], 0 + values[5], 0 + values[6]}};
}

RK_INLINE float rk_half_area(const rk_box *box)
{
    float x = box->max[0] - box->min[0], y = box->max[1] - box->min[1], z = box->max[2] - box->min[2];
    return x * y + (x + y) * z;
}

/* For about the geometric mean of some areas, since a float's bits grow as its logarithm does. The bounds of
 * a scene say little: cameras stand among its detail, however far its backdrop is. */
typedef struct rk_area_sample {
    uint64_t total_bits, count;
} rk_area_sample;

RK_INLINE void rk_sample_area(rk_area_sample *sample, float area)
{
    sample->total_bits += rk_float_bits(area + 0.0f);
    sample->count += area != 0;
}

RK_INLINE float rk_typical_area(rk_area_sample sample)
{
    return sample.count ? rk_bits_float((uint32_t)(sample.total_bits / sample.count)) : FLT_MIN;
}

/* Whether only even splits can still keep the tree within its height. */
RK_INLINE bool rk_must_halve(const rk_tree *tree, uint32_t count, uint32_t depth)
{
    uint32_t levels_below = tree->max_height - depth - 1;
    return levels_below < 32 && count > 1u << levels_below;
}

/* An even split that wastes no room in a leaf. */
RK_INLINE uint32_t rk_even_share(uint32_t count)
{
    return count <= RK_PIECES_THAT_FIT ? count / 2
                                       : (uint32_t)rk_align_up((count + 1) / 2, RK_PIECES_THAT_FIT);
}

/* Puts the rk_even_share of the pieces that lie lowest on their widest axis first, and returns it. */
uint32_t rk_halve_pieces(rk_piece *pieces, uint32_t count);

/* The most that a build of this shape makes, whatever its data. */
typedef struct rk_tree_limits {
    uint32_t pieces, leaves, nodes;
    uint64_t leaf_bytes;
    uint64_t overflow_bytes; /* of the records that lie after the pieces */
} rk_tree_limits;

rk_tree_limits rk_limit_tree(const rk_build_shape *shape);

/* Fills in all of a tree but its meshes, bounds and pieces, and gives it its scratch memory. */
void rk_carve_tree(rk_tree *tree, const rk_build_shape *shape, uintptr_t *scratch);

/* What a chunk of the inputs came to. Its pieces are at the start of its own part of the array. */
typedef struct rk_gathered {
    rk_box bounds;
    uint32_t piece_count, active_count;
} rk_gathered;

/* Builds the tree over tree->chunks. */
rk_status rk_grow_tree(rk_tree *tree);

/* What lies directly below a node. */
typedef struct rk_node_share {
    uint32_t nodes, leaves;
    uint32_t leaf_size; /* in units of 16 bytes */
} rk_node_share;

/* Collapses the tree into `nodes`, and starts a header, whose tables_at is left at the end of the leaves. */
rk_status rk_make_nodes(const rk_tree *tree, rk_accel *header, rk_node *nodes);

/* Writes those nodes, which may be in their place already, and a BLAS's leaves and slack. The result is no
 * structure until rk_write_header. */
rk_status rk_write_tree(const rk_tree *tree, const rk_accel *header, rk_node *nodes, char *result);

/* Sets its size from the end of its tables, and pads them. */
void rk_write_header(rk_accel *header, uint64_t end, char *result);

#endif
