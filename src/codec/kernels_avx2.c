#include "codec/scalar_steps.h"

#define RK_KERNELS rk_codec_kernels_avx2
#include "codec/kernels.inl"
