#include "inspect.h"

static const float flat[9] = {0, 0, 0, 4, 0, 0, 0, 4, 0};

static rk_status geometry_refused(rk_geometry geometry)
{
    return build_refused(blas_inputs(&geometry, 1, 0));
}

static void check_geometry_gives(rk_geometry geometry, const rk_triangle *expected)
{
    for (uint32_t flags = 0; flags <= RK_BUILD_ALLOW_UPDATE; flags++) {
        rk_accel *blas = build_verified(blas_inputs(&geometry, 1, flags));
        check_blas_holds(blas, expected);
        free(blas);
    }
}

TEST(geo1_triangles_and_boxes_do_not_mix)
{
    _Alignas(8) rk_box box = {{0, 0, 0}, {1, 1, 1}};
    rk_geometry both[2] = {triangles_of(flat, 3, NULL, 0), boxes_of(&box, 1)};
    CHECK_FAILS(build_refused(blas_inputs(both, 2, 0)), RK_BAD_GEOMETRY, "geometry 1");
    both[0].type = 2;
    CHECK_FAILS(geometry_refused(both[0]), RK_UNSUPPORTED, "micromaps");
    both[0].type = 3;
    CHECK_FAILS(geometry_refused(both[0]), RK_BAD_ARGUMENT, "type 3");
}

TEST(geo2_unknown_flags_are_refused)
{
    rk_geometry geometry = triangles_of(flat, 3, NULL, 0);
    geometry.flags = 5;
    CHECK_FAILS(geometry_refused(geometry), RK_BAD_ARGUMENT, "0x4");
}

/* Three vertices of `components` numbers each, in a buffer with no byte to spare. */
static void check_format(uint32_t format, const void *numbers, size_t size, uint32_t components,
                         const float values[9])
{
    char *packed = junk_memory(3 * size * components);
    rk_triangle expected = {0};
    for (uint32_t i = 0; i < 3 * components; i++) {
        memcpy(packed + i * size, (const char *)numbers + i * size, size);
        expected.corner[i / components][i % components] = values[i];
    }
    rk_geometry geometry = triangles_of((const float *)packed, 3, NULL, 0);
    geometry.triangles.vertex_format = format;
    geometry.triangles.vertex_stride = size * components;
    check_geometry_gives(geometry, &expected);
    free(packed);
}

static void check_formats(uint32_t xy, uint32_t xyz, const void *numbers, size_t size, const float values[9])
{
    check_format(xy, numbers, size, 2, values);
    check_format(xyz, numbers, size, 3, values);
}

TEST(geo3_geo4_geo5_every_vertex_format_is_read_exactly)
{
    const float floats[9] = {1, -2, 0x1p-24f, -0.0f, 65504, 0x1.ff8p-15f, 0x1p-14f, 0.333251953125f, 0};
    check_formats(16, 6, floats, 4, floats);
    check_formats(34, 10, (uint16_t[]){0x3C00, 0xC000, 1, 0x8000, 0x7BFF, 0x3FF, 0x400, 0x3555, 0}, 2,
                  floats);
    check_formats(37, 13, (int16_t[]){-32768, -32767, 32767, 0, 1, -1, 4681, -4681, 0}, 2,
                  (float[]){-1, -1, 1, 0, 1 / 32767.0f, -1 / 32767.0f, 1 / 7.0f, -1 / 7.0f, 0});
    check_formats(35, 11, (uint16_t[]){65535, 0, 13107, 21845, 1, 52428, 0, 65535, 0}, 2,
                  (float[]){1, 0, 0.2f, 1 / 3.0f, 1 / 65535.0f, 0.8f, 0, 1, 0});
    check_formats(51, 31, (int8_t[]){-128, -127, 127, 0, 1, -1, 100, 0, 127}, 1,
                  (float[]){-1, -1, 1, 0, 1 / 127.0f, -1 / 127.0f, 100 / 127.0f, 0, 1});
    check_formats(49, 28, (uint8_t[]){255, 0, 51, 85, 1, 204, 0, 255, 0}, 1,
                  (float[]){1, 0, 0.2f, 1 / 3.0f, 1 / 255.0f, 0.8f, 0, 1, 0});
    const uint32_t words[3] = {0xC0000000 | 1023, 341 << 10, 1023 << 20 | 1};
    rk_geometry geometry = triangles_of((const float *)words, 3, NULL, 0);
    geometry.triangles.vertex_format = 24;
    geometry.triangles.vertex_stride = 4;
    check_geometry_gives(geometry, &(rk_triangle){{{1, 0, 0}, {0, 1 / 3.0f, 0}, {1 / 1023.0f, 0, 1}}});
    geometry.triangles.vertex_stride = 8;
    CHECK_FAILS(geometry_refused(geometry), RK_BAD_GEOMETRY, "needs 4");
}

