/* Serialized data as callers see it. */
#include "support/stored.h"

#include <string.h>

static test_world built_world(rk_context *ctx, uint32_t build_flags)
{
    random_source random = {12};
    test_world world = random_world(&random, 60, 200);
    build_world(ctx, &world, build_flags);
    return world;
}

static uint64_t *pointers_of(rk_buffer blob)
{
    return (uint64_t *)((char *)blob.data + 56);
}

static void patch(rk_buffer blob, uintptr_t old_address, const void *new_address, const uint64_t *original)
{
    for (uint32_t i = 0; i < ((rk_serialized_header *)blob.data)->pointer_count; i++)
        if (original[i] == old_address)
            pointers_of(blob)[i] = (uintptr_t)new_address;
}

static void load_in_any_order(rk_context *ctx, uint32_t build_flags, bool in_place)
{
    test_world world = built_world(ctx, build_flags);
    rk_buffer blobs[MAX_TEST_MESHES];
    uintptr_t old_addresses[MAX_TEST_MESHES];
    for (uint32_t m = 0; m < world.mesh_count; m++) {
        blobs[m] = copy_in_mode(ctx, world.meshes[m].blas, RK_COPY_SERIALIZE);
        old_addresses[m] = (uintptr_t)world.meshes[m].blas;
        free(world.meshes[m].blas);
    }
    rk_buffer top = copy_in_mode(ctx, world.tlas, RK_COPY_SERIALIZE),
              unpatched = exact_copy(top.data, top.size);
    for (uint32_t m = 0; m < world.mesh_count; m++) {
        world.meshes[m].blas = junk_memory(((rk_serialized_header *)blobs[m].data)->deserialized_size);
        patch(top, old_addresses[m], world.meshes[m].blas, pointers_of(unpatched));
    }
    free(world.tlas);
    world.tlas = in_place ? NULL : copy_in_mode(ctx, top.data, RK_COPY_DESERIALIZE).data;
    const rk_accel *root = world.tlas;
    if (in_place)
        CHECK_OK(rk_deserialize_in_place(ctx, top.data, top.size, &root));
    for (uint32_t m = 0; m < world.mesh_count; m++) {
        if (m == 0)
            CHECK_FAILS(rk_check_tlas(ctx, root), RK_MISSING_BLAS, "instance 0");
        rk_buffer place = {world.meshes[m].blas, ((rk_serialized_header *)blobs[m].data)->deserialized_size};
        CHECK_OK(rk_copy(ctx, place, blobs[m].data, blobs[m].size, RK_COPY_DESERIALIZE));
        free(blobs[m].data);
    }
    CHECK_OK(rk_check_tlas(ctx, root));
    check_hits_of_world(ctx, root, &world);
    free(top.data);
    free(unpatched.data);
    free_world(&world);
}

TEST(copy6_copy9_copy10_ser3_a_tlas_is_saved_after_its_blases_are_gone_and_loaded_first)
{
    load_in_any_order(CONTEXT, 0, false);
    load_in_any_order(CONTEXT, RK_BUILD_ALLOW_UPDATE, false);
}

TEST(inp5_a_patched_tlas_loads_in_place)
{
    load_in_any_order(CONTEXT, 0, true);
    load_in_any_order(CONTEXT, RK_BUILD_ALLOW_UPDATE, true);
}

TEST(ser1_ser2_the_header_and_pointer_list_are_laid_out_as_direct3ds)
{
    test_world world = built_world(CONTEXT, 0);
    rk_buffer blob = copy_in_mode(CONTEXT, world.tlas, RK_COPY_SERIALIZE);
    const uint64_t *words = blob.data;
    CHECK(words[4] == blob.size && words[6] == world.mesh_count);
    CHECK(words[5] <= postbuild_size(CONTEXT, RK_POSTBUILD_CURRENT_SIZE, world.tlas));
    for (uint32_t m = 0; m < world.mesh_count; m++) {
        uint32_t listed = 0;
        for (uint32_t i = 0; i < world.mesh_count; i++)
            listed += words[7 + i] == (uintptr_t)world.meshes[m].blas;
        CHECK(listed == 1);
    }
    free(blob.data);
    free_world(&world);
}

TEST(ser4_a_live_entry_must_be_patched_to_an_aligned_address)
{
    test_world world = built_world(CONTEXT, 0);
    rk_buffer blob = copy_in_mode(CONTEXT, world.tlas, RK_COPY_SERIALIZE);
    const rk_accel *root;
    pointers_of(blob)[1] = 0;
    CHECK_FAILS(rk_deserialize_in_place(CONTEXT, blob.data, blob.size, &root), RK_MISSING_BLAS, "byte 64:");
    pointers_of(blob)[1] = 0x1080;
    CHECK_FAILS(rk_deserialize_in_place(CONTEXT, blob.data, blob.size, &root), RK_MISALIGNED, "byte 64:");
    pointers_of(blob)[1] = 0x1001;
    CHECK_FAILS(rk_deserialize_in_place(CONTEXT, blob.data, blob.size, &root), RK_CORRUPT, "offset");
    CHECK(!root);
    free(blob.data);
    free_world(&world);
}

