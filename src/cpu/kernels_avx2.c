#include "cpu/vector_avx2.h"

#define KERNELS rk_kernels_avx2
#include "cpu/kernels.inl"
