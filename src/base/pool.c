#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Builds run many short phases, and waking a thread takes longer than some of them. */
enum { SPINS_BEFORE_SLEEP = 2000 };

struct rk_pool {
    pid_t process;     /* after a fork, the child has none of the threads */
    rk_pool *ancestor; /* a pool left by a fork; another thread may still be looking at it */
    atomic_flag in_use;
    pthread_mutex_t lock;
    pthread_cond_t work_posted, helpers_done;
    void (*job)(void *, uint32_t);
    void *argument;
    _Atomic uint32_t places; /* for more helpers on this job */
    _Atomic uint32_t helping;
    bool closing;
    uint32_t started;
    pthread_t threads[];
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

static void *help(void *argument)
{
    rk_pool *pool = argument;
    for (;;) {
        spin_while(&pool->places, true);
        pthread_mutex_lock(&pool->lock);
        while (!pool->places && !pool->closing)
            pthread_cond_wait(&pool->work_posted, &pool->lock);
        if (pool->closing) {
            pthread_mutex_unlock(&pool->lock);
            return NULL;
        }
        uint32_t index = pool->places--;
        pool->helping++;
        pthread_mutex_unlock(&pool->lock);

        pool->job(pool->argument, index);

        pthread_mutex_lock(&pool->lock);
        if (--pool->helping == 0)
            pthread_cond_signal(&pool->helpers_done);
        pthread_mutex_unlock(&pool->lock);
    }
}

/* NULL without memory, and the caller then works alone. */
static rk_pool *pool_of_this_process(rk_context *ctx)
{
    rk_pool *known = ctx->pool;
    pid_t process = getpid();
    if (known && known->process == process)
        return known;
    rk_pool *pool = rk_allocate(ctx, sizeof *pool + ctx->threads * sizeof(pthread_t));
    if (!pool)
        return NULL;
    *pool = (rk_pool){.process = process,
                      .ancestor = known,
                      .in_use = ATOMIC_FLAG_INIT,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .work_posted = PTHREAD_COND_INITIALIZER,
                      .helpers_done = PTHREAD_COND_INITIALIZER};
    if (atomic_compare_exchange_strong(&ctx->pool, &known, pool))
        return pool;
    rk_release(ctx, pool);
    return known;
}

/* Signals sent to the process are the host's, so its threads should get them. */
static void start_threads(rk_pool *pool, uint32_t wanted)
{
    if (pool->started >= wanted)
        return;
    sigset_t all, callers;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    while (pool->started < wanted && pthread_create(&pool->threads[pool->started], NULL, help, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void rk_pool_run(rk_context *ctx, uint32_t count, void (*job)(void *, uint32_t), void *argument)
{
    rk_pool *pool = pool_of_this_process(ctx);
    if (!pool || atomic_flag_test_and_set(&pool->in_use)) {
        job(argument, 0);
        return;
    }
    start_threads(pool, count - 1);
    pthread_mutex_lock(&pool->lock);
    pool->job = job;
    pool->argument = argument;
    pool->places = count - 1;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->work_posted);

    job(argument, 0);

    pthread_mutex_lock(&pool->lock);
    pool->places = 0;
    pthread_mutex_unlock(&pool->lock);
    spin_while(&pool->helping, false);
    pthread_mutex_lock(&pool->lock);
    while (pool->helping)
        pthread_cond_wait(&pool->helpers_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    atomic_flag_clear(&pool->in_use);
}

void rk_pool_destroy(rk_context *ctx)
{
    rk_pool *pool = ctx->pool;
    if (pool && pool->process == getpid()) {
        pthread_mutex_lock(&pool->lock);
        pool->closing = true;
        pthread_mutex_unlock(&pool->lock);
        pthread_cond_broadcast(&pool->work_posted);
        for (uint32_t i = 0; i < pool->started; i++)
            pthread_join(pool->threads[i], NULL);
    }
    while (pool) {
        rk_pool *ancestor = pool->ancestor;
        rk_release(ctx, pool);
        pool = ancestor;
    }
}
