/* Times our way of doing a job against a rival's ways, in interleaved repeats. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "support.h"

enum { MAX_REPEATS = 99, MAX_CONTENDERS = 8 };

typedef struct {
    void (*run)(void *state);
    void (*tidy)(void *state); /* if not NULL, follows each run and is not timed */
    void *state;
} contender;

typedef struct {
    uint32_t repeats;
    uint32_t threads; /* one is timed by its and its children's processor time, which other programs disturb
                         less */
    size_t count;
    contender contenders[MAX_CONTENDERS]; /* ours, then the rival's */
} race;

/* `theirs` and `ratio` are 0 without a rival. A ratio above 1 is in our favour. */
typedef struct {
    double ours, theirs, ratio;
} comparison;

void race_enter(race *r, contender c);

/* One run, by the clock that a race on `threads` uses. */
double contender_seconds(const contender *c, uint32_t threads);

/* Median seconds, ours and those of the rival's best way. The ratio is the median of each repeat's own,
 * which cancels slow drifts of the machine. A slow race ends after fewer repeats. */
comparison race_run(const race *r);

/* Of up to MAX_REPEATS values. */
double median(const double *values, uint32_t count);

/* Turns seconds into `amount` a second. */
comparison as_rate(comparison seconds, double amount);

#endif
