#include "base/system.h"

#include "base/status.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

void rk_lock_acquire(rk_lock *lock)
{
    pthread_mutex_lock(lock);
}

void rk_lock_release(rk_lock *lock)
{
    pthread_mutex_unlock(lock);
}

void rk_condition_wait(rk_condition *condition, rk_lock *held)
{
    pthread_cond_wait(condition, held);
}

void rk_condition_wake_one(rk_condition *condition)
{
    pthread_cond_signal(condition);
}

void rk_condition_wake_all(rk_condition *condition)
{
    pthread_cond_broadcast(condition);
}

static void *run_thread(void *argument)
{
    const rk_thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

/* Signals sent to the process are the host's, so its threads should get them. */
bool rk_thread_start(rk_thread *thread)
{
    sigset_t all, callers;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    bool started = pthread_create(&thread->handle, NULL, run_thread, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return started;
}

void rk_thread_join(rk_thread *thread)
{
    pthread_join(thread->handle, NULL);
}

void rk_thread_yield(void)
{
    sched_yield();
}

uint32_t rk_processor_count(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (uint32_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (uint32_t)RK_MAX(online, 1);
}

uint32_t rk_process_id(void)
{
    return (uint32_t)getpid();
}

/* Huge pages spare large blocks most of their page faults and TLB misses. */
void *rk_system_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    bool huge = size >= HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : alignment, size) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (huge)
        madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

void rk_system_release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

void *rk_open_system_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        rk_set_error("%s", dlerror());
    return library;
}

void *rk_find_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}