TEST(geo3_other_formats_and_broken_alignments_are_refused)
{
    rk_geometry geometry = triangles_of(flat, 3, NULL, 0);
    const uint32_t unknown[] = {0, 2, 42, 52, 0xFFFFFFFF};
    for (size_t i = 0; i < RK_COUNT_OF(unknown); i++) {
        geometry.triangles.vertex_format = unknown[i];
        CHECK_FAILS(geometry_refused(geometry), RK_BAD_FORMAT, "vertex_format");
    }
    CHECK_FAILS(geometry_refused(triangles_of(rk_bytes_at(flat, 2), 3, NULL, 0)), RK_MISALIGNED, "vertices");
    CHECK_FAILS(geometry_refused(triangles_of(NULL, 3, NULL, 0)), RK_BAD_ARGUMENT, "vertices is null");
    geometry = triangles_of(flat, 3, NULL, 0);
    geometry.triangles.vertex_stride = 14;
    CHECK_FAILS(geometry_refused(geometry), RK_MISALIGNED, "vertex_stride 14");
    geometry.triangles.vertex_stride = 0;
    CHECK_FAILS(geometry_refused(geometry), RK_BAD_GEOMETRY, "vertex_stride 0");
}

TEST(geo6_a_stride_has_32_bits_and_offsets_have_64)
{
    size_t stride = (size_t)1 << 31, size = 2 * stride + 12;
    char *sparse =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(sparse != MAP_FAILED);
    for (size_t i = 0; i < 3; i++)
        memcpy(sparse + i * stride, flat + 3 * i, 12);
    rk_geometry geometry = triangles_of((const float *)sparse, 3, NULL, 0);
    geometry.triangles.vertex_stride = stride | UINT64_C(0xABC) << 32;
    check_geometry_gives(geometry, (const rk_triangle *)flat);
    munmap(sparse, size);
}

TEST(geo7_indices_of_16_and_32_bits_keep_the_corner_order)
{
    const float square[12] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0};
    const rk_triangle expected[2] = {{{{0, 1, 0}, {0, 0, 0}, {1, 0, 0}}},
                                     {{{1, 1, 0}, {1, 0, 0}, {0, 1, 0}}}};
    rk_geometry geometry = triangles_of(square, 4, (uint32_t[]){2, 0, 1, 3, 1, 2}, 6);
    check_geometry_gives(geometry, expected);
    geometry.triangles.index_format = RK_INDEX_UINT16;
    geometry.triangles.indices = (uint16_t[]){2, 0, 1, 3, 1, 2};
    check_geometry_gives(geometry, expected);
}

TEST(geo7_bad_indices_are_refused)
{
    const uint32_t indices[7] = {0, 1, 2, 0, 3, 2, 0};
    CHECK_FAILS(geometry_refused(triangles_of(flat, 3, indices, 6)), RK_BAD_INDEX, "triangle 1 has index 3");
    CHECK_FAILS(geometry_refused(triangles_of(flat, 0, indices, 3)), RK_BAD_INDEX, "0 vertices");
    CHECK_FAILS(geometry_refused(triangles_of(flat, 3, indices, 4)), RK_BAD_GEOMETRY, "index_count 4");
    CHECK_FAILS(geometry_refused(triangles_of(flat, 2, NULL, 0)), RK_BAD_GEOMETRY, "vertex_count 2");
    CHECK_FAILS(geometry_refused(triangles_of(flat, 3, NULL, 3)), RK_BAD_GEOMETRY, "RK_INDEX_NONE");
    CHECK_FAILS(geometry_refused(triangles_of(flat, 3, rk_bytes_at(indices, 2), 3)), RK_MISALIGNED,
                "indices");
    rk_geometry geometry = triangles_of(flat, 3, indices, 3);
    geometry.triangles.index_format = 62;
    CHECK_FAILS(geometry_refused(geometry), RK_BAD_ARGUMENT, "index_format 62");
}

TEST(geo8_a_transform_is_applied_by_rows)
{
    _Alignas(16) float transform[13] = {0, 2, 0, 10, 1, 0, 0, 20, 1, 1, 1, 30};
    rk_geometry geometry = triangles_of(flat, 3, NULL, 0);
    geometry.triangles.transform = transform;
    check_geometry_gives(geometry, &(rk_triangle){{{10, 20, 30}, {10, 24, 34}, {18, 20, 34}}});
    transform[3] = NAN;
    check_geometry_gives(geometry, &(rk_triangle){{{NAN}}});
    transform[3] = 0;
    transform[7] = INFINITY;
    CHECK_FAILS(geometry_refused(geometry), RK_BAD_GEOMETRY, "after the transform");
    geometry.triangles.transform = transform + 1;
    CHECK_FAILS(geometry_refused(geometry), RK_MISALIGNED, "transform");
}

