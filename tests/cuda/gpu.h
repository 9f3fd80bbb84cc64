/* What the GPU tests share: a CPU and a CUDA context, and device memory that lasts until the test ends. */
#ifndef TESTS_CUDA_GPU_H
#define TESTS_CUDA_GPU_H

#include "support/check.h"
#include "support/world.h"

#include <raykiln/cuda.h>

extern rk_context *cpu, *gpu;

/* Returns the exit status, which says "skipped" if there is no GPU. */
int run_gpu_tests(const struct CMUnitTest *tests, size_t count);
#define RUN_GPU_TESTS(tests) run_gpu_tests(tests, sizeof(tests) / sizeof((tests)[0]))
#define GPU_TEST(name) cmocka_unit_test_teardown(name, end_gpu_test)
int end_gpu_test(void **state);

/* `large` on a real GPU, and `small` on the emulator. */
uint32_t sized(uint32_t small, uint32_t large);

/* All of this memory is released when the test ends. NULL data gives NULL. */
void *device_memory(size_t size);
void *host_memory(size_t size);
void *pinned_memory(size_t size, bool write_combined);
void *to_device(const void *data, size_t size);
void *to_host(const void *data, size_t size);

/* Fails, naming the first element that differs, unless the two are the same. `got` may be on the device. */
void check_same(const void *got, const void *expected, size_t count, size_t element_size, const char *what);

/* A built world's structures, copied to the device. */
typedef struct {
    const rk_accel *tlas, *blases[MAX_TEST_MESHES];
} device_world;

device_world upload_world(const test_world *world);

/* Calls a function of the CUDA driver that takes up to four pointers or integers, and checks its result. */
#define DRIVER(name, ...) call_driver(#name, (uintptr_t[4]){__VA_ARGS__})
void call_driver(const char *name, const uintptr_t arguments[4]);

/* Records what the context is asked to do between the two, on a stream of its own, and runs none of it. */
void begin_capture(void);
void *end_capture(void);
void replay(void *graph);

/* Runs FILE_kernel of this folder's FILE.cu, with a thread for each of `count` items. */
void run_test_kernel(const char *file, uint32_t count, void *argument);

#endif
