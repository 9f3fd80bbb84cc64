/* No ray slips through a closed surface, and none crosses it twice at one edge or vertex. */
#include "trace/fixtures.h"

static void count_crossings(rk_context *ctx, const test_world *world, const rk_ray *rays, size_t count,
                            uint32_t *totals)
{
    CHECK_OK(rk_trace_all(ctx, world->tlas, rays, NULL, totals, count, 0, NULL));
}

TEST(ray14_rays_at_an_octahedrons_edges_all_hit)
{
    test_mesh mesh = blank_mesh(8);
    for (uint32_t i = 0; i < 8; i++)
        set_triangle(&mesh, i, (float[9]){i & 1 ? 3 : -3, 0, 0, 0, i & 2 ? 3 : -3, 0, 0, 0, i & 4 ? 3 : -3});
    test_world world = built_world(mesh, 0);
    rk_ray rays[97];
    uint32_t totals[97];
    for (int k = 0; k <= 96; k++) {
        rays[k] = (rk_ray){{0, 0, 0}, 0, {(float)k, (float)(96 - k), 0}, INFINITY};
        assert_float_equal(closest_without_tree(&world, &rays[k], 0, NULL).t, 1 / 32.0f, 1e-8);
    }
    assert_int_equal(check_every_path(&world, rays, 97, NULL), 97);
    count_crossings(BEST_CONTEXT, &world, rays, 97, totals);
    for (int k = 0; k <= 96; k++)
        assert_int_equal(totals[k], 1);
    free_world(&world);
}

TEST(ray15_a_ray_through_two_face_diagonals_has_two_hits)
{
    test_world world = built_world(cube(), 0);
    rk_hit hits[3];
    uint32_t total;
    CHECK_OK(rk_trace_all(BEST_CONTEXT, world.tlas, &DOWNWARD_RAY, hits, &total, 1, 3, NULL));
    CHECK(total == 2 && hits[0].t == 3 && hits[1].t == 5 && hits[2].t == INFINITY);
    CHECK(agreed_hit(&world, DOWNWARD_RAY, NULL).t == 3);
    free_world(&world);
}

/* These lie in the cube's faces, and run along its edges and through its corners. */
TEST(ray15_rays_along_a_cubes_lattice_cross_it_twice_or_not_at_all)
{
    test_world world = built_world(cube(), 0);
    enum { COUNT = 27 * 26 };
    rk_ray rays[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int point = i / 26, heading = i % 26 + (i % 26 >= 13);
        rays[i] = (rk_ray){.tmax = INFINITY};
        for (int a = 0; a < 3; a++, point /= 3, heading /= 3) {
            rays[i].direction[a] = (float)(heading % 3 - 1);
            rays[i].origin[a] = (float)(point % 3) - 4 * rays[i].direction[a];
        }
    }
    uint32_t totals[COUNT];
    count_crossings(BEST_CONTEXT, &world, rays, COUNT, totals);
    for (int i = 0; i < COUNT; i++)
        CHECK(totals[i] == 2 || (totals[i] == 0 && i / 26 != 13));
    check_every_path(&world, rays, COUNT, NULL);
    free_world(&world);
}

TEST(ray16_of_triangles_that_share_an_edge_those_on_one_side_are_hit)
{
    test_mesh mesh = blank_mesh(5);
    for (uint32_t i = 0; i < 5; i++)
        set_triangle(&mesh, i, (float[9]){1, 0, 0, 1, 4, 0, i < 2 ? 0 : 2, 1, -(float)i});
    test_world world = built_world(mesh, 0);
    rk_hit hits[5];
    uint32_t total;
    CHECK_OK(rk_trace_all(BEST_CONTEXT, world.tlas, &DOWNWARD_RAY, hits, &total, 1, 5, NULL));
    CHECK((total == 2 && hits[0].primitive == 0 && hits[1].primitive == 1) ||
          (total == 3 && hits[0].primitive == 2 && hits[2].primitive == 4));
    free_world(&world);
}

static void check_rays_from_inside(random_source *random, const test_world *world, const float centre[3],
                                   float scale)
{
    enum { COUNT = 8192 };
    static rk_ray rays[COUNT];
    static uint32_t totals[COUNT];
    static uint8_t occluded[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        double target[3];
        /* The first half are bundles that meet at one point. */
        random_source aim = {i < COUNT / 2 ? i / 64 : i};
        random_target(&aim, world, target);
        rays[i] = (rk_ray){.tmax = INFINITY};
        for (int a = 0; a < 3; a++) {
            rays[i].origin[a] = centre[a] + (i % 4 ? random_between(random, -0.05f, 0.05f) * scale : 0);
            rays[i].direction[a] = (float)(target[a] - rays[i].origin[a]);
        }
    }
    for (uint32_t c = 0; c < context_count; c++) {
        size_t count = c + 1 < context_count ? COUNT / 8 : COUNT, first = (COUNT - count) / 2;
        count_crossings(contexts[c], world, rays + first, count, totals);
        CHECK_OK(rk_trace_occluded(contexts[c], world->tlas, rays + first, occluded, count, NULL));
        for (size_t i = 0; i < count; i++)
            CHECK(totals[i] == 1 && occluded[i] == 1);
    }
}

TEST(ray14_ray15_rays_from_inside_a_closed_mesh_cross_it_once_at_any_magnitude)
{
    random_source random = {1};
    static const float scales[] = {1, 1e-30f, 1e-12f, 1e-3f, 1e9f, 5e17f};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        test_mesh mesh = bumpy_ball(&random, scales[i] < 1e-10f ? 2 : 12);
        float centre[3] = {scales[i], 0, -scales[i] / 2};
        scale_and_move(&mesh, scales[i], centre);
        test_world world = built_world(mesh, RK_BUILD_PREFER_FAST_TRACE);
        check_rays_from_inside(&random, &world, centre, scales[i]);
        free_world(&world);
    }
}

TEST(ray14_closed_meshes_stay_closed_under_an_instance)
{
    random_source random = {2};
    for (int i = 0; i < 4; i++) {
        test_world world = world_of(bumpy_ball(&random, 20));
        divide_into_geometries(&random, &world.meshes[0]);
        float(*transform)[4] = world.instances[0].transform;
        random_transform(&random, transform);
        transform[0][3] *= i % 2 ? 5000 : 1;
        build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
        check_rays_from_inside(&random, &world, (float[3]){transform[0][3], transform[1][3], transform[2][3]},
                               1);
        free_world(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ray14_rays_at_an_octahedrons_edges_all_hit),
        cmocka_unit_test(ray15_a_ray_through_two_face_diagonals_has_two_hits),
        cmocka_unit_test(ray15_rays_along_a_cubes_lattice_cross_it_twice_or_not_at_all),
        cmocka_unit_test(ray16_of_triangles_that_share_an_edge_those_on_one_side_are_hit),
        cmocka_unit_test(ray14_ray15_rays_from_inside_a_closed_mesh_cross_it_once_at_any_magnitude),
        cmocka_unit_test(ray14_closed_meshes_stay_closed_under_an_instance),
    };
    return RUN_WITH_CONTEXTS(tests);
}
