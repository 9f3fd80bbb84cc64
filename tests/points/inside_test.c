#include "base/compiler.h"
#include "points/shapes.h"
#include "support/stored.h"
#include "trace/fixtures.h"

static const float unmoved[3][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};

/* Negative inside. Points where it is within the margin of 0 are not judged. */
typedef float field(const float p[3]);

typedef struct {
    field *expected;
    float margin, reach;
    rk_point_options options;
} expectation;

enum { SIDE = 17, GRID = SIDE * SIDE * SIDE };

/* The grid's lines run through the vertices and along the edges of these meshes. Frees the world. */
static void check_grid(test_world world, uint32_t build_flags, expectation e)
{
    static float points[GRID][3];
    static uint8_t inside[GRID], first[GRID];
    build_world(BEST_CONTEXT, &world, build_flags);
    for (int i = 0; i < GRID; i++)
        for (int a = 0, rest = i; a < 3; a++, rest /= SIDE)
            points[i][a] = e.reach * ((float)(rest % SIDE) / 8 - 1);
    for (uint32_t c = 0; c < context_count; c++) {
        CHECK_OK(rk_points_inside(contexts[c], world.tlas, points[0], c ? inside : first, GRID, &e.options));
        assert_memory_equal(c ? inside : first, first, GRID);
    }
    int judged[2] = {0, 0};
    for (int i = 0; i < GRID; i++) {
        float value = e.expected(points[i]);
        if (fabsf(value) > e.margin && first[i] != (value < 0))
            FAIL("(%g, %g, %g) is wrongly %s", points[i][0], points[i][1], points[i][2],
                 first[i] ? "inside" : "outside");
        judged[first[i]] += fabsf(value) > e.margin;
    }
    CHECK(judged[0] > 20 && judged[1] > 20);
    for (int i = 0; i < GRID; i += 97) {
        float distance;
        CHECK_OK(rk_signed_distances(BEST_CONTEXT, world.tlas, points[i], &distance, 1, &e.options));
        CHECK(distance == 0 || (distance < 0) == first[i]);
    }
    free_world(&world);
}

static float ball_at(const float p[3], float x, float radius)
{
    return hypotf(hypotf(p[0] - x, p[1]), p[2]) - radius;
}

static test_mesh ball(random_source *random, float x, float radius)
{
    test_mesh mesh = bumpy_ball(random, 8);
    scale_and_move(&mesh, radius, (float[]){x, 0, 0});
    return mesh;
}

static float in_ball(const float p[3])
{
    return ball_at(p, 0, 1);
}

static float in_two_balls(const float p[3])
{
    return fminf(ball_at(p, -0.25f, 1), ball_at(p, 0.25f, 1));
}

static float in_shell(const float p[3])
{
    return fmaxf(ball_at(p, 0, 1.5f), -ball_at(p, 0, 1.1f));
}

static float in_cube(const float p[3])
{
    return fmaxf(fabsf(p[0] - 1), fmaxf(fabsf(p[1] - 1), fabsf(p[2] - 1))) - 1;
}

static float in_octahedron(const float p[3])
{
    return fabsf(p[0]) + fabsf(p[1]) + fabsf(p[2]) - 3;
}

static float under_terrain(const float p[3])
{
    return fmaxf(fabsf(p[0]), fabsf(p[1])) == 1 ? 0 : p[2] - terrain_height(p[0], p[1]);
}

static float over_terrain(const float p[3])
{
    return -under_terrain(p);
}

TEST(rays_through_edges_and_vertices_give_the_right_side)
{
    test_mesh octahedron = blank_mesh(8);
    for (uint32_t i = 0; i < 8; i++)
        for (int a = 0; a < 3; a++)
            octahedron.primitives[i].corner[a][a] = i >> a & 1 ? 3 : -3;
    check_grid(world_of(octahedron), 0, (expectation){in_octahedron, 0, 4, {0}});
    check_grid(world_of(cube()), 0, (expectation){in_cube, 0, 4, {0}});

    test_world turned = {0};
    place_mesh(&turned, cube(), (float[3][4]){{0, -1, 0, 2}, {0, 0, 1, 0}, {1, 0, 0, 0}});
    check_grid(turned, 0, (expectation){in_cube, 0, 4, {0}});
}

