/* Annotations and small helpers that C and CUDA share. */
#ifndef RK_BASE_COMPILER_H
#define RK_BASE_COMPILER_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define RK_SHARED static __host__ __device__ __forceinline__
#define RK_SHARED_COLD static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define RK_SHARED static inline __attribute__((always_inline, unused))
#define RK_SHARED_COLD static __attribute__((noinline, unused))
#endif
#define RK_INLINE RK_SHARED
#define RK_RARELY(condition) __builtin_expect(!!(condition), 0)

/* For loops over vector registers. Sanitized builds would take minutes to compile them unrolled. */
#if defined(__CUDACC__)
#define RK_UNROLLED_FOR _Pragma("unroll") for
#elif defined(RK_SANITIZED)
#define RK_UNROLLED_FOR for
#else
#define RK_UNROLLED_FOR _Pragma("GCC unroll 19") for
#endif
#define RK_ROLLED_FOR _Pragma("GCC unroll 1") for

#define RK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RK_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

RK_SHARED uint32_t rk_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RK_SHARED float rk_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#if defined(__MINGW32__) && !defined(__FMA__)
/* MinGW's fmaf rounds twice. The product is exact in float64, and a sum that is rounded to odd there rounds
 * rightly to float32 (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008). */
RK_SHARED_COLD float rk_emulated_fmaf(float a, float b, float c)
{
    double product = (double)a * b, sum = product + c, from_c = sum - product;
    double error = (product - (sum - from_c)) + (c - from_c);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    if (fabs(error) > 0 && bits % 2 == 0)
        bits += (error > 0) == (sum > 0) ? 1 : -1;
    memcpy(&sum, &bits, sizeof sum);
    return (float)sum;
}
#define fmaf rk_emulated_fmaf
#endif

/* `bits` is not 0. */
RK_SHARED uint32_t rk_lowest_bit(uint32_t bits)
{
#ifdef __CUDA_ARCH__
    return __ffs(bits) - 1;
#else
    return (uint32_t)__builtin_ctz(bits);
#endif
}

/* `alignment` is a power of two. */
RK_SHARED uint64_t rk_align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

RK_SHARED bool rk_is_aligned(const void *address, uintptr_t alignment)
{
    return ((uintptr_t)address & (alignment - 1)) == 0;
}

RK_SHARED uint64_t rk_divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

/* Whether `count` records at offset `at` lie within `size` bytes. No sum or product here can wrap. */
RK_SHARED bool rk_fits(uint64_t size, uint64_t at, uint64_t count, uint64_t stride)
{
    return at <= size && count <= (size - at) / stride;
}

#endif
