/* Builds in buffers of exactly their prebuild sizes, and small inputs for them. */
#ifndef TESTS_BUILD_FIXTURE_H
#define TESTS_BUILD_FIXTURE_H

#include "format/leaf.h"
#include "support/world.h"

/* One thread. Pass these to cmocka_run_group_tests. */
extern rk_context *ctx;
int open_context(void **state);
int close_context(void **state);

enum { QUALITY_COUNT = 3 };
extern const uint32_t qualities[QUALITY_COUNT];

rk_build_inputs blas_inputs(const rk_geometry *geometries, uint32_t count, uint32_t flags);
rk_build_inputs tlas_inputs(const rk_instance *instances, uint32_t count, uint32_t flags);

/* Opaque, in packed float32. Without indices, `index_count` is 0. */
rk_geometry triangles_of(const float *vertices, uint32_t vertex_count, const uint32_t *indices,
                         uint32_t index_count);
rk_geometry boxes_of(const rk_box *boxes, uint32_t count);
rk_instance instance_of(const rk_accel *blas, float x, float y, float z);

/* The triangle (0, 0, z), (4, 0, z), (0, 4, z), and the hit of a ray from (1, 1, 5) down the z axis. */
void set_flat_triangle(float corners[9], float z);
rk_accel *build_flat_triangle(float z, uint32_t flags);
rk_hit hit_from_above(const rk_accel *accel);

/* Both buffers are full of junk. */
rk_build_desc prepare_build(rk_build_inputs inputs);
void free_buffers(const rk_build_desc *desc);

/* With its own scratch memory, and the source as its result. */
rk_build_desc prepare_update(rk_build_inputs inputs, rk_accel *source);

/* Builds, checks that the verifier accepts the result, and returns it. Release it with free(). */
rk_accel *build_verified(rk_build_inputs inputs);

/* Returns the status of a build that must not write to its result. */
rk_status run_refused(const rk_build_desc *desc);

/* The same, of either the prebuild query or the build. */
rk_status build_refused(rk_build_inputs inputs);

/* Release it with free(). */
rk_buffer serialize(const rk_accel *accel);
void check_verifies(const rk_accel *accel);
void check_same_bytes(const rk_accel *a, const rk_accel *b);

/* A bumpy square of side * side quads, in packed float32. Every eighth quad has its triangles apart. */
typedef struct {
    float *vertices;
    uint32_t *indices;
    rk_geometry geometry;
} terrain;

terrain make_terrain(random_source *random, uint32_t side);
void free_terrain(const terrain *land);

#endif
