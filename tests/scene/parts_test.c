/* Scenes for engines: the caller's own structures, single BLASes, and baking only what has changed. */
#include "samples.h"

#include <string.h>

static test_world sample_world(void)
{
    random_source random = {51};
    return random_world(&random, 25, 200);
}

TEST(the_callers_structures_become_a_scene_that_outlasts_them)
{
    for (uint32_t flags = 0; flags <= RK_BUILD_ALLOW_UPDATE; flags++) {
        test_world world = sample_world();
        build_world(CONTEXT, &world, flags);
        described_world described;
        describe_world(&world, flags, &described);
        rk_scene_part parts[5];
        for (uint32_t m = 0; m < 5; m++)
            parts[4 - m] = (rk_scene_part){world.meshes[m].blas, m ? described.meshes[m] : (rk_mesh){0}};
        rk_scene *scene, *opened;
        CHECK_OK(rk_scene_from_structures(CONTEXT, world.tlas, parts, 5, &scene));
        build_world(CONTEXT, &world, 0);
        rk_buffer file = copy_of_scene_bytes(scene);
        CHECK_OK(rk_scene_open_memory(CONTEXT, file.data, file.size, 0, &opened));
        check_hits_of_world(CONTEXT, rk_scene_root(opened), &world);
        CHECK(strcmp(mesh_info_of(opened, 0).name, "mesh 4") == 0 && !mesh_info_of(opened, 4).name[0]);

        uint32_t matches[5];
        CHECK_OK(rk_scene_find_stale(opened, &described.desc, matches));
        assert_memory_equal(matches, ((uint32_t[]){RK_NONE, 3, 2, 1, 0}), sizeof matches);
        rk_scene_close(opened);
        rk_scene_close(scene);
        free(file.data);
        free_description(&described);
        free_world(&world);
    }
}

TEST(structures_that_do_not_belong_together_are_refused)
{
    test_world world = sample_world();
    build_world(CONTEXT, &world, 0);
    rk_scene_part parts[5];
    for (uint32_t m = 0; m < 5; m++)
        parts[m] = (rk_scene_part){.blas = world.meshes[m].blas};
    rk_scene *scene;
    CHECK_FAILS(rk_scene_from_structures(CONTEXT, world.tlas, parts + 1, 4, &scene), RK_MISSING_BLAS,
                "instance 0");
    CHECK_FAILS(rk_scene_from_structures(CONTEXT, parts[0].blas, parts, 5, &scene), RK_BAD_STRUCTURE, "tlas");
    CHECK_FAILS(rk_scene_from_structures(CONTEXT, NULL, &(rk_scene_part){.blas = world.tlas}, 1, &scene),
                RK_BAD_STRUCTURE, "mesh 0");
    rk_buffer place = {world.meshes[0].blas,
                       postbuild_size(CONTEXT, RK_POSTBUILD_CURRENT_SIZE, parts[0].blas)};
    CHECK_OK(rk_copy(CONTEXT, place, parts[4].blas, 0, RK_COPY_CLONE));
    CHECK_FAILS(rk_scene_from_structures(CONTEXT, world.tlas, parts, 5, &scene), RK_STALE, "instance 0");
    free_world(&world);
}

TEST(without_a_tlas_each_part_is_placed_once)
{
    rk_scene *low = stack_of_triangles(CONTEXT, 2, 0, 0), *high = stack_of_triangles(CONTEXT, 3, 1, 0), *both;
    rk_scene_part parts[2] = {{.blas = mesh_info_of(low, 0).blas}, {.blas = mesh_info_of(high, 0).blas}};
    CHECK_OK(rk_scene_from_structures(CONTEXT, NULL, parts, 2, &both));
    rk_scene_close(low);
    rk_scene_close(high);
    rk_hit hit = hit_from_above(CONTEXT, both);
    CHECK(hit.instance == 1 && hit.t == 4 && info_of(both).instanced_triangles == 5);
    rk_scene_close(both);
}

