#include "raykiln/pipeline.h"

#include "pipeline/cpu.h"
#include "pipeline/cuda.h"

#include <inttypes.h>

static rk_status check_table(const rk_shader_table *table, const char *name)
{
    if (table->size && !table->records)
        return RK_FAIL(RK_BAD_ARGUMENT, "the %s table is null, but has a size", name);
    if (!rk_is_aligned(table->records, RK_TABLE_ALIGNMENT))
        return RK_FAIL(RK_MISALIGNED, "the %s table is not aligned to %d bytes", name, RK_TABLE_ALIGNMENT);
    if (table->stride % RK_IDENTIFIER_SIZE || table->stride > RK_MAX_RECORD_STRIDE)
        return RK_FAIL(RK_BAD_TABLE, "the %s table's stride is %" PRIu64 ", not a multiple of %d up to %d",
                       name, table->stride, RK_IDENTIFIER_SIZE, RK_MAX_RECORD_STRIDE);
    return RK_OK;
}

static rk_status bind_globals(const rk_state_object *pipeline, const rk_dispatch_desc *desc,
                              rk_dispatch *dispatch)
{
    if (!desc->root_signature && pipeline->several_signatures)
        return RK_FAIL(RK_ROOT_SIGNATURE_MISMATCH,
                       "the pipeline has several global root signatures: give one");
    const char *text = desc->root_signature ? desc->root_signature : pipeline->root_signature;
    rk_signature signature;
    RK_TRY(rk_parse_signature(pipeline->arena.ctx, text, true, &signature, NULL));
    dispatch->signature = signature.hash;
    if (!signature.size)
        return RK_OK;
    RK_REQUIRE(desc->arguments);
    if (desc->arguments_size < signature.size)
        return RK_FAIL(RK_TOO_SMALL, "arguments_size is %" PRIu64 ", but the root signature has %u bytes",
                       desc->arguments_size, signature.size);
    memcpy(dispatch->globals, desc->arguments, signature.size);
    return RK_OK;
}

static rk_status check_dispatchable(const rk_context *ctx, const rk_state_object *pipeline)
{
    if (pipeline->collection)
        return RK_FAIL(RK_BAD_ARGUMENT, "a collection cannot be dispatched: link it into a pipeline");
    if (pipeline->arena.ctx != ctx)
        return RK_FAIL(RK_BAD_ARGUMENT, "the pipeline belongs to another context");
    if (!pipeline->groups && rk_back_end_of(ctx) == RK_ON_CPU)
        return RK_FAIL(RK_WRONG_PROCESSOR, "the pipeline has code only for GPUs");
    if (!pipeline->groups)
        return RK_FAIL(RK_WRONG_GPU, "the pipeline has code only for CPUs");
    return RK_OK;
}

rk_status rk_dispatch_rays(rk_context *ctx, const rk_state_object *pipeline, const rk_dispatch_desc *desc)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(pipeline);
    RK_REQUIRE(desc);
    RK_TRY(check_dispatchable(ctx, pipeline));
    rk_dispatch dispatch = {.tables = {{desc->ray_generation.record, desc->ray_generation.size, 0},
                                       desc->miss,
                                       desc->callables,
                                       desc->hit_groups},
                            .groups = pipeline->groups,
                            .group_mask = pipeline->group_mask,
                            .stack_size = pipeline->stack_sizes[rk_back_end_of(ctx)],
                            .shader_config = pipeline->shader_config,
                            .pipeline_config = pipeline->pipeline_config,
                            .size = {desc->width, desc->height, desc->depth},
                            .has_any_hit = pipeline->has_any_hit};
    for (uint32_t i = 0; i < RK_TABLES; i++)
        RK_TRY(check_table(&dispatch.tables[i], rk_table_name(i)));
    RK_TRY(bind_globals(pipeline, desc, &dispatch));
    uint64_t area = (uint64_t)desc->width * desc->height;
    if (!area || !desc->depth)
        return RK_OK;
    if (area > RK_MAX_INVOCATIONS / desc->depth)
        return RK_FAIL(RK_LIMIT, "%u x %u x %u invocations are more than the limit, %u", desc->width,
                       desc->height, desc->depth, RK_MAX_INVOCATIONS);
    return ctx->cuda ? rk_cuda_dispatch(pipeline, &dispatch) : rk_cpu_dispatch(ctx, &dispatch);
}
