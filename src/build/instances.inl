/* rk_encode_instance, operation for operation, with a lane for each row. It is for the usual instance only.
 */
#include "format/instance.h"

RK_INLINE double4 widen(float4 v)
{
    return __builtin_convertvector(v, double4);
}

RK_INLINE double4 magnitudes(double4 v)
{
    return (double4)((long4)v & INT64_MAX);
}

RK_INLINE double greatest_of_three(double4 v)
{
    double first = RK_MAX(v[0], v[1]);
    return RK_MAX(first, v[2]);
}

RK_INLINE double4 cross(double4 a, double4 b)
{
    return SHUFFLE(a, a, 1, 2, 0, 3) * SHUFFLE(b, b, 2, 0, 1, 3) -
           SHUFFLE(a, a, 2, 0, 1, 3) * SHUFFLE(b, b, 1, 2, 0, 3);
}

RK_INLINE float4 round_down(double4 value)
{
    float4 nearest = __builtin_convertvector(value, float4);
    int4 too_high = __builtin_convertvector(widen(nearest) > value, int4), positive = nearest > 0;
    return (float4)(((int4)nearest | (too_high & ~positive & INT32_MIN)) + (too_high & (positive | 1)));
}

/* Returns the skew, or 0 if the matrix is singular or not finite. */
RK_INLINE float invert(const float4 rows[3], const double4 columns[3], float inverse[3][3])
{
    double4 m[3] = {widen(rows[0]), widen(rows[1]), widen(rows[2])};
    double4 adjugate[3] = {cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])},
            terms = m[0] * adjugate[0];
    double scale = 1 / (terms[0] + terms[1] + terms[2]);
    double4 row_sums = {0};
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        float4 column = __builtin_convertvector(adjugate[c] * scale, float4) + 0.0f;
        RK_UNROLLED_FOR (int r = 0; r < 3; r++)
            inverse[r][c] = column[r];
        row_sums += magnitudes(widen(column));
    }
    double4 sums = magnitudes(columns[0]) * row_sums[0] + magnitudes(columns[1]) * row_sums[1] +
                   magnitudes(columns[2]) * row_sums[2];
    double skew = greatest_of_three(sums) * RK_SKEW_PER_CONDITION;
    int4 usable = __builtin_convertvector((row_sums >= 0x1p-100) & (row_sums <= FLT_MAX), int4);
    return (sign_bits(usable) & 7) == 7 && skew <= RK_MAX_SKEW ? (float)skew : 0;
}

RK_INLINE vector_box instance_box(const double4 columns[4], const rk_box *bounds, float skew)
{
    double pad = rk_box_pad(bounds);
    double4 centre = {0}, radius = {0};
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        centre += columns[c] * (((double)bounds->max[c] + bounds->min[c]) / 2);
        radius += magnitudes(columns[c]) * (((double)bounds->max[c] - bounds->min[c]) / 2 + pad);
    }
    double margin = greatest_of_three(magnitudes(centre) + radius) * skew;
    return join_halves(-round_down(columns[3] + (centre - radius - margin)),
                       -round_down(-(columns[3] + (centre + radius + margin))));
}

static float encode_usual_instance(const rk_instance *instance, uint32_t index, rk_instance_record *record,
                                   rk_piece *piece)
{
    const float4 *rows = (const float4 *)instance->transform;
    const rk_box *bounds = &instance->blas->bounds;
    double4 columns[4];
    RK_UNROLLED_FOR (int c = 0; c < 4; c++)
        columns[c] = widen((float4){rows[0][c], rows[1][c], rows[2][c], 0});
    float skew = invert(rows, columns, record->inverse);
    RK_UNROLLED_FOR (int r = 0; r < 3; r++)
        record->translation[r] = rows[r][3];
    record->id_and_mask = instance->id | (uint32_t)instance->mask << 24;
    record->hit_group_and_flags = instance->hit_group | (uint32_t)instance->flags << 24;
    record->entry = index;
    record->visible = instance->mask;
    vector_box box = instance_box(columns, bounds, skew);
    store_box(piece, box, index, 0);
    bool in_range = (sign_bits(out_of_range(low_half(box)) | out_of_range(high_half(box))) & 7) == 0;
    return in_range && !rk_box_is_empty(bounds) ? skew : 0;
}
