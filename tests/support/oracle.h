/* What rays should hit, found by brute force. The rules here are read from the DXR specification, and share
 * no code with the library's. */
#ifndef TESTS_SUPPORT_ORACLE_H
#define TESTS_SUPPORT_ORACLE_H

#include "support/world.h"

/* Every hit, in order, by the library's triangle test with no tree, to compare to the bit. It obeys the
 * options' flags, masks, ignored ids and callbacks, for the ray at `index` of a call. Returns how many there
 * are, and keeps the first `room`. */
uint32_t hits_without_tree(const test_world *world, const rk_ray *ray, size_t index,
                           const rk_trace_options *options, rk_hit *hits, uint32_t room);
rk_hit closest_without_tree(const test_world *world, const rk_ray *ray, size_t index,
                            const rk_trace_options *options);

/* Fails unless a closest hit, traced with no options, agrees with float64 geometry within rounding. */
void check_against_float64(const test_world *world, const rk_ray *ray, const rk_hit *hit);

/* Fails unless the two are the same to the bit. */
void check_same_hit(const rk_hit *got, const rk_hit *expected, size_t ray);

/* The intersection callback for the spheres in a test_world, which is its `user`. */
bool intersect_sphere(void *user, rk_candidate *candidate);

/* A filter that passes about half of all hits, by their ray, ids and barycentrics. */
rk_verdict filter_half(void *user, const rk_candidate *candidate);

#endif
