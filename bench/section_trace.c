/* Tracing the mapped file through the public calls, against each way that Embree has to trace the rays. */
#include <stdio.h>

#include "agreement.h"
#include "base/tasks.h"
#include "embree_trace.h"
#include "sections.h"

enum { RAYS_IN_A_TASK = 1024, WRONG_HITS_SHOWN = 5 };

typedef struct {
    const char *title;
    size_t batch; /* rays in each of our calls, or 0 for all. With 1, Embree too gets no packets */
    rk_trace_options options;
    RTCFilterFunctionN embree_filter;
} trace_trial;

typedef struct {
    const trace_trial *trial;
    rk_context *ctx;
    const rk_accel *root;
    const ray_set *set;
    rk_hit *hits;
    uint8_t *occluded;
} our_trace;

static rk_status trace_call(const our_trace *t, size_t first, size_t count)
{
    const rk_trace_options *filtering = t->trial->options.filter ? &t->trial->options : NULL;
    if (t->set->occlusion)
        return rk_trace_occluded(t->ctx, t->root, t->set->rays + first, t->occluded + first, count,
                                 filtering);
    return rk_trace_closest(t->ctx, t->root, t->set->rays + first, t->hits + first, count, filtering);
}

static rk_status small_calls_task(void *argument, size_t task, __attribute__((unused)) uint32_t worker)
{
    const our_trace *t = argument;
    size_t end = RK_MIN((task + 1) * RAYS_IN_A_TASK, t->set->count);
    rk_status status = RK_OK;
    for (size_t first = task * RAYS_IN_A_TASK; first < end && status == RK_OK; first += t->trial->batch)
        status = trace_call(t, first, t->trial->batch);
    return status;
}

static void our_trace_run(void *state)
{
    our_trace *t = state;
    rk_loop tasks = {.count = rk_divide_up(t->set->count, RAYS_IN_A_TASK)};
    must(t->trial->batch ? rk_parallel_for(t->ctx, tasks, small_calls_task, t)
                         : trace_call(t, 0, t->set->count));
}

/* Where an occlusion answer differs from Embree's, our closest hit shows whether rounding is the cause. */
static bool answer_agrees(const model *m, const our_trace *t, size_t i, const rk_hit *theirs)
{
    const rk_ray *ray = &t->set->rays[i];
    if (t->set->occlusion) {
        if (t->occluded[i] == (theirs->primitive != RK_NONE))
            return true;
        must(rk_trace_closest(t->ctx, t->root, ray, &t->hits[i], 1, &t->trial->options));
        if (t->occluded[i] != (t->hits[i].primitive != RK_NONE))
            return false;
    }
    return hits_agree(m, ray, &t->hits[i], theirs);
}

static void check_answers(session *s, const our_trace *t, ray_kind kind)
{
    const embree_scene *scene = session_embree_scene(s, RTC_BUILD_QUALITY_MEDIUM);
    rk_hit *theirs = embree_closest_hits(s->ctx, scene, t->set, t->trial->embree_filter);
    for (size_t i = 0; i < t->set->count; i++) {
        if (answer_agrees(scene->model, t, i, &theirs[i]) || s->benchmark->wrong_hits++ >= WRONG_HITS_SHOWN)
            continue;
        const rk_hit *ours = &t->hits[i];
        fprintf(stderr, "%s ray %zu: we hit %d/%d/%d at %.9g, Embree %d/%d/%d at %.9g\n",
                ray_kind_names[kind], i, ours->instance, ours->geometry, ours->primitive, ours->t,
                theirs[i].instance, theirs[i].geometry, theirs[i].primitive, theirs[i].t);
    }
    free(theirs);
}

