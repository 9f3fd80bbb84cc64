#include "lifecycle/kernels.h"
#include "lifecycle/words_avx2.h"

#define check_ids rk_check_leaf_ids
#define RK_KERNELS rk_verifier_kernels_avx2
#include "lifecycle/kernels.inl"
