#include "cuda/points.h"

#include "cuda/arrays.h"
#include "cuda/memory.h"

static rk_status launch_part(rk_cuda *cuda, const void *batch, rk_call_part part)
{
    rk_point_launch launch = {*(const rk_point_batch *)batch, part.first, part.count, part.fault};
    if (!launch.batch.inside)
        RK_TRY(rk_cuda_launch_for(cuda, rk_nearest_kernel_id, part.count, &launch, part.stream));
    if (!launch.batch.options.with_sign)
        return RK_OK;
    /* A warp that takes many points probes the scene once for them all. */
    uint64_t blocks = rk_cuda_blocks_for(cuda, rk_side_kernel_id, part.count);
    blocks = RK_MIN(blocks, cuda->kernels[rk_side_kernel_id].resident_blocks);
    return rk_cuda_launch(cuda, rk_side_kernel_id, blocks, &launch, part.stream);
}

static rk_status answer(rk_cuda *cuda, rk_point_batch batch)
{
    if (batch.root)
        RK_TRY(rk_cuda_require_visible(cuda, batch.root, RK_ROOT_AT + sizeof(rk_node), "the root"));
    uint64_t real = batch.float64 ? sizeof(double) : sizeof(float);
    const rk_call_array arrays[] = {
        {RK_INPUT(rk_point_batch, points, real), .stride = 3 * real},
        {RK_INPUT(rk_point_batch, options.masks, 1), .stride = 1},
        {RK_INPUT(rk_point_batch, options.radii, 4), .stride = sizeof(float)},
        {RK_OUTPUT(rk_point_batch, nearest, real),
         .stride = batch.float64 ? sizeof(rk_nearest64) : sizeof(rk_nearest)},
        {RK_OUTPUT(rk_point_batch, distances, real), .stride = real},
        {RK_OUTPUT(rk_point_batch, inside, 1), .stride = 1},
        {RK_OUTPUT(rk_point_batch, options.normals, 4), .stride = 3 * sizeof(float)},
    };
    return rk_cuda_run_over_arrays(
        cuda, &(rk_array_call){&batch, batch.count, arrays, RK_COUNT_OF(arrays), launch_part});
}

rk_status rk_cuda_points(rk_cuda *cuda, const rk_point_batch *batch)
{
    RK_TRY(rk_cuda_enter(cuda));
    return rk_cuda_leave(cuda, answer(cuda, *batch));
}