/* Runs the race with Embree's ways added: two qualities, by single rays, packets and coherent packets. */
static comparison race_embree(session *s, race r, const trace_trial *trial, const ray_set *set)
{
    uint32_t width = embree_packet_width(s->device);
    float *packets = embree_transpose(set, width);
    rk_hit *answers = NEW(rk_hit, set->count);
    int calls = trial->batch == 1 ? 1 : set->coherent ? 3 : 2;
    embree_trace ways[MAX_CONTENDERS];
    for (int level = RTC_BUILD_QUALITY_MEDIUM; level <= RTC_BUILD_QUALITY_HIGH; level++) {
        for (int call = 0; call < calls; call++) {
            ways[r.count] = (embree_trace){
                .ctx = s->ctx,
                .scene = session_embree_scene(s, level),
                .width = call == 0 ? 1 : width,
                .count = set->count,
                .occlusion = set->occlusion,
                .flags = call == 2 ? RTC_RAY_QUERY_FLAG_COHERENT : RTC_RAY_QUERY_FLAG_INCOHERENT,
                .filter = trial->embree_filter,
                .rays = call == 0 ? (const float *)set->rays : packets,
                .answers = answers,
            };
            race_enter(&r, (contender){.run = embree_trace_run, .state = &ways[r.count]});
        }
    }
    comparison seconds = race_run(&r);
    free(packets);
    free(answers);
    return seconds;
}

static comparison measure_rays(session *s, const trace_trial *trial, ray_kind kind)
{
    const ray_set *set = subject_rays(s->subject, kind);
    if (set->count == 0)
        return (comparison){0};
    our_trace ours = {.trial = trial,
                      .ctx = s->ctx,
                      .root = subject_root(s->subject),
                      .set = set,
                      .hits = NEW(rk_hit, set->count),
                      .occluded = NEW(uint8_t, set->count)};
    race r = session_race(s, (contender){.run = our_trace_run, .state = &ours});
    comparison seconds = s->device ? race_embree(s, r, trial, set) : race_run(&r);
    if (s->device)
        check_answers(s, &ours, kind);
    free(ours.hits);
    free(ours.occluded);
    return as_rate(seconds, 1e-6 * (double)set->count);
}

static void measure_trial(session *s, trace_trial trial)
{
    uint64_t wrong_before = s->benchmark->wrong_hits;
    table *t = session_row(s, trial.title, "million rays a second");
    for (int kind = 0; kind < RAY_KINDS; kind++)
        if (is_chosen(s->options->ray_kinds, kind))
            table_add(t, ray_kind_names[kind], measure_rays(s, &trial, kind));
    if (s->device)
        table_add_count(t, "wrong", s->benchmark->wrong_hits - wrong_before);
}

void measure_batches(session *s)
{
    measure_trial(s, (trace_trial){.title = "Batches"});
}

void measure_small_calls(session *s)
{
    measure_trial(s, (trace_trial){.title = "One ray a call", .batch = 1});
    measure_trial(s, (trace_trial){.title = "16 rays a call", .batch = 16});
}

void measure_avx2(session *s)
{
    if (rk_context_isa(s->ctx) <= RK_ISA_AVX2)
        return;
    session held = session_begin(s->benchmark, s->subject, rk_context_threads(s->ctx), RK_ISA_AVX2);
    measure_batches(&held);
    session_end(&held);
}

/* Stands in for an alpha test. It reads only the index, so that both libraries get the same answers. */
static bool is_transparent(uint32_t primitive)
{
    return primitive * 0x9E3779B1u >> 31;
}

static rk_verdict our_filter(__attribute__((unused)) void *user, const rk_candidate *candidate)
{
    return is_transparent(candidate->hit.primitive) ? RK_IGNORE : RK_ACCEPT;
}

static void embree_filter(const struct RTCFilterFunctionNArguments *call)
{
    size_t field = offsetof(struct RTCHit, primID) / sizeof(uint32_t);
    const uint32_t *primitives = (const uint32_t *)call->hit + field * call->N;
    for (unsigned i = 0; i < call->N; i++)
        call->valid[i] &= is_transparent(primitives[i]) ? 0 : -1;
}

void measure_filtered(session *s)
{
    session filtering =
        session_begin(s->benchmark, s->subject, rk_context_threads(s->ctx), rk_context_isa(s->ctx));
    filtering.embree_flags = RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS;
    measure_trial(&filtering,
                  (trace_trial){.title = "Filtered batches",
                                .options = {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = our_filter},
                                .embree_filter = embree_filter});
    session_end(&filtering);
}
