#include "probe.h"

#include <raykiln/shader.h>
#include <string.h>

/* Each shader appends its stage + 1 to the trail as a decimal digit; any hit counts in `judged`. */
typedef struct {
    uint32_t trail, left;
    uint32_t *judged; /* on the stack of the ray generation shader */
} parcel;

#ifndef PIPELINE_FLAGS
#define PIPELINE_FLAGS 0
#endif

RK_GLOBAL_ROOT_SIGNATURE(PROBE_SIGNATURE, "");
RK_LOCAL_ROOT_SIGNATURE("constants(1)", "");
RK_SHADER_CONFIG(sizeof(parcel), sizeof(rk_barycentrics));
RK_PIPELINE_CONFIG(PROBE_DEPTH, PIPELINE_FLAGS);
RK_TRIANGLE_HIT_GROUP(sheet, "judge", "arrive");
RK_TRIANGLE_HIT_GROUP(bare_sheet, "", "arrive");
RK_PROCEDURAL_HIT_GROUP(block, "judge", "arrive", "cross");

static uint32_t number_of(const rk_shader *self)
{
    rk_uint3 index = rk_dispatch_index(self), size = rk_dispatch_size(self);
    return (index.z * size.y + index.y) * size.x + index.x;
}

static probe_event *note(const rk_shader *self, const probe_globals *globals, uint32_t stage, uint32_t tag)
{
    probe_log *log = &globals->logs[number_of(self)];
    probe_event *event = &log->events[log->count < MAX_EVENTS ? log->count++ : MAX_EVENTS - 1];
    event->stage = stage;
    event->tag = tag;
    return event;
}

static probe_event *note_ray(const rk_shader *self, const probe_globals *globals, uint32_t stage,
                             uint32_t tag)
{
    probe_event *event = note(self, globals, stage, tag);
    event->flags = rk_ray_flags(self);
    event->t = rk_ray_t_current(self);
    event->tmin = rk_ray_tmin(self);
    event->world_origin = rk_world_ray_origin(self);
    event->world_direction = rk_world_ray_direction(self);
    return event;
}

static probe_event *note_hit(const rk_shader *self, const probe_globals *globals, uint32_t stage,
                             uint32_t tag, const rk_barycentrics *attributes)
{
    probe_event *event = note_ray(self, globals, stage, tag);
    rk_ray inside = rk_object_ray(self);
    event->primitive = rk_primitive_index(self);
    event->geometry = rk_geometry_index(self);
    event->instance = rk_instance_index(self);
    event->instance_id = rk_hit_instance_id(self);
    event->object_origin = rk_load3(inside.origin);
    event->object_direction = rk_load3(inside.direction);
    event->to_world = rk_object_to_world(self);
    event->to_object = rk_world_to_object(self);
    if (attributes) {
        event->kind = rk_hit_kind(self);
        event->attributes[0] = attributes->u;
        event->attributes[1] = attributes->v;
    }
    return event;
}

#define TRACE(job, ray, payload) \
    rk_trace_ray(self, (job)->without_root ? NULL : globals->root, (job)->flags, (job)->mask, \
                 (job)->hit_offset, (job)->hit_multiplier, (job)->miss_index, ray, payload)

static void judge_candidate(const rk_shader *self, const probe_job *job, rk_ray_query *query)
{
    rk_query_hit met = rk_ray_query_candidate(self, query);
    if (!met.opaque && is_filtered(job->filter_period, met.hit.primitive, met.hit.geometry, met.instance_id))
        return;
    float ends[2];
    if (met.type == RK_CANDIDATE_TRIANGLE) {
        rk_ray_query_commit_triangle(self, query);
    } else if (job->action == DO_COMMIT_TOO_FAR) {
        rk_ray_query_commit_procedural(self, query, -2.5f);
    } else if (cross_box(met.vertices[0], met.vertices[1], &met.object_ray, ends)) {
        float t = ends[ends[0] < met.object_ray.tmin];
        if (t >= met.object_ray.tmin && t <= met.object_ray.tmax)
            rk_ray_query_commit_procedural(self, query, t);
    }
}

static void query_inline(const rk_shader *self, const probe_globals *globals, const probe_job *job)
{
    rk_ray_query query;
    rk_ray_query_start(self, &query, globals->root, job->flags, job->mask, job->ray);
    if (job->action == DO_COMMIT_NOTHING) {
        rk_ray_query_abort(self, &query);
        rk_ray_query_commit_triangle(self, &query);
    }
    while (rk_ray_query_proceed(self, &query))
        judge_candidate(self, job, &query);
    float t;
    bool missed = rk_ray_query_status(self, &query, &t) == RK_COMMITTED_NOTHING;
    probe_event *event = note(self, globals, missed ? RK_EXPORT_MISS : RK_EXPORT_CLOSEST_HIT, 0);
    event->t = t;
    if (missed)
        return;
    rk_query_hit found = rk_ray_query_committed(self, &query);
    event->primitive = found.hit.primitive;
    event->geometry = found.hit.geometry;
    event->instance = found.hit.instance;
    event->kind = found.type == RK_COMMITTED_PROCEDURAL ? 1 : found.front_facing ? RK_HIT_FRONT : RK_HIT_BACK;
    event->attributes[0] = found.hit.u;
    event->attributes[1] = found.hit.v;
}

RK_RAY_GENERATION(ask, probe_globals, uint32_t)
{
    query_inline(self, globals, &globals->jobs[number_of(self)]);
}

