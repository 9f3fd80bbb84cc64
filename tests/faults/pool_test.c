/* Memory that runs out and calls that are cancelled while the context's own threads are at work. The calls
 * are large enough to be shared among them, so ThreadSanitizer has something to watch. */
#include "format/layout.h"
#include "support/packed.h"

#include <stdatomic.h>

enum { BALL_SIDE = 40, POINT_COUNT = 3000, RAY_COUNT = 70000, BATCH = 3 };

/* Refuses the allocation or the progress report at which its countdown reaches 0. */
static struct {
    atomic_long allocations_left, reports_left, live_blocks;
} host;

static test_world world;

static void *allocate(__attribute__((unused)) void *user, size_t size,
                      __attribute__((unused)) size_t alignment)
{
    if (host.allocations_left-- == 0)
        return NULL;
    host.live_blocks++;
    return junk_memory(size);
}

static void release(__attribute__((unused)) void *user, void *memory)
{
    host.live_blocks--;
    free(memory);
}

static bool report(__attribute__((unused)) void *user, const char *stage, double done)
{
    return host.reports_left-- != 0 && stage[0] && done >= 0 && done <= 1;
}

/* Fills `out`, which has room for any of the results. */
typedef rk_status job(rk_context *ctx, rk_buffer out);

static rk_status bake(rk_context *ctx, rk_buffer out)
{
    described_world described;
    describe_world(&world, RK_BUILD_PREFER_FAST_BUILD, &described);
    rk_scene *scene;
    const void *bytes;
    rk_status status = rk_scene_create(ctx, &described.desc, &scene);
    if (status == RK_OK && rk_scene_get_bytes(scene, &bytes, &out.size) == RK_OK)
        memcpy(out.data, bytes, out.size);
    rk_scene_close(scene);
    free_description(&described);
    return status;
}

static rk_status pack_and_unpack(rk_context *ctx, rk_buffer out)
{
    uint64_t share = out.size / (BATCH + 1), size;
    char *packed = (char *)out.data + BATCH * share;
    RK_TRY(rk_compress(ctx, (rk_buffer){packed, share}, world.meshes[0].blas,
                       &(rk_compress_options){.form = RK_COMPRESS_FOR_GPU}, &size));
    rk_decompress_item items[BATCH];
    for (uint64_t i = 0; i < BATCH; i++)
        items[i] = (rk_decompress_item){{(char *)out.data + i * share, share}, packed, size};
    RK_TRY(rk_decompress(ctx, items[0].destination, packed, size));
    return rk_decompress_batch(ctx, items, BATCH, (uint32_t[BATCH]){0});
}

static rk_status trace(rk_context *ctx, rk_buffer out)
{
    static rk_ray rays[RAY_COUNT];
    for (int i = 0; i < RAY_COUNT; i++)
        rays[i] = (rk_ray){{(float)i / 256, 0, 2}, 0, {0, 0, -1}, INFINITY};
    return rk_trace_closest(ctx, world.tlas, rays, out.data, RAY_COUNT, NULL);
}

static rk_status find_nearest(rk_context *ctx, rk_buffer out)
{
    static float points[POINT_COUNT][3];
    for (int i = 0; i < POINT_COUNT; i++)
        memcpy(points[i], world.meshes[0].primitives[i].corner[0], sizeof *points);
    return rk_closest_points(ctx, world.tlas, points[0], out.data, POINT_COUNT, NULL);
}

/* Each try has a new context, so its pool and workspaces are among what may fail. A call may succeed in spite
 * of a refused allocation, with fewer threads, but then its result must be right. */
static void strike_at_each_point(job *run, atomic_long *countdown, rk_status failure, rk_buffer expected)
{
    rk_context_desc desc = {.threads = 4, .allocator = {allocate, release, NULL}, .progress = {report, NULL}};
    rk_buffer out = {junk_memory(expected.size), expected.size};
    bool struck = true;
    for (long point = 0; struck; point++) {
        rk_context *ctx;
        host.allocations_left = host.reports_left = -1;
        CHECK_OK(rk_context_create(&desc, &ctx));
        memset(out.data, 0, out.size);
        *countdown = point;
        rk_status status = run(ctx, out);
        struck = *countdown < 0;
        if (status == RK_OK && !(struck && failure == RK_CANCELLED))
            CHECK(memcmp(out.data, expected.data, out.size) == 0);
        else
            CHECK_FAILS(status, struck ? failure : RK_OK, "");
        rk_context_destroy(ctx);
        CHECK(host.live_blocks == 0);
    }
    free(out.data);
}

static void strike_every_job(rk_context *ctx, atomic_long *countdown, rk_status failure)
{
    static job *const jobs[] = {bake, pack_and_unpack, trace, find_nearest};
    world = built_world_of(ctx, bumpy_ball(&(random_source){5}, BALL_SIDE), RK_BUILD_ALLOW_COMPACTION);
    rk_buffer expected = {junk_memory(4 << 20), 4 << 20};
    for (size_t i = 0; i < RK_COUNT_OF(jobs); i++) {
        memset(expected.data, 0, expected.size);
        CHECK_OK(jobs[i](ctx, expected));
        strike_at_each_point(jobs[i], countdown, failure, expected);
    }
    free(expected.data);
    free_world(&world);
}

TEST(each_failed_allocation_gives_an_error_or_the_right_result_and_no_leak)
{
    strike_every_job(CONTEXT, &host.allocations_left, RK_OUT_OF_MEMORY);
}

TEST(each_progress_report_can_cancel_and_that_leaks_nothing)
{
    strike_every_job(CONTEXT, &host.reports_left, RK_CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_gives_an_error_or_the_right_result_and_no_leak),
        cmocka_unit_test(each_progress_report_can_cancel_and_that_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
