/* Bringing the inputs of a build to the side that works on them. */
#ifndef RK_CUDA_INPUTS_H
#define RK_CUDA_INPUTS_H

#include "build/inputs.h"
#include "cuda/device.h"

typedef enum rk_side_wanted { RK_WANTED_ON_HOST, RK_WANTED_ON_DEVICE } rk_side_wanted;

/* A BLAS's geometries with every array on one side. Release it with rk_release_geometries, after a failure
 * too. */
typedef struct rk_placed_geometries {
    rk_build_inputs inputs;
    rk_mesh_view *meshes;
    void *host_copies;
    bool copied; /* on the device, copies are in the context's scratch memory */
} rk_placed_geometries;

rk_status rk_place_geometries(rk_cuda *cuda, const rk_build_inputs *inputs, rk_side_wanted side,
                              rk_placed_geometries *out);
void rk_release_geometries(rk_cuda *cuda, rk_placed_geometries *placed);

/* Instances in host memory become an array in the context's scratch memory, and set *copied. */
rk_status rk_place_instances(rk_cuda *cuda, rk_build_inputs *inputs, bool *copied);

#endif
