#include "inspect.h"

static const float flat[9] = {0, 0, 0, 4, 0, 0, 0, 4, 0};

static rk_prebuild_info sizes_of(rk_build_inputs inputs)
{
    rk_prebuild_info sizes;
    CHECK_OK(rk_get_prebuild_info(ctx, &inputs, &sizes));
    return sizes;
}

TEST(gen1_missing_pointers_and_unknown_values_are_refused)
{
    rk_build_inputs inputs = blas_inputs(NULL, 0, 0);
    rk_prebuild_info sizes;
    CHECK_FAILS(rk_get_prebuild_info(NULL, &inputs, &sizes), RK_BAD_ARGUMENT, "ctx");
    CHECK_FAILS(rk_get_prebuild_info(ctx, NULL, &sizes), RK_BAD_ARGUMENT, "inputs");
    CHECK_FAILS(rk_get_prebuild_info(ctx, &inputs, NULL), RK_BAD_ARGUMENT, "out");
    CHECK_FAILS(rk_build(ctx, NULL), RK_BAD_ARGUMENT, "desc");
    CHECK_FAILS(rk_build(ctx, &(rk_build_desc){0}), RK_BAD_ARGUMENT, "result.data");
    CHECK_FAILS(rk_build_many(ctx, NULL, 1), RK_BAD_ARGUMENT, "descs");
    CHECK_OK(rk_build_many(ctx, NULL, 0));
    CHECK_FAILS(build_refused(blas_inputs(NULL, 1, 0)), RK_BAD_ARGUMENT, "geometries");
    CHECK_FAILS(build_refused((rk_build_inputs){.layout = 2}), RK_BAD_ARGUMENT, "layout 2");
    CHECK_FAILS(build_refused((rk_build_inputs){.type = 3}), RK_BAD_ARGUMENT, "type 3");
    CHECK_FAILS(build_refused((rk_build_inputs){.type = 2}), RK_UNSUPPORTED, "micromaps");
}

TEST(gen2_bld1_buffers_are_large_enough_aligned_and_apart)
{
    rk_geometry geometry = triangles_of(flat, 3, NULL, 0);
    const rk_build_desc good = prepare_build(blas_inputs(&geometry, 1, 0));
    rk_build_desc desc = good;
    desc.result.size--;
    CHECK_FAILS(run_refused(&desc), RK_TOO_SMALL, "result.size");
    desc = good;
    desc.scratch.size--;
    CHECK_FAILS(run_refused(&desc), RK_TOO_SMALL, "scratch.size");
    desc.scratch.data = (char *)good.scratch.data + 128;
    CHECK_FAILS(run_refused(&desc), RK_MISALIGNED, "scratch.data");
    desc = good;
    desc.result.data = (char *)good.scratch.data + 128;
    CHECK_FAILS(run_refused(&desc), RK_MISALIGNED, "result.data");
    desc.result.data = (char *)good.scratch.data + 256;
    CHECK_FAILS(run_refused(&desc), RK_OVERLAP, "scratch");
    free_buffers(&good);
}

TEST(bld2_flags_are_known_and_agree)
{
    CHECK_FAILS(build_refused(blas_inputs(NULL, 0, 0x200)), RK_BAD_ARGUMENT, "0x200");
    CHECK_FAILS(build_refused(blas_inputs(NULL, 0, 4 | 8)), RK_BAD_FLAGS, "PREFER_FAST_BUILD");
    CHECK_FAILS(build_refused(blas_inputs(NULL, 0, 0x41)), RK_UNSUPPORTED, "micromaps");
    CHECK_FAILS(build_refused(blas_inputs(NULL, 0, 0x80)), RK_UNSUPPORTED, "micromaps");
    CHECK_FAILS(build_refused(tlas_inputs(NULL, 0, 0x100)), RK_BAD_FLAGS, "ALLOW_DATA_ACCESS");
    rk_accel *blas = build_flat_triangle(0, 0x117);
    CHECK(blas->build_flags == 0x117 && !(blas->features & RK_FEATURE_SUB_BOXES));
    free(blas);
}

TEST(bld3_bld4_the_query_follows_no_data_pointer)
{
    rk_geometry geometry = triangles_of((const float *)1, 300, (const uint32_t *)1, 3000);
    geometry.triangles.transform = (const float *)1;
    CHECK(sizes_of(blas_inputs(&geometry, 1, 0)).update_scratch_size == 0);
    CHECK(sizes_of(blas_inputs(&geometry, 1, RK_BUILD_ALLOW_UPDATE)).update_scratch_size > 0);
    CHECK(sizes_of(tlas_inputs((const rk_instance *)1, 10, 0)).result_size > 640);
}

