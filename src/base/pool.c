#include "base/pool.h"

#include "base/system.h"

#include <stdatomic.h>

/* Builds run many short phases, and waking a thread takes longer than some of them. */
enum { SPINS_BEFORE_SLEEP = 8192, SPINS_PER_YIELD = 256 };

/* A pool's state counts the places for more helpers on its job, and above them the helpers at work. */
enum { HELPER = 1 << 16, PLACES = HELPER - 1 };

struct rk_pool {
    uint32_t process;  /* after a fork, the child has none of the threads */
    rk_pool *ancestor; /* a pool left by a fork; another thread may still be looking at it */
    atomic_flag in_use;
    rk_lock lock;
    rk_condition work_posted, helpers_done;
    void (*job)(void *, uint32_t);
    void *argument;
    _Atomic uint32_t state;
    _Atomic uint32_t sleeping_helpers, sleeping_callers; /* the lock is only for those who sleep */
    atomic_bool closing;
    uint32_t started;
    rk_thread threads[];
};

static bool has_news(const rk_pool *pool)
{
    return pool->state & PLACES || pool->closing;
}

static bool is_idle(const rk_pool *pool)
{
    return pool->state == 0;
}

static void wait_until(rk_pool *pool, bool (*ready)(const rk_pool *), rk_condition *signal,
                       _Atomic uint32_t *sleepers)
{
    for (int i = 0; i < SPINS_BEFORE_SLEEP; i++) {
        if (ready(pool))
            return;
        /* The thread that it waits for may need this processor. */
        if (i % SPINS_PER_YIELD == SPINS_PER_YIELD - 1)
            rk_thread_yield();
#ifdef __x86_64__
        __builtin_ia32_pause();
#else
        __asm__ volatile("yield");
#endif
    }
    rk_lock_acquire(&pool->lock);
    ++*sleepers;
    while (!ready(pool))
        rk_condition_wait(signal, &pool->lock);
    --*sleepers;
    rk_lock_release(&pool->lock);
}

/* Taking the lock waits out a sleeper that has looked but does not yet wait. */
static void wake(rk_pool *pool, rk_condition *signal, uint32_t sleepers, uint32_t wanted)
{
    if (!sleepers || !wanted)
        return;
    rk_lock_acquire(&pool->lock);
    rk_lock_release(&pool->lock);
    if (wanted >= sleepers)
        rk_condition_wake_all(signal);
    else
        while (wanted--)
            rk_condition_wake_one(signal);
}

/* Those that are awake see the news for themselves. */
static void call_helpers(rk_pool *pool, uint32_t wanted)
{
    uint32_t sleepers = pool->sleeping_helpers, awake = pool->started - sleepers;
    wake(pool, &pool->work_posted, sleepers, wanted - RK_MIN(wanted, awake));
}

/* Returns its index, or 0 if there is no place left. */
static uint32_t join_job(rk_pool *pool)
{
    uint32_t state = pool->state;
    while (state & PLACES && !atomic_compare_exchange_weak(&pool->state, &state, state + HELPER - 1))
        continue;
    return state & PLACES;
}

static void help(void *argument)
{
    rk_pool *pool = argument;
    while (!pool->closing) {
        wait_until(pool, has_news, &pool->work_posted, &pool->sleeping_helpers);
        uint32_t index = join_job(pool);
        if (!index)
            continue;
        pool->job(pool->argument, index);
        if (atomic_fetch_sub(&pool->state, HELPER) == HELPER)
            wake(pool, &pool->helpers_done, pool->sleeping_callers, 1);
    }
}

/* NULL without memory, and the caller then works alone. */
static rk_pool *pool_of_this_process(rk_context *ctx)
{
    rk_pool *known = ctx->pool;
    uint32_t process = rk_process_id();
    if (known && known->process == process)
        return known;
    rk_pool *pool = rk_allocate(ctx, sizeof *pool + ctx->threads * sizeof(rk_thread));
    if (!pool)
        return NULL;
    *pool = (rk_pool){.process = process,
                      .ancestor = known,
                      .in_use = ATOMIC_FLAG_INIT,
                      .lock = RK_LOCK_INIT,
                      .work_posted = RK_CONDITION_INIT,
                      .helpers_done = RK_CONDITION_INIT};
    if (atomic_compare_exchange_strong(&ctx->pool, &known, pool))
        return pool;
    rk_release(ctx, pool);
    return known;
}

static void start_threads(rk_pool *pool, uint32_t wanted)
{
    for (; pool->started < wanted; pool->started++) {
        pool->threads[pool->started] = (rk_thread){.run = help, .argument = pool};
        if (!rk_thread_start(&pool->threads[pool->started]))
            return;
    }
}

void rk_pool_run(rk_context *ctx, uint32_t count, void (*job)(void *, uint32_t), void *argument)
{
    rk_pool *pool = pool_of_this_process(ctx);
    if (!pool || atomic_flag_test_and_set(&pool->in_use)) {
        job(argument, 0);
        return;
    }
    start_threads(pool, count - 1);
    pool->job = job;
    pool->argument = argument;
    pool->state = count - 1;
    call_helpers(pool, count - 1);
    job(argument, 0);
    pool->state &= ~(uint32_t)PLACES;
    wait_until(pool, is_idle, &pool->helpers_done, &pool->sleeping_callers);
    atomic_flag_clear(&pool->in_use);
}

void rk_pool_destroy(rk_context *ctx)
{
    rk_pool *pool = ctx->pool;
    if (pool && pool->process == rk_process_id()) {
        pool->closing = true;
        call_helpers(pool, pool->started);
        for (uint32_t i = 0; i < pool->started; i++)
            rk_thread_join(&pool->threads[i]);
    }
    while (pool) {
        rk_pool *ancestor = pool->ancestor;
        rk_release(ctx, pool);
        pool = ancestor;
    }
}
