/* A scene's source arrays, in the one form that every contender builds from. */
#ifndef BENCH_MODEL_H
#define BENCH_MODEL_H

#include "vector.h"

typedef struct {
    char name[64];
    uint32_t mesh_count, placement_count;
    /* Every geometry has packed float32 vertices, with 4 spare bytes after them, and uint32 indices. */
    rk_mesh *meshes;
    rk_placement *placements;
} model;

typedef struct {
    vector corners[3];
} triangle;

/* Named for the file, less its folder. `path` may also name a shape (shapes.h), and `instanced:` before
 * either gives an instanced version. */
model model_load(const char *path);
void model_free(model *m);

/* Zeroed, for the caller to fill. */
model model_new(const char *name, uint32_t mesh_count, uint32_t placement_count);
rk_geometry model_new_geometry(uint32_t vertex_count, uint32_t triangle_count, uint32_t flags);
rk_mesh model_mesh_of(rk_geometry geometry);

/* Writes the quad of a grid whose first corner is vertex `at`, and returns the end. */
uint32_t *model_add_quad(uint32_t *indices, uint32_t at, uint32_t vertices_in_a_row);

/* Of mesh 0, turned at random and put in a cube `spread` wide. */
rk_placement placement_at_random(uint64_t *random, double scale, double spread);

/* Counts each mesh once, however often it is placed. */
uint64_t model_triangle_count(const model *m);
uint64_t mesh_triangle_count(const rk_mesh *mesh);
const rk_mesh *model_largest_mesh(const model *m);

/* For rivals that have no instances: every triangle in the world, with vertices of its own. */
enum { MOST_FLAT_TRIANGLES = 1 << 22 };
uint64_t model_placed_triangle_count(const model *m);
rk_geometry model_flatten(const model *m);

void placement_narrow(const rk_placement *placement, float transform[3][4]);

/* Whether each mesh is placed once, as it is. */
bool model_is_flat(const model *m);

/* Nearly, if it has instances. */
void model_bounds(const model *m, vector *low, vector *high);

rk_scene *model_build(const model *m, rk_context *ctx, uint32_t build_flags);

/* The triangle that a hit names, in the world. Dies if there is none. */
triangle model_triangle(const model *m, const rk_hit *hit);

vector triangle_point(const triangle *t, const rk_hit *hit);
vector triangle_normal(const triangle *t);

/* The distance of its farthest corner from the origin, with which float32 rounding grows. */
double triangle_magnitude(const triangle *t);

#endif
