/* Files that claim more than they hold are refused before memory is taken for the claim. */
#include "base/compiler.h"
#include "support/stored.h"

/* What opening may ask for at once, beyond what the file could unpack to. */
enum { WORKING_MEMORY = 2 << 20 };

static void *allocate(void *cap, size_t size, __attribute__((unused)) size_t alignment)
{
    if (size > *(const size_t *)cap)
        FAIL("%zu bytes were asked for", size);
    return junk_memory(size);
}

static void release(__attribute__((unused)) void *cap, void *memory)
{
    free(memory);
}

/* Returns how many of the files were refused. */
static size_t open_with_each_word_raised(rk_buffer original)
{
    size_t cap = RK_MAX_EXPANSION * original.size + WORKING_MEMORY, refused = 0;
    rk_context *ctx;
    CHECK_OK(
        rk_context_create(&(rk_context_desc){.threads = 1, .allocator = {allocate, release, &cap}}, &ctx));
    static const uint32_t claims[] = {1 << 24, INT32_MAX, UINT32_MAX};
    rk_buffer file = exact_copy(original.data, original.size);
    for (size_t word = 0; word < original.size / 4; word++) {
        for (size_t i = 0; i < RK_COUNT_OF(claims); i++) {
            ((uint32_t *)memcpy(file.data, original.data, file.size))[word] = claims[i];
            reseal_scene(ctx, file);
            rk_scene *scene;
            refused += rk_scene_open_memory(ctx, file.data, file.size, RK_OPEN_COPY, &scene) != RK_OK;
            rk_scene_close(scene);
        }
    }
    free(file.data);
    rk_context_destroy(ctx);
    return refused;
}

TEST(no_count_or_size_in_a_scene_file_of_any_form_takes_memory_on_its_word)
{
    test_world world = world_of(bumpy_ball(&(random_source){3}, 1));
    rk_scene *plain = scene_of_world(CONTEXT, &world, 0);
    for (uint32_t form = RK_COMPRESS_NONE; form <= RK_COMPRESS_FOR_GPU; form++) {
        rk_scene *converted;
        CHECK_OK(rk_scene_convert(plain, &(rk_compress_options){.form = form}, &converted));
        rk_buffer file = copy_of_scene_bytes(converted);
        CHECK(open_with_each_word_raised(file) > file.size / 4);
        free(file.data);
        rk_scene_close(converted);
    }
    rk_scene_close(plain);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_count_or_size_in_a_scene_file_of_any_form_takes_memory_on_its_word),
    };
    return cmocka_run_group_tests(tests, create_group_context, destroy_group_context);
}
