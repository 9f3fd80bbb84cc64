/* Post-build info and the copy modes. */
#include "support/stored.h"

#include <math.h>
#include <string.h>

enum { COMPACTABLE = RK_BUILD_ALLOW_COMPACTION };

static test_world built_world(rk_context *ctx, uint32_t build_flags)
{
    random_source random = {11};
    test_world world = random_world(&random, 40, 300);
    build_world(ctx, &world, build_flags);
    return world;
}

static bool is_junk(rk_buffer buffer)
{
    const uint8_t *bytes = buffer.data;
    return bytes[0] == 0xA5 && memcmp(bytes, bytes + 1, buffer.size - 1) == 0;
}

TEST(inf4_the_current_size_is_the_prebuild_maximum_until_a_copy_shrinks_it)
{
    test_world world = built_world(CONTEXT, COMPACTABLE);
    rk_build_inputs inputs = {
        .flags = COMPACTABLE, .count = world.instance_count, .instances = world.instances};
    rk_prebuild_info sizes;
    CHECK_OK(rk_get_prebuild_info(CONTEXT, &inputs, &sizes));
    rk_buffer clone = copy_in_mode(CONTEXT, world.tlas, RK_COPY_CLONE);
    rk_buffer compact = copy_in_mode(CONTEXT, world.tlas, RK_COPY_COMPACT);
    rk_buffer blob = copy_in_mode(CONTEXT, world.tlas, RK_COPY_SERIALIZE);
    rk_buffer loaded = copy_in_mode(CONTEXT, blob.data, RK_COPY_DESERIALIZE);
    CHECK(clone.size == sizes.result_size && compact.size < sizes.result_size && loaded.size <= compact.size);
    rk_buffer copies[] = {clone, compact, loaded};
    for (int i = 0; i < 3; i++) {
        CHECK(postbuild_size(CONTEXT, RK_POSTBUILD_CURRENT_SIZE, copies[i].data) == copies[i].size);
        CHECK(postbuild_size(CONTEXT, RK_POSTBUILD_COMPACTED_SIZE, copies[i].data) == compact.size);
        free(copies[i].data);
    }
    free(blob.data);
    free_world(&world);
}

TEST(inf2_inf3_inf5_copy5_each_source_gets_a_record_in_turn)
{
    test_world world = built_world(CONTEXT, COMPACTABLE);
    const rk_accel *sources[3] = {world.meshes[0].blas, world.tlas, world.meshes[3].blas};
    rk_serialization_info records[3];
    CHECK_OK(rk_emit_postbuild_info(CONTEXT, RK_POSTBUILD_SERIALIZATION, sources, 3,
                                    (rk_buffer){records, sizeof records}));
    for (int i = 0; i < 3; i++) {
        rk_buffer blob = copy_in_mode(CONTEXT, sources[i], RK_COPY_SERIALIZE);
        const rk_serialized_header *header = blob.data;
        CHECK(records[i].size == header->serialized_size &&
              records[i].pointer_count == header->pointer_count);
        CHECK(records[i].pointer_count == (i == 1 ? world.mesh_count : 0));
        free(blob.data);
    }
    uint64_t sizes[3];
    CHECK_OK(
        rk_emit_postbuild_info(CONTEXT, RK_POSTBUILD_TOOLS, sources, 3, (rk_buffer){sizes, sizeof sizes}));
    CHECK(sizes[1] == 8 + 64 * world.instance_count);
    CHECK(sizes[2] == 8 + 56 * world.meshes[3].geometry_count + 24 * world.meshes[3].count);
    free_world(&world);
}

