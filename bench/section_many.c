/* What an engine builds each frame: a TLAS of many instances, and many small meshes. */
#include "embree_rebuild.h"
#include "patches.h"
#include "sections.h"
#include "structure.h"

const char *const many_instances[] = {MANY_INSTANCES, NULL};
const char *const many_meshes[] = {MANY_MESHES, NULL};

static structure_builds prepare_meshes(session *s, uint32_t flags)
{
    const model *m = s->subject->model;
    rk_build_desc *descs = NEW(rk_build_desc, m->mesh_count);
    for (uint32_t i = 0; i < m->mesh_count; i++)
        descs[i] = structure_prepare_blas(s->ctx, &m->meshes[i], flags);
    return (structure_builds){s->ctx, descs, m->mesh_count};
}

static void free_meshes(structure_builds *builds)
{
    for (size_t i = 0; i < builds->count; i++)
        structure_free(&builds->descs[i]);
    free(builds->descs);
}

static comparison race_embree_meshes(session *s, race r, embree_style style)
{
    const model *m = s->subject->model;
    RTCScene *scenes = NEW(RTCScene, m->mesh_count);
    for (uint32_t i = 0; i < m->mesh_count; i++)
        scenes[i] = embree_of_meshes(s->device, &m->meshes[i], 1, style);
    embree_rebuild in_turn = {
        .scenes = scenes, .count = m->mesh_count, .geometry_count = 1, .triangles = true};
    embree_rebuild at_once = in_turn;
    at_once.spread = s->ctx;
    race_enter(&r, embree_rebuild_contender(&in_turn));
    if (r.threads > 1)
        race_enter(&r, embree_rebuild_contender(&at_once));
    comparison seconds = race_run(&r);
    for (uint32_t i = 0; i < m->mesh_count; i++)
        rtcReleaseScene(scenes[i]);
    free(scenes);
    return seconds;
}

static comparison measure_meshes(session *s, quality q)
{
    structure_builds builds = prepare_meshes(s, quality_flags[q]);
    race r = session_race(s, (contender){.run = structure_builds_run, .state = &builds});
    embree_style style = {embree_qualities[q], RTC_SCENE_FLAG_DYNAMIC};
    comparison seconds = s->device ? race_embree_meshes(s, r, style) : race_run(&r);
    free_meshes(&builds);
    return as_rate(seconds, 2e-6 * SMALL_PATCH_SIDE * SMALL_PATCH_SIDE * (double)builds.count);
}

/* Embree's other way: one geometry that is an array of instances. It reads ours, in place. */
static RTCScene embree_of_instance_array(session *s, const rk_instance *instances, embree_style style)
{
    const model *m = s->subject->model;
    RTCGeometry array = rtcNewGeometry(s->device, RTC_GEOMETRY_TYPE_INSTANCE_ARRAY);
    rtcSetGeometryInstancedScenes(array, session_embree_scene(s, RTC_BUILD_QUALITY_MEDIUM)->meshes,
                                  m->mesh_count);
    rtcSetSharedGeometryBuffer(array, RTC_BUFFER_TYPE_TRANSFORM, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, instances,
                               0, sizeof *instances, m->placement_count);
    uint32_t *meshes = rtcSetNewGeometryBuffer(array, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT,
                                               sizeof *meshes, m->placement_count);
    for (uint32_t i = 0; i < m->placement_count; i++)
        meshes[i] = m->placements[i].mesh;
    RTCScene scene = embree_new_scene(s->device, style);
    embree_attach(scene, array);
    return scene;
}

static comparison race_embree_instances(session *s, race r, const rk_instance *instances, embree_style style)
{
    const model *m = s->subject->model;
    const RTCScene *meshes = session_embree_scene(s, RTC_BUILD_QUALITY_MEDIUM)->meshes;
    RTCScene separate = embree_of_instances(s->device, m, meshes, style);
    RTCScene array = embree_of_instance_array(s, instances, style);
    embree_rebuild ways[] = {{.scenes = &separate, .count = 1, .geometry_count = m->placement_count},
                             {.scenes = &array, .count = 1, .geometry_count = 1}};
    race_enter(&r, embree_rebuild_contender(&ways[0]));
    race_enter(&r, embree_rebuild_contender(&ways[1]));
    comparison seconds = race_run(&r);
    rtcReleaseScene(separate);
    rtcReleaseScene(array);
    return seconds;
}

static rk_instance *place_instances(const model *m, const structure_builds *meshes)
{
    rk_instance *instances = NEW(rk_instance, m->placement_count);
    for (uint32_t i = 0; i < m->placement_count; i++) {
        instances[i] = (rk_instance){.mask = 0xFF, .blas = meshes->descs[m->placements[i].mesh].result.data};
        placement_narrow(&m->placements[i], instances[i].transform);
    }
    return instances;
}

/* Embree cannot update its instances, so it rebuilds them. */
static comparison race_instances(session *s, quality q, bool update)
{
    const model *m = s->subject->model;
    structure_builds meshes = prepare_meshes(s, 0);
    structure_builds_run(&meshes);
    rk_instance *instances = place_instances(m, &meshes);
    rk_build_inputs inputs = {.type = RK_TLAS,
                              .flags = update ? RK_BUILD_ALLOW_UPDATE : quality_flags[q],
                              .count = m->placement_count,
                              .instances = instances};
    rk_build_desc desc = structure_prepare(s->ctx, inputs);
    if (update) {
        must(rk_build(s->ctx, &desc));
        desc.inputs.flags |= RK_BUILD_PERFORM_UPDATE;
        desc.source = desc.result.data;
    }

    structure_builds tlas = {s->ctx, &desc, 1};
    race r = session_race(s, (contender){.run = structure_builds_run, .state = &tlas});
    embree_style style = {embree_qualities[q], RTC_SCENE_FLAG_DYNAMIC};
    comparison seconds = s->device ? race_embree_instances(s, r, instances, style) : race_run(&r);
    structure_free(&desc);
    free(instances);
    free_meshes(&meshes);
    return as_rate(seconds, 1e-6 * m->placement_count);
}

static comparison measure_instances(session *s, quality q)
{
    return race_instances(s, q, false);
}

void measure_many_meshes(session *s)
{
    session_add_qualities(s, session_row(s, "Builds of small meshes", "million triangles a second"),
                          measure_meshes);
}

void measure_many_instances(session *s)
{
    table *t = session_row(s, "TLAS builds", "million instances a second");
    session_add_qualities(s, t, measure_instances);
    table_add(t, "update / low", race_instances(s, QUALITY_FAST, true));
}
