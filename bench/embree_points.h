/* Point queries on Embree, as Open3D's RaycastingScene makes them: rtcPointQuery with a callback for each
 * triangle, and for the sign the parity of one ray's hits. */
#ifndef BENCH_EMBREE_POINTS_H
#define BENCH_EMBREE_POINTS_H

#include "embree.h"

typedef struct {
    rk_context *ctx;
    RTCScene scene;
    const float (*corners)[3][3]; /* of the scene's one geometry */
    const float *points;
    float *distances;
    size_t count;
    bool with_sign;
} embree_points;

/* A contender's run. */
void embree_points_run(void *state);

#endif
