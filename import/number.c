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

double scale_long_number(const char *at, const char *end, uint64_t digits, int64_t exponent)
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

const char *parse_named_number(const char *at, const char *end, bool negative, double *out)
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
