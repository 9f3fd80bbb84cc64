#include "embree.h"

#include <stdio.h>

#include "base/tasks.h"

static void die_on_error(__attribute__((unused)) void *user, enum RTCError code, const char *message)
{
    die("Embree error %d: %s", code, message);
}

RTCDevice embree_device(const rk_context *ctx)
{
    static const char *const limits[] = {[RK_ISA_PORTABLE] = ",max_isa=sse2",
                                         [RK_ISA_AVX2] = ",max_isa=avx2",
                                         [RK_ISA_AVX512] = "",
                                         [RK_ISA_NEON] = ""};
    /* Left to itself, Embree keeps to narrow vectors on some processors. */
    char config[80];
    snprintf(config, sizeof config, "threads=%u,frequency_level=simd512%s", rk_context_threads(ctx),
             limits[rk_context_isa(ctx)]);
    RTCDevice device = rtcNewDevice(config);
    if (!device)
        die("Embree refuses a device with %s", config);
    rtcSetDeviceErrorFunction(device, die_on_error, NULL);
    return device;
}

RTCScene embree_new_scene(RTCDevice device, embree_style style)
{
    RTCScene scene = rtcNewScene(device);
    rtcSetSceneBuildQuality(scene, style.quality);
    rtcSetSceneFlags(scene, style.flags);
    return scene;
}

void embree_attach(RTCScene scene, RTCGeometry geometry)
{
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
}

RTCScene embree_of_meshes(RTCDevice device, const rk_mesh *meshes, uint32_t count, embree_style style)
{
    RTCScene scene = embree_new_scene(device, style);
    for (const rk_mesh *mesh = meshes; mesh < meshes + count; mesh++) {
        for (uint32_t g = 0; g < mesh->geometry_count; g++) {
            const rk_triangles *triangles = &mesh->geometries[g].triangles;
            RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
            rtcSetGeometryBuildQuality(geometry, style.quality);
            rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                                       triangles->vertices, 0, 3 * sizeof(float), triangles->vertex_count);
            rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                                       triangles->indices, 0, 3 * sizeof(uint32_t),
                                       triangles->index_count / 3);
            embree_attach(scene, geometry);
        }
    }
    return scene;
}

RTCScene embree_of_instances(RTCDevice device, const model *m, const RTCScene *meshes, embree_style style)
{
    RTCScene scene = embree_new_scene(device, style);
    for (uint32_t i = 0; i < m->placement_count; i++) {
        float transform[3][4];
        placement_narrow(&m->placements[i], transform);
        RTCGeometry instance = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_INSTANCE);
        rtcSetGeometryInstancedScene(instance, meshes[m->placements[i].mesh]);
        rtcSetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, transform);
        embree_attach(scene, instance);
    }
    return scene;
}

static rk_status commit_task(void *scenes, size_t index, __attribute__((unused)) uint32_t worker)
{
    rtcCommitScene(((const RTCScene *)scenes)[index]);
    return RK_OK;
}

void embree_commit(const RTCScene *scenes, size_t count, rk_context *spread)
{
    if (spread) {
        must(rk_parallel_for(spread, (rk_loop){.count = count}, commit_task, (void *)scenes));
        return;
    }
    for (size_t i = 0; i < count; i++)
        rtcCommitScene(scenes[i]);
}

embree_scene embree_build(RTCDevice device, const model *m, embree_style style, rk_context *spread)
{
    embree_scene scene = {.model = m};
    if (model_is_flat(m)) {
        scene.root = embree_of_meshes(device, m->meshes, m->mesh_count, style);
    } else {
        scene.meshes = NEW(RTCScene, m->mesh_count);
        for (uint32_t i = 0; i < m->mesh_count; i++)
            scene.meshes[i] = embree_of_meshes(device, &m->meshes[i], 1, style);
        embree_commit(scene.meshes, m->mesh_count, spread);
        scene.root = embree_of_instances(device, m, scene.meshes, style);
    }
    rtcCommitScene(scene.root);
    return scene;
}

void embree_release(embree_scene *scene)
{
    if (!scene->root)
        return;
    rtcReleaseScene(scene->root);
    for (uint32_t i = 0; scene->meshes && i < scene->model->mesh_count; i++)
        rtcReleaseScene(scene->meshes[i]);
    free(scene->meshes);
    *scene = (embree_scene){0};
}

void embree_translate_hit(const embree_scene *scene, rk_hit *hit)
{
    if (hit->geometry == RTC_INVALID_GEOMETRY_ID) {
        *hit = (rk_hit){INFINITY, 0, 0, RK_NONE, RK_NONE, RK_NONE};
    } else if (!scene->meshes) {
        const rk_mesh *meshes = scene->model->meshes;
        for (hit->instance = 0; hit->geometry >= meshes[hit->instance].geometry_count; hit->instance++)
            hit->geometry -= meshes[hit->instance].geometry_count;
    }
}
