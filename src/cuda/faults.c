#include "cuda/faults.h"

#include "base/status.h"
#include "codec/codec.h"

static const struct {
    rk_status status;
    const char *item, *text;
} build_faults[] = {
    [RK_FOUND_BAD_SOURCE] = {RK_BAD_STRUCTURE, NULL, "source is not a structure of this type"},
    [RK_FOUND_NOT_UPDATABLE] = {RK_NOT_UPDATABLE, NULL,
                                "source was not built, or last updated, with ALLOW_UPDATE"},
    [RK_FOUND_OTHER_SHAPE] = {RK_UPDATE_MISMATCH, NULL, "the flags, type or counts differ from the source's"},
    [RK_FOUND_NO_ROOM] = {RK_TOO_SMALL, NULL, "result or scratch is too small for the source"},
    [RK_FOUND_OVERLAP] = {RK_OVERLAP, NULL, "source, result and scratch overlap"},
    [RK_FOUND_OTHER_GEOMETRY] = {RK_UPDATE_MISMATCH, "geometry",
                                 "an update cannot change its counts, formats, flags or having a transform"},
    [RK_FOUND_OTHER_INDICES] = {RK_UPDATE_MISMATCH, "geometry", "an update cannot change the indices"},
    [RK_FOUND_BAD_PRIMITIVE] = {RK_BAD_GEOMETRY, "primitive", "a coordinate is not finite"},
    [RK_FOUND_DISTANT_PRIMITIVE] = {RK_LIMIT, "primitive", "a coordinate is past the limit of 2^60"},
    [RK_FOUND_PRIMITIVE_ACTIVITY] = {RK_ACTIVITY_CHANGED, "primitive", "it has become active or inactive"},
    [RK_FOUND_NULL_INSTANCE] = {RK_BAD_ARGUMENT, "instance", "its pointer is null"},
    [RK_FOUND_MISALIGNED_INSTANCE] = {RK_MISALIGNED, "instance",
                                      "it is not aligned to 16, or its blas to 256"},
    [RK_FOUND_UNKNOWN_FLAGS] = {RK_BAD_ARGUMENT, "instance", "flags has unknown bits"},
    [RK_FOUND_MICROMAP_FLAGS] = {RK_UNSUPPORTED, "instance", "flags has bits for opacity micromaps"},
    [RK_FOUND_CONFLICTING_FLAGS] = {RK_BAD_FLAGS, "instance",
                                    "flags has both FORCE_OPAQUE and FORCE_NON_OPAQUE"},
    [RK_FOUND_NOT_A_BLAS] = {RK_BAD_STRUCTURE, "instance", "blas is not a BLAS"},
    [RK_FOUND_BAD_TRANSFORM] = {RK_BAD_INSTANCE, "instance", "transform is not finite"},
    [RK_FOUND_INSTANCE_ACTIVITY] = {RK_ACTIVITY_CHANGED, "instance", "it has become active or inactive"},
    [RK_FOUND_DISTANT_INSTANCE] = {RK_LIMIT, "instance", "it reaches past the limit of 2^60 in the world"},
};

static rk_status report_build_fault(size_t kind, uint32_t build, uint32_t item)
{
    rk_status status = build_faults[kind].status;
    if (!build_faults[kind].item)
        return RK_FAIL(status, "build %u: %s", build, build_faults[kind].text);
    return RK_FAIL(status, "build %u: %s %u: %s", build, build_faults[kind].item, item,
                   build_faults[kind].text);
}

rk_status rk_fault_status(rk_fault_key key)
{
    if (key == RK_NO_FAULT)
        return RK_OK;
    unsigned long long place = key & ((1ull << RK_FAULT_KIND_SHIFT) - 1);
    size_t kind = key >> RK_FAULT_KIND_SHIFT;
    if (kind < RK_COUNT_OF(build_faults))
        return report_build_fault(kind, (uint32_t)(place >> 32), (uint32_t)place);
    switch (kind) {
    case RK_FOUND_BAD_POINT_ROOT:
        return RK_FAIL(RK_BAD_STRUCTURE, "the root is not a structure");
    case RK_FOUND_BAD_POINT:
        return RK_FAIL(RK_BAD_POINT, "point %llu is bad: it needs to be finite, with a radius of 0 or more",
                       place);
    case RK_FOUND_BAD_ITEM:
        return rk_report_item(place >> 8, (rk_status)(place & 0xFF));
    case RK_FOUND_BAD_ROOT:
        return RK_FAIL(RK_BAD_STRUCTURE, "the root of ray %llu is not a structure", place);
    case RK_FOUND_BAD_RAY:
        return RK_FAIL(RK_BAD_RAY,
                       "ray %llu is bad: it needs 0 <= tmin <= tmax, a finite origin, and a finite direction "
                       "that is not zero",
                       place);
    default:
        return RK_FAIL(RK_DEVICE_ERROR, "the GPU reported the unknown fault %#llx", key);
    }
}
