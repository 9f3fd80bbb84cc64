/* Damaged streams and bad arguments. Buffers are of exact sizes, for the sanitizers to guard. */
#include "codec/stream.h"
#include "support/packed.h"

typedef struct {
    test_world world;
    rk_buffer packed, out;
} sample;

static sample make_sample(rk_context *ctx, uint32_t form, uint32_t side, uint32_t build_flags)
{
    random_source random = {side};
    sample s = {.world = built_world_of(ctx, bumpy_ball(&random, side), build_flags)};
    s.packed = compressed_copy(ctx, s.world.meshes[0].blas, form);
    s.out.size = rk_serialized_size(s.world.meshes[0].blas);
    s.out.data = junk_memory(s.out.size);
    return s;
}

static void free_sample(sample *s)
{
    free(s->packed.data);
    free(s->out.data);
    free_world(&s->world);
}

TEST(copy13_a_change_to_any_byte_is_found)
{
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        sample s = make_sample(CONTEXT, form, 3, 0);
        uint8_t *bytes = s.packed.data;
        for (uint64_t at = 0; at < s.packed.size; at++) {
            bytes[at] ^= 1 << at % 8;
            rk_status status = rk_decompress(CONTEXT, s.out, bytes, s.packed.size);
            bytes[at] ^= 1 << at % 8;
            if (at < sizeof(rk_identifier))
                CHECK(status == RK_UNRECOGNIZED || status == RK_VERSION_MISMATCH);
            else
                CHECK_FAILS(status, RK_CORRUPT, "at byte");
        }
        free_sample(&s);
    }
}

TEST(ser7_a_stream_cut_at_any_length_is_truncated)
{
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        sample s = make_sample(CONTEXT, form, 2, 0);
        for (uint64_t size = 1; size < s.packed.size; size++) {
            rk_buffer cut = exact_copy(s.packed.data, size);
            CHECK_FAILS(rk_decompress(CONTEXT, s.out, cut.data, size), RK_TRUNCATED, "ends early");
            free(cut.data);
        }
        free_sample(&s);
    }
}

TEST(copy13_changes_behind_good_checksums_are_refused_or_do_no_harm)
{
    static const uint32_t build_flags[] = {0, RK_BUILD_ALLOW_UPDATE, RK_BUILD_MINIMIZE_MEMORY};
    random_source random = {11};
    rk_context *contexts[RK_ISA_NEON];
    uint32_t context_count = 0;
    FOR_EACH_ISA (isa)
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1, .isa = isa}, &contexts[context_count++]));
    for (uint32_t round = 0; round < 6; round++) {
        sample s = make_sample(CONTEXT, RK_COMPRESS_FOR_CPU + round % 2, 3 + round, build_flags[round / 2]);
        rk_buffer right = copy_in_mode(CONTEXT, s.world.meshes[0].blas, RK_COPY_SERIALIZE);
        uint32_t refused = 0;
        for (int trial = 0; trial < 600; trial++) {
            rk_buffer changed = exact_copy(s.packed.data, s.packed.size);
            mutate_stream(&random, changed);
            rk_status statuses[RK_COUNT_OF(contexts)] = {0};
            for (uint32_t i = 0; i < context_count; i++) {
                memset(s.out.data, 0xA5, s.out.size);
                statuses[i] = rk_decompress(contexts[i], s.out, changed.data, changed.size);
                CHECK(statuses[i] == statuses[0]);
                CHECK(statuses[i] != RK_OK || memcmp(s.out.data, right.data, right.size) == 0);
            }
            refused += statuses[0] == RK_CORRUPT;
            free(changed.data);
        }
        CHECK(refused > 500);
        free(right.data);
        free_sample(&s);
    }
    while (context_count)
        rk_context_destroy(contexts[--context_count]);
}

TEST(a_small_stream_that_declares_a_huge_size_is_refused_from_its_header)
{
    sample s = make_sample(CONTEXT, RK_COMPRESS_FOR_CPU, 2, 0);
    rk_stream_header *header = s.packed.data;
    rk_compressed_info info;
    header->serialized_size = RK_MAX_EXPANSION * header->size;
    reseal_stream(header, s.packed.size);
    CHECK_OK(rk_get_compressed_info(header, sizeof *header, &info));
    header->serialized_size += 16;
    reseal_stream(header, s.packed.size);
    CHECK_FAILS(rk_get_compressed_info(header, sizeof *header, &info), RK_CORRUPT, "header");
    free_sample(&s);
}

