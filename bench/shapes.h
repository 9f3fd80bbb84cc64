/* Meshes of any size, named as in `knot:16M` or `city:2500`. */
#ifndef BENCH_SHAPES_H
#define BENCH_SHAPES_H

#include "model.h"

/* Makes one of about that many triangles. Returns false if `name` does not start with a shape and a colon. */
bool shape_make(const char *name, model *out);

#endif
