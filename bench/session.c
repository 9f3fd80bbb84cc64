#include "session.h"

const enum RTCBuildQuality embree_qualities[QUALITIES] = {RTC_BUILD_QUALITY_LOW, RTC_BUILD_QUALITY_MEDIUM,
                                                          RTC_BUILD_QUALITY_HIGH};

session session_begin(benchmark *b, subject *s, uint32_t threads, rk_isa isa)
{
    rk_context *ctx = new_context(threads, isa);
    return (session){.benchmark = b,
                     .options = &b->options,
                     .subject = s,
                     .series = "",
                     .ctx = ctx,
                     .device = b->options.embree ? embree_device(ctx) : NULL};
}

void session_end(session *s)
{
    for (size_t i = 0; i < RK_COUNT_OF(s->embree_scenes); i++)
        embree_release(&s->embree_scenes[i]);
    if (s->device)
        rtcReleaseDevice(s->device);
    rk_context_destroy(s->ctx);
}

const embree_scene *session_embree_scene(session *s, enum RTCBuildQuality level)
{
    if (!s->embree_scenes[level].root)
        s->embree_scenes[level] =
            embree_build(s->device, s->subject->model, (embree_style){level, s->embree_flags}, NULL);
    return &s->embree_scenes[level];
}

race session_race(const session *s, contender ours)
{
    race r = {.repeats = s->options->repeats, .threads = rk_context_threads(s->ctx)};
    race_enter(&r, ours);
    return r;
}

table *session_named_row(session *s, const char *name, const char *title, const char *unit)
{
    uint32_t threads = rk_context_threads(s->ctx);
    return report_row(&s->benchmark->report, name, "%s%s, %u thread%s, %s (%s)", s->series, title, threads,
                      threads == 1 ? "" : "s", rk_isa_name(rk_context_isa(s->ctx)), unit);
}

table *session_row(session *s, const char *title, const char *unit)
{
    return session_named_row(s, s->subject->model->name, title, unit);
}

void session_add_qualities(session *s, table *t, comparison (*measure)(session *, quality))
{
    static const char *const columns[QUALITIES] = {"fast / low", "default / medium", "best / high"};
    for (int q = 0; q < QUALITIES; q++)
        if (is_chosen(s->options->build_qualities, q))
            table_add(t, columns[q], measure(s, q));
}
