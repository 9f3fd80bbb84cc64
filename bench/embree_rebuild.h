/* Commits Embree scenes again and again, as an engine does each frame. The scenes keep their geometry objects
 * and their memory, as our builds keep their inputs and buffers. */
#ifndef BENCH_EMBREE_REBUILD_H
#define BENCH_EMBREE_REBUILD_H

#include "embree.h"
#include "race.h"

typedef struct {
    const RTCScene *scenes;
    size_t count;
    uint32_t geometry_count; /* in each scene */
    bool triangles;          /* rather than instances */
    rk_context *spread;      /* for embree_commit */
} embree_rebuild;

/* Commits the scenes for the first time. */
contender embree_rebuild_contender(embree_rebuild *rebuild);

#endif
