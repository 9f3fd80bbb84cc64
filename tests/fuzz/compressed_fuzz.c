/* Unpacks any bytes as a stream of either form, on each instruction set and with the GPU's kernels. Checksums
 * are mended on the way, so that changes reach the decoders, the verifier and the tracer. */
#include "codec/codec.h"
#include "gpu_unpack.h"
#include "seeding.h"
#include "support/packed.h"

static rk_context *contexts[RK_ISA_NEON];
static size_t context_count;
static test_world world;

static void add_seeds(const rk_accel *accel)
{
    for (uint32_t form = RK_COMPRESS_FOR_CPU; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_buffer packed = compressed_copy(contexts[0], accel, form);
        add_seed(packed.data, packed.size);
        free(packed.data);
    }
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    random_source random = {1};
    FOR_EACH_ISA (isa)
        CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1, .isa = isa}, &contexts[context_count++]));
    world = world_of(bumpy_ball(&random, 2));
    for (size_t i = 0; i < 3 * RK_COUNT_OF(seed_flags); i++) {
        test_mesh mesh = i % 3 ? bumpy_ball(&random, i % 3 == 1 ? 2 : 8) : random_soup(&random, 40);
        test_world seed = built_world_of(contexts[0], mesh, seed_flags[i / 3]);
        add_seeds(seed.meshes[0].blas);
        free_world(&seed);
    }
    return 0;
}

/* A GPU takes a chunk's steps in another order, so only a sound structure must come out the same. */
static void compare_with_gpu(rk_stream stream, rk_status status, rk_buffer expected, rk_buffer out)
{
    const rk_accel *accel;
    CHECK(unpack_as_a_gpu((rk_decompress_item){out, stream.header, stream.size}) == status);
    if (status == RK_OK &&
        rk_deserialize_in_place(contexts[0], expected.data, expected.size, &accel) == RK_OK)
        CHECK(memcmp(out.data, expected.data, out.size) == 0);
}

static void unpack(rk_stream stream)
{
    uint64_t size = stream.header->serialized_size;
    rk_buffer expected = {junk_memory(size), size}, out = exact_copy(expected.data, size);
    rk_status status = rk_unpack_stream(contexts[0], (rk_loop){0}, expected.data, stream);
    for (size_t i = 1; i < context_count; i++) {
        CHECK(rk_unpack_stream(contexts[i], (rk_loop){0}, out.data, stream) == status);
        CHECK(status != RK_OK || memcmp(out.data, expected.data, size) == 0);
    }
    if (rk_stream_form(stream.header) == RK_FORM_GPU_COMPRESSED)
        compare_with_gpu(stream, status, expected, out);
    if (status == RK_OK) {
        const rk_accel *accel;
        reseal_structure(contexts[0], expected.data, size);
        if (rk_deserialize_in_place(contexts[0], expected.data, size, &accel) == RK_OK &&
            accel->kind != RK_KIND_INSTANCES)
            exercise_structure(contexts[context_count - 1], accel, &world);
    }
    free(out.data);
    free(expected.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    rk_buffer copy = exact_copy(bytes, size);
    reseal_stream(copy.data, size);
    rk_stream stream = {copy.data, size, 0};
    if (rk_open_stream(stream) == RK_OK)
        unpack(stream);
    free(copy.data);
    return 0;
}
