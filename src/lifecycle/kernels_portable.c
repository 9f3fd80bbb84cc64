#include "lifecycle/kernels.h"

enum { LANES = 4 };
#include "lifecycle/lanes.h"

RK_INLINE lanes load_quads(const char *base, const uint32_t *refs)
{
    lanes quad;
    memcpy(&quad, base + 8 * (uint64_t)refs[0], sizeof quad);
    return quad;
}

RK_INLINE void interleave(lanes a, lanes b, lanes *low, lanes *high)
{
    *low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    *high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
}

RK_INLINE lanes greater_bytes(lanes a, lanes b)
{
    lanes a_wins = (lanes)((byte_lanes)a > (byte_lanes)b);
    return (a & a_wins) | (b & ~a_wins);
}

RK_INLINE uint32_t sign_bits(lanes v)
{
    return v[0] >> 31 | v[1] >> 31 << 1 | v[2] >> 31 << 2 | v[3] >> 31 << 3;
}

#define check_ids rk_check_leaf_ids
#define RK_KERNELS rk_verifier_kernels_portable
#include "lifecycle/kernels.inl"
