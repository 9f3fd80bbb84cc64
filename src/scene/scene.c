#include "scene/scene.h"

#include "raykiln/cuda.h"
#include "scene/file.h"

enum { LEAST_MESHES_PER_THREAD = 4 };

rk_scene *rk_new_scene(rk_context *ctx)
{
    rk_scene *scene = rk_allocate(ctx, sizeof *scene);
    if (scene)
        *scene = (rk_scene){.ctx = ctx};
    return scene;
}

/* NOLINTNEXTLINE(misc-no-recursion): an unpacked scene holds no other */
void rk_free_scene(rk_scene *scene)
{
    if (scene->unpacked)
        rk_free_scene(scene->unpacked);
    rk_cuda_release(scene->ctx, scene->device_data);
    rk_release(scene->ctx, scene->blas_headers);
    rk_unmap_file(scene->mapping);
    rk_release(scene->ctx, scene->memory);
    rk_release(scene->ctx, scene);
}

rk_status rk_blame_mesh(rk_status status, uint32_t mesh, const char *name)
{
    if (status == RK_OK || status == RK_CANCELLED)
        return status;
    if (name && name[0])
        return RK_FAIL(status, "mesh %u (%.200s): %s", mesh, name, rk_last_error());
    return RK_FAIL(status, "mesh %u: %s", mesh, rk_last_error());
}

typedef struct {
    const rk_mesh_work *work;
    uint64_t large_cost;
} mesh_loop;

static rk_status run_if_small(void *argument, size_t mesh, uint32_t worker)
{
    const mesh_loop *loop = argument;
    const rk_mesh_work *work = loop->work;
    if (work->cost(work->argument, (uint32_t)mesh) >= loop->large_cost)
        return RK_OK;
    return work->run(work->argument, (uint32_t)mesh, (rk_loop){.threads = 1}, worker);
}

rk_status rk_for_each_mesh(rk_context *ctx, const rk_mesh_work *work)
{
    uint64_t total = 0, small_total = 0;
    for (uint32_t mesh = 0; mesh < work->count; mesh++)
        total += work->cost(work->argument, mesh);
    uint64_t share = total / (LEAST_MESHES_PER_THREAD * ctx->threads);
    mesh_loop loop = {work, RK_MAX(share, 2 * work->least_shared_cost)};
    for (uint32_t mesh = 0; mesh < work->count; mesh++) {
        uint64_t cost = work->cost(work->argument, mesh);
        if (cost >= loop.large_cost)
            RK_TRY(work->run(work->argument, mesh, (rk_loop){.stage = work->stage}, 0));
        else
            small_total += cost + 1;
    }
    uint32_t threads = (uint32_t)RK_MIN(small_total / work->least_shared_cost + 1, ctx->threads);
    rk_loop small = {small_total ? work->count : 0, threads, work->stage};
    return rk_parallel_for(ctx, small, run_if_small, &loop);
}
