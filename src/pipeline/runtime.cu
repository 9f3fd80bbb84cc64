/* The library's half of a pipeline on the GPU: the kernel, and the services that shaders call. It is kept
 * relocatable and linked to the shaders as they load, so that stored shaders know nothing of the format.
 * A thread runs one invocation, and traces its rays itself. */
#include "format/outputs.h"
#include "pipeline/cuda_launch.h"
#include "raykiln/cuda_device.h"

#define FLOW RK_DEVICE
#define QUERY(step) rk_device_query_##step

typedef rk_device_query back_end_query;
static_assert(sizeof(rk_device_query) <= sizeof(rk_ray_query));

RK_DEVICE const rk_dispatch *dispatch_of(const rk_shader *self)
{
    return &((const rk_dispatch_launch *)self->launch->library)->dispatch;
}

RK_DEVICE_COLD void record_fault(const rk_launch *launch, uint32_t kind, uint32_t value)
{
    rk_fault_words *fault = ((const rk_dispatch_launch *)launch->library)->fault;
    const uint32_t *index = launch->index, *size = launch->size;
    unsigned long long number = (index[2] * size[1] + index[1]) * size[0] + index[0];
    atomicMin(&fault->kind, number << 32 | kind);
    atomicMin(&fault->value, number << 32 | value);
}

RK_DEVICE void fail(const rk_shader *self, uint32_t kind, uint32_t value)
{
    record_fault(self->launch, kind, value);
    asm volatile("exit;");
    __builtin_unreachable();
}

RK_DEVICE rk_status start_query(const rk_shader *, rk_device_query *query, const rk_trace_request *request)
{
    return rk_device_query_start(query, request->root, &request->ray, request->flags, request->mask);
}

/* clang-format off */
#include "pipeline/flow.inl"
#include "pipeline/values.inl"
#include "pipeline/queries.inl"
#include "pipeline/search.cuh"
/* clang-format on */

extern "C" __device__ void rk_service_trace(const rk_shader *self, const rk_trace_request *request)
{
    search_state state;
    state.self = self;
    state.request = request;
    state.flags = search_flags(self, request);
    check_trace(self, request);
    check_flags_and_root(self, state.flags, request->root);
    search(&state);
    conclude_trace(self, request, state.nearest, state.is_procedural ? &state.procedural : NULL);
}

extern "C" __device__ void rk_service_call(const rk_shader *self, uint32_t index, void *parameter,
                                           uint32_t size)
{
    run_callable(self, index, parameter, size);
}

extern "C" __device__ uint32_t rk_service_report(const rk_shader *self, float t, uint32_t kind,
                                                 const void *attributes, uint32_t size)
{
    return report_hit(self, t, kind, attributes, size);
}

extern "C" __device__ void rk_service_describe(const rk_shader *self, uint32_t value, void *out)
{
    describe(self, value, out);
}

extern "C" __device__ uint32_t rk_service_query(const rk_shader *self, rk_ray_query *query, uint32_t step,
                                                void *argument)
{
    return step_query(self, query, step, argument);
}

extern "C" __global__ void rk_dispatch_kernel(const __grid_constant__ rk_dispatch_launch all)
{
    const uint32_t *size = all.dispatch.size;
    rk_launch launch = {NULL, all.dispatch.globals, {}, {size[0], size[1], size[2]}, &all};
    rk_tile_corner(&all.tiling, blockIdx.x, launch.index);
    launch.index[0] += threadIdx.x % all.tiling.width;
    launch.index[1] += threadIdx.x / all.tiling.width;
    if (launch.index[0] >= size[0] || launch.index[1] >= size[1])
        return;
    rk_shader self;
    rk_shader_entry generate = prepare_ray_generation(&launch, &self);
    if (generate)
        generate(&self);
}
