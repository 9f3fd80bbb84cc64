/* Where the camera and the light stand. */
#ifndef BENCH_VIEW_H
#define BENCH_VIEW_H

#include "model.h"

/* The image is square and 60 degrees wide. */
typedef struct {
    vector eye, target, up, light;
} view;

/* The usual view of a well-known scene, found by the start of its name. Any other is seen from outside. */
view view_of(const model *m);

bool view_is_inside(const model *m);

/* Another view and light for each seed, from inside if the usual view is. `root` is built from the model. */
view view_at_random(const model *m, rk_context *ctx, const rk_accel *root, uint64_t seed);

#endif
