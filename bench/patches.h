/* Models that need no file. */
#ifndef BENCH_PATCHES_H
#define BENCH_PATCHES_H

#include "model.h"

enum { SMALL_PATCH_SIDE = 10 };

/* Crumpled sheets of 2 * side * side triangles, turned at random and placed in a cube `spread` wide. */
model scatter_patches(const char *name, uint32_t mesh_count, uint32_t placement_count, uint32_t side,
                      double spread);

/* Names for model_load. */
#define MANY_INSTANCES "100,000 instances"
#define MANY_MESHES "10,000 of 200 triangles"

model scatter_many_meshes(void);

/* 100,000 instances of 100 small sheets. */
model scatter_many_instances(void);

#endif
