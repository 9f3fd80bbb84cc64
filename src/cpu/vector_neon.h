/* Vectors of 8 lanes, each in two NEON registers. vector_portable.h says what each function does. */
#ifndef RK_CPU_VECTOR_NEON_H
#define RK_CPU_VECTOR_NEON_H

#define LANES 8
#include "cpu/vector_gather.h"

#include <arm_neon.h>

typedef union {
    vf as_vf;
    vi as_vi;
    vu as_vu;
    float32x4_t f[2];
    int32x4_t i[2];
    uint32x4_t u[2];
    uint8x16_t bytes[2];
    uint8x16x2_t table;
} halves;

#define SPLIT(vector) ((halves){.as_vi = (vi)(vector)})

/* Defines a function whose result has `expression`, of the type of member `kind`, in each half h. */
#define HALFWISE(type, name, parameters, kind, expression) \
    RK_INLINE type name parameters \
    { \
        halves out; \
        int h = 0; \
        out.kind[0] = (expression); \
        h = 1; \
        out.kind[1] = (expression); \
        return (type)out.as_vi; \
    }

typedef vi vm;

#define LANE_BITS SPLIT(1 << LANE_NUMBERS)

HALFWISE(vm, vf_below, (vf a, vf b), u, vcltq_f32(SPLIT(a).f[h], SPLIT(b).f[h]))
HALFWISE(vm, vf_at_most, (vf a, vf b), u, vcleq_f32(SPLIT(a).f[h], SPLIT(b).f[h]))
HALFWISE(vm, vi_at_most, (vi a, vi b), u, vcleq_s32(SPLIT(a).i[h], SPLIT(b).i[h]))
HALFWISE(vm, vi_equal, (vi a, vi b), u, vceqq_s32(SPLIT(a).i[h], SPLIT(b).i[h]))
HALFWISE(vm, vm_from_bits, (uint32_t bits), u, vtstq_u32(vdupq_n_u32(bits), LANE_BITS.u[h]))

RK_INLINE vm vf_below_where(vm m, vf a, vf b)
{
    return m & vf_below(a, b);
}

RK_INLINE vm vf_at_most_where(vm m, vf a, vf b)
{
    return m & vf_at_most(a, b);
}

HALFWISE(vm, vf_sign, (vf v), u, vcltzq_s32(SPLIT(v).i[h]))

