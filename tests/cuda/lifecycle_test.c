#include "checksum_script.h"
#include "compare.h"

#include "cuda/device.h"
#include "format/checks.h"
#include "lifecycle/blocks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static rk_serialization_info postbuild(rk_context *ctx, uint32_t kind, const rk_accel *accel)
{
    rk_serialization_info info = {0};
    CHECK_OK(rk_emit_postbuild_info(ctx, kind, &accel, 1, (rk_buffer){&info, sizeof info}));
    return info;
}

static rk_buffer copied(rk_context *ctx, void *(*memory)(size_t), const rk_accel *accel, uint32_t mode)
{
    static const uint32_t kinds[] = {RK_POSTBUILD_CURRENT_SIZE, RK_POSTBUILD_COMPACTED_SIZE,
                                     RK_POSTBUILD_TOOLS, RK_POSTBUILD_SERIALIZATION};
    uint64_t size = postbuild(ctx, kinds[mode], accel).size;
    rk_buffer copy = {memory(size), size};
    CHECK_OK(rk_copy(ctx, copy, accel, 0, mode));
    return copy;
}

static test_world built_world(random_source *random, uint32_t triangles, uint32_t flags)
{
    test_world world = random_world(random, 90, triangles);
    build_world(cpu, &world, flags | RK_BUILD_ALLOW_COMPACTION);
    return world;
}

TEST(the_gpus_checksum_is_xxh3_at_every_length)
{
    enum { COUNT = 200 };
    random_source random = {31};
    uint32_t data[4 * COUNT];
    uint64_t expected[COUNT];
    for (size_t i = 0; i < RK_COUNT_OF(data); i++)
        data[i] = random_bits(&random);
    for (size_t i = 0; i < COUNT; i++)
        expected[i] = XXH3_64bits_withSeed(data, 16 * (i + 1), i);
    checksum_script script = {to_device(data, sizeof data), device_memory(sizeof expected),
                              rk_default_hash_secret()};
    run_test_kernel("checksum_script", COUNT * RK_WARP_SIZE, &script);
    check_same(script.hashes, expected, COUNT, sizeof *expected, "hashes");
}

static void compare_copies(const rk_accel *on_host, const rk_accel *on_device)
{
    for (uint32_t kind = 0; kind <= RK_POSTBUILD_CURRENT_SIZE; kind++) {
        rk_serialization_info expected = postbuild(cpu, kind, on_host),
                              *got = to_device(&(uint64_t[2]){0}, 16);
        CHECK_OK(rk_emit_postbuild_info(gpu, kind, &on_device, 1, (rk_buffer){got, sizeof *got}));
        check_same(got, &expected, 1, sizeof expected, "post-build record");
    }
    for (uint32_t mode = RK_COPY_CLONE; mode <= RK_COPY_COMPACT; mode++)
        check_same(copied(gpu, device_memory, on_device, mode).data,
                   copied(cpu, host_memory, on_host, mode).data, rk_used_size(on_host), 1, "copy");
    rk_buffer serialized = copied(cpu, host_memory, on_host, RK_COPY_SERIALIZE);
    check_same(copied(gpu, device_memory, on_device, RK_COPY_SERIALIZE).data, serialized.data,
               serialized.size, 1, "serialized");
    check_same(copied(gpu, host_memory, on_device, RK_COPY_SERIALIZE).data, serialized.data, serialized.size,
               1, "serialized to the host");

    uint64_t size = rk_used_size(on_host);
    rk_buffer expected = {host_memory(size), size};
    CHECK_OK(rk_copy(cpu, expected, serialized.data, serialized.size, RK_COPY_DESERIALIZE));
    for (int from_host = 0; from_host < 2; from_host++) {
        rk_buffer got = {device_memory(size), size};
        const void *source = from_host ? serialized.data : to_device(serialized.data, serialized.size);
        CHECK_OK(rk_copy(gpu, got, source, serialized.size, RK_COPY_DESERIALIZE));
        check_same(got.data, expected.data, size, 1, "deserialized");
    }
}

TEST(copy2_every_copy_and_size_equals_the_cpus)
{
    random_source random = {32};
    for (int updatable = 0; updatable < 2; updatable++) {
        test_world world = built_world(&random, sized(1500, 100000), updatable ? RK_BUILD_ALLOW_UPDATE : 0);
        for (uint32_t m = 0; m <= world.mesh_count; m++) {
            const rk_accel *accel = m < world.mesh_count ? world.meshes[m].blas : world.tlas;
            compare_copies(accel, to_device(accel, rk_used_size(accel)));
        }
        free_world(&world);
    }
}

