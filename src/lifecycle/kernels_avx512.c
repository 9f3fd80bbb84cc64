#include "lifecycle/kernels.h"

#include <immintrin.h>

enum { LANES = 16 };
#include "lifecycle/lanes.h"

RK_INLINE lanes load_quads(const char *base, const uint32_t *refs)
{
    __m512i quads = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(base + 8 * (uint64_t)refs[0])));
    RK_UNROLLED_FOR (int i = 4; i < LANES; i += 4)
        quads = _mm512_mask_broadcast_i32x4(quads, 15 << i,
                                            _mm_loadu_si128((const void *)(base + 8 * (uint64_t)refs[i])));
    return (lanes)quads;
}

RK_INLINE void interleave(lanes a, lanes b, lanes *low, lanes *high)
{
    *low = (lanes)_mm512_unpacklo_epi32((__m512i)a, (__m512i)b);
    *high = (lanes)_mm512_unpackhi_epi32((__m512i)a, (__m512i)b);
}

RK_INLINE lanes greater_bytes(lanes a, lanes b)
{
    return (lanes)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

RK_INLINE uint32_t sign_bits(lanes v)
{
    return _mm512_movepi32_mask((__m512i)v);
}

/* A lane for each triangle. It may read into the slack after the leaves. */
RK_INLINE rk_fault check_ids(const rk_leaf *leaf, uint32_t item_count)
{
    lanes first_bit = multiply_bytes(lane_numbers(), (lanes){0} + leaf->id_bits);
    __m512i bytes = _mm512_permutexvar_epi8((__m512i)((first_bit >> 3) * 0x01010101 + 0x03020100),
                                            _mm512_loadu_si512(rk_leaf_words(leaf) + leaf->count));
    lanes high = (lanes)bytes >> (first_bit & 7) & ((1u << leaf->id_bits) - 1);
    lanes low = (lanes)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)rk_leaf_words(leaf))) >> 12;
    int32_t room = (int32_t)item_count - (int32_t)(leaf->id_base & ~RK_LEAF_HAS_SPLITS);
    uint32_t too_high = _mm512_cmpge_epi32_mask((__m512i)(high << 4 | low), _mm512_set1_epi32(room));
    return _bzhi_u32(too_high, leaf->count) ? RK_FAULT_LEAF_ID : RK_FAULT_NONE;
}

#define RK_KERNELS rk_verifier_kernels_avx512
#include "lifecycle/kernels.inl"
