#define WORKER_CODE rk_worker_code_portable
#include "pipeline/cpu_worker.inl"
