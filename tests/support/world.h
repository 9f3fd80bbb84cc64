/* Scenes that tests make up and keep in plain arrays, beside the structures built from them. */
#ifndef TESTS_SUPPORT_WORLD_H
#define TESTS_SUPPORT_WORLD_H

#include "support/check.h"

enum { MAX_TEST_GEOMETRIES = 4, MAX_TEST_MESHES = 8 };

/* A triangle; or a box as its min and max, then junk. A box holds the largest sphere that fits in it. */
typedef struct {
    float corner[3][3], padding;
} test_primitive;

typedef struct {
    bool is_boxes;
    uint32_t count, geometry_count;
    test_primitive *primitives;
    uint32_t first[MAX_TEST_GEOMETRIES + 1]; /* each geometry's first primitive, then `count` */
    uint32_t flags[MAX_TEST_GEOMETRIES];
    rk_accel *blas;
} test_mesh;

typedef struct {
    uint32_t mesh_count, instance_count;
    test_mesh meshes[MAX_TEST_MESHES];
    rk_instance *instances;
    uint32_t *mesh_of; /* RK_NONE for an inactive instance */
    rk_accel *tlas;
} test_world;

/* A structure in memory of exactly its prebuild size. Release it with free(). */
rk_accel *build_structure(rk_context *ctx, const rk_build_inputs *inputs);

/* One opaque geometry of `count` triangles, all zeros. */
test_mesh blank_mesh(uint32_t count);
void set_triangle(test_mesh *mesh, uint32_t index, const float corners[9]);

/* These lie within about 1 of the origin. A soup has triangles of all sizes, with slivers, copies, and
 * degenerate and inactive ones. The ball is closed, with 12 * side * side triangles that face outwards. */
test_mesh random_soup(random_source *random, uint32_t count);
test_mesh random_boxes(random_source *random, uint32_t count);
test_mesh bumpy_ball(random_source *random, uint32_t side);

/* Cuts a mesh into geometries, some empty, with random flags. */
void divide_into_geometries(random_source *random, test_mesh *mesh);
void scale_and_move(test_mesh *mesh, float scale, const float offset[3]);

/* The inputs refer to `geometries` and to *storage, which the caller frees after the build. */
rk_build_inputs mesh_inputs(const test_mesh *mesh, uint32_t build_flags,
                            rk_geometry geometries[MAX_TEST_GEOMETRIES], void **storage);

/* Identity instances of mesh 0, and no mesh yet. */
test_world blank_world(uint32_t instance_count);

/* A world of one mesh, which it takes over, under an identity instance. Not yet built. */
test_world world_of(test_mesh mesh);

/* Soups, a ball and boxes, under instances within about 3 of the origin that have random masks, flags and ids
 * and are turned, scaled, mirrored, sheared, repeated, singular or inactive. Not yet built. */
test_world random_world(random_source *random, uint32_t instance_count, uint32_t triangles_per_mesh);
void random_transform(random_source *random, float transform[3][4]);

/* Builds, or builds again, every BLAS and the TLAS. */
void build_world(rk_context *ctx, test_world *world, uint32_t build_flags);
void free_world(test_world *world);

/* The extra references that splitting triangles left in a built mesh. */
uint64_t split_copies(const test_mesh *mesh);

/* A point of a random triangle, in the world: a corner, on an edge, or inside. */
void random_target(random_source *random, const test_world *world, double target[3]);

/* From within `reach` of such a point, and aimed at it. Some run along axes or have a bounded range. */
rk_ray random_ray(random_source *random, const test_world *world, float reach);

/* 64 rays that run alike, as a tile of pixels or of shadow rays does. */
void random_bundle(random_source *random, const test_world *world, float reach, rk_ray rays[64]);

#endif