TEST(ser5_ser6_inp2_inp5_the_identifier_decides_what_loads)
{
    static const struct {
        int byte;
        rk_compatibility compatibility;
        rk_status status;
    } changes[] = {{0, RK_COMPATIBILITY_UNRECOGNIZED, RK_UNRECOGNIZED},
                   {15, RK_COMPATIBILITY_UNRECOGNIZED, RK_UNRECOGNIZED},
                   {16, RK_COMPATIBILITY_INCOMPATIBLE_VERSION, RK_VERSION_MISMATCH},
                   {20, RK_COMPATIBILITY_INCOMPATIBLE_TYPE, RK_UNRECOGNIZED},
                   {22, RK_COMPATIBLE, RK_COMPRESSED},
                   {23, RK_COMPATIBILITY_INCOMPATIBLE_VERSION, RK_VERSION_MISMATCH},
                   {31, RK_COMPATIBILITY_INCOMPATIBLE_VERSION, RK_VERSION_MISMATCH}};
    test_world world = built_world(CONTEXT, 0);
    rk_buffer blob = copy_in_mode(CONTEXT, world.meshes[0].blas, RK_COPY_SERIALIZE);
    CHECK(rk_check_compatibility(RK_DATA_STRUCTURE, blob.data) == RK_COMPATIBLE);
    CHECK(rk_check_compatibility(99, blob.data) == RK_COMPATIBILITY_UNSUPPORTED_TYPE);
    CHECK(rk_check_compatibility(RK_DATA_STRUCTURE, NULL) == RK_COMPATIBILITY_UNRECOGNIZED);
    const rk_accel *root;
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        ((uint8_t *)blob.data)[changes[i].byte]++;
        CHECK(rk_check_compatibility(RK_DATA_STRUCTURE, blob.data) == changes[i].compatibility);
        CHECK_FAILS(rk_deserialize_in_place(CONTEXT, blob.data, blob.size, &root), changes[i].status, "");
        ((uint8_t *)blob.data)[changes[i].byte]--;
    }
    CHECK_FAILS(rk_deserialize_in_place(CONTEXT, (char *)blob.data + 8, 512, &root), RK_MISALIGNED, "data");
    free(blob.data);
    free_world(&world);
}

TEST(inp1_inp4_inp5_a_blas_loads_from_read_only_memory_any_number_of_times)
{
    random_source random = {13};
    test_world world = world_of(random_soup(&random, 500));
    build_world(CONTEXT, &world, RK_BUILD_ALLOW_COMPACTION);
    rk_buffer blob = copy_in_mode(CONTEXT, world.meshes[0].blas, RK_COPY_SERIALIZE);
    char *pages = mmap(NULL, blob.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(memcpy(pages, blob.data, blob.size), blob.size, PROT_READ) == 0);
    const rk_accel *first, *second;
    CHECK_OK(rk_deserialize_in_place(CONTEXT, pages, blob.size, &first));
    CHECK_OK(rk_deserialize_in_place(CONTEXT, pages, blob.size + 100, &second));
    CHECK(first == second && (const char *)first > pages && (const char *)first < pages + blob.size);
    check_hits_of_world(CONTEXT, first, &world);
    rk_buffer again = copy_in_mode(CONTEXT, first, RK_COPY_SERIALIZE);
    CHECK(again.size == blob.size && memcmp(again.data, blob.data, blob.size) == 0);
    munmap(pages, blob.size);
    free(again.data);
    free(blob.data);
    free_world(&world);
}

TEST(det3_serialized_bytes_are_the_same_for_any_threads_and_instruction_set)
{
    random_source random = {14};
    test_world world = world_of(bumpy_ball(&random, 70));
    build_world(CONTEXT, &world, RK_BUILD_ALLOW_COMPACTION);
    rk_buffer expected = copy_in_mode(CONTEXT, world.meshes[0].blas, RK_COPY_SERIALIZE);
    rk_buffer compact = copy_in_mode(CONTEXT, world.meshes[0].blas, RK_COPY_COMPACT);
    FOR_EACH_ISA (isa) {
        rk_context *ctx;
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 2 * isa - 1, .isa = isa}, &ctx));
        rk_buffer blob = copy_in_mode(ctx, compact.data, RK_COPY_SERIALIZE);
        rk_buffer loaded = copy_in_mode(ctx, blob.data, RK_COPY_DESERIALIZE);
        CHECK(blob.size == expected.size && memcmp(blob.data, expected.data, blob.size) == 0);
        CHECK(loaded.size == compact.size && memcmp(loaded.data, compact.data, compact.size) == 0);
        free(blob.data);
        free(loaded.data);
        rk_context_destroy(ctx);
    }
    free(expected.data);
    free(compact.data);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copy6_copy9_copy10_ser3_a_tlas_is_saved_after_its_blases_are_gone_and_loaded_first),
        cmocka_unit_test(inp5_a_patched_tlas_loads_in_place),
        cmocka_unit_test(ser1_ser2_the_header_and_pointer_list_are_laid_out_as_direct3ds),
        cmocka_unit_test(ser4_a_live_entry_must_be_patched_to_an_aligned_address),
        cmocka_unit_test(ser5_ser6_inp2_inp5_the_identifier_decides_what_loads),
        cmocka_unit_test(inp1_inp4_inp5_a_blas_loads_from_read_only_memory_any_number_of_times),
        cmocka_unit_test(det3_serialized_bytes_are_the_same_for_any_threads_and_instruction_set),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