TEST(a_tlas_copied_out_of_a_scene_holds_addresses)
{
    test_world world = sample_world();
    rk_scene *scene = scene_of_world(CONTEXT, &world, 0);
    rk_buffer clone = copy_in_mode(CONTEXT, rk_scene_root(scene), RK_COPY_CLONE);
    rk_buffer blob = copy_in_mode(CONTEXT, rk_scene_root(scene), RK_COPY_SERIALIZE);
    const rk_accel *loaded;
    CHECK_OK(rk_deserialize_in_place(CONTEXT, blob.data, blob.size, &loaded));
    check_hits_of_world(CONTEXT, clone.data, &world);
    check_hits_of_world(CONTEXT, loaded, &world);
    free(clone.data);
    free(blob.data);
    rk_scene_close(scene);
    free_world(&world);
}

TEST(the_directory_alone_lists_a_scene_and_verifies_its_blases)
{
    test_world world = sample_world();
    rk_scene *scene = scene_of_world(CONTEXT, &world, 0), *listed;
    rk_buffer file = copy_of_scene_bytes(scene), header = exact_copy(file.data, RK_SCENE_HEADER_SIZE);
    uint64_t size;
    CHECK_OK(rk_scene_directory_size(header.data, header.size, &size));
    rk_buffer directory = exact_copy(file.data, size);
    CHECK_OK(rk_scene_open_memory(CONTEXT, directory.data, size, RK_OPEN_DIRECTORY, &listed));
    CHECK(!rk_scene_root(listed) && info_of(listed).bytes == file.size);
    CHECK(info_of(listed).instanced_triangles == info_of(scene).instanced_triangles);
    CHECK_FAILS(rk_scene_save(listed, "unwritten.rks"), RK_TRUNCATED, "");
    CHECK_FAILS(rk_scene_get_placement(listed, 0, &(rk_placement){0}), RK_BAD_STATE, "RK_OPEN_DIRECTORY");

    rk_mesh_info mesh = mesh_info_of(listed, 2), larger = mesh_info_of(listed, 0);
    rk_buffer stored = exact_copy((char *)file.data + mesh.offset, mesh.size);
    rk_loaded_blas in_place, copied;
    CHECK_FAILS(rk_scene_load_blas(listed, 2, NULL, 0, 0, &copied), RK_TRUNCATED, "mesh 2");
    CHECK_FAILS(rk_scene_load_blas(listed, 2, stored.data, stored.size - 1, 0, &copied), RK_TRUNCATED,
                "stored");
    CHECK(larger.size > mesh.size);
    CHECK_FAILS(rk_scene_load_blas(listed, 0, (char *)file.data + mesh.offset, larger.size, 0, &copied),
                RK_CORRUPT, "not the one");
    CHECK_OK(rk_scene_load_blas(listed, 2, stored.data, stored.size, 0, &in_place));
    CHECK_OK(rk_scene_load_blas(listed, 2, stored.data, stored.size, RK_OPEN_COPY, &copied));
    test_world alone = world_of(world.meshes[2]);
    check_hits_of_world(CONTEXT, in_place.blas, &alone);
    rk_scene_release_blas(listed, &in_place);
    free(stored.data);
    check_hits_of_world(CONTEXT, copied.blas, &alone);
    rk_scene_release_blas(listed, &copied);
    CHECK(!copied.blas);
    alone.mesh_count = 0;
    free_world(&alone);
    rk_scene_close(listed);
    rk_scene_close(scene);
    free(directory.data);
    free(header.data);
    free(file.data);
    free_world(&world);
}

TEST(a_mapped_blas_still_traces_after_another_user_releases_it)
{
    test_folder folder = make_folder();
    random_source random = {52};
    test_world world = world_of(bumpy_ball(&random, 15));
    rk_scene *scene = scene_of_world(CONTEXT, &world, 0);
    CHECK_OK(rk_scene_save(scene, folder.file));
    rk_scene_close(scene);
    CHECK_OK(rk_scene_open(CONTEXT, folder.file, RK_OPEN_DIRECTORY, &scene));
    rk_loaded_blas first, second;
    CHECK_OK(rk_scene_load_blas(scene, 0, NULL, 0, 0, &first));
    CHECK_OK(rk_scene_load_blas(scene, 0, NULL, 0, RK_OPEN_TRUSTED, &second));
    rk_scene_release_blas(scene, &first);
    check_hits_of_world(CONTEXT, second.blas, &world);
    rk_scene_release_blas(scene, &second);
    rk_scene_close(scene);
    free_world(&world);
    remove_folder(&folder);
}

