/* Affine transforms in float64. */
#ifndef IMPORT_AFFINE_H
#define IMPORT_AFFINE_H

/* Rows, with the translation last in each. */
typedef struct {
    double m[3][4];
} affine;

#define AFFINE_IDENTITY ((affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

/* Applies `inner` first. */
affine affine_product(const affine *outer, const affine *inner);

/* From a 4 by 4 matrix stored column by column. */
affine affine_from_columns(const double columns[16]);

/* Scales, then rotates by the quaternion (x, y, z, w) of any length, then translates. */
affine affine_from_parts(const double translation[3], const double rotation[4], const double scale[3]);

#endif
