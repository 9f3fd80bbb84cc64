/* Opens any bytes as a scene file of any form, with the checksums mended, and uses whatever is accepted. */
#include "seeding.h"

static rk_context *ctx;
static test_world world;

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1}, &ctx));
    world = random_world(&(random_source){1}, 6, 3);
    for (size_t i = 0; i < RK_COUNT_OF(seed_flags); i++) {
        rk_scene *plain = scene_of_world(ctx, &world, seed_flags[i]);
        for (uint32_t form = RK_COMPRESS_NONE; form <= RK_COMPRESS_FOR_GPU; form++) {
            rk_scene *converted;
            const void *bytes;
            uint64_t size;
            CHECK_OK(rk_scene_convert(plain, &(rk_compress_options){.form = form}, &converted));
            CHECK_OK(rk_scene_get_bytes(converted, &bytes, &size));
            add_seed(bytes, size);
            rk_scene_close(converted);
        }
        rk_scene_close(plain);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    rk_buffer file = exact_copy(bytes, size);
    reseal_scene(ctx, file);
    for (uint32_t flags = 0; flags <= RK_OPEN_DIRECTORY; flags += RK_OPEN_DIRECTORY) {
        rk_scene *scene;
        if (rk_scene_open_memory(ctx, file.data, size, flags, &scene) == RK_OK)
            exercise_scene(ctx, scene, &world);
        rk_scene_close(scene);
    }
    free(file.data);
    return 0;
}
