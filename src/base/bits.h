/* Counting bits, in C and CUDA. */
#ifndef RK_BASE_BITS_H
#define RK_BASE_BITS_H

#include "base/compiler.h"

RK_SHARED uint32_t rk_bit_length(uint32_t value)
{
#ifdef __CUDA_ARCH__
    return 32 - __clz(value);
#else
    return 63 - (uint32_t)__builtin_clzll(2 * (uint64_t)value + 1);
#endif
}

RK_SHARED uint32_t rk_bit_count(uint32_t value)
{
#ifdef __CUDA_ARCH__
    return __popc(value);
#else
    return (uint32_t)__builtin_popcount(value);
#endif
}

#endif
