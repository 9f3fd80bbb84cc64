/* Scene files in the compressed forms. */
#include "scene/scene.h"
#include "support/packed.h"

static rk_buffer converted_bytes(const rk_scene *scene, uint32_t form)
{
    rk_scene *converted;
    CHECK_OK(rk_scene_convert(scene, &(rk_compress_options){.form = form}, &converted));
    rk_buffer bytes = copy_of_scene_bytes(converted);
    rk_scene_close(converted);
    return bytes;
}

static void check_describes_alike(const rk_scene *opened, const rk_scene *plain, uint32_t form)
{
    rk_scene_info info, plain_info;
    CHECK_OK(rk_scene_get_info(opened, &info));
    CHECK_OK(rk_scene_get_info(plain, &plain_info));
    CHECK(info.form == form && info.bytes < plain_info.bytes && info.unpacked_bytes == plain_info.bytes);
    for (uint32_t i = 0; i < info.instance_count; i++) {
        rk_placement a, b;
        CHECK_OK(rk_scene_get_placement(opened, i, &a));
        CHECK_OK(rk_scene_get_placement(plain, i, &b));
        CHECK(a.mesh == b.mesh && a.id == b.id);
    }
    for (uint32_t m = 0; m < info.mesh_count; m++) {
        rk_mesh_info a, b;
        CHECK_OK(rk_scene_get_mesh(opened, m, &a));
        CHECK_OK(rk_scene_get_mesh(plain, m, &b));
        assert_string_equal(a.name, b.name);
        assert_memory_equal(a.blas, b.blas, b.blas->size);
    }
}

TEST(a_compressed_scene_traces_alike_and_converts_back_to_the_same_file)
{
    random_source random = {21};
    test_world world = random_world(&random, 30, 500);
    rk_scene *plain = scene_of_world(CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer file = converted_bytes(plain, form);
        for (uint32_t flags = 0; flags <= (RK_OPEN_TRUSTED | RK_OPEN_COPY); flags++) {
            rk_scene *opened, *back;
            CHECK_OK(rk_scene_open_memory(CONTEXT, file.data, file.size, flags, &opened));
            check_hits_of_world(CONTEXT, rk_scene_root(opened), &world);
            check_describes_alike(opened, plain, form);
            CHECK_OK(rk_scene_convert(opened, &(rk_compress_options){.form = RK_COMPRESS_NONE}, &back));
            check_same_scene_bytes(back, plain);
            rk_scene_close(back);
            rk_scene_close(opened);
        }
        free(file.data);
    }
    rk_scene_close(plain);
    free_world(&world);
}

TEST(one_blas_loads_alone_and_a_bake_reuses_it)
{
    random_source random = {22};
    test_world world = random_world(&random, 10, 200);
    described_world described;
    describe_world(&world, 0, &described);
    rk_scene *plain = scene_of_world(CONTEXT, &world, 0), *listed, *again;
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer file = converted_bytes(plain, form);
        rk_mesh_info mesh, right;
        rk_loaded_blas loaded;
        CHECK_OK(rk_scene_open_memory(CONTEXT, file.data, file.size, RK_OPEN_DIRECTORY, &listed));
        CHECK_FAILS(rk_scene_convert(listed, &(rk_compress_options){0}, &again), RK_BAD_STATE, "DIRECTORY");
        CHECK_OK(rk_scene_get_mesh(listed, 1, &mesh));
        CHECK_OK(rk_scene_get_mesh(plain, 1, &right));
        rk_buffer stored = exact_copy((char *)file.data + mesh.offset, mesh.size);
        CHECK_OK(rk_scene_load_blas(listed, 1, stored.data, stored.size, 0, &loaded));
        assert_memory_equal(loaded.blas, right.blas, right.blas->size);
        rk_scene_release_blas(listed, &loaded);
        CHECK_FAILS(rk_scene_load_blas(listed, 0, file.data, file.size, 0, &loaded), RK_CORRUPT, "mesh 0");
        described.desc.reuse = listed;
        CHECK_OK(rk_scene_create(CONTEXT, &described.desc, &again));
        CHECK(again->reused_count == world.mesh_count);
        check_same_scene_bytes(again, plain);
        rk_scene_close(again);
        rk_scene_close(listed);
        free(stored.data);
        free(file.data);
    }
    rk_scene_close(plain);
    free_description(&described);
    free_world(&world);
}

TEST(a_change_to_any_byte_of_the_file_is_found)
{
    random_source random = {23};
    test_world world = world_of(bumpy_ball(&random, 2));
    rk_scene *plain = scene_of_world(CONTEXT, &world, 0), *opened;
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer file = converted_bytes(plain, form);
        uint8_t *bytes = file.data;
        for (uint64_t at = 12; at < file.size; at++) {
            bytes[at] ^= 1 << at % 8;
            rk_status status = rk_scene_open_memory(CONTEXT, bytes, file.size, 0, &opened);
            CHECK(status == RK_CORRUPT || (status == RK_TRUNCATED && at < RK_SCENE_HEADER_SIZE));
            bytes[at] ^= 1 << at % 8;
        }
        free(file.data);
    }
    rk_scene_close(plain);
    free_world(&world);
}

TEST(a_directory_that_declares_a_huge_size_is_refused)
{
    random_source random = {24};
    test_world world = world_of(bumpy_ball(&random, 2));
    rk_scene *plain = scene_of_world(CONTEXT, &world, 0), *opened;
    rk_buffer file = converted_bytes(plain, RK_COMPRESS_FOR_CPU);
    rk_scene_entry *entry =
        (rk_scene_entry *)((char *)file.data + ((const char *)plain->directory.entries - plain->data));
    entry->serialized_size = UINT64_C(1) << 34;
    ((rk_scene_header *)file.data)->checksum = rk_directory_checksum(CONTEXT, file.data);
    CHECK_FAILS(rk_scene_open_memory(CONTEXT, file.data, file.size, 0, &opened), RK_CORRUPT,
                "entry of the directory");
    free(file.data);
    rk_scene_close(plain);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compressed_scene_traces_alike_and_converts_back_to_the_same_file),
        cmocka_unit_test(one_blas_loads_alone_and_a_bake_reuses_it),
        cmocka_unit_test(a_change_to_any_byte_of_the_file_is_found),
        cmocka_unit_test(a_directory_that_declares_a_huge_size_is_refused),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
