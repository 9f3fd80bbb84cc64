/* Building scenes: what they hold, recentring, and refusals. */
#include "samples.h"

#include <math.h>
#include <string.h>

static rk_status create_from(rk_context *ctx, const rk_geometry *geometries, uint32_t count, rk_scene **out)
{
    rk_mesh mesh = {"part", geometries, count};
    return rk_scene_create(ctx, &(rk_scene_desc){.meshes = &mesh, .mesh_count = 1}, out);
}

TEST(a_scene_gives_the_hits_of_its_world_and_describes_it)
{
    random_source random = {31};
    test_world world = random_world(&random, 50, 300);
    rk_scene *scene = scene_of_world(CONTEXT, &world, RK_BUILD_ALLOW_DATA_ACCESS);
    check_hits_of_world(CONTEXT, rk_scene_root(scene), &world);
    uint64_t unique[2] = {0, 0}, instanced[2] = {0, 0};
    for (uint32_t m = 0; m < world.mesh_count; m++) {
        rk_mesh_info mesh = mesh_info_of(scene, m);
        CHECK(mesh.primitive_count == world.meshes[m].count && mesh.type == world.meshes[m].is_boxes);
        CHECK(mesh.geometry_count == world.meshes[m].geometry_count && mesh.name[5] == (char)('0' + m));
        unique[world.meshes[m].is_boxes] += world.meshes[m].count;
    }
    described_world described;
    describe_world(&world, 0, &described);
    for (uint32_t i = 0; i < world.instance_count; i++) {
        rk_placement placement;
        CHECK_OK(rk_scene_get_placement(scene, i, &placement));
        assert_memory_equal(&placement, &described.desc.placements[i], offsetof(rk_placement, flags) + 4);
        if (placement.mesh != RK_NONE)
            instanced[world.meshes[placement.mesh].is_boxes] += world.meshes[placement.mesh].count;
    }
    rk_scene_info info = info_of(scene);
    CHECK(info.mesh_count == world.mesh_count && info.instance_count == 50);
    CHECK(info.triangles == unique[0] && info.boxes == unique[1]);
    CHECK(info.instanced_triangles == instanced[0] && info.instanced_boxes == instanced[1]);
    CHECK_FAILS(rk_scene_get_placement(scene, 50, &(rk_placement){0}), RK_BAD_ARGUMENT, "instance is 50");
    CHECK_FAILS(rk_scene_get_mesh(scene, 5, &(rk_mesh_info){0}), RK_BAD_ARGUMENT, "mesh is 5");
    free_description(&described);
    rk_scene_close(scene);
    free_world(&world);
}

TEST(det3_a_scene_has_the_same_bytes_for_any_threads_and_instruction_set)
{
    random_source random = {32};
    test_world world = random_world(&random, 30, 6000);
    rk_scene *expected = scene_of_world(CONTEXT, &world, 0);
    FOR_EACH_ISA (isa) {
        rk_context *ctx;
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = isa * isa, .isa = isa}, &ctx));
        rk_scene *scene = scene_of_world(ctx, &world, 0);
        check_same_scene_bytes(scene, expected);
        rk_scene_close(scene);
        rk_context_destroy(ctx);
    }
    rk_scene_close(expected);
    free_world(&world);
}

static rk_hit hit_from_above64(rk_context *ctx, const rk_scene *scene, double x, double y)
{
    rk_hit hit;
    rk_ray64 ray = {{x, y, 5}, 0, {0, 0, -1}, INFINITY};
    CHECK_OK(rk_trace_closest64(ctx, rk_scene_root(scene), &ray, &hit, 1, NULL));
    return hit;
}

/* T(0) / 64, moved. */
static void small_triangle_at(double x, double y, double corners[9])
{
    memcpy(corners, (double[9]){x, y, 0, x + 1 / 16.0, y, 0, x, y + 1 / 16.0, 0}, 9 * sizeof *corners);
}

/* Without an origin its northings would round to half a metre. */
TEST(a_map_100_km_wide_keeps_its_centimetres)
{
    const double x = 500000.01, y = 5400000.01, side = 100000;
    double corners[9] = {x, y, 0, x + side, y, 0, x, y + side, 0};
    rk_geometry geometry = geometry_of(corners, 3, RK_VERTEX_FLOAT64_XYZ);
    rk_scene *scene;
    CHECK_OK(create_from(CONTEXT, &geometry, 1, &scene));
    CHECK(hit_from_above64(CONTEXT, scene, x + 10, y + 0.02).t == 5);
    CHECK(hit_from_above64(CONTEXT, scene, x + 10, y - 0.02).t == INFINITY);
    rk_scene_close(scene);
}

