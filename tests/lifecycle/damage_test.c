/* SER-7: any bytes give a named error, or a structure that is safe to use. Buffers are of exactly their size,
 * so that a sanitized build sees any stray read. */
#include "base/status.h"
#include "lifecycle/kernels.h"
#include "support/stored.h"

#include <stdio.h>

typedef struct {
    test_world world;
    bool is_tlas;
    uint32_t build_flags;
    rk_buffer blob;
} sample;

enum { SAMPLE_COUNT = 5 };

static sample make_sample(rk_context *ctx, uint32_t kind)
{
    static const uint32_t flags[SAMPLE_COUNT] = {
        RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_MINIMIZE_MEMORY, RK_BUILD_ALLOW_UPDATE,
        RK_BUILD_ALLOW_UPDATE | RK_BUILD_MINIMIZE_MEMORY, 0, RK_BUILD_ALLOW_UPDATE};
    random_source random = {20 + kind};
    sample s = {.is_tlas = kind >= 3, .build_flags = flags[kind]};
    s.world = s.is_tlas
                  ? random_world(&random, 11, 12)
                  : world_of(kind == 2 ? random_boxes(&random, 20) : random_soup(&random, kind ? 20 : 60));
    divide_into_geometries(&random, &s.world.meshes[0]);
    build_world(ctx, &s.world, s.build_flags);
    s.blob = copy_in_mode(ctx, s.is_tlas ? s.world.tlas : s.world.meshes[0].blas, RK_COPY_SERIALIZE);
    return s;
}

static void free_sample(sample *s)
{
    free(s->blob.data);
    free_world(&s->world);
}

/* The caller vouches for these. */
static bool is_in_pointer_list(const sample *s, uint64_t at)
{
    return at >= 56 && at < 56 + 8 * (uint64_t)((rk_serialized_header *)s->blob.data)->pointer_count;
}

static rk_status load(rk_context *ctx, rk_buffer blob)
{
    const rk_accel *accel;
    return rk_deserialize_in_place(ctx, blob.data, blob.size, &accel);
}

TEST(ser7_data_cut_at_any_length_is_truncated)
{
    for (uint32_t kind = 0; kind < SAMPLE_COUNT; kind++) {
        sample s = make_sample(CONTEXT, kind);
        for (uint64_t size = 0; size < s.blob.size; size++) {
            rk_buffer cut = exact_copy(s.blob.data, size);
            CHECK_FAILS(load(CONTEXT, cut), RK_TRUNCATED, "at byte ");
            free(cut.data);
        }
        free_sample(&s);
    }
}

TEST(ser7_any_changed_bit_is_noticed)
{
    for (uint32_t kind = 0; kind < SAMPLE_COUNT; kind++) {
        sample s = make_sample(CONTEXT, kind);
        uint8_t *bytes = s.blob.data;
        for (uint64_t bit = 0; bit < 8 * s.blob.size; bit++) {
            bytes[bit / 8] ^= 1 << bit % 8;
            CHECK(is_in_pointer_list(&s, bit / 8) ||
                  (load(CONTEXT, s.blob) != RK_OK && strstr(rk_last_error(), "at byte ")));
            bytes[bit / 8] ^= 1 << bit % 8;
        }
        free_sample(&s);
    }
}

static void use_in_every_way(rk_context *ctx, const sample *s)
{
    rk_buffer loaded = copy_in_mode(ctx, s->blob.data, RK_COPY_DESERIALIZE);
    exercise_structure(ctx, loaded.data, &s->world);
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *storage;
    rk_build_inputs inputs = mesh_inputs(&s->world.meshes[0], s->build_flags, geometries, &storage);
    if (s->is_tlas)
        inputs = (rk_build_inputs){
            .flags = s->build_flags, .count = s->world.instance_count, .instances = s->world.instances};
    if (update_structure(ctx, inputs, loaded.data, loaded.data) == RK_OK)
        exercise_structure(ctx, loaded.data, &s->world);
    free(storage);
    free(loaded.data);
}

