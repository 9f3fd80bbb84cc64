/* Builds and updates from device memory: a BLAS's refit, one large TLAS, and thousands of small ones. */
#include "patches.h"
#include "sections.h"
#include "structure.h"

enum { WORLDS = 4096, WORLD_INSTANCES = 50, SENSOR_RAYS = 1024 };

static rk_build_desc as_update(rk_build_desc desc)
{
    desc.inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    desc.source = desc.result.data;
    return desc;
}

static double time_build(const rig *r, rk_build_desc desc)
{
    return rig_time(r, structure_builds_run, &(structure_builds){r->gpu, &desc, 1});
}

typedef struct {
    peer *rival;
    rk_build_inputs inputs;
    peer_accel *accel;
} rival_job;

static void rival_rebuild(void *state)
{
    rival_job *job = state;
    if (job->accel)
        peer_accel_free(job->rival, job->accel);
    job->accel = peer_build(job->rival, &job->inputs);
}

static void rival_update(void *state)
{
    rival_job *job = state;
    peer_update(job->rival, job->accel, &job->inputs);
}

static comparison in_microseconds(double ours, double theirs)
{
    return compare_seconds(1e6 * ours, 1e6 * theirs);
}

void measure_refit(rig *r, subject *s)
{
    const rk_geometry *source = model_largest_mesh(s->model)->geometries;
    rk_geometry geometry = *source;
    rk_triangles *mesh = &geometry.triangles;
    mesh->vertices = rig_upload(r, mesh->vertices, mesh->vertex_count * mesh->vertex_stride);
    mesh->indices = rig_upload(r, mesh->indices, mesh->index_count * sizeof(uint32_t));
    rk_build_desc desc =
        rig_prepare_build(r, (rk_build_inputs){RK_BLAS, RK_BUILD_ALLOW_UPDATE, 1, .geometries = &geometry});
    must(rk_build(r->gpu, &desc));

    rival_job theirs = {r->rival, {RK_BLAS, RK_BUILD_ALLOW_UPDATE, 1, .geometries = source}, NULL};
    rival_rebuild(&theirs);
    table *t = report_row(&r->report, s->model->name, "Refit of the largest mesh, in microseconds");
    table_add(t, "in place",
              in_microseconds(time_build(r, as_update(desc)), rig_time_rival(r, rival_update, &theirs)));
    table_add_count(t, "triangles", mesh->index_count / 3);
    peer_accel_free(r->rival, theirs.accel);
    rig_free_build(r, &desc);
    rk_cuda_release(r->gpu, (void *)mesh->vertices);
    rk_cuda_release(r->gpu, (void *)mesh->indices);
}

/* The model's instances in device memory, over the BLASes of its scene. */
static rk_instance *upload_instances(const rig *r, const model *m, const rk_scene *scene)
{
    const void **blases = NEW(const void *, m->mesh_count);
    for (uint32_t i = 0; i < m->mesh_count; i++) {
        rk_mesh_info mesh;
        must(rk_scene_get_mesh(scene, i, &mesh));
        blases[i] = mesh.blas;
    }
    rk_instance *instances = instances_of(m, blases);
    rk_instance *uploaded = rig_upload(r, instances, m->placement_count * sizeof *instances);
    free(instances);
    free((void *)blases);
    return uploaded;
}

void measure_tlas(rig *r, uint32_t width)
{
    const uint32_t flags = RK_BUILD_ALLOW_UPDATE | RK_BUILD_PREFER_FAST_BUILD;
    model m = scatter_many_instances();
    subject s = {.model = &m, .width = width};
    rk_scene *scene = model_build(&m, r->gpu, 0);
    rk_instance *instances = upload_instances(r, &m, scene);
    rk_build_desc desc =
        rig_prepare_build(r, (rk_build_inputs){RK_TLAS, flags, m.placement_count, .instances = instances});
    rival_scene blases = rival_build(r, &m);
    rk_instance *their_instances = instances_of(&m, (const void *const *)blases.blases);
    rival_job theirs = {r->rival, {RK_TLAS, flags, m.placement_count, .instances = their_instances}, NULL};

    table *t =
        report_row(&r->report, m.name, "A TLAS from device memory, and rays through it, in microseconds");
    table_add(t, "build", in_microseconds(time_build(r, desc), rig_time_rival(r, rival_rebuild, &theirs)));
    table_add(t, "update",
              in_microseconds(time_build(r, as_update(desc)), rig_time_rival(r, rival_update, &theirs)));
    const ray_set *rays = subject_rays(&s, RAYS_BOUNCE);
    double their_trace = rival_trace(r, theirs.accel, rays, NULL);
    table_add(t, "bounce rays",
              in_microseconds(time_our_trace(r, desc.result.data, rays, NULL), their_trace));
    table_add(t, "the same, our TLAS baked",
              in_microseconds(time_our_trace(r, rk_scene_root(scene), rays, NULL), their_trace));

    peer_accel_free(r->rival, theirs.accel);
    free(their_instances);
    rival_free(r, &blases);
    rig_free_build(r, &desc);
    rk_cuda_release(r->gpu, instances);
    rk_scene_close(scene);
    subject_free(&s);
    model_free(&m);
}

