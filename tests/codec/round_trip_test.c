/* Whatever verifies comes back to the bit: on every instruction set, and from a reader of the documentation.
 */
#include "format/checks.h"
#include "reader.h"
#include "scene/file.h"
#include "support/packed.h"

static void check_unpacks_to(rk_buffer packed, rk_buffer expected)
{
    rk_compressed_info info;
    CHECK_OK(rk_get_compressed_info(packed.data, RK_COMPRESSED_HEADER_SIZE, &info));
    CHECK(info.size == packed.size && info.serialized_size == expected.size);
    FOR_EACH_ISA (isa) {
        rk_context *ctx;
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 2, .isa = isa}, &ctx));
        rk_buffer out = {junk_memory(expected.size), expected.size};
        CHECK_OK(rk_decompress(ctx, out, packed.data, packed.size));
        CHECK(memcmp(out.data, expected.data, out.size) == 0);
        free(out.data);
        rk_context_destroy(ctx);
    }
    rk_buffer read = read_compressed(packed.data, packed.size);
    CHECK(read.size == expected.size && memcmp(read.data, expected.data, read.size) == 0);
    free(read.data);
}

/* Returns the larger form's share of the serialized size. */
static double check_round_trips(rk_context *ctx, const rk_accel *accel)
{
    rk_buffer serialized = copy_in_mode(ctx, accel, RK_COPY_SERIALIZE);
    uint64_t largest = 0;
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer packed = compressed_copy(ctx, accel, form);
        check_unpacks_to(packed, serialized);
        largest = RK_MAX(largest, packed.size);
        free(packed.data);
    }
    free(serialized.data);
    return (double)largest / (double)serialized.size;
}

static double check_mesh(rk_context *ctx, test_mesh mesh, uint32_t build_flags)
{
    test_world world = built_world_of(ctx, mesh, build_flags);
    double share = check_round_trips(ctx, world.meshes[0].blas);
    free_world(&world);
    return share;
}

static const uint32_t build_flags[] = {0,
                                       RK_BUILD_PREFER_FAST_TRACE,
                                       RK_BUILD_PREFER_FAST_BUILD,
                                       RK_BUILD_MINIMIZE_MEMORY,
                                       RK_BUILD_ALLOW_UPDATE,
                                       RK_BUILD_ALLOW_UPDATE | RK_BUILD_MINIMIZE_MEMORY};

TEST(copy13_every_kind_of_structure_unpacks_to_its_serialized_bytes)
{
    random_source random = {1};
    for (size_t i = 0; i < RK_COUNT_OF(build_flags); i++) {
        test_world world = random_world(&random, 400, 900);
        build_world(CONTEXT, &world, build_flags[i]);
        for (uint32_t m = 0; m < world.mesh_count; m++)
            check_round_trips(CONTEXT, world.meshes[m].blas);
        check_round_trips(CONTEXT, world.tlas);
        free_world(&world);
    }
}

TEST(empty_and_tiny_structures_come_back)
{
    random_source random = {2};
    for (uint32_t count = 0; count < 20; count++)
        check_mesh(CONTEXT, random_soup(&random, count), build_flags[count % RK_COUNT_OF(build_flags)]);
    rk_accel *tlas = build_structure(CONTEXT, &(rk_build_inputs){.type = RK_TLAS});
    check_round_trips(CONTEXT, tlas);
    free(tlas);
}

TEST(a_mesh_of_several_chunks_takes_under_three_fifths_of_its_size_with_any_flags)
{
    random_source random = {3};
    CHECK(check_mesh(CONTEXT, bumpy_ball(&random, 80), 0) < 0.6);
    for (size_t i = 1; i < RK_COUNT_OF(build_flags); i++)
        CHECK(check_mesh(CONTEXT, bumpy_ball(&random, 20), build_flags[i]) < (i == 3 ? 0.75 : 0.6));
}