/* Every instruction set must reach one verdict. Returns whether the data loads. */
static bool load_everywhere(rk_context *const *contexts, uint32_t count, rk_buffer blob)
{
    rk_status status = load(contexts[0], blob);
    char message[RK_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", status == RK_OK ? "" : rk_last_error());
    for (uint32_t i = 1; i < count; i++)
        CHECK_FAILS(load(contexts[i], blob), status, message);
    return status == RK_OK;
}

TEST(ser7_a_changed_byte_with_a_new_checksum_is_refused_or_safe)
{
    rk_context *contexts[MAX_ISAS] = {NULL};
    uint32_t context_count = 0, accepted = 0, refused = 0;
    FOR_EACH_ISA (isa)
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1, .isa = isa}, &contexts[context_count++]));
    random_source random = {21};
    for (uint32_t kind = 0; kind < SAMPLE_COUNT; kind++) {
        sample s = make_sample(CONTEXT, kind);
        rk_buffer original = exact_copy(s.blob.data, s.blob.size);
        for (uint64_t at = 0; at < s.blob.size; at++) {
            uint8_t *byte = (uint8_t *)memcpy(s.blob.data, original.data, original.size) + at;
            uint32_t way = random_below(&random, 4);
            *byte = way == 0   ? 0xFF
                    : way == 1 ? random_bits(&random)
                               : *byte ^ 1u << random_below(&random, 8);
            reseal_structure(CONTEXT, s.blob.data, s.blob.size);
            if (!load_everywhere(contexts, context_count, s.blob)) {
                refused++;
            } else if (!is_in_pointer_list(&s, at)) {
                use_in_every_way(contexts[random_below(&random, context_count)], &s);
                accepted++;
            }
        }
        free(original.data);
        free_sample(&s);
    }
    CHECK(accepted > 1000 && refused > 1000);
    for (uint32_t i = 0; i < context_count; i++)
        rk_context_destroy(contexts[i]);
}

/* Fails unless each instruction set agrees with the shared checks. Returns their verdict. */
static bool judge_leaves(const rk_accel *blas, uint32_t *refs, uint32_t count)
{
    uint64_t end = blas->leaves_at;
    bool sound = true;
    for (uint32_t i = 0; i < count && sound; i++)
        sound = !rk_check_leaf(blas, refs[i], &end);
    FOR_EACH_ISA (isa) {
        rk_leaf_run run = {.end = blas->leaves_at};
        CHECK(RK_FOR_ISA(isa, &rk_verifier_kernels)->accept_leaves(blas, refs, count, &run) == sound);
        CHECK(!sound || run.end == end);
    }
    return sound;
}

TEST(the_vector_leaf_checks_agree_with_the_shared_ones)
{
    enum { MOST_LEAVES = 21 };
    random_source random = {23};
    for (uint32_t flags = 0; flags <= RK_BUILD_ALLOW_UPDATE; flags++) {
        test_world world = world_of(random_soup(&random, 400));
        build_world(CONTEXT, &world, flags | RK_BUILD_ALLOW_COMPACTION);
        rk_accel *blas = copy_structure(CONTEXT, world.meshes[0].blas, RK_COPY_COMPACT);
        uint32_t refs[MOST_LEAVES + RK_SPARE_REFS], count = 0, sound = 0;
        for (uint32_t i = 0; count < MOST_LEAVES; i++) {
            refs[count] = rk_nodes(blas)[i / RK_NODE_SLOTS].child[i % RK_NODE_SLOTS];
            count += rk_is_leaf_ref(refs[count]);
        }
        for (uint32_t trial = 0; trial < 40000; trial++) {
            uint32_t some[RK_COUNT_OF(refs)], used = 1 + random_below(&random, MOST_LEAVES);
            uint32_t victim = trial % 2 ? used - 1 : random_below(&random, used);
            uint8_t *byte =
                (uint8_t *)rk_leaf_at(blas, refs[victim]) + random_below(&random, trial % 3 ? 12 : 80);
            uint8_t right = *byte;
            *byte = (uint8_t)(trial % 5 ? right + random_below(&random, 9) - 4 : random_bits(&random));
            sound += judge_leaves(blas, memcpy(some, refs, sizeof some), used);
            *byte = right;
        }
        CHECK(sound > 4000 && sound < 36000);
        free(blas);
        free_world(&world);
    }
}

