/* Sends rays down every path that the library has, and compares each with brute force to the bit. */
#ifndef TESTS_TRACE_PATHS_H
#define TESTS_TRACE_PATHS_H

#include "support/oracle.h"

/* A context for each instruction set that this processor has; the last is the best. */
extern rk_context *contexts[MAX_ISAS];
extern uint32_t context_count;
#define BEST_CONTEXT contexts[context_count - 1]

int open_contexts(void **state);
int close_contexts(void **state);
#define RUN_WITH_CONTEXTS(tests) cmocka_run_group_tests(tests, open_contexts, close_contexts)

/* Closest hit, occlusion and all hits, on each instruction set: as one batch, which makes packets of any
 * bundles and a stream of the rest; shuffled, which makes a stream of all; ray by ray; and as inline queries.
 * Returns how many of the rays hit. */
size_t check_every_path(const test_world *world, const rk_ray *rays, size_t count,
                        const rk_trace_options *options);

/* Bundles of 64, then as many unrelated rays. Release them with free(). */
rk_ray *mixed_rays(random_source *random, const test_world *world, float reach, size_t count);

#endif
