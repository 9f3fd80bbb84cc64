/* Test worlds as copies, serialized data and scenes. Release every rk_buffer here with free(). */
#ifndef TESTS_SUPPORT_STORED_H
#define TESTS_SUPPORT_STORED_H

#include "support/world.h"

/* Group fixtures that put a context of two threads in *state, for CONTEXT. */
int create_group_context(void **state);
int destroy_group_context(void **state);
#define CONTEXT ((rk_context *)*state)

/* The first number of a post-build record. */
uint64_t postbuild_size(rk_context *ctx, uint32_t kind, const rk_accel *accel);

/* rk_copy into memory of exactly the size that the mode needs. */
rk_buffer copy_in_mode(rk_context *ctx, const void *source, uint32_t mode);

/* RK_COPY_CLONE or RK_COPY_COMPACT, or RK_COPY_DESERIALIZE of what the source serializes to. */
rk_accel *copy_structure(rk_context *ctx, const rk_accel *source, uint32_t mode);

/* `inputs` have the flags of the build. `result` is the source, or has its size. */
rk_status update_structure(rk_context *ctx, rk_build_inputs inputs, const rk_accel *source, rk_accel *result);

rk_buffer exact_copy(const void *data, uint64_t size);
rk_buffer copy_of_scene_bytes(const rk_scene *scene);
void check_same_scene_bytes(const rk_scene *a, const rk_scene *b);

/* Recompute the checksums after a change, where the sizes still allow it. */
void reseal_structure(rk_context *ctx, void *serialized, uint64_t size);
void reseal_scene(rk_context *ctx, rk_buffer file);

/* Meshes are named "mesh 0" and so on. */
typedef struct {
    rk_scene_desc desc;
    rk_mesh meshes[MAX_TEST_MESHES];
    rk_geometry geometries[MAX_TEST_MESHES][MAX_TEST_GEOMETRIES];
    void *storage[MAX_TEST_MESHES];
    char names[MAX_TEST_MESHES][16];
} described_world;

void describe_world(const test_world *world, uint32_t build_flags, described_world *out);
void free_description(described_world *described);
rk_scene *scene_of_world(rk_context *ctx, const test_world *world, uint32_t build_flags);

/* Fails unless random rays hit `root` just as they hit the world with no tree. */
void check_hits_of_world(rk_context *ctx, const rk_accel *root, const test_world *world);

/* Traces, decodes and measures a structure that may be damaged, for the sanitizers to watch. Fails if a hit's
 * indices are out of range. */
void exercise_structure(rk_context *ctx, const rk_accel *root, const test_world *world);

/* The same for every part of a scene. */
void exercise_scene(rk_context *ctx, const rk_scene *scene, const test_world *world);

#endif