typedef struct {
    structure_builds builds;
    rk_ray *pattern;
    rk_hit *hits;
    rk_trace_options options;
} worlds;

static void sense(void *state)
{
    const worlds *w = state;
    must(rk_trace_closest(w->builds.ctx, NULL, w->pattern, w->hits, (size_t)WORLDS * SENSOR_RAYS,
                          &w->options));
}

static void step(void *state)
{
    structure_builds_run(&((worlds *)state)->builds);
    sense(state);
}

/* Sixteen rings of rays from the middle of each world. */
static void add_sensors(const rig *r, worlds *w, float middle)
{
    rk_ray *pattern = NEW(rk_ray, SENSOR_RAYS);
    rk_pose *poses = NEW(rk_pose, WORLDS);
    for (uint32_t i = 0; i < SENSOR_RAYS; i++) {
        float turn = 2 * (float)M_PI * (float)(i % 64) / 64, rise = (float)(i - i % 64) / SENSOR_RAYS - 0.5f;
        pattern[i] = (rk_ray){{0}, 0, {cosf(turn), sinf(turn), rise}, INFINITY};
    }
    for (uint32_t i = 0; i < WORLDS; i++)
        poses[i] = (rk_pose){{{1, 0, 0, middle}, {0, 1, 0, middle}, {0, 0, 1, middle}}};
    w->pattern = rig_upload(r, pattern, SENSOR_RAYS * sizeof *pattern);
    w->options.poses = rig_upload(r, poses, WORLDS * sizeof *poses);
    w->options.group_size = SENSOR_RAYS;
    w->hits = rig_upload(r, NULL, (size_t)WORLDS * SENSOR_RAYS * sizeof *w->hits);
    free(pattern);
    free(poses);
}

/* Returns the one block of device memory that holds every world's result and scratch. */
static char *lay_out_worlds(const rig *r, worlds *w, const rk_instance *instances)
{
    rk_build_inputs inputs = {RK_TLAS, RK_BUILD_ALLOW_UPDATE, WORLD_INSTANCES, .instances = instances};
    rk_prebuild_info need;
    must(rk_get_prebuild_info(r->gpu, &inputs, &need));
    uint64_t scratch_size = RK_MAX(need.scratch_size, need.update_scratch_size),
             stride = need.result_size + scratch_size;
    char *arena = rig_upload(r, NULL, WORLDS * stride);
    const void **roots = NEW(const void *, WORLDS);
    for (size_t i = 0; i < WORLDS; i++, inputs.instances += WORLD_INSTANCES) {
        char *own = arena + i * stride;
        w->builds.descs[i] = (rk_build_desc){.inputs = inputs,
                                             .result = {own, need.result_size},
                                             .scratch = {own + need.result_size, scratch_size}};
        roots[i] = own;
    }
    w->options.roots = (const rk_accel **)rig_upload(r, (const void *)roots, WORLDS * sizeof *roots);
    free((void *)roots);
    return arena;
}

void measure_worlds(rig *r, uint32_t width)
{
    (void)width;
    const float spread = 4;
    model m = scatter_patches("4,096 worlds", 100, WORLDS * WORLD_INSTANCES, SMALL_PATCH_SIDE, spread);
    rk_scene *scene = model_build(&m, r->gpu, 0);
    rk_instance *instances = upload_instances(r, &m, scene);
    worlds w = {.builds = {r->gpu, NEW(rk_build_desc, WORLDS), WORLDS}};
    char *arena = lay_out_worlds(r, &w, instances);
    add_sensors(r, &w, spread / 2);

    table *t = report_row(&r->report, m.name,
                          "Worlds of 50 instances, each with a sensor of 1,024 rays, in microseconds");
    table_add(t, "build", (comparison){.ours = 1e6 * rig_time(r, structure_builds_run, &w.builds)});
    table_add(t, "trace", (comparison){.ours = 1e6 * rig_time(r, sense, &w)});
    table_add(t, "build and trace", (comparison){.ours = 1e6 * rig_time(r, step, &w)});
    for (size_t i = 0; i < WORLDS; i++)
        w.builds.descs[i] = as_update(w.builds.descs[i]);
    table_add(t, "update", (comparison){.ours = 1e6 * rig_time(r, structure_builds_run, &w.builds)});

    void *held[] = {arena, instances, w.pattern, w.hits, (void *)w.options.roots, (void *)w.options.poses};
    for (size_t i = 0; i < RK_COUNT_OF(held); i++)
        rk_cuda_release(r->gpu, held[i]);
    free(w.builds.descs);
    rk_scene_close(scene);
    model_free(&m);
}
