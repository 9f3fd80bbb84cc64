/* Threads, memory and shared libraries, as system_posix.c and system_windows.c give them. */
#ifndef RK_BASE_SYSTEM_H
#define RK_BASE_SYSTEM_H

#include "base/compiler.h"

/* Locks and conditions are made with these initializers, hold no resource, and need no destroying. */
#ifdef _WIN32
typedef struct {
    void *state;
} rk_lock, rk_condition;
typedef void *rk_thread_handle;
#define RK_LOCK_INIT \
    { \
        NULL \
    }
#define RK_CONDITION_INIT RK_LOCK_INIT
#else
#include <pthread.h>
typedef pthread_mutex_t rk_lock;
typedef pthread_cond_t rk_condition;
typedef pthread_t rk_thread_handle;
#define RK_LOCK_INIT PTHREAD_MUTEX_INITIALIZER
#define RK_CONDITION_INIT PTHREAD_COND_INITIALIZER
#endif

void rk_lock_acquire(rk_lock *lock);
void rk_lock_release(rk_lock *lock);
void rk_condition_wait(rk_condition *condition, rk_lock *held);
void rk_condition_wake_one(rk_condition *condition);
void rk_condition_wake_all(rk_condition *condition);

/* It stays where it is from its start until it is joined. */
typedef struct rk_thread {
    void (*run)(void *argument);
    void *argument;
    rk_thread_handle handle;
} rk_thread;

bool rk_thread_start(rk_thread *thread);
void rk_thread_join(rk_thread *thread);
void rk_thread_yield(void);

/* Those that this process may use. */
uint32_t rk_processor_count(void);
uint32_t rk_process_id(void);

/* The default rk_allocator. */
void *rk_system_allocate(void *user, size_t size, size_t alignment);
void rk_system_release(void *user, void *memory);

/* One that is installed with the system. On NULL the message is set. */
void *rk_open_system_library(const char *name);
void *rk_find_symbol(void *library, const char *name);

#endif
