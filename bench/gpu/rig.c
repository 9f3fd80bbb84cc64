#include "rig.h"

#include "cuda/device.h"

#include <dlfcn.h>

/* Calls a function of the CUDA driver that takes up to three pointers or integers. */
#define DRIVER(r, name, ...) call_driver(r, #name, (uintptr_t[3]){__VA_ARGS__})

static void call_driver(const rig *r, const char *name, const uintptr_t arguments[3])
{
    const rk_driver *driver = &r->gpu->cuda->driver;
    int (*function)(uintptr_t, uintptr_t, uintptr_t);
    *(void **)&function = dlsym(driver->library, name);
    if (!function)
        die("the CUDA driver lacks %s", name);
    must(rk_driver_status(driver, function(arguments[0], arguments[1], arguments[2]), name));
}

rig rig_open(uint32_t repeats)
{
    rig r = {.repeats = repeats};
    must(rk_cuda_context_create(NULL, NULL, &r.gpu));
    DRIVER(&r, cuCtxPushCurrent_v2, (uintptr_t)r.gpu->cuda->context);
    DRIVER(&r, cuStreamCreate, (uintptr_t)&r.stream, RK_CU_STREAM_NON_BLOCKING);
    must(rk_cuda_set_stream(r.gpu, r.stream));
    r.rival = peer_open();
    if (!r.rival)
        die("no Vulkan driver here has ray-tracing pipelines");
    return r;
}

void rig_close(rig *r)
{
    peer_close(r->rival);
    DRIVER(r, cuStreamDestroy_v2, (uintptr_t)r->stream);
    rk_context_destroy(r->gpu);
}

void *rig_upload(const rig *r, const void *data, uint64_t size)
{
    void *memory;
    must(rk_cuda_allocate(r->gpu, size, &memory));
    must(rk_cuda_copy(r->gpu, memory, data, data ? size : 0));
    return memory;
}

double rig_time(const rig *r, void (*queue)(void *state), void *state)
{
    uintptr_t stream = (uintptr_t)r->stream, graph = 0, runnable = 0, events[MAX_REPEATS + 1] = {0};
    DRIVER(r, cuStreamBeginCapture_v2, stream, 0);
    queue(state);
    DRIVER(r, cuStreamEndCapture, stream, (uintptr_t)&graph);
    DRIVER(r, cuGraphInstantiateWithFlags, (uintptr_t)&runnable, graph, 0);
    for (uint32_t i = 0; i <= r->repeats; i++) {
        DRIVER(r, cuEventCreate, (uintptr_t)&events[i], 0);
        DRIVER(r, cuGraphLaunch, runnable, stream);
        DRIVER(r, cuEventRecord, events[i], stream);
    }
    must(rk_cuda_synchronize(r->gpu));

    double seconds[MAX_REPEATS];
    for (uint32_t i = 0; i < r->repeats; i++) {
        float milliseconds = 0;
        DRIVER(r, cuEventElapsedTime, (uintptr_t)&milliseconds, events[i], events[i + 1]);
        seconds[i] = milliseconds / 1000;
    }
    for (uint32_t i = 0; i <= r->repeats; i++)
        DRIVER(r, cuEventDestroy_v2, events[i]);
    DRIVER(r, cuGraphExecDestroy, runnable);
    DRIVER(r, cuGraphDestroy, graph);
    return median(seconds, r->repeats);
}

double rig_time_rival(const rig *r, void (*run)(void *state), void *state)
{
    double seconds[MAX_REPEATS];
    for (uint32_t i = 0; i < r->repeats; i++) {
        run(state);
        seconds[i] = peer_last_seconds(r->rival);
    }
    return median(seconds, r->repeats);
}

comparison compare_seconds(double ours, double theirs)
{
    return (comparison){ours, theirs, theirs / ours};
}

rk_build_desc rig_prepare_build(const rig *r, rk_build_inputs inputs)
{
    rk_prebuild_info need;
    must(rk_get_prebuild_info(r->gpu, &inputs, &need));
    uint64_t scratch_size = RK_MAX(need.scratch_size, need.update_scratch_size);
    return (rk_build_desc){.inputs = inputs,
                           .result = {rig_upload(r, NULL, need.result_size), need.result_size},
                           .scratch = {rig_upload(r, NULL, scratch_size), scratch_size}};
}

void rig_free_build(const rig *r, rk_build_desc *desc)
{
    rk_cuda_release(r->gpu, desc->result.data);
    rk_cuda_release(r->gpu, desc->scratch.data);
}
