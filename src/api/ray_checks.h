/* Checks of arguments that traces and queries share. */
#ifndef RK_API_RAY_CHECKS_H
#define RK_API_RAY_CHECKS_H

#include "base/context.h"
#include "format/arguments.h"
#include "format/rules.h"

/* NULL is a valid root. Kernels check the rest of one that is on a GPU. */
RK_INLINE rk_status rk_check_root(const rk_context *ctx, const rk_accel *root)
{
    return root && !ctx->cuda ? rk_check_structure(root, "the root")
                              : rk_check_alignment(root, RK_ALIGNMENT, "the root");
}

RK_INLINE rk_status rk_check_ray_flags(uint32_t flags)
{
    const uint32_t force_micromap_2_state = 0x400;
    if (flags & ~(RK_RAY_KNOWN_FLAGS | force_micromap_2_state))
        return RK_FAIL(RK_BAD_ARGUMENT, "ray flags 0x%x have unknown bits", flags);
    if (rk_conflicting_ray_flags(flags))
        return RK_FAIL(RK_BAD_FLAGS, "ray flags 0x%x exclude each other", rk_conflicting_ray_flags(flags));
    if (flags & force_micromap_2_state)
        return RK_FAIL(RK_UNSUPPORTED, "ray flag 0x400 is for opacity micromaps, which are not supported");
    return RK_OK;
}

/* What is wrong with a ray that is not valid. */
RK_INLINE const char *rk_ray_fault(const rk_ray *ray)
{
    if (!(rk_largest_magnitude(ray->origin) <= FLT_MAX))
        return "its origin is not finite";
    if (!(rk_largest_magnitude(ray->direction) <= FLT_MAX))
        return "its direction is not finite";
    return rk_largest_magnitude(ray->direction) == 0 ? "its direction is zero" : "it needs 0 <= tmin <= tmax";
}

#endif
