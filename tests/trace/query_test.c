/* The QRY rules. Every check_every_path also compares queries' hits with brute force. */
#include "trace/fixtures.h"

static void start(rk_query *query, const test_world *world, uint32_t flags)
{
    CHECK_OK(rk_query_start(BEST_CONTEXT, query, world->tlas, &DOWNWARD_RAY, flags, 0xFF));
}

static void check_committed(const rk_query *query, uint32_t expected, float expected_t)
{
    uint32_t committed;
    float t;
    CHECK_OK(rk_query_status(query, &committed, &t));
    CHECK(committed == expected && t == expected_t);
}

static test_world world_of_a_box(void)
{
    test_mesh mesh = blank_mesh(2);
    mesh.is_boxes = true;
    set_triangle(&mesh, 0, (float[9]){7, 7, 7, 8, 8, 8});
    set_triangle(&mesh, 1, (float[9]){0, 0, 0, 2, 2, 2});
    return built_world(mesh, 0);
}

TEST(qry1_qry5_starting_traverses_nothing_and_is_allowed_in_any_state)
{
    test_world world = built_world(sheets(3, 0, 1), 0);
    rk_query query;
    for (int steps = 0; steps < 5; steps++) {
        start(&query, &world, RK_RAY_FORCE_NON_OPAQUE);
        check_committed(&query, RK_COMMITTED_NOTHING, INFINITY);
        for (int i = 0; i < steps; i++)
            CHECK(rk_query_proceed(&query) == (i < 3));
    }
    CHECK_FAILS(rk_query_start(BEST_CONTEXT, &query, world.tlas, &DOWNWARD_RAY, 8, 0xFF), RK_BAD_FLAGS,
                "closest-hit");
    CHECK_FAILS(rk_query_start(BEST_CONTEXT, &query, world.tlas, &DOWNWARD_RAY, 3, 0xFF), RK_BAD_FLAGS,
                "0x3");
    CHECK_FAILS(rk_query_start(BEST_CONTEXT, &query, world.tlas, &(rk_ray){0}, 0, 0xFF), RK_BAD_RAY, "zero");
    CHECK_FAILS(rk_query_status(&query, NULL, NULL), RK_BAD_STATE, "started");
    free_world(&world);
}

TEST(qry2_opaque_triangles_commit_themselves_and_other_candidates_are_discarded)
{
    test_world world = built_world(sheets(40, 0, 1), 0);
    rk_query query;
    start(&query, &world, 0);
    CHECK(!rk_query_proceed(&query));
    check_committed(&query, RK_COMMITTED_TRIANGLE, 5);

    uint64_t seen = 0;
    for (start(&query, &world, RK_RAY_FORCE_NON_OPAQUE); rk_query_proceed(&query);) {
        rk_query_hit at;
        CHECK_OK(rk_query_candidate(&query, &at));
        CHECK(at.type == RK_CANDIDATE_TRIANGLE && !at.opaque && at.front_facing && at.hit.u == 0.25f);
        CHECK(at.vertices[1][0] == 4 && at.vertices[1][2] == 5 - at.hit.t && at.object_to_world[2][2] == 1);
        seen ^= UINT64_C(1) << at.hit.primitive;
    }
    CHECK(seen == (UINT64_C(1) << 40) - 1);
    check_committed(&query, RK_COMMITTED_NOTHING, INFINITY);
    free_world(&world);
}

TEST(qry3_qry4_a_finished_or_aborted_query_keeps_its_hit)
{
    test_world world = built_world(sheets(40, 0, 0), 0);
    rk_query query;
    for (int aborted = 0; aborted < 2; aborted++) {
        start(&query, &world, RK_RAY_FORCE_NON_OPAQUE | (aborted ? 0 : RK_RAY_ACCEPT_FIRST_HIT));
        CHECK(rk_query_proceed(&query) && rk_query_proceed(&query));
        CHECK_OK(rk_query_commit_triangle(&query));
        CHECK_OK(rk_query_commit_triangle(&query));
        if (aborted)
            CHECK_OK(rk_query_abort(&query));
        for (int i = 0; i < 3; i++)
            CHECK(!rk_query_proceed(&query));
        check_committed(&query, RK_COMMITTED_TRIANGLE, 5);
    }
    free_world(&world);
}

