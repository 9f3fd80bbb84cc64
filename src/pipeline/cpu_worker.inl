/* A worker, built for each instruction set because it spends its time copying stacks and unpacking bits. */
#include "base/isa.h"
#include "cpu/kernels.h"
#include "pipeline/cpu_worker.h"

/* clang-format off */
#include "pipeline/cpu_fibers.inl"
#include "pipeline/cpu_services.inl"
#include "pipeline/cpu_batches.inl"
/* clang-format on */

const rk_worker_code WORKER_CODE = {run_fibers, &services};
