/* Arithmetic on two float16 numbers in one word. It rounds to nearest and keeps denormals. The emulated GPU
 * has its own. */
#ifndef RK_CUDA_KERNELS_HALVES_CUH
#define RK_CUDA_KERNELS_HALVES_CUH

#include "cuda/kernels/common.cuh"

#ifdef __CUDACC__

RK_DEVICE uint32_t rk_make_halves(float low, float high)
{
    uint32_t both;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(low), "f"(high));
#else
    asm("{.reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
        : "=r"(both)
        : "f"(low), "f"(high));
#endif
    return both;
}

RK_DEVICE uint32_t rk_fma_halves(uint32_t a, uint32_t b, uint32_t c)
{
    asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

/* A byte for each of four halves: -1 if its sign bit is set, and otherwise 0. */
RK_DEVICE int rk_signs_of_halves(uint32_t first, uint32_t second)
{
    asm("prmt.b32 %0, %0, %1, 0xFDB9;" : "+r"(first) : "r"(second));
    return (int)first;
}

/* These two cost nothing, as the instruction that uses one can do it. */
RK_DEVICE uint32_t rk_low_half_twice(uint32_t both)
{
    asm("{.reg .f16 l, h; mov.b32 {l, h}, %0; mov.b32 %0, {l, l};}" : "+r"(both));
    return both;
}

RK_DEVICE uint32_t rk_high_half_twice(uint32_t both)
{
    asm("{.reg .f16 l, h; mov.b32 {l, h}, %0; mov.b32 %0, {h, h};}" : "+r"(both));
    return both;
}

#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900

template <bool GREATER> RK_DEVICE uint32_t rk_choose_halves(uint32_t a, uint32_t b)
{
    uint32_t chosen;
#if __CUDA_ARCH__ < 800
    asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(chosen) : "r"(GREATER ? a : b), "r"(GREATER ? b : a));
    chosen = (a & chosen) | (b & ~chosen);
#else
    if (GREATER)
        asm("max.f16x2 %0, %1, %2;" : "=r"(chosen) : "r"(a), "r"(b));
    else
        asm("min.f16x2 %0, %1, %2;" : "=r"(chosen) : "r"(a), "r"(b));
#endif
    return chosen;
}

RK_DEVICE uint32_t rk_greatest_or_zero(uint32_t a, uint32_t b, uint32_t c)
{
    return rk_choose_halves<true>(rk_choose_halves<true>(a, b), rk_choose_halves<true>(c, 0));
}

RK_DEVICE uint32_t rk_least_or_negative(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return rk_choose_halves<false>(rk_choose_halves<false>(a, b), rk_choose_halves<false>(c, d));
}

#else

/* Hopper compares three at a time, but only as integers, which puts negative halves in the wrong order. */
RK_DEVICE uint32_t rk_greatest_or_zero(uint32_t a, uint32_t b, uint32_t c)
{
    return __vimax3_s16x2_relu(a, b, c);
}

RK_DEVICE uint32_t rk_least_or_negative(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return __vmins2(__vimin3_s16x2(a, b, c), d);
}

#endif
#endif