TEST(copy13_each_item_of_a_batch_gets_its_own_status)
{
    enum { COUNT = 7 };
    sample s[COUNT];
    rk_decompress_item items[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        s[i] = make_sample(CONTEXT, RK_COMPRESS_FOR_CPU + i % 2, i == 6 ? 36 : 2 + i, 0);
        items[i] = (rk_decompress_item){s[i].out, s[i].packed.data, s[i].packed.size};
    }
    uint32_t statuses[COUNT];
    CHECK_OK(rk_decompress_batch(CONTEXT, items, COUNT, statuses));
    ((char *)s[1].packed.data)[200]++;
    items[2].source_size--;
    items[3].destination.size--;
    items[4].source = NULL;
    CHECK_FAILS(rk_decompress_batch(CONTEXT, items, COUNT, statuses), RK_CORRUPT, "item 1");
    const uint32_t expected[COUNT] = {RK_OK,           RK_CORRUPT, RK_TRUNCATED, RK_TOO_SMALL,
                                      RK_BAD_ARGUMENT, RK_OK,      RK_OK};
    assert_memory_equal(statuses, expected, sizeof expected);
    CHECK_FAILS(rk_get_statistics(CONTEXT, RK_UNPACKED_BLAS(s[1].out.data), &(rk_statistics){0}),
                RK_BAD_STRUCTURE, "");
    for (uint32_t i = 0; i < COUNT; i++) {
        if (expected[i] == RK_OK)
            check_hits_of_world(CONTEXT, RK_UNPACKED_BLAS(s[i].out.data), &s[i].world);
        free_sample(&s[i]);
    }
}

TEST(copy1_bad_arguments_are_named)
{
    sample s = make_sample(CONTEXT, RK_COMPRESS_FOR_GPU, 4, 0);
    rk_accel *blas = s.world.meshes[0].blas;
    rk_compress_options options = {.form = RK_COMPRESS_FOR_GPU};
    rk_buffer shifted = {(char *)s.out.data + 8, s.out.size - 8};
    uint64_t size;
    CHECK_OK(rk_compress(CONTEXT, s.packed, blas, &options, &size));
    CHECK_FAILS(rk_decompress(CONTEXT, shifted, s.packed.data, size), RK_MISALIGNED, "destination");
    CHECK_FAILS(rk_decompress(CONTEXT, s.out, shifted.data, size), RK_MISALIGNED, "source");
    CHECK_FAILS(rk_decompress(CONTEXT, s.out, memcpy(s.out.data, s.packed.data, size), size), RK_OVERLAP,
                "overlaps");
    CHECK_OK(rk_copy(CONTEXT, s.out, blas, 0, RK_COPY_SERIALIZE));
    CHECK_FAILS(rk_decompress(CONTEXT, s.packed, s.out.data, s.out.size), RK_UNRECOGNIZED, "compressed");
    CHECK_FAILS(rk_compress(CONTEXT, (rk_buffer){s.packed.data, size - 1}, blas, &options, &size),
                RK_TOO_SMALL, "suffice");
    CHECK_FAILS(rk_compress(CONTEXT, shifted, blas, &options, &size), RK_MISALIGNED, "destination");
    CHECK_FAILS(rk_compress(CONTEXT, (rk_buffer){blas, blas->size}, blas, &options, &size), RK_OVERLAP,
                "overlaps");
    CHECK_FAILS(rk_compress(CONTEXT, s.packed, s.out.data, &options, &size), RK_BAD_STRUCTURE, "source");
    CHECK_FAILS(rk_compress(CONTEXT, s.out, blas, &(rk_compress_options){0}, &size), RK_BAD_ARGUMENT, "form");
    CHECK_FAILS(rk_compress(CONTEXT, s.out, blas, &(rk_compress_options){1, 20}, &size), RK_BAD_ARGUMENT,
                "level");
    free_sample(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copy13_a_change_to_any_byte_is_found),
        cmocka_unit_test(ser7_a_stream_cut_at_any_length_is_truncated),
        cmocka_unit_test(copy13_changes_behind_good_checksums_are_refused_or_do_no_harm),
        cmocka_unit_test(a_small_stream_that_declares_a_huge_size_is_refused_from_its_header),
        cmocka_unit_test(copy13_each_item_of_a_batch_gets_its_own_status),
        cmocka_unit_test(copy1_bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
