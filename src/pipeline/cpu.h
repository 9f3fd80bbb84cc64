/* Pipelines on the CPU. */
#ifndef RK_PIPELINE_CPU_H
#define RK_PIPELINE_CPU_H

#include "pipeline/object.h"

/* After a failure too, call rk_cpu_unload. */
rk_status rk_cpu_load(rk_state_object *object);
void rk_cpu_unload(rk_state_object *object);

rk_status rk_cpu_dispatch(rk_context *ctx, const rk_dispatch *dispatch);

#endif
