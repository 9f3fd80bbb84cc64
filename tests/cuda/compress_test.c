/* Compressing from device memory, and unpacking on the GPU. */
#include "format/serialized.h"
#include "gpu.h"
#include "support/packed.h"

enum { GUARD = RK_ALIGNMENT, MAX_ITEMS = 4096 };

/* Each destination is followed by junk, which must stay. */
typedef struct {
    uint32_t count;
    rk_buffer packed[MAX_ITEMS], expected[MAX_ITEMS];
    rk_decompress_item items[MAX_ITEMS];
    uint32_t statuses[MAX_ITEMS];
    char *out;
    uint64_t out_size;
} batch;

static batch *new_batch(void)
{
    batch *b = host_memory(sizeof *b);
    b->count = 0;
    return b;
}

static void add_structure(batch *b, const rk_accel *accel)
{
    b->packed[b->count] = compressed_copy(cpu, accel, RK_COMPRESS_FOR_GPU);
    b->expected[b->count++] = copy_in_mode(cpu, accel, RK_COPY_SERIALIZE);
}

static uint64_t room_for(rk_buffer bytes)
{
    return rk_align_up(bytes.size, RK_ALIGNMENT) + GUARD;
}

static void upload_batch(batch *b)
{
    uint64_t in_size = 0, in_at = 0, out_at = 0;
    b->out_size = 0;
    for (uint32_t i = 0; i < b->count; i++) {
        in_size += b->packed[i].size;
        b->out_size += room_for(b->expected[i]);
    }
    char *sources = host_memory(in_size), *in = device_memory(in_size);
    b->out = to_device(memset(host_memory(b->out_size), 0xA5, b->out_size), b->out_size);
    for (uint32_t i = 0; i < b->count; i++) {
        memcpy(sources + in_at, b->packed[i].data, b->packed[i].size);
        b->items[i] =
            (rk_decompress_item){{b->out + out_at, b->expected[i].size}, in + in_at, b->packed[i].size};
        in_at += b->packed[i].size;
        out_at += room_for(b->expected[i]);
    }
    CHECK_OK(rk_cuda_copy(gpu, in, sources, in_size));
}

/* Also frees the batch's structures. */
static void check_outputs(const batch *b)
{
    const uint8_t *out = to_host(b->out, b->out_size);
    for (uint32_t i = 0; i < b->count; i++) {
        if (b->statuses[i] == RK_OK)
            check_same(out, b->expected[i].data, b->expected[i].size / 4, 4, "the output");
        else
            CHECK(RK_UNPACKED_BLAS(out)->magic != RK_ACCEL_MAGIC);
        for (uint64_t at = b->expected[i].size; at < room_for(b->expected[i]); at++)
            CHECK(out[at] == 0xA5);
        out += room_for(b->expected[i]);
        free(b->packed[i].data);
        free(b->expected[i].data);
    }
}

static void add_mesh(batch *b, test_mesh mesh, uint32_t build_flags)
{
    test_world world = built_world_of(cpu, mesh, build_flags);
    add_structure(b, world.meshes[0].blas);
    free_world(&world);
}

static const uint32_t build_flags[] = {0, RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_ALLOW_UPDATE,
                                       RK_BUILD_MINIMIZE_MEMORY};

TEST(copy13_a_batch_of_every_kind_and_size_unpacks_to_the_serialized_bytes)
{
    random_source random = {1};
    batch *b = new_batch();
    for (size_t f = 0; f < RK_COUNT_OF(build_flags); f++) {
        test_world world = random_world(&random, sized(400, 20000), sized(700, 50000));
        build_world(cpu, &world, build_flags[f]);
        for (uint32_t m = 0; m < world.mesh_count; m++)
            add_structure(b, world.meshes[m].blas);
        add_structure(b, world.tlas);
        free_world(&world);
    }
    for (uint32_t i = 0; i < sized(40, 3000); i++) {
        test_mesh mesh = random_soup(&random, i % 300);
        scale_and_move(&mesh, i % 7 ? 1 : 1e-40f, (float[3]){0, i % 5 ? 0 : 1e6f, 0});
        add_mesh(b, mesh, build_flags[i % 4]);
    }
    upload_batch(b);
    uint32_t *statuses = device_memory(b->count * sizeof *statuses);
    CHECK_OK(rk_decompress_batch(gpu, to_device(b->items, b->count * sizeof *b->items), b->count, statuses));
    CHECK_OK(rk_cuda_copy(gpu, b->statuses, statuses, b->count * sizeof *statuses));
    for (uint32_t i = 0; i < b->count; i++)
        CHECK(b->statuses[i] == RK_OK);
    check_outputs(b);
}

