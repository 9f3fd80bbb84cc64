/* Embree's devices and scenes, made as a user who wants its best would make them. */
#ifndef BENCH_EMBREE_H
#define BENCH_EMBREE_H

#include <embree4/rtcore.h>

#include "model.h"

/* Has the context's threads and instruction set. Embree gives every live device the largest thread count of
 * any of them, so release one before making another with fewer. */
RTCDevice embree_device(const rk_context *ctx);

typedef struct {
    enum RTCBuildQuality quality;
    enum RTCSceneFlags flags;
} embree_style;

/* A flat model becomes one level of triangles. Any other has a scene for each mesh, and instances. */
typedef struct {
    const model *model;
    RTCScene root;
    RTCScene *meshes; /* NULL if the model is flat */
} embree_scene;

/* With `spread`, its threads commit a scene each. With NULL, Embree's threads share each scene in turn. */
void embree_commit(const RTCScene *scenes, size_t count, rk_context *spread);

embree_scene embree_build(RTCDevice device, const model *m, embree_style style, rk_context *spread);
void embree_release(embree_scene *scene);

/* Turns the indices that Embree gave a hit into the model's. */
void embree_translate_hit(const embree_scene *scene, rk_hit *hit);

RTCScene embree_new_scene(RTCDevice device, embree_style style);

/* Commits the geometry and leaves it to the scene. */
void embree_attach(RTCScene scene, RTCGeometry geometry);

/* The levels of embree_build, which commits them. */
RTCScene embree_of_meshes(RTCDevice device, const rk_mesh *meshes, uint32_t count, embree_style style);
RTCScene embree_of_instances(RTCDevice device, const model *m, const RTCScene *meshes, embree_style style);

#endif
