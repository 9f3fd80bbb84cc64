/* Instances: their records, their boxes in the world, and moving a ray into one.
 *
 * A ray is rounded as it moves. With K the row-sum norm of |M| * |inverse of M|, a hit in the BLAS then lies
 * within K * 2^-19 * (its distance from the ray's origin + its distance from the translation) of the ray in
 * the world, in any direction. Twice that factor is the instance's skew. Its box pays for the second
 * distance, and traversal for the first, with rk_skew_pad. K is 1 for any scale, and at most 3 if a rotation
 * follows. */
#ifndef RK_FORMAT_INSTANCE_H
#define RK_FORMAT_INSTANCE_H

#include "format/ray.h"

#define RK_SKEW_PER_CONDITION 0x1p-18
#define RK_MAX_SKEW 1.0 /* past it, float32 cannot tell the transform from a singular one */

/* Fills in the inverse, and returns the skew. If the matrix is singular, both are zero. */
RK_SHARED float rk_invert_transform(const float m[3][4], float inverse[3][3])
{
    double adjugate[3][3];
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            adjugate[r][c] = (double)m[(c + 1) % 3][(r + 1) % 3] * m[(c + 2) % 3][(r + 2) % 3] -
                             (double)m[(c + 1) % 3][(r + 2) % 3] * m[(c + 2) % 3][(r + 1) % 3];
    double determinant = m[0][0] * adjugate[0][0] + m[0][1] * adjugate[1][0] + m[0][2] * adjugate[2][0];
    double scale = determinant != 0 ? 1 / determinant : 0, row_sums[3], skew = 0;
    bool usable = true;
    for (int r = 0; r < 3; r++) {
        row_sums[r] = 0;
        for (int c = 0; c < 3; c++) {
            inverse[r][c] = (float)(adjugate[r][c] * scale) + 0.0f;
            row_sums[r] += fabsf(inverse[r][c]);
        }
        usable &= row_sums[r] >= 0x1p-100 && row_sums[r] <= FLT_MAX;
    }
    for (int r = 0; r < 3; r++) {
        double sum =
            fabsf(m[r][0]) * row_sums[0] + fabsf(m[r][1]) * row_sums[1] + fabsf(m[r][2]) * row_sums[2];
        skew = RK_MAX(skew, sum * RK_SKEW_PER_CONDITION);
    }
    if (usable && skew <= RK_MAX_SKEW)
        return (float)skew;
    memset(inverse, 0, 9 * sizeof(float));
    return 0;
}

/* Holds every hit on a BLAS of these bounds, which are not empty. */
RK_SHARED rk_box rk_instance_box(const float m[3][4], const rk_box *bounds, float skew)
{
    double pad = rk_box_pad(bounds), centre[3], radius[3], farthest = 0;
    for (int r = 0; r < 3; r++) {
        centre[r] = radius[r] = 0;
        for (int c = 0; c < 3; c++) {
            centre[r] += m[r][c] * (((double)bounds->max[c] + bounds->min[c]) / 2);
            radius[r] += fabsf(m[r][c]) * (((double)bounds->max[c] - bounds->min[c]) / 2 + pad);
        }
        farthest = RK_MAX(farthest, fabs(centre[r]) + radius[r]);
    }
    rk_box box;
    for (int r = 0; r < 3; r++) {
        box.min[r] = rk_round_down(m[r][3] + (centre[r] - radius[r] - farthest * skew));
        box.max[r] = rk_round_up(m[r][3] + (centre[r] + radius[r] + farthest * skew));
    }
    return box;
}

/* Fills in an instance's record and matrix, given its entry (RK_NONE if inactive) and its BLAS's bounds.
 * Returns its skew and its box, which is a point if nothing can hit it. An active transform is finite. */
RK_SHARED float rk_encode_instance(const rk_instance *instance, uint32_t entry, const rk_box *blas_bounds,
                                   rk_instance_record *record, rk_matrix *matrix, rk_box *box)
{
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            matrix->m[r][c] = instance->transform[r][c];
        box->min[r] = box->max[r] = record->translation[r] = instance->transform[r][3];
    }
    record->id_and_mask = instance->id | (uint32_t)instance->mask << 24;
    record->hit_group_and_flags = instance->hit_group | (uint32_t)instance->flags << 24;
    record->entry = entry;
    memset(record->inverse, 0, sizeof record->inverse);
    bool has_contents = entry != RK_NONE && !rk_box_is_empty(blas_bounds);
    float skew = has_contents ? rk_invert_transform(instance->transform, record->inverse) : 0;
    record->visible = skew > 0 ? instance->mask : 0;
    if (skew > 0)
        *box = rk_instance_box(instance->transform, blas_bounds, skew);
    return skew;
}

RK_SHARED uint32_t rk_instance_id(const rk_instance_record *record)
{
    return record->id_and_mask & 0xFFFFFF;
}

RK_SHARED uint32_t rk_instance_hit_group(const rk_instance_record *record)
{
    return record->hit_group_and_flags & 0xFFFFFF;
}

RK_SHARED uint32_t rk_instance_flags(const rk_instance_record *record)
{
    return record->hit_group_and_flags >> 24;
}

/* The transform that instance `index` was given. */
RK_SHARED void rk_instance_transform(const rk_accel *tlas, uint32_t index, float transform[3][4])
{
    RK_UNROLLED_FOR (int r = 0; r < 3; r++) {
        RK_UNROLLED_FOR (int c = 0; c < 3; c++)
            transform[r][c] = rk_instance_matrices(tlas)[index].m[r][c];
        transform[r][3] = rk_instance_records(tlas)[index].translation[r];
    }
}

RK_SHARED float rk_dot(const float row[3], const float v[3])
{
    return fmaf(row[0], v[0], fmaf(row[1], v[1], row[2] * v[2]));
}

/* Subtracting first keeps the precision of an instance far from the origin. t means the same in both. */
RK_SHARED rk_ray rk_ray_into_instance(const rk_instance_record *record, const rk_ray *ray)
{
    rk_ray moved = *ray;
    float relative[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        relative[a] = ray->origin[a] - record->translation[a];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        moved.origin[a] = rk_dot(record->inverse[a], relative);
        moved.direction[a] = rk_dot(record->inverse[a], ray->direction);
    }
    return moved;
}

#endif
