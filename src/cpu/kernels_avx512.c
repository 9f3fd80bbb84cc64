#include "cpu/vector_avx512.h"

#define KERNELS rk_kernels_avx512
#include "cpu/kernels.inl"
