/* Where the camera and the light stand. */
#ifndef BENCH_VIEW_H
#define BENCH_VIEW_H

#include "model.h"

/* The image is square and 60 degrees wide. */
typedef struct {
    vector eye, target, up, light;
} view;

/* The usual view of a well-known scene, found by its name. Any other is seen from outside. */
view view_of(const model *m);

#endif
