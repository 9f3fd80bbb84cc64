/* Checks of what a build promises and the verifier cannot know, made through the format's own readers. */
#ifndef TESTS_BUILD_INSPECT_H
#define TESTS_BUILD_INSPECT_H

#include "fixture.h"

/* The BLAS holds exactly the active ones of these triangles, to the bit, inside every box above them. A box
 * is (min, max, max), and NaN in the first x marks an inactive one. Returns the number of extra, split
 * copies. */
uint32_t check_blas_holds(const rk_accel *blas, const rk_triangle *expected);

/* The same, for geometries in packed float32 or of packed boxes. */
uint32_t check_blas_matches(const rk_accel *blas, const rk_build_inputs *inputs);

/* Each active instance is in the tree once, inside every box above it, and has its own record and entry. */
void check_tlas_matches(const rk_accel *tlas, const rk_instance *instances);

#endif