TEST(inverted_and_inconsistent_winding_change_nothing)
{
    random_source random = {1};
    const float chances[] = {0, 0.1f, 0.5f, 1};
    for (size_t i = 0; i < RK_COUNT_OF(chances); i++) {
        test_mesh hollow = ball(&random, 0, 1.1f);
        flip_triangles(&random, &hollow, 1);
        test_mesh shell = join_meshes(ball(&random, 0, 1.5f), hollow);
        flip_triangles(&random, &shell, chances[i]);
        check_grid(world_of(shell), 0, (expectation){in_shell, 0.06f, 1.6f, {0}});
    }
}

TEST(overlapping_instances_are_one_solid_however_wound_or_mirrored)
{
    random_source random = {2};
    const float chances[] = {0, 0.5f, 1};
    for (size_t i = 0; i < RK_COUNT_OF(chances); i++) {
        test_world world = {0};
        test_mesh second = ball(&random, 0, 1);
        flip_triangles(&random, &second, chances[i]);
        place_mesh(&world, ball(&random, -0.25f, 1), unmoved);
        place_mesh(&world, second, (float[3][4]){{0.6f, 0.8f, 0, 0.25f}, {0.8f, -0.6f, 0, 0}, {0, 0, 1, 0}});
        check_grid(world, 0, (expectation){in_two_balls, 0.04f, 1.5f, {0}});
    }
}

TEST(shells_that_overlap_in_one_mesh_are_one_solid)
{
    random_source random = {3};
    test_mesh first = ball(&random, -0.25f, 1);
    test_mesh both = join_meshes(first, ball(&random, 0.25f, 1));
    check_grid(world_of(both), 0, (expectation){in_two_balls, 0.04f, 1.5f, {0}});
}

TEST(a_solid_may_be_made_of_several_instances)
{
    test_world world = {0};
    test_mesh whole = cube();
    for (uint32_t part = 0; part < 6; part++) {
        test_mesh face = blank_mesh(2);
        memcpy(face.primitives, whole.primitives + 2 * part, 2 * sizeof(test_primitive));
        place_mesh(&world, face, unmoved);
    }
    free(whole.primitives);
    check_grid(world, 0, (expectation){in_cube, 0, 4, {0}});
}

/* Lines cross more split triangles than they can remember. */
TEST(a_split_triangle_is_crossed_once)
{
    random_source random = {4};
    test_mesh plates = plates_in_dust(&random);
    test_world world = built_world(join_meshes(plates, ball(&random, 0, 1)), RK_BUILD_PREFER_FAST_TRACE);
    check_has_splits(&world.meshes[0]);
    check_grid(world, RK_BUILD_PREFER_FAST_TRACE, (expectation){in_ball, 0.04f, 1.1f, {0}});
}

TEST(a_scan_with_holes_keeps_its_inside_however_wound)
{
    random_source random = {5};
    const float chances[] = {0, 0.5f, 1};
    for (size_t i = 0; i < RK_COUNT_OF(chances); i++) {
        test_mesh scan = ball(&random, 0, 1);
        cut_hole(&scan, (float[]){0, 0, -1}, 0.45f);
        cut_hole(&scan, (float[]){1, 0, 0}, 0.3f);
        flip_triangles(&random, &scan, chances[i]);
        check_grid(world_of(scan), 0, (expectation){in_ball, 0.12f, 1.5f, {0}});
    }
}

static float in_lidless_cube(const float p[3])
{
    return p[2] == 2 ? 0 : in_cube(p);
}

