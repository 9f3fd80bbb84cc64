#include "steps.h"

rk_build_inputs instance_inputs(test_world *world, uint32_t build_flags)
{
    for (uint32_t i = 0; i < world->instance_count; i++)
        world->instances[i].blas =
            world->mesh_of[i] == RK_NONE ? NULL : world->meshes[world->mesh_of[i]].blas;
    return (rk_build_inputs){
        .type = RK_TLAS, .flags = build_flags, .count = world->instance_count, .instances = world->instances};
}

uint32_t random_preferences(random_source *random)
{
    static const uint32_t qualities[] = {0, RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_PREFER_FAST_BUILD};
    uint32_t quality = qualities[random_below(random, 3)];
    return quality | (random_below(random, 4) ? 0 : RK_BUILD_MINIMIZE_MEMORY);
}

uint32_t random_ray_flags(random_source *random)
{
    static const uint32_t opacities[8] = {RK_RAY_FORCE_OPAQUE, RK_RAY_FORCE_NON_OPAQUE, RK_RAY_CULL_OPAQUE,
                                          RK_RAY_CULL_NON_OPAQUE};
    static const uint32_t culls[8] = {RK_RAY_CULL_BACK, RK_RAY_CULL_FRONT, RK_RAY_SKIP_TRIANGLES,
                                      RK_RAY_SKIP_PROCEDURAL, RK_RAY_SKIP_PROCEDURAL | RK_RAY_CULL_BACK};
    uint32_t opacity = opacities[random_below(random, 8)];
    return opacity | culls[random_below(random, 8)];
}

void move_primitives(random_source *random, test_mesh *mesh)
{
    float reach = random_below(random, 4) ? 0.05f : 0.5f;
    float tear = mesh->is_boxes || random_below(random, 2) ? 0 : 0.02f;
    for (uint32_t i = 0; i < mesh->count; i++) {
        for (int a = 0; a < 3; a++) {
            float step = random_between(random, -reach, reach);
            for (int c = 0; c < 3; c++)
                mesh->primitives[i].corner[c][a] += step + random_between(random, -tear, tear);
        }
    }
}

void move_instances(random_source *random, test_world *world)
{
    for (uint32_t i = 0; i < world->instance_count; i++) {
        rk_instance *instance = &world->instances[i];
        if (random_below(random, 2))
            random_transform(random, instance->transform);
        if (world->mesh_of[i] == RK_NONE || random_below(random, 3))
            continue;
        world->mesh_of[i] = random_below(random, world->mesh_count);
        instance->id = random_bits(random) >> 8;
        instance->mask = random_bits(random) & 0x83;
        instance->flags ^= random_below(random, 4);
    }
}
