/* What every part of a benchmark needs: ending on a failure, memory, and seeded random numbers. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <raykiln.h>
#include <stdlib.h>

#include "base/compiler.h"

/* Prints the message and exits with status 1. */
_Noreturn __attribute__((format(printf, 1, 2))) void die(const char *format, ...);

/* Dies with the library's message unless the status is RK_OK. */
void must(rk_status status);

/* Aligned to RK_ALIGNMENT, and zeroed so that no timing pays for its first page faults. Use free(). */
void *allocate(size_t count, size_t size);
#define NEW(type, count) ((type *)allocate(count, sizeof(type)))

/* Dies if the processor lacks `isa`. */
rk_context *new_context(uint32_t threads, rk_isa isa);

/* From 0 up to 1. `state` starts as any seed. */
double random_fraction(uint64_t *state);

#endif
