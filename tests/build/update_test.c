#include "inspect.h"

enum { UPDATABLE = RK_BUILD_ALLOW_UPDATE | RK_BUILD_ALLOW_COMPACTION };

static void update_in_place(rk_build_inputs inputs, rk_accel *accel)
{
    rk_build_desc desc = prepare_update(inputs, accel);
    CHECK_OK(rk_build(ctx, &desc));
    free(desc.scratch.data);
}

/* Leaves the source as it was. */
static rk_accel *update_elsewhere(rk_context *context, rk_build_inputs inputs, const rk_accel *source)
{
    rk_buffer before = serialize(source);
    rk_build_desc desc = prepare_update(inputs, (rk_accel *)source);
    desc.result.data = junk_memory(desc.result.size);
    CHECK_OK(rk_build(context, &desc));
    rk_buffer after = serialize(source);
    assert_memory_equal(before.data, after.data, before.size);
    free(before.data);
    free(after.data);
    free(desc.scratch.data);
    return desc.result.data;
}

static rk_status update_refused(rk_build_inputs inputs, rk_accel *accel)
{
    rk_build_desc desc = prepare_update(inputs, accel);
    free(desc.scratch.data);
    desc.scratch = (rk_buffer){junk_memory(1 << 16), 1 << 16};
    rk_status status = run_refused(&desc);
    free(desc.scratch.data);
    return status;
}

static void shake(random_source *random, const terrain *land)
{
    for (uint32_t i = 0; i < 3 * land->geometry.triangles.vertex_count; i++)
        land->vertices[i] = land->vertices[i] * 1.5f + random_between(random, -1, 1);
}

TEST(upd1_an_update_needs_its_flag_and_an_updatable_source_of_its_type)
{
    rk_build_inputs inputs = blas_inputs(NULL, 0, UPDATABLE);
    rk_accel *blas = build_verified(inputs), *fixed = build_verified(blas_inputs(NULL, 0, 0));
    rk_build_desc desc = prepare_update(inputs, blas);
    desc.source = NULL;
    CHECK_FAILS(run_refused(&desc), RK_BAD_ARGUMENT, "needs a source");
    desc.source = rk_bytes_at(blas, 8);
    CHECK_FAILS(run_refused(&desc), RK_MISALIGNED, "source");
    desc.source = blas;
    desc.inputs = inputs;
    CHECK_FAILS(run_refused(&desc), RK_BAD_ARGUMENT, "needs PERFORM_UPDATE");
    CHECK_FAILS(update_refused(inputs, fixed), RK_NOT_UPDATABLE, "ALLOW_UPDATE");
    CHECK_FAILS(update_refused(tlas_inputs(NULL, 0, UPDATABLE), blas), RK_BAD_STRUCTURE, "not a TLAS");
    update_in_place(inputs, blas);
    check_blas_matches(blas, &inputs);
    free(desc.scratch.data);
    free(fixed);
    free(blas);
}

TEST(upd2_only_allow_update_may_be_dropped_and_that_update_is_the_last)
{
    terrain land = make_terrain(&(random_source){1}, 5);
    rk_accel *blas = build_verified(blas_inputs(&land.geometry, 1, UPDATABLE));
    CHECK_FAILS(update_refused(blas_inputs(&land.geometry, 1, UPDATABLE | 4), blas), RK_UPDATE_MISMATCH,
                "0x4");
    rk_build_inputs last = blas_inputs(&land.geometry, 1, RK_BUILD_ALLOW_COMPACTION);
    update_in_place(last, blas);
    check_blas_matches(blas, &last);
    CHECK_FAILS(update_refused(last, blas), RK_NOT_UPDATABLE, "ALLOW_UPDATE");
    free(blas);
    free_terrain(&land);
}

