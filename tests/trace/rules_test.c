/* The RAY and INS rules, and faults that other libraries have had, on scenes worked out by hand. */
#include "trace/fixtures.h"

#include <string.h>

static rk_verdict record_candidate(void *user, const rk_candidate *candidate)
{
    *(rk_candidate *)user = *candidate;
    return RK_ACCEPT;
}

static rk_candidate candidate_of(const test_world *world, rk_ray ray)
{
    rk_candidate seen = {0};
    rk_trace_options options = {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = record_candidate, .user = &seen};
    rk_hit hit;
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, world->tlas, &ray, &hit, 1, &options));
    return seen;
}

TEST(ray1_ray8_ray11_ray12_ray13_the_specifications_example)
{
    test_mesh mesh = blank_mesh(1);
    set_triangle(&mesh, 0, (float[9]){0, 0, 0, 0, 1, 0, 1, 0, 0});
    test_world world = built_world(mesh, 0);
    rk_ray ray = {{0.25f, 0.5f, -1}, 0, {0, 0, 2}, INFINITY};
    rk_hit hit = agreed_hit(&world, ray, NULL);
    check_same_hit(&hit, &(rk_hit){0.5f, 0.5f, 0.25f, 0, 0, 0}, 0);
    assert_int_equal(candidate_of(&world, ray).kind, 254);
    assert_int_equal(candidate_of(&world, (rk_ray){{0.25f, 0.5f, 1}, 0, {0, 0, -2}, INFINITY}).kind, 255);
    free_world(&world);
}

TEST(ray2_a_bad_ray_is_marked_and_named_and_the_others_are_traced)
{
    test_world world = built_world(sheets(1, 0, 0), 0);
    static const struct {
        size_t field;
        float value;
        const char *words;
    } faults[] = {
        {0, NAN, "origin"},  {2, INFINITY, "origin"}, {4, NAN, "direction"}, {5, -INFINITY, "direction"},
        {6, 0, "is zero"},   {3, -1, "tmin"},         {3, NAN, "tmin"},      {7, NAN, "tmin"},
        {7, -1e-30f, "tmax"}};
    enum { COUNT = 100 };
    for (size_t f = 0; f < 3 * sizeof faults / sizeof *faults; f++) {
        size_t bad = (size_t[]){1, 37, 70}[f % 3], count = f % 3 ? COUNT : 3;
        rk_ray rays[COUNT];
        for (size_t i = 0; i < count; i++)
            rays[i] = DOWNWARD_RAY;
        ((float *)&rays[bad])[faults[f / 3].field] = faults[f / 3].value;
        for (uint32_t c = 0; c < context_count; c++) {
            rk_hit hits[COUNT], all[COUNT];
            uint8_t occluded[COUNT];
            uint32_t totals[COUNT];
            const char *place = (const char *[]){"ray 1 ", "ray 37 ", "ray 70 "}[f % 3];
            CHECK_FAILS(rk_trace_closest(contexts[c], world.tlas, rays, hits, count, NULL), RK_BAD_RAY,
                        faults[f / 3].words);
            CHECK_FAILS(rk_trace_occluded(contexts[c], world.tlas, rays, occluded, count, NULL), RK_BAD_RAY,
                        place);
            CHECK_FAILS(rk_trace_all(contexts[c], world.tlas, rays, all, totals, count, 1, NULL), RK_BAD_RAY,
                        place);
            for (size_t i = 0; i < count; i++) {
                CHECK(i == bad ? isnan(hits[i].t) && hits[i].primitive == RK_NONE : hits[i].t == 5);
                check_same_hit(&all[i], &hits[i], i);
                assert_int_equal(occluded[i], i == bad ? 255 : 1);
                assert_int_equal(totals[i], i == bad ? RK_NONE : 1);
            }
        }
    }
    free_world(&world);
}

