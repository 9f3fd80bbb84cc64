/* Living in a host: its threads, memory, stack, floating-point mode and forks. */
#include "base/float_mode.h"
#include "trace/fixtures.h"

#include <pthread.h>
#include <unistd.h>

enum { RAYS = 40000 };

typedef struct {
    rk_context *ctx;
    const rk_accel *root;
    const rk_ray *rays;
    size_t count;
    rk_hit *hits;
    rk_status status;
} trace_call;

static test_world world;
static rk_ray *rays;
static rk_hit expected[RAYS];

static void *run_call(void *argument)
{
    trace_call *call = argument;
    call->status = rk_trace_closest(call->ctx, call->root, call->rays, call->hits, call->count, NULL);
    return NULL;
}

static trace_call new_call(rk_context *ctx)
{
    return (trace_call){ctx, world.tlas, rays, RAYS, junk_memory(sizeof expected), RK_BAD_STATE};
}

static void finish_call(trace_call *call)
{
    CHECK_OK(call->status);
    assert_memory_equal(call->hits, expected, call->count * sizeof(rk_hit));
    free(call->hits);
}

static void check_trace(rk_context *ctx)
{
    trace_call call = new_call(ctx);
    run_call(&call);
    finish_call(&call);
}

static rk_context *new_context(rk_context_desc desc)
{
    rk_context *ctx;
    CHECK_OK(rk_context_create(&desc, &ctx));
    return ctx;
}

static int set_up(void **state)
{
    int failed = open_contexts(state);
    random_source random = {1};
    world = random_world(&random, 10, 300);
    build_world(BEST_CONTEXT, &world, 0);
    rays = mixed_rays(&random, &world, 4, RAYS);
    return failed || rk_trace_closest(contexts[0], world.tlas, rays, expected, RAYS, NULL) != RK_OK;
}

static int tear_down(void **state)
{
    free(rays);
    free_world(&world);
    return close_contexts(state);
}

TEST(det4_threads_may_share_a_context_of_any_size)
{
    for (uint32_t threads = 1; threads <= 8; threads *= 2) {
        rk_context *ctx = new_context((rk_context_desc){.threads = threads});
        trace_call calls[3];
        pthread_t callers[3];
        for (int i = 0; i < 3; i++) {
            calls[i] = new_call(ctx);
            CHECK(pthread_create(&callers[i], NULL, run_call, &calls[i]) == 0);
        }
        for (int i = 0; i < 3; i++) {
            pthread_join(callers[i], NULL);
            finish_call(&calls[i]);
        }
        rk_context_destroy(ctx);
    }
}

static rk_verdict hash_the_order(void *user, const rk_candidate *candidate)
{
    *(uint64_t *)user = *(uint64_t *)user * 1000003 + candidate->ray * 4096 + candidate->hit.primitive;
    return filter_half(NULL, candidate);
}

TEST(det1_det2_callbacks_come_in_the_same_order_whatever_the_addresses)
{
    rk_context *ctx = new_context((rk_context_desc){.threads = 1});
    uint64_t orders[2] = {0};
    for (int i = 0; i < 2; i++) {
        rk_hit *hits = junk_memory(sizeof expected + 4096 * (size_t)i);
        rk_trace_options options = {
            .flags = RK_RAY_FORCE_NON_OPAQUE, .filter = hash_the_order, .user = &orders[i]};
        build_world(ctx, &world, 0);
        CHECK_OK(rk_trace_closest(ctx, world.tlas, rays, hits + 7 * i, RAYS, &options));
        free(hits);
    }
    CHECK(orders[0] != 0 && orders[0] == orders[1]);
    rk_context_destroy(ctx);
}

static void run_backwards(void *user, uint32_t count, void (*job)(void *, uint32_t), void *argument)
{
    *(uint32_t *)user += count;
    while (count--)
        job(argument, count);
}

/* Traces a batch of its own, which needs a second workspace, before it answers. */
static rk_verdict trace_then_filter(void *user, const rk_candidate *candidate)
{
    enum { INNER = 37 };
    rk_hit hits[INNER];
    size_t first = candidate->ray * 19;
    CHECK_OK(rk_trace_closest(user, world.tlas, rays + first, hits, INNER - 1, NULL));
    CHECK_OK(rk_trace_closest(user, world.tlas, rays + first + INNER - 1, hits + INNER - 1, 1, NULL));
    assert_memory_equal(hits, expected + first, sizeof hits);
    return filter_half(NULL, candidate);
}

