#include "compare.h"
#include "query_script.h"

static query_result query_on_cpu(const rk_accel *root, const rk_ray *ray, uint32_t flags, uint32_t mask)
{
    rk_query query;
    rk_query_hit hit;
    query_result result = {.start_status = rk_query_start(cpu, &query, root, ray, flags, mask)};
    while (rk_query_proceed(&query)) {
        CHECK_OK(rk_query_candidate(&query, &hit));
        if (hit.type == RK_CANDIDATE_BOX)
            rk_query_commit_procedural(&query, hit_in_box(&hit));
        else if (accepts_triangle(&hit))
            CHECK_OK(rk_query_commit_triangle(&query));
    }
    if (rk_query_committed(&query, &hit) == RK_OK)
        note_committed(&hit, &result);
    result.report_status = rk_query_status(&query, &result.reported_type, &result.reported_t);

    rk_query_start(cpu, &query, root, ray, RK_RAY_FORCE_NON_OPAQUE | RK_RAY_SKIP_PROCEDURAL, mask);
    result.had_candidate = rk_query_proceed(&query);
    result.abort_status = rk_query_abort(&query);
    result.proceeded_after_abort = rk_query_proceed(&query);
    CHECK(!result.proceeded_after_abort);
    return result;
}

static query_script script_in(void *(*memory)(size_t), uint32_t count, uint32_t flags, uint32_t mask)
{
    return (query_script){.count = count,
                          .flags = flags,
                          .mask = mask,
                          .closest = memory(count * sizeof(rk_hit)),
                          .occluded = memory(count),
                          .queries = memory(count * sizeof(query_result)),
                          .triangle_candidates = memory(count * sizeof(uint32_t))};
}

/* The last ray is bad. */
static void follow_on_cpu(const rk_accel *root, const rk_ray *rays, const query_script *script)
{
    uint32_t count = script->count, kinds_seen = 0;
    rk_trace_options options = {.flags = script->flags, .mask = script->mask};
    CHECK_FAILS(rk_trace_closest(cpu, root, rays, script->closest, count, &options), RK_BAD_RAY, "");
    CHECK_FAILS(rk_trace_occluded(cpu, root, rays, script->occluded, count, &options), RK_BAD_RAY, "");
    options.flags = 0;
    CHECK_OK(rk_trace_all(cpu, root, rays, NULL, script->triangle_candidates, count - 1, 0, &options));
    script->triangle_candidates[count - 1] = 0;
    for (uint32_t i = 0; i < count; i++) {
        script->queries[i] = query_on_cpu(root, &rays[i], script->flags, script->mask);
        kinds_seen |= 1u << script->queries[i].committed_type;
    }
    CHECK(kinds_seen == 7);
}

TEST(det4_a_users_kernel_gets_the_cpus_hits_and_candidates)
{
    const uint32_t flags[] = {0, RK_RAY_CULL_BACK | RK_RAY_FORCE_NON_OPAQUE}, masks[] = {0xFF, 0x5A};
    const uint32_t count = sized(1024, 32768);
    random_source random = {21};
    test_world world = random_world(&random, 60, sized(300, 3000));
    build_world(cpu, &world, RK_BUILD_PREFER_FAST_TRACE);
    rk_ray *rays = mixed_rays(&random, &world, 4, count);
    rays[count - 1].tmin = -1;
    for (int i = 0; i < 2; i++) {
        query_script expected = script_in(host_memory, count, flags[i], masks[i]);
        query_script got = script_in(device_memory, count, flags[i], masks[i]);
        got.root = upload_world(&world).tlas;
        got.rays = to_device(rays, count * sizeof *rays);
        run_test_kernel("query_script", count, &got);
        follow_on_cpu(world.tlas, rays, &expected);
        check_same(got.closest, expected.closest, count, sizeof(rk_hit), "closest");
        check_same(got.occluded, expected.occluded, count, 1, "occluded");
        check_same(got.queries, expected.queries, count, sizeof(query_result), "queries");
        check_same(got.triangle_candidates, expected.triangle_candidates, count, 4, "triangle_candidates");
    }
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(det4_a_users_kernel_gets_the_cpus_hits_and_candidates),
    };
    return RUN_GPU_TESTS(tests);
}