TEST(a_lone_far_off_mesh_keeps_its_precision_under_an_identity_instance)
{
    static const double places[][2] = {{500000, 5400000}, {-500000.25, 0}, {1e12 + 0.125, -3e11}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        double corners[9], x = places[i][0], y = places[i][1];
        small_triangle_at(x, y, corners);
        rk_geometry geometry = geometry_of(corners, 3, RK_VERTEX_FLOAT64_XYZ);
        rk_scene *scene;
        CHECK_OK(create_from(CONTEXT, &geometry, 1, &scene));
        rk_hit hit = hit_from_above64(CONTEXT, scene, x + 1 / 64.0, y + 1 / 64.0);
        CHECK(hit.t == 5 && hit.u == 0.25f && hit.v == 0.25f);
        rk_scene_info info = info_of(scene);
        CHECK(fabs(info.min[0] - x) < 1e-3 && fabs(info.max[1] - (y + 1 / 16.0)) < 1e-3);
        rk_buffer decoded = copy_in_mode(CONTEXT, rk_scene_root(scene), RK_COPY_DECODE_FOR_TOOLS);
        assert_memory_equal((char *)decoded.data + 8, ((float[12]){1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}), 48);
        free(decoded.data);
        rk_scene_close(scene);
    }
}

TEST(each_mesh_is_recentred_by_itself_and_its_placements_make_up_for_it)
{
    double corners[2][9];
    small_triangle_at(500000.1, 5400000.2, corners[0]);
    small_triangle_at(0, 0, corners[1]);
    rk_geometry geometries[2] = {geometry_of(corners[0], 3, RK_VERTEX_FLOAT64_XYZ),
                                 geometry_of(corners[1], 3, RK_VERTEX_FLOAT64_XYZ)};
    rk_mesh meshes[2] = {{NULL, &geometries[0], 1}, {NULL, &geometries[1], 1}};
    /* The first is turned a quarter about the origin, and the second is moved to lie beside it. */
    rk_placement placements[2] = {
        {.transform = {{0, -1, 0, 0}, {1, 0, 0, 0}, {0, 0, 1, 0}}},
        {.transform = {{1, 0, 0, -5400001.3}, {0, 1, 0, 500000.7}, {0, 0, 1, 1}}, .mesh = 1}};
    rk_scene *scene;
    CHECK_OK(rk_scene_create(CONTEXT, &(rk_scene_desc){meshes, 2, placements, 2, 0, NULL}, &scene));
    CHECK(mesh_info_of(scene, 0).centre[1] > 5e6 && mesh_info_of(scene, 1).centre[1] == 0);
    rk_hit turned = hit_from_above64(CONTEXT, scene, -5400000.2 - 1 / 64.0, 500000.1 + 1 / 32.0);
    CHECK(turned.instance == 0 && fabsf(turned.t - 5) < 1e-5f && fabsf(turned.u - 0.5f) < 1e-5f &&
          fabsf(turned.v - 0.25f) < 1e-5f);
    rk_hit moved = hit_from_above64(CONTEXT, scene, -5400001.3 + 1 / 64.0, 500000.7 + 1 / 32.0);
    CHECK(moved.instance == 1 && fabsf(moved.t - 4) < 1e-5f && fabsf(moved.u - 0.25f) < 1e-5f &&
          fabsf(moved.v - 0.5f) < 1e-5f);
    rk_scene_close(scene);
}

/* Returns whether it was recentred. */
static bool check_vertices_survive(rk_context *ctx, const float *given, uint32_t vertex_count)
{
    rk_scene *scene;
    CHECK_OK(rk_scene_from_triangles(ctx, given, vertex_count, NULL, vertex_count / 3, 0, &scene));
    rk_mesh_info mesh = mesh_info_of(scene, 0);
    rk_buffer decoded = copy_in_mode(ctx, mesh.blas, RK_COPY_DECODE_FOR_TOOLS);
    const float *stored = ((const rk_geometry *)((char *)decoded.data + 8))->triangles.vertices;
    for (uint32_t i = 0; i < 3 * vertex_count; i++)
        CHECK(stored[i] + mesh.centre[i % 3] == given[i]);
    free(decoded.data);
    rk_scene_close(scene);
    return mesh.centre[0] != 0;
}

TEST(float32_data_is_recentred_only_when_far_off_and_then_exactly)
{
    random_source random = {33};
    for (int i = 0; i < 300; i++) {
        float vertices[90], scale = ldexpf(1, (int)random_below(&random, 60) - 30);
        float distance = ldexpf(random_between(&random, 1, 2), i % 23) * (i % 2 ? 1.0f : -1.0f);
        for (int k = 0; k < 90; k++)
            vertices[k] = scale * (random_between(&random, -0.5f, 0.5f) + (k % 3 < 2 ? distance : 0));
        bool recentred = check_vertices_survive(CONTEXT, vertices, 30);
        CHECK(recentred ? fabsf(distance) > 500 : fabsf(distance) < 2100);
    }
}

