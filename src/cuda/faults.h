/* What kernels find wrong in the caller's data. They keep the least of their keys in one word of device
 * memory, so the fault that is reported does not depend on the order of threads. */
#ifndef RK_CUDA_FAULTS_H
#define RK_CUDA_FAULTS_H

#include "base/compiler.h"
#include "raykiln/status.h"

/* A key is a kind in the top byte, over a place. faults.c has the status and words for each. */
typedef unsigned long long rk_fault_key;
#define RK_NO_FAULT (~0ull)
enum { RK_FAULT_KIND_SHIFT = 56 };

typedef enum rk_finding {
    RK_FOUND_BAD_POINT_ROOT,
    RK_FOUND_BAD_POINT,
    RK_FOUND_BAD_ROOT, /* place: a ray */
    RK_FOUND_BAD_RAY
} rk_finding;

rk_status rk_fault_status(rk_fault_key key);

#endif
