/* Building a scene. Each thread builds into buffers that it keeps from mesh to mesh and copies out only the
 * bytes used, so the worst-case sizes of all the meshes are never held at once. */
#include "build/build.h"
#include "lifecycle/copy.h"
#include "scene/recentre.h"
#include "scene/source.h"
#include "scene/write.h"

enum { PRIMITIVES_PER_THREAD = 2048 };

typedef struct {
    rk_buffer narrowed, result, scratch;
} worker_buffers;

typedef struct {
    rk_context *ctx;
    const rk_scene_desc *desc;
    uint64_t primitive_count;
    rk_built_mesh *meshes;
    worker_buffers *workers;
    rk_index old_meshes;
    _Atomic uint32_t reused_count;
} baker;

/* Does not keep the contents. */
static rk_status reserve(rk_context *ctx, rk_buffer *buffer, uint64_t size)
{
    if (buffer->data && buffer->size >= size)
        return RK_OK;
    rk_release(ctx, buffer->data);
    *buffer = (rk_buffer){rk_allocate(ctx, size), size};
    return buffer->data ? RK_OK : RK_OUT_OF_MEMORY;
}

static uint64_t primitives_of(const void *argument, uint32_t mesh)
{
    const baker *job = argument;
    return rk_mesh_primitive_count(&job->desc->meshes[mesh]);
}

/* Sets out->blas if the old scene has this mesh. One that is damaged is simply built again. */
static rk_status find_old_blas(baker *job, rk_loop allowed, rk_built_mesh *out)
{
    const rk_scene *old = job->desc->reuse;
    uint32_t mesh = old ? rk_index_find(&job->old_meshes, out->key) : RK_NONE;
    if (mesh == RK_NONE || !old->directory.entries[mesh].baked)
        return RK_OK;
    rk_loaded_blas loaded;
    rk_status status = rk_load_blas(old, allowed, mesh, NULL, 0, 0, &loaded);
    if (status != RK_OK)
        return status == RK_CANCELLED ? status : RK_OK;
    out->blas = loaded.blas;
    out->memory = loaded.memory;
    job->reused_count++;
    return RK_OK;
}

static rk_status build_blas(const baker *job, const rk_mesh *mesh, const double centre[3], rk_loop allowed,
                            worker_buffers *buffers)
{
    rk_build_desc build = {.inputs = {.type = RK_BLAS,
                                      .flags = job->desc->build_flags,
                                      .count = mesh->geometry_count,
                                      .geometries = mesh->geometries}};
    if (rk_needs_narrowing(mesh, centre)) {
        RK_TRY(reserve(job->ctx, &buffers->narrowed, rk_narrowed_size(mesh, centre)));
        rk_narrow_mesh(mesh, centre, buffers->narrowed.data);
        build.inputs.geometries = buffers->narrowed.data;
    }
    rk_prebuild_info sizes;
    RK_TRY(rk_measure_build(&build.inputs, &sizes));
    RK_TRY(reserve(job->ctx, &buffers->result, sizes.result_size));
    RK_TRY(reserve(job->ctx, &buffers->scratch, sizes.scratch_size));
    build.result = buffers->result;
    build.scratch = buffers->scratch;
    return rk_build_one(job->ctx, &build,
                        (rk_build_options){.threads = allowed.threads, .quiet = !allowed.stage});
}

/* A mesh that is most of the scene keeps its whole buffer, which spares it a copy. */
static rk_status keep_result(const baker *job, rk_loop allowed, rk_buffer *result, rk_built_mesh *out)
{
    const rk_accel *blas = result->data;
    if (blas->item_count > job->primitive_count / 2) {
        out->blas = out->memory = result->data;
        result->data = NULL;
        return RK_OK;
    }
    out->blas = out->memory = rk_allocate(job->ctx, blas->size);
    if (!out->memory)
        return RK_OUT_OF_MEMORY;
    return rk_copy_structure(job->ctx, (rk_loop){.threads = allowed.threads}, out->memory, blas, blas->size);
}

