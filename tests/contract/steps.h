/* Steps of a structure's life, each a few public calls, and random changes that an update may follow. */
#ifndef TESTS_CONTRACT_STEPS_H
#define TESTS_CONTRACT_STEPS_H

#include "support/world.h"

/* Each result is in memory of exactly the size that the library asks for. Release it with free(). */
rk_buffer serialize(rk_context *ctx, const rk_accel *source);
rk_accel *deserialize(rk_context *ctx, rk_buffer bytes);
rk_tools_header *decode(rk_context *ctx, const rk_accel *source);

/* RK_COPY_CLONE or RK_COPY_COMPACT, or RK_COPY_DESERIALIZE of what the source serializes to. */
rk_accel *copy_structure(rk_context *ctx, const rk_accel *source, uint32_t mode);

uint64_t postbuild_size(rk_context *ctx, uint32_t kind, const rk_accel *source);

/* `inputs` have the flags of the build. `result` is the source, or has its size. */
rk_status update_structure(rk_context *ctx, rk_build_inputs inputs, const rk_accel *source, rk_accel *result);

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
