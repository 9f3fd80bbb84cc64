/* The inner loops of builds and updates. kernels.inl has them once, and each instruction set builds it. */
#ifndef RK_BUILD_KERNELS_H
#define RK_BUILD_KERNELS_H

#include "build/morton.h"

/* A structure that is being updated. */
typedef struct rk_refit {
    rk_accel *accel;
    rk_mesh_list meshes;
    const rk_piece *instances; /* a TLAS's, in input order */
    rk_piece *node_boxes;
} rk_refit;

struct rk_build_kernels {
    /* Checks one chunk of primitives, makes its pieces, and writes its words of inactive bits. */
    rk_status (*gather)(const rk_tree *tree, uint32_t chunk, uint64_t *inactive_bits, rk_gathered *out);

    /* Returns the skew of an instance that has a BLAS. If that is 0, the instance may be bad, singular or
     * empty, and the outputs hold nothing. */
    float (*encode_usual_instance)(const rk_instance *instance, uint32_t index, rk_instance_record *record,
                                   rk_piece *piece);

    rk_box (*find_bounds)(const rk_piece *pieces, uint32_t count);

    /* False if no plane parts the pieces. Otherwise partition will leave some on each side. */
    bool (*find_plane)(const rk_tree *tree, const rk_piece *pieces, uint32_t count, rk_plane *plane);

    /* Puts the pieces on the left first, and returns their count. */
    uint32_t (*partition)(rk_piece *pieces, uint32_t count, const rk_plane *plane);

    /* Splits a span of at least two pieces on this thread. It may cut pieces, unless it is to split evenly.
     */
    void (*split_span)(const rk_tree *tree, rk_span span, bool evenly, rk_span sides[2]);

    /* Returns the link to the subtree, whose records overwrite the span's pieces. */
    uint32_t (*grow_subtree)(rk_tree *tree, rk_span span, uint32_t worker);

    /* From a sample of the triangles of some entries, or of all of the input if that is NULL. */
    rk_key_frame (*fit_frame)(const rk_tree *tree, const uint64_t *entries, uint32_t count);

    /* Like gather, but makes entries. Only `out`'s counts are set. */
    rk_status (*key_chunk)(const rk_tree *tree, const rk_key_frame *frame, uint32_t chunk,
                           uint64_t *inactive_bits, rk_gathered *out);

    void (*rekey)(const rk_tree *tree, const rk_key_frame *frame, uint64_t *entries, uint32_t count);

    /* Returns the link to the subtree over a span of entries. */
    uint32_t (*grow_sorted_subtree)(rk_tree *tree, rk_span span, uint32_t worker);

    /* Moves subtrees about among the largest `room`, with an rk_movable and 8 bytes of the workspace for
     * each. */
    rk_status (*reinsert)(rk_tree *tree, uint32_t room, uint32_t passes);

    /* Fills in a branch, given its children. */
    void (*join)(const rk_tree *tree, rk_branch *branch, uint32_t left, uint32_t right);

    /* Makes the node for a subtree that may take `levels` levels of them. Its children are left as links, or
     * RK_NONE. */
    rk_node_share (*make_node)(const rk_tree *tree, uint32_t link, uint32_t levels, rk_node *node);

    /* Refits nodes [first, end) and their leaves, once the nodes below them are done. */
    void (*refit_nodes)(const rk_refit *refit, uint32_t first, uint32_t end);

    /* For primitives [first, end) of a mesh: their part of its index hash, and their highest index. */
    uint64_t (*hash_indices)(const rk_mesh_view *mesh, uint32_t first, uint32_t end, uint32_t *highest);

    /* Whether vertices [first, end) all lie within RK_MAX_COORDINATE. */
    bool (*vertices_are_usable)(const rk_mesh_view *mesh, uint32_t first, uint32_t end);
};

extern const rk_build_kernels rk_build_kernels_portable, rk_build_kernels_avx2, rk_build_kernels_avx512;

#endif
