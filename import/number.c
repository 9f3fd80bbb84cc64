/* A number is digits * 10^exponent. Where both factors are exact doubles, one operation rounds correctly
 * (Clinger, "How to Read Floating Point Numbers Accurately", 1990). Up to 19 digits and 10^27, 128-bit
 * integers are exact. The C library takes the rest. */
#include "import/number.h"

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    EXACT_DIGITS = 19,
    EXACT_POWERS_OF_TEN = 22,
    EXACT_POWERS_OF_FIVE = 27,
    DECIDING_DIGITS = 770 /* no tie between two doubles has more */
};

static const double powers_of_ten[EXACT_POWERS_OF_TEN + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                              1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                              1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline const char *take_digits(const char *at, const char *end, uint64_t *digits)
{
    uint64_t value = *digits;
    for (; at < end && (uint8_t)(*at - '0') < 10; at++)
        value = 10 * value + (uint8_t)(*at - '0');
    *digits = value;
    return at;
}

static inline const char *take_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

const char *parse_integer(const char *at, const char *end, int64_t *out)
{
    bool negative;
    uint64_t digits = 0;
    const char *first = take_sign(at, end, &negative);
    at = take_digits(first, end, &digits);
    if (at == first || at - first >= EXACT_DIGITS)
        return NULL;
    *out = negative ? -(int64_t)digits : (int64_t)digits;
    return at;
}

static uint64_t power_of_five(int exponent)
{
    uint64_t power = 1;
    for (uint64_t square = 5; exponent; exponent /= 2) {
        power *= exponent % 2 ? square : 1;
        square *= square;
    }
    return power;
}

static double scale_exactly(uint64_t digits, int exponent)
{
    uint64_t five = power_of_five(abs(exponent));
    if (exponent >= 0)
        return ldexp((double)((unsigned __int128)digits * five), exponent);
    int shift = __builtin_clzll(digits) + 62 - __builtin_clzll(five);
    unsigned __int128 dividend = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / five);
    bool inexact = (uint64_t)dividend != quotient * five;
    return ldexp((double)(int64_t)(quotient | inexact), exponent - shift);
}

/* strtod is given no decimal point, since the locale decides what that is. */
static double scale_slowly(const char *at, const char *end, int64_t exponent)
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

/* The digits from `at` to `end`, which may hold a point, came to `digits` modulo 2^64. */
static double scale_long_number(const char *at, const char *end, uint64_t digits, int64_t exponent)
{
    while (at < end && (*at == '0' || *at == '.'))
        at++;
    if (at == end)
        return 0;
    ptrdiff_t count = end - at - (memchr(at, '.', (size_t)(end - at)) != NULL);
    if (count <= EXACT_DIGITS && llabs(exponent) <= EXACT_POWERS_OF_FIVE)
        return scale_exactly(digits, (int)exponent);
    return scale_slowly(at, end, exponent);
}

static const char *parse_named(const char *at, const char *end, bool negative, double *out)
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

const char *parse_real(const char *at, const char *end, double *out)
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
    if (RK_RARELY(count == 0))
        return parse_named(first, end, negative, out);
    at = last;
    if (at < end && (*at == 'e' || *at == 'E')) {
        int64_t written;
        at = parse_integer(at + 1, end, &written);
        if (!at)
            return NULL;
        exponent += written;
    }
    double value;
    if (count > EXACT_DIGITS || digits >> 53 || llabs(exponent) > EXACT_POWERS_OF_TEN)
        value = scale_long_number(first, last, digits, exponent);
    else if (exponent < 0)
        value = (double)(int64_t)digits / powers_of_ten[-exponent];
    else
        value = (double)(int64_t)digits * powers_of_ten[exponent];
    *out = copysign(value, 0.5 - negative);
    return at;
}