TEST(upd3_the_result_is_the_source_or_apart_from_it_and_as_large)
{
    terrain land = make_terrain(&(random_source){2}, 5);
    rk_build_inputs inputs = blas_inputs(&land.geometry, 1, UPDATABLE);
    rk_accel *blas = build_verified(inputs);
    const rk_build_desc good = prepare_update(inputs, blas);
    rk_build_desc desc = good;
    desc.result.size--;
    CHECK_FAILS(run_refused(&desc), RK_TOO_SMALL, "result.size");
    desc = good;
    desc.scratch.size = 0;
    CHECK_FAILS(run_refused(&desc), RK_TOO_SMALL, "scratch.size");
    desc = good;
    desc.result.data = (char *)blas + RK_ALIGNMENT;
    CHECK_FAILS(rk_build(ctx, &desc), RK_OVERLAP, "source and result");
    desc.result.data = junk_memory(desc.result.size);
    desc.scratch.data = blas;
    CHECK_FAILS(run_refused(&desc), RK_OVERLAP, "source and scratch");
    check_blas_matches(blas, &inputs);
    free(desc.result.data);
    free_buffers(&good);
    free_terrain(&land);
}

TEST(upd3_upd4_det3_a_blas_follows_its_vertices_after_any_copy_on_any_context)
{
    random_source random = {3};
    rk_isa isa = RK_ISA_PORTABLE;
    for (uint32_t round = 0; round < 2 * QUALITY_COUNT; round++) {
        terrain land = make_terrain(&random, round < 2 ? 60 : 14);
        uint32_t vertices = land.geometry.triangles.vertex_count;
        rk_geometry parts[3] = {land.geometry,
                                triangles_of(land.vertices + 3, vertices - 1, land.indices + 6, 30),
                                triangles_of(land.vertices, vertices / 3 * 3, NULL, 0)};
        land.vertices[3 * 20] = round % 3 ? 0 : NAN;
        uint32_t flags = UPDATABLE | qualities[round / 2] | (round == 4 ? RK_BUILD_MINIMIZE_MEMORY : 0);
        rk_build_inputs inputs = blas_inputs(parts, round % 2 ? 3 : 1, flags);
        rk_accel *blas = build_verified(inputs), *same = update_elsewhere(ctx, inputs, blas);
        check_same_bytes(blas, same);
        rk_accel *compact = junk_memory(blas->size);
        CHECK_OK(rk_copy(ctx, (rk_buffer){compact, blas->size}, blas, 0, RK_COPY_COMPACT));
        rk_buffer file = serialize(blas);
        const rk_accel *mapped;
        CHECK_OK(rk_deserialize_in_place(ctx, file.data, file.size, &mapped));

        shake(&random, &land);
        rk_context *other;
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 3, .isa = isa}, &other));
        isa = next_isa(isa);
        rk_accel *moved = update_elsewhere(other, inputs, mapped);
        update_in_place(inputs, blas);
        update_in_place(inputs, compact);
        check_blas_matches(blas, &inputs);
        check_same_bytes(blas, compact);
        check_same_bytes(blas, moved);
        rk_context_destroy(other);
        void *memory[] = {moved, file.data, compact, same, blas};
        for (size_t i = 0; i < RK_COUNT_OF(memory); i++)
            free(memory[i]);
        free_terrain(&land);
    }
}

TEST(upd4_upd6_boxes_and_transforms_may_change_and_collapse)
{
    _Alignas(8) rk_box boxes[2] = {{{0, 0, 0}, {1, 1, 1}}, {{0, 0, 0}, {1, 1, 1}}};
    rk_geometry geometry = boxes_of(boxes, 2);
    rk_build_inputs inputs = blas_inputs(&geometry, 1, UPDATABLE);
    rk_accel *blas = build_verified(inputs);
    boxes[1] = (rk_box){{5, 5, 5}, {5, 5, 5}};
    update_in_place(inputs, blas);
    check_blas_matches(blas, &inputs);
    free(blas);

    _Alignas(16) float transform[12] = {0};
    float corners[9];
    set_flat_triangle(corners, 0);
    geometry = triangles_of(corners, 3, NULL, 0);
    geometry.triangles.transform = transform;
    blas = build_verified(inputs);
    transform[0] = transform[5] = transform[11] = 2;
    update_in_place(inputs, blas);
    CHECK(hit_from_above(blas).t == 3);
    free(blas);
}

