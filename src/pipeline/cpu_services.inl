/* What shaders call on the CPU, and the callbacks through which traversals call shaders. */

#define FLOW RK_INLINE
#define QUERY(step) rk_query_##step

typedef rk_query back_end_query;

/* Room for the frames of a switch, below the one that asks for it. */
enum { SWITCH_ROOM = 384 };

RK_INLINE rk_worker *worker_of(const rk_shader *self)
{
    return (rk_worker *)self->launch->library;
}

RK_INLINE const rk_dispatch *dispatch_of(const rk_shader *self)
{
    return &worker_of(self)->dispatch;
}

#define INVOKE(stage, entry, self) invoke(entry, self)

RK_INLINE uint32_t invoke(rk_shader_entry entry, const rk_shader *self)
{
    return entry ? entry(self) : RK_ACCEPT;
}

__attribute__((cold, noinline)) static void fail(const rk_shader *self, uint32_t kind, uint32_t value)
{
    const uint32_t *index = self->launch->index;
    worker_of(self)->fault = (rk_shader_fault){kind, value, {index[0], index[1], index[2]}};
    abandon_fibers(worker_of(self));
}

static rk_status start_query(const rk_shader *self, rk_query *query, const rk_trace_request *request)
{
    return rk_query_start(worker_of(self)->ctx, query, request->root, &request->ray, request->flags,
                          request->mask);
}

/* clang-format off */
#include "pipeline/flow.inl"
#include "pipeline/values.inl"
#include "pipeline/queries.inl"
/* clang-format on */

_Static_assert(sizeof(rk_query) <= sizeof(rk_ray_query), "");
_Static_assert(sizeof(hit_state) <= sizeof((rk_worker *)0)->procedural_hits[0], "");

RK_INLINE hit_state *procedural_hit(rk_worker *worker, uint32_t ray)
{
    return (hit_state *)worker->procedural_hits[ray];
}

/* Apart from `trace`, so that a waiting fiber does not hold its frame. */
__attribute__((noinline)) static void resume_trace(const rk_shader *self, const rk_trace_request *request)
{
    rk_worker *worker = worker_of(self);
    uint32_t ray = worker->resumed_count - 1, outcome = worker->outcomes[ray];
    rk_raw_hit raw = worker->hits[ray];
    require(self, !isnan(raw.t), RK_MISUSE_RAY, 0);
    /* At one t a traversal keeps the lowest index, but shaders were told that the last report won. */
    const hit_state *procedural = procedural_hit(worker, ray);
    bool is_procedural = outcome && (outcome & OUTCOME_ENDED || procedural->shown.t == raw.t);
    conclude_trace(self, request, raw, is_procedural ? procedural : NULL);
}

/* Most rays have the root and flags of one that was checked a moment ago. Returns the entry that they have.
 */
RK_INLINE const rk_ray_sort *check_sort(const rk_shader *self, const rk_trace_request *request)
{
    uint32_t flags = request->flags;
    rk_ray_sort *known = &worker_of(self)->known_sorts[(flags ^ flags >> 3) % RK_KNOWN_SORTS];
    if (RK_RARELY(known->root != request->root || known->given_flags != flags)) {
        check_flags_and_root(self, search_flags(self, request), request->root);
        *known = (rk_ray_sort){request->root, flags, search_flags(self, request), is_moved(request)};
    }
    return known;
}

/* Frame sizes miss what alloca and recursive helpers take. */
RK_INLINE void check_stack(const rk_shader *self)
{
    const rk_worker *worker = worker_of(self);
    size_t in_use = (size_t)(worker->stack.top - (char *)__builtin_frame_address(0));
    require(self, in_use + SWITCH_ROOM <= worker->saved_size, RK_MISUSE_STACK, worker->dispatch.stack_size);
}

static void trace(const rk_shader *self, const rk_trace_request *request)
{
    rk_worker *worker = worker_of(self);
    check_trace(self, request);
    const rk_ray_sort *sort = check_sort(self, request);
    check_stack(self);
    rk_fiber *fiber = worker->resident;
    fiber->caller = self;
    fiber->request = request;
    rk_waiting_ray *waiting = &worker->waiting[worker->waiting_count++];
    waiting->ray = request->ray;
    if (RK_RARELY(sort->moved))
        move_to_origin(request->root, &waiting->ray);
    waiting->root = sort->root;
    waiting->flags = sort->flags | (worker->is_first_ray ? RK_FIRST_RAY : 0);
    waiting->fiber = (uint16_t)(fiber - worker->fibers);
    waiting->mask = (uint8_t)request->mask;
    wait_for_ray(worker);
    resume_trace(self, request);
}

static void call_shader(const rk_shader *self, uint32_t index, void *parameter, uint32_t size)
{
    check_stack(self);
    run_callable(self, index, parameter, size);
}

static const rk_shader_services services = {trace, call_shader, report_hit, describe, step_query};

static void fiber_main(void *argument)
{
    rk_worker *worker = argument;
    rk_shader_entry generate = prepare_ray_generation(&worker->launch, &worker->generator);
    for (;;) {
        invoke(generate, &worker->generator);
        if (!can_start(worker))
            break;
        take_invocation(worker);
    }
    rk_switch_stack(worker, fiber_ended, worker->host);
}

static void any_hit_errand(rk_worker *worker)
{
    rk_errand *errand = &worker->errand;
    errand->verdict =
        judge_triangle(worker->resident->caller, worker->resident->request, errand->hit, errand->front);
}

static void intersection_errand(rk_worker *worker)
{
    rk_errand *errand = &worker->errand;
    errand->verdict = search_box(worker->resident->caller, worker->resident->request, errand->hit,
                                 procedural_hit(worker, errand->ray));
}

static rk_verdict run_any_hit(void *user, const rk_candidate *candidate)
{
    rk_worker *worker = user;
    if (worker->failed || worker->outcomes[candidate->ray] & OUTCOME_ENDED)
        return RK_ACCEPT_AND_END;
    /* The intersection shader's reports have been judged already. */
    if (candidate->kind <= RK_MAX_PROCEDURAL_KIND)
        return RK_ACCEPT;
    worker->errand = (rk_errand){any_hit_errand, (uint32_t)candidate->ray, rk_raw_hit_of(candidate),
                                 candidate->kind == RK_HIT_FRONT, RK_ACCEPT_AND_END};
    run_errand(worker);
    return (rk_verdict)worker->errand.verdict;
}

static bool run_intersection(void *user, rk_candidate *candidate)
{
    rk_worker *worker = user;
    uint32_t ray = (uint32_t)candidate->ray;
    if (worker->failed || worker->outcomes[ray] & OUTCOME_ENDED)
        return false;
    worker->errand = (rk_errand){intersection_errand, ray, rk_raw_hit_of(candidate), false, 0};
    worker->errand.hit.t = candidate->object_ray.tmax;
    run_errand(worker);
    if (!worker->errand.verdict)
        return false;
    worker->outcomes[ray] = (uint8_t)worker->errand.verdict;
    candidate->hit.t = procedural_hit(worker, ray)->shown.t;
    return true;
}
