#include "codec/scalar_steps.h"
#include "codec/vector.h"

/* Each lane gets the one of 16 values that its low 4 bits number. */
RK_INLINE rk_ints look_up(const rk_ints values[2], rk_uints numbers)
{
    return (rk_ints)_mm256_blendv_ps((__m256)RK_X86(permutevar8x32_epi32, values[0], numbers),
                                     (__m256)RK_X86(permutevar8x32_epi32, values[1], numbers),
                                     (__m256)(numbers << 28));
}

/* As rk_find_pair_boxes, with a lane for each pair. */
RK_INLINE void find_pair_boxes(const rk_leaf_sketch *sketch, rk_rows rows, rk_planes *planes)
{
    rk_ints numbers[3][2], largest = {0};
    RK_FOR_FACES (a, half) {
        rk_ints patterns = ((const rk_ints *)rk_leaf_row(rows, RK_ROW_X + a, sketch->slot))[half];
        largest = rk_greatest(largest, patterns & INT32_MAX);
        numbers[a][half] = RK_X86(sign_epi32, patterns & INT32_MAX, patterns);
    }
    bool in_range = !_mm256_movemask_ps((__m256)(largest > RK_LARGEST_FACE));
    rk_ints used = (rk_ints){0, 2, 4, 6, 8, 10, 12, 14} < (in_range ? (int32_t)rk_sketch_count(sketch) : 0);
    rk_uints pairs = (rk_uints)_mm256_loadu_si256((const __m256i *)sketch->pairs);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        rk_ints low = look_up(numbers[a], pairs), high = low;
        RK_UNROLLED_FOR (int corner = 1; corner < 6; corner++) {
            rk_ints number = look_up(numbers[a], pairs >> 4 * (corner + corner / 3));
            low = rk_least(low, number);
            high = rk_greatest(high, number);
        }
        *(rk_ints *)planes->at[a][0] = rk_blend(used, low, RK_ALL(RK_NO_FACE));
        *(rk_ints *)planes->at[a][1] = rk_blend(used, -high, RK_ALL(RK_NO_FACE));
    }
}

#define RK_KERNELS rk_codec_kernels_avx2
#include "codec/kernels.inl"