TEST(upd4_changed_counts_formats_flags_and_indices_are_refused)
{
    terrain land = make_terrain(&(random_source){4}, 9);
    rk_geometry changed[2] = {land.geometry, land.geometry};
    rk_build_inputs inputs = blas_inputs(changed, 1, UPDATABLE);
    rk_accel *blas = build_verified(inputs);
    _Alignas(16) float transform[12] = {0};
    const char *const names[] = {"number of primitives", "flags",     "vertex_count", "vertex_format",
                                 "index_format",         "transform", "type"};
    for (size_t i = 0; i < RK_COUNT_OF(names); i++) {
        rk_triangles *triangles = &changed[0].triangles;
        triangles->index_count -= i == 0 ? 3 : 0;
        changed[0].flags ^= i == 1;
        triangles->vertex_count -= i == 2;
        triangles->vertex_format = i == 3 ? RK_VERTEX_FLOAT32_XY : RK_VERTEX_FLOAT32_XYZ;
        triangles->index_format = i == 4 ? RK_INDEX_UINT16 : RK_INDEX_UINT32;
        triangles->transform = i == 5 ? transform : NULL;
        changed[0] = i == 6 ? boxes_of((const rk_box *)transform, 1) : changed[0];
        CHECK_FAILS(update_refused(inputs, blas), RK_UPDATE_MISMATCH, names[i]);
        changed[0] = land.geometry;
    }
    CHECK_FAILS(update_refused(blas_inputs(changed, 2, UPDATABLE), blas), RK_UPDATE_MISMATCH, "1 geometries");
    for (uint32_t i = 1; i < land.geometry.triangles.index_count; i++) {
        uint32_t *pair = land.indices + i - 1, first = pair[0], second = pair[1];
        pair[0] = first == second ? UINT32_MAX : second;
        pair[1] = first;
        CHECK_FAILS(update_refused(inputs, blas), RK_UPDATE_MISMATCH, "indices");
        pair[0] = first;
        pair[1] = second;
    }
    free(blas);
    free_terrain(&land);
}

TEST(upd6_activity_cannot_change_and_bad_vertices_write_nothing)
{
    float corners[21] = {[18] = NAN};
    set_flat_triangle(corners, 0);
    set_flat_triangle(corners + 9, 1);
    rk_geometry geometry = triangles_of(corners, 7, (uint32_t[]){0, 1, 2, 3, 4, 5}, 6);
    rk_build_inputs inputs = blas_inputs(&geometry, 1, UPDATABLE);
    rk_accel *whole = build_verified(inputs);
    update_in_place(inputs, whole);
    corners[18] = 0;
    corners[16] = INFINITY;
    CHECK_FAILS(update_refused(inputs, whole), RK_BAD_GEOMETRY, "triangle 1");
    corners[16] = 1e30f;
    CHECK_FAILS(update_refused(inputs, whole), RK_LIMIT, "triangle 1");
    corners[15] = NAN;
    CHECK_FAILS(update_refused(inputs, whole), RK_ACTIVITY_CHANGED, "triangle 1 has become inactive");
    rk_accel *partial = build_verified(inputs);
    corners[15] = corners[16] = 0;
    CHECK_FAILS(update_refused(inputs, partial), RK_ACTIVITY_CHANGED, "triangle 1 has become active");
    free(partial);
    free(whole);
}

TEST(upd5_bld7_every_field_of_an_instance_may_change_even_from_a_file)
{
    random_source random = {5};
    test_world world = random_world(&random, 2500, 20);
    build_world(ctx, &world, UPDATABLE);
    rk_build_inputs inputs = tlas_inputs(world.instances, world.instance_count, UPDATABLE);
    rk_buffer file = serialize(world.tlas);
    const rk_accel *mapped;
    CHECK_OK(rk_deserialize_in_place(ctx, file.data, file.size, &mapped));
    for (uint32_t i = 0; i < world.instance_count; i++) {
        rk_instance *instance = &world.instances[i];
        random_transform(&random, instance->transform);
        instance->id = random_bits(&random);
        instance->mask = random_bits(&random);
        instance->blas = instance->blas ? world.meshes[random_below(&random, world.mesh_count)].blas : NULL;
    }
    rk_accel *moved = update_elsewhere(ctx, inputs, mapped);
    update_in_place(inputs, world.tlas);
    check_tlas_matches(world.tlas, world.instances);
    check_same_bytes(world.tlas, moved);
    free(moved);
    free(file.data);
    free_world(&world);
}

