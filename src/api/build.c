#include "raykiln/build.h"

#include "base/float_mode.h"
#include "build/build.h"
#include "cuda/build.h"
#include "lifecycle/arguments.h"
#include "raykiln/cuda.h"
#include "raykiln/lifecycle.h"

rk_status rk_get_prebuild_info(rk_context *ctx, const rk_build_inputs *inputs, rk_prebuild_info *out)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(inputs);
    RK_REQUIRE(out);
    return ctx->cuda ? rk_cuda_measure_build(inputs, out) : rk_measure_build(inputs, out);
}

/* Before the build, so that no record is refused after it. */
static rk_status check_postbuild(const rk_build_desc *desc)
{
    if (desc->postbuild_count)
        RK_REQUIRE(desc->postbuild);
    uint32_t kinds_seen = 0;
    for (uint32_t i = 0; i < desc->postbuild_count; i++) {
        uint32_t kind = desc->postbuild[i].kind;
        if (kind > RK_POSTBUILD_CURRENT_SIZE)
            return RK_FAIL(RK_BAD_ARGUMENT, "postbuild %u: kind %u is unknown", i, kind);
        if (kinds_seen >> kind & 1)
            return RK_FAIL(RK_BAD_ARGUMENT, "postbuild %u: kind %u is asked for twice", i, kind);
        kinds_seen |= 1u << kind;
        if (kind == RK_POSTBUILD_COMPACTED_SIZE && !(desc->inputs.flags & RK_BUILD_ALLOW_COMPACTION))
            return RK_FAIL(RK_NOT_COMPACTABLE, "postbuild %u: a compacted size needs ALLOW_COMPACTION", i);
        rk_status status = rk_check_pointer(desc->postbuild[i].output, 8, "output");
        if (status != RK_OK)
            return RK_FAIL(status, "postbuild %u: %s", i, rk_last_error());
    }
    return RK_OK;
}

static rk_status emit_postbuild(rk_context *ctx, const rk_build_desc *desc)
{
    const rk_accel *result = desc->result.data;
    if (ctx->cuda && desc->postbuild_count)
        RK_TRY(rk_cuda_synchronize(ctx)); /* its kernels may have refused it */
    for (uint32_t i = 0; i < desc->postbuild_count; i++) {
        rk_buffer one_record = {desc->postbuild[i].output, sizeof(rk_serialization_info)};
        RK_TRY(rk_emit_postbuild_info(ctx, desc->postbuild[i].kind, &result, 1, one_record));
    }
    return RK_OK;
}

rk_status rk_build(rk_context *ctx, const rk_build_desc *desc)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(desc);
    RK_TRY(check_postbuild(desc));
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_status status = ctx->cuda ? rk_cuda_build(ctx->cuda, desc, 1, &(size_t){0})
                                 : rk_build_one(ctx, desc, (rk_build_options){0});
    rk_restore_float_mode(mode);
    return status == RK_OK ? emit_postbuild(ctx, desc) : status;
}

rk_status rk_build_many(rk_context *ctx, const rk_build_desc *descs, size_t count)
{
    RK_REQUIRE(ctx);
    if (count)
        RK_REQUIRE(descs);
    for (size_t i = 0; i < count; i++) {
        rk_status status = check_postbuild(&descs[i]);
        if (status != RK_OK)
            return RK_FAIL(status, "build %zu: %s", i, rk_last_error());
    }
    size_t failed;
    rk_float_mode mode = rk_enter_ieee_mode();
    rk_status status = ctx->cuda ? rk_cuda_build(ctx->cuda, descs, count, &failed)
                                 : rk_build_several(ctx, descs, count, &failed);
    rk_restore_float_mode(mode);
    if (status != RK_OK && failed == count)
        return status;
    for (size_t i = 0; i < failed; i++)
        RK_TRY(emit_postbuild(ctx, &descs[i]));
    return status == RK_OK ? RK_OK : RK_FAIL(status, "build %zu: %s", failed, rk_last_error());
}