static bool is_stale(const rk_scene *scene, rk_geometry geometry, uint32_t build_flags)
{
    uint32_t match;
    rk_scene_desc desc = {
        .meshes = &(rk_mesh){"any", &geometry, 1}, .mesh_count = 1, .build_flags = build_flags};
    CHECK_OK(rk_scene_find_stale(scene, &desc, &match));
    return match == RK_NONE;
}

TEST(a_mesh_is_stale_when_its_data_or_flags_differ_but_not_its_stride)
{
    rk_scene *scene = stack_of_triangles(CONTEXT, 1, 0, 0);
    rk_geometry same = geometry_of((float[]){0, 0, 0, 9, 4, 0, 0, 9, 0, 4, 0}, 3, RK_VERTEX_FLOAT32_XYZ),
                changed;
    same.triangles.vertex_stride = 16;
    CHECK(!is_stale(scene, same, 0) && is_stale(scene, same, RK_BUILD_MINIMIZE_MEMORY));
    CHECK(is_stale(scene, geometry_of((float[]){0, 0, 1, 4, 0, 1, 0, 4, 1}, 3, RK_VERTEX_FLOAT32_XYZ), 0));
    changed = same;
    changed.flags = 0;
    CHECK(is_stale(scene, changed, 0));
    changed = same;
    changed.triangles.transform = (float[12]){2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
    CHECK(is_stale(scene, changed, 0));
    rk_scene_close(scene);
}

TEST(any_changed_index_or_used_coordinate_makes_a_mesh_stale)
{
    enum { VERTICES = 3000, MOST_INDICES = 9000 };
    random_source random = {53};
    float *vertices = junk_memory(3 * VERTICES * sizeof *vertices);
    uint32_t *indices = junk_memory(MOST_INDICES * sizeof *indices);
    for (uint32_t i = 0; i < MOST_INDICES; i++) {
        vertices[i] = random_between(&random, -1, 1);
        indices[i] = random_below(&random, VERTICES);
    }
    for (uint32_t count = 30; count <= MOST_INDICES; count *= 300) {
        rk_scene *scene;
        CHECK_OK(rk_scene_from_triangles(CONTEXT, vertices, VERTICES, indices, count / 3, 0, &scene));
        rk_geometry geometry = geometry_of(vertices, VERTICES, RK_VERTEX_FLOAT32_XYZ);
        geometry.triangles.index_format = RK_INDEX_UINT32;
        geometry.triangles.indices = indices;
        geometry.triangles.index_count = count;
        for (uint32_t i = 0; i < count; i += 1 + count / 200) {
            vertices[3 * indices[i] + i % 3] *= -1;
            CHECK(is_stale(scene, geometry, 0));
            vertices[3 * indices[i] + i % 3] *= -1;
            indices[i] ^= 1;
            CHECK(is_stale(scene, geometry, 0));
            indices[i] ^= 1;
        }
        CHECK(!is_stale(scene, geometry, 0));
        rk_scene_close(scene);
    }
    free(vertices);
    free(indices);
}

/* Returns how many meshes were reused. */
static uint32_t check_reuse(rk_context *ctx, rk_scene_desc desc, const rk_scene *old)
{
    rk_scene *clean, *incremental;
    CHECK_OK(rk_scene_create(ctx, &desc, &clean));
    desc.reuse = old;
    CHECK_OK(rk_scene_create(ctx, &desc, &incremental));
    check_same_scene_bytes(incremental, clean);
    uint32_t count = info_of(incremental).reused_count;
    rk_scene_close(clean);
    rk_scene_close(incremental);
    return count;
}

TEST(reuse_gives_the_bytes_of_a_clean_bake_whatever_has_changed)
{
    test_world world = sample_world();
    scale_and_move(&world.meshes[2], 1, (float[3]){0, 1e5f, 0});
    rk_scene *old = scene_of_world(CONTEXT, &world, 0), *damaged;
    CHECK(mesh_info_of(old, 2).centre[1] != 0);
    scale_and_move(&world.meshes[1], 2, (float[3]){0, 0, 0});
    described_world described;
    describe_world(&world, 0, &described);
    CHECK(check_reuse(CONTEXT, described.desc, old) == 4);

    rk_buffer file = copy_of_scene_bytes(old);
    ((char *)file.data)[mesh_info_of(old, 0).offset + 600] ^= 1;
    CHECK_OK(rk_scene_open_memory(CONTEXT, file.data, file.size, RK_OPEN_TRUSTED, &damaged));
    CHECK(check_reuse(CONTEXT, described.desc, damaged) == 3);

    described.meshes[1] = described.meshes[2];
    CHECK(check_reuse(CONTEXT, described.desc, old) == 5);
    described.desc.build_flags = RK_BUILD_PREFER_FAST_BUILD;
    CHECK(check_reuse(CONTEXT, described.desc, old) == 0);
    rk_scene_close(damaged);
    rk_scene_close(old);
    free(file.data);
    free_description(&described);
    free_world(&world);
}

TEST(a_blas_that_the_caller_built_is_never_reused)
{
    rk_scene *other = stack_of_triangles(CONTEXT, 1, 3, 0), *mislabelled;
    rk_geometry geometry = geometry_of((float[]){0, 0, 0, 4, 0, 0, 0, 4, 0}, 3, RK_VERTEX_FLOAT32_XYZ);
    rk_scene_part part = {mesh_info_of(other, 0).blas, {NULL, &geometry, 1}};
    CHECK_OK(rk_scene_from_structures(CONTEXT, NULL, &part, 1, &mislabelled));
    CHECK(check_reuse(CONTEXT, (rk_scene_desc){.meshes = &part.source, .mesh_count = 1}, mislabelled) == 0);
    rk_scene_close(mislabelled);
    rk_scene_close(other);
}

TEST(of_20000_meshes_only_the_changed_one_is_built_again)
{
    enum { COUNT = 20000 };
    struct {
        float corners[COUNT][9];
        rk_geometry geometries[COUNT];
        rk_mesh meshes[COUNT];
    } *data = junk_memory(sizeof *data);
    random_source random = {54};
    for (uint32_t m = 0; m < COUNT; m++) {
        for (int i = 0; i < 9; i++)
            data->corners[m][i] = random_between(&random, -1, 1);
        data->geometries[m] = geometry_of(data->corners[m], 3, RK_VERTEX_FLOAT32_XYZ);
        data->meshes[m] = (rk_mesh){NULL, &data->geometries[m], 1};
    }
    rk_scene_desc desc = {.meshes = data->meshes, .mesh_count = COUNT};
    rk_scene *old;
    CHECK_OK(rk_scene_create(CONTEXT, &desc, &old));
    data->corners[12345][4] += 1;
    CHECK(check_reuse(CONTEXT, desc, old) == COUNT - 1);
    rk_scene_close(old);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_structures_become_a_scene_that_outlasts_them),
        cmocka_unit_test(structures_that_do_not_belong_together_are_refused),
        cmocka_unit_test(without_a_tlas_each_part_is_placed_once),
        cmocka_unit_test(a_tlas_copied_out_of_a_scene_holds_addresses),
        cmocka_unit_test(the_directory_alone_lists_a_scene_and_verifies_its_blases),
        cmocka_unit_test(a_mapped_blas_still_traces_after_another_user_releases_it),
        cmocka_unit_test(a_mesh_is_stale_when_its_data_or_flags_differ_but_not_its_stride),
        cmocka_unit_test(any_changed_index_or_used_coordinate_makes_a_mesh_stale),
        cmocka_unit_test(reuse_gives_the_bytes_of_a_clean_bake_whatever_has_changed),
        cmocka_unit_test(a_blas_that_the_caller_built_is_never_reused),
        cmocka_unit_test(of_20000_meshes_only_the_changed_one_is_built_again),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
