#include "trace/paths.h"

#include <math.h>

rk_context *contexts[MAX_ISAS];
uint32_t context_count;

int open_contexts(void **state)
{
    (void)state;
    FOR_EACH_ISA (isa) {
        if (rk_context_create(&(rk_context_desc){.isa = isa, .threads = isa}, &contexts[context_count++]) !=
            RK_OK)
            return -1;
    }
    print_message("instruction sets up to %s\n", rk_isa_name(rk_context_isa(BEST_CONTEXT)));
    return 0;
}

int close_contexts(void **state)
{
    (void)state;
    while (context_count)
        rk_context_destroy(contexts[--context_count]);
    return 0;
}

enum { ROOM = 5 };

typedef struct {
    rk_hit hits[ROOM];
    uint32_t total;
} answer;

/* A call over some of the rays, in another order. Its callbacks still see each ray's first index. */
typedef struct {
    const rk_trace_options *given;
    const size_t *order;
} reordered_call;

static rk_verdict reordered_filter(void *user, const rk_candidate *candidate)
{
    const reordered_call *call = user;
    rk_candidate renumbered = *candidate;
    renumbered.ray = call->order[candidate->ray];
    return call->given->filter(call->given->user, &renumbered);
}

static bool reordered_intersect(void *user, rk_candidate *candidate)
{
    const reordered_call *call = user;
    return call->given->intersect(call->given->user, candidate);
}

static void check_call(rk_context *ctx, const rk_accel *root, const rk_ray *all_rays, const answer *answers,
                       const size_t *order, size_t count, const rk_trace_options *given)
{
    rk_ray *rays = junk_memory(count * sizeof *rays);
    rk_ignore *ignore = junk_memory(count * sizeof *ignore);
    uint8_t *masks = junk_memory(count), *occluded = junk_memory(count);
    rk_hit *closest = junk_memory(count * sizeof *closest), *all = junk_memory(count * ROOM * sizeof *all);
    uint32_t *totals = junk_memory(count * sizeof *totals);
    for (size_t i = 0; i < count; i++) {
        rays[i] = all_rays[order[i]];
        masks[i] = given->masks ? given->masks[order[i]] : 0;
        ignore[i] = given->ignore ? given->ignore[order[i]] : (rk_ignore){0};
    }
    reordered_call call = {given, order};
    rk_trace_options options = {.flags = given->flags,
                                .mask = given->mask,
                                .masks = given->masks ? masks : NULL,
                                .ignore = given->ignore ? ignore : NULL,
                                .filter = given->filter ? reordered_filter : NULL,
                                .intersect = given->intersect ? reordered_intersect : NULL,
                                .user = &call};
    bool plain =
        !(given->flags || given->mask || given->masks || given->ignore || given->filter || given->intersect);
    CHECK_OK(rk_trace_closest(ctx, root, rays, closest, count, plain ? NULL : &options));
    CHECK_OK(rk_trace_occluded(ctx, root, rays, occluded, count, plain ? NULL : &options));
    CHECK_OK(rk_trace_all(ctx, root, rays, all, totals, count, ROOM, &options));
    for (size_t i = 0; i < count; i++) {
        const answer *expected = &answers[order[i]];
        check_same_hit(&closest[i], &expected->hits[0], order[i]);
        assert_int_equal(occluded[i], expected->total > 0);
        assert_int_equal(totals[i], expected->total);
        for (size_t k = 0; k < ROOM; k++)
            check_same_hit(&all[i * ROOM + k], &expected->hits[k], order[i]);
    }
    void *arrays[] = {rays, ignore, masks, occluded, closest, all, totals};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
}

static rk_hit closest_by_query(rk_context *ctx, const rk_accel *root, const rk_ray *ray, size_t index,
                               const rk_trace_options *options)
{
    rk_query query;
    uint32_t mask = options->masks ? options->masks[index] : options->mask ? options->mask : 0xFF, committed;
    CHECK_OK(rk_query_start(ctx, &query, root, ray, options->flags & ~RK_RAY_SKIP_CLOSEST_HIT, mask));
    rk_query_hit at;
    while (rk_query_proceed(&query)) {
        CHECK_OK(rk_query_candidate(&query, &at));
        rk_candidate candidate = {index,          at.hit,       at.front_facing ? RK_HIT_FRONT : RK_HIT_BACK,
                                  at.instance_id, at.hit_group, at.object_ray};
        if (at.type == RK_CANDIDATE_TRIANGLE &&
            (!options->filter || options->filter(options->user, &candidate) == RK_ACCEPT))
            CHECK_OK(rk_query_commit_triangle(&query));
    }
    CHECK_OK(rk_query_status(&query, &committed, NULL));
    if (committed == RK_COMMITTED_NOTHING)
        return (rk_hit){INFINITY, 0, 0, RK_NONE, RK_NONE, RK_NONE};
    CHECK_OK(rk_query_committed(&query, &at));
    return at.hit;
}

size_t check_every_path(const test_world *world, const rk_ray *rays, size_t count,
                        const rk_trace_options *options)
{
    rk_trace_options given = options ? *options : (rk_trace_options){0};
    answer *answers = junk_memory(count * sizeof *answers);
    size_t *order = junk_memory(count * sizeof *order), *shuffled = junk_memory(count * sizeof *shuffled),
           hit_count = 0;
    random_source random = {count};
    for (size_t i = 0; i < count; i++) {
        answers[i].total = hits_without_tree(world, &rays[i], i, &given, answers[i].hits, ROOM);
        hit_count += answers[i].total > 0;
        size_t other = random_below(&random, (uint32_t)i + 1);
        order[i] = i;
        shuffled[i] = shuffled[other];
        shuffled[other] = i;
    }
    for (uint32_t c = 0; c < context_count; c++) {
        check_call(contexts[c], world->tlas, rays, answers, order, count, &given);
        check_call(contexts[c], world->tlas, rays, answers, shuffled, count, &given);
        /* A call's first bundle is always tried as a packet. */
        for (size_t i = 0; i + 64 <= count / 2; i += 64)
            check_call(contexts[c], world->tlas, rays, answers, order + i, i % 3 ? 64 : 16 + i / 64 * 7 % 48,
                       &given);
        for (size_t i = 0; i < count; i += 4)
            check_call(contexts[c], world->tlas, rays, answers, order + i, count - i < 4 ? count - i : 4,
                       &given);
        /* A lone ray is searched in another way if it repeats the last, as check_call's occlusion test does.
         */
        for (size_t i = 0; i < count; i++) {
            check_call(contexts[c], world->tlas, rays, answers, order + i, 1, &given);
            if (i % 2)
                check_call(contexts[c], world->tlas, rays, answers, order + i, 1, &given);
        }
        for (size_t i = 0; i < count && !given.ignore && !given.intersect; i++) {
            rk_hit hit = closest_by_query(contexts[c], world->tlas, &rays[i], i, &given);
            check_same_hit(&hit, &answers[i].hits[0], i);
        }
    }
    free(answers);
    free(order);
    free(shuffled);
    return hit_count;
}

rk_ray *mixed_rays(random_source *random, const test_world *world, float reach, size_t count)
{
    rk_ray *rays = junk_memory(count * sizeof *rays);
    size_t i = 0;
    for (; i + 64 <= count / 2; i += 64)
        random_bundle(random, world, reach, rays + i);
    for (; i < count; i++)
        rays[i] = random_ray(random, world, reach);
    return rays;
}
