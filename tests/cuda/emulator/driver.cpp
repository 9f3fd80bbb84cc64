/* A CUDA driver for one emulated GPU. Work runs at once, unless a graph is capturing it. Device memory is
 * closed to the host between calls, and starts as junk. */
#include "threads.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <vector>

extern "C" {
#include "cuda/driver.h"
#define DECLARE(name, ...) int name(__VA_ARGS__);
RK_DRIVER_FUNCTIONS(DECLARE)
}

namespace
{
enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500, CAPTURE_UNSUPPORTED = 900 };
enum { MEMORY_DEVICE = 2, MULTIPROCESSORS = 2, GAP = 4096, MAX_ARGUMENT_SIZE = 4096 };
const size_t ARENA_SIZE = size_t(16) << 30, LARGEST_ALLOCATION = size_t(1) << 30;

struct allocation {
    size_t size;
    unsigned type;
};

typedef std::vector<std::function<void()>> graph;

std::mutex lock;
std::map<uintptr_t, allocation> allocations;
char *const arena =
    (char *)mmap(nullptr, ARENA_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
size_t arena_used;
graph *capture;
void *captured_stream;
thread_local int pushed_contexts;
char handles[1 << 16];
size_t handle_count;

int new_handle(void **out)
{
    *out = &handles[__atomic_fetch_add(&handle_count, 1, __ATOMIC_RELAXED) % sizeof handles];
    return 0;
}

void on_device(const std::function<void()> &work)
{
    mprotect(arena, arena_used, PROT_READ | PROT_WRITE);
    work();
    mprotect(arena, arena_used, PROT_NONE);
}

int queue(void *stream, const std::function<void()> &work)
{
    std::lock_guard<std::mutex> held(lock);
    if (!pushed_contexts)
        return INVALID_CONTEXT;
    if (capture && stream == captured_stream)
        capture->push_back(work);
    else
        on_device(work);
    return 0;
}

int allocate(void **out, size_t size, unsigned type)
{
    std::lock_guard<std::mutex> held(lock);
    if (!pushed_contexts || capture)
        return capture ? CAPTURE_UNSUPPORTED : INVALID_CONTEXT;
    size_t room = rk_align_up(size, GAP);
    if (size > LARGEST_ALLOCATION || arena_used + room + GAP > ARENA_SIZE)
        return RK_CU_ERROR_OUT_OF_MEMORY;
    if (type == MEMORY_DEVICE) {
        *out = arena + arena_used;
        arena_used += room + GAP;
        on_device([=] { memset(*out, 0xCD, room); });
    } else {
        *out = aligned_alloc(GAP, room);
    }
    allocations[(uintptr_t)*out] = {size, type};
    return 0;
}

/* The bytes after an allocation must still be junk. */
void check_and_drop(char *memory, size_t size)
{
    for (size_t at = size; at % GAP; at++)
        if (memory[at] != (char)0xCD) {
            fprintf(stderr, "byte %zu of a device allocation of %zu was written\n", at, size);
            abort();
        }
    madvise(memory, rk_align_up(size, GAP), MADV_DONTNEED);
}

int release(void *memory, unsigned type)
{
    std::lock_guard<std::mutex> held(lock);
    auto found = allocations.find((uintptr_t)memory);
    if (found == allocations.end() || found->second.type != type)
        abort();
    if (type == MEMORY_DEVICE)
        on_device([=] { check_and_drop((char *)memory, found->second.size); });
    else
        free(memory);
    /* As on a GPU, the next allocation may get the same address. */
    if (type == MEMORY_DEVICE &&
        (char *)memory + rk_align_up(found->second.size, GAP) + GAP == arena + arena_used)
        arena_used = (char *)memory - arena;
    allocations.erase(found);
    return 0;
}

int give(int *out, int value)
{
    *out = value;
    return 0;
}
} // namespace

#define DRIVER(name, parameters, ...) \
    extern "C" int name parameters \
    { \
        return __VA_ARGS__; \
    }

DRIVER(cuInit, (unsigned), arena == MAP_FAILED)
DRIVER(cuGetErrorString, (int, const char **text), (*text = "in the emulator", 0))
DRIVER(cuDeviceGetCount, (int *count), give(count, 1))
DRIVER(cuDeviceGet, (int *device, int ordinal), give(device, ordinal))
DRIVER(cuDeviceGetName, (char *name, int size, int), snprintf(name, size, "emulator") < 0)
DRIVER(cuDeviceGetAttribute, (int *value, int attribute, int),
       give(value, attribute == RK_CU_DEVICE_MULTIPROCESSORS ? MULTIPROCESSORS : 9))
