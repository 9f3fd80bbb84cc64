#include "embree_trace.h"

#include "base/float_mode.h"
#include "base/tasks.h"

#ifdef __x86_64__
enum { FLUSH_DENORMALS = 0x8040 };
#else
enum { FLUSH_DENORMALS = 1 << 24 };
#endif

enum { RAY_FIELDS = sizeof(rk_ray) / sizeof(float), SMALL_TASK = 256, LARGE_TASK = 1024 };
enum { WIDTHS = 4, MAX_WAYS = 3 * 2 * WIDTHS, HEATS = 2, TASKS_IN_A_HEAT = 32, FINALISTS = 3 };

static const uint32_t widths[WIDTHS] = {1, 4, 8, 16};
static const double FINALIST_MARGIN = 1.15;

typedef struct {
    const embree_task *task;
    const embree_scene *scene;
    uint32_t width;
    enum RTCRayQueryFlags flags;
    const float *rays; /* groups of `width`, with each field's values together */
    rk_hit *answers;
    double heat_seconds;
} way;

static float *transpose(const ray_set *set, uint32_t width)
{
    const float *from = (const float *)set->rays;
    float *to = NEW(float, RAY_FIELDS * set->count);
    for (size_t first = 0; first < set->count; first += width)
        for (size_t lane = 0; lane < width; lane++)
            for (size_t field = 0; field < RAY_FIELDS; field++)
                to[first * RAY_FIELDS + field * width + lane] = from[(first + lane) * RAY_FIELDS + field];
    return to;
}

RK_INLINE void intersect(RTCScene scene, const int *valid, void *packet,
                         struct RTCIntersectArguments *arguments, size_t width)
{
    if (width == 1)
        rtcIntersect1(scene, packet, arguments);
    else if (width == 4)
        rtcIntersect4(valid, scene, packet, arguments);
    else if (width == 8)
        rtcIntersect8(valid, scene, packet, arguments);
    else
        rtcIntersect16(valid, scene, packet, arguments);
}

RK_INLINE void occluded(RTCScene scene, const int *valid, void *packet,
                        struct RTCOccludedArguments *arguments, size_t width)
{
    if (width == 1)
        rtcOccluded1(scene, packet, arguments);
    else if (width == 4)
        rtcOccluded4(valid, scene, packet, arguments);
    else if (width == 8)
        rtcOccluded8(valid, scene, packet, arguments);
    else
        rtcOccluded16(valid, scene, packet, arguments);
}

/* Inlined for each width, so that its copies are a few vector moves. */
RK_INLINE void trace_packets(const way *w, size_t begin, size_t end, size_t width)
{
    RTCFilterFunctionN judge = w->task->filter.judge;
    embree_context context = {.scene = w->scene, .user = w->task->filter.user};
    rtcInitRayQueryContext(&context.base);
    enum RTCRayQueryFlags flags = w->flags | (judge ? RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER : 0);
    struct RTCIntersectArguments closest = {
        .flags = flags, .feature_mask = RTC_FEATURE_FLAG_ALL, .context = &context.base, .filter = judge};
    struct RTCOccludedArguments any = {
        .flags = flags, .feature_mask = RTC_FEATURE_FLAG_ALL, .context = &context.base, .filter = judge};

    size_t field_size = width * sizeof(float);
    _Alignas(64) int valid[16];
    _Alignas(64) float packet[sizeof(struct RTCRayHit16) / sizeof(float)] = {0};
    memset(valid, 0xFF, sizeof valid);
    memset(packet + EMBREE_FIELD(ray.mask) * width, 0xFF, field_size);

    for (size_t i = begin; i < end; i += width) {
        const float *rays = w->rays + i * RAY_FIELDS;
        float *tfar = packet + EMBREE_FIELD(ray.tfar) * width;
        memcpy(packet, rays, (RAY_FIELDS - 1) * field_size);
        memcpy(tfar, rays + (RAY_FIELDS - 1) * width, field_size);
        for (size_t lane = 0; judge && lane < width; lane++)
            memcpy(packet + EMBREE_FIELD(ray.id) * width + lane, &(uint32_t){i + lane}, sizeof(uint32_t));
        if (w->task->set->occlusion) {
            occluded(w->scene->root, valid, packet, &any, width);
            memcpy((float *)w->answers + i, tfar, field_size);
        } else {
            memset(packet + EMBREE_FIELD(hit.geomID) * width, 0xFF, field_size);
            intersect(w->scene->root, valid, packet, &closest, width);
            /* u, v, primID, geomID and instID follow each other, as in rk_hit. */
            float *answers = (float *)(w->answers + i);
            memcpy(answers, tfar, field_size);
            memcpy(answers + width, packet + EMBREE_FIELD(hit.u) * width, 5 * field_size);
        }
    }
}