TEST(geo9_geo12_boxes_take_any_stride_and_inverted_ones_become_points)
{
    _Alignas(8)
        rk_box boxes[4] = {{{0, 1, 2}, {3, 4, 5}}, {{NAN, 0, 0}, {INFINITY, NAN, 0}}, {{0, 4, 0}, {2, 2, 8}}};
    const rk_triangle first = {{{0, 1, 2}, {3, 4, 5}, {3, 4, 5}}},
                      point = {{{1, 3, 4}, {1, 3, 4}, {1, 3, 4}}};
    rk_geometry geometry = boxes_of(boxes, 3);
    check_geometry_gives(geometry, (rk_triangle[]){first, {{{NAN}}}, point});
    geometry.boxes.stride = 0;
    check_geometry_gives(geometry, (rk_triangle[]){first, first, first});
    geometry.boxes = (rk_boxes){2, boxes, 2 * sizeof *boxes};
    check_geometry_gives(geometry, (rk_triangle[]){first, point});
    geometry.boxes.stride = 28;
    CHECK_FAILS(geometry_refused(geometry), RK_MISALIGNED, "stride 28");
    CHECK_FAILS(geometry_refused(boxes_of(rk_bytes_at(boxes, 4), 1)), RK_MISALIGNED, "boxes");
    boxes[0].max[0] = NAN;
    CHECK_FAILS(geometry_refused(boxes_of(boxes, 1)), RK_BAD_GEOMETRY, "box 0");
}

TEST(geo10_geo11_only_nan_in_x_is_inactive_and_it_keeps_its_index)
{
    for (int number = 0; number < 9; number++) {
        float corners[18];
        set_flat_triangle(corners, 2);
        set_flat_triangle(corners + 9, 0);
        rk_geometry geometry = triangles_of(corners, 6, NULL, 0);
        corners[number] = -INFINITY;
        CHECK_FAILS(geometry_refused(geometry), RK_BAD_GEOMETRY, "triangle 0");
        corners[number] = 0x1.000002p60f;
        CHECK_FAILS(geometry_refused(geometry), RK_LIMIT, "triangle 0");
        corners[number] = NAN;
        if (number % 3) {
            CHECK_FAILS(geometry_refused(geometry), RK_BAD_GEOMETRY, "triangle 0");
            continue;
        }
        rk_accel *blas = build_verified(blas_inputs(&geometry, 1, 0));
        rk_hit hit = hit_from_above(blas);
        CHECK(hit.primitive == 1 && hit.t == 5 && blas->active_count == 1);
        free(blas);
    }
}

TEST(geo11_empty_geometries_keep_their_indices)
{
    rk_geometry geometries[4] = {triangles_of(NULL, 0, NULL, 0), triangles_of(NULL, 0, NULL, 0),
                                 triangles_of(flat, 3, NULL, 0), triangles_of(NULL, 0, NULL, 0)};
    rk_accel *blas = build_verified(blas_inputs(geometries, 4, 0));
    CHECK(hit_from_above(blas).geometry == 2);
    free(blas);
}

TEST(geo12_geo13_degenerate_triangles_are_kept_and_missed)
{
    const float corners[27] = {1, 1, 2, 1, 1, 2, 1, 1, 2, 0, 1, 1, 2, 1,
                               1, 4, 1, 1, 0, 0, 0, 4, 0, 0, 0, 4, 0};
    rk_geometry geometry = triangles_of(corners, 9, NULL, 0);
    check_geometry_gives(geometry, (const rk_triangle *)corners);
    rk_accel *blas = build_verified(blas_inputs(&geometry, 1, 0));
    CHECK(hit_from_above(blas).primitive == 2);
    free(blas);
}

TEST(ins5_geometries_by_pointer_give_the_same_bytes)
{
    rk_geometry geometries[2] = {triangles_of(flat, 3, NULL, 0),
                                 triangles_of(flat, 3, (uint32_t[]){2, 1, 0}, 3)};
    const rk_geometry *pointers[2] = {&geometries[0], &geometries[1]};
    rk_build_inputs inputs = {
        .type = RK_BLAS, .count = 2, .layout = RK_LAYOUT_POINTERS, .geometry_pointers = pointers};
    rk_accel *by_pointer = build_verified(inputs), *by_array = build_verified(blas_inputs(geometries, 2, 0));
    check_same_bytes(by_pointer, by_array);
    pointers[1] = NULL;
    CHECK_FAILS(build_refused(inputs), RK_BAD_ARGUMENT, "geometry 1");
    free(by_pointer);
    free(by_array);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(geo1_triangles_and_boxes_do_not_mix),
        cmocka_unit_test(geo2_unknown_flags_are_refused),
        cmocka_unit_test(geo3_geo4_geo5_every_vertex_format_is_read_exactly),
        cmocka_unit_test(geo3_other_formats_and_broken_alignments_are_refused),
        cmocka_unit_test(geo6_a_stride_has_32_bits_and_offsets_have_64),
        cmocka_unit_test(geo7_indices_of_16_and_32_bits_keep_the_corner_order),
        cmocka_unit_test(geo7_bad_indices_are_refused),
        cmocka_unit_test(geo8_a_transform_is_applied_by_rows),
        cmocka_unit_test(geo9_geo12_boxes_take_any_stride_and_inverted_ones_become_points),
        cmocka_unit_test(geo10_geo11_only_nan_in_x_is_inactive_and_it_keeps_its_index),
        cmocka_unit_test(geo11_empty_geometries_keep_their_indices),
        cmocka_unit_test(geo12_geo13_degenerate_triangles_are_kept_and_missed),
        cmocka_unit_test(ins5_geometries_by_pointer_give_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
