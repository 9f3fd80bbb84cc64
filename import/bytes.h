/* Sixteen characters tested at once. */
#ifndef IMPORT_BYTES_H
#define IMPORT_BYTES_H

#include "base/compiler.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BYTES_AT_ONCE = 16 };

/* Signed, so bytes outside ASCII are below all others. */
typedef signed char byte_vector __attribute__((vector_size(BYTES_AT_ONCE)));

RK_INLINE byte_vector load_bytes(const char *at)
{
    byte_vector bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* A bit for each byte of a comparison's result. */
RK_INLINE uint32_t byte_mask(byte_vector passed)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)passed);
#else
    const uint64_t own_bits = 0x8040201008040201, sum_of_bytes = 0x0101010101010101;
    uint64_t halves[2];
    memcpy(halves, &passed, sizeof halves);
    return (uint32_t)((halves[0] & own_bits) * sum_of_bytes >> 56 |
                      (halves[1] & own_bits) * sum_of_bytes >> 56 << 8);
#endif
}

/* A bit for each character that is not a digit. Adding moves the digits to the ten lowest values. */
RK_INLINE uint32_t non_digits(const char *at)
{
    typedef uint8_t wrapping __attribute__((vector_size(BYTES_AT_ONCE)));
    return byte_mask((byte_vector)((wrapping)load_bytes(at) + (128 - '0')) < INT8_MIN + 10) ^ 0xFFFF;
}

#endif
