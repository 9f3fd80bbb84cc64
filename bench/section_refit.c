/* Updating the model's largest mesh in place. Neither library looks for vertices that stayed where they were,
 * so none has to move. */
#include "embree_rebuild.h"
#include "sections.h"
#include "structure.h"

static comparison race_embree(session *s, race r, const rk_mesh *mesh)
{
    /* Embree refits only in a scene of low quality. */
    embree_style style = {RTC_BUILD_QUALITY_LOW, RTC_SCENE_FLAG_DYNAMIC};
    RTCScene scene = embree_of_meshes(s->device, mesh, 1, style);
    for (uint32_t g = 0; g < mesh->geometry_count; g++) {
        rtcSetGeometryBuildQuality(rtcGetGeometry(scene, g), RTC_BUILD_QUALITY_REFIT);
        rtcCommitGeometry(rtcGetGeometry(scene, g));
    }
    embree_rebuild refit = {
        .scenes = &scene, .count = 1, .geometry_count = mesh->geometry_count, .triangles = true};
    race_enter(&r, embree_rebuild_contender(&refit));
    comparison seconds = race_run(&r);
    rtcReleaseScene(scene);
    return seconds;
}

void measure_refit(session *s)
{
    const rk_mesh *mesh = model_largest_mesh(s->subject->model);
    rk_build_desc desc = structure_prepare_blas(s->ctx, mesh, RK_BUILD_ALLOW_UPDATE);
    must(rk_build(s->ctx, &desc));
    desc.inputs.flags |= RK_BUILD_PERFORM_UPDATE;
    desc.source = desc.result.data;

    structure_builds update = {s->ctx, &desc, 1};
    race r = session_race(s, (contender){.run = structure_builds_run, .state = &update});
    comparison seconds = s->device ? race_embree(s, r, mesh) : race_run(&r);
    table_add(session_row(s, "Updates of the largest mesh", "million triangles a second"), "refit",
              as_rate(seconds, 1e-6 * (double)mesh_triangle_count(mesh)));
    structure_free(&desc);
}
