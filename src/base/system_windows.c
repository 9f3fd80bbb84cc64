#include "base/system.h"

#include "base/status.h"

#include <malloc.h>
#include <process.h>
#include <windows.h>

_Static_assert(sizeof(rk_lock) == sizeof(SRWLOCK) && sizeof(rk_condition) == sizeof(CONDITION_VARIABLE),
               "system.h describes these without including windows.h");

void rk_lock_acquire(rk_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void rk_lock_release(rk_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void rk_condition_wait(rk_condition *condition, rk_lock *held)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)held, INFINITE, 0);
}

void rk_condition_wake_one(rk_condition *condition)
{
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void rk_condition_wake_all(rk_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

static unsigned run_thread(void *argument)
{
    const rk_thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

bool rk_thread_start(rk_thread *thread)
{
    thread->handle = (HANDLE)_beginthreadex(NULL, 0, run_thread, thread, 0, NULL);
    return thread->handle != NULL;
}

void rk_thread_join(rk_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void rk_thread_yield(void)
{
    SwitchToThread();
}

/* The mask is empty when the process has threads in several groups of processors. */
uint32_t rk_processor_count(void)
{
    DWORD_PTR allowed, present;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) && allowed)
        return (uint32_t)__builtin_popcountll(allowed);
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

uint32_t rk_process_id(void)
{
    return GetCurrentProcessId();
}

void *rk_system_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    return _aligned_malloc(size, alignment);
}

void rk_system_release(void *user, void *memory)
{
    (void)user;
    _aligned_free(memory);
}

void *rk_open_system_library(const char *name)
{
    void *library = LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (!library)
        rk_set_error("%s cannot be loaded (Windows error %lu)", name, GetLastError());
    return library;
}

void *rk_find_symbol(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}
