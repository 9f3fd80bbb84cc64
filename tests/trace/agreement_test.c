/* DET-4: every path gives the bits of the triangle test run with no tree, which agrees with float64. */
#include "trace/fixtures.h"

#include <math.h>
#include <string.h>

static const uint32_t qualities[] = {RK_BUILD_PREFER_FAST_TRACE, 0, RK_BUILD_PREFER_FAST_BUILD,
                                     RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_MINIMIZE_MEMORY,
                                     RK_BUILD_ALLOW_UPDATE};
enum { QUALITIES = sizeof qualities / sizeof *qualities, RAYS = 517 };

/* Builds the world, traces it from within `reach`, and frees it. */
static void check_world(random_source *random, test_world *world, uint32_t build_flags, float reach,
                        const rk_trace_options *options)
{
    build_world(BEST_CONTEXT, world, build_flags);
    rk_ray *rays = mixed_rays(random, world, reach, RAYS);
    CHECK(check_every_path(world, rays, RAYS, options) > RAYS / 20);
    free(rays);
    free_world(world);
}

TEST(det4_flat_scenes_of_every_quality)
{
    random_source random = {1};
    for (uint32_t i = 0; i < QUALITIES; i++) {
        test_world world = world_of(random_soup(&random, 1500));
        if (i % 2)
            divide_into_geometries(&random, &world.meshes[0]);
        check_world(&random, &world, qualities[i], 2, NULL);
    }
}

TEST(det4_instanced_scenes_of_every_quality)
{
    random_source random = {2};
    for (uint32_t i = 0; i < QUALITIES; i++) {
        test_world world = random_world(&random, 2 + 15 * i, 400 / (i + 1));
        check_world(&random, &world, qualities[i], 4, NULL);
    }
}

TEST(det4_holds_at_every_magnitude)
{
    random_source random = {3};
    static const int exponents[] = {-130, -100, -60, -42, -38, -20, 20, 32, 34, 45, 58};
    for (size_t i = 0; i < sizeof exponents / sizeof *exponents; i++) {
        float scale = ldexpf(1, exponents[i]);
        test_world world = world_of(random_soup(&random, 100));
        scale_and_move(&world.meshes[0], scale, (float[3]){0});
        check_world(&random, &world, RK_BUILD_PREFER_FAST_TRACE, 2 * scale, NULL);
    }
}

TEST(det4_holds_far_from_the_origin_and_for_rays_from_afar)
{
    random_source random = {4};
    for (int i = 0; i < 6; i++) {
        test_world world = i % 2 ? random_world(&random, 12, 100) : world_of(random_soup(&random, 500));
        if (i < 2)
            scale_and_move(&world.meshes[0], 1, (float[3]){5000, -70000, 0});
        for (uint32_t k = 0; i == 3 && k < world.instance_count; k++)
            world.instances[k].transform[1][3] += 300000;
        check_world(&random, &world, RK_BUILD_PREFER_FAST_TRACE, i < 4 ? 3 : 200000, NULL);
    }
}

TEST(det4_holds_for_directions_of_any_length)
{
    random_source random = {5};
    test_world world = random_world(&random, 10, 100);
    build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
    rk_ray *rays = mixed_rays(&random, &world, 4, RAYS);
    for (size_t i = 0; i < RAYS; i++) {
        int exponent = i % 3 ? (int)random_below(&random, 250) - 128 : 0;
        for (int a = 0; a < 3; a++)
            rays[i].direction[a] = ldexpf(rays[i].direction[a], exponent);
        rays[i].tmin = 0;
        rays[i].tmax = INFINITY;
    }
    CHECK(check_every_path(&world, rays, RAYS, NULL) > RAYS / 4);
    free(rays);
    free_world(&world);
}

TEST(det4_holds_under_badly_conditioned_and_extreme_transforms)
{
    random_source random = {6};
    static const float factors[] = {1e-2f, 1e-4f, 1e-12f, 1e12f};
    for (size_t k = 0; k < 2 * sizeof factors / sizeof *factors; k++) {
        size_t f = k / 2;
        test_world world = random_world(&random, 20, 60);
        for (uint32_t i = 0; i < world.instance_count; i += 2)
            for (int a = 0; a < 3; a++)
                *(f < 2 ? &world.instances[i].transform[i % 3][a]
                        : &world.instances[i].transform[a][i % 3]) *= factors[f];
        rk_trace_options options = {.filter = filter_half};
        check_world(&random, &world, 0, 4, k % 2 ? &options : NULL);
    }
}

