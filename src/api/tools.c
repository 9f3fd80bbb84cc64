/* Looking at a tree. */
#include "raykiln/lifecycle.h"

#include "base/context.h"
#include "base/float_mode.h"
#include "cuda/copy.h"
#include "lifecycle/arguments.h"
#include "lifecycle/tools.h"

/* Tools read a structure on the host. Release *copy afterwards. */
static rk_status bring_to_host(rk_context *ctx, const rk_accel **accel, rk_accel **copy)
{
    *copy = NULL;
    if (!ctx->cuda)
        return rk_check_structure(*accel, "accel");
    RK_TRY(rk_cuda_download(ctx->cuda, *accel, "accel", copy));
    *accel = *copy;
    return RK_OK;
}

rk_status rk_get_statistics(rk_context *ctx, const rk_accel *accel, rk_statistics *out)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(out);
    rk_accel *copy;
    RK_TRY(bring_to_host(ctx, &accel, &copy));
    rk_float_mode callers = rk_enter_ieee_mode();
    *out = rk_measure_structure(accel);
    rk_release(ctx, copy);
    rk_restore_float_mode(callers);
    return RK_OK;
}

rk_status rk_get_tree_boxes(rk_context *ctx, const rk_accel *accel, uint32_t depth, rk_box *boxes,
                            size_t capacity, size_t *count)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(count);
    if (capacity)
        RK_REQUIRE(boxes);
    rk_accel *copy;
    RK_TRY(bring_to_host(ctx, &accel, &copy));
    rk_float_mode callers = rk_enter_ieee_mode();
    *count = rk_cut_tree(accel, depth, boxes, capacity);
    rk_release(ctx, copy);
    rk_restore_float_mode(callers);
    return RK_OK;
}
