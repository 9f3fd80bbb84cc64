#include "compare.h"

#include "cuda/driver.h"
#include "support/oracle.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static const float triangle[9] = {0, 0, 0, 4, 0, 0, 0, 4, 0};
static const rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
static const rk_hit expected = {5, 0.25f, 0.25f, 0, 0, 0};

static rk_scene *one_triangle(rk_context *ctx)
{
    rk_scene *scene;
    CHECK_OK(rk_scene_from_triangles(ctx, triangle, 3, NULL, 1, 0, &scene));
    return scene;
}

static void check_usable(rk_context *ctx)
{
    rk_scene *scene = one_triangle(ctx);
    rk_hit hit;
    CHECK_OK(rk_trace_closest(ctx, rk_scene_root(scene), &ray, &hit, 1, NULL));
    check_same(&hit, &expected, 1, sizeof hit, "hit");
    rk_scene_close(scene);
}

TEST(inp3_a_root_that_the_gpu_cannot_see_is_refused)
{
    rk_scene *scene = one_triangle(cpu);
    const rk_accel *root = rk_scene_root(scene);
    rk_hit hit;
    CHECK_FAILS(rk_trace_closest(gpu, root, &ray, &hit, 1, NULL), RK_BAD_MEMORY, "cannot see the root");
    CHECK_FAILS(
        rk_trace_closest(gpu, NULL, &ray, &hit, 1, &(rk_trace_options){.group_size = 1, .roots = &root}),
        RK_BAD_MEMORY, "cannot see the root");
    rk_scene_close(scene);
    check_usable(gpu);
}

TEST(gen3_device_memory_that_holds_no_structure_is_reported)
{
    rk_hit hit;
    char *junk = device_memory(4096);
    CHECK_FAILS(rk_trace_closest(gpu, (rk_accel *)junk, &ray, &hit, 1, NULL), RK_BAD_STRUCTURE, "ray 0");
    CHECK_FAILS(rk_trace_closest(gpu, (rk_accel *)(junk + 8), &ray, &hit, 1, NULL), RK_MISALIGNED, "root");
    check_usable(gpu);
}

TEST(device_arrays_that_are_short_or_misaligned_are_refused)
{
    rk_ray *rays = device_memory(1 << 20);
    char *hits = device_memory(1 << 20);
    CHECK_FAILS(rk_trace_closest(gpu, NULL, rays, (rk_hit *)hits, 1 << 20, NULL), RK_BAD_MEMORY,
                "rays needs");
    CHECK_FAILS(rk_trace_closest(gpu, NULL, rays, (rk_hit *)(hits + 2), 1, NULL), RK_MISALIGNED, "hits");
}

TEST(arrays_need_only_the_alignment_of_their_type)
{
    rk_scene *scene = one_triangle(gpu);
    char *memory = device_memory(256);
    CHECK_OK(rk_cuda_copy(gpu, memory + 4, &ray, sizeof ray));
    CHECK_OK(rk_trace_closest(gpu, rk_scene_root(scene), (rk_ray *)(memory + 4), (rk_hit *)(memory + 68), 1,
                              NULL));
    check_same(memory + 68, &expected, 1, sizeof expected, "hit");
    rk_scene_close(scene);
}

TEST(pinned_arrays_are_host_arrays)
{
    rk_scene *scene = one_triangle(gpu);
    rk_ray *pinned_ray = memcpy(pinned_memory(sizeof ray, true), &ray, sizeof ray);
    rk_hit *hit = pinned_memory(sizeof *hit, false);
    CHECK_OK(rk_trace_closest(gpu, rk_scene_root(scene), pinned_ray, hit, 1, NULL));
    CHECK(hit->t == expected.t);
    rk_scene_close(scene);
}

TEST(running_out_of_device_memory_leaves_the_context_usable)
{
    void *memory;
    CHECK_FAILS(rk_cuda_allocate(gpu, UINT64_C(1) << 46, &memory), RK_OUT_OF_MEMORY, "no device memory");
    CHECK(!memory);
    check_usable(gpu);
}

TEST(large_copies_arrive_whole)
{
    size_t size = (size_t)sized(18, 120) * 1000003;
    uint32_t *words = host_memory(size);
    for (size_t i = 0; i < size / 4; i++)
        words[i] = (uint32_t)i;
    CHECK(memcmp(to_host(to_device(words, size), size), words, size) == 0);
}