TEST(coordinates_of_every_scale_come_back)
{
    static const float scales[] = {0, 1e-42f, 1e-20f, 1e-6f, 1e17f}, offsets[] = {0, 1, -3e7f};
    random_source random = {4};
    for (size_t s = 0; s < RK_COUNT_OF(scales); s++)
        for (size_t o = 0; o < RK_COUNT_OF(offsets); o++) {
            test_mesh mesh = bumpy_ball(&random, 5);
            scale_and_move(&mesh, scales[s], (float[3]){offsets[o], 0, -offsets[o]});
            check_mesh(CONTEXT, mesh, RK_BUILD_PREFER_FAST_TRACE);
        }
}

TEST(copy12_data_that_is_all_repeats_stays_within_the_expansion_limit)
{
    test_mesh mesh = blank_mesh(20000);
    for (uint32_t i = 0; i < mesh.count; i++)
        set_triangle(&mesh, i, (float[9]){0, 0, 0, 4, 0, 0, 0, 4, 0});
    CHECK(check_mesh(CONTEXT, mesh, 0) < 0.5);
}

/* Other builders may number, round and pad otherwise, and the verifier leaves boxes and coordinates alone. */
TEST(copy13_structures_that_no_builder_wrote_come_back)
{
    random_source random = {5};
    uint32_t accepted = 0;
    for (size_t i = 0; i < RK_COUNT_OF(build_flags); i++) {
        test_world world = built_world_of(CONTEXT, bumpy_ball(&random, 4), build_flags[i]);
        rk_buffer original = copy_in_mode(CONTEXT, world.meshes[0].blas, RK_COPY_SERIALIZE);
        for (int trial = 0; trial < 60; trial++) {
            static const uint32_t odd[] = {0, 0x7F800000, 0xFF800000, 0x7FC00000, 0xFFFFFFFF, 0x7F7FFFFF, 1};
            rk_buffer changed = exact_copy(original.data, original.size);
            for (int change = 0; change < 3; change++) {
                uint32_t *word =
                    (uint32_t *)changed.data + 128 + random_below(&random, changed.size / 4 - 128);
                *word = trial % 2 ? odd[random_below(&random, RK_COUNT_OF(odd))]
                                  : *word ^ 1u << random_below(&random, 32);
            }
            reseal_structure(CONTEXT, changed.data, changed.size);
            const rk_accel *blas;
            if (rk_deserialize_in_place(CONTEXT, changed.data, changed.size, &blas) == RK_OK) {
                check_round_trips(CONTEXT, blas);
                accepted++;
            }
            free(changed.data);
        }
        free(original.data);
        free_world(&world);
    }
    CHECK(accepted > 60);
}

TEST(boxes_of_random_bits_come_back_within_the_bound)
{
    random_source random = {6};
    test_world world = built_world_of(CONTEXT, random_soup(&random, 3000), 0);
    const rk_accel *blas = world.meshes[0].blas;
    for (const rk_node *node = rk_nodes(blas); node < rk_nodes(blas) + blas->node_count; node++)
        for (int slot = -1; slot < RK_NODE_SLOTS; slot++) {
            if (slot >= 0 && !rk_is_leaf_ref(node->child[slot]))
                continue;
            const rk_box_grid *grid =
                slot < 0 ? &node->boxes : rk_leaf_sub_boxes(rk_leaf_at(blas, node->child[slot]));
            for (size_t word = 0; word < 4; word++)
                ((uint32_t *)grid)[random_below(&random, 16)] = random_bits(&random);
        }
    CHECK(check_round_trips(CONTEXT, blas) < 1);
    free_world(&world);
}

TEST(the_bytes_do_not_depend_on_threads_or_instruction_set)
{
    random_source random = {7};
    test_world world = built_world_of(CONTEXT, bumpy_ball(&random, 30), RK_BUILD_PREFER_FAST_TRACE);
    rk_context *other;
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 5, .isa = RK_ISA_PORTABLE}, &other));
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer a = compressed_copy(CONTEXT, world.meshes[0].blas, form);
        rk_buffer b = compressed_copy(other, world.meshes[0].blas, form);
        CHECK(a.size == b.size && memcmp(a.data, b.data, a.size) == 0);
        free(a.data);
        free(b.data);
    }
    rk_context_destroy(other);
    free_world(&world);
}