/* A BLAS of nodes alone, in which node i is the first child of node parent[i]. */
static rk_status load_tree(rk_context *ctx, const uint32_t *parent, uint32_t node_count, uint32_t depth)
{
    uint64_t leaves_at = rk_align_up(RK_ROOT_AT + node_count * sizeof(rk_node), 64);
    rk_accel *blas = memset(junk_memory(leaves_at + RK_LEAF_SLACK), 0, leaves_at + RK_LEAF_SLACK);
    *blas = (rk_accel){.magic = RK_ACCEL_MAGIC,
                       .version = RK_FORMAT_VERSION,
                       .kind = RK_KIND_TRIANGLES,
                       .depth = (uint8_t)depth,
                       .bounds = rk_empty_box(),
                       .tables_at = leaves_at + RK_LEAF_SLACK,
                       .leaves_at = leaves_at,
                       .node_count = node_count,
                       .size = leaves_at + RK_LEAF_SLACK};
    rk_node *nodes = (rk_node *)rk_nodes(blas);
    for (uint32_t i = 0; i < RK_NODE_SLOTS * node_count; i++)
        nodes[i / RK_NODE_SLOTS].child[i % RK_NODE_SLOTS] = RK_EMPTY_REF;
    for (uint32_t i = 1; i < node_count; i++)
        nodes[parent[i]].child[0] = RK_ROOT_REF + i * RK_REFS_PER_NODE;
    rk_buffer blob = copy_in_mode(ctx, blas, RK_COPY_SERIALIZE);
    rk_status status = load(ctx, blob);
    free(blob.data);
    free(blas);
    return status;
}

TEST(ser7_a_tree_too_deep_for_the_stacks_or_with_a_cycle_is_refused)
{
    uint32_t chain[RK_MAX_BLAS_DEPTH + 1];
    for (uint32_t i = 0; i <= RK_MAX_BLAS_DEPTH; i++)
        chain[i] = i - 1;
    CHECK_OK(load_tree(CONTEXT, chain, RK_MAX_BLAS_DEPTH, RK_MAX_BLAS_DEPTH));
    CHECK_FAILS(load_tree(CONTEXT, chain, RK_MAX_BLAS_DEPTH + 1, RK_MAX_BLAS_DEPTH + 1), RK_CORRUPT, "depth");
    CHECK_FAILS(load_tree(CONTEXT, chain, RK_MAX_BLAS_DEPTH + 1, RK_MAX_BLAS_DEPTH), RK_CORRUPT, "depth");
    CHECK_FAILS(load_tree(CONTEXT, chain, 3, 4), RK_CORRUPT, "depth");
    for (uint32_t depth = 1; depth <= 4; depth++)
        CHECK_FAILS(load_tree(CONTEXT, (uint32_t[]){0, 0, 2}, 3, depth), RK_CORRUPT, "depth");
}

static rk_buffer large_blob(rk_context *ctx)
{
    random_source random = {22};
    test_world world = world_of(bumpy_ball(&random, 60));
    build_world(ctx, &world, 0);
    rk_buffer blob = copy_in_mode(ctx, world.meshes[0].blas, RK_COPY_SERIALIZE);
    free_world(&world);
    return blob;
}

