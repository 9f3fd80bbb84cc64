/* Saving and opening scene files, sound and damaged. */
#include "samples.h"
#include "scene/scene.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint32_t open_flags[] = {0, RK_OPEN_TRUSTED, RK_OPEN_COPY, RK_OPEN_COPY | RK_OPEN_TRUSTED};

static void save_stack(rk_context *ctx, uint32_t count, float z, const char *path)
{
    rk_scene *scene = stack_of_triangles(ctx, count, z, 0);
    CHECK_OK(rk_scene_save(scene, path));
    rk_scene_close(scene);
}

static float distance_in_file(rk_context *ctx, const char *path)
{
    rk_scene *scene;
    CHECK_OK(rk_scene_open(ctx, path, 0, &scene));
    float t = hit_from_above(ctx, scene).t;
    rk_scene_close(scene);
    return t;
}

TEST(empty_and_tiny_meshes_are_saved_opened_and_traced)
{
    test_folder folder = make_folder();
    for (uint32_t n = 0; n <= 9; n++) {
        save_stack(CONTEXT, n, 0, folder.file);
        rk_scene *scene;
        CHECK_OK(rk_scene_open(CONTEXT, folder.file, open_flags[n % 4], &scene));
        rk_hit hit = hit_from_above(CONTEXT, scene);
        CHECK(n ? hit.primitive == 0 && hit.t == 5 : hit.t == INFINITY);
        uint32_t total;
        rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
        CHECK_OK(rk_trace_all(CONTEXT, rk_scene_root(scene), &ray, NULL, &total, 1, 0, NULL));
        CHECK(total == n);
        rk_scene_close(scene);
    }
    rk_scene *nothing;
    CHECK_OK(rk_scene_create(CONTEXT, &(rk_scene_desc){0}, &nothing));
    CHECK_OK(rk_scene_save(nothing, folder.file));
    CHECK(distance_in_file(CONTEXT, folder.file) == INFINITY &&
          info_of(nothing).min[0] > info_of(nothing).max[0]);
    rk_scene_close(nothing);
    remove_folder(&folder);
}

TEST(an_opened_scene_has_the_saved_bytes_and_hits)
{
    test_folder folder = make_folder();
    random_source random = {41};
    test_world world = random_world(&random, 30, 400);
    rk_scene *made = scene_of_world(CONTEXT, &world, RK_BUILD_ALLOW_UPDATE), *opened;
    CHECK_OK(rk_scene_save(made, folder.file));
    for (size_t i = 0; i < RK_COUNT_OF(open_flags); i++) {
        CHECK_OK(rk_scene_open(CONTEXT, folder.file, open_flags[i], &opened));
        CHECK_OK(rk_scene_save(opened, folder.file));
        check_same_scene_bytes(made, opened);
        check_hits_of_world(CONTEXT, rk_scene_root(opened), &world);
        rk_scene_close(opened);
    }
    rk_scene_close(made);
    free_world(&world);
    remove_folder(&folder);
}

TEST(an_open_scene_outlasts_a_save_over_its_file_and_a_copy_outlasts_anything)
{
    test_folder folder = make_folder();
    rk_scene *mapped, *copied;
    save_stack(CONTEXT, 500, 0, folder.file);
    CHECK_OK(rk_scene_open(CONTEXT, folder.file, RK_OPEN_TRUSTED, &mapped));
    save_stack(CONTEXT, 1, 1, folder.file);
    CHECK_OK(rk_scene_open(CONTEXT, folder.file, RK_OPEN_COPY, &copied));
    CHECK(truncate(folder.file, 0) == 0);
    CHECK(hit_from_above(CONTEXT, mapped).t == 5 && hit_from_above(CONTEXT, copied).t == 4);
    rk_scene_close(mapped);
    rk_scene_close(copied);
    remove_folder(&folder);
}

TEST(a_save_that_runs_out_of_room_leaves_the_old_file_and_nothing_else)
{
#ifdef _WIN32
    skip();
#else
    test_folder folder = make_folder();
    save_stack(CONTEXT, 1, 0, folder.file);
    struct rlimit old_limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &old_limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (uint32_t count = 2; count <= 2000; count *= 1000) {
        rk_scene *scene = stack_of_triangles(CONTEXT, count, 1, 0);
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, old_limit.rlim_max}) == 0);
        rk_status status = rk_scene_save(scene, folder.file);
        CHECK(setrlimit(RLIMIT_FSIZE, &old_limit) == 0);
        CHECK_FAILS(status, RK_IO_ERROR, "too large");
        CHECK(distance_in_file(CONTEXT, folder.file) == 5);
        rk_scene_close(scene);
    }
    remove_folder(&folder);