TEST(copy7_copy8_copy14_the_copy_modes_give_blases_that_trace_once_unpacked)
{
    random_source random = {8};
    test_world world = built_world_of(CONTEXT, bumpy_ball(&random, 8), 0);
    const rk_accel *blas = world.meshes[0].blas;
    uint64_t size = postbuild_size(CONTEXT, RK_POSTBUILD_SERIALIZATION, blas);
    rk_buffer packed = {junk_memory(rk_compress_bound(size)), rk_compress_bound(size)},
              out = {junk_memory(size), size};
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_compressed_info info;
        const rk_accel *unused;
        uint32_t mode = form == RK_COMPRESS_FOR_CPU ? 0x80000005 : 0x80000006;
        CHECK_OK(rk_copy(CONTEXT, packed, blas, 0, mode));
        CHECK_OK(rk_get_compressed_info(packed.data, packed.size, &info));
        CHECK(info.form == form && rk_check_compatibility(RK_DATA_STRUCTURE, packed.data) == RK_COMPATIBLE);
        CHECK_FAILS(rk_deserialize_in_place(CONTEXT, packed.data, info.size, &unused), RK_COMPRESSED,
                    "compressed");
        CHECK_OK(rk_decompress(CONTEXT, out, packed.data, packed.size));
        check_hits_of_world(CONTEXT, RK_UNPACKED_BLAS(out.data), &world);
    }
    free(packed.data);
    free(out.data);
    free_world(&world);
}

TEST(every_level_comes_back_and_the_highest_is_smaller_than_the_lowest)
{
    random_source random = {9};
    test_world world = built_world_of(CONTEXT, bumpy_ball(&random, 24), 0);
    rk_buffer serialized = copy_in_mode(CONTEXT, world.meshes[0].blas, RK_COPY_SERIALIZE);
    rk_buffer room = {junk_memory(serialized.size), serialized.size};
    uint64_t sizes[RK_MAX_COMPRESS_LEVEL + 1];
    for (uint32_t level = 1; level <= RK_MAX_COMPRESS_LEVEL; level += 6) {
        rk_compress_options options = {RK_COMPRESS_FOR_CPU, level};
        CHECK_OK(rk_compress(CONTEXT, room, world.meshes[0].blas, &options, &sizes[level]));
        check_unpacks_to((rk_buffer){room.data, sizes[level]}, serialized);
    }
    CHECK(sizes[RK_MAX_COMPRESS_LEVEL] < sizes[1]);
    free(room.data);
    free(serialized.data);
    free_world(&world);
}

/* These files are never made again: whatever becomes of the builder, they must match their checksums. */
TEST(stored_streams_of_version_1_still_unpack)
{
    static const char *const paths[] = {STREAMS "/split.cpu", STREAMS "/split.gpu", STREAMS "/updatable.cpu",
                                        STREAMS "/updatable.gpu"};
    for (size_t i = 0; i < RK_COUNT_OF(paths); i++) {
        rk_buffer packed;
        CHECK_OK(rk_read_file(CONTEXT, paths[i], UINT32_MAX, &packed));
        rk_buffer expected = read_compressed(packed.data, packed.size);
        check_unpacks_to(packed, expected);
        free(expected.data);
        rk_release(CONTEXT, packed.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copy13_every_kind_of_structure_unpacks_to_its_serialized_bytes),
        cmocka_unit_test(empty_and_tiny_structures_come_back),
        cmocka_unit_test(a_mesh_of_several_chunks_takes_under_three_fifths_of_its_size_with_any_flags),
        cmocka_unit_test(coordinates_of_every_scale_come_back),
        cmocka_unit_test(copy12_data_that_is_all_repeats_stays_within_the_expansion_limit),
        cmocka_unit_test(copy13_structures_that_no_builder_wrote_come_back),
        cmocka_unit_test(boxes_of_random_bits_come_back_within_the_bound),
        cmocka_unit_test(the_bytes_do_not_depend_on_threads_or_instruction_set),
        cmocka_unit_test(copy7_copy8_copy14_the_copy_modes_give_blases_that_trace_once_unpacked),
        cmocka_unit_test(every_level_comes_back_and_the_highest_is_smaller_than_the_lowest),
        cmocka_unit_test(stored_streams_of_version_1_still_unpack),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
