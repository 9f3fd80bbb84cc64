/* Random flags, and random changes that an update may follow. */
#ifndef TESTS_CONTRACT_STEPS_H
#define TESTS_CONTRACT_STEPS_H

#include "support/stored.h"

/* Points the world's instances at its meshes' BLASes. */
rk_build_inputs instance_inputs(test_world *world, uint32_t build_flags);

/* A quality, and perhaps RK_BUILD_MINIMIZE_MEMORY. */
uint32_t random_preferences(random_source *random);

/* Ray flags that may go together. */
uint32_t random_ray_flags(random_source *random);

/* Whatever is inactive stays so. Corners that met may part, and instances may change their mesh. */
void move_primitives(random_source *random, test_mesh *mesh);
void move_instances(random_source *random, test_world *world);

#endif
