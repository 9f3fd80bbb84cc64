/* Making, storing and describing state objects. */
#include "raykiln/pipeline.h"

#include "pipeline/container.h"
#include "pipeline/cpu.h"
#include "pipeline/cuda.h"
#include "pipeline/link.h"

#include <inttypes.h>

enum {
    KNOWN_OBJECT_FLAGS = RK_STATE_OBJECT_ALLOW_OPEN_REFERENCES | RK_STATE_OBJECT_ALLOW_OUTSIDE_USE |
                         RK_STATE_OBJECT_ALLOW_ADDITIONS
};
enum { LEAST_CUDA_ARCHITECTURE = 75, USUAL_CUDA_ARCHITECTURE = 90 };

/* The back end whose frames and stack the object reports: its context's, if it has that code. */
static rk_back_end measured_back_end(const rk_state_object *object)
{
    rk_back_end own = rk_back_end_of(object->arena.ctx);
    return rk_has_back_end(object, own) ? own : own == RK_ON_CPU ? RK_ON_CUDA : RK_ON_CPU;
}

static rk_status load(rk_state_object *object)
{
    return object->arena.ctx->cuda ? rk_cuda_load(object) : rk_cpu_load(object);
}

void rk_state_object_destroy(rk_state_object *object)
{
    if (object && object->libraries)
        rk_cpu_unload(object);
    if (object && object->module)
        rk_cuda_unload(object);
    rk_free_object(object);
}

/* Gives the caller the object, or destroys it. */
static rk_status hand_over(rk_state_object *object, rk_status status, rk_state_object **out)
{
    if (status == RK_OK)
        *out = object;
    else
        rk_state_object_destroy(object);
    return status;
}

static rk_status check_desc(const rk_state_object_desc *desc)
{
    RK_REQUIRE(desc);
    if (desc->subobject_count)
        RK_REQUIRE(desc->subobjects);
    if (desc->flags & ~KNOWN_OBJECT_FLAGS)
        return RK_FAIL(RK_BAD_ARGUMENT, "state object flags 0x%x have unknown bits", desc->flags);
    if (desc->compile.targets & ~(RK_TARGET_CPU | RK_TARGET_CUDA))
        return RK_FAIL(RK_BAD_ARGUMENT, "compile.targets 0x%x has unknown bits", desc->compile.targets);
    if (desc->compile.cuda_architecture && desc->compile.cuda_architecture < LEAST_CUDA_ARCHITECTURE)
        return RK_FAIL(RK_BAD_ARGUMENT, "GPU architecture %u is below the least, %d",
                       desc->compile.cuda_architecture, LEAST_CUDA_ARCHITECTURE);
    return RK_OK;
}

static void choose_targets(rk_state_object *object, const rk_state_object *base,
                           const rk_compile_options *options)
{
    const rk_context *ctx = object->arena.ctx;
    uint32_t targets = ctx->cuda ? RK_TARGET_CUDA : RK_TARGET_CPU;
    uint32_t architecture = ctx->cuda ? rk_cuda_architecture(ctx) : USUAL_CUDA_ARCHITECTURE;
    if (base) {
        targets = (base->processor ? RK_TARGET_CPU : 0) | (base->cuda_architecture ? RK_TARGET_CUDA : 0);
        architecture = base->cuda_architecture ? base->cuda_architecture : architecture;
    }
    targets = options->targets ? options->targets : targets;
    architecture = options->cuda_architecture ? options->cuda_architecture : architecture;
    object->processor = targets & RK_TARGET_CPU ? rk_this_processor() : RK_PROCESSOR_NONE;
    object->cuda_architecture = targets & RK_TARGET_CUDA ? architecture : 0;
}

static rk_status create(rk_context *ctx, const rk_state_object *base, const rk_state_object_desc *desc,
                        rk_state_object **out)
{
    RK_REQUIRE(ctx);
    RK_TRY(check_desc(desc));
    rk_state_object *object;
    RK_TRY(rk_new_object(ctx, &object));
    choose_targets(object, base, &desc->compile);
    rk_status status = base ? rk_link_addition(object, base, desc) : rk_link(object, desc);
    if (status == RK_OK && !object->collection && object->cuda_architecture)
        status = rk_fuse(object, &desc->compile);
    if (status == RK_OK && !object->collection && rk_has_back_end(object, rk_back_end_of(ctx)))
        status = load(object);
    return hand_over(object, status, out);
}

rk_status rk_state_object_create(rk_context *ctx, const rk_state_object_desc *desc, rk_state_object **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    return create(ctx, NULL, desc, out);
}

rk_status rk_state_object_add(rk_context *ctx, const rk_state_object *base,
                              const rk_state_object_desc *addition, rk_state_object **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    RK_REQUIRE(base);
    return create(ctx, base, addition, out);
}

const void *rk_state_object_identifier(const rk_state_object *object, const char *name)
{
    const rk_export *item = object && name ? rk_find_export(object, name) : NULL;
    return item && rk_has_identifier(item) ? item->identifier : NULL;
}

uint32_t rk_state_object_frame_size(const rk_state_object *object, const char *name)
{
    const rk_export *shader = object && name ? rk_find_shader(object, name) : NULL;
    return shader ? shader->frame_sizes[measured_back_end(object)] : RK_NONE;
}

