/* The decimals that read back as a number lie between the midpoints to its neighbours. Scaled by the right
 * power of ten, that interval is from 1 to 10 wide. So it holds an integer, and at most one multiple of ten,
 * which is then the shortest (as in Giulietti, "The Schubfach way to render doubles", 2020). A double has 29
 * bits to spare for scaling a float, and 128-bit integers scale the usual doubles exactly. */
#include "cli/decimal.h"

#include "base/compiler.h"

#include <stdio.h>

#define SCALING_ERROR 1e-14
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

enum { GROUP = 100000000 };

static char *write_text(char *at, const char *text, size_t length)
{
    memcpy(at, text, length);
    return at + length;
}

/* A byte for each of eight digits, the first lowest. Halves, pairs and digits are each split at once. */
RK_INLINE uint64_t spread_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000F000F000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

RK_INLINE void store_digits(char *at, uint64_t digits)
{
    digits |= EIGHT_ZEROS;
    memcpy(at, &digits, sizeof digits);
}

static char *write_unsigned(char *at, uint64_t value)
{
    if (RK_RARELY(value >= GROUP)) {
        at = write_unsigned(at, value / GROUP);
        store_digits(at, spread_digits((uint32_t)(value % GROUP)));
        return at + 8;
    }
    uint64_t digits = spread_digits((uint32_t)value);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_digits(at, digits >> 8 * zeros);
    return at + 8 - zeros;
}

char *write_integer(char *at, int64_t value)
{
    *at = '-';
    return write_unsigned(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

RK_INLINE void store_sixteen(char *at, unsigned __int128 digits)
{
    store_digits(at, (uint64_t)digits);
    store_digits(at + 8, (uint64_t)(digits >> 64));
}

/* digits * 10^exponent, where `digits` is not 0 and has up to 9 of them, or 17 if it is wide. They stay in
 * registers, since reading back text that was just stored would stall. */
RK_INLINE char *write_decimal(char *at, uint64_t digits, int exponent, bool is_wide)
{
    uint64_t least = is_wide ? (uint64_t)GROUP * GROUP : GROUP;
    int longest = is_wide ? 17 : 9, whole = exponent + longest;
    do {
        uint64_t short_by = (digits < least) + (digits < least / 10);
        digits *= 0x640A01 >> 8 * short_by & 0xFF; /* 1, 10 or 100 */
        whole -= (int)short_by;
    } while (RK_RARELY(digits < least));
    uint64_t others = digits % least;
    uint64_t front = spread_digits((uint32_t)(is_wide ? others / GROUP : others));
    uint64_t back = is_wide ? spread_digits((uint32_t)(others % GROUP)) : 0;
    unsigned __int128 rest = (unsigned __int128)back << 64 | front;
    int count = back ? 17 - __builtin_clzll(back) / 8 : 1 + (70 - __builtin_clzll(2 * front + 1)) / 8;
    bool is_small = whole <= 0 && whole > -4, is_plain = whole > 0 && whole <= longest;
    if (is_small)
        at = write_text(at, "0.000000", 8) - 6 - whole;
    *at = (char)('0' + digits / least);
    store_sixteen(at + 1, rest);
    if (is_small)
        return at + count;
    int point = is_plain ? whole : 1;
    at[point] = '.';
    store_sixteen(at + point + 1, rest >> 8 * (point - 1));
    at += count > point ? count + 1 : point;
    return is_plain ? at : write_integer(write_text(at, "e", 1), whole - 1);
}

/* The exponent of the highest power of ten within the interval's width, which is 2^gap, or 3/4 of that at a
 * power of two, where the gap below is half as wide. */
static int exponent_within(int gap, bool is_power_of_two)
{
    return (gap * 1262611 - (is_power_of_two ? 524031 : 0)) >> 22;
}

/* Of the integers above `low` and up to `high`. */
RK_INLINE uint64_t choose_digits(uint64_t low, uint64_t nearest, uint64_t high)
{
    uint64_t round = high / 10 * 10, other = RK_MIN(RK_MAX(nearest, low + 1), high);
    return other ^ ((other ^ round) & -(uint64_t)(round > low)); /* a branch would be a toss-up */
}

/* For exponents from -32 to 63. */
static double power_of_ten(int exponent)
{
    static const double ones[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    static const double eights[] = {1e-32, 1e-24, 1e-16, 1e-8, 1e0, 1e8, 1e16, 1e24, 1e32, 1e40, 1e48, 1e56};
    return ones[(exponent + 32u) % 8] * eights[(exponent + 32u) / 8];
}

static char *write_special(char *at, double value)
{
    if (isnan(value))
        return write_text(at, "nan", 3);
    at = write_text(at, "-", signbit(value) != 0);
    return value == 0 ? write_text(at, "0", 1) : write_text(at, "inf", 3);
}

char *write_float(char *at, float value)
{
    uint32_t bits = rk_float_bits(fabsf(value));
    if (bits - 1 >= rk_float_bits(INFINITY) - 1)
        return write_special(at, value);
    double size = rk_bits_float(bits), below = rk_bits_float(bits - 1);
    double above = RK_MIN((double)rk_bits_float(bits + 1), 0x1p128);
    int exponent = exponent_within(RK_MAX((int)(bits >> 23), 1) - 150, bits << 9 == 0);
    double scale = power_of_ten(-exponent);
    uint64_t digits =
        choose_digits((int64_t)((size + below) * (scale * (0.5 + SCALING_ERROR))), llrint(size * scale),
                      (int64_t)((size + above) * (scale * (0.5 - SCALING_ERROR))));
    *at = '-';
    return write_decimal(at + (value < 0), digits, exponent, false);
}

static uint64_t power_of_five(int exponent)
{
    static const uint64_t ones[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
    static const uint64_t eights[] = {1, 390625, 152587890625, 59604644775390625};
    return ones[exponent % 8] * eights[exponent / 8];
}

char *write_double(char *at, double value)
{
    if (!isfinite(value) || value == 0)
        return write_special(at, value);
    if (fabs(value) < 1e-10 || fabs(value) > 1e15)
        return at + snprintf(at, DECIMAL_ROOM, "%.17g", value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits << 12 >> 12;
    int gap = (int)(bits >> 52 & 0x7FF) - 1075, exponent = exponent_within(gap, fraction == 0);
    uint64_t quarter = power_of_five(-exponent); /* of the gap, in units of 2^-shift */
    int shift = 2 - gap + exponent;
    unsigned __int128 size = (unsigned __int128)(4 * (fraction | UINT64_C(1) << 52)) * quarter;
    uint64_t digits = choose_digits((uint64_t)((size - (fraction ? 2 * quarter : quarter)) >> shift),
                                    (uint64_t)((size >> (shift - 1)) + 1) / 2,
                                    (uint64_t)((size + (2 * quarter - 1)) >> shift));
    *at = '-';
    return write_decimal(at + (value < 0), digits, exponent, true);
}
