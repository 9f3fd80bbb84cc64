#include "format/layout.h"
#include "points/reference.h"
#include "points/shapes.h"
#include "trace/fixtures.h"

enum { ROOM = 40, REGIONS = 120, MAX_CORNERS = 12 };

/* Clips the triangle to each face of the box in turn, and sees whether anything is left. */
static bool survives_clipping(const world_triangle *triangle, const rk_region_box *box)
{
    long double polygon[MAX_CORNERS][3], clipped[MAX_CORNERS][3];
    memcpy(polygon, triangle->corner, sizeof triangle->corner);
    int count = 3;
    for (int face = 0; face < 6; face++) {
        int a = face / 2, kept = 0;
        for (int i = 0; i < count; i++) {
            const long double *from = polygon[i], *to = polygon[(i + 1) % count];
            long double start = face % 2 ? box->max[a] - from[a] : from[a] - box->min[a];
            long double end = face % 2 ? box->max[a] - to[a] : to[a] - box->min[a];
            if (start >= 0)
                memcpy(clipped[kept++], from, sizeof clipped[0]);
            for (int k = 0; k < 3 && start * end < 0; k++)
                clipped[kept][k] = from[k] + (to[k] - from[k]) * start / (start - end);
            kept += start * end < 0;
        }
        memcpy(polygon, clipped, (size_t)kept * sizeof clipped[0]);
        count = kept;
    }
    return count > 0;
}

static uint32_t check_regions(random_source *random, const test_world *world, uint32_t mask)
{
    size_t count;
    world_triangle *triangles = visible_triangles(world, mask, &count);
    double *centres = points_around(random, world, 1, REGIONS);
    rk_region_box boxes[REGIONS];
    rk_region_sphere spheres[REGIONS];
    for (size_t i = 0; i < REGIONS; i++) {
        spheres[i].radius = ldexpf(random_between(random, 0.5f, 1), -(int)random_below(random, 6));
        for (int a = 0; a < 3; a++) {
            spheres[i].centre[a] = centres[3 * i + a];
            boxes[i].min[a] = centres[3 * i + a] - spheres[i].radius * random_between(random, 0, 1);
            boxes[i].max[a] = centres[3 * i + a] + spheres[i].radius * random_between(random, 0, 1);
        }
    }
    static rk_overlap found[2][REGIONS][ROOM];
    uint32_t totals[2][REGIONS], overflows = 0;
    rk_point_options options = {.mask = mask};
    CHECK_OK(
        rk_overlap_boxes(BEST_CONTEXT, world->tlas, boxes, found[0][0], totals[0], REGIONS, ROOM, &options));
    CHECK_OK(rk_overlap_spheres(BEST_CONTEXT, world->tlas, spheres, found[1][0], totals[1], REGIONS, ROOM,
                                &options));
    for (size_t i = 0; i < 2 * REGIONS; i++) {
        size_t r = i / 2, is_sphere = i % 2;
        rk_overlap expected[ROOM];
        memset(expected, 0xFF, sizeof expected);
        uint32_t total = 0;
        for (const world_triangle *t = triangles; t < triangles + count; t++) {
            bool touches = is_sphere ? reference_distance(t, spheres[r].centre) <= spheres[r].radius
                                     : survives_clipping(t, &boxes[r]);
            if (touches && total++ < ROOM)
                expected[total - 1] = t->ids;
        }
        assert_int_equal(totals[is_sphere][r], total);
        assert_memory_equal(found[is_sphere][r], expected, sizeof expected);
        overflows += total > ROOM;
    }
    free(centres);
    free(triangles);
    return overflows;
}

TEST(regions_list_each_triangle_once_and_in_order)
{
    random_source random = {1};
    for (uint32_t round = 0; round < 4; round++) {
        test_world world = round % 2 ? random_world(&random, 12, 200)
                                     : world_of(round ? random_soup(&random, 1500) : plates_in_dust(&random));
        for (uint32_t i = 0; i < world.instance_count; i++)
            if (world.mesh_of[i] != RK_NONE && world.meshes[world.mesh_of[i]].is_boxes)
                world.instances[i].mask = 0;
        build_world(BEST_CONTEXT, &world, round < 3 ? RK_BUILD_PREFER_FAST_TRACE : 0);
        if (round == 0)
            check_has_splits(&world.meshes[0]);
        CHECK(check_regions(&random, &world, round == 3 ? 0x0F : 0xFF) > 0);
        free_world(&world);
    }
}

