/* Checks, on the host, of the live structures that callers pass. */
#ifndef RK_FORMAT_ARGUMENTS_H
#define RK_FORMAT_ARGUMENTS_H

#include "base/arguments.h"
#include "format/layout.h"

RK_INLINE bool rk_is_structure(const rk_accel *accel)
{
    return accel->magic == RK_ACCEL_MAGIC && accel->version == RK_FORMAT_VERSION;
}

RK_INLINE rk_status rk_check_structure(const rk_accel *accel, const char *name)
{
    RK_TRY(rk_check_pointer(accel, RK_ALIGNMENT, name));
    return rk_is_structure(accel) ? RK_OK : RK_FAIL(RK_BAD_STRUCTURE, "%s is not a structure", name);
}

/* `type` is RK_TLAS or RK_BLAS. */
RK_INLINE rk_status rk_check_structure_of_type(const rk_accel *accel, uint32_t type, const char *name)
{
    RK_TRY(rk_check_pointer(accel, RK_ALIGNMENT, name));
    if (!rk_is_structure(accel) || (accel->kind == RK_KIND_INSTANCES) != (type == RK_TLAS))
        return RK_FAIL(RK_BAD_STRUCTURE, "%s is not a %s", name, type == RK_TLAS ? "TLAS" : "BLAS");
    return RK_OK;
}

/* The bytes of the structure at `accel`, given its header, which is a copy if it lies on a GPU. They include
 * its BLAS table, which a TLAS that was loaded in place has before it. */
RK_INLINE rk_extent rk_extent_of(const rk_accel *accel, const rk_accel *header)
{
    int64_t start = RK_MIN(header->blas_table_at, 0);
    uint64_t end = start < 0 ? header->size : rk_used_size(header);
    return (rk_extent){(const char *)accel + start, end - start};
}

#endif
