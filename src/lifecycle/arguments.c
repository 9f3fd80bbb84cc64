#include "lifecycle/arguments.h"

#include "format/checks.h"

rk_status rk_check_pointer(const void *pointer, uint32_t alignment, const char *name)
{
    if (!pointer)
        return RK_FAIL(RK_BAD_ARGUMENT, "%s is null", name);
    if (!rk_is_aligned(pointer, alignment))
        return RK_FAIL(RK_MISALIGNED, "%s is not aligned to %u", name, alignment);
    return RK_OK;
}

static bool is_structure(const rk_accel *accel)
{
    return accel->magic == RK_ACCEL_MAGIC && accel->version == RK_FORMAT_VERSION;
}

rk_status rk_check_structure(const rk_accel *accel, const char *name)
{
    RK_TRY(rk_check_pointer(accel, RK_ALIGNMENT, name));
    return is_structure(accel) ? RK_OK : RK_FAIL(RK_BAD_STRUCTURE, "%s does not hold a structure", name);
}

rk_status rk_check_blases(const rk_accel *tlas)
{
    RK_TRY(rk_check_structure(tlas, "tlas"));
    if (tlas->kind != RK_KIND_INSTANCES)
        return RK_FAIL(RK_BAD_STRUCTURE, "tlas is a BLAS");
    for (uint32_t i = 0; i < tlas->item_count; i++) {
        uint32_t entry = rk_instance_records(tlas)[i].entry;
        if (entry == RK_NONE)
            continue;
        const rk_accel *blas = rk_blas_of_entry(tlas, entry);
        if (!blas || !is_structure(blas) || blas->kind == RK_KIND_INSTANCES)
            return RK_FAIL(RK_MISSING_BLAS, "instance %u: its address holds no BLAS", i);
        if (!rk_same_box(&blas->bounds, rk_blas_bounds(tlas) + entry))
            return RK_FAIL(RK_STALE, "instance %u: its BLAS has changed since the TLAS was built or updated",
                           i);
    }
    return RK_OK;
}
