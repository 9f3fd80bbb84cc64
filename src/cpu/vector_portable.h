/* Vectors in plain C, for any processor. This file also defines what the other vector headers must do. */
#ifndef RK_CPU_VECTOR_PORTABLE_H
#define RK_CPU_VECTOR_PORTABLE_H

#define LANES 8
#include "cpu/vector_gather.h"

/* Unrolled on top of the loops over lanes, the code would outgrow the instruction cache. */
#undef RK_UNROLLED_FOR
#define RK_UNROLLED_FOR for

/* Defines a function whose result has `expression` in each lane i. */
#define LANEWISE(type, name, parameters, expression) \
    RK_INLINE type name parameters \
    { \
        type out = {0}; \
        for (int i = 0; i < LANES; i++) \
            out[i] = (expression); \
        return out; \
    }

/* A truth for each lane, to combine with &, | and ~. */
typedef vi vm;

LANEWISE(vm, vf_below, (vf a, vf b), -(a[i] < b[i]))
LANEWISE(vm, vf_at_most, (vf a, vf b), -(a[i] <= b[i]))
LANEWISE(vm, vi_at_most, (vi a, vi b), -(a[i] <= b[i]))
LANEWISE(vm, vi_equal, (vi a, vi b), -(a[i] == b[i]))
LANEWISE(vm, vm_from_bits, (uint32_t bits), -(int32_t)(bits >> i & 1))

RK_INLINE vm vf_below_where(vm m, vf a, vf b)
{
    return m & vf_below(a, b);
}

RK_INLINE vm vf_at_most_where(vm m, vf a, vf b)
{
    return m & vf_at_most(a, b);
}

RK_INLINE vm vf_sign(vf v)
{
    return (vi)v >> 31;
}

RK_INLINE uint32_t vm_bits(vm m)
{
    uint32_t bits = 0;
    for (int i = 0; i < LANES; i++)
        bits |= (uint32_t)m[i] & 1u << i;
    return bits;
}

RK_INLINE vi vi_select(vm m, vi yes, vi no)
{
    return (m & yes) | (~m & no);
}

RK_INLINE void vi_store_where(void *to, vm m, vi v)
{
    vi_store(to, vi_select(m, v, vi_load(to)));
}

/* The sign bits of four vectors, in the bits of FOUR_SIGNS. The other bits may hold anything. */
#define FOUR_SIGNS 15
RK_INLINE vu signs_of_four(const vf v[4])
{
    return (vu)v[0] >> 31 | (vu)v[1] >> 31 << 1 | (vu)v[2] >> 31 << 2 | (vu)v[3] >> 31 << 3;
}

RK_INLINE vf vf_broadcast(const float *value)
{
    return vf_all(*value);
}

/* No result may depend on what these do with NaN. */
LANEWISE(vf, vf_min, (vf a, vf b), RK_MIN(a[i], b[i]))
LANEWISE(vf, vf_max, (vf a, vf b), RK_MAX(a[i], b[i]))
LANEWISE(vi, vi_min, (vi a, vi b), RK_MIN(a[i], b[i]))
LANEWISE(vi, vi_max, (vi a, vi b), RK_MAX(a[i], b[i]))

LANEWISE(vf, vf_sqrt, (vf v), sqrtf(v[i]))

/* a * b + c, a * b - c and c - a * b, each rounded once. */
LANEWISE(vf, vf_fma, (vf a, vf b, vf c), fmaf(a[i], b[i], c[i]))
LANEWISE(vf, vf_fms, (vf a, vf b, vf c), fmaf(a[i], b[i], -c[i]))
LANEWISE(vf, vf_fnma, (vf a, vf b, vf c), fmaf(-a[i], b[i], c[i]))

/* a * b + c, rounded once or twice, for bounds that have a margin. */
RK_INLINE vf vf_madd(vf a, vf b, vf c)
{
    return a * b + c;
}

