#include "import/affine.h"

affine affine_product(const affine *outer, const affine *inner)
{
    affine product;
    for (int row = 0; row < 3; row++) {
        const double *a = outer->m[row];
        for (int column = 0; column < 4; column++)
            product.m[row][column] =
                a[0] * inner->m[0][column] + a[1] * inner->m[1][column] + a[2] * inner->m[2][column];
        product.m[row][3] += a[3];
    }
    return product;
}

affine affine_from_columns(const double columns[16])
{
    affine made;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            made.m[row][column] = columns[4 * column + row];
    return made;
}

affine affine_from_parts(const double translation[3], const double rotation[4], const double scale[3])
{
    double x = rotation[0];
    double y = rotation[1];
    double z = rotation[2];
    double w = rotation[3];
    double square = x * x + y * y + z * z + w * w;
    double s = square > 0 ? 2 / square : 0;
    affine made = {{{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), translation[0]},
                    {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), translation[1]},
                    {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), translation[2]}}};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            made.m[row][column] *= scale[column];
    return made;
}
