/* Kernels with a thread for each ray or hit. */
#include "cuda/kernels/batch_ray.cuh"
#include "format/outputs.h"

RK_KERNEL(rk_walk_kernel, rk_trace_launch, 64, 12)
{
    if (rk_thread_index() >= launch.count)
        return;
    size_t index = launch.first + rk_thread_index();
    uint32_t cost = launch.batch.query == RK_QUERY_ALL ? rk_trace_all_alone(&launch, index)
                                                       : rk_trace_alone(&launch, index);
    if (launch.batch.options.outputs.costs)
        launch.batch.options.outputs.costs[index] = cost;
}

RK_KERNEL(rk_outputs_kernel, rk_trace_launch, 128, 1)
{
    const rk_batch *batch = &launch.batch;
    size_t at = launch.first * batch->hits_per_ray + rk_thread_index(), index = at / batch->hits_per_ray;
    if (index >= launch.first + launch.count)
        return;
    const rk_accel *root = rk_usable_root(batch, index);
    rk_ray ray = rk_batch_ray(batch, root, index);
    rk_last_primitive last;
    last.place.instance = RK_NONE;
    rk_finish_hit(batch, root, &ray, at, batch->hits[at], &last);
}