TEST(qry2_qry4_a_box_is_a_candidate_though_opaque_and_commits_again_and_again)
{
    test_world world = world_of_a_box();
    rk_query query;
    rk_query_hit at;
    CHECK_OK(rk_query_start(BEST_CONTEXT, &query, world.tlas, &(rk_ray){{1, 1, 5}, 2, {0, 0, -1}, 9}, 0, 1));
    CHECK(rk_query_proceed(&query));
    CHECK_OK(rk_query_candidate(&query, &at));
    CHECK(at.type == RK_CANDIDATE_BOX && at.opaque && at.hit.primitive == 1 && at.hit.t == 9 &&
          at.vertices[1][2] == 2);
    CHECK_OK(rk_query_commit_procedural(&query, 9));
    CHECK_OK(rk_query_commit_procedural(&query, 4));
    CHECK_FAILS(rk_query_commit_procedural(&query, 4.5f), RK_BAD_HIT, "4.5");
    CHECK_FAILS(rk_query_commit_procedural(&query, 1), RK_BAD_HIT, "from 2");
    CHECK_FAILS(rk_query_commit_procedural(&query, NAN), RK_BAD_HIT, "nan");
    CHECK_OK(rk_query_commit_procedural(&query, 2));
    CHECK(!rk_query_proceed(&query));
    CHECK_OK(rk_query_committed(&query, &at));
    CHECK(at.type == RK_COMMITTED_PROCEDURAL && at.hit.t == 2 && at.hit.primitive == 1);

    const uint32_t hiding[] = {RK_RAY_CULL_OPAQUE, RK_RAY_SKIP_PROCEDURAL};
    for (int i = 0; i < 2; i++) {
        start(&query, &world, hiding[i]);
        CHECK(!rk_query_proceed(&query));
    }
    free_world(&world);
}

TEST(qry6_what_a_query_lacks_cannot_be_read_or_committed)
{
    rk_query query = {{0}};
    rk_query_hit at;
    CHECK(!rk_query_proceed(&query));
    CHECK_FAILS(rk_query_abort(&query), RK_BAD_STATE, "started");
    CHECK_FAILS(rk_query_candidate(&query, &at), RK_BAD_STATE, "started");

    test_world triangles = built_world(sheets(1, 0, 0), 0), boxes = world_of_a_box();
    start(&query, &triangles, RK_RAY_FORCE_NON_OPAQUE);
    CHECK_FAILS(rk_query_candidate(&query, &at), RK_BAD_STATE, "candidate");
    CHECK_FAILS(rk_query_commit_triangle(&query), RK_BAD_STATE, "triangle");
    CHECK(rk_query_proceed(&query));
    CHECK_FAILS(rk_query_commit_procedural(&query, 5), RK_BAD_STATE, "box");
    CHECK_FAILS(rk_query_committed(&query, &at), RK_BAD_STATE, "no hit");
    CHECK(!rk_query_proceed(&query));
    CHECK_FAILS(rk_query_commit_triangle(&query), RK_BAD_STATE, "triangle");
    start(&query, &boxes, 0);
    CHECK(rk_query_proceed(&query));
    CHECK_FAILS(rk_query_commit_triangle(&query), RK_BAD_STATE, "triangle");
    free_world(&triangles);
    free_world(&boxes);
}

TEST(procedural_hits_through_instances_match_brute_force)
{
    random_source random = {1};
    test_world world = random_world(&random, 25, 200);
    build_world(BEST_CONTEXT, &world, 0);
    rk_trace_options options = {.intersect = intersect_sphere, .user = &world};
    size_t procedural = 0;
    for (size_t i = 0; i < 500; i++) {
        rk_ray ray = random_ray(&random, &world, 4);
        rk_query query;
        rk_query_hit at;
        CHECK_OK(
            rk_query_start(contexts[i % context_count], &query, world.tlas, &ray, RK_RAY_FORCE_OPAQUE, 0xFF));
        while (rk_query_proceed(&query)) {
            CHECK_OK(rk_query_candidate(&query, &at));
            rk_candidate candidate = {.hit = at.hit, .object_ray = at.object_ray};
            if (intersect_sphere(&world, &candidate))
                CHECK_OK(rk_query_commit_procedural(&query, candidate.hit.t));
        }
        rk_hit expected = closest_without_tree(&world, &ray, i, &options);
        uint32_t committed;
        float t;
        CHECK_OK(rk_query_status(&query, &committed, &t));
        CHECK(t == (committed == RK_COMMITTED_NOTHING ? ray.tmax : expected.t));
        CHECK((committed == RK_COMMITTED_NOTHING) == (expected.t == INFINITY));
        procedural += committed == RK_COMMITTED_PROCEDURAL;
    }
    CHECK(procedural > 20);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(qry1_qry5_starting_traverses_nothing_and_is_allowed_in_any_state),
        cmocka_unit_test(qry2_opaque_triangles_commit_themselves_and_other_candidates_are_discarded),
        cmocka_unit_test(qry3_qry4_a_finished_or_aborted_query_keeps_its_hit),
        cmocka_unit_test(qry2_qry4_a_box_is_a_candidate_though_opaque_and_commits_again_and_again),
        cmocka_unit_test(qry6_what_a_query_lacks_cannot_be_read_or_committed),
        cmocka_unit_test(procedural_hits_through_instances_match_brute_force),
    };
    return RUN_WITH_CONTEXTS(tests);
}
