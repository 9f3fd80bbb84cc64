#include "inspect.h"

#include "format/instance.h"

static rk_status instance_refused(rk_instance instance)
{
    _Alignas(16) rk_instance instances[2] = {instance_of(NULL, 0, 0, 0), instance};
    return build_refused(tlas_inputs(instances, 2, 0));
}

TEST(ins1_addresses_are_aligned_and_hold_a_blas)
{
    rk_accel *blas = build_flat_triangle(0, 0), *tlas = build_verified(tlas_inputs(NULL, 0, 0));
    void *junk = junk_memory(2 * RK_ALIGNMENT);
    CHECK_FAILS(instance_refused(instance_of(rk_bytes_at(blas, 128), 0, 0, 0)), RK_MISALIGNED,
                "instance 1: blas");
    CHECK_FAILS(instance_refused(instance_of(tlas, 0, 0, 0)), RK_BAD_STRUCTURE, "instance 1");
    CHECK_FAILS(instance_refused(instance_of(junk, 0, 0, 0)), RK_BAD_STRUCTURE, "instance 1");
    CHECK_FAILS(build_refused(tlas_inputs(rk_bytes_at(junk, 8), 1, 0)), RK_MISALIGNED, "instance 0");
    CHECK_FAILS(build_refused(tlas_inputs(NULL, 1, 0)), RK_BAD_ARGUMENT, "instances is null");
    free(junk);
    free(tlas);
    free(blas);
}

TEST(ins2_bad_flags_are_refused)
{
    rk_accel *blas = build_flat_triangle(0, 0);
    rk_instance instance = instance_of(blas, 0, 0, 0);
    instance.flags = RK_INSTANCE_FORCE_OPAQUE | RK_INSTANCE_FORCE_NON_OPAQUE;
    CHECK_FAILS(instance_refused(instance), RK_BAD_FLAGS, "FORCE_OPAQUE");
    instance.flags = 0x20;
    CHECK_FAILS(instance_refused(instance), RK_UNSUPPORTED, "micromaps");
    instance.flags = 0x40;
    CHECK_FAILS(instance_refused(instance), RK_BAD_ARGUMENT, "0x40");
    free(blas);
}

TEST(ins3_ins4_ins7_hidden_inactive_empty_and_singular_instances_are_missed)
{
    rk_accel *blas = build_flat_triangle(0, 0), *empty = build_verified(blas_inputs(NULL, 0, 0));
    _Alignas(16) rk_instance instances[5] = {instance_of(blas, 0, 0, 1),
                                             instance_of(NULL, NAN, 0, 1),
                                             instance_of(empty, -7, 0, 1),
                                             {.mask = 0xFF, .blas = blas},
                                             instance_of(blas, 0, 0, 0)};
    instances[0].mask = 0;
    rk_accel *tlas = build_verified(tlas_inputs(instances, 5, 0));
    check_tlas_matches(tlas, instances);
    rk_hit hit = hit_from_above(tlas);
    CHECK(hit.instance == 4 && hit.t == 5 && tlas->active_count == 4 && tlas->bounds.min[0] == -7);
    free(tlas);
    free(empty);
    free(blas);
}

TEST(ins5_instances_by_pointer_give_the_same_bytes)
{
    rk_accel *blas = build_flat_triangle(0, 0);
    _Alignas(16) rk_instance instances[2] = {instance_of(blas, 0, 0, 1), instance_of(blas, 5, 0, 0)};
    const rk_instance *pointers[2] = {&instances[0], &instances[1]};
    rk_build_inputs inputs = {.count = 2, .layout = RK_LAYOUT_POINTERS, .instance_pointers = pointers};
    rk_accel *by_pointer = build_verified(inputs), *by_array = build_verified(tlas_inputs(instances, 2, 0));
    check_same_bytes(by_pointer, by_array);
    pointers[1] = NULL;
    CHECK_FAILS(build_refused(inputs), RK_BAD_ARGUMENT, "instance 1");
    free(by_pointer);
    free(by_array);
    free(blas);
}

TEST(ins7_a_transform_is_finite_and_within_the_limit)
{
    rk_accel *blas = build_flat_triangle(0, 0);
    for (int i = 0; i < 12; i++) {
        rk_instance instance = instance_of(blas, 0, 0, 0);
        instance.transform[i / 4][i % 4] = i % 2 ? NAN : -INFINITY;
        CHECK_FAILS(instance_refused(instance), RK_BAD_INSTANCE, "instance 1");
    }
    CHECK_FAILS(instance_refused(instance_of(blas, 0, -0x1p61f, 0)), RK_LIMIT, "instance 1");
    rk_instance huge = {.transform = {{0x1p90f}, {0, 0x1p90f}, {0, 0, 0x1p90f}}, .blas = blas};
    CHECK_FAILS(instance_refused(huge), RK_LIMIT, "instance 1");
    free(blas);
}