TEST(an_updatable_mesh_stays_in_place_when_it_is_updated_with_its_own_vertices)
{
    static const float vertices[9] = {50000, 0, 0, 50004, 0, 0, 50000, 4, 0};
    rk_scene *scene;
    CHECK_OK(rk_scene_from_triangles(CONTEXT, vertices, 3, NULL, 1, RK_BUILD_ALLOW_UPDATE, &scene));
    const rk_accel *baked = mesh_info_of(scene, 0).blas;
    rk_accel *updated = junk_memory(postbuild_size(CONTEXT, RK_POSTBUILD_CURRENT_SIZE, baked));
    rk_geometry geometry = geometry_of(vertices, 3, RK_VERTEX_FLOAT32_XYZ);
    rk_build_inputs inputs = {
        .type = RK_BLAS, .flags = RK_BUILD_ALLOW_UPDATE, .count = 1, .geometries = &geometry};
    CHECK_OK(update_structure(CONTEXT, inputs, baked, updated));
    rk_statistics before, after;
    CHECK_OK(rk_get_statistics(CONTEXT, baked, &before));
    CHECK_OK(rk_get_statistics(CONTEXT, updated, &after));
    assert_memory_equal(&after.bounds, &before.bounds, sizeof after.bounds);
    free(updated);
    rk_scene_close(scene);
}

static rk_buffer serialized_blas_of(rk_context *ctx, const rk_geometry *geometries, uint32_t count)
{
    rk_scene *scene;
    CHECK_OK(create_from(ctx, geometries, count, &scene));
    rk_buffer blob = copy_in_mode(ctx, mesh_info_of(scene, 0).blas, RK_COPY_SERIALIZE);
    rk_scene_close(scene);
    return blob;
}

TEST(near_float64_data_builds_as_its_nearest_float32s_do)
{
    enum { VERTICES = 40, GEOMETRIES = 4 };
    random_source random = {34};
    double wide[VERTICES][3];
    float narrow[VERTICES][3];
    uint16_t indices[GEOMETRIES][60];
    for (int i = 0; i < 3 * VERTICES; i++)
        narrow[i / 3][i % 3] = (float)(wide[i / 3][i % 3] = 2 + random_between(&random, 0, 1) / 3.0);
    rk_geometry geometries[2][GEOMETRIES];
    for (uint32_t g = 0; g < GEOMETRIES; g++) {
        for (int i = 0; i < 60; i++)
            indices[g][i] = (uint16_t)random_below(&random, VERTICES);
        for (int k = 0; k < 2; k++) {
            bool is_wide = k && g != 2;
            geometries[k][g] = is_wide ? geometry_of(wide, VERTICES, RK_VERTEX_FLOAT64_XYZ)
                                       : geometry_of(narrow, VERTICES, RK_VERTEX_FLOAT32_XYZ);
            geometries[k][g].triangles.index_format = RK_INDEX_UINT16;
            geometries[k][g].triangles.indices = indices[g];
            geometries[k][g].triangles.index_count = g == 3 ? 60 : 9;
        }
    }
    rk_buffer expected = serialized_blas_of(CONTEXT, geometries[0], GEOMETRIES);
    rk_buffer got = serialized_blas_of(CONTEXT, geometries[1], GEOMETRIES);
    CHECK(got.size == expected.size && memcmp(got.data, expected.data, got.size) == 0);
    free(expected.data);
    free(got.data);
}

TEST(unused_and_inactive_vertices_and_a_transform_do_not_spoil_recentring)
{
    _Alignas(16) static const float transform[12] = {1, 0, 0, 0, 0, 1, 0, 5400000, 0, 0, 1, 0};
    double vertices[15] = {[9] = NAN};
    small_triangle_at(500000, 0, vertices);
    rk_geometry geometry = geometry_of(vertices, 5, RK_VERTEX_FLOAT64_XYZ);
    geometry.triangles.transform = transform;
    geometry.triangles.index_format = RK_INDEX_UINT32;
    geometry.triangles.indices = (uint32_t[]){3, 1, 2, 0, 1, 2};
    geometry.triangles.index_count = 6;
    rk_scene *scene;
    CHECK_OK(create_from(CONTEXT, &geometry, 1, &scene));
    rk_hit hit = hit_from_above64(CONTEXT, scene, 500000 + 1 / 64.0, 5400000 + 1 / 64.0);
    CHECK(hit.primitive == 1 && hit.t == 5 && hit.u == 0.25f && hit.v == 0.25f);
    rk_scene_close(scene);
}

