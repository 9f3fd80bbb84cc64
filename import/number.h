/* Decimal numbers, read exactly and whatever the locale. number.c says how, and takes the rare cases. */
#ifndef IMPORT_NUMBER_H
#define IMPORT_NUMBER_H

#include "base/compiler.h"

enum { EXACT_DIGITS = 19, EXACT_POWERS_OF_TEN = 22 };

/* The digits from `at` to `end`, which may hold a point, came to `digits` modulo 2^64. */
double scale_long_number(const char *at, const char *end, uint64_t digits, int64_t exponent);
const char *parse_named_number(const char *at, const char *end, bool negative, double *out);

RK_INLINE const char *take_digits(const char *at, const char *end, uint64_t *digits)
{
    uint64_t value = *digits;
    for (; at < end && (uint8_t)(*at - '0') < 10; at++)
        value = 10 * value + (uint8_t)(*at - '0');
    *digits = value;
    return at;
}

/* The same for a run that is likely to be long, eight bytes at a time: pairs, then fours, are joined at once.
 */
RK_INLINE const char *take_many_digits(const char *at, const char *end, uint64_t *digits)
{
    static const uint32_t shifts[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t each = 0x0101010101010101;
    while (end - at >= 8) {
        uint64_t bytes;
        memcpy(&bytes, at, sizeof bytes);
        bytes ^= '0' * each;
        uint64_t not_digits = (bytes | (bytes + 0x76 * each)) & 0x80 * each;
        unsigned count = not_digits ? (unsigned)__builtin_ctzll(not_digits) / 8 : 8;
        if (count == 0)
            return at;
        bytes <<= 64 - 8 * count;
        bytes = (bytes * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
        bytes = (bytes * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
        *digits = *digits * shifts[count] + ((bytes * (UINT64_C(10000) << 32 | 1)) >> 32);
        if (count < 8)
            return at + count;
        at += 8;
    }
    return take_digits(at, end, digits);
}

RK_INLINE const char *take_sign(const char *at, const char *end, bool *negative)
{
    char first = at < end ? *at : 0;
    *negative = first == '-';
    return at + ((first == '-') | (first == '+'));
}

/* Both return the end of the number that starts at `at`, or NULL if none does. */

/* Up to 18 digits, after a sign. */
RK_INLINE const char *parse_integer(const char *at, const char *end, int64_t *out)
{
    bool negative = false;
    uint64_t digits = 0;
    const char *first = at < end && *at < '0' ? take_sign(at, end, &negative) : at;
    at = take_digits(first, end, &digits);
    if (RK_RARELY(at == first || at - first >= EXACT_DIGITS))
        return NULL;
    *out = negative ? -(int64_t)digits : (int64_t)digits;
    return at;
}

/* The nearest double. Takes a sign, ".5", "5.", an exponent, "inf", "infinity" and "nan". */
RK_INLINE const char *parse_real(const char *at, const char *end, double *out)
{
    static const double powers_of_ten[EXACT_POWERS_OF_TEN + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    bool negative;
    uint64_t digits = 0;
    int64_t exponent = 0;
    const char *first = take_sign(at, end, &negative);
    const char *last = take_digits(first, end, &digits);
    ptrdiff_t count = last - first;
    if (last < end && *last == '.') {
        const char *fraction = last + 1;
        last = take_many_digits(fraction, end, &digits);
        exponent = fraction - last;
        count -= exponent;
    }
    if (RK_RARELY(count == 0))
        return parse_named_number(first, end, negative, out);
    at = last;
    if (at < end && (*at == 'e' || *at == 'E')) {
        int64_t written;
        at = parse_integer(at + 1, end, &written);
        if (!at)
            return NULL;
        exponent += written;
    }
    double value;
    if (count > EXACT_DIGITS || digits >> 53 || exponent < -EXACT_POWERS_OF_TEN ||
        exponent > EXACT_POWERS_OF_TEN)
        value = scale_long_number(first, last, digits, exponent);
    else if (exponent < 0)
        value = (double)(int64_t)digits / powers_of_ten[-exponent];
    else
        value = (double)(int64_t)digits * powers_of_ten[exponent];
    *out = copysign(value, 0.5 - negative);
    return at;
}

#endif