RK_INLINE uint32_t vm_bits(vm m)
{
    uint16x8_t narrow = vuzp1q_u16((uint16x8_t)SPLIT(m).u[0], (uint16x8_t)SPLIT(m).u[1]);
    return vaddvq_u16(narrow & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
}

HALFWISE(vi, vi_select, (vm m, vi yes, vi no), i, vbslq_s32(SPLIT(m).u[h], SPLIT(yes).i[h], SPLIT(no).i[h]))

RK_INLINE void vi_store_where(void *to, vm m, vi v)
{
    vi_store(to, vi_select(m, v, vi_load(to)));
}

/* The sign of `first`, and below it the bits of `later`. */
#define SIGN_THEN(first, later) vsriq_n_u32(SPLIT(first).u[h], later, 1)
#define FOUR_SIGNS ((int32_t)0xF0000000)
HALFWISE(vu, signs_of_four, (const vf v[4]), u,
         SIGN_THEN(v[0], SIGN_THEN(v[1], SIGN_THEN(v[2], SPLIT(v[3]).u[h]))))

RK_INLINE vf vf_broadcast(const float *value)
{
    float32x4_t half = vld1q_dup_f32(value);
    return (halves){.f = {half, half}}.as_vf;
}

HALFWISE(vf, vf_min, (vf a, vf b), f, vminnmq_f32(SPLIT(a).f[h], SPLIT(b).f[h]))
HALFWISE(vf, vf_max, (vf a, vf b), f, vmaxnmq_f32(SPLIT(a).f[h], SPLIT(b).f[h]))
HALFWISE(vi, vi_min, (vi a, vi b), i, vminq_s32(SPLIT(a).i[h], SPLIT(b).i[h]))
HALFWISE(vi, vi_max, (vi a, vi b), i, vmaxq_s32(SPLIT(a).i[h], SPLIT(b).i[h]))
HALFWISE(vf, vf_sqrt, (vf v), f, vsqrtq_f32(SPLIT(v).f[h]))
HALFWISE(vf, vf_fma, (vf a, vf b, vf c), f, vfmaq_f32(SPLIT(c).f[h], SPLIT(a).f[h], SPLIT(b).f[h]))
HALFWISE(vf, vf_fms, (vf a, vf b, vf c), f, vfmaq_f32(-SPLIT(c).f[h], SPLIT(a).f[h], SPLIT(b).f[h]))
HALFWISE(vf, vf_fnma, (vf a, vf b, vf c), f, vfmsq_f32(SPLIT(c).f[h], SPLIT(a).f[h], SPLIT(b).f[h]))

RK_INLINE vf vf_madd(vf a, vf b, vf c)
{
    return vf_fma(a, b, c);
}

RK_INLINE uint32_t least_word(const uint32_t words[16])
{
    return vminvq_u32(vminq_u32(vminq_u32(vld1q_u32(words), vld1q_u32(words + 4)),
                                vminq_u32(vld1q_u32(words + 8), vld1q_u32(words + 12))));
}

/* Turns lane numbers into the numbers of their bytes, for a table look-up. */
RK_INLINE uint8x16_t bytes_of_lanes(uint32x4_t lanes)
{
    return (uint8x16_t)vmlaq_n_u32(vdupq_n_u32(0x03020100), lanes, 0x04040404);
}

RK_INLINE void vi_store_chosen(void *to, uint32_t bits, vi v)
{
    static const uint32x4_t chosen[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                          {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                          {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    uint8_t *out = to;
    vst1q_u8(out, vqtbl1q_u8(SPLIT(v).bytes[0], bytes_of_lanes(chosen[bits & 15])));
    vst1q_u8(out + 4 * count_bits(bits & 15),
             vqtbl1q_u8(SPLIT(v).bytes[1], bytes_of_lanes(chosen[bits >> 4])));
}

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

HALFWISE(vf, shuffle_rows, (vf rows, vi index), bytes,
         vqtbl2q_u8(SPLIT(rows).table, bytes_of_lanes(SPLIT(index).u[h] & 7)))

/* Transposes the 4x4 block in one half of four vectors. */
RK_INLINE void transpose_quad(const vf r[4], int h, float32x4_t out[4])
{
    float32x4_t low02 = vzip1q_f32(SPLIT(r[0]).f[h], SPLIT(r[2]).f[h]);
    float32x4_t high02 = vzip2q_f32(SPLIT(r[0]).f[h], SPLIT(r[2]).f[h]);
    float32x4_t low13 = vzip1q_f32(SPLIT(r[1]).f[h], SPLIT(r[3]).f[h]);
    float32x4_t high13 = vzip2q_f32(SPLIT(r[1]).f[h], SPLIT(r[3]).f[h]);
    out[0] = vzip1q_f32(low02, low13);
    out[1] = vzip2q_f32(low02, low13);
    out[2] = vzip1q_f32(high02, high13);
    out[3] = vzip2q_f32(high02, high13);
}

RK_INLINE void transpose_rows(vf r[8])
{
    float32x4_t low[8], high[8];
    transpose_quad(r, 0, low);
    transpose_quad(r, 1, low + 4);
    transpose_quad(r + 4, 0, high);
    transpose_quad(r + 4, 1, high + 4);
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        r[i] = (halves){.f = {low[i], high[i]}}.as_vf;
}

RK_INLINE void store_greatest_of_four(float greatest[4], const vf r[4])
{
    float32x4_t four[4];
    RK_UNROLLED_FOR (int i = 0; i < 4; i++)
        four[i] = vmaxnmq_f32(SPLIT(r[i]).f[0], SPLIT(r[i]).f[1]);
    vst1q_f32(greatest, vpmaxnmq_f32(vpmaxnmq_f32(four[0], four[1]), vpmaxnmq_f32(four[2], four[3])));
}

#define BYTE_BIAS 0.0f
HALFWISE(vf, biased_byte, (vi words, int byte), f,
         vcvtq_f32_u32((uint32x4_t)vqtbl1q_u8(SPLIT(words).bytes[h],
                                              (uint8x16_t)(((int32x4_t){0, 4, 8, 12} + byte) | ~255))))

typedef size_t plane_order;
RK_INLINE plane_order order_planes(int axis, bool backwards)
{
    (void)axis;
    return backwards;
}

HALFWISE(vi, widen_words, (uint16x8_t v), u, h ? vmovl_high_u16(v) : vmovl_u16(vget_low_u16(v)))
HALFWISE(vf, to_floats, (vi v), f, vcvtq_f32_s32(SPLIT(v).i[h]))

RK_INLINE vf grid_planes(const rk_box_grid *grid, int axis, plane_order order, int part)
{
    return to_floats(widen_words(vmovl_u8(vld1_u8(grid->q[axis][order ^ (size_t)part]))));
}

RK_INLINE uint32_t slots_entered(const vf bounds[PARTS])
{
    return vm_bits(vf_at_most(bounds[0], -bounds[1]));
}

/* Each key ends in the number of its slot. */
typedef struct {
    uint32x4_t low, high;
} slot_queue;

RK_INLINE slot_queue queue_slots(const vf bounds[PARTS], vf keys)
{
    halves numbered = SPLIT(((vi)keys & ~7) | LANE_NUMBERS | ~vf_at_most(bounds[0], -bounds[1]));
    return (slot_queue){numbered.u[0], numbered.u[1]};
}

RK_INLINE bool take_slot(slot_queue *queue, uint32_t *slot)
{
    uint32_t least = vminvq_u32(vminq_u32(queue->low, queue->high));
    queue->low |= vceqq_u32(queue->low, vdupq_n_u32(least));
    queue->high |= vceqq_u32(queue->high, vdupq_n_u32(least));
    *slot = least & 7;
    return least != UINT32_MAX;
}

/* Fields that start `first_bits` into the bytes. The format's widths keep each within 4 bytes. */
RK_INLINE uint32x4_t four_fields(uint8x16x2_t bytes, uint32x4_t first_bits, uint32_t width)
{
    uint32x4_t places = vmlaq_n_u32(vdupq_n_u32(0x03020100), first_bits >> 3, 0x01010101);
    uint32x4_t words = (uint32x4_t)vqtbl2q_u8(bytes, (uint8x16_t)places);
    return vshlq_u32(words, -(int32x4_t)(first_bits & 7)) & (uint32_t)((UINT64_C(1) << width) - 1);
}

/* Eight fields take `width` bytes. */
HALFWISE(vu, eight_fields, (const uint8_t *start, uint32_t width), u,
         four_fields(vld1q_u8_x2(start), SPLIT(LANE_NUMBERS).u[h] * width, width))

RK_INLINE void unpack_fields(const void *start, uint32_t width, vu fields[PARTS])
{
    fields[0] = eight_fields(start, width);
    fields[1] = eight_fields((const uint8_t *)start + width, width);
}

RK_INLINE vi leaf_words(const rk_leaf *leaf, int part)
{
    return widen_words(vld1q_u16(rk_leaf_words(leaf) + LANES * part));
}

HALFWISE(vf, look_up, (const vf table[PARTS], vi index), bytes,
         vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table), bytes_of_lanes(SPLIT(index).u[h] & 15)))

#endif
