/* What every vector header shares. A header defines LANES (8 or 16), includes this, and adds what the
 * compiler's own vector operators do not give; vector_portable.h and vector_gather.h say what each does.
 *
 * Code with a ray in each lane uses one vector. Code with a leaf's 16 triangles or vertices, or with the 16
 * entry and exit planes of a node's axis, uses PARTS vectors. */
#ifndef RK_CPU_VECTOR_H
#define RK_CPU_VECTOR_H

#include "format/leaf.h"

enum { PARTS = 16 / LANES, ALL_LANES = (1 << LANES) - 1 };

typedef float vf __attribute__((vector_size(4 * LANES)));
typedef int32_t vi __attribute__((vector_size(4 * LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));

#if LANES == 16
#define EACH_LANE(x) \
    { \
        x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x \
    }
#define LANE_NUMBERS ((vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#else
#define EACH_LANE(x) \
    { \
        x, x, x, x, x, x, x, x \
    }
#define LANE_NUMBERS ((vi){0, 1, 2, 3, 4, 5, 6, 7})
#endif

RK_INLINE vf vf_all(float value)
{
    return (vf)EACH_LANE(value);
}

RK_INLINE vi vi_all(int32_t value)
{
    return (vi)EACH_LANE(value);
}

RK_INLINE vi vi_load(const void *from)
{
    vi v;
    memcpy(&v, from, sizeof v);
    return v;
}

RK_INLINE void vi_store(void *to, vi v)
{
    memcpy(to, &v, sizeof v);
}

RK_INLINE vf vf_abs(vf v)
{
    return (vf)((vi)v & INT32_MAX);
}

/* Through memory, which beats a shuffle where the lane varies. */
#define FLOAT_LANE(vector, lane) (((float *)&(vector))[lane])
#define WORD_LANE(vector, lane) (((uint32_t *)&(vector))[lane])

RK_INLINE uint32_t lowest_bit(uint64_t bits)
{
    return (uint32_t)__builtin_ctzll(bits);
}

RK_INLINE uint32_t count_bits(uint64_t bits)
{
    return (uint32_t)__builtin_popcountll(bits);
}

/* For a count below 32. */
RK_INLINE uint32_t low_bits(uint32_t count)
{
    return (1u << count) - 1;
}

#endif