static void trace_range(const way *w, size_t begin, size_t end)
{
    rk_write_float_mode(RK_IEEE_MODE | FLUSH_DENORMALS); /* as Embree's manual advises */
    if (w->width == 1)
        trace_packets(w, begin, end, 1);
    else if (w->width == 4)
        trace_packets(w, begin, end, 4);
    else if (w->width == 8)
        trace_packets(w, begin, end, 8);
    else
        trace_packets(w, begin, end, 16);
    rk_write_float_mode(RK_IEEE_MODE);
}

typedef struct {
    const way *way;
    size_t begin, end, task_size;
} shared_range;

static rk_status trace_task(void *argument, size_t task, __attribute__((unused)) uint32_t worker)
{
    const shared_range *range = argument;
    size_t begin = range->begin + task * range->task_size;
    trace_range(range->way, begin, RK_MIN(begin + range->task_size, range->end));
    return RK_OK;
}

static void run_alone(void *state)
{
    const way *w = state;
    trace_range(w, 0, w->task->set->count);
}

static void run_on_threads(void *state)
{
    const way *w = state;
    rk_context *ctx = w->task->ctx;
    size_t count = w->task->set->count, batch = w->task->batch ? w->task->batch : count;
    size_t task_size = batch / rk_context_threads(ctx) < 4 * LARGE_TASK ? SMALL_TASK : LARGE_TASK;
    for (size_t begin = 0; begin < count; begin += batch) {
        shared_range range = {w, begin, RK_MIN(begin + batch, count), task_size};
        rk_loop loop = {.count = rk_divide_up(range.end - begin, task_size)};
        must(rk_parallel_for(ctx, loop, trace_task, &range));
    }
}

static void run_heat(void *state)
{
    const way *w = state;
    size_t count = w->task->set->count;
    /* An odd number of tasks apart, so that they do not line up in one column of the image. */
    size_t step = SMALL_TASK * (count / (TASKS_IN_A_HEAT * SMALL_TASK) | 1);
    for (size_t begin = 0; begin < count; begin += step)
        trace_range(w, begin, RK_MIN(begin + SMALL_TASK, count));
}

static void tidy(void *state)
{
    const embree_filter *filter = &((const way *)state)->task->filter;
    if (filter->tidy)
        filter->tidy(filter->user);
}

static int by_heat(const void *a, const void *b)
{
    double left = ((const way *)a)->heat_seconds, right = ((const way *)b)->heat_seconds;
    return (left > right) - (left < right);
}

/* Sorts the ways, and returns how many go on. */
static size_t hold_heats(way *ways, size_t count)
{
    for (int heat = 0; heat < HEATS; heat++)
        for (way *w = ways; w < ways + count; w++)
            w->heat_seconds = fmin(w->heat_seconds, contender_seconds(&(contender){run_heat, tidy, w}, 1));
    qsort(ways, count, sizeof *ways, by_heat);
    size_t finalists = RK_MIN(count, FINALISTS);
    while (ways[finalists - 1].heat_seconds > FINALIST_MARGIN * ways[0].heat_seconds)
        finalists--;
    return finalists;
}

comparison embree_race(race r, const embree_task *task)
{
    rk_hit *answers = NEW(rk_hit, task->set->count);
    float *layouts[WIDTHS] = {0};
    way ways[MAX_WAYS];
    size_t count = 0;
    for (size_t i = 0; i < WIDTHS && (task->widest == 0 || widths[i] <= task->widest); i++) {
        layouts[i] = transpose(task->set, widths[i]);
        for (size_t scene = 0; scene < task->scene_count; scene++)
            for (int coherent = 0; coherent <= (widths[i] > 1 && task->set->coherent); coherent++)
                ways[count++] = (way){.task = task,
                                      .scene = task->scenes[scene],
                                      .width = widths[i],
                                      .flags = coherent ? RTC_RAY_QUERY_FLAG_COHERENT : 0,
                                      .rays = layouts[i],
                                      .answers = answers,
                                      .heat_seconds = INFINITY};
    }
    count = hold_heats(ways, count);
    bool worth_sharing = r.threads > 1 && (task->batch == 0 || task->batch > SMALL_TASK);
    for (way *w = ways; w < ways + count; w++) {
        if (worth_sharing)
            race_enter(&r, (contender){run_on_threads, tidy, w});
        if (!worth_sharing || task->batch > 0)
            race_enter(&r, (contender){run_alone, tidy, w});
    }
    comparison seconds = race_run(&r);
    for (size_t i = 0; i < WIDTHS; i++)
        free(layouts[i]);
    free(answers);
    return seconds;
}

rk_hit *embree_closest_hits(rk_context *ctx, const embree_scene *scene, const ray_set *set,
                            embree_filter filter)
{
    embree_task task = {
        .ctx = ctx, .set = &(ray_set){.rays = set->rays, .count = set->count}, .filter = filter};
    rk_hit *hits = NEW(rk_hit, set->count);
    run_on_threads(
        &(way){.task = &task, .scene = scene, .width = 1, .rays = (const float *)set->rays, .answers = hits});
    for (size_t i = 0; i < set->count; i++)
        embree_translate_hit(scene, &hits[i]);
    return hits;
}
