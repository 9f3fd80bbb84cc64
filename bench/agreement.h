/* Tells real disagreements between two tracers from those that rounding and ties explain. */
#ifndef BENCH_AGREEMENT_H
#define BENCH_AGREEMENT_H

#include "model.h"

/* A miss has RK_NONE as its primitive. */
bool hits_agree(const model *m, const rk_ray *ray, const rk_hit *ours, const rk_hit *theirs);

#endif