RK_RAY_GENERATION(begin, probe_globals, uint32_t)
{
    const probe_job *job = &globals->jobs[number_of(self)];
    globals->logs[number_of(self)].index = rk_dispatch_index(self);
    globals->logs[number_of(self)].size = rk_dispatch_size(self);
    uint32_t judged = 0;
    parcel payloads[2] = {{1, job->retraces, &judged}};
    if (job->action == DO_READ_RAY_IN_RAY_GENERATION)
        note_ray(self, globals, RK_EXPORT_RAY_GENERATION, *locals);
    else if (job->action == DO_LONG_PAYLOAD)
        TRACE(job, job->ray, &payloads);
    else if (job->action == DO_SHORT_PAYLOAD)
        TRACE(job, job->ray, &judged);
    else
        TRACE(job, job->ray, &payloads[0]);
    probe_event *event = note(self, globals, EVENT_RETURNED, *locals);
    event->trail = payloads[0].trail;
    event->primitive = judged;
}

static void go_on(const rk_shader *self, const probe_globals *globals, parcel *payload, float tmin)
{
    const probe_job *job = &globals->jobs[number_of(self)];
    rk_ray ray = job->ray;
    ray.tmin = tmin;
    if (!payload->left)
        return;
    payload->left--;
    TRACE(job, ray, payload);
    note_ray(self, globals, EVENT_RETURNED, 0)->trail = payload->trail;
}

RK_MISS(escape, probe_globals, uint32_t, parcel)
{
    uint32_t action = globals->jobs[number_of(self)].action;
    payload->trail = 10 * payload->trail + RK_EXPORT_MISS + 1;
    note_ray(self, globals, RK_EXPORT_MISS, *locals)->trail = payload->trail;
    if (action == DO_REPORT_IN_MISS)
        RK_REPORT_HIT(self, 1, 0, &action, NULL);
    if (action == DO_READ_HIT_IN_MISS)
        payload->trail = rk_primitive_index(self);
    go_on(self, globals, payload, 0);
}

RK_CLOSEST_HIT(arrive, probe_globals, uint32_t, parcel, rk_barycentrics)
{
    const probe_job *job = &globals->jobs[number_of(self)];
    payload->trail = 10 * payload->trail + RK_EXPORT_CLOSEST_HIT + 1;
    probe_event *event = note_hit(self, globals, RK_EXPORT_CLOSEST_HIT, *locals, attributes);
    event->trail = payload->trail;
    if (job->action == DO_SURFACE) {
        rk_corners corners = rk_hit_corners(self);
        rk_hit_surface surface = rk_surface_of_hit(self);
        memcpy(&event->to_world, &corners, sizeof corners);
        memcpy(&event->to_object, &surface, sizeof surface);
    }
    parcel parameter = {payload->trail, job->nested_calls, NULL};
    if (job->callable != RK_NONE)
        rk_call_shader(self, job->callable, &parameter);
    payload->trail = parameter.trail;
    go_on(self, globals, payload, rk_ray_t_current(self) + 0.125f);
}

RK_ANY_HIT(judge, probe_globals, uint32_t, parcel, rk_barycentrics)
{
    const probe_job *job = &globals->jobs[number_of(self)];
    ++*payload->judged;
    if (job->filter_period) {
        bool ignored = is_filtered(job->filter_period, rk_primitive_index(self), rk_geometry_index(self),
                                   rk_hit_instance_id(self));
        return ignored ? RK_IGNORE : RK_ACCEPT;
    }
    uint32_t kind = note_hit(self, globals, RK_EXPORT_ANY_HIT, *locals, attributes)->kind;
    if (job->action == DO_TRACE_IN_ANY_HIT)
        TRACE(job, job->ray, payload);
    return (rk_verdict)job->verdicts[kind > RK_MAX_PROCEDURAL_KIND ? rk_geometry_index(self) : kind];
}

/* Reports where the ray leaves, as kind 2, and then where it enters, as kind 1. */
RK_INTERSECTION(cross, probe_globals, uint32_t)
{
    const probe_job *job = &globals->jobs[number_of(self)];
    rk_corners box = rk_hit_corners(self);
    rk_ray ray = rk_object_ray(self);
    float ends[2], corners[3][3];
    memcpy(corners, &box, sizeof corners);
    /* Whether this runs for a box that is out of range is up to the back end. */
    if (!cross_box(corners[0], corners[1], &ray, ends) || ends[0] > job->ray.tmax)
        return;
    if (!job->filter_period)
        note_hit(self, globals, RK_EXPORT_INTERSECTION, *locals, NULL);
    if (job->action == DO_CALL_IN_INTERSECTION)
        rk_call_shader(self, 0, &box);
    if (job->action == DO_LONG_ATTRIBUTES)
        RK_REPORT_HIT(self, ends[0], 0, &box.at[0], NULL);
    for (uint32_t kind = 2; kind; kind--) {
        rk_barycentrics attributes = {ends[kind - 1] + 100, (float)kind};
        bool committed;
        RK_REPORT_HIT(self, ends[kind - 1], job->action == DO_HIGH_KIND ? 128 : kind, &attributes,
                      &committed);
        if (committed && !job->filter_period)
            note_ray(self, globals, EVENT_COMMITTED, kind);
    }
    if (!job->filter_period)
        note(self, globals, EVENT_AFTER_REPORTS, *locals);
}

RK_CALLABLE(answer, probe_globals, uint32_t, parcel)
{
    const probe_job *job = &globals->jobs[number_of(self)];
    payload->trail = 10 * payload->trail + RK_EXPORT_CALLABLE + 1;
    note(self, globals, RK_EXPORT_CALLABLE, *locals)->trail = payload->trail;
    if (job->action == DO_TRACE_IN_CALLABLE)
        TRACE(job, job->ray, payload);
    if (payload->left) {
        payload->left--;
        rk_call_shader(self, job->callable, payload);
    }
}