TEST(inf6_inf7_a_refused_query_writes_no_record)
{
    test_world good = built_world(CONTEXT, COMPACTABLE), plain = built_world(CONTEXT, 0);
    rk_buffer output = {junk_memory(256), 256}, misaligned = {(char *)output.data + 4, 64};
    const rk_accel *sources[2] = {good.tlas, plain.tlas};
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 0, sources, 2, output), RK_NOT_COMPACTABLE, "source 1");
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 4, sources, 2, output), RK_BAD_ARGUMENT, "kind 4");
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 1, sources, 2, misaligned), RK_MISALIGNED, "output");
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 2, sources, 2, (rk_buffer){output.data, 31}), RK_TOO_SMALL,
                "31");
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 1, NULL, 2, output), RK_BAD_ARGUMENT, "sources");
    sources[1] = output.data;
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 1, sources, 2, output), RK_BAD_STRUCTURE, "source 1");
    sources[1] = misaligned.data;
    CHECK_FAILS(rk_emit_postbuild_info(CONTEXT, 1, sources, 2, output), RK_MISALIGNED, "source 1");
    CHECK_FAILS(rk_copy(CONTEXT, output, plain.tlas, 0, RK_COPY_COMPACT), RK_NOT_COMPACTABLE,
                "ALLOW_COMPACTION");
    CHECK(is_junk(output));
    free(output.data);
    free_world(&good);
    free_world(&plain);
}

TEST(copy1_gen2_a_refused_copy_writes_nothing)
{
    test_world world = built_world(CONTEXT, COMPACTABLE);
    rk_buffer blob = copy_in_mode(CONTEXT, world.tlas, RK_COPY_SERIALIZE);
    for (uint32_t mode = RK_COPY_CLONE; mode <= RK_COPY_DESERIALIZE; mode++) {
        char *source = mode == RK_COPY_DESERIALIZE ? blob.data : (char *)world.tlas;
        rk_buffer room = copy_in_mode(CONTEXT, source, mode);
        memset(room.data, 0xA5, room.size);
        rk_buffer short_of_one = {room.data, room.size - 1},
                  misaligned = {(char *)room.data + 128, room.size};
        CHECK_FAILS(rk_copy(CONTEXT, short_of_one, source, blob.size, mode), RK_TOO_SMALL, "destination");
        CHECK_FAILS(rk_copy(CONTEXT, misaligned, source, blob.size, mode), RK_MISALIGNED, "destination");
        CHECK_FAILS(rk_copy(CONTEXT, room, source + 128, blob.size, mode), RK_MISALIGNED, "source");
        CHECK_FAILS(rk_copy(CONTEXT, room, NULL, blob.size, mode), RK_BAD_ARGUMENT, "source");
        CHECK_FAILS(rk_copy(CONTEXT, (rk_buffer){source + 256, room.size}, source, blob.size, mode),
                    RK_OVERLAP, "");
        CHECK_FAILS(rk_copy(NULL, room, source, blob.size, mode), RK_BAD_ARGUMENT, "ctx");
        CHECK(is_junk(room));
        free(room.data);
    }
    rk_buffer room = {junk_memory(1 << 16), 1 << 16};
    CHECK_FAILS(rk_copy(CONTEXT, room, world.tlas, 0, 5), RK_BAD_ARGUMENT, "mode 5");
    CHECK_FAILS(rk_copy(CONTEXT, room, blob.data, blob.size, RK_COPY_CLONE), RK_BAD_STRUCTURE, "source");
    CHECK_FAILS(rk_copy(CONTEXT, room, world.tlas, blob.size, RK_COPY_DESERIALIZE), RK_UNRECOGNIZED, "");
    CHECK(is_junk(room));
    check_hits_of_world(CONTEXT, world.tlas, &world);
    free(room.data);
    free(blob.data);
    free_world(&world);
}