uint32_t rk_state_object_stack_size(const rk_state_object *object)
{
    return object ? object->stack_sizes[measured_back_end(object)] : 0;
}

rk_status rk_state_object_set_stack_size(rk_state_object *object, uint64_t size)
{
    RK_REQUIRE(object);
    if (object->collection)
        return RK_FAIL(RK_BAD_ARGUMENT, "a collection has no stack");
    if (size > RK_MAX_STACK_SIZE)
        return RK_FAIL(size >= RK_NONE ? RK_BAD_ARGUMENT : RK_LIMIT,
                       "a stack of %" PRIu64 " bytes is more than the limit, %u", size, RK_MAX_STACK_SIZE);
    object->stack_sizes[measured_back_end(object)] = (uint32_t)size;
    return RK_OK;
}

rk_status rk_state_object_serialize(const rk_state_object *pipeline, void *data, uint64_t capacity,
                                    uint32_t *size)
{
    RK_REQUIRE(pipeline);
    RK_REQUIRE(size);
    if (pipeline->collection)
        return RK_FAIL(RK_NOT_SERIALIZABLE, "a collection cannot be serialized: link it into a pipeline");
    if (pipeline->several_signatures)
        return RK_FAIL(RK_NOT_SERIALIZABLE,
                       "a pipeline with several global root signatures cannot be serialized");
    uint64_t needed = rk_container_size(pipeline);
    if (needed > UINT32_MAX)
        return RK_FAIL(RK_LIMIT, "the pipeline takes %" PRIu64 " bytes, more than 32 bits can count", needed);
    *size = (uint32_t)needed;
    if (data && capacity < needed)
        return RK_FAIL(RK_TOO_SMALL, "capacity is %" PRIu64 ", but the pipeline takes %u bytes", capacity,
                       *size);
    if (data)
        rk_write_container(pipeline, data);
    return RK_OK;
}

static rk_status read_and_load(rk_state_object *object, const void *data, uint32_t size,
                               const char *root_signature)
{
    rk_signature given;
    char tidy[RK_SIGNATURE_TEXT_SIZE];
    RK_TRY(rk_parse_signature(object->arena.ctx, root_signature ? root_signature : "", true, &given, tidy));
    RK_TRY(rk_read_container(object, data, size));
    if (strcmp(tidy, object->root_signature) != 0)
        return RK_FAIL(RK_ROOT_SIGNATURE_MISMATCH,
                       "the pipeline's root signature is \"%.200s\", not \"%.200s\"", object->root_signature,
                       tidy);
    return load(object);
}

rk_status rk_state_object_deserialize(rk_context *ctx, const void *data, uint32_t size,
                                      const char *root_signature, uint32_t flags, rk_state_object **out)
{
    RK_REQUIRE(out);
    *out = NULL;
    RK_REQUIRE(ctx);
    RK_REQUIRE(data);
    if (flags)
        return RK_FAIL(RK_BAD_ARGUMENT, "flags is 0x%x, but must be 0", flags);
    rk_state_object *object;
    RK_TRY(rk_new_object(ctx, &object));
    return hand_over(object, read_and_load(object, data, size, root_signature), out);
}

static void describe(const rk_state_object *object, rk_pipeline_info *info, rk_export_info *exports,
                     uint32_t capacity)
{
    *info = (rk_pipeline_info){.interface_version = object->interface_version,
                               .export_count = object->export_count,
                               .shader_config = object->shader_config,
                               .pipeline_config = object->pipeline_config,
                               .processor = rk_processor_name(object->processor),
                               .cuda_architecture = object->cuda_architecture,
                               .cuda_code_size = object->fused.size,
                               .cpu_stack_size = object->stack_sizes[RK_ON_CPU],
                               .cuda_stack_size = object->stack_sizes[RK_ON_CUDA]};
    memcpy(info->root_signature, object->root_signature, sizeof info->root_signature);
    for (uint32_t i = 0; i < object->library_count; i++) {
        const rk_buffer *code = object->libraries[i].code;
        info->cpu_code_size += code[RK_CODE_ELF].size;
        info->cuda_code_size += code[RK_CODE_PTX].size;
    }
    for (uint32_t i = 0; i < RK_MIN(capacity, object->export_count); i++) {
        const rk_export *item = &object->exports[i];
        exports[i] = (rk_export_info){.kind = item->kind, .local_arguments_size = item->locals_size};
        memcpy(exports[i].name, item->name, sizeof item->name);
        memcpy(exports[i].identifier, item->identifier, sizeof item->identifier);
    }
}

rk_status rk_state_object_inspect(rk_context *ctx, const void *data, uint32_t size, rk_pipeline_info *info,
                                  rk_export_info *exports, uint32_t capacity)
{
    RK_REQUIRE(ctx);
    RK_REQUIRE(data);
    RK_REQUIRE(info);
    if (capacity)
        RK_REQUIRE(exports);
    rk_state_object *object;
    RK_TRY(rk_new_object(ctx, &object));
    rk_status status = rk_read_container(object, data, size);
    if (status == RK_OK)
        describe(object, info, exports, capacity);
    rk_free_object(object);
    return status;
}
