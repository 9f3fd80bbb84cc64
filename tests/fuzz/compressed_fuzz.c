/* Unpacks any bytes as a stream of either form; the GPU form runs the GPU's own steps. Checksums are mended
 * on the way, so that changes reach the decoders, the verifier and the tracer. */
#include "codec/codec.h"
#include "support/packed.h"

static rk_context *portable, *best;
static test_world world;

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    random_source random = {1};
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1, .isa = RK_ISA_PORTABLE}, &portable));
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1}, &best));
    world = world_of(bumpy_ball(&random, 2));
    return 0;
}

static void unpack(rk_stream stream)
{
    uint64_t size = stream.header->serialized_size;
    void *expected = junk_memory(size);
    rk_buffer out = exact_copy(expected, size);
    rk_status status = rk_unpack_stream(portable, (rk_loop){0}, expected, stream);
    CHECK(rk_unpack_stream(best, (rk_loop){0}, out.data, stream) == status);
    if (status == RK_OK) {
        const rk_accel *accel;
        CHECK(memcmp(out.data, expected, size) == 0);
        reseal_structure(best, out.data, size);
        if (rk_deserialize_in_place(best, out.data, size, &accel) == RK_OK &&
            accel->kind != RK_KIND_INSTANCES)
            exercise_structure(best, accel, &world);
    }
    free(out.data);
    free(expected);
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