TEST(ser7_a_shared_child_or_leaf_is_refused_wherever_threads_divide_the_tree)
{
    rk_buffer blob = large_blob(CONTEXT);
    const rk_accel *blas = rk_payload(blob.data);
    uint32_t last_of_kind[2] = {RK_ROOT_REF, RK_NONE};
    CHECK(blas->node_count > 384);
    for (uint32_t n = 0; n < blas->node_count; n++) {
        bool tried_kind[2] = {false, false};
        for (uint32_t *ref = (uint32_t *)rk_nodes(blas)[n].child, *end = ref + RK_NODE_SLOTS; ref < end;
             ref++) {
            uint32_t right = *ref, kind = right & RK_REF_LEAF;
            if (right == RK_EMPTY_REF)
                continue;
            if (!tried_kind[kind] && n % 32 == 0) {
                *ref = last_of_kind[kind];
                reseal_structure(CONTEXT, blob.data, blob.size);
                CHECK_FAILS(load(CONTEXT, blob), RK_CORRUPT, kind ? "back to back" : "breadth-first");
            }
            tried_kind[kind] = true;
            last_of_kind[kind] = *ref = right;
        }
    }
    reseal_structure(CONTEXT, blob.data, blob.size);
    CHECK_OK(load(CONTEXT, blob));
    free(blob.data);
}

TEST(ser7_every_block_of_a_large_structure_is_under_the_checksum)
{
    rk_buffer blob = large_blob(CONTEXT), room = {junk_memory(blob.size), blob.size};
    uint8_t *bytes = blob.data;
    for (uint64_t at = 512; at < blob.size; at += RK_BLOCK_SIZE / 2 + 1) {
        bytes[at] ^= 1;
        CHECK_FAILS(rk_copy(CONTEXT, room, blob.data, blob.size, RK_COPY_DESERIALIZE), RK_CORRUPT,
                    "at byte ");
        CHECK_FAILS(rk_get_statistics(CONTEXT, room.data, &(rk_statistics){0}), RK_BAD_STRUCTURE, "");
        bytes[at] ^= 1;
    }
    free(room.data);
    free(blob.data);
}

TEST(ser7_the_message_gives_the_offset_of_a_leaf_with_an_id_out_of_range)
{
    sample s = make_sample(CONTEXT, 0);
    const rk_accel *blas = rk_payload(s.blob.data);
    rk_leaf *leaf = (rk_leaf *)rk_bytes_at(blas, blas->leaves_at);
    uint32_t highest = 0;
    for (uint32_t i = 0; i < leaf->count; i++)
        highest = RK_MAX(highest, rk_leaf_id(leaf, i));
    leaf->id_base += blas->item_count - 1 - highest;
    reseal_structure(CONTEXT, s.blob.data, s.blob.size);
    CHECK_OK(load(CONTEXT, s.blob));
    leaf->id_base++;
    reseal_structure(CONTEXT, s.blob.data, s.blob.size);
    char words[80];
    snprintf(words, sizeof words, "at byte %td: a leaf has a primitive id",
             (char *)leaf - (char *)s.blob.data);
    CHECK_FAILS(load(CONTEXT, s.blob), RK_CORRUPT, words);
    free_sample(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ser7_data_cut_at_any_length_is_truncated),
        cmocka_unit_test(ser7_any_changed_bit_is_noticed),
        cmocka_unit_test(ser7_a_changed_byte_with_a_new_checksum_is_refused_or_safe),
        cmocka_unit_test(the_vector_leaf_checks_agree_with_the_shared_ones),
        cmocka_unit_test(ser7_a_tree_too_deep_for_the_stacks_or_with_a_cycle_is_refused),
        cmocka_unit_test(ser7_a_shared_child_or_leaf_is_refused_wherever_threads_divide_the_tree),
        cmocka_unit_test(ser7_every_block_of_a_large_structure_is_under_the_checksum),
        cmocka_unit_test(ser7_the_message_gives_the_offset_of_a_leaf_with_an_id_out_of_range),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
