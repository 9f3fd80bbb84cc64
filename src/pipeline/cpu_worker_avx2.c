#define WORKER_CODE rk_worker_code_avx2
#include "pipeline/cpu_worker.inl"