#endif
}

TEST(a_save_follows_a_link_and_keeps_the_files_permissions)
{
#ifdef _WIN32
    skip();
#else
    test_folder folder = make_folder();
    char link[sizeof folder.file];
    snprintf(link, sizeof link, "%s/link", folder.path);
    save_stack(CONTEXT, 1, 0, folder.file);
    CHECK(chmod(folder.file, 0640) == 0 && symlink(strrchr(folder.file, '/') + 1, link) == 0);
    save_stack(CONTEXT, 1, 2, link);
    struct stat about;
    CHECK(distance_in_file(CONTEXT, folder.file) == 3 && stat(folder.file, &about) == 0 &&
          (about.st_mode & 0777) == 0640);
    CHECK(unlink(link) == 0);
    remove_folder(&folder);
#endif
}

TEST(a_path_that_is_not_a_scene_file_is_named_with_the_cause)
{
    test_folder folder = make_folder();
    rk_scene *scene = stack_of_triangles(CONTEXT, 1, 0, 0), *opened;
    CHECK_FAILS(rk_scene_save(scene, folder.path), RK_IO_ERROR, "directory");
    CHECK_FAILS(rk_scene_save(scene, "no such folder/a.rks"), RK_IO_ERROR, "no such folder/a.rks: No such");
    for (uint32_t flags = 0; flags <= RK_OPEN_COPY; flags += RK_OPEN_COPY) {
        CHECK_FAILS(rk_scene_open(CONTEXT, folder.file, flags, &opened), RK_IO_ERROR, "1.rks: No such file");
        CHECK_FAILS(rk_scene_open(CONTEXT, folder.path, flags, &opened), RK_IO_ERROR, "not a regular file");
        CHECK_OK(rk_scene_save(scene, folder.file));
        CHECK(truncate(folder.file, 700) == 0);
        CHECK_FAILS(rk_scene_open(CONTEXT, folder.file, flags, &opened), RK_TRUNCATED, "1.rks: at byte 700");
        CHECK(truncate(folder.file, 0) == 0);
        CHECK_FAILS(rk_scene_open(CONTEXT, folder.file, flags, &opened), RK_TRUNCATED, "at byte 0");
        CHECK(truncate(folder.file, 5000) == 0);
        CHECK_FAILS(rk_scene_open(CONTEXT, folder.file, flags, &opened), RK_UNRECOGNIZED,
                    "not a raykiln scene");
        CHECK(unlink(folder.file) == 0);
    }
    CHECK_FAILS(rk_scene_open(CONTEXT, folder.file, 8, &opened), RK_BAD_ARGUMENT, "0x8");
    rk_scene_close(scene);
    remove_folder(&folder);
}

typedef struct {
    test_world world;
    rk_scene *scene;
    rk_buffer file;
} sample;

static sample make_sample(rk_context *ctx)
{
    random_source random = {42};
    sample s = {.world = random_world(&random, 6, 3)};
    s.scene = scene_of_world(ctx, &s.world, RK_BUILD_MINIMIZE_MEMORY);
    s.file = copy_of_scene_bytes(s.scene);
    return s;
}

static void free_sample(sample *s)
{
    free(s->file.data);
    rk_scene_close(s->scene);
    free_world(&s->world);
}

static rk_status try_to_open(rk_context *ctx, rk_buffer file, uint32_t flags)
{
    rk_scene *scene;
    rk_status status = rk_scene_open_memory(ctx, file.data, file.size, flags, &scene);
    rk_scene_close(scene);
    return status;
}

TEST(a_file_of_another_version_is_refused_as_such)
{
    sample s = make_sample(CONTEXT);
    ((uint8_t *)s.file.data)[8]++;
    CHECK_FAILS(try_to_open(CONTEXT, s.file, RK_OPEN_TRUSTED), RK_VERSION_MISMATCH, "version 2");
    free_sample(&s);
}