TEST(copy1_upd3_a_tlas_loaded_in_place_overlaps_its_pointer_list)
{
    /* With an entry for each instance, the structure starts 512 bytes into the data. */
    test_world world = built_world(CONTEXT, COMPACTABLE | RK_BUILD_ALLOW_UPDATE);
    rk_buffer blob = copy_in_mode(CONTEXT, world.tlas, RK_COPY_SERIALIZE);
    uint64_t size = postbuild_size(CONTEXT, RK_POSTBUILD_COMPACTED_SIZE, world.tlas),
             gap = (size + 255) / 256 * 256;
    char *memory = junk_memory(gap + blob.size);
    const rk_accel *tlas;
    CHECK_OK(rk_deserialize_in_place(CONTEXT, memcpy(memory + gap, blob.data, blob.size), blob.size, &tlas));
    CHECK_FAILS(rk_copy(CONTEXT, (rk_buffer){memory + 512, size}, tlas, 0, RK_COPY_CLONE), RK_OVERLAP, "");
    rk_build_inputs inputs = {.flags = COMPACTABLE | RK_BUILD_ALLOW_UPDATE,
                              .count = world.instance_count,
                              .instances = world.instances};
    CHECK_FAILS(update_structure(CONTEXT, inputs, tlas, (rk_accel *)(memory + 512)), RK_OVERLAP,
                "source and result");
    CHECK_OK(rk_copy(CONTEXT, (rk_buffer){memory, size}, tlas, 0, RK_COPY_CLONE));
    memset(memory + gap, 0, blob.size);
    check_hits_of_world(CONTEXT, (const rk_accel *)memory, &world);
    free(memory);
    free(blob.data);
    free_world(&world);
}

TEST(inf1_copy2_copy3_copies_give_the_same_hits_once_their_source_is_gone)
{
    for (uint32_t mode = RK_COPY_CLONE; mode <= RK_COPY_COMPACT; mode++) {
        random_source random = {mode};
        test_world large = world_of(bumpy_ball(&random, 55)), world = built_world(CONTEXT, COMPACTABLE);
        build_world(CONTEXT, &large, COMPACTABLE);
        rk_accel **sources[2] = {&large.meshes[0].blas, &world.tlas};
        for (int i = 0; i < 2; i++) {
            rk_buffer copy = copy_in_mode(CONTEXT, *sources[i], mode);
            free(memset(*sources[i], 0, copy.size));
            *sources[i] = copy.data;
        }
        check_hits_of_world(CONTEXT, large.meshes[0].blas, &large);
        check_hits_of_world(CONTEXT, world.tlas, &world);
        free_world(&large);
        free_world(&world);
    }
}

static void check_decoded_geometry(const rk_geometry *geometry, const test_mesh *mesh, uint32_t g,
                                   rk_buffer output)
{
    uint32_t count = mesh->first[g + 1] - mesh->first[g];
    size_t size = (mesh->is_boxes ? 6 : 9) * sizeof(float);
    const rk_triangles *triangles = &geometry->triangles;
    const char *data = mesh->is_boxes ? (const void *)geometry->boxes.boxes : triangles->vertices;
    CHECK(geometry->type == mesh->is_boxes && geometry->flags == mesh->flags[g]);
    CHECK(data > (char *)output.data && data + count * size <= (char *)output.data + output.size);
    if (mesh->is_boxes)
        CHECK(geometry->boxes.count == count && geometry->boxes.stride == size);
    else
        CHECK(triangles->vertex_format == 6 && triangles->vertex_count == 3 * count &&
              triangles->vertex_stride == 12 && !triangles->indices && !triangles->transform);
    for (uint32_t i = 0; i < count; i++) {
        const test_primitive *given = &mesh->primitives[mesh->first[g] + i];
        if (isnan(given->corner[0][0] + given->corner[1][0] + given->corner[2][0]))
            CHECK(isnan(*(const float *)(data + i * size)));
        else
            assert_memory_equal(data + i * size, given->corner, size);
    }
}

TEST(copy4_vis1_vis3_vis4_vis5_a_blas_decodes_to_its_exact_primitives)
{
    test_world world = built_world(CONTEXT, RK_BUILD_PREFER_FAST_TRACE);
    for (const test_mesh *mesh = world.meshes; mesh < world.meshes + world.mesh_count; mesh++) {
        rk_buffer output = copy_in_mode(CONTEXT, mesh->blas, RK_COPY_DECODE_FOR_TOOLS);
        const rk_tools_header *header = output.data;
        CHECK(header->type == RK_BLAS && header->count == mesh->geometry_count);
        for (uint32_t g = 0; g < header->count; g++)
            check_decoded_geometry((const rk_geometry *)(header + 1) + g, mesh, g, output);
        free(output.data);
    }
    free_world(&world);
}

