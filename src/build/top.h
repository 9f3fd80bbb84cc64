/* Rearranging pieces on all threads, and the top of the tree, which divides the work among them. */
#ifndef RK_BUILD_TOP_H
#define RK_BUILD_TOP_H

#include "build/tree.h"

/* The most subtrees that rk_grow_top hands out for this many pieces or fewer. */
uint32_t rk_most_subtrees(uint32_t pieces);

/* Both calls need this much of tree->workspace. */
uint64_t rk_top_workspace_size(uint32_t pieces);

/* Closes the gaps between the pieces of tree->chunks, which come to tree->piece_count. */
rk_status rk_close_gaps(rk_tree *tree);

/* Builds the tree over its pieces, of which there are some, and sets its root. */
rk_status rk_grow_top(rk_tree *tree);

#endif
