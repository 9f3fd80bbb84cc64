#include "inspect.h"

#include "build/quantize.h"

/* Returns the number of split copies. */
static uint32_t check_build(rk_build_inputs inputs)
{
    rk_accel *blas = build_structure(ctx, &inputs);
    uint32_t extra = check_blas_matches(blas, &inputs);
    CHECK(extra == 0 || (inputs.flags & (RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_ALLOW_UPDATE)) ==
                            RK_BUILD_PREFER_FAST_TRACE);
    free(blas);
    return extra;
}

enum { VARIANTS = 3 * QUALITY_COUNT };

static uint32_t variant_flags(uint32_t variant)
{
    const uint32_t options[] = {0, RK_BUILD_ALLOW_UPDATE, RK_BUILD_MINIMIZE_MEMORY};
    return qualities[variant % QUALITY_COUNT] | options[variant / QUALITY_COUNT];
}

static uint32_t check_every_variant(const rk_geometry *geometries, uint32_t count)
{
    uint32_t extra = 0;
    for (uint32_t variant = 0; variant < VARIANTS; variant++)
        extra += check_build(blas_inputs(geometries, count, variant_flags(variant)));
    return extra;
}

/* Small triangles, with a long thin one through them after every eight. */
static float *make_needles(random_source *random, uint32_t count, float scale, float offset)
{
    float *corners = junk_memory(36 * (size_t)count);
    for (uint32_t i = 0; i < 3 * count; i++) {
        float start = random_between(random, -1, 1), length = i / 3 % 8 ? 1e-3f : 1,
              *out = corners + i / 3 * 9 + i % 3;
        out[0] = start * scale + offset;
        out[3] = (start + random_between(random, -1e-3f, 1e-3f)) * scale + offset;
        out[6] = (start + random_between(random, -length, length)) * scale + offset;
    }
    return corners;
}

TEST(geo13_geo14_every_variant_holds_soups_balls_and_boxes)
{
    random_source random = {1};
    for (uint32_t round = 0; round < 36; round++) {
        uint32_t count = 1 + random_below(&random, round < 30 ? 150 : 7000);
        test_mesh mesh = round % 3 == 0   ? random_soup(&random, count)
                         : round % 3 == 1 ? bumpy_ball(&random, 1 + count / 400)
                                          : random_boxes(&random, count);
        if (round % 2)
            divide_into_geometries(&random, &mesh);
        rk_geometry geometries[MAX_TEST_GEOMETRIES];
        void *storage;
        rk_build_inputs inputs = mesh_inputs(&mesh, 0, geometries, &storage);
        check_every_variant(geometries, inputs.count);
        free(storage);
        free(mesh.primitives);
    }
}

TEST(every_variant_holds_indexed_meshes_that_share_vertices_across_geometries)
{
    terrain land = make_terrain(&(random_source){2}, 50);
    rk_geometry parts[50];
    for (uint32_t i = 0; i < 50; i++)
        parts[i] = triangles_of(land.vertices, 51 * 51, land.indices + 300 * i, i == 7 ? 0 : 300);
    land.vertices[3 * 700] = NAN;
    check_every_variant(&land.geometry, 1);
    check_every_variant(parts, 50);
    free_terrain(&land);
}

TEST(split_triangles_are_covered_at_any_scale_and_only_if_opaque)
{
    const float placings[][2] = {{1, 0}, {1, 3000}, {0x1p-40f, 0}, {0x1p40f, 0}};
    for (uint32_t i = 0; i < RK_COUNT_OF(placings); i++) {
        float *corners = make_needles(&(random_source){i}, 3000, placings[i][0], placings[i][1]);
        rk_geometry thirds[3];
        for (uint32_t flags = 0; flags < 3; flags++) {
            thirds[flags] = triangles_of(corners + 9000 * flags, 3000, NULL, 0);
            thirds[flags].flags = flags == 2 ? RK_GEOMETRY_OPAQUE | RK_GEOMETRY_NO_DUPLICATE_ANYHIT : flags;
        }
        CHECK(check_every_variant(thirds, 3) > 0);
        free(corners);
    }
}

