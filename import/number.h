/* Decimal numbers, read exactly and whatever the locale. number.c says how, and takes the rare cases. */
#ifndef IMPORT_NUMBER_H
#define IMPORT_NUMBER_H

#include "base/compiler.h"

enum {
    EXACT_DIGITS = 19,        /* in 64 bits */
    EXACT_DOUBLE_DIGITS = 15, /* in a double */
    EXACT_POWERS_OF_TEN = 22,
    WORD_DIGITS = 8,
    PLAIN_REAL_REACH = 48 /* parse_plain_real looks at no more than 40 bytes, and its callers at a few more */
};

/* The `count` digits from `at` to `end`, which may hold a point, came to `digits` modulo 2^64. */
double scale_long_number(const char *at, const char *end, ptrdiff_t count, uint64_t digits, int64_t exponent);

RK_INLINE double scale_number(const char *at, const char *end, ptrdiff_t count, uint64_t digits,
                              int64_t exponent)
{
    static const double powers_of_ten[EXACT_POWERS_OF_TEN + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (count <= EXACT_DOUBLE_DIGITS && (uint64_t)-exponent <= EXACT_POWERS_OF_TEN)
        return (double)(int64_t)digits / powers_of_ten[-exponent];
    if (count <= EXACT_DOUBLE_DIGITS && (uint64_t)exponent <= EXACT_POWERS_OF_TEN)
        return (double)(int64_t)digits * powers_of_ten[exponent];
    return scale_long_number(at, end, count, digits, exponent);
}

RK_INLINE bool is_digit(char c)
{
    return (uint8_t)(c - '0') < 10;
}

RK_INLINE uint64_t load_eight(const char *at)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* The top bit of each of eight bytes that is not a digit, as far as the first such. */
RK_INLINE uint64_t non_digit_flags(const char *at)
{
    const uint64_t each = 0x0101010101010101;
    uint64_t bytes = load_eight(at) ^ '0' * each;
    return (bytes | (bytes + 0x76 * each)) & 0x80 * each;
}

/* Eight characters, each a digit or a zero byte: pairs, then fours, are joined at once. */
RK_INLINE uint64_t eight_digits_value(uint64_t bytes)
{
    bytes = ((bytes & 0x0F0F0F0F0F0F0F0F) * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
    bytes = (bytes * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
    return (bytes * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* Appends up to eight digits, and reads eight bytes. */
RK_INLINE uint64_t append_digits(uint64_t digits, const char *at, size_t count)
{
    static const uint64_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    static const uint64_t to_top[] = {0,          1ull << 56, 1ull << 48, 1ull << 40, 1ull << 32,
                                      1ull << 24, 1ull << 16, 1ull << 8,  1};
    return digits * scales[count] + eight_digits_value(load_eight(at) * to_top[count]);
}

RK_INLINE const char *take_digits(const char *at, const char *end, uint64_t *digits)
{
    uint64_t value = *digits;
    for (; at < end && is_digit(*at); at++)
        value = 10 * value + (uint8_t)(*at - '0');
    *digits = value;
    return at;
}

RK_INLINE const char *take_sign(const char *at, const char *end, bool *negative)
{
    char first = at < end ? *at : 0;
    *negative = first == '-';
    return at + ((first == '-') | (first == '+'));
}

/* These return the end of the number that starts at `at`, or NULL if none does. */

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

/* Up to 23 digits. Six, as printf writes by default, have a branch of their own: once it is predicted, the
 * processor starts the next number without waiting for this one's length. */
RK_INLINE const char *take_plain_fraction(const char *at, uint64_t *digits)
{
    uint64_t stops = non_digit_flags(at);
    if (stops << 8 == UINT64_C(1) << 63) {
        *digits = append_digits(*digits, at, 6);
        return at + 6;
    }
    for (int words = 0; !stops; stops = non_digit_flags(at)) {
        if (RK_RARELY(++words == 3))
            return NULL;
        *digits = append_digits(*digits, at, WORD_DIGITS);
        at += WORD_DIGITS;
    }
    size_t count = (unsigned)__builtin_ctzll(stops) / 8;
    *digits = append_digits(*digits, at, count);
    return at + count;
}

/* A sign, and two or three digits. */
RK_INLINE const char *add_plain_exponent(const char *at, int64_t *exponent)
{
    int64_t sign = ',' - at[0]; /* the comma lies between "+" and "-" */
    if (RK_RARELY((sign + 1) & ~2 || !is_digit(at[1]) || !is_digit(at[2])))
        return NULL;
    int64_t written = 10 * (at[1] - '0') + (at[2] - '0');
    at += 3;
    if (is_digit(*at))
        written = 10 * written + (*at++ - '0');
    *exponent += sign * written;
    return RK_RARELY(is_digit(*at)) ? NULL : at;
}

/* Only what printf writes, with up to eight digits before the point. */
RK_INLINE const char *parse_plain_real(const char *at, double *out)
{
    static const double signs[2] = {1, -1};
    size_t negative = *at == '-';
    const char *first = at + negative, *last = first + 1;
    if (RK_RARELY(!is_digit(*first)))
        return NULL;
    uint64_t digits = (uint8_t)(*first - '0');
    if (*last != '.')
        last = take_digits(last, first + WORD_DIGITS, &digits);
    ptrdiff_t count = last - first;
    int64_t exponent = 0;
    if (*last == '.') {
        const char *fraction = last + 1;
        last = take_plain_fraction(fraction, &digits);
        if (RK_RARELY(!last))
            return NULL;
        exponent = fraction - last;
        count -= exponent;
    } else if (RK_RARELY(is_digit(*last))) {
        return NULL;
    }
    at = (*last | 0x20) == 'e' ? add_plain_exponent(last + 1, &exponent) : last;
    *out = signs[negative] * scale_number(first, last, count, digits, exponent);
    return at;
}

/* The slow part of parse_real. */
const char *parse_any_real(const char *at, const char *end, double *out);

/* The nearest double. Takes a sign, ".5", "5.", an exponent, "inf", "infinity" and "nan". */
RK_INLINE const char *parse_real(const char *at, const char *end, double *out)
{
    const char *after = end - at >= PLAIN_REAL_REACH ? parse_plain_real(at, out) : NULL;
    return RK_RARELY(!after) ? parse_any_real(at, end, out) : after;
}

#endif
