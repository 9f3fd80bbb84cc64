/* Turning a stretch of a BLAS's tree into symbols and plain bits. */
#ifndef RK_CODEC_MODEL_H
#define RK_CODEC_MODEL_H

#include "codec/kernels.h"

/* A node, in the post-order list of a tree's. */
typedef struct rk_visit {
    uint32_t ref, depth;
} rk_visit;

typedef struct rk_stretch {
    const rk_visit *visits;
    uint32_t node_count, leaf_count;
} rk_stretch;

enum {
    RK_LARGEST_RECORD_CODE = 640, /* bytes, for a leaf or a node, with its symbols */
    RK_MOST_SEEN_BITS = 13
};

typedef struct rk_model {
    rk_chunk_header header; /* all but zstd_size */
    rk_level levels[RK_MAX_BLAS_DEPTH];
    uint8_t *symbol_ends[RK_SYMBOL_KINDS];
    rk_tree_memory tree;
    uint32_t seen[4 << RK_MOST_SEEN_BITS]; /* hash tables of slots: one of vertices, and one for each axis */
    uint8_t *symbols[RK_SYMBOL_KINDS];     /* each with room for RK_MOST_SYMBOLS for each record */
    uint8_t *plain; /* aligned to 4, with RK_LARGEST_RECORD_CODE bytes for each record */
} rk_model;

/* False if the stretch has a leaf that the model would not give back to the bit. */
bool rk_model_stretch(rk_model *model, const rk_accel *blas, rk_stretch stretch, uint32_t form);

#endif
