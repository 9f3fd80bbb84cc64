/* Generated meshes from the smallest to the largest, and batches likewise. */
#include <stdio.h>

#include "sections.h"
#include "trial.h"

const char *const size_sweep[] = {"knot:1k",    "knot:10k",   "knot:100k",   "knot:1M", "knot:16M",
                                  "terrain:1k", "terrain:1M", "city:1k",     "city:1M", "wires:1k",
                                  "wires:100k", "leaves:1k",  "leaves:100k", NULL};
const char *const batch_sweep[] = {"city:100k", NULL};

/* Only the default quality, since Embree's high one takes too long on the largest. */
void measure_sizes(session *s)
{
    options narrowed = *s->options;
    narrowed.build_qualities = 1u << QUALITY_DEFAULT;
    s->subject->build_flags = quality_flags[QUALITY_DEFAULT];
    session sweep = session_begin(s->benchmark, s->subject, rk_context_threads(s->ctx), s->options->isa);
    sweep.options = &narrowed;
    sweep.series = "Generated meshes. ";
    measure_builds(&sweep);
    measure_open(&sweep);
    trial_fill_row(&sweep, session_row(&sweep, "Default trees against medium", RAY_RATE),
                   (trial){.embree_levels = 1u << RTC_BUILD_QUALITY_MEDIUM}, ALL_RAY_KINDS);
    session_end(&sweep);
}

static void measure_batch_size(session *s, uint32_t batch)
{
    char name[32];
    snprintf(name, sizeof name, "%u a call", batch);
    trial_fill_row(s, session_named_row(s, name, "Batch sizes, from one caller", RAY_RATE),
                   (trial){.batch = batch, .one_caller = true}, ALL_RAY_KINDS);
}

void measure_batch_sizes(session *s)
{
    enum { SMALL_WIDTH = 256, LARGE_WIDTH = 2048 };
    subject_set_width(s->subject, SMALL_WIDTH);
    for (uint32_t batch = 1; batch <= SMALL_WIDTH * SMALL_WIDTH; batch *= 4)
        measure_batch_size(s, batch);
    subject_set_width(s->subject, LARGE_WIDTH);
    measure_batch_size(s, LARGE_WIDTH * LARGE_WIDTH);
}
