/* What the scene tests share. T(z) is the triangle (0,0,z), (4,0,z), (0,4,z). */
#ifndef TESTS_SCENE_SAMPLES_H
#define TESTS_SCENE_SAMPLES_H

#include "support/stored.h"

/* T(z), T(z - 1) and so on. */
rk_scene *stack_of_triangles(rk_context *ctx, uint32_t count, float z, uint32_t build_flags);

/* The ray from (1,1,5) along -z, which meets T(0) at t = 5. */
rk_hit hit_from_above(rk_context *ctx, const rk_scene *scene);

/* Opaque, and with no indices. */
rk_geometry geometry_of(const void *vertices, uint32_t vertex_count, uint32_t vertex_format);

rk_scene_info info_of(const rk_scene *scene);
rk_mesh_info mesh_info_of(const rk_scene *scene, uint32_t mesh);

typedef struct {
    char path[256], file[300];
} test_folder;

/* A new folder, and the path of a file in it. Removing it fails the test if it holds any other file. */
test_folder make_folder(void);
void remove_folder(const test_folder *folder);

#endif