/* Rows are regrouped into squares, and packets then grow to their full size. */
TEST(det4_holds_for_images_given_row_by_row)
{
    random_source random = {12};
    static const uint32_t sizes[][2] = {{64, 21}, {37, 40}, {9, 90}, {302, 5}};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) {
        uint32_t width = sizes[k][0], count = width * sizes[k][1] - 1;
        test_world world = k % 2 ? random_world(&random, 40, 30) : world_of(random_soup(&random, 300));
        build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
        rk_ray *rays = junk_memory(count * sizeof *rays);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t row = i / width;
            float x = (float)(i % width) / 64 - 0.5f, y = (float)row / 64 - 0.25f;
            rays[i] = k < 2 ? (rk_ray){{0, 0, 3}, 0, {x, y, -1}, INFINITY}
                            : (rk_ray){{x, y, 3}, 0, {0, 0.1f, -1}, 4};
        }
        rk_trace_options options = {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = filter_half};
        CHECK(check_every_path(&world, rays, count, k == 1 ? &options : NULL) > count / 50);
        free(rays);
        free_world(&world);
    }
}

/* The builder splits only some such soups, so they are drawn until it does. */
static test_world soup_with_huge_split_triangles(random_source *random, uint32_t build_flags)
{
    enum { HUGE_COUNT = 24, ATTEMPTS = 20 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        test_mesh mesh = random_soup(random, 800);
        for (uint32_t k = 0; k < 3 * HUGE_COUNT; k++) {
            float(*corner)[3] = mesh.primitives[k / 3].corner;
            corner[0][k % 3] = random_between(random, -3000, 3000);
            corner[1][k % 3] = random_between(random, -3000, 3000);
            corner[2][k % 3] = -corner[0][k % 3] - corner[1][k % 3];
        }
        test_world world = built_world(mesh, build_flags);
        if (split_copies(&world.meshes[0]) >= HUGE_COUNT / 2)
            return world;
        free_world(&world);
    }
    FAIL("no soup had its huge triangles split");
}

/* The pieces of a split triangle are far smaller than the triangle, on which its rounding depends. */
TEST(det4_holds_for_huge_split_triangles_among_small_ones)
{
    random_source random = {7};
    for (int i = 0; i < 2; i++) {
        test_world world = soup_with_huge_split_triangles(&random, qualities[3 * i]);
        rk_trace_options options = {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = filter_half};
        check_world(&random, &world, qualities[3 * i], 1, i ? &options : NULL);
    }
}

/* With nothing to spare in its range, a ray is lost by any box that has not allowed for the error in its t.
 */
static void check_with_tightest_ranges(const test_world *world, rk_ray *rays, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float t = closest_without_tree(world, &rays[i], i, NULL).t;
        rays[i].tmin = t < INFINITY ? nextafterf(t, 0) : 0;
        rays[i].tmax = nextafterf(t, INFINITY);
    }
    CHECK(check_every_path(world, rays, count, NULL) > count / 10);
}

TEST(det4_holds_for_short_rays_onto_a_vast_floor)
{
    random_source random = {14};
    static const float sizes[] = {3000, 1e-2f};
    for (int k = 0; k < 2; k++) {
        /* The second floor is of small tiles, each under its own ray of a widely spread packet. */
        test_mesh mesh = blank_mesh(k ? RAYS : 1);
        rk_ray rays[RAYS];
        for (uint32_t i = 0; i < RAYS; i++) {
            float x = random_between(&random, -1, 1), y = random_between(&random, -1, 1), size = sizes[k];
            float z = k ? random_between(&random, -100, 100) : 0;
            if (i < mesh.count)
                set_triangle(&mesh, i,
                             (float[9]){x - size, y - size, z, x + size, y - size, z, x, y + size, z});
            rays[i] =
                (rk_ray){{x, y, z + random_between(&random, 1e-4f, 1e-3f)}, 0, {1, 0.3f, -0.7f}, INFINITY};
        }
        test_world world = built_world(mesh, 0);
        check_with_tightest_ranges(&world, rays, RAYS);
        free_world(&world);
    }
}