static rk_status bake_mesh(baker *job, const rk_mesh *mesh, rk_loop allowed, worker_buffers *buffers,
                           rk_built_mesh *out)
{
    *out = (rk_built_mesh){.name = mesh->name, .baked = true};
    RK_TRY(rk_mesh_key(job->ctx, allowed, mesh, job->desc->build_flags, &out->key));
    /* An update takes the caller's float32 vertices as they are, so the build must too. */
    if (!(job->desc->build_flags & RK_BUILD_ALLOW_UPDATE) || rk_has_float64(mesh))
        rk_find_mesh_centre(mesh, out->centre);
    RK_TRY(find_old_blas(job, allowed, out));
    if (out->blas)
        return RK_OK;
    RK_TRY(build_blas(job, mesh, out->centre, allowed, buffers));
    return keep_result(job, allowed, &buffers->result, out);
}

static rk_status run_mesh(void *argument, uint32_t index, rk_loop allowed, uint32_t worker)
{
    baker *job = argument;
    const rk_mesh *mesh = &job->desc->meshes[index];
    rk_status status = bake_mesh(job, mesh, allowed, &job->workers[worker], &job->meshes[index]);
    return rk_blame_mesh(status, index, mesh->name);
}

static rk_status bake_meshes(baker *job)
{
    rk_context *ctx = job->ctx;
    if (job->desc->reuse)
        RK_TRY(rk_index_directory(ctx, &job->desc->reuse->directory, &job->old_meshes));
    rk_mesh_work work = {job->desc->mesh_count, "build", primitives_of, PRIMITIVES_PER_THREAD, run_mesh, job};
    rk_status status = rk_for_each_mesh(ctx, &work);
    rk_release(ctx, job->old_meshes.slots);
    for (uint32_t i = 0; i < ctx->threads; i++) {
        rk_release(ctx, job->workers[i].narrowed.data);
        rk_release(ctx, job->workers[i].result.data);
        rk_release(ctx, job->workers[i].scratch.data);
    }
    return status;
}

rk_status rk_bake_scene(rk_scene *scene, const rk_scene_desc *desc)
{
    rk_context *ctx = scene->ctx;
    uint64_t tlas_room;
    RK_TRY(rk_measure_placements(desc, &tlas_room));
    baker job = {.ctx = ctx, .desc = desc};
    for (uint32_t i = 0; i < desc->mesh_count; i++)
        job.primitive_count += primitives_of(&job, i);
    uint64_t size = desc->mesh_count * sizeof *job.meshes + ctx->threads * sizeof *job.workers;
    job.meshes = rk_allocate(ctx, size);
    if (!job.meshes)
        return RK_OUT_OF_MEMORY;
    memset(job.meshes, 0, size);
    job.workers = (worker_buffers *)(job.meshes + desc->mesh_count);

    rk_status status = bake_meshes(&job);
    if (status == RK_OK)
        status = rk_write_blases(scene, job.meshes, desc->mesh_count, tlas_room);
    for (uint32_t i = 0; i < desc->mesh_count; i++)
        rk_release(ctx, job.meshes[i].memory);
    rk_release(ctx, job.meshes);
    scene->reused_count = job.reused_count;
    return status == RK_OK ? rk_write_placements(scene, desc) : status;
}

typedef struct {
    rk_context *ctx;
    const rk_scene_desc *desc;
    rk_index meshes;
    uint32_t *matches;
} matcher;

static uint64_t primitives_to_match(const void *argument, uint32_t mesh)
{
    const matcher *job = argument;
    return rk_mesh_primitive_count(&job->desc->meshes[mesh]);
}

static rk_status match_mesh(void *argument, uint32_t mesh, rk_loop allowed, uint32_t worker)
{
    (void)worker;
    const matcher *job = argument;
    rk_key key;
    RK_TRY(rk_mesh_key(job->ctx, allowed, &job->desc->meshes[mesh], job->desc->build_flags, &key));
    job->matches[mesh] = rk_index_find(&job->meshes, key);
    return RK_OK;
}

rk_status rk_match_meshes(const rk_scene *scene, const rk_scene_desc *desc, uint32_t *matches)
{
    matcher job = {.ctx = scene->ctx, .desc = desc, .matches = matches};
    RK_TRY(rk_index_directory(scene->ctx, &scene->directory, &job.meshes));
    rk_mesh_work work = {desc->mesh_count,      "compare",  primitives_to_match,
                         PRIMITIVES_PER_THREAD, match_mesh, &job};
    rk_status status = rk_for_each_mesh(scene->ctx, &work);
    rk_release(scene->ctx, job.meshes.slots);
    return status;
}