TEST(ray2_ray3_the_ends_of_the_range_are_open_for_triangles)
{
    test_world world = built_world(sheets(1, 0, 0), 0);
    float before = nextafterf(5, 0), after = nextafterf(5, 6);
    const float ranges[][3] = {{0, 5, INFINITY},
                               {5, 9, INFINITY},
                               {before, after, 5},
                               {-0.0f, 6, 5},
                               {5, 5, INFINITY},
                               {0, -0.0f, INFINITY},
                               {INFINITY, INFINITY, INFINITY}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        CHECK(agreed_hit(&world, (rk_ray){{1, 1, 5}, ranges[i][0], {0, 0, -1}, ranges[i][1]}, NULL).t ==
              ranges[i][2]);
    free_world(&world);
}

static bool hit_at_five(void *user, rk_candidate *candidate)
{
    candidate->hit.t = 5;
    candidate->kind = user ? *(uint32_t *)user : 0;
    return candidate->object_ray.tmin <= 5 && candidate->object_ray.tmax >= 5;
}

static test_world world_of_two(test_mesh first, test_mesh second)
{
    test_world world = blank_world(2);
    world.meshes[world.mesh_count++] = first;
    world.meshes[world.mesh_count++] = second;
    world.mesh_of[1] = 1;
    return world;
}

static test_mesh one_box(float top)
{
    test_mesh mesh = blank_mesh(1);
    mesh.is_boxes = true;
    set_triangle(&mesh, 0, (float[9]){1, 1, top - 1, 2, 2, top});
    return mesh;
}

TEST(ray3_procedural_hits_include_the_ends_and_displace_an_equal_triangle)
{
    test_world world = world_of_two(sheets(1, 0, 0), one_box(0));
    build_world(BEST_CONTEXT, &world, 0);
    rk_trace_options options = {.intersect = hit_at_five};
    assert_int_equal(agreed_hit(&world, DOWNWARD_RAY, &options).instance, 1);
    assert_int_equal(agreed_hit(&world, (rk_ray){{1, 1, 5}, 5, {0, 0, -1}, 5}, &options).instance, 1);
    assert_int_equal(agreed_hit(&world, DOWNWARD_RAY, NULL).instance, 0);
    free_world(&world);
}

TEST(geo14_ray12_a_box_does_not_clip_its_hit_whose_kind_is_at_most_127)
{
    test_world world = built_world(one_box(3), 0);
    uint32_t kind = 127;
    rk_trace_options options = {.intersect = hit_at_five, .user = &kind};
    CHECK(agreed_hit(&world, DOWNWARD_RAY, &options).t == 5);
    kind = 128;
    rk_hit hit;
    CHECK_FAILS(rk_trace_closest(BEST_CONTEXT, world.tlas, &DOWNWARD_RAY, &hit, 1, &options), RK_BAD_HIT,
                "ray 0");
    free_world(&world);
}

TEST(ray4_a_null_root_is_missed)
{
    rk_ray rays[40];
    rk_hit hits[40];
    for (size_t i = 0; i < 40; i++)
        rays[i] = DOWNWARD_RAY;
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, NULL, rays, hits, 40, NULL));
    for (size_t i = 0; i < 40; i++)
        check_same_hit(&hits[i], &(rk_hit){INFINITY, 0, 0, RK_NONE, RK_NONE, RK_NONE}, i);
}

TEST(ray6_gen1_280_of_2048_flag_values_go_together)
{
    uint32_t accepted = 0, for_micromaps = 0;
    for (uint32_t flags = 0; flags < 2048; flags++) {
        rk_status status =
            rk_trace_closest(BEST_CONTEXT, NULL, NULL, NULL, 0, &(rk_trace_options){.flags = flags});
        CHECK(status == RK_OK || status == RK_UNSUPPORTED || status == RK_BAD_FLAGS);
        accepted += status == RK_OK;
        for_micromaps += status == RK_UNSUPPORTED;
    }
    CHECK(accepted == 140 && for_micromaps == 140);
    CHECK_FAILS(rk_trace_closest(BEST_CONTEXT, NULL, NULL, NULL, 0, &(rk_trace_options){.flags = 2048}),
                RK_BAD_ARGUMENT, "0x800");
}

