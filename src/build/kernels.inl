/* Every inner loop. They round alike for any instruction set: each lane's arithmetic is written out, and
 * lanes are combined only by minimum and maximum. */
#include "build/kernels.h"
#include "build/vector.h"

#include "build/binning.inl"
#include "build/collapse.inl"
#include "build/gather.inl"
#include "build/instances.inl"
#include "build/leaf_encoder.inl"
#include "build/refit.inl"
#include "build/reinsert.inl"
#include "build/spatial.inl"

#include "build/grower.inl"
#include "build/morton_keys.inl"

#include "build/morton_subtree.inl"
#include "build/subtree.inl"

const rk_build_kernels RK_BUILD_KERNELS = {.gather = gather,
                                           .encode_usual_instance = encode_usual_instance,
                                           .find_bounds = find_bounds,
                                           .find_plane = find_plane,
                                           .partition = partition,
                                           .grow_subtree = grow_subtree,
                                           .fit_frame = fit_frame,
                                           .key_chunk = key_chunk,
                                           .rekey = rekey,
                                           .grow_sorted_subtree = grow_sorted_subtree,
                                           .split_span = split_span,
                                           .reinsert = reinsert,
                                           .join = join,
                                           .make_node = make_node,
                                           .refit_nodes = refit_nodes,
                                           .hash_indices = hash_indices,
                                           .vertices_are_usable = vertices_are_usable};
