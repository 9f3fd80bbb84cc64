#define RK_BUILD_KERNELS rk_build_kernels_portable
#include "build/kernels.inl"
