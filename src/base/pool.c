#include "base/pool.h"

#include "base/system.h"

#include <stdatomic.h>

/* Builds run many short phases, and waking a thread takes longer than some of them. */
enum { SPINS_BEFORE_SLEEP = 2000 };

struct rk_pool {
    uint32_t process;  /* after a fork, the child has none of the threads */
    rk_pool *ancestor; /* a pool left by a fork; another thread may still be looking at it */
    atomic_flag in_use;
    rk_lock lock;
    rk_condition work_posted, helpers_done;
    void (*job)(void *, uint32_t);
    void *argument;
    _Atomic uint32_t places; /* for more helpers on this job */
    _Atomic uint32_t helping;
    bool closing;
    uint32_t started;
    rk_thread threads[];
};

static void spin_while(const _Atomic uint32_t *count, bool zero)
{
    for (int i = 0; i < SPINS_BEFORE_SLEEP && (*count == 0) == zero; i++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#else
        __asm__ volatile("yield");
#endif
    }
}

static void help(void *argument)
{
    rk_pool *pool = argument;
    for (;;) {
        spin_while(&pool->places, true);
        rk_lock_acquire(&pool->lock);
        while (!pool->places && !pool->closing)
            rk_condition_wait(&pool->work_posted, &pool->lock);
        if (pool->closing) {
            rk_lock_release(&pool->lock);
            return;
        }
        uint32_t index = pool->places--;
        pool->helping++;
        rk_lock_release(&pool->lock);

        pool->job(pool->argument, index);

        rk_lock_acquire(&pool->lock);
        if (--pool->helping == 0)
            rk_condition_wake_all(&pool->helpers_done);
        rk_lock_release(&pool->lock);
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
    rk_lock_acquire(&pool->lock);
    pool->job = job;
    pool->argument = argument;
    pool->places = count - 1;
    rk_lock_release(&pool->lock);
    rk_condition_wake_all(&pool->work_posted);

    job(argument, 0);

    rk_lock_acquire(&pool->lock);
    pool->places = 0;
    rk_lock_release(&pool->lock);
    spin_while(&pool->helping, false);
    rk_lock_acquire(&pool->lock);
    while (pool->helping)
        rk_condition_wait(&pool->helpers_done, &pool->lock);
    rk_lock_release(&pool->lock);
    atomic_flag_clear(&pool->in_use);
}

void rk_pool_destroy(rk_context *ctx)
{
    rk_pool *pool = ctx->pool;
    if (pool && pool->process == rk_process_id()) {
        rk_lock_acquire(&pool->lock);
        pool->closing = true;
        rk_lock_release(&pool->lock);
        rk_condition_wake_all(&pool->work_posted);
        for (uint32_t i = 0; i < pool->started; i++)
            rk_thread_join(&pool->threads[i]);
    }
    while (pool) {
        rk_pool *ancestor = pool->ancestor;
        rk_release(ctx, pool);
        pool = ancestor;
    }
}