static void check_decoded_instances(rk_context *ctx, const test_world *world)
{
    rk_buffer output = copy_in_mode(ctx, world->tlas, RK_COPY_DECODE_FOR_TOOLS);
    const rk_tools_header *header = output.data;
    CHECK(header->type == RK_TLAS && header->count == world->instance_count);
    assert_memory_equal(header + 1, world->instances, world->instance_count * sizeof(rk_instance));
    free(output.data);
}

TEST(vis2_copy11_a_tlas_decodes_to_its_instances_and_updates_after_every_copy)
{
    uint32_t flags = COMPACTABLE | RK_BUILD_ALLOW_UPDATE;
    test_world world = built_world(CONTEXT, flags);
    random_source random = {5};
    static const uint32_t modes[] = {RK_COPY_CLONE, RK_COPY_COMPACT, RK_COPY_DESERIALIZE};
    rk_build_inputs inputs = {.flags = flags, .count = world.instance_count, .instances = world.instances};
    for (int i = 0; i < 3; i++) {
        check_decoded_instances(CONTEXT, &world);
        rk_accel *copy = copy_structure(CONTEXT, world.tlas, modes[i]);
        free(world.tlas);
        world.tlas = copy;
        random_transform(&random, world.instances[i].transform);
        CHECK_OK(update_structure(CONTEXT, inputs, copy, copy));
        check_hits_of_world(CONTEXT, world.tlas, &world);
    }
    check_decoded_instances(CONTEXT, &world);
    free_world(&world);
}

TEST(bld7_copy10_the_check_names_a_stale_or_missing_blas)
{
    test_world world = built_world(CONTEXT, RK_BUILD_ALLOW_UPDATE);
    CHECK_OK(rk_check_tlas(CONTEXT, world.tlas));
    CHECK_FAILS(rk_check_tlas(CONTEXT, world.meshes[0].blas), RK_BAD_STRUCTURE, "not a TLAS");

    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *storage;
    scale_and_move(&world.meshes[0], 2, (float[3]){0, 0, 0});
    rk_build_inputs inputs = mesh_inputs(&world.meshes[0], RK_BUILD_ALLOW_UPDATE, geometries, &storage);
    CHECK_OK(update_structure(CONTEXT, inputs, world.meshes[0].blas, world.meshes[0].blas));
    CHECK_FAILS(rk_check_tlas(CONTEXT, world.tlas), RK_STALE, "instance 0");
    inputs = (rk_build_inputs){
        .flags = RK_BUILD_ALLOW_UPDATE, .count = world.instance_count, .instances = world.instances};
    CHECK_OK(update_structure(CONTEXT, inputs, world.tlas, world.tlas));
    CHECK_OK(rk_check_tlas(CONTEXT, world.tlas));

    memcpy(world.meshes[0].blas, world.tlas, 256);
    CHECK_FAILS(rk_check_tlas(CONTEXT, world.tlas), RK_MISSING_BLAS, "instance 0");
    memset(world.meshes[0].blas, 0, 256);
    CHECK_FAILS(rk_check_tlas(CONTEXT, world.tlas), RK_MISSING_BLAS, "instance 0");
    free(storage);
    free_world(&world);
}

/* Triangles in a row, far apart for their size. */
static test_world row_of_triangles(uint32_t count)
{
    test_world world = world_of(blank_mesh(count));
    for (uint32_t i = 0; i < count; i++) {
        float x = 4 * (float)i;
        set_triangle(&world.meshes[0], i, (float[9]){x, 0, 0, x + 1, 0, 0, x, 1, 1});
    }
    return world;
}

