/* Binary numbers of each type and byte order. */
#ifndef IMPORT_SCALAR_H
#define IMPORT_SCALAR_H

#include "base/compiler.h"

typedef enum {
    SCALAR_NONE,
    SCALAR_INT8,
    SCALAR_UINT8,
    SCALAR_INT16,
    SCALAR_UINT16,
    SCALAR_INT32,
    SCALAR_UINT32,
    SCALAR_INT64,
    SCALAR_UINT64,
    SCALAR_FLOAT16,
    SCALAR_FLOAT32,
    SCALAR_FLOAT64
} scalar_type;

static inline size_t scalar_size(scalar_type type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[type];
}

static inline double widen_float16(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

RK_INLINE uint64_t load_bits(const uint8_t *at, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    memcpy(&bits, at, size);
    return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

RK_INLINE double load_scalar(const uint8_t *at, scalar_type type, bool big_endian)
{
    switch (type) {
    case SCALAR_INT8:
        return (int8_t)*at;
    case SCALAR_INT16:
        return (int16_t)load_bits(at, 2, big_endian);
    case SCALAR_UINT16:
        return (uint16_t)load_bits(at, 2, big_endian);
    case SCALAR_INT32:
        return (int32_t)load_bits(at, 4, big_endian);
    case SCALAR_UINT32:
        return (uint32_t)load_bits(at, 4, big_endian);
    case SCALAR_INT64:
        return (double)(int64_t)load_bits(at, 8, big_endian);
    case SCALAR_UINT64:
        return (double)load_bits(at, 8, big_endian);
    case SCALAR_FLOAT16:
        return widen_float16((uint16_t)load_bits(at, 2, big_endian));
    case SCALAR_FLOAT32:
        return rk_bits_float((uint32_t)load_bits(at, 4, big_endian));
    case SCALAR_FLOAT64: {
        uint64_t bits = load_bits(at, 8, big_endian);
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    default:
        return *at;
    }
}

#endif