TEST(vis5_decoding_and_statistics_equal_the_cpus)
{
    random_source random = {33};
    test_world world = built_world(&random, 200, 0);
    for (uint32_t m = 0; m <= world.mesh_count; m++) {
        const rk_accel *accel = m < world.mesh_count ? world.meshes[m].blas : world.tlas;
        const rk_accel *uploaded = to_device(accel, rk_used_size(accel));
        rk_buffer decoded = copied(gpu, host_memory, uploaded, RK_COPY_DECODE_FOR_TOOLS);
        const void *got = to_host(decoded.data, decoded.size);
        CHECK_OK(rk_copy(cpu, decoded, accel, 0, RK_COPY_DECODE_FOR_TOOLS));
        check_same(got, decoded.data, decoded.size, 1, "decoded");
        rk_statistics ours, expected;
        CHECK_OK(rk_get_statistics(gpu, uploaded, &ours));
        CHECK_OK(rk_get_statistics(cpu, accel, &expected));
        CHECK(ours.bytes == expected.bytes && ours.sah_cost == expected.sah_cost);
    }
    free_world(&world);
}

TEST(inp3_a_blob_is_traced_in_place_in_device_pinned_or_write_combined_memory)
{
    random_source random = {34};
    test_world world = world_of(bumpy_ball(&random, sized(8, 40)));
    build_world(cpu, &world, 0);
    rk_buffer blob = copied(cpu, host_memory, world.meshes[0].blas, RK_COPY_SERIALIZE);
    comparison batch = {
        .cpu_root = world.meshes[0].blas, .rays = mixed_rays(&random, &world, 2, 256), .count = 256};
    for (int place = 0; place < 3; place++) {
        char *data = place ? memcpy(pinned_memory(blob.size, place == 2), blob.data, blob.size)
                           : to_device(blob.data, blob.size);
        CHECK_FAILS(rk_deserialize_in_place(gpu, data, blob.size - 1, &batch.gpu_root), RK_TRUNCATED, "");
        CHECK_OK(rk_deserialize_in_place(gpu, data, blob.size, &batch.gpu_root));
        CHECK((const char *)batch.gpu_root == data + RK_ALIGNMENT);
        compare_each_query(batch, 128);
    }
    CHECK_FAILS(rk_deserialize_in_place(gpu, blob.data, blob.size, &batch.gpu_root), RK_BAD_MEMORY,
                "cannot see data");
    free_world(&world);
}

TEST(copy1_a_tlas_copied_out_of_a_scene_has_addresses)
{
    const float triangle[9] = {0, 0, 0, 4, 0, 0, 0, 4, 0};
    const rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
    rk_scene *scene;
    rk_hit hit;
    CHECK_OK(rk_scene_from_triangles(gpu, triangle, 3, NULL, 1, 0, &scene));
    CHECK_OK(rk_check_tlas(gpu, rk_scene_root(scene)));
    const rk_accel *clone = copied(gpu, device_memory, rk_scene_root(scene), RK_COPY_CLONE).data, *loaded;
    rk_buffer blob = copied(gpu, device_memory, rk_scene_root(scene), RK_COPY_SERIALIZE);
    CHECK_OK(rk_deserialize_in_place(gpu, blob.data, blob.size, &loaded));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(rk_trace_closest(gpu, i ? loaded : clone, &ray, &hit, 1, NULL));
        CHECK(hit.t == 5);
    }
    rk_scene_close(scene);
}

TEST(copy10_checking_a_tlas_finds_missing_and_stale_blases)
{
    random_source random = {35};
    test_world world = built_world(&random, 50, 0);
    device_world uploaded = upload_world(&world);
    CHECK_OK(rk_check_tlas(gpu, uploaded.tlas));
    CHECK_FAILS(rk_check_tlas(gpu, to_device(world.tlas, rk_used_size(world.tlas))), RK_MISSING_BLAS,
                "instance");
    rk_accel moved = *world.meshes[0].blas;
    moved.bounds.max[0] += 1;
    CHECK_OK(rk_cuda_copy(gpu, (void *)uploaded.blases[0], &moved, sizeof moved));
    CHECK_FAILS(rk_check_tlas(gpu, uploaded.tlas), RK_STALE, "instance");
    free_world(&world);
}

