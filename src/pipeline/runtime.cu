/* The library's half of a pipeline on the GPU: the kernel, and the services that shaders call. A thread runs
 * one invocation, and traces its rays itself. It is built in two forms:
 *
 * - With RK_FUSED, as input to link-time optimization. Creating a pipeline inlines it and the shaders into
 * one kernel, which keeps payloads and system values in registers.
 * - Otherwise as relocatable code, which the driver links to the shaders' PTX if that kernel does not suit.
 */
#include "format/outputs.h"
#include "pipeline/cuda_launch.h"
#include "raykiln/cuda_device.h"

#define FLOW RK_DEVICE
#define QUERY(step) rk_device_query_##step

typedef rk_device_query back_end_query;
static_assert(sizeof(rk_dispatch_launch) == 440 && sizeof(rk_group) == 96, "see RK_FUSED_VERSION");
static_assert(sizeof(rk_device_query) <= sizeof(rk_ray_query));

RK_DEVICE const rk_dispatch *dispatch_of(const rk_shader *self)
{
    return &((const rk_dispatch_launch *)self->launch->library)->dispatch;
}

RK_DEVICE void find_index(const rk_dispatch_launch *all, uint32_t index[3])
{
    rk_tile_corner(&all->tiling, blockIdx.x, index);
    index[0] += threadIdx.x % all->tiling.width;
    index[1] += threadIdx.x / all->tiling.width;
}

#ifdef RK_FUSED
#define SERVICE extern "C" __device__ __inline_hint__

/* fuse.c writes these. An entry is then a number. No function leads to two stages, since the optimizer
 * inlines nothing that seems to be recursive. */
typedef uint32_t invoker(uint32_t entry, const rk_shader *self);
extern "C" __device__ invoker rk_invoke_RAY_GENERATION, rk_invoke_MISS, rk_invoke_CALLABLE,
    rk_invoke_CLOSEST_HIT, rk_invoke_ANY_HIT, rk_invoke_INTERSECTION;
extern "C" __device__ uint32_t rk_stages_present(void);

#define INVOKE(stage, entry, self) \
    (entry ? rk_invoke_##stage((uint32_t)(uintptr_t)entry, self) : (uint32_t)RK_ACCEPT)
#define MAY_HAVE_STAGE(stage) (rk_stages_present() >> (stage)&1)
#else
#define SERVICE extern "C" __device__
#define INVOKE(stage, entry, self) (entry ? entry(self) : (uint32_t)RK_ACCEPT)
#define MAY_HAVE_STAGE(stage) true
#endif

RK_DEVICE_COLD void record_fault(const rk_dispatch_launch *all, uint32_t kind, uint32_t value)
{
    uint32_t index[3];
    find_index(all, index);
    unsigned long long number =
        (index[2] * all->dispatch.size[1] + index[1]) * all->dispatch.size[0] + index[0];
    atomicMin(&all->fault->kind, number << 32 | kind);
    atomicMin(&all->fault->value, number << 32 | value);
}

RK_DEVICE void fail(const rk_shader *self, uint32_t kind, uint32_t value)
{
    record_fault((const rk_dispatch_launch *)self->launch->library, kind, value);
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

SERVICE void rk_service_trace(const rk_shader *self, const rk_trace_request *request)
{
    check_trace(self, request);
    check_flags_and_root(self, search_flags(self, request), request->root);
    hit_state procedural;
    search_result found = search(self, request, &procedural);
    conclude_trace(self, request, found.nearest, found.is_procedural ? &procedural : NULL);
}

SERVICE void rk_service_call(const rk_shader *self, uint32_t index, void *parameter, uint32_t size)
{
    run_callable(self, index, parameter, size);
}

SERVICE uint32_t rk_service_report(const rk_shader *self, float t, uint32_t kind, const void *attributes,
                                   uint32_t size)
{
    return report_hit(self, t, kind, attributes, size);
}

SERVICE void rk_service_describe(const rk_shader *self, uint32_t value, void *out)
{
    describe(self, value, out);
}

SERVICE uint32_t rk_service_query(const rk_shader *self, rk_ray_query *query, uint32_t step, void *argument)
{
    return step_query(self, query, step, argument);
}

extern "C" __global__ void rk_dispatch_kernel(const __grid_constant__ rk_dispatch_launch all)
{
    const uint32_t *size = all.dispatch.size;
    rk_launch launch = {NULL, all.dispatch.globals, {}, {size[0], size[1], size[2]}, &all};
    find_index(&all, launch.index);
    if (launch.index[0] >= size[0] || launch.index[1] >= size[1])
        return;
    rk_shader self;
    rk_shader_entry generate = prepare_ray_generation(&launch, &self);
    INVOKE(RAY_GENERATION, generate, &self);
}