TEST(statistics_account_for_every_byte_and_primitive)
{
    test_world world = row_of_triangles(1000), lone = row_of_triangles(1);
    build_world(CONTEXT, &world, COMPACTABLE);
    build_world(CONTEXT, &lone, RK_BUILD_MINIMIZE_MEMORY);
    rk_statistics s;
    CHECK_OK(rk_get_statistics(CONTEXT, world.meshes[0].blas, &s));
    CHECK(s.type == RK_BLAS && s.item_count == 1000 && s.stored_count == 1000 && s.bounds.max[0] == 3997);
    CHECK(s.bytes == postbuild_size(CONTEXT, RK_POSTBUILD_COMPACTED_SIZE, world.meshes[0].blas));
    CHECK(s.bytes == s.header_bytes + s.node_bytes + s.leaf_bytes + s.sub_box_bytes + s.table_bytes);
    CHECK(s.sub_box_bytes == 64 * (uint64_t)s.leaf_count && s.depth >= 3);
    /* A ray across the row meets about one box on each level. */
    CHECK(s.sah_cost > s.depth - 1 && s.sah_cost < s.depth + 2);
    CHECK_OK(rk_get_statistics(CONTEXT, lone.meshes[0].blas, &s));
    CHECK(s.sah_cost == 2 && s.depth == 1 && s.sub_box_bytes == 0);
    CHECK_OK(rk_get_statistics(CONTEXT, world.tlas, &s));
    CHECK(s.type == RK_TLAS && s.stored_count == 1 && s.leaf_bytes == 64);
    free_world(&world);
    free_world(&lone);
}

TEST(the_boxes_at_each_depth_cover_every_triangle)
{
    enum { COUNT = 1000 };
    test_world world = row_of_triangles(COUNT);
    build_world(CONTEXT, &world, 0);
    rk_statistics s;
    CHECK_OK(rk_get_statistics(CONTEXT, world.meshes[0].blas, &s));
    size_t last_count = 0;
    for (uint32_t depth = 0; depth <= s.depth + 1; depth++) {
        size_t count;
        CHECK_OK(rk_get_tree_boxes(CONTEXT, world.meshes[0].blas, depth, NULL, 0, &count));
        CHECK(depth < s.depth ? count > last_count && count < s.leaf_count : count == s.leaf_count);
        rk_box *boxes = junk_memory(count * sizeof *boxes);
        CHECK_OK(rk_get_tree_boxes(CONTEXT, world.meshes[0].blas, depth, boxes, count, &last_count));
        for (uint32_t i = 0; i < COUNT; i++) {
            bool covered = false;
            for (const rk_box *box = boxes; box < boxes + count; box++)
                covered |= box->min[0] <= 4 * (float)i && box->max[0] >= 4 * (float)i + 1;
            CHECK(covered);
        }
        free(boxes);
    }
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inf4_the_current_size_is_the_prebuild_maximum_until_a_copy_shrinks_it),
        cmocka_unit_test(inf2_inf3_inf5_copy5_each_source_gets_a_record_in_turn),
        cmocka_unit_test(inf6_inf7_a_refused_query_writes_no_record),
        cmocka_unit_test(copy1_gen2_a_refused_copy_writes_nothing),
        cmocka_unit_test(copy1_upd3_a_tlas_loaded_in_place_overlaps_its_pointer_list),
        cmocka_unit_test(inf1_copy2_copy3_copies_give_the_same_hits_once_their_source_is_gone),
        cmocka_unit_test(copy4_vis1_vis3_vis4_vis5_a_blas_decodes_to_its_exact_primitives),
        cmocka_unit_test(vis2_copy11_a_tlas_decodes_to_its_instances_and_updates_after_every_copy),
        cmocka_unit_test(bld7_copy10_the_check_names_a_stale_or_missing_blas),
        cmocka_unit_test(statistics_account_for_every_byte_and_primitive),
        cmocka_unit_test(the_boxes_at_each_depth_cover_every_triangle),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
