#include "gpu_unpack.h"

#include "builtins.hpp"
#include "cuda/kernels/unpack.cu"

rk_status unpack_as_a_gpu(rk_decompress_item item)
{
    uint32_t status;
    rk_device_blob blob;
    rk_chunk_run run;
    rk_unpack_counters counters = {};
    rk_unpack_launch launch = {&item, &status, &blob, &run, nullptr, 1, 0, UINT32_MAX, &counters, nullptr};
    emulator::run_grid(rk_plan_unpacking_kernel_entry, 1, &launch);
    emulator::run_grid(rk_unpack_kernel_entry, 1, &launch);
    return blob.fault == RK_NO_FAULT ? (rk_status)status : RK_CORRUPT;
}
