/* What fixed.h needs in order to give each lane of a vector its own grid, and the moves to and from lanes. */
#ifndef RK_CODEC_VECTOR_H
#define RK_CODEC_VECTOR_H

#include "base/compiler.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define RK_GRID_LANES 16
#define RK_X86(operation, a, b) ((rk_ints)_mm512_##operation((__m512i)(a), (__m512i)(b)))
#elif defined(__AVX2__)
#include <immintrin.h>
#define RK_GRID_LANES 8
#define RK_X86(operation, a, b) ((rk_ints)_mm256_##operation((__m256i)(a), (__m256i)(b)))
#else
#define RK_GRID_LANES 4
#endif

typedef int32_t rk_ints __attribute__((vector_size(4 * RK_GRID_LANES)));
typedef uint32_t rk_uints __attribute__((vector_size(4 * RK_GRID_LANES)));
typedef rk_ints rk_numbers;

#define RK_ALL(value) ((rk_ints){0} + (value))
#define RK_CHOOSE(condition, if_so, if_not) rk_blend(condition, if_so, if_not)
#define RK_LESSERS rk_least

RK_INLINE rk_ints rk_blend(rk_ints mask, rk_ints if_set, rk_ints if_clear)
{
    return (mask & if_set) | (~mask & if_clear);
}

RK_INLINE rk_ints rk_least(rk_ints a, rk_ints b)
{
#ifdef RK_X86
    return RK_X86(min_epi32, a, b);
#else
    return rk_blend(a < b, a, b);
#endif
}

RK_INLINE rk_ints rk_greatest(rk_ints a, rk_ints b)
{
#ifdef RK_X86
    return RK_X86(max_epi32, a, b);
#else
    return rk_blend(a < b, b, a);
#endif
}

/* Few instruction sets count leading zeros in vectors. A conversion to float gives one of the two nearest
 * patterns in any rounding mode, and the lower is the one with its digits cut. */
RK_INLINE rk_ints rk_pattern_of_whole(rk_ints whole)
{
    typedef float floats __attribute__((vector_size(4 * RK_GRID_LANES)));
    floats near = __builtin_convertvector(whole, floats);
    return (rk_ints)near + (__builtin_convertvector(near, rk_ints) > whole);
}

/* Each group of four lanes is a 4 x 4 matrix, with a row in each vector. */
RK_INLINE void rk_transpose_quads(rk_ints rows[4])
{
    RK_UNROLLED_FOR (int round = 0; round < 2; round++) {
        rk_ints old[4] = {rows[0], rows[1], rows[2], rows[3]};
        RK_UNROLLED_FOR (size_t i = 0; i < 2; i++) {
#ifdef RK_X86
            rows[2 * i] = RK_X86(unpacklo_epi32, old[i], old[i + 2]);
            rows[2 * i + 1] = RK_X86(unpackhi_epi32, old[i], old[i + 2]);
#else
            rows[2 * i] = __builtin_shufflevector(old[i], old[i + 2], 0, 4, 1, 5);
            rows[2 * i + 1] = __builtin_shufflevector(old[i], old[i + 2], 2, 6, 3, 7);
#endif
        }
    }
}

/* Four words from each of several places that lie `stride` bytes apart. */
RK_INLINE rk_ints rk_load_quads(const char *at, size_t stride)
{
#if RK_GRID_LANES == 4
    rk_ints quad;
    (void)stride;
    memcpy(&quad, at, sizeof quad);
    return quad;
#else
    __m256i low = _mm256_loadu2_m128i((const __m128i *)(at + stride), (const __m128i *)at);
#if RK_GRID_LANES == 8
    return (rk_ints)low;
#else
    __m256i high =
        _mm256_loadu2_m128i((const __m128i *)(at + 3 * stride), (const __m128i *)(at + 2 * stride));
    return (rk_ints)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#endif
#endif
}

/* Gives each lane one record of an array. `words`, in a record, is a multiple of 4. */
RK_INLINE void rk_load_lanes(rk_ints *lanes, const void *records, size_t words)
{
    RK_ROLLED_FOR (size_t word = 0; word < words; word += 4) {
        rk_ints rows[4];
        RK_UNROLLED_FOR (size_t i = 0; i < 4; i++)
            rows[i] = rk_load_quads((const char *)records + 4 * (i * words + word), 16 * words);
        rk_transpose_quads(rows);
        RK_UNROLLED_FOR (size_t i = 0; i < 4; i++)
            lanes[word + i] = rows[i];
    }
}

/* The reverse, to a place for each lane. */
RK_INLINE void rk_store_lanes(char *const places[RK_GRID_LANES], rk_ints *lanes, size_t words)
{
    RK_UNROLLED_FOR (size_t word = 0; word < words; word += 4)
        rk_transpose_quads(lanes + word);
    RK_ROLLED_FOR (size_t lane = 0; lane < RK_GRID_LANES; lane++) {
        char *to = places[lane];
        RK_UNROLLED_FOR (size_t word = 0; word < words; word += 4)
            memcpy(to + 4 * word, (const char *)&lanes[word + lane % 4] + lane / 4 * 16, 16);
    }
}

#endif
