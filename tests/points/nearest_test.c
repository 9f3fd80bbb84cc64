#include "format/point_batch.h"
#include "points/reference.h"
#include "points/shapes.h"
#include "trace/fixtures.h"

static rk_nearest nearest_to(const rk_accel *root, float x, float y, float z, const rk_point_options *options)
{
    rk_nearest first = {0}, nearest;
    for (uint32_t c = 0; c < context_count; c++) {
        CHECK_OK(rk_closest_points(contexts[c], root, (float[]){x, y, z}, &nearest, 1, options));
        first = c ? first : nearest;
        assert_memory_equal(&nearest, &first, sizeof first);
    }
    return first;
}

/* The library's own measure, of every triangle in every leaf. */
static rk_nearest64 nearest_without_tree(const rk_point_batch *call, size_t index)
{
    const rk_accel *root = call->root;
    rk_point_query query = rk_batch_point(call, index);
    rk_raw_nearest best = rk_nothing_within(query.radius);
    for (uint32_t i = 0; i < root->item_count; i++) {
        if (!(rk_instance_records(root)[i].visible & query.mask))
            continue;
        rk_place place = rk_place_of(root, i);
        for (uint32_t n = 0; place.blas->kind == RK_KIND_TRIANGLES && n < 8 * place.blas->node_count; n++) {
            uint32_t ref = rk_nodes(place.blas)[n / 8].child[n % 8];
            for (uint32_t t = 0; ref & RK_REF_LEAF && t < rk_leaf_at(place.blas, ref)->count; t++)
                rk_offer_triangle(&best, root, &place, ref, t, query.point);
        }
    }
    rk_nearest64 nearest;
    rk_write_distance(&(rk_point_batch){.root = root, .float64 = true, .nearest = &nearest}, 0, true, &best);
    return nearest;
}

static void check_against_reference(const world_triangle *triangles, size_t count, const double point[3],
                                    const rk_nearest64 *got, double scale)
{
    const world_triangle *named = NULL;
    long double least = INFINITY;
    for (const world_triangle *t = triangles; t < triangles + count; t++) {
        least = fminl(least, reference_distance(t, point));
        named = memcmp(&t->ids, &got->primitive, sizeof t->ids) == 0 ? t : named;
    }
    CHECK(named);
    double tolerance = 1e-8 * (scale + got->distance), reached = 0;
    if (!(fabsl(got->distance - least) <= tolerance))
        FAIL("the distance is %.17g, not %.17Lg", got->distance, least);
    CHECK(got->u >= 0 && got->v >= 0 && got->u + got->v <= 1 + 1e-15);
    for (int a = 0; a < 3; a++) {
        long double weighed = (1 - got->u - got->v) * named->corner[0][a] + got->u * named->corner[1][a] +
                              got->v * named->corner[2][a];
        CHECK(fabsl(got->position[a] - weighed) <= tolerance);
        reached = hypot(reached, got->position[a] - point[a]);
    }
    CHECK(fabs(reached - got->distance) <= tolerance);
}

static void check_world(random_source *random, const test_world *world, float reach, double scale,
                        size_t count)
{
    double *points = points_around(random, world, reach, count);
    rk_nearest64 *got = junk_memory(count * sizeof *got), *expected = junk_memory(count * sizeof *got);
    uint8_t *masks = junk_memory(count);
    float *radii = junk_memory(count * sizeof *radii);
    for (size_t i = 0; i < count; i++) {
        masks[i] = i % 3 == 1 ? (uint8_t)random_bits(random) : 0xFF;
        radii[i] = i % 3 == 2 ? random_between(random, 0, reach / 16) : INFINITY;
    }
    rk_point_batch call = {world->tlas, points, count, true, .options = {.masks = masks, .radii = radii}};
    for (size_t i = 0; i < count; i++)
        expected[i] = nearest_without_tree(&call, i);
    for (uint32_t c = 0; c < context_count; c++) {
        CHECK_OK(rk_closest_points64(contexts[c], world->tlas, points, got, count, &call.options));
        assert_memory_equal(got, expected, count * sizeof *got);
    }
    size_t triangle_count;
    world_triangle *triangles = visible_triangles(world, 0xFF, &triangle_count);
    for (size_t i = 0; i < count; i += 3)
        check_against_reference(triangles, triangle_count, points + 3 * i, &got[i], scale);
    free(triangles);
    free(radii);
    free(masks);
    free(expected);
    free(got);
    free(points);
}

