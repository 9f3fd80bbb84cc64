/* The questions that the benchmark answers. Each adds its subject's row to one or more tables. */
#ifndef BENCH_SECTIONS_H
#define BENCH_SECTIONS_H

#include "session.h"

typedef struct {
    const char *name, *summary;
    void (*measure)(session *s);
    bool once;                 /* rather than for each thread count */
    const char *const *models; /* for model_load, up to a NULL. Without them it measures each MESH */
} section;

enum { SECTIONS = 22 };
extern const section sections[SECTIONS];

void measure_batches(session *s);
void measure_instanced_version(session *s);
void measure_trees(session *s);
void measure_options(session *s);
void measure_sizes(session *s);
void measure_batch_sizes(session *s);
void measure_small_calls(session *s);
void measure_avx2(session *s);
void measure_memory(session *s);
void measure_builds(session *s);
void measure_open(session *s);
void measure_compressed_sizes(session *s);
void measure_unpacking(session *s);
void measure_first_ray(session *s);
void measure_filtered(session *s);
void measure_points(session *s);
void measure_refit(session *s);
void measure_commands(session *s);
void measure_boxes(session *s);
void measure_copies(session *s);
void measure_many_instances(session *s);
void measure_many_meshes(session *s);

/* Against Embree's build of the subject, at the quality that is paired with `q`. */
comparison race_embree_build(session *s, contender ours, quality q);

extern const char *const size_sweep[], *const batch_sweep[], *const many_instances[], *const many_meshes[];
extern const char *const sphere_places[];

#endif