TEST(a_box_without_a_lid_ends_at_its_rim)
{
    test_mesh box = cube();
    for (uint32_t i = 0; i < box.count; i++) {
        float(*corner)[3] = box.primitives[i].corner;
        corner[0][0] = corner[0][2] + corner[1][2] + corner[2][2] == 6 ? NAN : corner[0][0];
    }
    check_grid(world_of(box), 0, (expectation){in_lidless_cube, 0, 4, {0}});
}

TEST(behind_terrain_is_inside_unless_an_axis_is_given)
{
    random_source random = {6};
    check_grid(world_of(terrain(32)), 0, (expectation){under_terrain, 1e-4f, 1, {0}});
    for (uint32_t interior = RK_INTERIOR_AUTO; interior <= RK_INTERIOR_BELOW_Z;
         interior += RK_INTERIOR_BELOW_Z) {
        test_mesh inverted = terrain(32);
        flip_triangles(&random, &inverted, interior ? 0.5f : 1);
        check_grid(world_of(inverted), 0,
                   (expectation){interior ? under_terrain : over_terrain, 1e-4f, 1, {.interior = interior}});
    }
}

static float under_mountains(const float p[3])
{
    return under_terrain((float[]){p[0], p[1], p[2] / 4});
}

TEST(terrain_as_tall_as_it_is_wide_is_still_a_sheet)
{
    test_world world = {0};
    place_mesh(&world, terrain(32), (float[3][4]){{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 4, 0}});
    check_grid(world, 0, (expectation){under_mountains, 1e-4f, 1, {0}});
}

static float in_ball_or_ground(const float p[3])
{
    return fminf(ball_at(p, 0, 0.5f), p[2] + 0.375f);
}

static float in_small_ball(const float p[3])
{
    return ball_at(p, 0, 0.5f);
}

TEST(a_solid_on_flat_ground_is_inside_and_masks_hide_the_ground)
{
    random_source random = {7};
    for (uint32_t mask = 1; mask <= 3; mask += 2) {
        test_world world = {0};
        place_mesh(&world, ball(&random, 0, 0.5f), unmoved)->mask = 1;
        place_mesh(&world, sheets(1, 0, 0), (float[3][4]){{2, 0, 0, -2}, {0, 2, 0, -2}, {0, 0, 1, -0.375f}})
            ->mask = 2;
        check_grid(world, 0,
                   (expectation){mask == 1 ? in_small_ball : in_ball_or_ground, 0.02f, 1, {.mask = mask}});
    }
}

/* They differ only in the mesh's winding, so their TLASes and headers are alike. */
TEST(a_context_does_not_take_one_scene_for_another)
{
    const float under[3] = {0.3f, 0.2f, -5};
    random_source random = {9};
    test_world world = built_world(terrain(32), 0);
    for (int round = 0; round < 4; round++) {
        rk_scene *scene;
        CHECK_OK(rk_scene_from_structures(BEST_CONTEXT, world.tlas,
                                          &(rk_scene_part){.blas = world.meshes[0].blas}, 1, &scene));
        rk_mesh_info mesh;
        CHECK_OK(rk_scene_get_mesh(scene, 0, &mesh));
        const rk_accel *roots[] = {rk_scene_root(scene), mesh.blas, world.tlas, world.meshes[0].blas};
        for (size_t i = 0; i < 2 * RK_COUNT_OF(roots); i++) {
            uint8_t inside;
            CHECK_OK(rk_points_inside(BEST_CONTEXT, roots[i / 2], under, &inside, 1, NULL));
            assert_int_equal(inside, round % 2 == 0);
        }
        rk_scene_close(scene);
        flip_triangles(&random, &world.meshes[0], 1);
        build_world(BEST_CONTEXT, &world, 0);
    }
    free_world(&world);
}