TEST(seventy_thousand_equal_triangles_end_and_tie_to_the_lowest_id)
{
    enum { COUNT = 70000 };
    float *corners = junk_memory(36 * COUNT);
    for (uint32_t i = 0; i < COUNT; i++)
        set_flat_triangle(corners + 9 * i, 0);
    rk_geometry geometry = triangles_of(corners, 3 * COUNT, NULL, 0);
    for (uint32_t i = 0; i < QUALITY_COUNT; i++) {
        rk_build_inputs inputs = blas_inputs(&geometry, 1, qualities[i]);
        rk_accel *blas = build_structure(ctx, &inputs);
        CHECK(check_blas_matches(blas, &inputs) == 0);
        rk_hit hit = hit_from_above(blas);
        CHECK(hit.t == 5 && hit.primitive == 0 && blas->leaf_count < COUNT / 8);
        free(blas);
    }
    free(corners);
}

/* The verifier checks the depth, and the buffers have exactly the worst-case sizes. */
TEST(bld4_depth_and_size_are_bounded_for_exponentially_spaced_triangles)
{
    const uint32_t counts[] = {60, 200, 3000};
    random_source random = {3};
    for (uint32_t i = 0; i < 2 * RK_COUNT_OF(counts); i++) {
        uint32_t count = counts[i / 2];
        float *corners = junk_memory(36 * (size_t)count);
        for (uint32_t n = 0; n < 9 * count; n++) {
            uint32_t triangle = n / 9;
            float scale = exp2f(60 - (float)triangle * 200 / (float)count);
            corners[n] = scale * (i % 2 ? random_between(&random, -1, 1) : random_between(&random, 0.9f, 1));
        }
        rk_geometry geometry = triangles_of(corners, 3 * count, NULL, 0);
        check_every_variant(&geometry, 1);
        free(corners);
    }
}

TEST(bld4_sizes_hold_when_every_triangle_wants_its_own_leaf)
{
    enum { COUNT = 4000 };
    random_source random = {4};
    float *corners = junk_memory(36 * COUNT);
    for (uint32_t n = 0; n < 3 * COUNT; n++) {
        float centre = random_between(&random, -1e6f, 1e6f);
        for (uint32_t corner = 0; corner < 3; corner++)
            corners[n / 3 * 9 + 3 * corner + n % 3] = centre + random_between(&random, -1, 1);
    }
    rk_geometry geometry = triangles_of(corners, 3 * COUNT, NULL, 0);
    check_every_variant(&geometry, 1);
    free(corners);
}

static void check_same_everywhere(rk_build_inputs inputs)
{
    rk_accel *first = build_structure(ctx, &inputs);
    const uint32_t threads[] = {2, 8, 3, 4};
    FOR_EACH_ISA (isa) {
        rk_context *other;
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = threads[isa - 1], .isa = isa}, &other));
        rk_build_desc desc = prepare_build(inputs);
        memset(desc.result.data, (int)(85 * isa), desc.result.size);
        memset(desc.scratch.data, (int)(255 * (isa - 1)), desc.scratch.size);
        CHECK_OK(rk_build(other, &desc));
        CHECK(memcmp(first, desc.result.data, rk_used_size(first)) == 0);
        free_buffers(&desc);
        rk_context_destroy(other);
    }
    free(first);
}

TEST(det3_bytes_are_the_same_for_any_threads_instruction_set_and_buffer_contents)
{
    random_source random = {5};
    terrain land = make_terrain(&random, 80);
    float *needles = make_needles(&random, 4000, 40, 40);
    rk_geometry geometries[2] = {land.geometry, triangles_of(needles, 12000, NULL, 0)};
    test_world world = random_world(&random, 7000, 10);
    build_world(ctx, &world, 0);
    for (uint32_t variant = 0; variant < 2 * QUALITY_COUNT; variant++) {
        check_same_everywhere(blas_inputs(geometries, 2, variant_flags(variant)));
        check_same_everywhere(tlas_inputs(world.instances, world.instance_count, variant_flags(variant)));
    }
    free_world(&world);
    free(needles);
    free_terrain(&land);
}

