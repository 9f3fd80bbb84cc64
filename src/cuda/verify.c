#include "cuda/verify.h"

#include "cuda/transfer.h"
#include "lifecycle/faults.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

rk_hash_secret rk_default_hash_secret(void)
{
    rk_hash_secret secret;
    _Static_assert(sizeof secret == sizeof XXH3_kSecret, "");
    memcpy(&secret, XXH3_kSecret, sizeof secret);
    return secret;
}

rk_status rk_cuda_queue_verify(rk_cuda *cuda, rk_device_blob *blobs, uint32_t count, void *stream)
{
    if (!count)
        return RK_OK;
    rk_verify_launch launch = {blobs, count, rk_default_hash_secret()};
    RK_TRY(rk_cuda_launch_for(cuda, rk_verify_headers_kernel_id, count, &launch, stream));
    RK_TRY(rk_cuda_launch(cuda, rk_number_blocks_kernel_id, 1, &launch, stream));
    RK_TRY(rk_cuda_launch_resident(cuda, rk_verify_blocks_kernel_id, UINT64_MAX, &launch, stream));
    return rk_cuda_launch_for(cuda, rk_verify_totals_kernel_id, (uint64_t)count * RK_WARP_SIZE, &launch,
                              stream);
}

rk_status rk_blob_status(rk_fault_key fault)
{
    return fault == RK_NO_FAULT ? RK_OK : rk_report_fault((rk_fault)(fault & 0xFF), fault >> 8);
}

rk_status rk_cuda_verify(rk_cuda *cuda, const void *data, uint64_t size)
{
    rk_device_blob blob = {.data = data, .size = size, .fault = RK_NO_FAULT};
    RK_TRY(rk_cuda_transfer(cuda, cuda->lone_blob, &blob, sizeof blob));
    RK_TRY(rk_cuda_queue_verify(cuda, cuda->lone_blob, 1, cuda->stream));
    RK_TRY(rk_cuda_transfer(cuda, &blob, cuda->lone_blob, sizeof blob));
    return rk_blob_status(blob.fault);
}