TEST(what_a_gpu_cannot_do_says_so)
{
    rk_hit hit;
    rk_query query;
    rk_context *other;
    CHECK_FAILS(rk_trace_closest(gpu, NULL, &ray, &hit, 1, &(rk_trace_options){.filter = filter_half}),
                RK_UNSUPPORTED, "cuda_device.h");
    CHECK_FAILS(rk_query_start(gpu, &query, NULL, &ray, 0, 0xFF), RK_UNSUPPORTED, "cuda_device.h");
    CHECK_FAILS(rk_cuda_context_create(NULL, &(rk_cuda_desc){.device = 999}, &other), RK_UNSUPPORTED,
                "device 999");
    CHECK_FAILS(rk_cuda_synchronize(cpu), RK_BAD_ARGUMENT, "rk_cuda_context_create");
    CHECK(!other && !rk_cuda_device_name(cpu));
}

TEST(it_works_in_the_callers_context_and_stream)
{
    rk_cuda_desc desc = {0};
    rk_context *own;
    void *popped;
    DRIVER(cuCtxCreate_v2, (uintptr_t)&desc.context, 0, 0);
    DRIVER(cuStreamCreate, (uintptr_t)&desc.stream, RK_CU_STREAM_NON_BLOCKING);
    DRIVER(cuCtxPopCurrent_v2, (uintptr_t)&popped);
    CHECK_OK(rk_cuda_context_create(NULL, &desc, &own));
    check_usable(own);
    rk_context_destroy(own);
    DRIVER(cuStreamDestroy_v2, (uintptr_t)desc.stream);
    DRIVER(cuCtxDestroy_v2, (uintptr_t)desc.context);
}

TEST(a_graph_captures_a_trace_and_refuses_one_that_must_wait)
{
    rk_scene *scene = one_triangle(gpu);
    rk_ray *rays = device_memory(sizeof ray);
    rk_hit *hits = device_memory(sizeof *hits), on_host;
    begin_capture();
    CHECK_OK(rk_trace_closest(gpu, rk_scene_root(scene), rays, hits, 1, NULL));
    CHECK_FAILS(rk_trace_closest(gpu, rk_scene_root(scene), rays, &on_host, 1, NULL), RK_BAD_STATE, "graph");
    rk_scene *other;
    CHECK_FAILS(rk_scene_from_triangles(gpu, triangle, 3, NULL, 1, 0, &other), RK_BAD_STATE, "graph");
    void *graph = end_capture();
    CHECK_OK(rk_cuda_copy(gpu, rays, &ray, sizeof ray));
    replay(graph);
    check_same(hits, &expected, 1, sizeof expected, "hit");
    rk_scene_close(scene);
}

static void *trace_often(void *root)
{
    for (int i = 0; i < 20; i++) {
        rk_hit hit;
        if (rk_trace_closest(gpu, root, &ray, &hit, 1, NULL) != RK_OK || hit.t != expected.t)
            return NULL;
    }
    return root;
}

TEST(threads_share_a_context)
{
    rk_scene *scene = one_triangle(gpu);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(&threads[i], NULL, trace_often, (void *)rk_scene_root(scene)));
    for (int i = 0; i < 3; i++) {
        void *succeeded;
        CHECK(!pthread_join(threads[i], &succeeded) && succeeded);
    }
    rk_scene_close(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(inp3_a_root_that_the_gpu_cannot_see_is_refused),
        GPU_TEST(gen3_device_memory_that_holds_no_structure_is_reported),
        GPU_TEST(device_arrays_that_are_short_or_misaligned_are_refused),
        GPU_TEST(arrays_need_only_the_alignment_of_their_type),
        GPU_TEST(pinned_arrays_are_host_arrays),
        GPU_TEST(running_out_of_device_memory_leaves_the_context_usable),
        GPU_TEST(large_copies_arrive_whole),
        GPU_TEST(what_a_gpu_cannot_do_says_so),
        GPU_TEST(it_works_in_the_callers_context_and_stream),
        GPU_TEST(a_graph_captures_a_trace_and_refuses_one_that_must_wait),
        GPU_TEST(threads_share_a_context),
    };
    return RUN_GPU_TESTS(tests);
}
