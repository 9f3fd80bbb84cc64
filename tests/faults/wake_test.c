/* Which of the pool's threads a job wakes. */
#include "base/pool.h"
#include "base/system.h"
#include "support/check.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum { THREADS = 32, ROUNDS = 60 };

typedef struct {
    uint32_t count;
    _Atomic uint64_t arrived; /* a bit for each index */
} meeting;

/* Never ends if a helper is left asleep, or if two get the same index. */
static void meet(void *argument, uint32_t index)
{
    meeting *m = argument;
    m->arrived |= UINT64_C(1) << index;
    while (m->arrived != (UINT64_C(1) << m->count) - 1)
        rk_thread_yield();
}

static void run_meeting(rk_context *ctx, uint32_t count)
{
    rk_pool_run(ctx, count, meet, &(meeting){.count = count});
}

static rk_context *context_with_started_threads(void)
{
    rk_context *ctx;
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = THREADS}, &ctx));
    run_meeting(ctx, THREADS);
    return ctx;
}

TEST(a_job_gets_all_of_its_helpers_whether_they_spin_or_sleep)
{
    random_source random = {1};
    rk_context *ctx = context_with_started_threads();
    for (int round = 0; round < ROUNDS; round++) {
        usleep(random_below(&random, 1u << round % 14));
        run_meeting(ctx, 2 + random_below(&random, THREADS - 1));
    }
    rk_context_destroy(ctx);
}

static long times_gone_to_sleep(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_nvcsw;
}

TEST(a_job_for_two_threads_leaves_the_others_asleep)
{
    rk_context *ctx = context_with_started_threads();
    long before = times_gone_to_sleep();
    for (int round = 0; round < ROUNDS; round++) {
        usleep(5000);
        run_meeting(ctx, 2);
    }
    CHECK(times_gone_to_sleep() - before < ROUNDS * THREADS / 3);
    rk_context_destroy(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_gets_all_of_its_helpers_whether_they_spin_or_sleep),
        cmocka_unit_test(a_job_for_two_threads_leaves_the_others_asleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
