/* Vectors of LANES numbers, in groups of four called quads. The including file defines LANES, and then:
 *
 *   load_quads(base, refs)        quad i is the 16 bytes at base + 8 * refs[4 * i]
 *   interleave(a, b, low, high)   in each quad, a0 b0 a1 b1 and a2 b2 a3 b3
 *   greater_bytes(a, b)           the unsigned maximum of each byte
 *   sign_bits(v)                  a bit for each lane
 *   check_ids(leaf, item_count)   the answer of rk_check_leaf_ids */
#ifndef RK_LIFECYCLE_LANES_H
#define RK_LIFECYCLE_LANES_H

#include "base/compiler.h"

typedef uint32_t lanes __attribute__((vector_size(4 * LANES)));
typedef int16_t short_lanes __attribute__((vector_size(4 * LANES)));
typedef uint16_t word_lanes __attribute__((vector_size(4 * LANES)));
typedef uint8_t byte_lanes __attribute__((vector_size(4 * LANES)));

RK_INLINE lanes load_lanes(const uint32_t *numbers)
{
    lanes v;
    memcpy(&v, numbers, sizeof v);
    return v;
}

RK_INLINE lanes lane_numbers(void)
{
    static const uint32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_lanes(numbers);
}

/* For lanes below 256. */
RK_INLINE lanes multiply_bytes(lanes a, lanes b)
{
    return (lanes)((word_lanes)a * (word_lanes)b);
}

#endif
