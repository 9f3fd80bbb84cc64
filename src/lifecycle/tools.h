/* Reading a structure back, for tools. */
#ifndef RK_LIFECYCLE_TOOLS_H
#define RK_LIFECYCLE_TOOLS_H

#include "format/layout.h"
#include "raykiln/lifecycle.h"

/* The output of RK_COPY_DECODE_FOR_TOOLS. */
uint64_t rk_decoded_size(const rk_accel *accel);
void rk_decode(const rk_accel *accel, void *destination);

/* What the build or the last update was given. */
rk_instance rk_decode_instance(const rk_accel *tlas, uint32_t index);

rk_statistics rk_measure_structure(const rk_accel *accel);

/* As rk_get_tree_boxes. Returns the count. */
size_t rk_cut_tree(const rk_accel *accel, uint32_t depth, rk_box *boxes, size_t capacity);

#endif
