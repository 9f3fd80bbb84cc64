/* The CUDA keywords, types and functions that kernels use, in plain C++. */
#ifndef TESTS_CUDA_EMULATOR_BUILTINS_HPP
#define TESTS_CUDA_EMULATOR_BUILTINS_HPP

#include "halves.hpp"
#include "threads.hpp"

#include <algorithm>
#include <math.h>
#include <numeric>
#include <string.h>

#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __shared__ static

#define RK_KERNEL(name, launch_type, block_size, least_blocks) \
    static void name(const launch_type &launch); \
    static const emulator::kernel name##_entry( \
        #name, [](const void *argument) { name(*(const launch_type *)argument); }, sizeof(launch_type), \
        block_size); \
    static void name(const launch_type &launch)

template <typename T> struct alignas(2 * sizeof(T)) vector2 {
    T x, y;
};
template <typename T> struct vector3 {
    T x, y, z;
};
template <typename T> struct alignas(16) vector4 {
    T x, y, z, w;
};
typedef vector2<float> float2;
typedef vector3<float> float3;
typedef vector4<float> float4;
typedef vector2<uint32_t> uint2;
typedef vector4<uint32_t> uint4;
typedef vector2<unsigned long long> ulonglong2;

using std::max;
using std::min;

template <typename To, typename From> To same_bits(From from)
{
    To to{};
    memcpy(&to, &from, min(sizeof to, sizeof from));
    return to;
}

#define __float_as_int same_bits<int, float>
#define __float_as_uint same_bits<uint32_t, float>
#define __int_as_float same_bits<float, int>
#define __uint_as_float same_bits<float, uint32_t>
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ldg(address) (*(address))
#define __ldcs __ldg
#define __ldcg __ldg
#define __stcs(address, ...) (*(address) = __VA_ARGS__)
#define __fmul_rn(a, b) ((a) * (b))
#define __vimax3_s32(...) max<int>({__VA_ARGS__})
#define __vimin3_s32(...) min<int>({__VA_ARGS__})
#define __threadfence()
#define __syncthreads emulator::wait_for_block

inline int __syncthreads_and(int vote)
{
    static bool all;
    __syncthreads();
    all = true;
    __syncthreads();
    all &= vote != 0;
    __syncthreads();
    return all;
}

inline int __clz(uint32_t bits)
{
    return bits ? __builtin_clz(bits) : 32;
}

inline uint64_t __umul64hi(uint64_t a, uint64_t b)
{
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift)
{
    return (uint32_t)(((uint64_t)high << 32 | low) >> shift % 32);
}

inline uint32_t __funnelshift_lc(uint32_t low, uint32_t high, uint32_t shift)
{
    return (uint32_t)(((uint64_t)high << 32 | low) << min(shift, 32u) >> 32);
}

inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t shift)
{
    return __funnelshift_lc(low, high, shift % 32);
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector)
{
    uint32_t result = 0;
    for (int i = 0; i < 4; i++)
        result |= (uint32_t)(uint8_t)(((uint64_t)high << 32 | low) >> 8 * (selector >> 4 * i & 7)) << 8 * i;
    return result;
}

inline uint32_t __dp2a_lo(uint32_t halves, uint32_t bytes, uint32_t sum)
{
    return sum + (halves & 0xFFFF) * (bytes & 0xFF) + (halves >> 16) * (bytes >> 8 & 0xFF);
}

inline uint32_t __dp2a_hi(uint32_t halves, uint32_t bytes, uint32_t sum)
{
    return __dp2a_lo(halves, bytes >> 16, sum);
}

inline int __dp4a(int a, int b, int sum)
{
    for (int i = 0; i < 4; i++)
        sum += (int8_t)(a >> 8 * i) * (int8_t)(b >> 8 * i);
    return sum;
}

inline uint32_t __vmins2(uint32_t a, uint32_t b)
{
    return (uint16_t)min<int16_t>(a, b) | (uint32_t)min<int16_t>(a >> 16, b >> 16) << 16;
}

#define __vmaxs2(a, b) (~__vmins2(~(a), ~(b)))
#define __vimin3_s16x2(a, b, c) __vmins2(__vmins2(a, b), c)
#define __vimax3_s16x2_relu(a, b, c) __vmaxs2(__vmaxs2(a, b), __vmaxs2(c, 0))

/* One fiber runs at a time. */
#define ATOMIC(name, updated) \
    template <typename T, typename U> T name(T *address, U given) \
    { \
        T old = *address, value = (T)given; \
        *address = (updated); \
        return old; \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicExch, value)
#undef ATOMIC

inline void __syncwarp(uint32_t lanes = UINT32_MAX)
{
    emulator::exchange(lanes, 0);
}

inline uint32_t __ballot_sync(uint32_t lanes, int vote)
{
    const uint64_t *votes = emulator::exchange(lanes, vote != 0);
    uint32_t ballot = 0;
    for (int lane = 0; lane < emulator::WARP_SIZE; lane++)
        ballot |= (uint32_t)votes[lane] << lane;
    return ballot;
}

#define __any_sync(lanes, vote) (__ballot_sync(lanes, vote) != 0)
#define __all_sync(lanes, vote) (__ballot_sync(lanes, !(vote)) == 0)

#define REDUCTION(name, type, combined) \
    inline type __reduce_##name##_sync(uint32_t lanes, type value) \
    { \
        const uint64_t *values = emulator::exchange(lanes, (uint64_t)value); \
        return std::accumulate(values + 1, values + emulator::WARP_SIZE, (type)values[0], \
                               [](type a, type b) { return combined; }); \
    }
REDUCTION(add, uint32_t, a + b)
REDUCTION(or, uint32_t, a | b)
REDUCTION(max, int, max(a, b))
#undef REDUCTION

template <typename T> T __shfl_sync(uint32_t lanes, T value, unsigned source)
{
    return same_bits<T>(emulator::exchange(lanes, same_bits<uint64_t>(value))[source % emulator::WARP_SIZE]);
}

template <typename T> T __shfl_xor_sync(uint32_t lanes, T value, unsigned flipped)
{
    return __shfl_sync(lanes, value, threadIdx.x ^ flipped);
}

template <typename T> T __shfl_up_sync(uint32_t lanes, T value, unsigned distance)
{
    return __shfl_sync(lanes, value,
                       threadIdx.x - (threadIdx.x % emulator::WARP_SIZE < distance ? 0 : distance));
}

#endif
