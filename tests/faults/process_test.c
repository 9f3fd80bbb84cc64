/* Scene files when a disk fills, a writer is killed, or another process has the file mapped. */
#include "scene/samples.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>

enum { TRIANGLES = 5000 };

static void check_file_holds(rk_context *ctx, const char *path, const rk_scene *expected)
{
    rk_scene *opened;
    CHECK_OK(rk_scene_open(ctx, path, 0, &opened));
    check_same_scene_bytes(opened, expected);
    rk_scene_close(opened);
}

static int ending_of(pid_t child)
{
    int ending;
    CHECK(child > 0 && waitpid(child, &ending, 0) == child);
    return ending;
}

static void kill_this_process(__attribute__((unused)) int number)
{
    raise(SIGKILL);
}

/* A limit on the size of files gives a signal at just that byte. */
static int save_until_killed(const rk_scene *scene, const char *path, rlim_t bytes)
{
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, kill_this_process);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
        _exit(rk_scene_save(scene, path));
    }
    return ending_of(child);
}

static void remove_temporaries(const test_folder *folder, size_t expected)
{
    char pattern[sizeof folder->file];
    snprintf(pattern, sizeof pattern, "%s/.raykiln-*.tmp", folder->path);
    glob_t found;
    CHECK(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == expected);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
}

TEST(a_writer_killed_at_any_point_leaves_the_old_file_or_none)
{
    test_folder folder = make_folder();
    rk_scene *old = stack_of_triangles(CONTEXT, 1, 0, 0),
             *next = stack_of_triangles(CONTEXT, TRIANGLES, 1, 0);
    uint64_t size = info_of(next).bytes;
    const uint64_t places[] = {0, 1, RK_SCENE_HEADER_SIZE, size / 2, size - 1};
    CHECK(WTERMSIG(save_until_killed(next, folder.file, size / 2)) == SIGKILL);
    CHECK(access(folder.file, F_OK) != 0);
    CHECK_OK(rk_scene_save(old, folder.file));
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        CHECK(WTERMSIG(save_until_killed(next, folder.file, places[i])) == SIGKILL);
        check_file_holds(CONTEXT, folder.file, old);
    }
    CHECK(save_until_killed(next, folder.file, size) == 0);
    check_file_holds(CONTEXT, folder.file, next);
    remove_temporaries(&folder, 1 + sizeof places / sizeof *places);
    rk_scene_close(old);
    rk_scene_close(next);
    remove_folder(&folder);
}

TEST(a_full_disk_is_named_whether_a_write_or_the_last_flush_meets_it)
{
    if (access("/dev/full", W_OK) != 0)
        skip();
    for (uint32_t count = 0; count <= TRIANGLES; count += TRIANGLES) {
        rk_scene *scene = stack_of_triangles(CONTEXT, count, 0, 0);
        CHECK_FAILS(rk_scene_save(scene, "/dev/full"), RK_IO_ERROR, "No space left");
        rk_scene_close(scene);
    }
}

/* A trusted open touches only the directory, so the rest is first read after the file has been replaced. */
static bool outlasts_a_pause(const char *path, const rk_scene *expected)
{
    rk_context *ctx;
    rk_scene *mapped;
    const void *bytes, *expected_bytes;
    uint64_t size;
    return rk_context_create(&(rk_context_desc){.threads = 1}, &ctx) == RK_OK &&
           rk_scene_open(ctx, path, RK_OPEN_TRUSTED, &mapped) == RK_OK && raise(SIGSTOP) == 0 &&
           rk_scene_get_bytes(mapped, &bytes, &size) == RK_OK &&
           rk_scene_get_bytes(expected, &expected_bytes, &size) == RK_OK &&
           memcmp(bytes, expected_bytes, size) == 0 && hit_from_above(ctx, mapped).t == 5;
}

TEST(saving_over_a_file_does_not_disturb_a_process_that_has_mapped_it)
{
    test_folder folder = make_folder();
    rk_scene *old = stack_of_triangles(CONTEXT, TRIANGLES, 0, 0),
             *next = stack_of_triangles(CONTEXT, 1, 1, 0);
    CHECK_OK(rk_scene_save(old, folder.file));
    pid_t child = fork();
    if (child == 0)
        _exit(!outlasts_a_pause(folder.file, old));
    int pause;
    CHECK(child > 0 && waitpid(child, &pause, WUNTRACED) == child && WIFSTOPPED(pause));
    rk_status saved = rk_scene_save(next, folder.file);
    CHECK(kill(child, SIGCONT) == 0 && ending_of(child) == 0);
    CHECK_OK(saved);
    check_file_holds(CONTEXT, folder.file, next);
    rk_scene_close(old);
    rk_scene_close(next);
    remove_folder(&folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_killed_at_any_point_leaves_the_old_file_or_none),
        cmocka_unit_test(a_full_disk_is_named_whether_a_write_or_the_last_flush_meets_it),
        cmocka_unit_test(saving_over_a_file_does_not_disturb_a_process_that_has_mapped_it),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