TEST(a_callback_may_trace_and_arrays_align_only_to_their_fields)
{
    enum { COUNT = 333 };
    random_source random = {3};
    rk_ray *given = mixed_rays(&random, &world, 4, COUNT);
    char *ray_bytes = junk_memory(4 + COUNT * sizeof(rk_ray)),
         *hit_bytes = junk_memory(4 + COUNT * sizeof(rk_hit));
    const rk_ray *shifted = memcpy(ray_bytes + 4, given, COUNT * sizeof(rk_ray));
    rk_hit *hits = (rk_hit *)(hit_bytes + 4);
    FOR_EACH_ISA (isa) {
        rk_context *ctx = new_context((rk_context_desc){.isa = isa, .threads = 1});
        rk_trace_options options = {
            .flags = RK_RAY_FORCE_NON_OPAQUE, .filter = trace_then_filter, .user = ctx};
        CHECK_OK(rk_trace_closest(ctx, world.tlas, shifted, hits, COUNT, &options));
        options.filter = filter_half;
        for (size_t i = 0; i < COUNT; i++) {
            rk_hit hit = closest_without_tree(&world, &given[i], i, &options);
            check_same_hit(&hits[i], &hit, i);
        }
        rk_context_destroy(ctx);
    }
    free(given);
    free(ray_bytes);
    free(hit_bytes);
}

TEST(a_job_system_may_run_jobs_in_any_order_on_one_thread)
{
    uint32_t jobs = 0;
    rk_context *ctx = new_context((rk_context_desc){.threads = 4, .jobs = {run_backwards, &jobs}});
    check_trace(ctx);
    assert_int_equal(jobs, 4);
    rk_context_destroy(ctx);
}

static void *allocate_while_allowed(void *user, size_t size, size_t alignment)
{
    CHECK(alignment <= RK_ALIGNMENT);
    return (*(int *)user)-- > 0 ? junk_memory(size) : NULL;
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

TEST(a_warm_trace_allocates_nothing_and_a_cold_one_reports_having_no_memory)
{
    int allowed = 1;
    rk_context *ctx = new_context(
        (rk_context_desc){.threads = 1, .allocator = {allocate_while_allowed, release, &allowed}});
    trace_call call = new_call(ctx);
    run_call(&call);
    CHECK_FAILS(call.status, RK_OUT_OF_MEMORY, "no memory");
    free(call.hits);
    allowed = 1;
    check_trace(ctx);
    check_trace(ctx);
    assert_int_equal(allowed, 0);
    rk_context_destroy(ctx);
}

static bool cancel_halfway(void *user, const char *stage, double done)
{
    (void)user;
    assert_string_equal(stage, "tracing");
    return done < 0.5;
}

TEST(a_long_trace_can_be_cancelled)
{
    enum { LONG = 1 << 19 };
    rk_context *ctx = new_context((rk_context_desc){.threads = 1, .progress = {cancel_halfway, NULL}});
    uint8_t *occluded = junk_memory(LONG);
    rk_pose poses[LONG / 32768] = {{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}};
    for (size_t i = 1; i < LONG / 32768; i++)
        poses[i] = poses[0];
    rk_trace_options options = {.group_size = 32768, .poses = poses};
    CHECK_FAILS(rk_trace_occluded(ctx, NULL, rays, occluded, LONG, &options), RK_CANCELLED, "tracing");
    CHECK(occluded[0] == 0 && occluded[LONG - 1] != 0);
    free(occluded);
    rk_context_destroy(ctx);
}

TEST(a_forked_child_builds_and_traces_with_its_parents_context)
{
#if defined(_WIN32) || defined(EMULATED) || defined(__SANITIZE_THREAD__)
    skip(); /* neither qemu nor ThreadSanitizer can start a thread after a fork */
#else
    rk_context *ctx = new_context((rk_context_desc){.threads = 2});
    check_trace(ctx);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        build_world(ctx, &world, 0);
        check_trace(ctx);
        rk_context_destroy(ctx);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    check_trace(ctx);
    rk_context_destroy(ctx);
#endif
}

TEST(the_callers_floating_point_mode_changes_nothing_and_is_kept)
{
#ifdef __x86_64__
    const rk_float_mode flush_truncate_and_trap = 0x8040 | 0x6000 | 0x1900;
#else
    const rk_float_mode flush_truncate_and_trap = 1 << 24 | 3 << 22;
#endif
    rk_context *ctx = new_context((rk_context_desc){.threads = 2});
    for (size_t count = 1; count <= RAYS; count *= 200) {
        trace_call call = new_call(ctx);
        call.count = count;
        rk_write_float_mode(flush_truncate_and_trap);
        run_call(&call);
        rk_float_mode after = rk_read_float_mode();
        rk_write_float_mode(RK_IEEE_MODE);
        assert_int_equal(after, flush_truncate_and_trap);
        finish_call(&call);
    }
    rk_context_destroy(ctx);
}

/* The deepest paths leave a stream or a packet for a search of one ray, and go on to a callback. */
static void *trace_every_way_and_mark_stack(void *argument)
{
    trace_call *call = argument;
    const rk_trace_options options[] = {
        {0},
        {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = filter_half},
        {.intersect = intersect_sphere, .user = &world},
    };
    static uint32_t totals[RAYS];
    call->status = RK_OK;
    for (size_t i = 0; i < RK_COUNT_OF(options); i++)
        if (rk_trace_closest(call->ctx, call->root, call->rays, call->hits, call->count, &options[i]) ||
            rk_trace_occluded(call->ctx, call->root, call->rays, (uint8_t *)totals, call->count,
                              &options[i]) ||
            rk_trace_all(call->ctx, call->root, call->rays, call->hits, totals, call->count, 1, &options[i]))
            call->status = RK_BAD_STATE;
    return __builtin_frame_address(0);
}

static size_t stack_used_by(trace_call *call)
{
    enum { STACK = 1 << 18 };
    uint8_t *stack = junk_memory(STACK), *deepest = stack, junk = stack[0];
    pthread_attr_t attributes;
    pthread_t thread;
    void *start;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stack, STACK));
    CHECK(!pthread_create(&thread, &attributes, trace_every_way_and_mark_stack, call) &&
          !pthread_join(thread, &start));
    while (*deepest == junk)
        deepest++;
    size_t used = (size_t)((uint8_t *)start - deepest);
    pthread_attr_destroy(&attributes);
    free(stack);
    return used;
}

