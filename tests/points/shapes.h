/* Scenes and points for the tests of point queries. */
#ifndef TESTS_POINTS_SHAPES_H
#define TESTS_POINTS_SHAPES_H

#include "support/world.h"

#include <math.h>

/* A height field over [-1, 1] in x and y, facing up, with craters that enclose a point on five sides. */
float terrain_height(float x, float y);
test_mesh terrain(uint32_t side);

/* Large triangles among tiny ones, which the best build splits. Each is there twice, back to back, and so has
 * no inside. */
test_mesh plates_in_dust(random_source *random);
void check_has_splits(const test_mesh *built);

/* Takes over both. */
test_mesh join_meshes(test_mesh first, test_mesh second);

/* Turns a triangle over with this chance. */
void flip_triangles(random_source *random, test_mesh *mesh, float chance);

/* Makes the triangles that have their first corner within `radius` of a point inactive. */
void cut_hole(test_mesh *mesh, const float centre[3], float radius);

/* Adds an instance of a mesh, which it takes over, to a world that is not yet built and may be zeroed. */
rk_instance *place_mesh(test_world *world, test_mesh mesh, const float transform[3][4]);

/* On, near and up to `reach` from the world's triangles. Release them with free(). */
double *points_around(random_source *random, const test_world *world, float reach, size_t count);

#endif
