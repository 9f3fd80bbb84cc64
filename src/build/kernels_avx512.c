#define RK_BUILD_KERNELS rk_build_kernels_avx512
#include "build/kernels.inl"
