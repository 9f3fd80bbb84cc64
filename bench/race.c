#include "race.h"

#include <sys/resource.h>
#include <time.h>

/* A way that is this much slower than another of the rival's in each of the first repeats stops running. */
static const double HOPELESS_RATIO = 1.4;
enum { QUALIFYING_REPEATS = 2 };

/* A race ends early once it has had the time for its repeats, or for long jobs after the qualifying ones. */
static const double SECONDS_FOR_A_REPEAT = 0.12, LONG_RACE_SECONDS = 1.5;

static bool has_run_enough(const race *r, uint32_t repeats, double spent)
{
    double allowed = SECONDS_FOR_A_REPEAT * r->repeats;
    return repeats == r->repeats || (repeats > QUALIFYING_REPEATS && spent > allowed) ||
           (repeats == QUALIFYING_REPEATS && spent > fmax(allowed, LONG_RACE_SECONDS));
}

void race_enter(race *r, contender c)
{
    if (r->count == MAX_CONTENDERS)
        die("a race has room for %d contenders", MAX_CONTENDERS);
    r->contenders[r->count++] = c;
}

static double seconds_of_children(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

double contender_seconds(const contender *c, uint32_t threads)
{
    clockid_t clock = threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    struct timespec start, end;
    double children_before = seconds_of_children();
    clock_gettime(clock, &start);
    c->run(c->state);
    clock_gettime(clock, &end);
    double children = threads == 1 ? seconds_of_children() - children_before : 0;
    if (c->tidy)
        c->tidy(c->state);
    return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec) + children;
}

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double median(const double *values, uint32_t count)
{
    double sorted[MAX_REPEATS];
    memcpy(sorted, values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, by_value);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

static bool is_hopeless(double seconds[][MAX_REPEATS], size_t count, size_t way)
{
    for (size_t other = 1; other < count; other++) {
        int losses = 0;
        for (int repeat = 0; repeat < QUALIFYING_REPEATS; repeat++)
            losses += seconds[way][repeat] > HOPELESS_RATIO * seconds[other][repeat];
        if (losses == QUALIFYING_REPEATS)
            return true;
    }
    return false;
}

comparison race_run(const race *r)
{
    double seconds[MAX_CONTENDERS][MAX_REPEATS] = {{0}};
    double spent = 0;
    uint32_t repeats = 0;
    for (; !has_run_enough(r, repeats, spent); repeats++) {
        for (size_t way = 0; way < r->count; way++) {
            bool stopped = way > 0 && repeats >= QUALIFYING_REPEATS && is_hopeless(seconds, r->count, way);
            seconds[way][repeats] = stopped ? INFINITY : contender_seconds(&r->contenders[way], r->threads);
            spent += stopped ? 0 : seconds[way][repeats];
        }
    }

    comparison result = {.ours = median(seconds[0], repeats)};
    for (size_t way = 1; way < r->count; way++) {
        double theirs = median(seconds[way], repeats);
        if (way > 1 && theirs >= result.theirs)
            continue;
        double ratios[MAX_REPEATS];
        for (uint32_t repeat = 0; repeat < repeats; repeat++)
            ratios[repeat] = seconds[way][repeat] / seconds[0][repeat];
        result.theirs = theirs;
        result.ratio = median(ratios, repeats);
    }
    return result;
}

comparison as_rate(comparison seconds, double amount)
{
    return (comparison){amount / seconds.ours, seconds.ratio > 0 ? amount / seconds.theirs : 0,
                        seconds.ratio};
}