TEST(an_unknown_section_is_skipped_unless_it_is_required)
{
    rk_scene *scene = stack_of_triangles(CONTEXT, 1, 0, 0);
    rk_buffer file = copy_of_scene_bytes(scene);
    rk_scene_header *header = file.data;
    rk_scene_section *sections = (rk_scene_section *)(header + 1);
    char *contents = (char *)&sections[2];
    memmove(contents + sizeof *sections, contents, sections[0].size + sections[1].size);
    sections[0].at += sizeof *sections;
    sections[1].at += sizeof *sections;
    header->section_count++;
    for (uint32_t flags = 0; flags <= RK_SECTION_REQUIRED; flags++) {
        sections[2] = (rk_scene_section){77, flags, header->directory_size - 8, 8};
        header->checksum = rk_directory_checksum(CONTEXT, header);
        CHECK_FAILS(try_to_open(CONTEXT, file, 0), flags ? RK_VERSION_MISMATCH : RK_OK,
                    flags ? "type 77" : "");
    }
    free(file.data);
    rk_scene_close(scene);
}

TEST(a_file_cut_at_any_length_is_truncated)
{
    sample s = make_sample(CONTEXT);
    for (uint64_t size = 0; size < s.file.size; size++) {
        rk_buffer cut = exact_copy(s.file.data, size);
        for (size_t i = 0; i < RK_COUNT_OF(open_flags); i++)
            CHECK_FAILS(try_to_open(CONTEXT, cut, open_flags[i]), RK_TRUNCATED, "at byte ");
        free(cut.data);
    }
    free_sample(&s);
}

TEST(any_changed_bit_of_a_file_is_noticed)
{
    sample s = make_sample(CONTEXT);
    uint8_t *bytes = s.file.data;
    for (uint64_t bit = 0; bit < 8 * s.file.size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        CHECK(try_to_open(CONTEXT, s.file, 0) != RK_OK);
        bytes[bit / 8] ^= 1 << bit % 8;
    }
    free_sample(&s);
}

TEST(a_changed_byte_with_new_checksums_is_refused_or_safe)
{
    sample s = make_sample(CONTEXT);
    random_source random = {43};
    uint32_t accepted = 0;
    for (uint64_t at = 0; at < s.file.size; at++) {
        uint8_t *byte = (uint8_t *)memcpy(s.file.data, s.scene->data, s.file.size) + at;
        *byte ^= at % 3 ? 1u << random_below(&random, 8) : 1 + random_below(&random, 255);
        reseal_scene(CONTEXT, s.file);
        for (uint32_t flags = 0; flags <= RK_OPEN_DIRECTORY; flags += RK_OPEN_DIRECTORY) {
            rk_scene *scene;
            if (rk_scene_open_memory(CONTEXT, s.file.data, s.file.size, flags, &scene) != RK_OK)
                continue;
            exercise_scene(CONTEXT, scene, &s.world);
            rk_scene_close(scene);
            accepted += !flags;
        }
    }
    CHECK(accepted > 500 && accepted < s.file.size / 2);
    free_sample(&s);
}

TEST(an_entry_that_is_not_the_offset_of_a_blas_of_the_file_is_refused)
{
    sample s = make_sample(CONTEXT);
    uint64_t table_at = (uint64_t)((const char *)rk_blas_table(s.scene->root) - s.scene->data);
    uint64_t *table = (uint64_t *)((char *)s.file.data + table_at);
    uint64_t wrong[] = {
        0, 1, table[0] + 256, table[0] - 1, table[1], (uintptr_t)mesh_info_of(s.scene, 0).blas};
    for (size_t i = 0; i < RK_COUNT_OF(wrong); i++) {
        table[0] = wrong[i];
        reseal_scene(CONTEXT, s.file);
        CHECK_FAILS(try_to_open(CONTEXT, s.file, 0), RK_CORRUPT, "at byte ");
    }
    free_sample(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_and_tiny_meshes_are_saved_opened_and_traced),
        cmocka_unit_test(an_opened_scene_has_the_saved_bytes_and_hits),
        cmocka_unit_test(an_open_scene_outlasts_a_save_over_its_file_and_a_copy_outlasts_anything),
        cmocka_unit_test(a_save_that_runs_out_of_room_leaves_the_old_file_and_nothing_else),
        cmocka_unit_test(a_save_follows_a_link_and_keeps_the_files_permissions),
        cmocka_unit_test(a_path_that_is_not_a_scene_file_is_named_with_the_cause),
        cmocka_unit_test(a_file_of_another_version_is_refused_as_such),
        cmocka_unit_test(an_unknown_section_is_skipped_unless_it_is_required),
        cmocka_unit_test(a_file_cut_at_any_length_is_truncated),
        cmocka_unit_test(any_changed_bit_of_a_file_is_noticed),
        cmocka_unit_test(a_changed_byte_with_new_checksums_is_refused_or_safe),
        cmocka_unit_test(an_entry_that_is_not_the_offset_of_a_blas_of_the_file_is_refused),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
