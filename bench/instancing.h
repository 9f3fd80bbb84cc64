/* Instanced scenes made from flat ones. */
#ifndef BENCH_INSTANCING_H
#define BENCH_INSTANCING_H

#include "model.h"

/* What is seen from outside becomes a crowd of turned and scaled copies. What is seen from inside is cut into
 * parts, each in a frame of its own, and looks as it did. */
model instanced_version(const model *flat);

#endif