static rk_status query_boxes(uint64_t count, uint32_t flags, rk_prebuild_info *sizes)
{
    rk_geometry geometry = {.type = RK_GEOMETRY_BOXES, .boxes = {.count = count}};
    rk_build_inputs inputs = blas_inputs(&geometry, 1, flags);
    return rk_get_prebuild_info(ctx, &inputs, sizes);
}

static void check_no_smaller(rk_prebuild_info sizes, rk_prebuild_info *before)
{
    CHECK(sizes.result_size >= before->result_size && sizes.scratch_size >= before->scratch_size &&
          sizes.update_scratch_size >= before->update_scratch_size);
    *before = sizes;
}

TEST(bld5_lim1_sizes_never_shrink_until_a_limit_error)
{
    for (uint32_t i = 0; i < 2 * QUALITY_COUNT; i++) {
        uint32_t flags = qualities[i / 2] | i % 2, count = 0;
        rk_prebuild_info blas = {0}, tlas = {0}, sizes;
        rk_geometry geometry = triangles_of(NULL, 0, NULL, 0);
        rk_build_inputs inputs = blas_inputs(&geometry, 1, flags);
        while (rk_get_prebuild_info(ctx, &inputs, &sizes) == RK_OK) {
            check_no_smaller(sizes, &blas);
            check_no_smaller(sizes_of(tlas_inputs(NULL, RK_MIN(count, RK_MAX_INSTANCES), flags)), &tlas);
            count += 1 + count / 500;
            geometry.triangles.vertex_count = 3 * count;
        }
        CHECK_FAILS(rk_get_prebuild_info(ctx, &inputs, &sizes), RK_LIMIT, "32 GiB");
        CHECK(count > 280000000);
    }
}

TEST(lim1_counts_past_the_limits_are_refused)
{
    rk_prebuild_info sizes;
    CHECK_FAILS(query_boxes(RK_MAX_PRIMITIVES + 1, 0, &sizes), RK_LIMIT, "primitives");
    CHECK_FAILS(query_boxes(UINT64_C(1) << 32, 0, &sizes), RK_LIMIT, "primitives");
    CHECK_FAILS(build_refused(blas_inputs(NULL, RK_MAX_GEOMETRIES + 1, 0)), RK_LIMIT, "inputs.count");
    CHECK_FAILS(build_refused(tlas_inputs(NULL, RK_MAX_INSTANCES + 1, 0)), RK_LIMIT, "inputs.count");
}

TEST(bld6_bld8_empty_and_tiny_structures_outlive_their_inputs)
{
    for (uint32_t i = 0; i < 10 * QUALITY_COUNT; i++) {
        uint32_t count = i / QUALITY_COUNT;
        float *corners = junk_memory(36 * count + 1);
        for (uint32_t k = 0; k < count; k++)
            set_flat_triangle(corners + 9 * k, -(float)k);
        rk_geometry geometry = triangles_of(corners, 3 * count, NULL, 0);
        rk_accel *blas = build_verified(blas_inputs(&geometry, 1, qualities[i % QUALITY_COUNT]));
        memset(corners, 0xFF, 36 * count);
        free(corners);
        rk_hit hit = hit_from_above(blas);
        CHECK(count ? hit.t == 5 && hit.primitive == 0 : hit.t == INFINITY);
        free(blas);
    }
    rk_accel *tlas = build_verified(tlas_inputs(NULL, 0, 0));
    CHECK(hit_from_above(tlas).t == INFINITY);
    free(tlas);
}

