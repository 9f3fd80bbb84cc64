/* Runs the same tests on the CPU or, given the argument "cuda", on a GPU; and drives the probe pipeline.
 * With "ptx" the probe is as from another release, so the driver links it in place of its fused kernel. */
#ifndef TESTS_PIPELINE_RIG_H
#define TESTS_PIPELINE_RIG_H

#include "pipeline/shaders/probe.h"
#include "support/check.h"

#include <raykiln/shader_interface.h>
#include <string.h>

/* `ctx` is the one under test. */
extern rk_context *ctx, *cpu;

/* Returns the exit status, which says "skipped" if a GPU is wanted and there is none. `teardown`
 * runs after the last test. */
int run_pipeline_tests(int argc, char **argv, const struct CMUnitTest *tests, size_t count,
                       CMFixtureFunction teardown);
#define RUN_PIPELINE_TESTS(tests) \
    run_pipeline_tests(argc, argv, tests, sizeof(tests) / sizeof((tests)[0]), NULL)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

bool on_gpu(void);

/* A copy that shaders can reach. take_back copies it to `data` and releases it. */
void *lend(const void *data, size_t size);
void take_back(void *data, void *lent, size_t size);

/* A copy of a CPU's scene that `ctx` can trace. It closes the original. */
rk_scene *move_scene(rk_scene *scene);

/* Relative to the repository, or to PIPELINE_SOURCES if that is set. It lasts until the next call. */
const char *source_path(const char *name);

rk_buffer serialize(const rk_state_object *pipeline);

/* The stage has four columns, each with an instance whose id is 100 + its column, for rays along +z:
 *
 *   column  x from  mask  hit group  contents
 *   0       0       1     0          sheets: geometries 0 and 1 at z = 1 and 2; 2, opaque, at z = 3
 *   1       10      2     5          the same, twice the size and counterclockwise
 *   2       20      4     64         boxes 0 and 1, whose hits are at z = 1 and 3, and 5 and 7
 *   3       30      8     70         the same, forced opaque
 */
enum { SHEETS, BIG_SHEETS, BLOCKS, OPAQUE_BLOCKS, NOTHING };
rk_scene_desc stage_desc(void);

/* Record i has the local argument i. Hit groups are `sheet` below FIRST_BLOCK_RECORD, and then `block`. */
enum { RECORDS = 128, FIRST_BLOCK_RECORD = 64 };

typedef struct {
    _Alignas(RK_TABLE_ALIGNMENT) uint8_t identifier[RK_IDENTIFIER_SIZE];
    uint32_t tag;
} probe_record;

typedef struct {
    probe_record generator, misses[RECORDS], hit_groups[RECORDS], callables[RECORDS];
    rk_dispatch_desc dispatch; /* of one invocation */
    rk_context *ctx;
    const rk_state_object *pipeline;
    const rk_accel *root;
} probe;

rk_state_object *compile_probe(const char *define);

/* A copy of the shared one, which a test may change and must destroy. */
rk_state_object *copy_of_probe(void);

/* Fresh tables for a pipeline, or for one that all tests share if that is NULL; and the stage. The result
 * lasts until the next call. */
probe *new_probe(const rk_state_object *pipeline);
void set_record(const probe *p, probe_record *record, const char *name);

/* A ray from (0.25, 0.5, -1) within the column along (0, 0, 2). All masks see it and any hit accepts. */
probe_job job_in(uint32_t column);

/* A job and a log for each invocation. */
rk_status run_jobs(const probe *p, const probe_job *jobs, probe_log *logs);

/* One job. The log lasts until the next call. */
const probe_log *run_job(const probe *p, probe_job job);
rk_status try_job(const probe *p, probe_job job);

/* A letter for each event: Miss, Callable, Hit, Any hit, Intersection, Returned, coMmitted as '+', and '.'
 * for the end of an intersection shader. It lasts until the next call. */
const char *story_of(const probe_log *log);

/* The first event of a stage. */
const probe_event *event_of(const probe_log *log, uint32_t stage);

#endif
