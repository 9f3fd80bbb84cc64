#include "rival.h"

enum { BEST = RK_BUILD_PREFER_FAST_TRACE | RK_BUILD_ALLOW_COMPACTION };

static peer_accel *build_compact(const rig *r, const rk_build_inputs *inputs, double *seconds)
{
    peer_accel *built = peer_build(r->rival, inputs);
    *seconds += peer_last_seconds(r->rival);
    peer_accel *compact = peer_copy(r->rival, built, RK_COPY_COMPACT);
    *seconds += peer_last_seconds(r->rival);
    peer_accel_free(r->rival, built);
    return compact;
}

rk_instance *instances_of(const model *m, const void *const *blases)
{
    rk_instance *instances = NEW(rk_instance, m->placement_count);
    for (uint32_t i = 0; i < m->placement_count; i++) {
        instances[i] = (rk_instance){.mask = 0xFF, .blas = blases[m->placements[i].mesh]};
        placement_narrow(&m->placements[i], instances[i].transform);
    }
    return instances;
}

rival_scene rival_build(const rig *r, const model *m)
{
    rival_scene scene = {.blases = NEW(peer_accel *, m->mesh_count), .blas_count = m->mesh_count};
    for (uint32_t i = 0; i < m->mesh_count; i++) {
        const rk_mesh *mesh = &m->meshes[i];
        rk_build_inputs inputs = {RK_BLAS, BEST, mesh->geometry_count, .geometries = mesh->geometries};
        scene.blases[i] = build_compact(r, &inputs, &scene.build_seconds);
        scene.bytes += peer_accel_size(scene.blases[i]);
    }
    rk_instance *instances = instances_of(m, (const void *const *)scene.blases);
    rk_build_inputs inputs = {RK_TLAS, BEST, m->placement_count, .instances = instances};
    scene.tlas = build_compact(r, &inputs, &(double){0});
    scene.bytes += peer_accel_size(scene.tlas);
    free(instances);
    return scene;
}

void rival_free(const rig *r, rival_scene *scene)
{
    peer_accel_free(r->rival, scene->tlas);
    for (uint32_t i = 0; i < scene->blas_count; i++)
        peer_accel_free(r->rival, scene->blases[i]);
    free((void *)scene->blases);
}

typedef struct {
    peer *rival;
    const peer_accel *tlas;
    peer_batch *batch;
    peer_query query;
} rival_launch;

static void launch(void *state)
{
    const rival_launch *job = state;
    peer_trace(job->rival, job->tlas, job->batch, &job->query, NULL);
}

double rival_trace(const rig *r, const peer_accel *tlas, const ray_set *set, void *answers)
{
    rival_launch job = {r->rival,
                        tlas,
                        peer_batch_create(r->rival, set->rays, set->count),
                        {.kind = set->occlusion ? PEER_OCCLUDED : PEER_CLOSEST}};
    peer_trace(r->rival, tlas, job.batch, &job.query, answers);
    double linear = rig_time_rival(r, launch, &job);
    job.query.tiled = true;
    double tiled = rig_time_rival(r, launch, &job);
    peer_batch_free(r->rival, job.batch);
    return RK_MIN(linear, tiled);
}
