/* One ray against the two triangles of a sub-box. Only the rows of the leaf are put in the ray's axis order,
 * so no coordinate is moved twice. The arithmetic is that of format/triangle.h. */
#ifndef RK_CUDA_KERNELS_LEAF_TEST_CUH
#define RK_CUDA_KERNELS_LEAF_TEST_CUH

#include "cuda/kernels/common.cuh"
#include "format/triangle.h"

/* An rk_shear in 28 bytes. */
typedef struct rk_leaf_ray {
    float origin[3];
    float x, y, z;
    uint32_t axes; /* 4 bits each */
} rk_leaf_ray;

RK_DEVICE rk_leaf_ray rk_make_leaf_ray(const rk_ray *ray)
{
    rk_shear shear = rk_make_shear(ray->origin, ray->direction);
    uint32_t axes = shear.axis[2] == 0 ? 0x021 : shear.axis[2] == 1 ? 0x102 : 0x210;
    return {{shear.origin[0], shear.origin[1], shear.origin[2]}, shear.x, shear.y, shear.z, axes};
}

/* Component k, in that order of the axes. */
template <typename T> RK_DEVICE T rk_in_axis_order(const T v[3], uint32_t axes, int k)
{
    return axes == 0x021 ? v[(k + 1) % 3] : axes == 0x102 ? v[(k + 2) % 3] : v[k];
}

/* A leaf's header, in the ray's axis order. */
typedef struct rk_leaf_rows {
    const uint32_t *words;
    uint32_t count;
    uint32_t first_bit[3], width[3], base[3];
} rk_leaf_rows;

RK_DEVICE rk_leaf_rows rk_open_leaf(const rk_leaf *leaf, uint32_t axes)
{
    rk_leaf_rows rows;
    rows.words = rk_global((const uint32_t *)leaf);
    uint4 head = __ldg((const uint4 *)rows.words);
    uint2 rest = __ldg((const uint2 *)rows.words + 2);
    const uint32_t bases[3] = {head.w, rest.x, rest.y};
    uint32_t starts = __byte_perm(head.y, 0, axes), widths = __byte_perm(head.z, 0, axes);
    rows.count = head.y >> 24;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        rows.first_bit[k] = 8 * ((starts >> 8 * k) & 0xFF);
        rows.width[k] = (widths >> 8 * k) & 0xFF;
        rows.base[k] = rk_in_axis_order(bases, axes, k);
    }
    return rows;
}

/* Triangle 2 * pair's word, under that of the next. */
RK_DEVICE uint32_t rk_pair_words(const rk_leaf_rows *rows, uint32_t pair)
{
    return __ldg(rows->words + sizeof(rk_leaf) / 4 + pair);
}

/* Of a vertex in the ray's axis order. */
RK_DEVICE void rk_shear_corner(rk_sheared_triangle *s, int corner, const rk_leaf_ray *ray, float3 vertex)
{
    s->z[corner] = vertex.z - ray->origin[2];
    s->x[corner] = fmaf(-s->z[corner], ray->x, vertex.x - ray->origin[0]);
    s->y[corner] = fmaf(-s->z[corner], ray->y, vertex.y - ray->origin[1]);
}

RK_DEVICE float rk_row_value(const rk_leaf_rows *rows, int k, uint32_t vertex)
{
    uint32_t bit = rows->first_bit[k] + vertex * rows->width[k];
    const uint32_t *word = rows->words + bit / 32;
    uint32_t field = __funnelshift_r(__ldg(word), __ldg(word + 1), bit);
    return __uint_as_float(rows->base[k] + (field & __funnelshift_lc(~0u, 0, rows->width[k])));
}

RK_DEVICE rk_sheared_triangle rk_sheared_of_word(const rk_leaf_rows *rows, const rk_leaf_ray *ray,
                                                 uint32_t word)
{
    rk_sheared_triangle s;
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        uint32_t vertex = (word >> 4 * c) & 15;
        rk_shear_corner(
            &s, c, ray,
            {rk_row_value(rows, 0, vertex), rk_row_value(rows, 1, vertex), rk_row_value(rows, 2, vertex)});
    }
    return s;
}

/* Rounding each product keeps their order, so these edge functions may be zero but never have the wrong sign.
 * False is therefore a sure miss. */
RK_DEVICE bool rk_may_cross(const rk_sheared_triangle *s)
{
    bool left = false, right = false;
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        int p = (c + 1) % 3, q = (c + 2) % 3;
        float plus = __fmul_rn(s->x[p], s->y[q]), minus = __fmul_rn(s->y[p], s->x[q]);
        left |= plus > minus;
        right |= plus < minus;
    }
    return !(left & right);
}

#endif