TEST(bad_geometry_is_refused_with_its_mesh_and_place)
{
    rk_scene *scene;
    for (int far = 0; far < 2; far++) {
        double corners[9];
        small_triangle_at(far * 1e7, 0, corners);
        rk_geometry good = geometry_of(corners, 3, RK_VERTEX_FLOAT64_XYZ), bad = good;
        bad.triangles.vertex_stride = 12;
        CHECK_FAILS(create_from(CONTEXT, &bad, 1, &scene), RK_BAD_GEOMETRY,
                    "mesh 0 (part): geometry 0: vertex_stride");
        bad = geometry_of(NULL, 3, RK_VERTEX_FLOAT64_XYZ);
        CHECK_FAILS(create_from(CONTEXT, (rk_geometry[]){good, bad}, 2, &scene), RK_BAD_ARGUMENT,
                    "geometry 1: vertices");
        bad = geometry_of(corners, 3, 7);
        CHECK_FAILS(create_from(CONTEXT, &bad, 1, &scene), RK_BAD_FORMAT, "vertex_format 7");
        bad = good;
        bad.triangles.index_format = RK_INDEX_UINT32;
        bad.triangles.index_count = 3;
        CHECK_FAILS(create_from(CONTEXT, &bad, 1, &scene), RK_BAD_ARGUMENT, "indices is null");
        bad.triangles.indices = (uint32_t[]){0, 1, 3};
        CHECK_FAILS(create_from(CONTEXT, &bad, 1, &scene), RK_BAD_INDEX, "index 3");
        bad.triangles.index_count = 3 * (RK_MAX_PRIMITIVES + 1);
        CHECK_FAILS(create_from(CONTEXT, &bad, 1, &scene), RK_LIMIT, "primitives");
        corners[4] = INFINITY;
        CHECK_FAILS(create_from(CONTEXT, &good, 1, &scene), RK_BAD_GEOMETRY, "triangle 0");
    }
    CHECK_FAILS(create_from(CONTEXT, NULL, 1, &scene), RK_BAD_ARGUMENT, "geometries");
    CHECK_FAILS(rk_scene_from_triangles(CONTEXT, (float[9]){0}, 3, NULL, 2, 0, &scene), RK_BAD_ARGUMENT,
                "6 vertices");
    CHECK_FAILS(rk_scene_from_triangles(CONTEXT, NULL, 3, NULL, SIZE_MAX / 3 + 2, 0, &scene), RK_LIMIT, "");
    CHECK(!scene);
}

TEST(a_bad_placement_is_refused_by_its_index)
{
    rk_geometry geometry = geometry_of((float[9]){0, 0, 0, 4, 0, 0, 0, 4, 0}, 3, RK_VERTEX_FLOAT32_XYZ);
    rk_placement placements[2] = {{.mesh = 0}, {.mesh = 1}};
    rk_scene_desc desc = {&(rk_mesh){NULL, &geometry, 1}, 1, placements, 2, 0, NULL};
    rk_scene *scene;
    CHECK_FAILS(rk_scene_create(CONTEXT, &desc, &scene), RK_BAD_INSTANCE, "placement 1: mesh is 1");
    placements[1] = (rk_placement){.id = 1 << 24};
    CHECK_FAILS(rk_scene_create(CONTEXT, &desc, &scene), RK_BAD_INSTANCE, "placement 1: id");
    placements[1] = (rk_placement){.flags = 0x100};
    CHECK_FAILS(rk_scene_create(CONTEXT, &desc, &scene), RK_BAD_ARGUMENT, "placement 1: flags");
    placements[1] = (rk_placement){.transform = {{1, 0, 0, NAN}}};
    CHECK_FAILS(rk_scene_create(CONTEXT, &desc, &scene), RK_BAD_INSTANCE, "instance 1");
    desc.placements = NULL;
    CHECK_FAILS(rk_scene_create(CONTEXT, &desc, &scene), RK_BAD_ARGUMENT, "placements");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scene_gives_the_hits_of_its_world_and_describes_it),
        cmocka_unit_test(det3_a_scene_has_the_same_bytes_for_any_threads_and_instruction_set),
        cmocka_unit_test(a_map_100_km_wide_keeps_its_centimetres),
        cmocka_unit_test(a_lone_far_off_mesh_keeps_its_precision_under_an_identity_instance),
        cmocka_unit_test(each_mesh_is_recentred_by_itself_and_its_placements_make_up_for_it),
        cmocka_unit_test(float32_data_is_recentred_only_when_far_off_and_then_exactly),
        cmocka_unit_test(an_updatable_mesh_stays_in_place_when_it_is_updated_with_its_own_vertices),
        cmocka_unit_test(near_float64_data_builds_as_its_nearest_float32s_do),
        cmocka_unit_test(unused_and_inactive_vertices_and_a_transform_do_not_spoil_recentring),
        cmocka_unit_test(bad_geometry_is_refused_with_its_mesh_and_place),
        cmocka_unit_test(a_bad_placement_is_refused_by_its_index),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
