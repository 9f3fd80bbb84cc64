/* Checks on the memory that callers pass. Messages start with `name`. */
#ifndef RK_BASE_ARGUMENTS_H
#define RK_BASE_ARGUMENTS_H

#include "base/compiler.h"
#include "base/status.h"

#include <inttypes.h>

/* NULL passes. */
RK_INLINE rk_status rk_check_alignment(const void *pointer, uint32_t alignment, const char *name)
{
    if (!rk_is_aligned(pointer, alignment))
        return RK_FAIL(RK_MISALIGNED, "%s is not aligned to %u", name, alignment);
    return RK_OK;
}

RK_INLINE rk_status rk_check_pointer(const void *pointer, uint32_t alignment, const char *name)
{
    if (!pointer)
        return RK_FAIL(RK_BAD_ARGUMENT, "%s is null", name);
    return rk_check_alignment(pointer, alignment, name);
}

RK_INLINE rk_status rk_check_size(rk_buffer buffer, uint64_t needed, const char *name)
{
    if (buffer.size < needed)
        return RK_FAIL(RK_TOO_SMALL, "%s.size is %" PRIu64 ", but %" PRIu64 " bytes are needed", name,
                       buffer.size, needed);
    return RK_OK;
}

typedef struct rk_extent {
    const void *start;
    uint64_t size;
} rk_extent;

RK_INLINE bool rk_extents_overlap(rk_extent a, rk_extent b)
{
    return (uintptr_t)a.start < (uintptr_t)b.start + b.size &&
           (uintptr_t)b.start < (uintptr_t)a.start + a.size;
}

#endif