TEST(copy13_damage_gets_the_status_that_a_cpu_gives_and_writes_nothing_else)
{
    random_source random = {2};
    batch *b = new_batch();
    for (uint32_t i = 0; i < sized(160, MAX_ITEMS); i++) {
        add_mesh(b, bumpy_ball(&random, i % 16 ? 2 : 9), build_flags[random_below(&random, 4)]);
        if (i % 5 == 1)
            ((char *)b->packed[i].data)[random_below(&random, (uint32_t)b->packed[i].size)] ^= 4;
        else if (i % 5)
            mutate_stream(&random, b->packed[i]);
    }
    upload_batch(b);
    CHECK(rk_decompress_batch(gpu, b->items, b->count, b->statuses) == b->statuses[1] &&
          b->statuses[1] != RK_OK);
    for (uint32_t i = 0; i < b->count; i++) {
        rk_buffer out = {junk_memory(b->expected[i].size), b->expected[i].size};
        assert_int_equal(b->statuses[i], rk_decompress(cpu, out, b->packed[i].data, b->packed[i].size));
        free(out.data);
    }
    check_outputs(b);
}

TEST(copy1_bad_items_get_their_own_statuses)
{
    const uint32_t expected[] = {RK_OK,           RK_UNSUPPORTED, RK_TRUNCATED, RK_TOO_SMALL,
                                 RK_BAD_ARGUMENT, RK_MISALIGNED,  RK_OK};
    random_source random = {3};
    test_world world = built_world_of(cpu, bumpy_ball(&random, 3), 0);
    batch *b = new_batch();
    while (b->count < RK_COUNT_OF(expected))
        add_structure(b, world.meshes[0].blas);
    free(b->packed[1].data);
    b->packed[1] = compressed_copy(cpu, world.meshes[0].blas, RK_COMPRESS_FOR_CPU);
    upload_batch(b);
    CHECK_FAILS(rk_decompress(gpu, b->items[0].destination, b->packed[0].data, b->packed[0].size),
                RK_BAD_MEMORY, "source");
    rk_buffer out = b->items[0].destination;
    CHECK_OK(rk_cuda_copy(gpu, out.data, b->packed[0].data, b->packed[0].size));
    CHECK_FAILS(rk_decompress(gpu, out, out.data, b->packed[0].size), RK_OVERLAP, "overlaps");
    b->items[2].source_size--;
    b->items[3].destination.size--;
    b->items[4].source = NULL;
    b->items[5].source = (const char *)b->items[5].source + 8;
    CHECK_FAILS(rk_decompress_batch(gpu, b->items, b->count, b->statuses), RK_UNSUPPORTED,
                "item 1: it is in the CPU form");
    assert_memory_equal(b->statuses, expected, sizeof expected);
    check_outputs(b);
    free_world(&world);
}

TEST(copy7_copy8_a_structure_on_the_device_compresses_as_on_the_host_and_traces_once_unpacked)
{
    enum { RAYS = 64 };
    random_source random = {4};
    test_world world = built_world_of(cpu, bumpy_ball(&random, 9), 0);
    const rk_accel *blas = world.meshes[0].blas, *on_device = upload_world(&world).blases[0];
    uint64_t size = rk_serialized_size(blas);
    rk_buffer packed = {device_memory(size), size}, out = {device_memory(size), size};
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer expected = compressed_copy(cpu, blas, form);
        CHECK_OK(rk_copy(gpu, packed, on_device, 0, RK_COPY_COMPRESS_FOR_CPU + form - RK_COMPRESS_FOR_CPU));
        check_same(packed.data, expected.data, expected.size, 1, "the stream");
        free(expected.data);
    }
    rk_ray rays[RAYS];
    rk_hit hits[2][RAYS];
    random_bundle(&random, &world, 3, rays);
    CHECK_OK(rk_decompress(gpu, out, packed.data, packed.size));
    CHECK_OK(rk_trace_closest(gpu, RK_UNPACKED_BLAS(out.data), rays, hits[0], RAYS, NULL));
    CHECK_OK(rk_trace_closest(cpu, blas, rays, hits[1], RAYS, NULL));
    check_same(hits[0], hits[1], RAYS, sizeof(rk_hit), "hits");
    free_world(&world);
}