TEST(det4_holds_for_ranges_with_nothing_to_spare)
{
    random_source random = {15};
    for (int k = 0; k < 2; k++) {
        test_world world = k ? random_world(&random, 12, 100) : world_of(random_soup(&random, 1000));
        build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
        rk_ray *rays = mixed_rays(&random, &world, 3, RAYS);
        check_with_tightest_ranges(&world, rays, RAYS);
        free(rays);
        free_world(&world);
    }
}

/* They pass by an instance's box in the world, and rounding moves them into the instance. */
TEST(det4_holds_for_rays_from_afar_that_graze_an_instance)
{
    random_source random = {16};
    for (int k = 0; k < 3; k++) {
        test_world world = world_of(cube());
        do
            random_transform(&random, world.instances[0].transform);
        while (world.instances[0].transform[2][0] == 0 || world.instances[0].transform[0][2] == 0);
        build_world(BEST_CONTEXT, &world, 0);
        rk_ray rays[RAYS];
        for (size_t i = 0; i < RAYS; i++) {
            double target[3];
            random_target(&random, &world, target);
            rays[i] = (rk_ray){.tmax = INFINITY};
            for (int a = 0; a < 3; a++)
                rays[i].origin[a] = (float)target[a] + random_between(&random, -1, 1);
            /* Opposed rays make no packet. */
            rays[i].direction[k] = i > RAYS / 2 && i % 2 ? -1 : 1;
            rays[i].origin[k] = -rays[i].direction[k] * random_between(&random, 1e7f, 2e7f);
        }
        CHECK(check_every_path(&world, rays, RAYS, NULL) > RAYS / 10);
        free_world(&world);
    }
}

/* More of them than a ray can remember. */
TEST(a_ray_through_many_split_triangles_meets_each_once)
{
    enum { BLADES = 300, COUNT = 4000 };
    random_source random = {13};
    test_world world = world_of(blank_mesh(COUNT));
    for (uint32_t i = 0; i < 3 * COUNT; i++) {
        float(*corner)[3] = world.meshes[0].primitives[i / 3].corner, size = i < 3 * BLADES ? 1.5f : 1e-3f;
        corner[0][i % 3] = random_between(&random, -0.5f, 0.5f);
        corner[1][i % 3] = corner[0][i % 3] + random_between(&random, -size, size);
        corner[2][i % 3] = corner[0][i % 3] + random_between(&random, -size, size) / 2;
    }
    build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
    assert_in_range(split_copies(&world.meshes[0]), BLADES / 2, COUNT);
    CHECK(hits_without_tree(&world, &(rk_ray){{0, 0, -2}, 0, {0, 0, 1}, INFINITY}, 0, NULL, NULL, 0) > 20);
    rk_trace_options options = {.flags = RK_RAY_FORCE_NON_OPAQUE, .filter = filter_half};
    check_world(&random, &world, RK_BUILD_PREFER_FAST_TRACE, 3, &options);
}

TEST(ray5_ray7_ray10_flags_masks_and_callbacks_follow_the_rules)
{
    static const uint32_t opacity[] = {0, RK_RAY_FORCE_OPAQUE, RK_RAY_FORCE_NON_OPAQUE, RK_RAY_CULL_OPAQUE,
                                       RK_RAY_CULL_NON_OPAQUE};
    static const uint32_t culling[] = {0, RK_RAY_CULL_BACK, RK_RAY_CULL_FRONT | RK_RAY_SKIP_PROCEDURAL,
                                       RK_RAY_SKIP_TRIANGLES};
    random_source random = {8};
    size_t hit_count = 0;
    for (uint32_t i = 0; i < 20; i++) {
        test_world world = random_world(&random, i % 7 == 6 ? 1 : 14, 100);
        build_world(BEST_CONTEXT, &world, qualities[i % 3]);
        enum { COUNT = 270 };
        rk_ray *rays = mixed_rays(&random, &world, 4, COUNT);
        uint8_t masks[COUNT];
        for (size_t r = 0; r < COUNT; r++)
            masks[r] = (uint8_t)random_bits(&random);
        rk_trace_options options = {.flags = opacity[i % 5] | culling[i / 5],
                                    .mask = i % 3 == 1 ? 0x81 : 0,
                                    .masks = i % 3 == 2 ? masks : NULL,
                                    .filter = i % 4 ? filter_half : NULL,
                                    .intersect = i % 2 || i >= 15 ? intersect_sphere : NULL,
                                    .user = &world};
        hit_count += check_every_path(&world, rays, COUNT, &options);
        free(rays);
        free_world(&world);
    }
    CHECK(hit_count > 1000);
}

