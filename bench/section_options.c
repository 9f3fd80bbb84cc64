/* The other ways to ask about a ray. Embree does with a filter what it has no call for. Where it would need
 * work around its call, it is spared that: it gets float32 rays in the world, and gives its plain hit. */
#include "sections.h"
#include "trial.h"

enum { MAX_HITS = 8 };

/* Stands in for an alpha test. It reads only the index, so that both libraries get the same answers. */
static bool is_transparent(uint32_t primitive)
{
    return primitive * 0x9E3779B1u >> 31;
}

static rk_verdict our_alpha_test(__attribute__((unused)) void *user, const rk_candidate *candidate)
{
    return is_transparent(candidate->hit.primitive) ? RK_IGNORE : RK_ACCEPT;
}

typedef struct RTCFilterFunctionNArguments filter_call;

/* Lane i of a field of RTCRay or RTCHit. */
#define LANE(type, call, packet, field, i) \
    ((const type *)(call)->packet)[(field) / sizeof(type) * (call)->N + (i)]
#define OF_RAY(type, call, field, i) LANE(type, call, ray, offsetof(struct RTCRay, field), i)
#define OF_HIT(type, call, field, i) LANE(type, call, hit, offsetof(struct RTCHit, field), i)

static void embree_alpha_test(const filter_call *call)
{
    for (unsigned i = 0; i < call->N; i++)
        call->valid[i] &= is_transparent(OF_HIT(uint32_t, call, primID, i)) ? 0 : -1;
}

static rk_hit embree_candidate(const filter_call *call, unsigned i)
{
    return (rk_hit){OF_RAY(float, call, tfar, i),      OF_HIT(float, call, u, i),
                    OF_HIT(float, call, v, i),         OF_HIT(uint32_t, call, primID, i),
                    OF_HIT(uint32_t, call, geomID, i), OF_HIT(uint32_t, call, instID, i)};
}

/* Filters cost Embree a flag on its scenes. */
static session begin_filtering(session *s)
{
    session filtering = session_begin(s->benchmark, s->subject, rk_context_threads(s->ctx), s->options->isa);
    filtering.embree_flags = RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS;
    return filtering;
}

void measure_filtered(session *s)
{
    session filtering = begin_filtering(s);
    rk_trace_options asked = {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = our_alpha_test};
    trial_fill_row(&filtering, session_row(s, "Filtered batches", RAY_RATE),
                   (trial){.options = &asked, .filter.judge = embree_alpha_test}, ALL_RAY_KINDS);
    session_end(&filtering);
}

typedef struct {
    rk_hit *hits;
    uint32_t *totals;
    size_t count;
    uint64_t sum; /* of the totals of the last pass */
} hit_lists;

static hit_lists new_hit_lists(size_t count)
{
    return (hit_lists){NEW(rk_hit, MAX_HITS * count), NEW(uint32_t, count), count, 0};
}

static void sum_and_clear(void *user)
{
    hit_lists *lists = user;
    lists->sum = 0;
    for (size_t i = 0; i < lists->count; i++)
        lists->sum += lists->totals[i];
    memset(lists->totals, 0, lists->count * sizeof *lists->totals);
}

static rk_status our_all_hits(const our_trace *t, size_t first, size_t count)
{
    const hit_lists *lists = t->trial->user;
    return rk_trace_all(t->ctx, t->root, t->set->rays + first, lists->hits + MAX_HITS * first,
                        lists->totals + first, count, MAX_HITS, NULL);
}

static void embree_keep_hit(const filter_call *call)
{
    const hit_lists *lists = ((const embree_context *)call->context)->user;
    for (unsigned i = 0; i < call->N; i++) {
        if (!call->valid[i])
            continue;
        call->valid[i] = 0;
        size_t ray = OF_RAY(uint32_t, call, id, i);
        rk_hit hit = embree_candidate(call, i), *list = lists->hits + MAX_HITS * ray;
        uint32_t place = RK_MIN(lists->totals[ray], MAX_HITS);
        lists->totals[ray]++;
        for (; place > 0 && list[place - 1].t > hit.t; place--)
            if (place < MAX_HITS)
                list[place] = list[place - 1];
        if (place < MAX_HITS)
            list[place] = hit;
    }
}

/* Embree's high quality splits triangles, and would report them twice. Rays through edges may count
 * differently, so the sums need only be near. */
static comparison measure_all_hits(session *s, ray_kind kind)
{
    size_t count = subject_rays(s->subject, kind)->count;
    hit_lists ours = new_hit_lists(count), theirs = new_hit_lists(count);
    trial all = {.embree_levels = 1u << RTC_BUILD_QUALITY_MEDIUM,
                 .call = our_all_hits,
                 .filter = {embree_keep_hit, sum_and_clear, &theirs},
                 .user = &ours,
                 .unchecked = true};
    comparison rate = trial_run(s, &all, kind);
    sum_and_clear(&ours);
    uint64_t difference = RK_MAX(ours.sum, theirs.sum) - RK_MIN(ours.sum, theirs.sum);
    if (s->device && difference > ours.sum / 100 + MAX_HITS)
        s->benchmark->wrong_hits += difference;
    void *held[] = {ours.hits, ours.totals, theirs.hits, theirs.totals};
    for (size_t i = 0; i < RK_COUNT_OF(held); i++)
        free(held[i]);
    return rate;
}