static void check_scene_on_gpu(rk_buffer file, const rk_scene *plain, const test_world *world)
{
    enum { RAYS = 64 };
    random_source random = {5};
    rk_ray rays[RAYS];
    rk_hit hits[2][RAYS];
    rk_scene *scene, *back;
    for (int i = 0; i < RAYS; i++)
        rays[i] = random_ray(&random, world, 3);
    CHECK_OK(rk_scene_open_memory(gpu, file.data, file.size, 0, &scene));
    CHECK_OK(rk_trace_closest(gpu, rk_scene_root(scene), rays, hits[0], RAYS, NULL));
    CHECK_OK(rk_trace_closest(cpu, rk_scene_root(plain), rays, hits[1], RAYS, NULL));
    check_same(hits[0], hits[1], RAYS, sizeof(rk_hit), "hits");
    for (uint32_t m = 0; m < world->mesh_count; m++) {
        rk_mesh_info got, expected;
        rk_loaded_blas loaded;
        CHECK_OK(rk_scene_get_mesh(scene, m, &got));
        CHECK_OK(rk_scene_get_mesh(plain, m, &expected));
        CHECK_OK(rk_scene_load_blas(scene, m, NULL, 0, 0, &loaded));
        check_same(got.blas, expected.blas, expected.blas->size / 16, 16, "a BLAS");
        check_same(loaded.blas, expected.blas, expected.blas->size / 16, 16, "a loaded BLAS");
        rk_scene_release_blas(scene, &loaded);
    }
    CHECK_OK(rk_scene_convert(scene, &(rk_compress_options){.form = RK_COMPRESS_NONE}, &back));
    check_same_scene_bytes(back, plain);
    rk_scene_close(back);
    rk_scene_close(scene);
}

TEST(a_compressed_scene_opens_on_the_gpu_unless_it_is_damaged)
{
    random_source random = {6};
    test_world world = random_world(&random, 20, sized(300, 300000));
    rk_scene *plain = scene_of_world(cpu, &world, 0), *scene;
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        CHECK_OK(rk_scene_convert(plain, &(rk_compress_options){.form = form}, &scene));
        rk_buffer file = copy_of_scene_bytes(scene);
        rk_mesh_info mesh;
        CHECK_OK(rk_scene_get_mesh(scene, 1, &mesh));
        rk_scene_close(scene);
        check_scene_on_gpu(file, plain, &world);
        ((char *)file.data)[mesh.offset + mesh.size / 2] ^= 1;
        CHECK_FAILS(rk_scene_open_memory(gpu, file.data, file.size, 0, &scene), RK_CORRUPT, "mesh 1");
        free(file.data);
    }
    rk_scene_close(plain);
    free_world(&world);
}

TEST(a_structure_that_is_sent_in_parts_opens_unless_any_part_is_damaged)
{
    random_source random = {7};
    test_world world =
        built_world_of(cpu, random_soup(&random, sized(300000, 1200000)), RK_BUILD_PREFER_FAST_BUILD);
    rk_scene *plain = scene_of_world(cpu, &world, RK_BUILD_PREFER_FAST_BUILD), *scene;
    rk_mesh_info got, expected;
    CHECK_OK(rk_scene_convert(plain, &(rk_compress_options){.form = RK_COMPRESS_FOR_GPU}, &scene));
    rk_buffer file = copy_of_scene_bytes(scene);
    rk_scene_close(scene);
    CHECK_OK(rk_scene_open_memory(gpu, file.data, file.size, 0, &scene));
    CHECK_OK(rk_scene_get_mesh(scene, 0, &got));
    CHECK_OK(rk_scene_get_mesh(plain, 0, &expected));
    CHECK(got.size > 8 << 20);
    check_same(got.blas, expected.blas, expected.blas->size / 16, 16, "the BLAS");
    rk_scene_close(scene);
    const uint64_t places[] = {got.size - 1, RK_COMPRESSED_HEADER_SIZE + 3, got.size / 2, got.size / 9};
    for (uint32_t i = 0; i < sized(1, RK_COUNT_OF(places)); i++) {
        ((char *)file.data)[got.offset + places[i]] ^= 64;
        CHECK_FAILS(rk_scene_open_memory(gpu, file.data, file.size, 0, &scene), RK_CORRUPT, "mesh 0");
        ((char *)file.data)[got.offset + places[i]] ^= 64;
    }
    free(file.data);
    rk_scene_close(plain);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(copy13_a_batch_of_every_kind_and_size_unpacks_to_the_serialized_bytes),
        GPU_TEST(copy13_damage_gets_the_status_that_a_cpu_gives_and_writes_nothing_else),
        GPU_TEST(copy1_bad_items_get_their_own_statuses),
        GPU_TEST(copy7_copy8_a_structure_on_the_device_compresses_as_on_the_host_and_traces_once_unpacked),
        GPU_TEST(a_compressed_scene_opens_on_the_gpu_unless_it_is_damaged),
        GPU_TEST(a_structure_that_is_sent_in_parts_opens_unless_any_part_is_damaged),
    };
    return RUN_GPU_TESTS(tests);
}