TEST(upd5_upd6_a_tlas_keeps_its_count_and_its_inactive_instances)
{
    rk_accel *blas = build_flat_triangle(0, 0);
    _Alignas(16) rk_instance instances[2] = {instance_of(blas, 0, 0, 0), instance_of(NULL, 0, 0, 0)};
    rk_build_inputs inputs = tlas_inputs(instances, 2, UPDATABLE);
    rk_accel *tlas = build_verified(inputs);
    CHECK_FAILS(update_refused(tlas_inputs(instances, 1, UPDATABLE), tlas), RK_UPDATE_MISMATCH,
                "2 instances");
    instances[1].blas = blas;
    CHECK_FAILS(update_refused(inputs, tlas), RK_ACTIVITY_CHANGED, "instance 1: it has become active");
    instances[0].blas = NULL;
    CHECK_FAILS(update_refused(inputs, tlas), RK_ACTIVITY_CHANGED, "instance 0: it has become inactive");
    instances[0] = instance_of(blas, NAN, 0, 0);
    CHECK_FAILS(update_refused(inputs, tlas), RK_BAD_INSTANCE, "instance 0");
    free(tlas);
    free(blas);
}

/* Serializing gives the altered bytes a true checksum, so that only the verifier's own checks stand in the
 * way. */
static uint32_t update_with_each_byte_changed(rk_build_inputs inputs)
{
    rk_accel *accel = build_verified(inputs);
    uint32_t updated = 0;
    for (uint64_t at = RK_ROOT_AT; at < accel->size; at++) {
        uint8_t *byte = (uint8_t *)accel + at, change = (uint8_t)(1u << at * 5 % 7);
        *byte ^= change;
        rk_buffer file = serialize(accel);
        *byte ^= change;
        const rk_accel *mapped;
        if (rk_deserialize_in_place(ctx, file.data, file.size, &mapped) == RK_OK) {
            rk_build_desc desc = prepare_update(inputs, (rk_accel *)mapped);
            desc.result.data = junk_memory(desc.result.size);
            if (rk_build(ctx, &desc) == RK_OK) {
                hit_from_above(desc.result.data);
                updated++;
            }
            free_buffers(&desc);
        }
        free(file.data);
    }
    free(accel);
    return updated;
}

TEST(an_update_of_anything_that_verifies_stays_in_bounds)
{
    terrain land = make_terrain(&(random_source){6}, 5);
    rk_geometry parts[3] = {land.geometry, triangles_of(NULL, 0, NULL, 0),
                            triangles_of(land.vertices, 6, NULL, 0)};
    CHECK(update_with_each_byte_changed(blas_inputs(parts, 1, UPDATABLE)) > 500);
    CHECK(update_with_each_byte_changed(blas_inputs(parts, 3, UPDATABLE)) > 500);
    rk_accel *blas = build_flat_triangle(0, 0);
    _Alignas(16) rk_instance instances[12];
    for (uint32_t i = 0; i < 12; i++)
        instances[i] = instance_of(i % 5 ? blas : NULL, 0, 0, (float)i);
    CHECK(update_with_each_byte_changed(tlas_inputs(instances, 12, UPDATABLE)) > 500);
    free(blas);
    free_terrain(&land);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(upd1_an_update_needs_its_flag_and_an_updatable_source_of_its_type),
        cmocka_unit_test(upd2_only_allow_update_may_be_dropped_and_that_update_is_the_last),
        cmocka_unit_test(upd3_the_result_is_the_source_or_apart_from_it_and_as_large),
        cmocka_unit_test(upd3_upd4_det3_a_blas_follows_its_vertices_after_any_copy_on_any_context),
        cmocka_unit_test(upd4_upd6_boxes_and_transforms_may_change_and_collapse),
        cmocka_unit_test(upd4_changed_counts_formats_flags_and_indices_are_refused),
        cmocka_unit_test(upd6_activity_cannot_change_and_bad_vertices_write_nothing),
        cmocka_unit_test(upd5_bld7_every_field_of_an_instance_may_change_even_from_a_file),
        cmocka_unit_test(upd5_upd6_a_tlas_keeps_its_count_and_its_inactive_instances),
        cmocka_unit_test(an_update_of_anything_that_verifies_stays_in_bounds),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
