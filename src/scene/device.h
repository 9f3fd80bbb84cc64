/* In a CUDA context a scene keeps its bytes on the host, and a copy of them in device memory. */
#ifndef RK_SCENE_DEVICE_H
#define RK_SCENE_DEVICE_H

#include "scene/scene.h"

/* Makes or completes the copy, unless the context is the CPU's or the scene has no structures. */
rk_status rk_upload_scene(rk_scene *scene);

/* Whether the context has a GPU, and every BLAS of the scene is in the form for one. */
bool rk_gpu_unpacks(const rk_scene *scene);

/* Starts the copy with its BLASes, verified, and gives their headers to `plain`, whose directory places them.
 */
rk_status rk_unpack_blases_on_device(rk_scene *scene, rk_scene *plain);

/* Where callers find a structure of the scene, or NULL. */
const rk_accel *rk_structure_for_callers(const rk_scene *scene, const rk_accel *structure);

/* Replaces a BLAS that was loaded on the host with a copy in device memory. After a failure it is zeroed. */
rk_status rk_upload_loaded_blas(const rk_scene *scene, rk_loaded_blas *loaded);

#endif
