#include "lifecycle/kernels.h"
#include "lifecycle/words_avx2.h"

RK_INLINE rk_fault check_ids(const rk_leaf *leaf, uint32_t item_count)
{
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i first_bit = _mm512_mullo_epi16(lanes, _mm512_set1_epi32(leaf->id_bits));
    __m512i first_byte = _mm512_mullo_epi32(_mm512_srli_epi32(first_bit, 3), _mm512_set1_epi32(0x01010101));
    __m512i bytes = _mm512_permutexvar_epi8(_mm512_add_epi32(first_byte, _mm512_set1_epi32(0x03020100)),
                                            _mm512_loadu_si512(rk_leaf_words(leaf) + leaf->count));
    __m512i high = _mm512_srlv_epi32(bytes, _mm512_and_si512(first_bit, _mm512_set1_epi32(7)));
    high = _mm512_and_si512(high, _mm512_set1_epi32((1 << leaf->id_bits) - 1));
    __m512i low = _mm512_srli_epi32(_mm512_cvtepu16_epi32(load_words(leaf)), 12);
    __m512i beyond_base = _mm512_or_si512(_mm512_slli_epi32(high, 4), low);
    int32_t room = (int32_t)item_count - (int32_t)(leaf->id_base & ~RK_LEAF_HAS_SPLITS);
    uint32_t too_high = _mm512_cmpge_epi32_mask(beyond_base, _mm512_set1_epi32(room));
    return _bzhi_u32(too_high, leaf->count) ? RK_FAULT_LEAF_ID : RK_FAULT_NONE;
}

#define RK_KERNELS rk_verifier_kernels_avx512
#include "lifecycle/kernels.inl"