TEST(a_context_forgets_a_loaded_mesh_that_is_updated_in_place)
{
    const float under[3] = {0.3f, 0.2f, -5};
    test_world world = built_world(terrain(32), RK_BUILD_ALLOW_UPDATE);
    rk_buffer data = copy_in_mode(BEST_CONTEXT, world.meshes[0].blas, RK_COPY_SERIALIZE);
    const rk_accel *loaded;
    CHECK_OK(rk_deserialize_in_place(BEST_CONTEXT, data.data, data.size, &loaded));
    uint8_t before, after;
    CHECK_OK(rk_points_inside(BEST_CONTEXT, loaded, under, &before, 1, NULL));

    flip_triangles(&(random_source){11}, &world.meshes[0], 1);
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *storage;
    rk_build_inputs flipped = mesh_inputs(&world.meshes[0], RK_BUILD_ALLOW_UPDATE, geometries, &storage);
    CHECK_OK(update_structure(BEST_CONTEXT, flipped, loaded, (rk_accel *)loaded));
    CHECK_OK(rk_points_inside(BEST_CONTEXT, loaded, under, &after, 1, NULL));
    CHECK(before == 1 && after == 0);
    free(storage);
    free(data.data);
    free_world(&world);
}

/* With the cube the scene is no sheet, so nothing is behind its ground. */
TEST(a_context_tells_one_mask_from_another)
{
    test_world world = {0};
    place_mesh(&world, terrain(32), unmoved)->mask = 1;
    place_mesh(&world, cube(), (float[3][4]){{1, 0, 0, -1}, {0, 1, 0, -1}, {0, 0, 1, 1}})->mask = 2;
    build_world(BEST_CONTEXT, &world, 0);
    rk_scene *scene;
    const rk_scene_part parts[] = {{.blas = world.meshes[0].blas}, {.blas = world.meshes[1].blas}};
    CHECK_OK(rk_scene_from_structures(BEST_CONTEXT, world.tlas, parts, 2, &scene));
    const float under[4][3] = {{0.3f, 0.2f, -5}, {0.3f, 0.2f, -5}, {0.3f, 0.2f, -5}, {0.3f, 0.2f, -5}};
    const uint8_t masks[4] = {1, 3, 1, 3}, expected[4] = {1, 0, 1, 0};
    uint8_t alone[4], together[4];
    for (int i = 0; i < 4; i++)
        CHECK_OK(rk_points_inside(BEST_CONTEXT, rk_scene_root(scene), under[i], &alone[i], 1,
                                  &(rk_point_options){.mask = masks[i]}));
    CHECK_OK(rk_points_inside(BEST_CONTEXT, rk_scene_root(scene), under[0], together, 4,
                              &(rk_point_options){.masks = masks}));
    assert_memory_equal(alone, expected, sizeof expected);
    assert_memory_equal(together, expected, sizeof expected);
    rk_scene_close(scene);
    free_world(&world);
}

/* Far more crossings than a line lists at once; and at the larger scale, too far for float32 box tests. */
TEST(every_sheet_of_a_tall_stack_is_counted)
{
    enum { SHEETS = 701 };
    const float scales[] = {1, 0x1p40f};
    for (size_t s = 0; s < RK_COUNT_OF(scales); s++) {
        test_mesh stack = sheets(SHEETS, 0, 1);
        scale_and_move(&stack, scales[s], (float[]){0, 0, 0});
        test_world world = built_world(stack, 0);
        float points[SHEETS][3];
        for (int i = 0; i < SHEETS; i++) {
            points[i][0] = points[i][1] = scales[s];
            points[i][2] = (-0.5f - (float)i) * scales[s];
        }
        for (uint32_t c = 0; c < context_count; c++) {
            uint8_t inside[SHEETS];
            CHECK_OK(rk_points_inside(contexts[c], world.tlas, points[0], inside, SHEETS,
                                      &(rk_point_options){.interior = RK_INTERIOR_BELOW_Z}));
            for (int i = 0; i < SHEETS; i++)
                assert_int_equal(inside[i], i % 2 == 0);
        }
        free_world(&world);
    }
}

