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
/* clang-format on */

typedef struct {
    rk_raw_hit nearest;
    bool is_procedural;
    hit_state procedural;
} search_result;

/* Runs the shaders of a box or of a triangle that is not opaque. Returns OUTCOME_ bits. */
RK_DEVICE_COLD uint32_t ask_shaders(const rk_shader *self, const rk_trace_request *request, rk_encounter met,
                                    bool is_box, search_result *result)
{
    if (is_box) {
        met.hit.t = fminf(request->ray.tmax, result->nearest.t);
        return search_box(self, request, met.hit, &result->procedural);
    }
    uint32_t verdict = judge_triangle(self, request, met.hit, met.front);
    return verdict == RK_IGNORE           ? 0
           : verdict == RK_ACCEPT_AND_END ? OUTCOME_COMMITTED | OUTCOME_ENDED
                                          : OUTCOME_COMMITTED;
}

/* Applies the ray's flags to a primitive. Returns OUTCOME_ bits. */
RK_DEVICE uint32_t judge(const rk_shader *self, const rk_trace_request *request, const rk_walk *walk,
                         const rk_encounter *met, search_result *result)
{
    const rk_place *place = &walk->place;
    bool is_box = place->blas->kind == RK_KIND_BOXES;
    if (!is_box && (rk_culls_face(walk->flags, rk_place_flags(place), met->front) ||
                    !rk_hit_precedes(walk->root, &met->hit, &result->nearest)))
        return 0;
    bool has_any_hit = dispatch_of(self)->has_any_hit;
    if (!is_box && !has_any_hit && !(walk->flags & (RK_RAY_CULL_OPAQUE | RK_RAY_CULL_NON_OPAQUE)))
        return OUTCOME_COMMITTED;
    bool opaque = rk_is_opaque(walk->flags, place, rk_geometry_of(place->blas, met->hit.primitive));
    if (rk_culls_opacity(walk->flags, opaque))
        return 0;
    if (!is_box && (opaque || !has_any_hit))
        return OUTCOME_COMMITTED;
    return is_box || rk_walk_owns(walk, &met->hit) ? ask_shaders(self, request, *met, is_box, result) : 0;
}

/* Apart from rk_service_trace, so that its stack is free again before a closest-hit shader runs. */
RK_DEVICE_COLD void search(const rk_shader *self, const rk_trace_request *request, search_result *result)
{
    rk_ray ray = ray_of_request(request);
    require(self, rk_ray_is_valid(&ray), RK_MISUSE_RAY, 0);
    rk_walk walk;
    rk_walk_stack stack;
    rk_walk_start(&walk, request->root, &ray, search_flags(self, request), request->mask & 0xFF);
    result->nearest = rk_no_hit(INFINITY);
    result->is_procedural = false;
    for (rk_encounter met; rk_walk_next(&walk, stack, &met);) {
        uint32_t outcome = judge(self, request, &walk, &met, result);
        if (!outcome)
            continue;
        result->is_procedural = walk.place.blas->kind == RK_KIND_BOXES;
        if (result->is_procedural)
            met.hit.t = result->procedural.shown.t;
        result->nearest = met.hit;
        walk.limit = fminf(walk.limit, met.hit.t);
        if (outcome & OUTCOME_ENDED || walk.flags & RK_RAY_ACCEPT_FIRST_HIT)
            break;
    }
}

extern "C" __device__ void rk_service_trace(const rk_shader *self, const rk_trace_request *request)
{
    search_result result;
    check_trace(self, request);
    check_flags_and_root(self, search_flags(self, request), request->root);
    search(self, request, &result);
    conclude_trace(self, request, result.nearest, result.is_procedural ? &result.procedural : NULL);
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