/* So few places give ties, repeated corners, both zeros, and vertices that many triangles share. */
TEST(det3_triangles_on_a_coarse_lattice_are_held_and_the_same_everywhere)
{
    random_source random = {9};
    for (uint32_t round = 0; round < 2 * VARIANTS; round++) {
        uint32_t count = 1 + random_below(&random, round < VARIANTS ? 300 : 5000),
                 side = 1 + random_below(&random, 12);
        float *corners = junk_memory(36 * (size_t)count);
        for (uint32_t n = 0; n < 3 * count; n++) {
            uint32_t place = random_below(&random, side);
            for (uint32_t corner = 0; corner < 3; corner++) {
                float value = (float)(place + random_below(&random, 2)) - 1;
                corners[n / 3 * 9 + 3 * corner + n % 3] =
                    value == 0 && random_below(&random, 2) ? -value : value;
            }
        }
        rk_geometry geometry = triangles_of(corners, 3 * count, NULL, 0);
        rk_build_inputs inputs = blas_inputs(&geometry, 1, variant_flags(round % VARIANTS));
        check_build(inputs);
        check_same_everywhere(inputs);
        free(corners);
    }
}

/* Each patch lies within one cell of the keys that suit the one around it. */
TEST(a_fast_build_tells_apart_dense_patches_within_dense_patches)
{
    enum { PATCHES = 4, SIDE = 56, VERTICES = (SIDE + 1) * (SIDE + 1) };
    random_source random = {8};
    terrain lands[PATCHES];
    rk_geometry geometries[PATCHES];
    for (uint32_t i = 0; i < PATCHES; i++) {
        lands[i] = make_terrain(&random, SIDE);
        for (uint32_t n = 0; n < 3 * VERTICES; n++)
            lands[i].vertices[n] *= exp2f(-14 * (float)i);
        for (uint32_t n = 2 * SIDE * SIDE; n > 1; n--) {
            uint32_t *last = lands[i].indices + 3 * (n - 1),
                     *other = lands[i].indices + 3 * random_below(&random, n);
            for (int corner = 0; corner < 3; corner++) {
                uint32_t moving = last[corner];
                last[corner] = other[corner];
                other[corner] = moving;
            }
        }
        lands[i].vertices[3 * 100] = NAN;
        geometries[i] = lands[i].geometry;
    }
    rk_build_inputs inputs = blas_inputs(geometries, PATCHES, RK_BUILD_PREFER_FAST_BUILD);
    check_build(inputs);
    check_same_everywhere(inputs);
    /* Triangles that were left shuffled would share no vertices, and fit five to a leaf. */
    rk_accel *blas = build_verified(inputs);
    CHECK(blas->leaf_count * 9 < blas->item_count);
    free(blas);
    for (uint32_t i = 0; i < PATCHES; i++)
        free_terrain(&lands[i]);
}

/* As in a pool of particles, of which few are in use. A sample of them finds only the one point. */
TEST(a_fast_build_parts_a_few_triangles_from_a_heap_of_collapsed_ones)
{
    enum { COUNT = 40000, APART = 1777 };
    for (int side = -1; side <= 1; side += 2) {
        float *corners = calloc(COUNT, 36);
        for (uint32_t i = APART; i < COUNT; i += APART)
            for (uint32_t n = 0; n < 9; n++)
                corners[9 * i + n] = (float)side * (n % 4 ? 8.0f : 9.0f);
        rk_geometry geometry = triangles_of(corners, 3 * COUNT, NULL, 0);
        rk_accel *blas = build_verified(blas_inputs(&geometry, 1, RK_BUILD_PREFER_FAST_BUILD));
        uint32_t spanning = 0;
        for (uint32_t i = 0; i < RK_NODE_SLOTS * blas->node_count; i++) {
            rk_box box = rk_grid_box(&rk_nodes(blas)[i / RK_NODE_SLOTS].boxes, i % RK_NODE_SLOTS);
            spanning += box.max[0] - box.min[0] > 8;
        }
        CHECK(spanning < blas->depth);
        free(blas);
        free(corners);
    }
}