DRIVER(cuDevicePrimaryCtxRetain, (void **context, int), new_handle(context))
DRIVER(cuDevicePrimaryCtxRelease_v2, (int), 0)
DRIVER(cuCtxCreate_v2, (void **context, unsigned, int), (pushed_contexts++, new_handle(context)))
DRIVER(cuCtxDestroy_v2, (void *), 0)
DRIVER(cuCtxPushCurrent_v2, (void *), (pushed_contexts++, 0))
DRIVER(cuCtxPopCurrent_v2, (void **), pushed_contexts-- ? 0 : INVALID_CONTEXT)
DRIVER(cuCtxGetDevice, (int *device), give(device, 0))
DRIVER(cuModuleLoadData, (void **module, const void *), new_handle(module))
/* Pipelines are linked from real GPU code, which the emulator cannot run. */
DRIVER(cuCtxGetLimit, (size_t *, int), INVALID_VALUE)
DRIVER(cuCtxSetLimit, (int, size_t), INVALID_VALUE)
DRIVER(cuLinkCreate_v2, (unsigned, int *, void **, void **linker), new_handle(linker))
DRIVER(cuLinkAddData_v2, (void *, int, const void *, size_t, const char *, unsigned, int *, void **),
       INVALID_VALUE)
DRIVER(cuLinkComplete, (void *, void **, size_t *), INVALID_VALUE)
DRIVER(cuLinkDestroy, (void *), 0)
DRIVER(cuModuleGetGlobal_v2, (void **, size_t *, void *, const char *), NOT_FOUND)
DRIVER(cuModuleUnload, (void *), 0)
DRIVER(cuModuleGetFunction, (void **function, void *, const char *name),
       (*function = (void *)emulator::find_kernel(name)) ? 0 : NOT_FOUND)
DRIVER(cuFuncGetAttribute, (int *value, int, void *function),
       give(value, ((emulator::kernel *)function)->block_size))
DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, void *, int, size_t), give(blocks, 1))
DRIVER(cuStreamCreate, (void **stream, unsigned), new_handle(stream))
DRIVER(cuStreamDestroy_v2, (void *), 0)
DRIVER(cuStreamSynchronize, (void *), capture ? CAPTURE_UNSUPPORTED : 0)
DRIVER(cuStreamWaitEvent, (void *, void *, unsigned), 0)
DRIVER(cuStreamIsCapturing, (void *stream, int *status), give(status, capture &&stream == captured_stream))
DRIVER(cuStreamBeginCapture_v2, (void *stream, int), (capture = new graph, captured_stream = stream, 0))
DRIVER(cuStreamEndCapture, (void *, void **out), (*out = capture, capture = nullptr, 0))
DRIVER(cuGraphInstantiateWithFlags, (void **out, void *from, unsigned long long),
       !(*out = new graph(*(graph *)from)))
DRIVER(cuGraphDestroy, (void *from), (delete (graph *)from, 0))
DRIVER(cuGraphExecDestroy, (void *from), cuGraphDestroy(from))
DRIVER(cuEventCreate, (void **event, unsigned), new_handle(event))
DRIVER(cuEventDestroy_v2, (void *), 0)
DRIVER(cuEventRecord, (void *, void *), 0)
DRIVER(cuEventElapsedTime, (float *milliseconds, void *, void *), (*milliseconds = NAN, 0))
DRIVER(cuEventSynchronize, (void *), capture ? CAPTURE_UNSUPPORTED : 0)
DRIVER(cuMemAlloc_v2, (void **memory, size_t size), allocate(memory, size, MEMORY_DEVICE))
DRIVER(cuMemFree_v2, (void *memory), release(memory, MEMORY_DEVICE))
DRIVER(cuMemHostAlloc, (void **memory, size_t size, unsigned), allocate(memory, size, RK_CU_MEMORY_HOST))
DRIVER(cuMemFreeHost, (void *memory), release(memory, RK_CU_MEMORY_HOST))
DRIVER(cuMemcpyAsync, (void *destination, const void *source, size_t size, void *stream),
       queue(stream, [=] { memcpy(destination, source, size); }))
DRIVER(cuMemsetD8_v2, (void *destination, unsigned char value, size_t size),
       cuMemsetD8Async(destination, value, size, nullptr))
DRIVER(cuMemsetD8Async, (void *destination, unsigned char value, size_t size, void *stream),
       queue(stream, [=] { memset(destination, value, size); }))

extern "C" int cuGraphLaunch(void *steps, void *stream)
{
    return queue(stream, [=] {
        for (const auto &step : *(graph *)steps)
            step();
    });
}

int cuLaunchKernel(void *function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, void *stream, void **arguments, void **)
{
    const auto *kernel = (const emulator::kernel *)function;
    if (!blocks || threads != kernel->block_size || kernel->argument_size > MAX_ARGUMENT_SIZE)
        return INVALID_VALUE;
    std::vector<char> copy((char *)*arguments, (char *)*arguments + kernel->argument_size);
    return queue(stream, [=] { emulator::run_grid(*kernel, blocks, copy.data()); });
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, const void *pointer)
{
    std::lock_guard<std::mutex> held(lock);
    auto found = allocations.upper_bound((uintptr_t)pointer);
    if (found == allocations.begin() || (--found, (uintptr_t)pointer - found->first >= found->second.size))
        return 0;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == RK_CU_POINTER_MEMORY_TYPE)
            *(unsigned *)values[i] = found->second.type;
        else
            *(uintptr_t *)values[i] = attributes[i] == RK_CU_POINTER_RANGE_START  ? found->first
                                      : attributes[i] == RK_CU_POINTER_RANGE_SIZE ? found->second.size
                                                                                  : (uintptr_t)pointer;
    }
    return 0;
}