/* So that damage reaches the checks behind the checksum. */
static void mend_checksum(rk_serialized_header *header, uint64_t size)
{
    if (rk_check_serialized_header(header, size) || rk_check_payload_header(header))
        return;
    rk_accel *accel = (rk_accel *)rk_payload(header);
    accel->checksum = rk_hash_header(cpu, accel) + rk_hash_blocks(cpu, accel, RK_ROOT_AT, accel->size, NULL);
}

/* Most damage goes to headers and references, where it matters most. */
static void damage(random_source *random, rk_buffer blob)
{
    const rk_accel *accel = rk_payload(blob.data);
    rk_node *nodes = (rk_node *)rk_nodes(accel);
    uint32_t *ref = &nodes[random_below(random, accel->node_count)].child[random_below(random, 8)];
    uint32_t *other = &nodes[random_below(random, accel->node_count)].child[random_below(random, 8)],
             old = *ref;
    uint32_t choice = random_below(random, 6), bit = 1u << random_below(random, 8);
    if (choice == 0) {
        *ref = *other;
        *other = old;
    } else if (choice == 1) {
        *ref = random_below(random, 2) ? *other : *ref ^ 1u << random_below(random, 32);
    } else if (choice == 2 && rk_is_leaf_ref(*ref)) {
        ((uint8_t *)rk_leaf_at(accel, *ref))[random_below(random, 64)] ^= bit;
    } else if (choice == 3) {
        ((uint8_t *)accel)[random_below(random, RK_HASHED_HEADER_SIZE)] ^= bit;
    } else {
        ((uint8_t *)blob.data)[random_below(random, (uint32_t)blob.size)] ^= bit;
    }
    if (choice < 5)
        mend_checksum(blob.data, blob.size);
}

TEST(ser7_a_batch_of_damaged_blobs_gets_the_cpus_verdicts)
{
    const uint32_t count = sized(400, 4000), flags[] = {0, RK_BUILD_ALLOW_UPDATE | RK_BUILD_MINIMIZE_MEMORY};
    random_source random = {36};
    for (int turn = 0; turn < 2; turn++) {
        test_world world = built_world(&random, 2000, flags[turn]);
        rk_buffer sound[] = {copied(cpu, host_memory, world.meshes[0].blas, RK_COPY_SERIALIZE),
                             copied(cpu, host_memory, world.tlas, RK_COPY_SERIALIZE)};
        uint64_t stride = rk_align_up(RK_MAX(sound[0].size, sound[1].size), RK_ALIGNMENT);
        char *damaged = host_memory(count * stride), *on_device = device_memory(count * stride);
        rk_device_blob *blobs = host_memory(count * sizeof *blobs);
        for (uint32_t i = 0; i < count; i++) {
            rk_buffer blob = sound[i % 3 == 0];
            damage(&random, (rk_buffer){memcpy(damaged + i * stride, blob.data, blob.size), blob.size});
            blobs[i] = (rk_device_blob){
                .data = (void *)(on_device + i * stride), .size = blob.size, .fault = RK_NO_FAULT};
        }
        CHECK_OK(rk_cuda_copy(gpu, on_device, damaged, count * stride));
        rk_device_blob *queued = to_device(blobs, count * sizeof *blobs);
        CHECK_OK(RK_IN_CUDA(gpu->cuda, rk_cuda_queue_verify(gpu->cuda, queued, count, NULL)));
        blobs = to_host(queued, count * sizeof *blobs);
        uint32_t accepted = 0;
        for (uint32_t i = 0; i < count; i++) {
            const rk_accel *loaded;
            rk_status expected = rk_deserialize_in_place(cpu, damaged + i * stride, blobs[i].size, &loaded);
            CHECK_FAILS(rk_blob_status(blobs[i].fault), expected, "");
            accepted += expected == RK_OK;
        }
        CHECK(accepted > count / 8 && accepted < count - count / 4);
        free_world(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_gpus_checksum_is_xxh3_at_every_length),
        GPU_TEST(copy2_every_copy_and_size_equals_the_cpus),
        GPU_TEST(vis5_decoding_and_statistics_equal_the_cpus),
        GPU_TEST(inp3_a_blob_is_traced_in_place_in_device_pinned_or_write_combined_memory),
        GPU_TEST(copy1_a_tlas_copied_out_of_a_scene_has_addresses),
        GPU_TEST(copy10_checking_a_tlas_finds_missing_and_stale_blases),
        GPU_TEST(ser7_a_batch_of_damaged_blobs_gets_the_cpus_verdicts),
    };
    return RUN_GPU_TESTS(tests);
}
