#include "checksum_script.h"

#include "cuda/kernels/checksum.cuh"

RK_KERNEL(checksum_script_kernel, checksum_script, RK_WARP_SIZE, 1)
{
    uint64_t hash = rk_hash_in_warp(&launch.secret, launch.data, 16 * (blockIdx.x + 1), blockIdx.x);
    if (rk_lane() == blockIdx.x % RK_WARP_SIZE)
        launch.hashes[blockIdx.x] = hash;
}
