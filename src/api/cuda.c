#include "cuda/memory.h"
#include "cuda/transfer.h"

rk_status rk_cuda_context_create(const rk_context_desc *desc, const rk_cuda_desc *cuda, rk_context **out)
{
    RK_TRY(rk_context_create(desc, out));
    rk_status status = rk_cuda_attach(*out, cuda ? cuda : &(rk_cuda_desc){0});
    if (status != RK_OK) {
        rk_context_destroy(*out);
        *out = NULL;
    }
    return status;
}

const char *rk_cuda_device_name(const rk_context *ctx)
{
    return ctx && ctx->cuda ? ctx->cuda->name : NULL;
}

static rk_status enter(rk_context *ctx)
{
    RK_REQUIRE(ctx);
    if (!ctx->cuda)
        return RK_FAIL(RK_BAD_ARGUMENT, "ctx is not from rk_cuda_context_create");
    return rk_cuda_enter(ctx->cuda);
}

rk_status rk_cuda_set_stream(rk_context *ctx, void *stream)
{
    RK_TRY(enter(ctx));
    ctx->cuda->stream = stream;
    return rk_cuda_leave(ctx->cuda, RK_OK);
}

rk_status rk_cuda_synchronize(rk_context *ctx)
{
    RK_TRY(enter(ctx));
    return rk_cuda_leave(ctx->cuda, rk_cuda_take_fault(ctx->cuda, ctx->cuda->queued_fault));
}

rk_status rk_cuda_allocate(rk_context *ctx, uint64_t size, void **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    RK_TRY(enter(ctx));
    return rk_cuda_leave(ctx->cuda, rk_cuda_take_memory(ctx->cuda, size, out));
}

void rk_cuda_release(rk_context *ctx, void *memory)
{
    if (!memory || enter(ctx) != RK_OK)
        return;
    rk_cuda_give_back(ctx->cuda, memory);
    rk_cuda_leave(ctx->cuda, RK_OK);
}

rk_status rk_cuda_copy(rk_context *ctx, void *destination, const void *source, uint64_t size)
{
    if (size) {
        RK_REQUIRE(destination);
        RK_REQUIRE(source);
    }
    RK_TRY(enter(ctx));
    return rk_cuda_leave(ctx->cuda, rk_cuda_transfer(ctx->cuda, destination, source, size));
}
