#include "lifecycle/kernels.h"

#include <immintrin.h>

enum { LANES = 8 };
#include "lifecycle/lanes.h"

RK_INLINE lanes load_quads(const char *base, const uint32_t *refs)
{
    return (lanes)_mm256_loadu2_m128i((const void *)(base + 8 * (uint64_t)refs[4]),
                                      (const void *)(base + 8 * (uint64_t)refs[0]));
}

RK_INLINE void interleave(lanes a, lanes b, lanes *low, lanes *high)
{
    *low = (lanes)_mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
    *high = (lanes)_mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
}

RK_INLINE lanes greater_bytes(lanes a, lanes b)
{
    return (lanes)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

RK_INLINE uint32_t sign_bits(lanes v)
{
    return (uint32_t)_mm256_movemask_ps((__m256)v);
}

#define check_ids rk_check_leaf_ids
#define RK_KERNELS rk_verifier_kernels_avx2
#include "lifecycle/kernels.inl"
