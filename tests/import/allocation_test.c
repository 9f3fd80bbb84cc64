/* The readers take memory from the C library. The linker sends their calls here, and each fails in turn. */
#include "import/import.h"
#include "import/table.h"
#include "seeds.h"

#include <pthread.h>

static long calls_until_failure = -1, live_blocks;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void __real_free(void *memory);

void *__wrap_calloc(size_t count, size_t size)
{
    if (calls_until_failure-- == 0)
        return NULL;
    live_blocks++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    if (calls_until_failure-- == 0)
        return NULL;
    live_blocks += !memory;
    return __real_realloc(memory, size);
}

void *__wrap_malloc(size_t size)
{
    return __wrap_realloc(NULL, size);
}

void __wrap_free(void *memory)
{
    live_blocks -= memory != NULL;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static rk_context *ctx;

/* `count` gets the triangles or rows. */
static rk_status read_and_count(const char *path, uint64_t *count)
{
    if (!import_knows_extension(path)) {
        table rays;
        rk_status status = table_open(ctx, path, &ray_layout, &rays);
        *count = rays.row_count;
        table_close(&rays);
        return status;
    }
    import_model *model;
    RK_TRY(import_file(path, &model));
    *count = 0;
    for (uint32_t m = 0; m < model->scene.mesh_count; m++)
        for (uint32_t g = 0; g < model->scene.meshes[m].geometry_count; g++)
            *count += import_triangle_count(&model->scene.meshes[m].geometries[g].triangles);
    import_free(model);
    return RK_OK;
}

static void fail_each_allocation(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    if (path_has_extension(path, ".mtl")) /* read with the OBJ that names it */
        return;
    uint64_t expected = 0, count = 0;
    CHECK_OK(read_and_count(path, &expected));
    long failures = 0;
    for (bool failed = true; failed; failures++) {
        long live_before = live_blocks;
        calls_until_failure = failures;
        rk_status status = read_and_count(path, &count);
        failed = calls_until_failure < 0;
        calls_until_failure = -1;
        assert_int_equal(live_blocks, live_before);
        if (status == RK_OK) /* a list that cannot be trimmed stays as it is */
            assert_int_equal(count, expected);
        else
            CHECK_FAILS(status, RK_OUT_OF_MEMORY, "out of memory");
    }
    CHECK(failures > 1);
}

TEST(any_allocation_may_fail_with_a_message_and_no_leak)
{
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1}, &ctx));
    for_each_seed(fail_each_allocation);
    rk_context_destroy(ctx);
}

static void never_fail(void)
{
    calls_until_failure = -1;
}

TEST(so_may_any_for_what_assimp_hands_back)
{
    static const char path[] = "/usr/share/assimp/models/3MF/box.3mf";
    if (read_and_count(path, &(uint64_t){0}) != RK_OK)
        skip();
    pthread_atfork(NULL, NULL, never_fail);
    fail_each_allocation(path, NULL, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail_with_a_message_and_no_leak),
                                       cmocka_unit_test(so_may_any_for_what_assimp_hands_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
