/* A number is digits * 10^exponent. Where both factors are exact doubles, one operation rounds correctly
 * (Clinger, "How to Read Floating Point Numbers Accurately", 1990). Up to 19 digits and 10^27, 128-bit
 * integers are exact. The C library takes the rest. */
#include "import/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    EXACT_POWERS_OF_FIVE = 27,
    DECIDING_DIGITS = 770 /* no tie between two doubles has more */
};

typedef struct {
    uint64_t value;
    uint64_t reciprocal; /* 2^127 over the value with its top bit moved to bit 63, rounded down */
    int zeros;           /* that move's length */
} power_of_five;

#define POWER(value) \
    { \
        value, (uint64_t)(((unsigned __int128)1 << 127) / ((value) << __builtin_clzll(value))), \
            __builtin_clzll(value) \
    }
#define FOUR_POWERS(first) POWER(first), POWER(5 * (first)), POWER(25 * (first)), POWER(125 * (first))

static const power_of_five powers_of_five[EXACT_POWERS_OF_FIVE + 1] = {FOUR_POWERS(1ull),
                                                                       FOUR_POWERS(625ull),
                                                                       FOUR_POWERS(390625ull),
                                                                       FOUR_POWERS(244140625ull),
                                                                       FOUR_POWERS(152587890625ull),
                                                                       FOUR_POWERS(95367431640625ull),
                                                                       FOUR_POWERS(59604644775390625ull)};

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* `digits` is not 0. The reciprocal gives a quotient of 63 or 64 bits that is short by less than 2, which
 * settles the rounding unless it lies so close under a multiple of 512. */
static double scale_exactly(uint64_t digits, int exponent)
{
    const power_of_five *five = &powers_of_five[abs(exponent)];
    if (exponent >= 0)
        return (double)((unsigned __int128)digits * five->value) * power_of_two(exponent);
    int zeros = __builtin_clzll(digits), shift = zeros + 62 - five->zeros;
    uint64_t estimate = (uint64_t)((unsigned __int128)(digits << zeros) * five->reciprocal >> 64);
    uint64_t quotient = estimate >> 1 | 1;
    if (RK_RARELY((estimate + 1) % 512 < 2)) {
        unsigned __int128 dividend = (unsigned __int128)digits << shift;
        quotient = (uint64_t)(dividend / five->value);
        quotient |= (uint64_t)dividend != quotient * five->value;
    }
    return (double)(int64_t)quotient * power_of_two(exponent - shift);
}

/* strtod is given no decimal point, since the locale decides what that is. */
__attribute__((noinline)) static double scale_slowly(const char *at, const char *end, int64_t exponent)
{
    char text[DECIDING_DIGITS + 32] = "0";
    size_t length = 1;
    bool more = false;
    for (; at < end; at++) {
        if (*at == '.')
            continue;
        if (length > DECIDING_DIGITS) {
            more |= *at != '0';
            exponent++;
        } else {
            text[length++] = *at;
        }
    }
    snprintf(text + length, sizeof text - length, "%de%lld", more, (long long)exponent - 1);
    return strtod(text, NULL);
}

double scale_long_number(const char *at, const char *end, ptrdiff_t count, uint64_t digits, int64_t exponent)
{
    if (count > EXACT_DIGITS)
        for (; at < end && (*at == '0' || *at == '.'); at++)
            count -= *at == '0';
    if (count > EXACT_DIGITS || llabs(exponent) > EXACT_POWERS_OF_FIVE)
        return scale_slowly(at, end, exponent);
    return digits ? scale_exactly(digits, (int)exponent) : 0;
}

static const char *parse_named_number(const char *at, const char *end, bool negative, double *out)
{
    static const char *const names[] = {"nan", "infinity", "inf"};
    for (size_t i = 0; i < RK_COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        if ((size_t)(end - at) >= length && strncasecmp(at, names[i], length) == 0) {
            *out = i == 0 ? NAN : negative ? -INFINITY : INFINITY;
            return at + length;
        }
    }
    return NULL;
}

const char *parse_any_real(const char *at, const char *end, double *out)
{
    bool negative;
    uint64_t digits = 0;
    int64_t exponent = 0;
    const char *first = take_sign(at, end, &negative);
    const char *last = take_digits(first, end, &digits);
    ptrdiff_t count = last - first;
    if (last < end && *last == '.') {
        const char *fraction = last + 1;
        last = take_digits(fraction, end, &digits);
        exponent = fraction - last;
        count -= exponent;
    }
    if (count == 0)
        return parse_named_number(first, end, negative, out);
    int64_t written = 0;
    at = last < end && (*last == 'e' || *last == 'E') ? parse_integer(last + 1, end, &written) : last;
    *out = copysign(scale_number(first, last, count, digits, exponent + written), 0.5 - negative);
    return at;
}
