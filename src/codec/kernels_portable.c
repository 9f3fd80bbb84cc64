#include "codec/scalar_steps.h"

#define RK_KERNELS rk_codec_kernels_portable
#include "codec/kernels.inl"
