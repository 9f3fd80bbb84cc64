#include "steps.h"

uint64_t postbuild_size(rk_context *ctx, uint32_t kind, const rk_accel *source)
{
    rk_serialization_info record;
    CHECK_OK(rk_emit_postbuild_info(ctx, kind, &source, 1, (rk_buffer){&record, sizeof record}));
    return record.size;
}

static rk_buffer copy_to_new(rk_context *ctx, const rk_accel *source, uint32_t mode, uint32_t size_kind)
{
    uint64_t size = postbuild_size(ctx, size_kind, source);
    rk_buffer copy = {junk_memory(size), size};
    CHECK_OK(rk_copy(ctx, copy, source, 0, mode));
    return copy;
}

rk_buffer serialize(rk_context *ctx, const rk_accel *source)
{
    return copy_to_new(ctx, source, RK_COPY_SERIALIZE, RK_POSTBUILD_SERIALIZATION);
}

rk_accel *deserialize(rk_context *ctx, rk_buffer bytes)
{
    uint64_t size = ((const rk_serialized_header *)bytes.data)->deserialized_size;
    rk_buffer loaded = {junk_memory(size), size};
    CHECK_OK(rk_copy(ctx, loaded, bytes.data, bytes.size, RK_COPY_DESERIALIZE));
    return loaded.data;
}

rk_tools_header *decode(rk_context *ctx, const rk_accel *source)
{
    return copy_to_new(ctx, source, RK_COPY_DECODE_FOR_TOOLS, RK_POSTBUILD_TOOLS).data;
}

rk_accel *copy_structure(rk_context *ctx, const rk_accel *source, uint32_t mode)
{
    if (mode == RK_COPY_CLONE)
        return copy_to_new(ctx, source, mode, RK_POSTBUILD_CURRENT_SIZE).data;
    if (mode == RK_COPY_COMPACT)
        return copy_to_new(ctx, source, mode, RK_POSTBUILD_COMPACTED_SIZE).data;
    rk_buffer bytes = serialize(ctx, source);
    rk_accel *loaded = deserialize(ctx, bytes);
    free(bytes.data);
    return loaded;
}

rk_status update_structure(rk_context *ctx, rk_build_inputs inputs, const rk_accel *source, rk_accel *result)
{
    rk_build_inputs updatable = inputs;
    updatable.flags |= RK_BUILD_ALLOW_UPDATE; /* which the last update drops */
    rk_prebuild_info sizes;
    CHECK_OK(rk_get_prebuild_info(ctx, &updatable, &sizes));
    inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    rk_build_desc desc = {.inputs = inputs,
                          .result = {result, postbuild_size(ctx, RK_POSTBUILD_CURRENT_SIZE, source)},
                          .scratch = {junk_memory(sizes.update_scratch_size), sizes.update_scratch_size},
                          .source = source};
    rk_status status = rk_build(ctx, &desc);
    free(desc.scratch.data);
    return status;
}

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