TEST(gen1_gen3_bad_arguments_are_named)
{
    rk_context *ctx = BEST_CONTEXT;
    rk_hit hit;
    uint8_t occluded;
    char *junk = junk_memory(512);
    CHECK_FAILS(rk_trace_closest(NULL, NULL, &DOWNWARD_RAY, &hit, 1, NULL), RK_BAD_ARGUMENT, "ctx");
    CHECK_FAILS(rk_trace_closest(ctx, NULL, NULL, &hit, 1, NULL), RK_BAD_ARGUMENT, "rays");
    CHECK_FAILS(rk_trace_closest(ctx, NULL, &DOWNWARD_RAY, NULL, 1, NULL), RK_BAD_ARGUMENT, "hits");
    CHECK_FAILS(rk_trace_occluded(ctx, NULL, &DOWNWARD_RAY, NULL, 1, NULL), RK_BAD_ARGUMENT, "occluded");
    CHECK_FAILS(rk_trace_all(ctx, NULL, &DOWNWARD_RAY, &hit, NULL, 1, 1, NULL), RK_BAD_ARGUMENT, "totals");
    CHECK_FAILS(rk_trace_closest(ctx, (rk_accel *)junk, &DOWNWARD_RAY, &hit, 1, NULL), RK_BAD_STRUCTURE,
                "root");
    CHECK_FAILS(rk_trace_closest(ctx, (rk_accel *)(junk + 16), &DOWNWARD_RAY, &hit, 1, NULL), RK_MISALIGNED,
                "root");
    rk_trace_options options = {.roots = (const rk_accel *[]){(rk_accel *)junk}};
    CHECK_FAILS(rk_trace_closest(ctx, NULL, &DOWNWARD_RAY, &hit, 1, &options), RK_BAD_ARGUMENT, "group_size");
    options.group_size = 1;
    CHECK_FAILS(rk_trace_closest(ctx, NULL, &DOWNWARD_RAY, &hit, 1, &options), RK_BAD_STRUCTURE, "roots[0]");
    options = (rk_trace_options){.outputs.front_facing = &occluded};
    CHECK_FAILS(rk_trace_occluded(ctx, NULL, &DOWNWARD_RAY, &occluded, 1, &options), RK_BAD_ARGUMENT,
                "outputs");
    free(junk);
}

TEST(ray9_ins6_a_mirrored_and_scaled_instance_keeps_facing_and_t)
{
    test_world world = world_of(sheets(1, 0, 0));
    memcpy(world.instances[0].transform, (float[12]){-2, 0, 0, 3, 0, 1, 0, 0, 0, 0, 8, 0},
           12 * sizeof(float));
    build_world(BEST_CONTEXT, &world, 0);
    rk_candidate seen = candidate_of(&world, DOWNWARD_RAY);
    CHECK(seen.kind == RK_HIT_FRONT && seen.hit.t == 5 && seen.object_ray.direction[2] == -0.125f);
    world.instances[0].flags = RK_INSTANCE_FRONT_COUNTERCLOCKWISE;
    build_world(BEST_CONTEXT, &world, 0);
    assert_int_equal(candidate_of(&world, DOWNWARD_RAY).kind, RK_HIT_BACK);
    free_world(&world);
}

TEST(ray10_cull_disable_cancels_face_culling_but_not_skipping)
{
    test_world world = built_world(sheets(1, 0, 0), 0);
    CHECK(agreed_hit(&world, DOWNWARD_RAY, &(rk_trace_options){.flags = RK_RAY_CULL_BACK}).t == 5);
    CHECK(agreed_hit(&world, DOWNWARD_RAY, &(rk_trace_options){.flags = RK_RAY_CULL_FRONT}).t == INFINITY);
    world.instances[0].flags = RK_INSTANCE_CULL_DISABLE;
    build_world(BEST_CONTEXT, &world, 0);
    CHECK(agreed_hit(&world, DOWNWARD_RAY, &(rk_trace_options){.flags = RK_RAY_CULL_FRONT}).t == 5);
    CHECK(agreed_hit(&world, DOWNWARD_RAY, &(rk_trace_options){.flags = RK_RAY_SKIP_TRIANGLES}).t ==
          INFINITY);
    free_world(&world);
}

