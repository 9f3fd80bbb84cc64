#define WORKER_CODE rk_worker_code_avx512
#include "pipeline/cpu_worker.inl"
