/* What the AVX2 and AVX-512 vector headers share. */
#ifndef RK_CPU_VECTOR_X86_H
#define RK_CPU_VECTOR_X86_H

#include "cpu/vector.h"

#include <immintrin.h>

/* WIDE(add_ps) is _mm256_add_ps or _mm512_add_ps. */
#if LANES == 16
#define WIDE(name) _mm512_##name
typedef __m512i wide_int;
#else
#define WIDE(name) _mm256_##name
typedef __m256i wide_int;
#endif

/* The compiler must not turn arithmetic on two such vectors into scalar arithmetic and a slower broadcast. */
RK_INLINE vf vf_broadcast(const float *value)
{
    vf v = vf_all(*value);
    __asm__("" : "+v"(v));
    return v;
}

RK_INLINE vf vf_min(vf a, vf b)
{
    return WIDE(min_ps)(a, b);
}

RK_INLINE vf vf_max(vf a, vf b)
{
    return WIDE(max_ps)(a, b);
}

RK_INLINE vf vf_sqrt(vf v)
{
    return WIDE(sqrt_ps)(v);
}

RK_INLINE vi vi_min(vi a, vi b)
{
    return (vi)WIDE(min_epi32)((wide_int)a, (wide_int)b);
}

RK_INLINE vi vi_max(vi a, vi b)
{
    return (vi)WIDE(max_epi32)((wide_int)a, (wide_int)b);
}

RK_INLINE vf vf_fma(vf a, vf b, vf c)
{
    return WIDE(fmadd_ps)(a, b, c);
}

RK_INLINE vf vf_fms(vf a, vf b, vf c)
{
    return WIDE(fmsub_ps)(a, b, c);
}

RK_INLINE vf vf_fnma(vf a, vf b, vf c)
{
    return WIDE(fnmadd_ps)(a, b, c);
}

RK_INLINE vf vf_madd(vf a, vf b, vf c)
{
    return vf_fma(a, b, c);
}

RK_INLINE uint32_t least_word(const uint32_t words[16])
{
    __m256i eight = _mm256_min_epu32(_mm256_loadu_si256((const __m256i *)words),
                                     _mm256_loadu_si256((const __m256i *)words + 1));
    __m128i four = _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_min_epu32(four, _mm_shuffle_epi32(four, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_min_epu32(two, _mm_shuffle_epi32(two, 0xB1)));
}

/* Transposes the 4x4 blocks of four vectors. Integer shuffles have more ports than float ones. */
RK_INLINE void transpose_quads(const vf r[4], wide_int out[4])
{
    wide_int low01 = WIDE(unpacklo_epi32)((wide_int)r[0], (wide_int)r[1]);
    wide_int high01 = WIDE(unpackhi_epi32)((wide_int)r[0], (wide_int)r[1]);
    wide_int low23 = WIDE(unpacklo_epi32)((wide_int)r[2], (wide_int)r[3]);
    wide_int high23 = WIDE(unpackhi_epi32)((wide_int)r[2], (wide_int)r[3]);
    out[0] = WIDE(unpacklo_epi64)(low01, low23);
    out[1] = WIDE(unpackhi_epi64)(low01, low23);
    out[2] = WIDE(unpacklo_epi64)(high01, high23);
    out[3] = WIDE(unpackhi_epi64)(high01, high23);
}

RK_INLINE void store_greatest_of_four(float greatest[4], const vf r[4])
{
    vf first = vf_max(WIDE(unpacklo_ps)(r[0], r[1]), WIDE(unpackhi_ps)(r[0], r[1]));
    vf second = vf_max(WIDE(unpacklo_ps)(r[2], r[3]), WIDE(unpackhi_ps)(r[2], r[3]));
    vf quads = vf_max(WIDE(shuffle_ps)(first, second, 0x44), WIDE(shuffle_ps)(first, second, 0xEE));
#if LANES == 16
    __m256 two = _mm256_max_ps(_mm512_castps512_ps256(quads), _mm512_extractf32x8_ps(quads, 1));
#else
    __m256 two = quads;
#endif
    _mm_storeu_ps(greatest, _mm_max_ps(_mm256_castps256_ps128(two), _mm256_extractf128_ps(two, 1)));
}

/* Keys are cut to 16 bits, for the instruction that finds the least of eight. */
typedef __m128i slot_queue;

RK_INLINE bool take_slot(slot_queue *queue, uint32_t *slot)
{
    __m128i least = _mm_minpos_epu16(*queue);
    __m128i number = _mm_shuffle_epi8(least, _mm_set1_epi16(0x0302));
    *queue = _mm_or_si128(*queue, _mm_cmpeq_epi16(number, _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7)));
    uint32_t found = (uint32_t)_mm_cvtsi128_si32(least);
    *slot = found >> 16;
    return (uint16_t)found != 0xFFFF;
}

#endif
