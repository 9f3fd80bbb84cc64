/* The boxes from which grids are predicted. Their coordinates are bit patterns, ordered as integers. */
#ifndef RK_CODEC_ESTIMATES_H
#define RK_CODEC_ESTIMATES_H

#include "format/layout.h"

enum { RK_FRACTION_BITS = 23, RK_EXPONENT_BIAS = 127 };

#define RK_PLACES(count) ((count) * (1 << RK_FRACTION_BITS)) /* adding it multiplies a pattern by 2^count */
#define RK_POWER(exponent) RK_PLACES((exponent) + RK_EXPONENT_BIAS)

enum {
    RK_LARGEST_FACE = RK_POWER(60),
    RK_NO_FACE = RK_POWER(128) /* every face of an empty box */
};

/* A number is a pattern's low 31 bits, negated if it has a sign, so it compares and negates as its value
 * does. A GPU has instructions that do exactly that to the pattern itself. */
#ifdef __CUDA_ARCH__
typedef float rk_number;
#define RK_NUMBER_OF(pattern) __int_as_float(pattern)
#define RK_LESSER(a, b) fminf(a, b)
#define RK_GREATER(a, b) fmaxf(a, b)
#else
typedef int32_t rk_number;
#define RK_NUMBER_OF(pattern) ((((pattern)&INT32_MAX) ^ (pattern) >> 31) - ((pattern) >> 31))
#define RK_LESSER(a, b) RK_MIN(a, b)
#define RK_GREATER(a, b) RK_MAX(a, b)
#endif

/* A box's faces are its least coordinates, and its greatest negated. So both sides take the same steps. */
typedef struct rk_estimate {
    rk_number faces[3][2];
} rk_estimate;

/* Eight boxes, laid out as a grid's planes are. */
typedef struct rk_planes {
    rk_number at[3][2][RK_NODE_SLOTS];
} rk_planes;

/* NOLINTBEGIN(bugprone-macro-parentheses): they are declared */
#define RK_FOR_FACES(a, side) \
    RK_UNROLLED_FOR (int a = 0; (a) < 3; (a)++) \
        RK_UNROLLED_FOR (int side = 0; (side) < 2; (side)++)
/* NOLINTEND(bugprone-macro-parentheses) */

RK_SHARED rk_estimate rk_empty_estimate(void)
{
    rk_number none = RK_NUMBER_OF(RK_NO_FACE);
    rk_estimate box = {{{none, none}, {none, none}, {none, none}}};
    return box;
}

#endif