/* The least of 16 words. */
RK_INLINE uint32_t least_word(const uint32_t words[16])
{
    uint32_t least = words[0];
    for (int i = 1; i < 16; i++)
        least = RK_MIN(least, words[i]);
    return least;
}

/* Stores the lanes named by `bits`, in order, and then junk up to a whole vector. */
RK_INLINE void vi_store_chosen(void *to, uint32_t bits, vi v)
{
    uint32_t *out = to;
    for (int i = 0; i < LANES; i++) {
        *out = (uint32_t)v[i];
        out += bits >> i & 1;
    }
}

/* A row is 8 words. A vector holds `first`, and with 16 lanes `second` after it. */
RK_INLINE vf load_rows(const void *first, const void *second)
{
    (void)second;
    return (vf)vi_load(first);
}

RK_INLINE void store_rows(void *first, void *second, vf rows)
{
    (void)second;
    vi_store(first, (vi)rows);
}

/* Each lane gets the lane that the low bits of `index` name, which is one of its own row. */
LANEWISE(vf, shuffle_rows, (vf rows, vi index), rows[index[i] & 7])

/* Turns r[i] = (record i | record i + 8) into r[field] = that field of every record, and back. */
RK_INLINE void transpose_rows(vf r[8])
{
    float before[8][8];
    memcpy(before, r, sizeof before);
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            r[i][j] = before[j][i];
}

RK_INLINE void store_greatest_of_four(float greatest[4], const vf r[4])
{
    for (int i = 0; i < 4; i++) {
        greatest[i] = r[i][0];
        for (int j = 1; j < LANES; j++)
            greatest[i] = RK_MAX(greatest[i], r[i][j]);
    }
}

/* One byte of each lane, plus BYTE_BIAS. */
#define BYTE_BIAS 0.0f
RK_INLINE vf biased_byte(vi words, int byte)
{
    return __builtin_convertvector(words >> 8 * byte & 255, vf);
}

/* The 8 planes of a grid's axis at which a ray enters boxes, then the 8 at which it leaves them. */
typedef uint32_t plane_order;
RK_INLINE plane_order order_planes(int axis, bool backwards)
{
    (void)axis;
    return backwards;
}

LANEWISE(vf, grid_planes, (const rk_box_grid *grid, int axis, plane_order order, int part),
         grid->q[axis][order ^ (uint32_t)part][i])

/* Given 8 entry distances and then 8 negated exit distances, the slots in which entry <= exit. */
RK_INLINE uint32_t slots_entered(const vf bounds[PARTS])
{
    return vm_bits(vf_at_most(bounds[0], -bounds[1]));
}

/* Those slots again, to take one by one in about the order of the first 8 `keys`, which are not negative. */
typedef struct {
    uint32_t key[8];
} slot_queue;

RK_INLINE slot_queue queue_slots(const vf bounds[PARTS], vf keys)
{
    slot_queue queue;
    vi_store(queue.key, (vi)keys | ~vf_at_most(bounds[0], -bounds[1]));
    return queue;
}

/* False when none is left. */
RK_INLINE bool take_slot(slot_queue *queue, uint32_t *slot)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < 8; i++)
        best = queue->key[i] < queue->key[best] ? i : best;
    bool found = queue->key[best] != UINT32_MAX;
    queue->key[best] = UINT32_MAX;
    *slot = best;
    return found;
}

/* 16 packed fields, of a width that a leaf may have. It may read 64 bytes. */
RK_INLINE void unpack_fields(const void *start, uint32_t width, vu fields[PARTS])
{
    for (uint32_t i = 0; i < 16; i++)
        fields[i / LANES][i % LANES] = rk_leaf_field(start, i * width, width);
}

LANEWISE(vi, leaf_words, (const rk_leaf *leaf, int part), rk_leaf_words(leaf)[LANES * part + i])

/* Each lane gets the one of 16 values that the low 4 bits of `index` name. */
LANEWISE(vf, look_up, (const vf table[PARTS], vi index), ((const float *)table)[index[i] & 15])

#endif
