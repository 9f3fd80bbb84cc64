/* What every kernel uses. The tests also compile kernels for an emulated GPU, so inline PTX stays in here. */
#ifndef RK_CUDA_KERNELS_COMMON_CUH
#define RK_CUDA_KERNELS_COMMON_CUH

#include "cuda/faults.h"

#define RK_DEVICE static __device__ __forceinline__
#define RK_DEVICE_COLD static __device__ __attribute__((noinline, unused))

/* Starts a kernel of kernels.h, whose argument is `launch`. `least_blocks` fit on one multiprocessor. */
#ifndef RK_KERNEL
#define RK_KERNEL(name, launch_type, block_size, least_blocks) \
    extern "C" __global__ void __launch_bounds__(block_size, least_blocks) \
        name(const __grid_constant__ launch_type launch)
#endif

enum { RK_WARP_SIZE = 32 };
#define RK_ALL_LANES 0xFFFFFFFFu

RK_DEVICE uint32_t rk_lane(void)
{
    return threadIdx.x % RK_WARP_SIZE;
}

RK_DEVICE uint64_t rk_thread_index(void)
{
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

RK_DEVICE uint64_t rk_thread_count(void)
{
    return (uint64_t)gridDim.x * blockDim.x;
}

RK_DEVICE uint32_t rk_highest_bit(uint32_t bits)
{
    return 31 - __clz(bits);
}

/* How many of `lanes` are below this one. */
RK_DEVICE uint32_t rk_rank_among(uint32_t lanes)
{
#ifdef __CUDA_ARCH__
    uint32_t below;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    return __popc(lanes & below);
#else
    return __popc(lanes & ~(RK_ALL_LANES << rk_lane()));
#endif
}

/* Within one ulp, for a normal value whose reciprocal is normal. */
RK_DEVICE float rk_rough_reciprocal(float value)
{
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

/* Says that a pointer is to global memory, and keeps the compiler from folding its arithmetic into each later
 * address, which triples their cost. */
template <typename T> RK_DEVICE const T *rk_global(const T *pointer)
{
#ifdef __CUDA_ARCH__
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

RK_DEVICE void rk_raise(rk_fault_key *fault, rk_finding kind, uint64_t place)
{
    atomicMin(fault, (rk_fault_key)kind << RK_FAULT_KIND_SHIFT | place);
}

#endif
