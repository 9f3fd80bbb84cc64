#include "embree_rebuild.h"

static void commit(void *state)
{
    const embree_rebuild *rebuild = state;
    embree_commit(rebuild->scenes, rebuild->count, rebuild->spread);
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
