#include "embree_rebuild.h"

#include "base/tasks.h"

static rk_status commit_task(void *argument, size_t index, __attribute__((unused)) uint32_t worker)
{
    rtcCommitScene(((const embree_rebuild *)argument)->scenes[index]);
    return RK_OK;
}

static void commit(void *state)
{
    embree_rebuild *rebuild = state;
    if (rebuild->ctx) {
        must(rk_parallel_for(rebuild->ctx, (rk_loop){.count = rebuild->count}, commit_task, rebuild));
        return;
    }
    for (size_t i = 0; i < rebuild->count; i++)
        rtcCommitScene(rebuild->scenes[i]);
}

static void mark_as_changed(void *state)
{
    const embree_rebuild *rebuild = state;
    for (size_t i = 0; i < rebuild->count; i++) {
        for (uint32_t g = 0; g < rebuild->geometry_count; g++) {
            RTCGeometry geometry = rtcGetGeometry(rebuild->scenes[i], g);
            if (rebuild->triangles)
                rtcUpdateGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0);
            rtcCommitGeometry(geometry);
        }
    }
}

contender embree_rebuild_contender(embree_rebuild *rebuild)
{
    commit(rebuild);
    mark_as_changed(rebuild);
    return (contender){commit, mark_as_changed, rebuild};
}