TEST(ins3_only_the_low_eight_bits_of_the_mask_count)
{
    test_world world = world_of(sheets(1, 0, 0));
    world.instances[0].mask = 0x12;
    build_world(BEST_CONTEXT, &world, 0);
    const uint32_t masks[][2] = {{0, 1}, {0x10, 1}, {0xED, 0}, {0x100, 0}, {0x1200, 0}, {0x102, 1}};
    for (size_t i = 0; i < sizeof masks / sizeof *masks; i++)
        assert_int_equal(agreed_hit(&world, DOWNWARD_RAY, &(rk_trace_options){.mask = masks[i][0]}).t == 5,
                         masks[i][1]);
    free_world(&world);
}

static rk_verdict count_and_end(void *user, const rk_candidate *candidate)
{
    ((uint32_t *)user)[candidate->ray]++;
    return RK_ACCEPT_AND_END;
}

TEST(a_first_hit_flag_or_verdict_ends_the_search)
{
    test_world world = built_world(sheets(200, 0, 1), 0);
    enum { COUNT = 90 };
    rk_ray rays[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        rays[i] = DOWNWARD_RAY;
    for (uint32_t c = 0; c < context_count; c++) {
        uint32_t totals[COUNT], calls[COUNT] = {0};
        rk_hit hits[COUNT];
        rk_trace_options options = {.flags = RK_RAY_ACCEPT_FIRST_HIT};
        CHECK_OK(rk_trace_all(contexts[c], world.tlas, rays, NULL, totals, COUNT, 0, &options));
        options =
            (rk_trace_options){.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = count_and_end, .user = calls};
        CHECK_OK(rk_trace_closest(contexts[c], world.tlas, rays, hits, COUNT, &options));
        for (size_t i = 0; i < COUNT; i++)
            CHECK(totals[i] == 1 && calls[i] == 1 && hits[i].t == 5 + (float)hits[i].primitive);
    }
    free_world(&world);
}

TEST(a_negative_zero_in_the_direction_changes_nothing)
{
    test_world world = built_world(sheets(64, 0, 1), 0);
    for (int signs = 0; signs < 4; signs++) {
        rk_ray ray = {{1, 1, 5}, 0, {signs & 1 ? -0.0f : 0.0f, signs & 2 ? -0.0f : 0.0f, -1}, INFINITY};
        rk_hit hit = agreed_hit(&world, ray, NULL);
        check_same_hit(&hit, &(rk_hit){5, 0.25f, 0.25f, 0, 0, 0}, 0);
    }
    free_world(&world);
}

TEST(geo10_geo12_inactive_and_degenerate_triangles_are_not_hit)
{
    test_mesh mesh = sheets(4, 3, 1);
    mesh.primitives[0].corner[1][0] = NAN;
    set_triangle(&mesh, 1, (float[9]){1, 1, 2, 1, 1, 2, 1, 1, 2});
    set_triangle(&mesh, 2, (float[9]){0, 1, 1, 2, 1, 1, 4, 1, 1});
    test_world world = built_world(mesh, 0);
    rk_hit hit = agreed_hit(&world, DOWNWARD_RAY, NULL);
    CHECK(hit.primitive == 3 && hit.t == 5);
    free_world(&world);
}

TEST(bld8_empty_and_tiny_meshes)
{
    for (uint32_t n = 0; n < 10; n++) {
        test_world world = built_world(sheets(n, 0, 1), 0);
        rk_hit hit = agreed_hit(&world, DOWNWARD_RAY, NULL);
        CHECK(n ? hit.primitive == 0 && hit.t == 5 : hit.t == INFINITY);
        uint32_t total;
        CHECK_OK(rk_trace_all(BEST_CONTEXT, world.meshes[0].blas, &DOWNWARD_RAY, NULL, &total, 1, 0, NULL));
        assert_int_equal(total, n);
        free_world(&world);
    }
}

TEST(det4_of_70000_copies_the_first_is_closest_and_each_is_one_hit)
{
    enum { COPIES = 70000 };
    test_world world = built_world(sheets(COPIES, 0, 0), RK_BUILD_PREFER_FAST_TRACE);
    rk_hit *hits = junk_memory(COPIES * sizeof *hits);
    for (uint32_t c = 0; c < context_count; c++) {
        uint32_t total;
        CHECK_OK(rk_trace_closest(contexts[c], world.tlas, &DOWNWARD_RAY, hits, 1, NULL));
        CHECK(hits[0].primitive == 0 && hits[0].t == 5);
        CHECK_OK(rk_trace_all(contexts[c], world.tlas, &DOWNWARD_RAY, hits, &total, 1, COPIES, NULL));
        assert_int_equal(total, COPIES);
        for (uint32_t i = 0; i < COPIES; i++)
            CHECK(hits[i].primitive == i && hits[i].t == 5);
    }
    free(hits);
    free_world(&world);
}

TEST(ins7_a_singular_instance_is_never_hit)
{
    test_world world = world_of_two(sheets(1, 1, 0), sheets(1, 0, 0));
    memset(world.instances[0].transform, 0, sizeof world.instances[0].transform);
    build_world(BEST_CONTEXT, &world, 0);
    rk_hit hit = agreed_hit(&world, DOWNWARD_RAY, NULL);
    CHECK(hit.instance == 1 && hit.t == 5);
    free_world(&world);
}

/* Nested shells of every size make the deepest trees, in both levels, and a ray that enters every box. */
TEST(the_deepest_trees_fit_every_stack)
{
    enum { SHELLS = 1700, COPIES = 300 };
    test_mesh mesh = blank_mesh(SHELLS);
    for (uint32_t i = 0; i < SHELLS; i++) {
        float size = powf(0.975f, (float)i);
        set_triangle(&mesh, i, (float[9]){-size, -size, size, size, -size, -size, 0, size, 0});
    }
    random_source random = {1};
    test_world world = blank_world(COPIES);
    world.meshes[world.mesh_count++] = mesh;
    for (uint32_t i = 0; i < COPIES; i++) {
        world.instances[i].mask = i % 100 == 99 ? 0xFF : 0;
        for (int a = 0; a < 3; a++)
            world.instances[i].transform[a][a] = powf(1.08f, (float)(COPIES - i));
    }
    build_world(BEST_CONTEXT, &world, 0);
    rk_ray rays[84];
    for (size_t i = 0; i < 84; i++)
        rays[i] = (rk_ray){{0, 0, -1e-15f}, 0, {1, random_between(&random, 0.5f, 0.6f), 0.7f}, INFINITY};
    CHECK(check_every_path(&world, rays, 84, NULL) > 0);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ray1_ray8_ray11_ray12_ray13_the_specifications_example),
        cmocka_unit_test(ray2_a_bad_ray_is_marked_and_named_and_the_others_are_traced),
        cmocka_unit_test(ray2_ray3_the_ends_of_the_range_are_open_for_triangles),
        cmocka_unit_test(ray3_procedural_hits_include_the_ends_and_displace_an_equal_triangle),
        cmocka_unit_test(geo14_ray12_a_box_does_not_clip_its_hit_whose_kind_is_at_most_127),
        cmocka_unit_test(ray4_a_null_root_is_missed),
        cmocka_unit_test(ray6_gen1_280_of_2048_flag_values_go_together),
        cmocka_unit_test(gen1_gen3_bad_arguments_are_named),
        cmocka_unit_test(ray9_ins6_a_mirrored_and_scaled_instance_keeps_facing_and_t),
        cmocka_unit_test(ray10_cull_disable_cancels_face_culling_but_not_skipping),
        cmocka_unit_test(ins3_only_the_low_eight_bits_of_the_mask_count),
        cmocka_unit_test(a_first_hit_flag_or_verdict_ends_the_search),
        cmocka_unit_test(a_negative_zero_in_the_direction_changes_nothing),
        cmocka_unit_test(geo10_geo12_inactive_and_degenerate_triangles_are_not_hit),
        cmocka_unit_test(bld8_empty_and_tiny_meshes),
        cmocka_unit_test(det4_of_70000_copies_the_first_is_closest_and_each_is_one_hit),
        cmocka_unit_test(ins7_a_singular_instance_is_never_hit),
        cmocka_unit_test(the_deepest_trees_fit_every_stack),
    };
    return RUN_WITH_CONTEXTS(tests);
}
