/* Pipelines on an NVIDIA GPU. These enter the CUDA context themselves. */
#ifndef RK_PIPELINE_CUDA_H
#define RK_PIPELINE_CUDA_H

#include "pipeline/object.h"

/* Such as 90. */
uint32_t rk_cuda_architecture(const rk_context *ctx);

/* Once the object has a module, after a failure too, call rk_cuda_unload. */
rk_status rk_cuda_load(rk_state_object *object);
void rk_cuda_unload(rk_state_object *object);

rk_status rk_cuda_dispatch(const rk_state_object *pipeline, const rk_dispatch *dispatch);

#endif
