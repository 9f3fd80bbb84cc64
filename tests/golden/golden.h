/* What the files of version1/ were made from. They stand for users' files, which every later release must
 * read, so neither they nor this world may change. make/main.c made them. */
#ifndef TESTS_GOLDEN_GOLDEN_H
#define TESTS_GOLDEN_GOLDEN_H

#include "support/world.h"

enum { HILLS, GROUND, DUST, BOXES, NOTHING, GOLDEN_MESHES };
enum { GOLDEN_INSTANCES = 24, GOLDEN_FORMS = 3 };

/* The near scene gathers structures that each have their own flags. The far one is baked whole, with smaller
 * hills, and with everything moved by far_offset: its ground by float64 vertices, the rest by placements. */
extern const char *const golden_names[GOLDEN_MESHES];
extern const uint32_t near_flags[GOLDEN_MESHES];
enum { FAR_FLAGS = RK_BUILD_ALLOW_UPDATE | RK_BUILD_MINIMIZE_MEMORY };
extern const double far_offset[3];

/* Not built. Only instance 0 has the ground, and it does not move it. */
test_world golden_world(bool is_far);

rk_placement golden_placement(const test_world *world, uint32_t instance, const double offset[3]);

/* A mesh as it was given to the builder: with indices, of 16 bits in every other geometry. */
typedef struct {
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *vertices, *wide_indices, *narrow_indices;
} golden_inputs;

/* With an offset, the vertices are float64. */
golden_inputs index_mesh(const test_mesh *mesh, const double *offset);
void free_inputs(golden_inputs *inputs);

/* A serialized TLAS has this in place of each BLAS's address. */
uint64_t stand_in_address(uint32_t mesh);

/* Such as "near.rks" or "near.gpu.rks", for an RK_COMPRESS_ form. Each lasts until the next call. */
const char *golden_name(const char *stem, uint32_t form, const char *extension);
const char *golden_path(const char *name);

/* Release it with free(). */
rk_buffer read_golden(const char *name);

#define GOLDEN_SIGNATURE "pointer, pointer, constants(3)"

#endif
