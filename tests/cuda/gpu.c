#include "gpu.h"

#include "cuda/device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { SKIPPED = 77, MAX_HELD = 4096, WRITE_COMBINED = 4 };

typedef enum { ON_DEVICE, ON_HOST, PINNED, GRAPH } held_kind;

rk_context *cpu, *gpu;
extern const void *const test_images[];
extern const char *const test_images_names[];

static struct {
    void *handle;
    held_kind kind;
} held[MAX_HELD];
static size_t held_count;
static void *capture_stream;

static void *hold(void *handle, held_kind kind)
{
    CHECK(held_count < MAX_HELD);
    held[held_count].handle = handle;
    held[held_count++].kind = kind;
    return handle;
}

void call_driver(const char *name, const uintptr_t arguments[4])
{
    int (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    *(void **)&function = dlsym(gpu->cuda->driver.library, name);
    CHECK(function);
    int result = function(arguments[0], arguments[1], arguments[2], arguments[3]);
    if (result)
        FAIL("%s gave %d", name, result);
}

int end_gpu_test(void **state)
{
    (void)state;
    rk_status left_over = rk_cuda_synchronize(gpu);
    if (left_over != RK_OK)
        fprintf(stderr, "the test left a fault: %s\n", rk_last_error());
    while (held_count) {
        void *handle = held[--held_count].handle;
        if (held[held_count].kind == ON_DEVICE)
            rk_cuda_release(gpu, handle);
        else if (held[held_count].kind == ON_HOST)
            free(handle);
        else if (held[held_count].kind == PINNED)
            DRIVER(cuMemFreeHost, (uintptr_t)handle);
        else
            DRIVER(cuGraphExecDestroy, (uintptr_t)handle);
    }
    return left_over != RK_OK;
}

int run_gpu_tests(const struct CMUnitTest *tests, size_t count)
{
    const rk_context_desc desc = {.threads = 2};
    rk_status status = rk_cuda_context_create(&desc, NULL, &gpu);
    if (status != RK_OK || rk_context_create(&desc, &cpu) != RK_OK) {
        printf("%s: %s\n", status == RK_UNSUPPORTED ? "skipped" : "failed", rk_last_error());
        return status == RK_UNSUPPORTED ? SKIPPED : 1;
    }
    DRIVER(cuCtxPushCurrent_v2, (uintptr_t)gpu->cuda->context);
    DRIVER(cuStreamCreate, (uintptr_t)&capture_stream, RK_CU_STREAM_NON_BLOCKING);
    int failures = _cmocka_run_group_tests(rk_cuda_device_name(gpu), tests, count, NULL, NULL);
    DRIVER(cuStreamDestroy_v2, (uintptr_t)capture_stream);
    rk_context_destroy(gpu);
    rk_context_destroy(cpu);
    return failures != 0;
}

uint32_t sized(uint32_t small, uint32_t large)
{
    return strcmp(rk_cuda_device_name(gpu), "emulator") == 0 ? small : large;
}

void *device_memory(size_t size)
{
    void *memory;
    CHECK_OK(rk_cuda_allocate(gpu, size, &memory));
    DRIVER(cuMemsetD8_v2, (uintptr_t)memory, 0xA5, size);
    CHECK_OK(rk_cuda_copy(gpu, NULL, NULL, 0));
    return hold(memory, ON_DEVICE);
}

void *host_memory(size_t size)
{
    return hold(junk_memory(size), ON_HOST);
}

void *pinned_memory(size_t size, bool write_combined)
{
    void *memory = NULL;
    DRIVER(cuMemHostAlloc, (uintptr_t)&memory, size, write_combined ? WRITE_COMBINED : 0);
    return hold(memory, PINNED);
}

static void *copy_to(void *destination, const void *data, size_t size)
{
    CHECK_OK(rk_cuda_copy(gpu, destination, data, size));
    return destination;
}

void *to_device(const void *data, size_t size)
{
    return data ? copy_to(device_memory(size), data, size) : NULL;
}

void *to_host(const void *data, size_t size)
{
    return data ? copy_to(host_memory(size), data, size) : NULL;
}

void check_same(const void *got, const void *expected, size_t count, size_t element_size, const char *what)
{
    if (!expected || !count)
        return;
    unsigned char *copy = copy_to(junk_memory(count * element_size), got, count * element_size);
    const unsigned char *wanted = expected;
    for (size_t at = 0; at < count * element_size; at++)
        if (copy[at] != wanted[at])
            FAIL("%s[%zu] has %#x for %#x at its byte %zu", what, at / element_size, copy[at], wanted[at],
                 at % element_size);
    free(copy);
}

static uint64_t size_of(const rk_accel *accel)
{
    uint64_t size;
    CHECK_OK(
        rk_emit_postbuild_info(cpu, RK_POSTBUILD_CURRENT_SIZE, &accel, 1, (rk_buffer){&size, sizeof size}));
    return size;
}

static const rk_accel *upload_tlas(const test_world *world, const device_world *uploaded)
{
    const rk_accel *tlas = world->tlas;
    rk_serialization_info info;
    CHECK_OK(
        rk_emit_postbuild_info(cpu, RK_POSTBUILD_SERIALIZATION, &tlas, 1, (rk_buffer){&info, sizeof info}));
    rk_serialized_header *header = host_memory(info.size);
    CHECK_OK(rk_copy(cpu, (rk_buffer){header, info.size}, tlas, 0, RK_COPY_SERIALIZE));
    const rk_accel **pointers = (const rk_accel **)(header + 1);
    for (uint64_t i = 0; i < info.pointer_count; i++)
        for (uint32_t m = 0; m < world->mesh_count; m++)
            if (pointers[i] == world->meshes[m].blas)
                pointers[i] = uploaded->blases[m];
    rk_buffer patched = {host_memory(header->deserialized_size), header->deserialized_size};
    CHECK_OK(rk_copy(cpu, patched, header, info.size, RK_COPY_DESERIALIZE));
    return to_device(patched.data, patched.size);
}

device_world upload_world(const test_world *world)
{
    device_world uploaded = {0};
    for (uint32_t m = 0; m < world->mesh_count; m++)
        uploaded.blases[m] = to_device(world->meshes[m].blas, size_of(world->meshes[m].blas));
    uploaded.tlas = upload_tlas(world, &uploaded);
    return uploaded;
}

void begin_capture(void)
{
    CHECK_OK(rk_cuda_synchronize(gpu));
    CHECK_OK(rk_cuda_set_stream(gpu, capture_stream));
    DRIVER(cuStreamBeginCapture_v2, (uintptr_t)capture_stream, 0);
}

void *end_capture(void)
{
    void *graph = NULL, *runnable = NULL;
    CHECK_OK(rk_cuda_set_stream(gpu, NULL));
    DRIVER(cuStreamEndCapture, (uintptr_t)capture_stream, (uintptr_t)&graph);
    DRIVER(cuGraphInstantiateWithFlags, (uintptr_t)&runnable, (uintptr_t)graph, 0);
    DRIVER(cuGraphDestroy, (uintptr_t)graph);
    return hold(runnable, GRAPH);
}

void replay(void *graph)
{
    DRIVER(cuGraphLaunch, (uintptr_t)graph, 0);
}

void run_test_kernel(const char *file, uint32_t count, void *argument)
{
    const rk_driver *driver = &gpu->cuda->driver;
    size_t i = 0;
    while (test_images[i] && strcmp(test_images_names[i], file) != 0)
        i++;
    void *module = NULL, *function = NULL;
    int threads = 0;
    CHECK(test_images[i] && !driver->cuModuleLoadData(&module, test_images[i]));
    char name[64];
    snprintf(name, sizeof name, "%s_kernel", file);
    CHECK(!driver->cuModuleGetFunction(&function, module, name));
    CHECK(!driver->cuFuncGetAttribute(&threads, RK_CU_FUNCTION_MAX_THREADS, function) && threads > 0);
    unsigned blocks = (unsigned)rk_divide_up(count, threads);
    CHECK(!driver->cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, NULL, &argument, NULL));
    CHECK_OK(rk_cuda_synchronize(gpu));
    CHECK(!driver->cuModuleUnload(module));
}
