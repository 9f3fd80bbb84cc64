/* What src/cuda/kernels/halves.cuh does in PTX. */
#ifndef TESTS_CUDA_EMULATOR_HALVES_HPP
#define TESTS_CUDA_EMULATOR_HALVES_HPP

#include <algorithm>
#include <math.h>
#include <stdint.h>

enum : uint32_t { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7FFF };

inline double from_half(uint16_t half)
{
    uint32_t bits = half & ~HALF_SIGN, doublings = std::max(bits >> 10, 1u) - 1;
    double magnitude = bits < HALF_INFINITY    ? (bits - 1024 * doublings) * 0x1p-24 * (1u << doublings)
                       : bits == HALF_INFINITY ? INFINITY
                                               : NAN;
    return half & HALF_SIGN ? -magnitude : magnitude;
}

inline uint32_t to_half(double value)
{
    if (isnan(value))
        return HALF_NAN;
    double steps = std::min(fabs(value), 65536.0) * 0x1p24;
    uint32_t doublings = 53 - __builtin_clzll((uint64_t)steps | 1024);
    return (signbit(value) ? HALF_SIGN : 0) | (1024 * doublings + (uint32_t)rint(steps / (1u << doublings)));
}

inline uint32_t rk_make_halves(double low, double high)
{
    return to_half(low) | to_half(high) << 16;
}

inline uint32_t rk_fma_halves(uint32_t a, uint32_t b, uint32_t c)
{
    return rk_make_halves(from_half(a) * from_half(b) + from_half(c),
                          from_half(a >> 16) * from_half(b >> 16) + from_half(c >> 16));
}

inline uint32_t rk_low_half_twice(uint32_t both)
{
    return (both & 0xFFFF) * 0x10001;
}

inline uint32_t rk_high_half_twice(uint32_t both)
{
    return rk_low_half_twice(both >> 16);
}

inline int rk_signs_of_halves(uint32_t first, uint32_t second)
{
    uint32_t signs = (first >> 15 & 1) | first >> 31 << 8 | (second >> 15 & 1) << 16 | second >> 31 << 24;
    return (int)(signs * 0xFF);
}

#endif
