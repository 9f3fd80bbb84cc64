#include "cpu/vector_portable.h"

#define KERNELS rk_kernels_portable
#include "cpu/kernels.inl"