static uint32_t in_box(const rk_accel *root, rk_region_box box)
{
    uint32_t total;
    CHECK_OK(rk_overlap_boxes(BEST_CONTEXT, root, &box, NULL, &total, 1, 0, NULL));
    return total;
}

static uint32_t in_sphere(const rk_accel *root, rk_region_sphere sphere)
{
    uint32_t total;
    CHECK_OK(rk_overlap_spheres(BEST_CONTEXT, root, &sphere, NULL, &total, 1, 0, NULL));
    return total;
}

TEST(touching_counts_and_a_vast_box_keeps_its_near_face)
{
    test_world world = built_world(sheets(5, 0, 1), 0);
    assert_int_equal(in_box(world.tlas, (rk_region_box){{2, 2, -2}, {3, 3, 0}}), 3);
    assert_int_equal(in_box(world.tlas, (rk_region_box){{2.001, 2, -2}, {3, 3, 0}}), 0);
    assert_int_equal(in_box(world.tlas, (rk_region_box){{-1e30, -1e30, -1e30}, {1e30, 1e30, -2.5}}), 2);
    assert_int_equal(in_sphere(world.meshes[0].blas, (rk_region_sphere){{1, 1, 1}, 2}), 2);
    assert_int_equal(in_sphere(world.tlas, (rk_region_sphere){{1, 1, -1}, 0}), 1);
    assert_int_equal(in_sphere(NULL, (rk_region_sphere){{1, 1, -1}, 9}), 0);
    free_world(&world);
}

TEST(a_procedural_box_is_solid_and_turns_with_its_instance)
{
    test_mesh box = blank_mesh(1);
    box.is_boxes = true;
    set_triangle(&box, 0, (float[9]){-1, -1, -1, 1, 1, 1});
    test_world world = {0};
    place_mesh(&world, box, (float[3][4]){{1, -1, 0, 10}, {1, 1, 0, 0}, {0, 0, 1, 0}});
    build_world(BEST_CONTEXT, &world, 0);
    assert_int_equal(in_box(world.tlas, (rk_region_box){{10, 0, 0}, {10.1, 0.1, 0.1}}), 1);
    assert_int_equal(in_box(world.tlas, (rk_region_box){{11.1, 1.1, 0}, {12, 2, 1}}), 0);
    for (int i = 0; i < 16; i++) {
        double x = i & 1 ? 1 : -1, y = i & 2 ? 1 : -1, z = i & 4 ? 0.8 : -0.8;
        rk_region_sphere beside = {{10 + 1.1 * x, 1.1 * y, z}, i & 8 ? 0.15 : 0.14};
        rk_region_sphere above = {{10 + (i & 1 ? 1.5 * y : 0), i & 1 ? 0 : 1.5 * y, 1.5 * z},
                                  i & 8 ? 0.21 : 0.19};
        assert_int_equal(in_sphere(world.tlas, beside) + in_sphere(world.tlas, above), i & 8 ? 2 : 0);
    }
    free_world(&world);
}

TEST(bad_regions_are_marked_and_the_others_answered)
{
    test_world world = built_world(cube(), 0);
    const rk_region_box boxes[] = {{{0, 0, 0}, {2, 2, 2}}, {{1, 0, 0}, {0, 1, 1}}, {{0, NAN, 0}, {1, 1, 1}}};
    uint32_t totals[3];
    CHECK_FAILS(rk_overlap_boxes(BEST_CONTEXT, world.tlas, boxes, NULL, totals, 3, 0, NULL), RK_BAD_POINT,
                "box 1");
    assert_memory_equal(totals, ((uint32_t[]){12, RK_NONE, RK_NONE}), sizeof totals);
    CHECK_FAILS(
        rk_overlap_spheres(BEST_CONTEXT, world.tlas, &(rk_region_sphere){{0}, -1}, NULL, totals, 1, 0, NULL),
        RK_BAD_POINT, "radius >= 0");
    CHECK_FAILS(rk_overlap_boxes(BEST_CONTEXT, world.tlas, boxes, NULL, totals, 1, 1, NULL), RK_BAD_ARGUMENT,
                "found is null");
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_list_each_triangle_once_and_in_order),
        cmocka_unit_test(touching_counts_and_a_vast_box_keeps_its_near_face),
        cmocka_unit_test(a_procedural_box_is_solid_and_turns_with_its_instance),
        cmocka_unit_test(bad_regions_are_marked_and_the_others_answered),
    };
    return RUN_WITH_CONTEXTS(tests);
}
