/* The rays that every contender traces. */
#ifndef BENCH_RAYS_H
#define BENCH_RAYS_H

#include "model.h"

typedef enum {
    RAYS_PRIMARY,    /* from the camera, in tiles of 8 by 8 pixels */
    RAYS_SHADOW,     /* from each primary hit to the light */
    RAYS_BOUNCE,     /* from each primary hit, cosine-weighted, in the order of the pixels */
    RAYS_INCOHERENT, /* the bounce rays, shuffled */
    RAYS_OCCLUSION,  /* the same, asking only whether they hit */
    RAY_KINDS
} ray_kind;

enum { ALL_RAY_KINDS = (1 << RAY_KINDS) - 1 };

extern const char *const ray_kind_names[RAY_KINDS];

enum { TILE_WIDTH = 8, RAY_MULTIPLE = 16 };

typedef struct {
    rk_ray *rays;
    size_t count; /* a multiple of RAY_MULTIPLE, which may be 0 */
    bool occlusion, coherent;
} ray_set;

/* `root` is built from the model, and `width` is a multiple of TILE_WIDTH. `seed` chooses the view. */
void ray_sets_make(ray_set sets[RAY_KINDS], const model *m, rk_context *ctx, const rk_accel *root,
                   uint32_t width, uint32_t seed);

/* Evenly spaced runs of a set, which are as coherent as the whole. */
ray_set ray_set_sample(const ray_set *whole);

void ray_sets_free(ray_set sets[RAY_KINDS]);

#endif
