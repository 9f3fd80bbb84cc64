/* The gather of the vector headers that have no better way than through memory. */
#ifndef RK_CPU_VECTOR_GATHER_H
#define RK_CPU_VECTOR_GATHER_H

#include "cpu/vector.h"

/* A gather, one lane at a time, into a struct that starts as zeros. */
typedef struct {
    uint32_t lanes[LANES];
} lane_loads;

RK_INLINE void load_lane(lane_loads *loads, int lane, const uint32_t *word)
{
    loads->lanes[lane] = *word;
}

RK_INLINE vi loaded_lanes(const lane_loads *loads)
{
    return vi_load(loads->lanes);
}

#endif
