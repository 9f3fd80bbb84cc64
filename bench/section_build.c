/* From arrays, or from our file, to a scene that is ready to trace. Ours is compacted too. */
#include "sections.h"

typedef struct {
    session *session;
    quality quality;
    rk_context *spread; /* for embree_build */
    rk_scene *ours;
    embree_scene theirs;
} start_up;

static void build_ours(void *state)
{
    start_up *job = state;
    job->ours = model_build(job->session->subject->model, job->session->ctx, quality_flags[job->quality]);
}

static void open_ours(void *state)
{
    start_up *job = state;
    must(rk_scene_open(job->session->ctx, subject_file(job->session->subject), 0, &job->ours));
}

static void close_ours(void *state)
{
    rk_scene_close(((start_up *)state)->ours);
}

static void build_theirs(void *state)
{
    start_up *job = state;
    embree_style style = {.quality = embree_qualities[job->quality]};
    job->theirs = embree_build(job->session->device, job->session->subject->model, style, job->spread);
}

static void release_theirs(void *state)
{
    embree_release(&((start_up *)state)->theirs);
}

comparison race_embree_build(session *s, contender ours, quality q)
{
    start_up job = {.session = s, .quality = q};
    start_up spread = {.session = s, .quality = q, .spread = s->ctx};
    race r = session_race(s, ours);
    if (s->device)
        race_enter(&r, (contender){build_theirs, release_theirs, &job});
    if (s->device && r.threads > 1 && !model_is_flat(s->subject->model))
        race_enter(&r, (contender){build_theirs, release_theirs, &spread});
    return race_run(&r);
}

static comparison race_start_up(session *s, void (*ours)(void *), quality q)
{
    start_up job = {.session = s, .quality = q};
    return race_embree_build(s, (contender){ours, close_ours, &job}, q);
}

static comparison measure_build(session *s, quality q)
{
    return as_rate(race_start_up(s, build_ours, q), 1e-6 * (double)model_triangle_count(s->subject->model));
}

void measure_builds(session *s)
{
    session_add_qualities(s, session_row(s, "Builds", "million triangles a second"), measure_build);
}

void measure_open(session *s)
{
    subject_file(s->subject); /* bakes it before the timing starts */
    comparison seconds = race_start_up(s, open_ours, QUALITY_FAST);
    table_add(session_row(s, "Start-up", "milliseconds"), "verified open / low-quality build",
              (comparison){1e3 * seconds.ours, 1e3 * seconds.theirs, seconds.ratio});
}
