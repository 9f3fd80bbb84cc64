#include "cpu/vector_neon.h"

#define KERNELS rk_kernels_neon
#include "cpu/kernels.inl"