static void embree_ignore(const filter_call *call)
{
    const embree_context *context = (const embree_context *)call->context;
    for (unsigned i = 0; i < call->N; i++) {
        const rk_ignore *ignored = (const rk_ignore *)context->user + OF_RAY(uint32_t, call, id, i);
        if (!call->valid[i] || OF_HIT(uint32_t, call, primID, i) != ignored->primitive)
            continue;
        rk_hit hit = embree_candidate(call, i);
        embree_translate_hit(context->scene, &hit);
        call->valid[i] = hit.geometry == ignored->geometry && hit.instance == ignored->instance ? 0 : -1;
    }
}

/* Each ray passes through the first triangle that it meets. */
static comparison measure_ignoring(session *s, ray_kind kind)
{
    const ray_set *set = subject_rays(s->subject, kind);
    rk_hit *first = NEW(rk_hit, set->count);
    rk_ignore *ignored = NEW(rk_ignore, set->count);
    must(rk_trace_closest(s->ctx, subject_root(s->subject), set->rays, first, set->count, NULL));
    for (size_t i = 0; i < set->count; i++)
        ignored[i] = (rk_ignore){first[i].primitive, first[i].geometry, first[i].instance};
    trial ignoring = {.options = &(rk_trace_options){.ignore = ignored},
                      .filter = {.judge = embree_ignore, .user = ignored}};
    comparison rate = trial_run(s, &ignoring, kind);
    free(first);
    free(ignored);
    return rate;
}

static rk_status our_query(const our_trace *t, size_t ray, __attribute__((unused)) size_t count)
{
    rk_query query;
    rk_query_hit found;
    uint32_t committed;
    must(rk_query_start(t->ctx, &query, t->root, t->set->rays + ray, RK_RAY_FORCE_OPAQUE, 0xFF));
    rk_query_proceed(&query);
    must(rk_query_status(&query, &committed, NULL));
    found.hit = (rk_hit){INFINITY, 0, 0, RK_NONE, RK_NONE, RK_NONE};
    rk_status status = committed ? rk_query_committed(&query, &found) : RK_OK;
    t->hits[ray] = found.hit;
    return status;
}

static comparison measure_queries(session *s, ray_kind kind)
{
    return trial_run(s, &(trial){.batch = 1, .call = our_query}, kind);
}

static rk_status our_wide_rays(const our_trace *t, size_t first, size_t count)
{
    const rk_ray64 *rays = t->trial->user;
    return rk_trace_closest64(t->ctx, t->root, rays + first, t->hits + first, count, NULL);
}

static comparison measure_wide_rays(session *s, ray_kind kind)
{
    const ray_set *set = subject_rays(s->subject, kind);
    size_t numbers = set->count * sizeof(rk_ray) / sizeof(float);
    double *wide = NEW(double, numbers);
    for (size_t i = 0; i < numbers; i++)
        wide[i] = ((const float *)set->rays)[i];
    comparison rate = trial_run(s, &(trial){.call = our_wide_rays, .user = wide}, kind);
    free(wide);
    return rate;
}

static comparison measure_outputs(session *s, ray_kind kind)
{
    size_t count = subject_rays(s->subject, kind)->count;
    float *triples = NEW(float, 6 * count);
    rk_trace_options asked = {.outputs = {.positions = triples, .normals = triples + 3 * count}};
    comparison rate = trial_run(s, &(trial){.options = &asked}, kind);
    free(triples);
    return rate;
}

static comparison measure_pose(session *s, ray_kind kind)
{
    static const rk_pose unmoved = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    rk_trace_options asked = {.group_size = subject_rays(s->subject, kind)->count, .poses = &unmoved};
    return trial_run(s, &(trial){.options = &asked}, kind);
}

static void measure_options_on(session *s, session *filtering, ray_kind kind, const char *title)
{
    if (!is_chosen(s->options->ray_kinds, kind))
        return;
    uint64_t wrong_before = s->benchmark->wrong_hits;
    table *t = session_row(s, title, RAY_RATE);
    table_add(t, "all hits", measure_all_hits(filtering, kind));
    table_add(t, "one ignored", measure_ignoring(filtering, kind));
    table_add(t, "normal and position", measure_outputs(s, kind));
    table_add(t, "float64", measure_wide_rays(s, kind));
    table_add(t, "from a pose", measure_pose(s, kind));
    table_add(t, "inline query", measure_queries(s, kind));
    if (s->device)
        table_add_count(t, "wrong", s->benchmark->wrong_hits - wrong_before);
}

void measure_options(session *s)
{
    session filtering = begin_filtering(s);
    measure_options_on(s, &filtering, RAYS_PRIMARY, "Options on primary rays");
    measure_options_on(s, &filtering, RAYS_INCOHERENT, "Options on incoherent rays");
    session_end(&filtering);
}
