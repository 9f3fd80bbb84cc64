/* Turning numbers into fixed point and back, by shifts. A unit is the pattern of a power of two.
 *
 * Each value has a lane for each of several grids if vector.h was included first, and is otherwise a scalar.
 * A GPU has two float instructions with exactly the results of each conversion: a product with a power of two
 * is exact unless it is denormal, and then, rounded down, it keeps its floor. */
#ifndef RK_CODEC_FIXED_H
#define RK_CODEC_FIXED_H

#include "codec/estimates.h"
#include "codec/symbols.h"

#ifndef RK_GRID_LANES
typedef int32_t rk_ints;
typedef uint32_t rk_uints;
typedef rk_number rk_numbers;
#define RK_ALL(value) (value)
#define RK_CHOOSE(condition, if_so, if_not) ((condition) ? (if_so) : (if_not))
#define RK_LESSERS RK_LESSER

RK_SHARED rk_ints rk_least(rk_ints a, rk_ints b)
{
    return RK_MIN(a, b);
}

RK_SHARED rk_ints rk_greatest(rk_ints a, rk_ints b)
{
    return RK_MAX(a, b);
}

/* The pattern of a whole number from 1 to 2^31 - 128, cut to its leading 24 bits. */
RK_SHARED rk_ints rk_pattern_of_whole(rk_ints whole)
{
    uint32_t length = rk_bit_length((uint32_t)whole);
    return RK_POWER((int32_t)length - 2) + (int32_t)((uint64_t)whole << (RK_FRACTION_BITS + 1) >> length);
}
#endif

enum {
    RK_FIXED_BITS = 29,           /* a unit is at most this far below a number's leading bit */
    RK_LEAST_UNIT = RK_POWER(-97) /* so a denormal is always less than one unit, and a unit is never one */
};

/* Negates where `sign` is -1, and not where it is 0. */
RK_SHARED rk_ints rk_with_sign(rk_ints value, rk_ints sign)
{
    return (value ^ sign) - sign;
}

/* The pattern of the absolute value. */
RK_SHARED rk_ints rk_magnitude(rk_numbers number)
{
#ifdef __CUDA_ARCH__
    return __float_as_int(number) & INT32_MAX;
#else
    return rk_greatest(number, -number);
#endif
}

RK_SHARED rk_ints rk_leading_bit(rk_ints magnitude)
{
    return magnitude & RK_NO_FACE;
}

/* The finest unit for numbers up to this magnitude. */
RK_SHARED rk_ints rk_finest_unit(rk_ints magnitude)
{
    return rk_greatest(rk_leading_bit(magnitude) - RK_PLACES(RK_FIXED_BITS), RK_ALL(RK_LEAST_UNIT));
}

/* floor(number / unit). A unit that is finer than rk_finest_unit gives nothing of use. */
RK_SHARED rk_ints rk_to_fixed(rk_numbers number, rk_ints unit)
{
#ifdef __CUDA_ARCH__
    return __float2int_rd(__fmul_rd(number, __int_as_float(2 * RK_POWER(0) - unit)));
#else
    rk_ints magnitude = rk_magnitude(number), one = RK_ALL(RK_PLACES(1));
    rk_ints digits = rk_least(magnitude, (magnitude & (one - 1)) | one) << (RK_FIXED_BITS - RK_FRACTION_BITS);
    rk_ints shift = (unit >> RK_FRACTION_BITS) + RK_FIXED_BITS - (magnitude >> RK_FRACTION_BITS);
    return rk_with_sign(digits, number >> 31) >> rk_least(shift & 511, RK_ALL(31));
#endif
}

/* The pattern of fixed * unit, cut to its leading 24 bits. Past the largest float it is of no use. */
RK_SHARED rk_ints rk_to_pattern(rk_ints fixed, rk_ints unit)
{
#ifdef __CUDA_ARCH__
    return __float_as_int(__int2float_rz(fixed) * __int_as_float(unit));
#else
    rk_uints whole = (rk_uints)rk_pattern_of_whole(rk_greatest(fixed, -fixed));
    rk_ints magnitude = (rk_ints)(whole + (rk_uints)(unit - RK_POWER(0)));
    return RK_CHOOSE(fixed == 0, RK_ALL(0), magnitude | (fixed & INT32_MIN));
#endif
}

#endif
