#define KERNELS rk_kernels_avx2
#define WORKER_CODE rk_worker_code_avx2
#include "pipeline/cpu_worker.inl"
