/* Distances by brute force in long double, sharing no code with the library. */
#ifndef TESTS_POINTS_REFERENCE_H
#define TESTS_POINTS_REFERENCE_H

#include "support/world.h"

typedef struct {
    long double corner[3][3];
    rk_overlap ids;
} world_triangle;

/* The active triangles of a built world that a mask sees, in order of their ids. Release them with free(). */
world_triangle *visible_triangles(const test_world *world, uint32_t mask, size_t *count);

long double reference_distance(const world_triangle *triangle, const double point[3]);

#endif
