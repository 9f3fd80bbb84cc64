/* The questions that the benchmark answers. Each adds its subject's row to one or more tables. */
#ifndef BENCH_SECTIONS_H
#define BENCH_SECTIONS_H

#include "session.h"

typedef struct {
    const char *name, *summary;
    void (*measure)(session *s);
    bool once;                 /* rather than for each thread count */
    model (*make_model)(void); /* NULL if the section measures each mesh file */
} section;

enum { SECTIONS = 15 };
extern const section sections[SECTIONS];

void measure_batches(session *s);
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
void measure_copies(session *s);
void measure_many_instances(session *s);
void measure_many_meshes(session *s);

/* Against Embree's build of the subject, at the quality that is paired with `q`. */
comparison race_embree_build(session *s, contender ours, quality q);

model make_many_instances(void);
model make_many_meshes(void);

#endif
