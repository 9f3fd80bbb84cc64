/* Closest hits and occlusion: in the mapped file, in an instanced version, and in each quality of tree. */
#include <stdio.h>

#include "instancing.h"
#include "sections.h"
#include "trial.h"

static void measure_trial(session *s, const char *title, trial t)
{
    trial_fill_row(s, session_row(s, title, RAY_RATE), t, ALL_RAY_KINDS);
}

void measure_batches(session *s)
{
    measure_trial(s, model_is_flat(s->subject->model) ? "Batches" : "Instanced batches", (trial){0});
}

void measure_instanced_version(session *s)
{
    if (!model_is_flat(s->subject->model))
        return;
    model m = instanced_version(s->subject->model);
    subject instanced = subject_like(s->subject, &m);
    session other = session_begin(s->benchmark, &instanced, rk_context_threads(s->ctx), s->options->isa);
    measure_batches(&other);
    session_end(&other);
    subject_free(&instanced);
    model_free(&m);
}

void measure_small_calls(session *s)
{
    for (size_t i = 0; i < s->options->batches.count; i++) {
        uint32_t batch = s->options->batches.items[i];
        char title[32] = "One ray a call";
        if (batch > 1)
            snprintf(title, sizeof title, "%u rays a call", batch);
        measure_trial(s, title, (trial){.batch = batch});
    }
}

void measure_avx2(session *s)
{
    if (rk_context_isa(s->ctx) != RK_ISA_AVX512)
        return;
    session held = session_begin(s->benchmark, s->subject, rk_context_threads(s->ctx), RK_ISA_AVX2);
    measure_trial(&held, "Both held to AVX2", (trial){0});
    session_end(&held);
}

void measure_trees(session *s)
{
    static const char *const titles[QUALITIES] = {"Fast trees against low", "Default trees against medium",
                                                  "Best trees against high"};
    for (int q = 0; q < QUALITIES; q++) {
        if (!is_chosen(s->options->build_qualities, q))
            continue;
        rk_scene *built = model_build(s->subject->model, s->ctx, quality_flags[q]);
        trial_fill_row(s, session_row(s, titles[q], RAY_RATE),
                       (trial){.root = rk_scene_root(built), .embree_levels = 1u << embree_qualities[q]},
                       1u << RAYS_PRIMARY | 1u << RAYS_SHADOW | 1u << RAYS_INCOHERENT);
        rk_scene_close(built);
    }
}
