#include "lifecycle/kernels.h"

#define count_vertices rk_leaf_vertex_count
#define check_ids rk_check_leaf_ids
#define RK_KERNELS rk_verifier_kernels_portable
#include "lifecycle/kernels.inl"
