#include "lifecycle/arguments.h"

#include "format/checks.h"

rk_status rk_check_destination(rk_buffer destination, uint64_t needed, rk_extent source)
{
    RK_TRY(rk_check_size(destination, needed, "destination"));
    if (rk_extents_overlap((rk_extent){destination.data, needed}, source))
        return RK_FAIL(RK_OVERLAP, "destination overlaps source");
    return RK_OK;
}

static const rk_accel *header_in_place(void *state, const rk_accel *address)
{
    (void)state;
    return rk_is_structure(address) ? address : NULL;
}

rk_status rk_check_blases(const rk_accel *tlas)
{
    return rk_check_blases_through(tlas, header_in_place, NULL);
}

rk_status rk_check_blases_through(const rk_accel *tlas, rk_header_finder *find, void *state)
{
    RK_TRY(rk_check_structure_of_type(tlas, RK_TLAS, "tlas"));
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