TEST(a_trace_needs_under_32_kb_of_stack)
{
#if defined(RK_SANITIZED) || defined(_WIN32)
    skip();
#endif
    enum { COUNT = 2000 };
    random_source random = {2};
    rk_ray *some_extreme = mixed_rays(&random, &world, 4, COUNT);
    for (size_t i = 0; i < COUNT; i += 7)
        for (int a = 0; a < 3; a++)
            some_extreme[i].direction[a] *= i % 2 ? 0x1p50f : 0x1p38f;
    FOR_EACH_ISA (isa) {
        trace_call call = new_call(new_context((rk_context_desc){.isa = isa, .threads = 1}));
        call.rays = some_extreme;
        call.count = COUNT;
        size_t used = stack_used_by(&call);
        print_message("%s takes %u bytes of stack\n", rk_isa_name(isa), (unsigned)used);
        CHECK_OK(call.status);
        assert_in_range(used, 1, 32768);
        rk_context_destroy(call.ctx);
        free(call.hits);
    }
    free(some_extreme);
}

TEST(gen1_a_bad_context_description_is_named)
{
    rk_context *ctx;
    CHECK_FAILS(rk_context_create(&(rk_context_desc){.isa = (rk_isa)9}, &ctx), RK_BAD_ARGUMENT, "isa 9");
    CHECK_FAILS(rk_context_create(&(rk_context_desc){.threads = 5000}, &ctx), RK_LIMIT, "5000");
    CHECK_FAILS(rk_context_create(&(rk_context_desc){.allocator.release = release}, &ctx), RK_BAD_ARGUMENT,
                "allocator");
    CHECK_FAILS(rk_context_create(NULL, NULL), RK_BAD_ARGUMENT, "out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(det4_threads_may_share_a_context_of_any_size),
        cmocka_unit_test(det1_det2_callbacks_come_in_the_same_order_whatever_the_addresses),
        cmocka_unit_test(a_callback_may_trace_and_arrays_align_only_to_their_fields),
        cmocka_unit_test(a_job_system_may_run_jobs_in_any_order_on_one_thread),
        cmocka_unit_test(a_warm_trace_allocates_nothing_and_a_cold_one_reports_having_no_memory),
        cmocka_unit_test(a_long_trace_can_be_cancelled),
        cmocka_unit_test(a_forked_child_builds_and_traces_with_its_parents_context),
        cmocka_unit_test(the_callers_floating_point_mode_changes_nothing_and_is_kept),
        cmocka_unit_test(a_trace_needs_under_32_kb_of_stack),
        cmocka_unit_test(gen1_a_bad_context_description_is_named),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
