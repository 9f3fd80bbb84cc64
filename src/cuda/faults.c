#include "cuda/faults.h"

#include "base/status.h"

rk_status rk_fault_status(rk_fault_key key)
{
    if (key == RK_NO_FAULT)
        return RK_OK;
    unsigned long long place = key & ((1ull << RK_FAULT_KIND_SHIFT) - 1);
    switch ((rk_finding)(key >> RK_FAULT_KIND_SHIFT)) {
    case RK_FOUND_BAD_POINT_ROOT:
        return RK_FAIL(RK_BAD_STRUCTURE, "the root is not a structure");
    case RK_FOUND_BAD_POINT:
        return RK_FAIL(RK_BAD_POINT, "point %llu is bad: it needs to be finite, with a radius of 0 or more",
                       place);
    case RK_FOUND_BAD_ROOT:
        return RK_FAIL(RK_BAD_STRUCTURE, "the root of ray %llu is not a structure", place);
    case RK_FOUND_BAD_RAY:
        return RK_FAIL(RK_BAD_RAY,
                       "ray %llu is bad: it needs 0 <= tmin <= tmax, a finite origin, and a finite direction "
                       "that is not zero",
                       place);
    }
    return RK_FAIL(RK_DEVICE_ERROR, "the GPU reported the unknown fault %#llx", key);
}
