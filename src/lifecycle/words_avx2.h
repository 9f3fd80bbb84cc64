/* A leaf's triangle words in one vector. */
#ifndef RK_LIFECYCLE_WORDS_AVX2_H
#define RK_LIFECYCLE_WORDS_AVX2_H

#include "format/leaf.h"

#include <immintrin.h>

RK_INLINE __m256i load_words(const rk_leaf *leaf)
{
    return _mm256_loadu_si256((const __m256i *)rk_leaf_words(leaf));
}

RK_INLINE uint32_t count_vertices(const rk_leaf *leaf)
{
    __m256i lanes = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m256i words =
        _mm256_and_si256(load_words(leaf), _mm256_cmpgt_epi16(_mm256_set1_epi16(leaf->count), lanes));
    /* Each vertex number is shifted to the top of its word, where it decides the maximum. */
    __m256i highest = _mm256_max_epu16(_mm256_slli_epi16(words, 4), _mm256_slli_epi16(words, 8));
    highest = _mm256_max_epu16(highest, _mm256_slli_epi16(words, 12));
    __m128i half = _mm_max_epu16(_mm256_castsi256_si128(highest), _mm256_extracti128_si256(highest, 1));
    __m128i least_inverse = _mm_minpos_epu16(_mm_xor_si128(half, _mm_set1_epi16(-1)));
    return RK_LEAF_VERTICES - ((uint32_t)_mm_extract_epi16(least_inverse, 0) >> 12);
}

#endif
