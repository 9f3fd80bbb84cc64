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
    /* The place of these is a build's index << 32, plus that of an item. Primitives count through all
       geometries. */
    RK_FOUND_BAD_SOURCE,
    RK_FOUND_NOT_UPDATABLE,
    RK_FOUND_OTHER_SHAPE,
    RK_FOUND_NO_ROOM,
    RK_FOUND_OVERLAP,
    RK_FOUND_OTHER_GEOMETRY,
    RK_FOUND_OTHER_INDICES,
    RK_FOUND_BAD_PRIMITIVE,
    RK_FOUND_DISTANT_PRIMITIVE,
    RK_FOUND_PRIMITIVE_ACTIVITY,
    RK_FOUND_NULL_INSTANCE,
    RK_FOUND_MISALIGNED_INSTANCE,
    RK_FOUND_UNKNOWN_FLAGS,
    RK_FOUND_MICROMAP_FLAGS,
    RK_FOUND_CONFLICTING_FLAGS,
    RK_FOUND_NOT_A_BLAS,
    RK_FOUND_BAD_TRANSFORM,
    RK_FOUND_INSTANCE_ACTIVITY,
    RK_FOUND_DISTANT_INSTANCE,

    RK_FOUND_BAD_POINT_ROOT,
    RK_FOUND_BAD_POINT,
    RK_FOUND_BAD_ITEM, /* place: an item of a batch to unpack << 8 | its status */
    RK_FOUND_BAD_ROOT, /* place: a ray */
    RK_FOUND_BAD_RAY
} rk_finding;

rk_status rk_fault_status(rk_fault_key key);

#endif