/* A second instance, though inactive, makes the lines go through a TLAS. */
TEST(a_lone_mesh_has_the_sides_that_it_has_as_an_instance)
{
    enum { COUNT = 1000 };
    random_source random = {10};
    for (uint32_t interior = RK_INTERIOR_AUTO; interior <= RK_INTERIOR_BELOW_Z; interior++) {
        test_world world = blank_world(2);
        world.meshes[world.mesh_count++] = join_meshes(random_soup(&random, 300), terrain(8));
        world.instances[0].flags = interior % 2 ? 0 : RK_INSTANCE_FRONT_COUNTERCLOCKWISE;
        world.mesh_of[1] = RK_NONE;
        uint8_t inside[2][COUNT];
        float points[COUNT][3];
        for (int i = 0; i < 3 * COUNT; i++)
            points[i / 3][i % 3] = random_between(&random, -1.2f, 1.2f);
        for (; world.instance_count; world.instance_count--) {
            build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
            CHECK_OK(rk_points_inside(BEST_CONTEXT, world.tlas, points[0], inside[world.instance_count - 1],
                                      COUNT, &(rk_point_options){.interior = interior}));
        }
        assert_memory_equal(inside[0], inside[1], COUNT);
        CHECK(memchr(inside[0], 0, COUNT) && memchr(inside[0], 1, COUNT));
        free_world(&world);
    }
}

TEST(det4_random_worlds_get_one_answer_alone_and_in_batches)
{
    enum { COUNT = 400 };
    random_source random = {8};
    for (uint32_t round = 0; round < 4; round++) {
        test_world world = random_world(&random, 30, 200);
        build_world(BEST_CONTEXT, &world, round % 2 ? RK_BUILD_PREFER_FAST_TRACE : 0);
        double *points = points_around(&random, &world, 1, COUNT), first[COUNT], distances[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            CHECK_OK(rk_signed_distances64(BEST_CONTEXT, world.tlas, points + 3 * i, &first[i], 1, NULL));
        for (uint32_t c = 0; c < context_count; c++) {
            CHECK_OK(rk_signed_distances64(contexts[c], world.tlas, points, distances, COUNT, NULL));
            assert_memory_equal(distances, first, sizeof first);
        }
        free(points);
        free_world(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_through_edges_and_vertices_give_the_right_side),
        cmocka_unit_test(inverted_and_inconsistent_winding_change_nothing),
        cmocka_unit_test(overlapping_instances_are_one_solid_however_wound_or_mirrored),
        cmocka_unit_test(shells_that_overlap_in_one_mesh_are_one_solid),
        cmocka_unit_test(a_solid_may_be_made_of_several_instances),
        cmocka_unit_test(a_split_triangle_is_crossed_once),
        cmocka_unit_test(a_scan_with_holes_keeps_its_inside_however_wound),
        cmocka_unit_test(a_box_without_a_lid_ends_at_its_rim),
        cmocka_unit_test(behind_terrain_is_inside_unless_an_axis_is_given),
        cmocka_unit_test(terrain_as_tall_as_it_is_wide_is_still_a_sheet),
        cmocka_unit_test(a_solid_on_flat_ground_is_inside_and_masks_hide_the_ground),
        cmocka_unit_test(a_context_does_not_take_one_scene_for_another),
        cmocka_unit_test(a_context_forgets_a_loaded_mesh_that_is_updated_in_place),
        cmocka_unit_test(a_context_tells_one_mask_from_another),
        cmocka_unit_test(every_sheet_of_a_tall_stack_is_counted),
        cmocka_unit_test(a_lone_mesh_has_the_sides_that_it_has_as_an_instance),
        cmocka_unit_test(det4_random_worlds_get_one_answer_alone_and_in_batches),
    };
    return RUN_WITH_CONTEXTS(tests);
}
