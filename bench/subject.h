/* A model under test, with its baked file and rays, which are made when a section first asks for them. */
#ifndef BENCH_SUBJECT_H
#define BENCH_SUBJECT_H

#include <limits.h>

#include "rays.h"

typedef struct {
    const model *model;
    const char *source; /* what model_load was given */
    uint32_t build_flags;
    uint32_t width;    /* of the image */
    uint32_t seed;     /* of the view, or 0 for the usual one */
    const char *cache; /* a folder that keeps baked files, or NULL for a temporary one */
    bool samples_rays; /* may change between sections */

    char path[PATH_MAX];
    rk_context *ctx;
    rk_scene *scene;
    ray_set rays[RAY_KINDS], samples[RAY_KINDS];
} subject;

/* Another model, with the same settings. */
subject subject_like(const subject *s, const model *m);

const char *subject_file(subject *s);

/* In the mapped file. */
const rk_accel *subject_root(subject *s);

/* The baked file in one RK_COMPRESS_ form. Release it with rk_scene_close(owner). */
typedef struct {
    rk_scene *owner;
    const void *data;
    uint64_t size;
} scene_bytes;

scene_bytes subject_bytes(subject *s, uint32_t form);

const ray_set *subject_rays(subject *s, ray_kind kind);

/* Drops the rays that were made so far. */
void subject_set_width(subject *s, uint32_t width);

void subject_free(subject *s);

#endif
