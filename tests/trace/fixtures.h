/* Small scenes whose right answers can be worked out by hand. */
#ifndef TESTS_TRACE_FIXTURES_H
#define TESTS_TRACE_FIXTURES_H

#include "trace/paths.h"

#include <math.h>

/* Meets a sheet at height z at t = 5 - z, u = v = 0.25, from the front. */
#define DOWNWARD_RAY ((rk_ray){{1, 1, 5}, 0, {0, 0, -1}, INFINITY})

/* Triangles (0, 0, z), (4, 0, z), (0, 4, z), with z = top - i * step. */
test_mesh sheets(uint32_t count, float top, float step);

/* [0, 2] on each axis, as 12 triangles that face outwards. */
test_mesh cube(void);

/* world_of, built. */
test_world built_world(test_mesh mesh, uint32_t build_flags);

/* The closest hit, once every path has agreed on it. */
rk_hit agreed_hit(const test_world *world, rk_ray ray, const rk_trace_options *options);

#endif