static const uint32_t builds[] = {0, RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_PREFER_FAST_BUILD,
                                  RK_BUILD_ALLOW_UPDATE | RK_BUILD_MINIMIZE_MEMORY};

TEST(det4_instances_of_any_transform_agree_with_brute_force)
{
    random_source random = {1};
    for (size_t round = 0; round < 8; round++) {
        test_world world = random_world(&random, 24, 120);
        build_world(BEST_CONTEXT, &world, builds[round % RK_COUNT_OF(builds)]);
        check_world(&random, &world, round < 6 ? 4 : 1e5f, 10, 240);
        free_world(&world);
    }
}

TEST(det4_meshes_of_any_size_and_place_agree_with_brute_force)
{
    const float sizes[] = {1, 0x1p-100f, 0x1p-30f, 0x1p58f, 1, 1}, offsets[] = {0, 0, 0, 0, 4096, 0};
    const float reaches[] = {2, 2, 2, 2, 2, 1e30f};
    random_source random = {2};
    for (size_t round = 0; round < 2 * RK_COUNT_OF(sizes); round++) {
        size_t k = round / 2;
        test_mesh mesh = round % 2 ? bumpy_ball(&random, 8) : random_soup(&random, 900);
        scale_and_move(&mesh, sizes[k], (float[]){offsets[k], -offsets[k], 0});
        divide_into_geometries(&random, &mesh);
        test_world world = built_world(mesh, builds[round % 3]);
        check_world(&random, &world, reaches[k] * sizes[k], sizes[k], 240);
        free_world(&world);
    }
}

TEST(det4_extreme_stretches_and_shears_agree_with_brute_force)
{
    random_source random = {5};
    for (int round = 0; round < 24; round++) {
        test_world world = {0};
        for (int i = 0; i < 3; i++) {
            float m[3][4];
            for (int k = 0; k < 12; k++)
                m[k / 4][k % 4] = random_between(&random, -1, 1) * (k % 4 == 3 && round % 4 == 0 ? 1e4f : 1);
            float squash = ldexpf(1, -(int)random_below(&random, round % 2 ? 24 : 10));
            for (int a = 0; a < 3; a++)
                m[a][0] = round % 2 ? m[a][0] * squash : m[a][1] + m[a][0] * squash;
            place_mesh(&world, i ? random_soup(&random, 150) : bumpy_ball(&random, 5), m);
        }
        build_world(BEST_CONTEXT, &world, builds[round % 3]);
        check_world(&random, &world, 4, 10, 60);
        free_world(&world);
    }
}

TEST(a_split_triangle_is_one_triangle)
{
    random_source random = {6};
    test_world world = built_world(plates_in_dust(&random), RK_BUILD_PREFER_FAST_TRACE);
    check_has_splits(&world.meshes[0]);
    check_world(&random, &world, 2, 4, 300);
    free_world(&world);
}

TEST(needles_are_not_nearer_than_they_are_past_their_tips)
{
    random_source random = {3};
    test_mesh mesh = blank_mesh(300);
    for (uint32_t i = 0; i < mesh.count; i++) {
        float(*corner)[3] = mesh.primitives[i].corner;
        float width = ldexpf(1, -(int)random_below(&random, 30)), along = random_between(&random, 0, 1);
        for (int a = 0; a < 3; a++) {
            corner[0][a] = random_between(&random, -1, 1);
            corner[1][a] = random_between(&random, -1, 1);
            corner[2][a] =
                corner[0][a] + along * (corner[1][a] - corner[0][a]) + random_between(&random, 0, width);
        }
    }
    test_world world = built_world(mesh, RK_BUILD_PREFER_FAST_TRACE);
    check_world(&random, &world, 0.1f, 4, 1500);
    free_world(&world);
}

