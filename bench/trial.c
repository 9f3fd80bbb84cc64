#include "trial.h"

#include <stdio.h>

#include "agreement.h"
#include "base/tasks.h"

enum { RAYS_IN_A_TASK = 1024, WRONG_HITS_SHOWN = 5 };

static rk_status trace_calls(const our_trace *t, size_t first, size_t end)
{
    const trial *how = t->trial;
    size_t batch = how->batch ? how->batch : end;
    rk_status status = RK_OK;
    for (; first < end && status == RK_OK; first += batch) {
        const rk_ray *rays = t->set->rays + first;
        size_t count = RK_MIN(batch, end - first);
        if (how->call)
            status = how->call(t, first, count);
        else if (t->set->occlusion)
            status = rk_trace_occluded(t->ctx, t->root, rays, t->occluded + first, count, how->options);
        else
            status = rk_trace_closest(t->ctx, t->root, rays, t->hits + first, count, how->options);
    }
    return status;
}

static size_t task_size(const our_trace *t)
{
    return rk_divide_up(RAYS_IN_A_TASK, t->trial->batch) * t->trial->batch;
}

static rk_status caller_task(void *argument, size_t task, __attribute__((unused)) uint32_t worker)
{
    const our_trace *t = argument;
    return trace_calls(t, task * task_size(t), RK_MIN((task + 1) * task_size(t), t->set->count));
}

static void our_trace_run(void *state)
{
    our_trace *t = state;
    size_t count = t->set->count;
    if (t->trial->batch == 0 || t->trial->one_caller)
        must(trace_calls(t, 0, count));
    else
        must(rk_parallel_for(t->ctx, (rk_loop){.count = rk_divide_up(count, task_size(t))}, caller_task, t));
}

/* Where an occlusion answer differs from Embree's, our closest hit shows whether rounding is the cause. */
static bool answer_agrees(const model *m, const our_trace *t, size_t i, const rk_hit *theirs)
{
    const rk_ray *ray = &t->set->rays[i];
    if (t->set->occlusion) {
        if (t->occluded[i] == (theirs->primitive != RK_NONE))
            return true;
        must(rk_trace_closest(t->ctx, t->root, ray, &t->hits[i], 1, t->trial->options));
        if (t->occluded[i] != (t->hits[i].primitive != RK_NONE))
            return false;
    }
    return t->trial->procedural ? t->hits[i].t == theirs->t : hits_agree(m, ray, &t->hits[i], theirs);
}

static void check_answers(session *s, const our_trace *t, const embree_scene *scene, ray_kind kind)
{
    rk_hit *theirs = embree_closest_hits(s->ctx, scene, t->set, t->trial->filter);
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

static comparison race_embree(session *s, race r, const our_trace *ours, ray_kind kind)
{
    const trial *t = ours->trial;
    uint32_t levels =
        t->embree_levels ? t->embree_levels : 1u << RTC_BUILD_QUALITY_MEDIUM | 1u << RTC_BUILD_QUALITY_HIGH;
    embree_task task = {.ctx = s->ctx,
                        .set = ours->set,
                        .widest = t->batch,
                        .batch = t->one_caller ? t->batch : 0,
                        .filter = t->filter};
    const embree_scene *first =
        t->procedural ? t->procedural : session_embree_scene(s, __builtin_ctz(levels));
    task.scenes[task.scene_count++] = first;
    for (uint32_t left = levels & (levels - 1); left && !t->procedural; left &= left - 1)
        task.scenes[task.scene_count++] = session_embree_scene(s, __builtin_ctz(left));
    comparison seconds = embree_race(r, &task);
    if (!t->unchecked)
        check_answers(s, ours, first, kind);
    return seconds;
}

comparison trial_run(session *s, const trial *t, ray_kind kind)
{
    const ray_set *set = subject_rays(s->subject, kind);
    if (set->count == 0)
        return (comparison){0};
    our_trace ours = {.trial = t,
                      .ctx = s->ctx,
                      .root = t->root ? t->root : subject_root(s->subject),
                      .set = set,
                      .hits = NEW(rk_hit, set->count),
                      .occluded = NEW(uint8_t, set->count)};
    race r = session_race(s, (contender){.run = our_trace_run, .state = &ours});
    comparison seconds = s->device ? race_embree(s, r, &ours, kind) : race_run(&r);
    free(ours.hits);
    free(ours.occluded);
    return as_rate(seconds, 1e-6 * (double)set->count);
}

void trial_fill_row(session *s, table *row, trial t, uint32_t kinds)
{
    uint64_t wrong_before = s->benchmark->wrong_hits;
    for (int kind = 0; kind < RAY_KINDS; kind++)
        if (is_chosen(s->options->ray_kinds & kinds, kind))
            table_add(row, ray_kind_names[kind], trial_run(s, &t, kind));
    if (s->device)
        table_add_count(row, "wrong", s->benchmark->wrong_hits - wrong_before);
}
