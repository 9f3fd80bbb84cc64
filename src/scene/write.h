/* Laying structures out as the bytes of a scene: first the BLASes, then a TLAS. */
#ifndef RK_SCENE_WRITE_H
#define RK_SCENE_WRITE_H

#include "scene/index.h"
#include "scene/scene.h"

typedef struct rk_built_mesh {
    const rk_accel *blas;
    void *memory; /* `blas`, if that is to be released once it is written */
    const char *name;
    rk_key key;
    double centre[3];
    bool baked;
} rk_built_mesh;

/* Allocates an empty scene's bytes early, so that its only BLAS, of `size` bytes, can be built in its place.
 */
rk_status rk_make_room_for_lone_blas(rk_scene *scene, const rk_built_mesh *mesh, uint64_t size,
                                     uint64_t tlas_room, void **room);

/* Unless that was done, allocates the bytes with `tlas_room` to spare, and fills in all that concerns its
 * meshes. */
rk_status rk_write_blases(rk_scene *scene, const rk_built_mesh *meshes, uint32_t count, uint64_t tlas_room);

/* Completes the scene. `addresses` gives the mesh at each of the TLAS's addresses, or is NULL if they are of
 * the scene's own BLASes. */
rk_status rk_write_tlas(rk_scene *scene, const rk_accel *tlas, const rk_index *addresses);

RK_INLINE rk_key rk_address_key(const rk_accel *blas)
{
    return (rk_key){{(uintptr_t)blas, 0}};
}

/* For the placements of `desc`: the room that their TLAS may need, and then building and writing it. */
rk_status rk_measure_placements(const rk_scene_desc *desc, uint64_t *tlas_room);
rk_status rk_write_placements(rk_scene *scene, const rk_scene_desc *desc);

/* The TLAS alone, over BLASes that lie anywhere. Measure first, and release *tlas after a failure too. */
rk_status rk_build_placements(rk_context *ctx, const rk_scene_desc *desc, const rk_built_mesh *meshes,
                              void **tlas);

/* Of a scene whose BLASes are loaded or written. */
rk_built_mesh rk_mesh_in_scene(const rk_scene *scene, uint32_t mesh);

#endif
