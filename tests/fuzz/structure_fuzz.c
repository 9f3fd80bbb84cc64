/* Loads any bytes as a serialized structure, with the checksum mended, and uses whatever is accepted. In a
 * pointer list, a number stands for one of the world's BLASes. */
#include "format/serialized.h"
#include "seeding.h"

static rk_context *contexts[MAX_ISAS];
static uint32_t context_count;
static test_world world;

static void seed_with(const rk_accel *accel)
{
    rk_buffer blob = copy_in_mode(contexts[0], accel, RK_COPY_SERIALIZE);
    rk_serialized_header *header = blob.data;
    uint64_t *list = (uint64_t *)(header + 1);
    for (uint32_t i = 0; i < header->pointer_count; i++)
        for (uint32_t m = 0; m < world.mesh_count; m++)
            list[i] = list[i] == (uintptr_t)world.meshes[m].blas ? m + 1 : list[i];
    add_seed(blob.data, blob.size);
    free(blob.data);
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    FOR_EACH_ISA (isa)
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1, .isa = isa}, &contexts[context_count++]));
    world = random_world(&(random_source){1}, 11, 40);
    for (size_t i = 0; i < RK_COUNT_OF(seed_flags); i++) {
        build_world(contexts[0], &world, seed_flags[i]);
        seed_with(world.tlas);
        for (uint32_t m = 0; m < world.mesh_count; m++)
            seed_with(world.meshes[m].blas);
    }
    return 0;
}

static void patch_and_reseal(rk_buffer blob)
{
    rk_serialized_header *header = blob.data;
    if (blob.size < sizeof *header)
        return;
    uint64_t *list = (uint64_t *)(header + 1);
    for (uint64_t i = 0; i < RK_MIN(header->pointer_count, (blob.size - sizeof *header) / 8); i++)
        list[i] = list[i] ? (uintptr_t)world.meshes[(list[i] - 1) % world.mesh_count].blas : 0;
    reseal_structure(contexts[0], blob.data, blob.size);
}

static void update_and_use(rk_context *ctx, rk_accel *accel, rk_build_inputs inputs)
{
    if (update_structure(ctx, inputs, accel, accel) == RK_OK)
        exercise_structure(ctx, accel, &world);
}

static void use(rk_context *ctx, rk_accel *accel)
{
    exercise_structure(ctx, accel, &world);
    update_and_use(ctx, accel,
                   (rk_build_inputs){.flags = RK_BUILD_ALLOW_UPDATE,
                                     .count = world.instance_count,
                                     .instances = world.instances});
    for (uint32_t m = 0; m < world.mesh_count; m++) {
        rk_geometry geometries[MAX_TEST_GEOMETRIES];
        void *storage;
        update_and_use(ctx, accel,
                       mesh_inputs(&world.meshes[m], RK_BUILD_ALLOW_UPDATE, geometries, &storage));
        free(storage);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    rk_buffer blob = exact_copy(bytes, size);
    patch_and_reseal(blob);
    const rk_accel *accel;
    rk_status status = rk_deserialize_in_place(contexts[0], blob.data, size, &accel);
    for (uint32_t i = 1; i < context_count; i++)
        CHECK(rk_deserialize_in_place(contexts[i], blob.data, size, &accel) == status);
    if (status == RK_OK) {
        rk_context *ctx = contexts[accel->checksum % context_count];
        rk_buffer loaded = copy_in_mode(ctx, blob.data, RK_COPY_DESERIALIZE);
        use(ctx, loaded.data);
        free(loaded.data);
    }
    free(blob.data);
    return 0;
}
