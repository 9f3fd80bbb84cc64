/* Running out of memory, or being cancelled, at every point of a scene's life. */
#include "base/status.h"
#include "samples.h"

#include <stdatomic.h>

/* Refuses the allocation or the progress report at which its countdown reaches 0. */
typedef struct {
    atomic_long allocations_left, reports_left, live_blocks, allocations;
} host;

static void *allocate(void *user, size_t size, size_t alignment)
{
    host *h = user;
    CHECK(alignment <= RK_ALIGNMENT);
    if (h->allocations_left-- == 0)
        return NULL;
    h->live_blocks++;
    h->allocations++;
    return junk_memory(size);
}

static void release(void *user, void *memory)
{
    ((host *)user)->live_blocks--;
    free(memory);
}

static bool report(void *user, const char *stage, double done)
{
    return ((host *)user)->reports_left-- != 0 && stage[0] && done >= 0 && done <= 1;
}

static void run_in_turn(void *user, uint32_t count, void (*job)(void *, uint32_t), void *argument)
{
    (void)user;
    while (count--)
        job(argument, count);
}

static rk_context *context_of(host *h)
{
    *h = (host){-1, -1, 0, 0};
    rk_context *ctx;
    rk_context_desc desc = {.threads = 3,
                            .allocator = {allocate, release, h},
                            .jobs = {run_in_turn, NULL},
                            .progress = {report, h}};
    CHECK_OK(rk_context_create(&desc, &ctx));
    return ctx;
}

enum { BAKED, OPENED, COPIED, REBAKED, GATHERED, PACKED, UNPACKED, SCENE_COUNT };

static rk_status live_through(rk_context *ctx, rk_scene_desc desc, const char *path,
                              rk_scene *scenes[SCENE_COUNT])
{
    rk_scene_part parts[MAX_TEST_MESHES];
    uint32_t matches[MAX_TEST_MESHES];
    RK_TRY(rk_scene_create(ctx, &desc, &scenes[BAKED]));
    RK_TRY(rk_scene_open(ctx, path, RK_OPEN_COPY, &scenes[OPENED]));
    const void *bytes;
    uint64_t size;
    RK_TRY(rk_scene_get_bytes(scenes[OPENED], &bytes, &size));
    RK_TRY(rk_scene_open_memory(ctx, bytes, size, RK_OPEN_COPY | RK_OPEN_DIRECTORY, &scenes[COPIED]));
    RK_TRY(rk_scene_find_stale(scenes[COPIED], &desc, matches));
    desc.reuse = scenes[COPIED];
    RK_TRY(rk_scene_create(ctx, &desc, &scenes[REBAKED]));
    for (uint32_t m = 0; m < desc.mesh_count; m++)
        parts[m] = (rk_scene_part){mesh_info_of(scenes[REBAKED], m).blas, desc.meshes[m]};
    RK_TRY(rk_scene_from_structures(ctx, rk_scene_root(scenes[REBAKED]), parts, desc.mesh_count,
                                    &scenes[GATHERED]));
    RK_TRY(rk_scene_convert(scenes[BAKED], &(rk_compress_options){.form = RK_COMPRESS_FOR_CPU},
                            &scenes[PACKED]));
    RK_TRY(rk_scene_get_bytes(scenes[PACKED], &bytes, &size));
    RK_TRY(rk_scene_open_memory(ctx, bytes, size, 0, &scenes[UNPACKED]));
    rk_loaded_blas loaded;
    RK_TRY(rk_scene_load_blas(scenes[COPIED], 0, NULL, 0, RK_OPEN_COPY, &loaded));
    rk_scene_release_blas(scenes[COPIED], &loaded);
    return RK_OK;
}

static void fail_at_each_point(bool cancels, rk_status expected)
{
    host h;
    rk_context *ctx = context_of(&h);
    test_folder folder = make_folder();
    random_source random = {61};
    test_world world = random_world(&random, 10, 40);
    world.meshes[world.mesh_count++] = bumpy_ball(&random, 19);
    scale_and_move(&world.meshes[2], 1, (float[3]){1e5f, 0, 0});
    described_world described;
    describe_world(&world, 0, &described);
    rk_scene *right = scene_of_world(ctx, &world, 0);
    CHECK_OK(rk_scene_save(right, folder.file));

    long point = 0, blocks_before = h.live_blocks;
    for (bool struck = true; struck; point++) {
        atomic_long *countdown = cancels ? &h.reports_left : &h.allocations_left;
        rk_scene *scenes[SCENE_COUNT] = {NULL};
        *countdown = point;
        rk_status status = live_through(ctx, described.desc, folder.file, scenes);
        struck = *countdown < 0;
        CHECK_FAILS(status, struck ? expected : RK_OK, "");
        if (scenes[REBAKED]) {
            check_same_scene_bytes(scenes[REBAKED], right);
            CHECK(info_of(scenes[REBAKED]).reused_count == world.mesh_count);
        }
        for (int i = 0; i < SCENE_COUNT; i++)
            rk_scene_close(scenes[i]);
        CHECK(h.live_blocks == blocks_before);
    }
    CHECK(point > 20);
    rk_scene_close(right);
    free_description(&described);
    free_world(&world);
    remove_folder(&folder);
    rk_context_destroy(ctx);
}

TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    fail_at_each_point(false, RK_OUT_OF_MEMORY);
}

TEST(each_progress_report_can_cancel_and_that_leaks_nothing)
{
    fail_at_each_point(true, RK_CANCELLED);
}

TEST(copies_allocate_nothing_and_a_cancelled_one_leaves_no_structure)
{
    host h;
    rk_context *ctx = context_of(&h);
    rk_scene *scene = stack_of_triangles(CONTEXT, 100, 0, RK_BUILD_ALLOW_COMPACTION);
    const rk_accel *blas = mesh_info_of(scene, 0).blas;
    long allocations_before = h.allocations;
    rk_buffer blob = copy_in_mode(ctx, blas, RK_COPY_SERIALIZE),
              copy = copy_in_mode(ctx, blas, RK_COPY_COMPACT);
    CHECK_OK(rk_copy(ctx, copy, blob.data, blob.size, RK_COPY_DESERIALIZE));
    CHECK(h.allocations == allocations_before);
    h.reports_left = 0;
    CHECK_FAILS(rk_copy(ctx, copy, blas, 0, RK_COPY_CLONE), RK_CANCELLED, "copy");
    CHECK_FAILS(rk_get_statistics(ctx, copy.data, &(rk_statistics){0}), RK_BAD_STRUCTURE, "");
    free(blob.data);
    free(copy.data);
    rk_scene_close(scene);
    rk_context_destroy(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_reported_and_leaks_nothing),
        cmocka_unit_test(each_progress_report_can_cancel_and_that_leaks_nothing),
        cmocka_unit_test(copies_allocate_nothing_and_a_cancelled_one_leaves_no_structure),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