TEST(a_regular_mesh_fills_its_leaves_and_children_lie_towards_their_corners)
{
    terrain land = make_terrain(&(random_source){6}, 64);
    for (uint32_t i = 0; i < QUALITY_COUNT; i++) {
        rk_accel *blas = build_verified(blas_inputs(&land.geometry, 1, qualities[i]));
        uint32_t fill = qualities[i] == RK_BUILD_PREFER_FAST_TRACE ? 14 : 9;
        CHECK(blas->leaf_count * fill < blas->item_count && blas->node_count * 4 < blas->leaf_count);
        free(blas);
    }
    free_terrain(&land);

    rk_accel *blas = build_flat_triangle(0, 0);
    _Alignas(16) rk_instance instances[8];
    for (uint32_t i = 0; i < 8; i++) {
        uint32_t corner = i * 5 % 8;
        instances[i] =
            instance_of(blas, (float)(corner & 1) * 9, (float)(corner & 2) * 9, (float)(corner & 4) * 9);
    }
    rk_accel *tlas = build_verified(tlas_inputs(instances, 8, 0));
    for (uint32_t i = 0; i < 8; i++)
        CHECK(rk_instance_at(tlas, rk_nodes(tlas)->child[i * 5 % 8]) == rk_instance_records(tlas) + i);
    free(tlas);
    free(blas);
}

static rk_box random_box(random_source *random, const float centre[3], float size)
{
    rk_box box;
    for (int a = 0; a < 3; a++) {
        box.min[a] = centre[a] + random_between(random, -size, size);
        box.max[a] = box.min[a] + (random_below(random, 4) ? random_between(random, 0, size) : 0);
    }
    return box;
}

TEST(the_vector_quantizer_equals_the_format_s)
{
    random_source random = {7};
    for (int round = 0; round < 20000; round++) {
        float size = exp2f(random_between(&random, -140, 58)), centre[3];
        for (int a = 0; a < 3; a++)
            centre[a] = (float)((int)random_below(&random, 3) - 1) *
                        fminf(size * exp2f(random_between(&random, -3, 28)), 0x1p59f);
        rk_box boxes[RK_NODE_SLOTS], all = rk_empty_box();
        vector_box vectors[RK_NODE_SLOTS], vector_all = empty_box();
        for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
            rk_box box = slot == round % 8 || random_below(&random, 2) ? random_box(&random, centre, size)
                                                                       : rk_empty_box();
            boxes[slot] = box;
            vectors[slot] =
                (float8){-box.min[0], -box.min[1], -box.min[2], 0, box.max[0], box.max[1], box.max[2], 0};
            rk_box_grow(&all, &box);
            vector_all = max8(vector_all, vectors[slot]);
        }
        rk_box_grid expected, got;
        rk_quantize_boxes(&expected, &all, boxes);
        quantize_boxes(&got, vector_all, vectors);
        assert_memory_equal(&got, &expected, sizeof got);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(geo13_geo14_every_variant_holds_soups_balls_and_boxes),
        cmocka_unit_test(every_variant_holds_indexed_meshes_that_share_vertices_across_geometries),
        cmocka_unit_test(split_triangles_are_covered_at_any_scale_and_only_if_opaque),
        cmocka_unit_test(seventy_thousand_equal_triangles_end_and_tie_to_the_lowest_id),
        cmocka_unit_test(bld4_depth_and_size_are_bounded_for_exponentially_spaced_triangles),
        cmocka_unit_test(bld4_sizes_hold_when_every_triangle_wants_its_own_leaf),
        cmocka_unit_test(det3_bytes_are_the_same_for_any_threads_instruction_set_and_buffer_contents),
        cmocka_unit_test(det3_triangles_on_a_coarse_lattice_are_held_and_the_same_everywhere),
        cmocka_unit_test(a_fast_build_tells_apart_dense_patches_within_dense_patches),
        cmocka_unit_test(a_fast_build_parts_a_few_triangles_from_a_heap_of_collapsed_ones),
        cmocka_unit_test(a_regular_mesh_fills_its_leaves_and_children_lie_towards_their_corners),
        cmocka_unit_test(the_vector_quantizer_equals_the_format_s),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
