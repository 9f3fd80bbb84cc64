/* What every kernel uses. The tests also compile kernels for an emulated GPU, so inline PTX stays in here
 * and in halves.cuh. */
#ifndef RK_CUDA_KERNELS_COMMON_CUH
#define RK_CUDA_KERNELS_COMMON_CUH

#include "cuda/faults.h"
#include "cuda/kernels.h"

#define RK_DEVICE static __device__ __forceinline__
#define RK_DEVICE_COLD static __device__ __attribute__((noinline, unused))

/* Starts a kernel of kernels.h, whose argument is `launch`. `least_blocks` fit on one multiprocessor,
 * and have at most 1,024 threads, which is all that Turing holds. */
#ifndef RK_KERNEL
#define RK_KERNEL(name, launch_type, block_size, least_blocks) \
    extern "C" __global__ void __launch_bounds__(block_size, least_blocks) \
        name(const __grid_constant__ launch_type launch)
#endif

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

/* For a record that lies at a multiple of 16 bytes, which its type does not tell the compiler. */
template <typename T> RK_DEVICE T rk_load_aligned(const T *stored)
{
    uint4 words[sizeof(T) / 16];
    RK_UNROLLED_FOR (size_t i = 0; i < sizeof(T) / 16; i++)
        words[i] = __ldg((const uint4 *)stored + i);
    T record;
    memcpy(&record, &words, sizeof record);
    return record;
}

template <typename T> RK_DEVICE void rk_store_aligned(T *stored, const T *record)
{
    uint4 words[sizeof(T) / 16];
    memcpy(&words, record, sizeof words);
    RK_UNROLLED_FOR (size_t i = 0; i < sizeof(T) / 16; i++)
        ((uint4 *)stored)[i] = words[i];
}

/* The whole warp calls this. It sums lanes whose numbers differ only in the bits from `first` up to below
 * `end`. */
template <typename T> RK_DEVICE T rk_sum_over_lanes(T value, uint32_t first, uint32_t end)
{
    RK_UNROLLED_FOR (uint32_t distance = first; distance < end; distance *= 2)
        value += __shfl_xor_sync(RK_ALL_LANES, value, distance);
    return value;
}

/* The whole warp calls these: rk_warp_add, rk_warp_or and rk_warp_max. Turing has no instruction for them. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define RK_WARP_REDUCTION(name, type, combined) \
    RK_DEVICE type rk_warp_##name(type a) \
    { \
        RK_UNROLLED_FOR (uint32_t distance = 1; distance < RK_WARP_SIZE; distance *= 2) { \
            type b = __shfl_xor_sync(RK_ALL_LANES, a, distance); \
            a = combined; \
        } \
        return a; \
    }
#else
#define RK_WARP_REDUCTION(name, type, combined) \
    RK_DEVICE type rk_warp_##name(type a) \
    { \
        return __reduce_##name##_sync(RK_ALL_LANES, a); \
    }
#endif
RK_WARP_REDUCTION(add, uint32_t, a + b)
RK_WARP_REDUCTION(or, uint32_t, a | b)
RK_WARP_REDUCTION(max, int, max(a, b))
#undef RK_WARP_REDUCTION

/* The whole warp calls this. It sums this lane and those below. */
RK_DEVICE uint32_t rk_sum_up_to_lane(uint32_t value)
{
    RK_UNROLLED_FOR (uint32_t distance = 1; distance < RK_WARP_SIZE; distance *= 2) {
        uint32_t below = __shfl_up_sync(RK_ALL_LANES, value, distance);
        value += rk_lane() >= distance ? below : 0;
    }
    return value;
}

/* True for the thread that reaches zero, which then sees all that the others wrote before they counted. */
RK_DEVICE bool rk_count_down(uint32_t *counter)
{
#ifdef __CUDA_ARCH__
    uint32_t before;
    asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], -1;" : "=r"(before) : "l"(counter) : "memory");
    return before == 1;
#else
    return atomicAdd(counter, ~0u) == 1;
#endif
}

RK_DEVICE void rk_raise(rk_fault_key *fault, rk_finding kind, uint64_t place)
{
    atomicMin(fault, (rk_fault_key)kind << RK_FAULT_KIND_SHIFT | place);
}

#endif
