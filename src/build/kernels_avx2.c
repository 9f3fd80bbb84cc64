#define RK_BUILD_KERNELS rk_build_kernels_avx2
#include "build/kernels.inl"