TEST(boxes_alone_are_traced_through_the_callback)
{
    random_source random = {9};
    test_world world = world_of(random_boxes(&random, 300));
    divide_into_geometries(&random, &world.meshes[0]);
    rk_trace_options options = {.filter = filter_half, .intersect = intersect_sphere, .user = &world};
    check_world(&random, &world, 0, 2, &options);
}

TEST(ignored_primitives_and_instances_are_passed_through)
{
    random_source random = {10};
    test_world world = random_world(&random, 12, 150);
    build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
    rk_ray *rays = mixed_rays(&random, &world, 4, RAYS);
    rk_ignore ignore[RAYS];
    rk_trace_options options = {.intersect = intersect_sphere, .user = &world};
    for (size_t i = 0; i < RAYS; i++) {
        rk_hit first = closest_without_tree(&world, &rays[i], i, &options);
        ignore[i] = (rk_ignore){i % 3 ? first.primitive : RK_NONE, first.geometry, first.instance};
    }
    options.ignore = ignore;
    CHECK(check_every_path(&world, rays, RAYS, &options) > RAYS / 10);
    free(rays);
    free_world(&world);
}

TEST(hits_agree_with_float64_within_rounding)
{
    random_source random = {11};
    static const float scales[] = {1, 1, 1e-25f, 1e17f};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        test_world world = i ? world_of(random_soup(&random, 600)) : random_world(&random, 15, 100);
        scale_and_move(&world.meshes[0], scales[i], (float[3]){0});
        build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
        rk_ray *rays = mixed_rays(&random, &world, 3 * scales[i], RAYS);
        rk_hit hits[RAYS];
        CHECK_OK(rk_trace_closest(BEST_CONTEXT, world.tlas, rays, hits, RAYS, NULL));
        for (size_t r = 0; r < RAYS; r++)
            check_against_float64(&world, &rays[r], &hits[r]);
        free(rays);
        free_world(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(det4_flat_scenes_of_every_quality),
        cmocka_unit_test(det4_instanced_scenes_of_every_quality),
        cmocka_unit_test(det4_holds_at_every_magnitude),
        cmocka_unit_test(det4_holds_far_from_the_origin_and_for_rays_from_afar),
        cmocka_unit_test(det4_holds_for_directions_of_any_length),
        cmocka_unit_test(det4_holds_under_badly_conditioned_and_extreme_transforms),
        cmocka_unit_test(det4_holds_for_images_given_row_by_row),
        cmocka_unit_test(det4_holds_for_huge_split_triangles_among_small_ones),
        cmocka_unit_test(det4_holds_for_short_rays_onto_a_vast_floor),
        cmocka_unit_test(det4_holds_for_ranges_with_nothing_to_spare),
        cmocka_unit_test(det4_holds_for_rays_from_afar_that_graze_an_instance),
        cmocka_unit_test(a_ray_through_many_split_triangles_meets_each_once),
        cmocka_unit_test(ray5_ray7_ray10_flags_masks_and_callbacks_follow_the_rules),
        cmocka_unit_test(boxes_alone_are_traced_through_the_callback),
        cmocka_unit_test(ignored_primitives_and_instances_are_passed_through),
        cmocka_unit_test(hits_agree_with_float64_within_rounding),
    };
    return RUN_WITH_CONTEXTS(tests);
}
