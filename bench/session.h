/* Both libraries, set to one thread count and instruction set, and at work on one subject. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "embree.h"
#include "options.h"
#include "report.h"
#include "subject.h"

/* What each of our qualities is timed against. */
extern const enum RTCBuildQuality embree_qualities[QUALITIES];

/* What a whole run shares. */
typedef struct {
    options options;
    report report;
    uint64_t wrong_hits;
} benchmark;

typedef struct {
    benchmark *benchmark;
    const options *options;
    subject *subject;
    const char *series; /* starts the titles of its tables */
    rk_context *ctx;
    RTCDevice device; /* NULL when Embree is left out */
    enum RTCSceneFlags embree_flags;
    embree_scene embree_scenes[RTC_BUILD_QUALITY_HIGH + 1];
} session;

session session_begin(benchmark *b, subject *s, uint32_t threads, rk_isa isa);
void session_end(session *s);

/* Built on first use. */
const embree_scene *session_embree_scene(session *s, enum RTCBuildQuality level);

/* A race that has only our contender so far. */
race session_race(const session *s, contender ours);

/* Starts the subject's row in a table whose title also gives the threads and instruction set. */
table *session_row(session *s, const char *title, const char *unit);
table *session_named_row(session *s, const char *name, const char *title, const char *unit);

/* Adds a column for each chosen quality of build. */
void session_add_qualities(session *s, table *t, comparison (*measure)(session *, quality));

#endif
