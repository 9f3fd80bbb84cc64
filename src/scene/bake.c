/* Building a scene. Each thread keeps its scratch memory from mesh to mesh, and each mesh gets only the bytes
 * that it uses. A lone mesh is built straight into the scene. */
#include "build/build.h"
#include "scene/recentre.h"
#include "scene/source.h"
#include "scene/write.h"

enum { PRIMITIVES_PER_THREAD = 2048 };

typedef struct {
    rk_buffer narrowed, scratch;
} worker_buffers;

typedef struct {
    rk_context *ctx;
    const rk_scene_desc *desc;
    rk_scene *scene;
    uint64_t tlas_room;
    rk_built_mesh *meshes;
    worker_buffers *workers;
    rk_index old_meshes;
    _Atomic uint32_t reused_count;
} baker;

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

typedef struct {
    const baker *job;
    rk_built_mesh *mesh;
} room_request;

static rk_status find_room(void *argument, uint64_t size, void **room)
{
    const room_request *request = argument;
    const baker *job = request->job;
    if (job->desc->mesh_count == 1)
        RK_TRY(rk_make_room_for_lone_blas(job->scene, request->mesh, size, job->tlas_room, room));
    else
        *room = request->mesh->memory = rk_allocate(job->ctx, size);
    request->mesh->blas = *room;
    return *room ? RK_OK : RK_OUT_OF_MEMORY;
}

static rk_status build_blas(const baker *job, const rk_mesh *mesh, rk_loop allowed, worker_buffers *buffers,
                            rk_built_mesh *out)
{
    rk_build_inputs inputs = {.type = RK_BLAS,
                              .flags = job->desc->build_flags,
                              .count = mesh->geometry_count,
                              .geometries = mesh->geometries};
    if (rk_needs_narrowing(mesh, out->centre)) {
        RK_TRY(rk_reserve(job->ctx, &buffers->narrowed, rk_narrowed_size(mesh, out->centre)));
        rk_narrow_mesh(mesh, out->centre, buffers->narrowed.data);
        inputs.geometries = buffers->narrowed.data;
    }
    rk_build_options options = {.threads = allowed.threads, .quiet = !allowed.stage};
    return rk_build_compact(job->ctx, &inputs, options, &buffers->scratch,
                            (rk_room_finder){find_room, &(room_request){job, out}});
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
    return out->blas ? RK_OK : build_blas(job, mesh, allowed, buffers, out);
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
        rk_release(ctx, job->workers[i].scratch.data);
    }
    return status;
}

rk_status rk_bake_scene(rk_scene *scene, const rk_scene_desc *desc)
{
    rk_context *ctx = scene->ctx;
    baker job = {.ctx = ctx, .desc = desc, .scene = scene};
    RK_TRY(rk_measure_placements(desc, &job.tlas_room));
    uint64_t size = desc->mesh_count * sizeof *job.meshes + ctx->threads * sizeof *job.workers;
    job.meshes = rk_allocate(ctx, size);
    if (!job.meshes)
        return RK_OUT_OF_MEMORY;
    memset(job.meshes, 0, size);
    job.workers = (worker_buffers *)(job.meshes + desc->mesh_count);

    rk_status status = bake_meshes(&job);
    if (status == RK_OK)
        status = rk_write_blases(scene, job.meshes, desc->mesh_count, job.tlas_room);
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