TEST(the_table_has_each_blas_in_order_of_first_use_or_each_instance_if_updatable)
{
    rk_accel *a = build_flat_triangle(0, 0), *b = build_flat_triangle(1, 0);
    _Alignas(16) rk_instance instances[4] = {instance_of(b, 0, 0, 0), instance_of(NULL, 0, 0, 0),
                                             instance_of(b, 1, 0, 0), instance_of(a, 0, 0, 0)};
    rk_accel *shared = build_verified(tlas_inputs(instances, 4, 0));
    rk_accel *updatable = build_verified(tlas_inputs(instances, 4, RK_BUILD_ALLOW_UPDATE));
    CHECK(shared->table_count == 2 && updatable->table_count == 4);
    assert_memory_equal(rk_blas_table(shared), ((const void *[]){b, a}), 16);
    assert_memory_equal(rk_blas_table(updatable), ((const void *[]){b, NULL, b, a}), 32);
    free(updatable);
    free(shared);
    free(b);
    free(a);
}

TEST(many_distinct_blases_get_an_entry_each)
{
    enum { DISTINCT = 500, COUNT = 2 * DISTINCT };
    random_source random = {3};
    rk_accel *blas = build_flat_triangle(0, 0);
    size_t step = rk_align_up(blas->size, RK_ALIGNMENT);
    char *copies = junk_memory(8 * step * DISTINCT);
    rk_instance *instances = junk_memory(COUNT * sizeof *instances);
    for (uint32_t i = 0; i < DISTINCT; i++) {
        void *copy = memcpy(copies + (8 * i + random_below(&random, 8)) * step, blas, blas->size);
        instances[i] = instances[COUNT - 1 - i] = instance_of(copy, (float)i, 0, 0);
    }
    rk_accel *tlas = build_verified(tlas_inputs(instances, COUNT, 0));
    check_tlas_matches(tlas, instances);
    CHECK(tlas->table_count == DISTINCT);
    free(tlas);
    free(instances);
    free(copies);
    free(blas);
}

TEST(every_quality_holds_random_instances)
{
    random_source random = {1};
    const uint32_t counts[] = {1, 2, 3, 9, 33, 300, 5000};
    for (size_t i = 0; i < RK_COUNT_OF(counts) * QUALITY_COUNT; i++) {
        test_world world = random_world(&random, counts[i / QUALITY_COUNT], 20);
        build_world(ctx, &world, qualities[i % QUALITY_COUNT]);
        check_tlas_matches(world.tlas, world.instances);
        free_world(&world);
    }
}

TEST(a_lone_instance_has_exactly_the_format_s_box_and_skew_at_any_scale)
{
    random_source random = {2};
    rk_accel *blas = build_flat_triangle(0.3f, 0);
    for (int round = 0; round < 3000; round++) {
        _Alignas(16) rk_instance instance = instance_of(blas, 0, 0, 0);
        random_transform(&random, instance.transform);
        float scale = exp2f(random_between(&random, -140, 35));
        for (int i = 0; i < 12; i++)
            instance.transform[i / 4][i % 4] *=
                round % 4 || i % 4 < 3 ? scale * (round % 3 || i % 4 ? 1 : 1e5f) : 0;
        rk_accel *tlas = build_verified(tlas_inputs(&instance, 1, 0));
        check_tlas_matches(tlas, &instance);
        float inverse[3][3];
        CHECK(tlas->skew == rk_invert_transform(instance.transform, inverse));
        free(tlas);
    }
    free(blas);
}

TEST(depth_is_bounded_for_nested_and_for_equal_instances)
{
    enum { COUNT = 3000 };
    rk_accel *blas = build_flat_triangle(0, 0);
    rk_instance *instances = junk_memory(COUNT * sizeof *instances);
    for (int i = 0; i < 2 * QUALITY_COUNT; i++) {
        for (int n = 0; n < COUNT; n++) {
            float scale = i % 2 ? exp2f((float)n * (96.0f / COUNT) - 40) : 1;
            instances[n] =
                (rk_instance){.transform = {{scale}, {0, scale}, {0, 0, scale}}, .mask = 1, .blas = blas};
        }
        rk_accel *tlas = build_verified(tlas_inputs(instances, COUNT, qualities[i / 2]));
        check_tlas_matches(tlas, instances);
        free(tlas);
    }
    free(instances);
    free(blas);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ins1_addresses_are_aligned_and_hold_a_blas),
        cmocka_unit_test(ins2_bad_flags_are_refused),
        cmocka_unit_test(ins3_ins4_ins7_hidden_inactive_empty_and_singular_instances_are_missed),
        cmocka_unit_test(ins5_instances_by_pointer_give_the_same_bytes),
        cmocka_unit_test(ins7_a_transform_is_finite_and_within_the_limit),
        cmocka_unit_test(the_table_has_each_blas_in_order_of_first_use_or_each_instance_if_updatable),
        cmocka_unit_test(many_distinct_blases_get_an_entry_each),
        cmocka_unit_test(every_quality_holds_random_instances),
        cmocka_unit_test(a_lone_instance_has_exactly_the_format_s_box_and_skew_at_any_scale),
        cmocka_unit_test(depth_is_bounded_for_nested_and_for_equal_instances),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