TEST(a_stretch_changes_which_face_is_nearest)
{
    test_world world = {0};
    place_mesh(&world, cube(), (float[3][4]){{10, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 2, 0}});
    build_world(BEST_CONTEXT, &world, 0);
    float normal[3];
    rk_nearest nearest = nearest_to(world.tlas, 1, 0.5f, 2, &(rk_point_options){.normals = normal});
    assert_memory_equal(&nearest, ((float[]){0.5f, 1, 0, 2}), 4 * sizeof(float));
    assert_memory_equal(normal, ((float[]){0, -1, 0}), sizeof normal);
    free_world(&world);
}

TEST(triangles_without_area_count)
{
    test_mesh mesh = sheets(3, 0, 0);
    set_triangle(&mesh, 0, (float[]){1, 1, 2, 1, 1, 2, 1, 1, 2});
    set_triangle(&mesh, 1, (float[]){0, 1, 1, 2, 1, 1, 4, 1, 1});
    test_world world = built_world(mesh, 0);
    rk_nearest line = nearest_to(world.tlas, 3, 1, 1.25f, NULL),
               point = nearest_to(world.tlas, 1, 1, 5, NULL);
    assert_memory_equal(&line, ((float[]){0.25f, 3, 1, 1}), 4 * sizeof(float));
    CHECK(line.primitive == 1 && 2 * line.u + 4 * line.v == 3);
    CHECK(point.primitive == 0 && point.distance == 3 && point.u + point.v <= 1);
    free_world(&world);
}

TEST(ties_go_to_the_lowest_ids)
{
    test_world copies = built_world(sheets(70000, 0, 0), 0);
    rk_nearest nearest = nearest_to(copies.meshes[0].blas, 1, 1, 5, NULL);
    assert_memory_equal(&nearest, (&(rk_nearest){5, {1, 1, 0}, 0.25f, 0.25f, 0, 0, 0}), sizeof nearest);
    free_world(&copies);

    random_source random = {4};
    test_world ball = built_world(bumpy_ball(&random, 6), 0);
    size_t count, ties = 0;
    world_triangle *triangles = visible_triangles(&ball, 0xFF, &count);
    for (int i = 0; i < 300; i++) {
        double p[3] = {random_between(&random, -3, 3), random_between(&random, -3, 3), 2};
        nearest = nearest_to(ball.tlas, (float)p[0], (float)p[1], (float)p[2], NULL);
        long double least = reference_distance(&triangles[nearest.primitive], p);
        for (size_t t = 0; t < count; t++) {
            bool tied = reference_distance(&triangles[t], p) <= least * (1 + 1e-15L);
            CHECK(!tied || t >= nearest.primitive);
            ties += tied && t != nearest.primitive;
        }
    }
    CHECK(ties > 300);
    free(triangles);
    free_world(&ball);
}

TEST(the_radius_includes_its_boundary)
{
    test_world world = built_world(cube(), 0);
    CHECK(nearest_to(world.tlas, 1, 1, 5, &(rk_point_options){.radius = 3}).distance == 3);
    CHECK(nearest_to(world.tlas, 1, 1, 2, &(rk_point_options){.radii = (float[]){0}}).distance == 0);
    rk_nearest none = nearest_to(world.tlas, 1, 1, 5, &(rk_point_options){.radius = 2.9999999});
    assert_memory_equal(&none, (&(rk_nearest){INFINITY, {0}, 0, 0, RK_NONE, RK_NONE, RK_NONE}), sizeof none);
    CHECK(nearest_to(world.tlas, 1, 1, 1, &(rk_point_options){.radius = 0.5, .with_sign = true}).distance ==
          -INFINITY);
    free_world(&world);
}

TEST(nothing_is_near_in_an_empty_or_hidden_scene)
{
    test_world empty = built_world(blank_mesh(0), 0), hidden = built_world(cube(), 0), bare = {0};
    build_world(BEST_CONTEXT, &bare, 0);
    const rk_accel *roots[] = {NULL, empty.tlas, empty.meshes[0].blas, bare.tlas, hidden.tlas};
    for (size_t i = 0; i < RK_COUNT_OF(roots); i++)
        CHECK(nearest_to(roots[i], 1, 1, 1, &(rk_point_options){.mask = i < 4 ? 0 : 0x100, .with_sign = true})
                  .distance == INFINITY);
    free_world(&empty);
    free_world(&hidden);
    free_world(&bare);
}

