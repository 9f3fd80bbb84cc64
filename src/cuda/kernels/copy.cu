/* What a copy needs besides its body, which the copy engine moves: headers, the BLAS table and the checksum.
 */
#include "cuda/copy.h"
#include "cuda/kernels/checksum.cuh"

/* A copy cannot keep a scene's offsets, so they become addresses. */
RK_KERNEL(rk_copy_headers_kernel, rk_copy_launch, 128, 1)
{
    const rk_accel *source = launch.source;
    for (uint64_t i = rk_thread_index(); i < rk_pointer_count(source); i += rk_thread_count())
        launch.table[i] = (uintptr_t)rk_blas_of_entry(source, (uint32_t)i);
    if (rk_thread_index() != 0)
        return;
    *launch.copy = launch.header;
    if (launch.serialized) {
        *launch.serialized = rk_make_serialized_header(source);
        launch.copy->checksum = rk_hash_short(&launch.secret, launch.copy, RK_HASHED_HEADER_SIZE, 0);
    }
}

/* A warp for each block. */
RK_KERNEL(rk_checksum_kernel, rk_copy_launch, 128, 1)
{
    __shared__ rk_hash_secret secret;
    rk_share_secret(&secret, &launch.secret);
    uint64_t block = rk_thread_index() / RK_WARP_SIZE;
    if (block >= rk_divide_up(launch.header.size, RK_BLOCK_SIZE))
        return;
    uint64_t hash = rk_hash_block(&secret, launch.copy, block);
    if (rk_lane() == 0)
        atomicAdd((unsigned long long *)&launch.copy->checksum, hash);
}