TEST(inf6_a_build_emits_each_kind_once)
{
    rk_geometry geometry = triangles_of(flat, 3, NULL, 0);
    rk_build_desc desc = prepare_build(blas_inputs(&geometry, 1, 0));
    uint64_t records[4][2] = {{0}};
    rk_postbuild_desc wanted[4] = {{records[0], 0}, {records[1], 1}, {records[2], 2}, {records[3], 1}};
    desc.postbuild_count = 4;
    CHECK_FAILS(run_refused(&desc), RK_BAD_ARGUMENT, "postbuild");
    desc.postbuild = wanted;
    CHECK_FAILS(run_refused(&desc), RK_NOT_COMPACTABLE, "postbuild 0");
    desc.inputs.flags = RK_BUILD_ALLOW_COMPACTION;
    CHECK_FAILS(run_refused(&desc), RK_BAD_ARGUMENT, "twice");
    wanted[3].kind = 4;
    CHECK_FAILS(run_refused(&desc), RK_BAD_ARGUMENT, "kind 4");
    wanted[3] = (rk_postbuild_desc){(char *)records[3] + 4, 3};
    CHECK_FAILS(run_refused(&desc), RK_MISALIGNED, "postbuild 3");
    wanted[3].output = records[3];
    CHECK_OK(rk_build(ctx, &desc));
    const rk_accel *blas = desc.result.data;
    for (uint32_t kind = 0; kind < 4; kind++) {
        uint64_t expected[2] = {0};
        CHECK_OK(rk_emit_postbuild_info(ctx, kind, &blas, 1, (rk_buffer){expected, sizeof expected}));
        assert_memory_equal(records[kind], expected, sizeof expected);
    }
    CHECK(records[3][0] == desc.result.size);
    free_buffers(&desc);
}

TEST(many_builds_equal_single_ones_and_name_the_first_failure)
{
    enum { COUNT = 12, LARGE = 7 };
    rk_context *threaded;
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 4}, &threaded));
    random_source random = {2};
    terrain lands[COUNT];
    rk_build_desc descs[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        lands[i] = make_terrain(&random, i == LARGE ? 70 : i + 1);
        descs[i] = prepare_build(blas_inputs(&lands[i].geometry, 1, 0));
    }
    uint64_t size = 0;
    descs[1].postbuild = &(rk_postbuild_desc){&size, RK_POSTBUILD_CURRENT_SIZE};
    descs[1].postbuild_count = 1;
    CHECK_OK(rk_build_many(threaded, descs, COUNT));
    CHECK(size == descs[1].result.size);
    for (uint32_t i = 0; i < COUNT; i++) {
        rk_accel *alone = build_verified(descs[i].inputs);
        check_same_bytes(alone, descs[i].result.data);
        free(alone);
    }
    const char *const names[] = {"build 9: geometry 0", "build 7: geometry 0", "build 2: geometry 0"};
    for (uint32_t i = 0; i < 3; i++) {
        lands[names[i][6] - '0'].indices[4] = 1 << 20;
        CHECK_FAILS(rk_build_many(threaded, descs, COUNT), RK_BAD_INDEX, names[i]);
    }
    for (uint32_t i = 0; i < COUNT; i++) {
        free_buffers(&descs[i]);
        free_terrain(&lands[i]);
    }
    rk_context_destroy(threaded);
}

static bool count_down(void *user, const char *stage, double done)
{
    CHECK(stage && done >= 0 && done <= 1);
    return --*(int *)user != 0;
}

TEST(a_long_build_can_be_cancelled_at_any_report_and_leaves_its_result_alone)
{
    int reports_left = -1;
    rk_context *plain = ctx;
    CHECK_OK(
        rk_context_create(&(rk_context_desc){.threads = 1, .progress = {count_down, &reports_left}}, &ctx));
    terrain land = make_terrain(&(random_source){3}, 92);
    rk_build_desc desc = prepare_build(blas_inputs(&land.geometry, 1, RK_BUILD_PREFER_FAST_TRACE));
    CHECK_OK(rk_build(ctx, &desc));
    int reports = -1 - reports_left;
    CHECK(reports > 10);
    for (int last = 1; last <= reports; last++) {
        reports_left = last;
        CHECK_FAILS(run_refused(&desc), RK_CANCELLED, "");
    }
    free_buffers(&desc);
    free_terrain(&land);
    rk_context_destroy(ctx);
    ctx = plain;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gen1_missing_pointers_and_unknown_values_are_refused),
        cmocka_unit_test(gen2_bld1_buffers_are_large_enough_aligned_and_apart),
        cmocka_unit_test(bld2_flags_are_known_and_agree),
        cmocka_unit_test(bld3_bld4_the_query_follows_no_data_pointer),
        cmocka_unit_test(bld5_lim1_sizes_never_shrink_until_a_limit_error),
        cmocka_unit_test(lim1_counts_past_the_limits_are_refused),
        cmocka_unit_test(bld6_bld8_empty_and_tiny_structures_outlive_their_inputs),
        cmocka_unit_test(inf6_a_build_emits_each_kind_once),
        cmocka_unit_test(many_builds_equal_single_ones_and_name_the_first_failure),
        cmocka_unit_test(a_long_build_can_be_cancelled_at_any_report_and_leaves_its_result_alone),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
