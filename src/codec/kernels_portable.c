#include "codec/scalar_steps.h"

RK_INLINE void find_pair_boxes(const rk_leaf_sketch *sketch, rk_rows rows, rk_planes *planes)
{
    rk_find_pair_boxes(sketch, rows, planes);
}

#define RK_KERNELS rk_codec_kernels_portable
#include "codec/kernels.inl"