TEST(float64_points_keep_their_precision_at_map_coordinates)
{
    const double x = 500000, y = 5400000, size = 1 / 16.0;
    const double vertices[] = {x, y, 0, x + size, y, 0, x, y + size, 0},
                 point[] = {x + 0.01, y + 0.02, -0.001};
    rk_geometry triangle = {.triangles = {.vertex_format = RK_VERTEX_FLOAT64_XYZ,
                                          .vertex_count = 3,
                                          .vertices = vertices,
                                          .vertex_stride = 24}};
    rk_scene *scene;
    CHECK_OK(rk_scene_create(
        BEST_CONTEXT, &(rk_scene_desc){.meshes = &(rk_mesh){NULL, &triangle, 1}, .mesh_count = 1}, &scene));
    rk_nearest64 got;
    CHECK_OK(rk_closest_points64(BEST_CONTEXT, rk_scene_root(scene), point, &got, 1,
                                 &(rk_point_options){.with_sign = true}));
    CHECK(fabs(got.distance + 0.001) < 1e-12 && fabs(got.u - 0.16) < 1e-7);
    CHECK(fabs(got.position[0] - point[0]) < 1e-9 && fabs(got.position[1] - point[1]) < 1e-9);
    rk_scene_close(scene);
}

TEST(bad_points_are_marked_and_the_others_answered)
{
    test_world world = built_world(cube(), 0);
    const float points[] = {1, 1, 1, 1, NAN, 1, INFINITY, 0, 0, 1, 1, 3};
    float distances[4];
    uint8_t inside[4];
    CHECK_FAILS(rk_signed_distances(BEST_CONTEXT, world.tlas, points, distances, 4, NULL), RK_BAD_POINT,
                "point 1");
    CHECK(distances[0] == -1 && isnan(distances[1]) && isnan(distances[2]) && distances[3] == 1);
    rk_point_options options = {.radii = (float[]){-1, 1, 1, 1}};
    CHECK_FAILS(rk_points_inside(BEST_CONTEXT, world.tlas, points, inside, 4, &options), RK_BAD_POINT,
                "point 0 is bad: its radius");
    assert_memory_equal(inside, ((uint8_t[]){255, 255, 255, 0}), 4);
    free_world(&world);
}

TEST(bad_arguments_are_named)
{
    rk_context *ctx = BEST_CONTEXT;
    float point[3] = {0}, distance;
    CHECK_OK(rk_closest_points(ctx, NULL, NULL, NULL, 0, NULL));
    CHECK_FAILS(rk_closest_points(ctx, NULL, point, NULL, 1, NULL), RK_BAD_ARGUMENT, "nearest is null");
    CHECK_FAILS(rk_signed_distances(ctx, NULL, NULL, &distance, 1, NULL), RK_BAD_ARGUMENT, "points is null");
    const rk_point_options options[] = {{.radius = NAN}, {.interior = 5}, {.normals = point}};
    const char *names[] = {"options.radius", "options.interior", "options.normals"};
    for (size_t i = 0; i < RK_COUNT_OF(options); i++)
        CHECK_FAILS(rk_signed_distances(ctx, NULL, point, &distance, 1, &options[i]), RK_BAD_ARGUMENT,
                    names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(det4_instances_of_any_transform_agree_with_brute_force),
        cmocka_unit_test(det4_meshes_of_any_size_and_place_agree_with_brute_force),
        cmocka_unit_test(det4_extreme_stretches_and_shears_agree_with_brute_force),
        cmocka_unit_test(a_split_triangle_is_one_triangle),
        cmocka_unit_test(needles_are_not_nearer_than_they_are_past_their_tips),
        cmocka_unit_test(a_stretch_changes_which_face_is_nearest),
        cmocka_unit_test(triangles_without_area_count),
        cmocka_unit_test(ties_go_to_the_lowest_ids),
        cmocka_unit_test(the_radius_includes_its_boundary),
        cmocka_unit_test(nothing_is_near_in_an_empty_or_hidden_scene),
        cmocka_unit_test(float64_points_keep_their_precision_at_map_coordinates),
        cmocka_unit_test(bad_points_are_marked_and_the_others_answered),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return RUN_WITH_CONTEXTS(tests);
}
