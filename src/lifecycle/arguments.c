#include "lifecycle/arguments.h"

#include "format/checks.h"

#include <inttypes.h>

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

rk_extent rk_extent_of(const rk_accel *accel, const rk_accel *header)
{
    /* A TLAS that was loaded in place has its table before it. */
    int64_t start = RK_MIN(header->blas_table_at, 0);
    uint64_t end = start < 0 ? header->size : rk_used_size(header);
    return (rk_extent){(const char *)accel + start, end - start};
}

rk_status rk_check_destination(rk_buffer destination, uint64_t needed, rk_extent source)
{
    if (destination.size < needed)
        return RK_FAIL(RK_TOO_SMALL, "destination has %" PRIu64 " bytes and needs %" PRIu64, destination.size,
                       needed);
    uintptr_t to = (uintptr_t)destination.data, from = (uintptr_t)source.start;
    if (to < from + source.size && from < to + needed)
        return RK_FAIL(RK_OVERLAP, "destination overlaps source");
    return RK_OK;
}

static const rk_accel *header_in_place(void *state, const rk_accel *address)
{
    (void)state;
    return is_structure(address) ? address : NULL;
}

rk_status rk_check_blases(const rk_accel *tlas)
{
    return rk_check_blases_through(tlas, header_in_place, NULL);
}

rk_status rk_check_blases_through(const rk_accel *tlas, rk_header_finder *find, void *state)
{
    RK_TRY(rk_check_structure(tlas, "tlas"));
    if (tlas->kind != RK_KIND_INSTANCES)
        return RK_FAIL(RK_BAD_STRUCTURE, "tlas is a BLAS");
    for (uint32_t i = 0; i < tlas->item_count; i++) {
        uint32_t entry = rk_instance_records(tlas)[i].entry;
        if (entry == RK_NONE)
            continue;
        const rk_accel *blas = rk_blas_of_entry(tlas, entry);
        blas = blas ? find(state, blas) : NULL;
        if (!blas || blas->kind == RK_KIND_INSTANCES)
            return RK_FAIL(RK_MISSING_BLAS, "instance %u: its address holds no BLAS", i);
        if (!rk_same_box(&blas->bounds, rk_blas_bounds(tlas) + entry))
            return RK_FAIL(RK_STALE, "instance %u: its BLAS has changed since the TLAS was built or updated",
                           i);
    }
    return RK_OK;
}
