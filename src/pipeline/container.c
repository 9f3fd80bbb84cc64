#include "pipeline/container.h"

#include "lifecycle/kernels.h"

_Static_assert(sizeof(rk_container_header) == 1128 && sizeof(rk_export) == 208, "");

uint32_t rk_this_processor(void)
{
#ifdef __aarch64__
    return RK_PROCESSOR_AARCH64;
#else
    return RK_PROCESSOR_X86_64;
#endif
}

const char *rk_processor_name(uint32_t processor)
{
    if (processor == RK_PROCESSOR_NONE)
        return NULL;
    return processor == RK_PROCESSOR_X86_64    ? "x86-64"
           : processor == RK_PROCESSOR_AARCH64 ? "aarch64"
                                               : "unknown";
}

static uint64_t code_start(uint64_t export_count, uint64_t library_count)
{
    return sizeof(rk_container_header) + export_count * sizeof(rk_export) +
           library_count * sizeof(rk_code_sizes);
}

uint64_t rk_container_size(const rk_state_object *object)
{
    uint64_t size = code_start(object->export_count, object->library_count) + object->fused.size;
    for (uint32_t i = 0; i < object->library_count; i++)
        for (int form = 0; form < RK_STORED_FORMS; form++)
            size += object->libraries[i].code[form].size;
    return size;
}

uint64_t rk_container_checksum(const rk_context *ctx, const void *data, uint32_t size)
{
    size_t start = offsetof(rk_container_header, size);
    return rk_hash(ctx, rk_bytes_at(data, start), size - start, 0);
}

static char *put(char *at, const void *data, size_t size)
{
    return size ? (char *)memcpy(at, data, size) + size : at;
}

void rk_write_container(const rk_state_object *object, void *data)
{
    rk_container_header header = {
        .identity = {{RK_PRODUCER_LOW, RK_PRODUCER_HIGH}, object->interface_version, RK_DATA_PIPELINE, 0, 0},
        .size = (uint32_t)rk_container_size(object),
        .processor = object->processor,
        .cuda_architecture = object->cuda_architecture,
        .export_count = object->export_count,
        .library_count = object->library_count,
        .stack_sizes = {object->stack_sizes[RK_ON_CPU], object->stack_sizes[RK_ON_CUDA]},
        .shader_config = object->shader_config,
        .pipeline_config = object->pipeline_config,
        .fused_size = (uint32_t)object->fused.size,
        .fused_version = object->fused_version,
        .fused_frame_size = object->fused_frame_size,
        .fused_recursion = object->fused_recursion};
    memcpy(header.root_signature, object->root_signature, sizeof header.root_signature);
    char *at = put(data, &header, sizeof header);
    at = put(at, object->exports, object->export_count * sizeof(rk_export));
    char *code_at = at + object->library_count * sizeof(rk_code_sizes);
    for (uint32_t i = 0; i < object->library_count; i++) {
        rk_code_sizes sizes;
        for (int form = 0; form < RK_STORED_FORMS; form++) {
            rk_buffer code = object->libraries[i].code[form];
            sizes.of[form] = (uint32_t)code.size;
            code_at = put(code_at, code.data, code.size);
        }
        at = put(at, &sizes, sizeof sizes);
    }
    put(code_at, object->fused.data, object->fused.size);
    header.checksum = rk_container_checksum(object->arena.ctx, data, header.size);
    put(data, &header, sizeof header);
}

static rk_status check_identity(const void *data, uint32_t size)
{
    const uint64_t producer[2] = {RK_PRODUCER_LOW, RK_PRODUCER_HIGH};
    rk_identity identity;
    if (memcmp(data, producer, RK_MIN(size, sizeof producer)) != 0)
        return RK_FAIL(RK_UNRECOGNIZED, "the data is not a raykiln pipeline");
    if (size < sizeof identity)
        return RK_FAIL(RK_TRUNCATED, "the pipeline ends at byte %u, inside its header", size);
    memcpy(&identity, data, sizeof identity);
    if (identity.data_type != RK_DATA_PIPELINE)
        return RK_FAIL(RK_UNRECOGNIZED, "the data is raykiln's, but not a pipeline");
    if (!identity.version || identity.version > RK_SHADER_INTERFACE_VERSION || identity.form ||
        identity.reserved)
        return RK_FAIL(RK_VERSION_MISMATCH,
                       "the pipeline has interface version %u.%u; this raykiln runs 1.0 to %d.0",
                       identity.version, identity.form, RK_SHADER_INTERFACE_VERSION);
    return RK_OK;
}

static bool header_is_sound(const rk_container_header *header)
{
    const uint32_t skips = RK_RAY_SKIP_TRIANGLES | RK_RAY_SKIP_PROCEDURAL;
    return code_start(header->export_count, header->library_count) <= header->size &&
           (header->processor || header->cuda_architecture) &&
           RK_MAX(header->stack_sizes[RK_ON_CPU], header->stack_sizes[RK_ON_CUDA]) <= RK_MAX_STACK_SIZE &&
           header->shader_config.max_attribute_size <= RK_MAX_ATTRIBUTE_SIZE &&
           header->pipeline_config.max_depth <= RK_MAX_TRACE_DEPTH &&
           !(header->pipeline_config.flags & ~skips) && !header->reserved &&
           !header->fused_size == !header->cuda_architecture &&
           header->fused_frame_size <= RK_MAX_STACK_SIZE &&
           !header->root_signature[RK_SIGNATURE_TEXT_SIZE - 1];
}

static rk_status read_header(rk_state_object *object, const void *data, uint32_t size,
                             rk_container_header *header)
{
    RK_TRY(check_identity(data, size));
    if (size < sizeof *header)
        return RK_FAIL(RK_TRUNCATED, "the pipeline ends at byte %u, inside its header", size);
    memcpy(header, data, sizeof *header);
    if (header->size > size)
        return RK_FAIL(RK_TRUNCATED, "the pipeline ends at byte %u of %u", size, header->size);
    if (header->size < sizeof *header ||
        header->checksum != rk_container_checksum(object->arena.ctx, data, header->size))
        return RK_FAIL(RK_CORRUPT, "the pipeline is damaged: its checksum does not match");
    rk_signature signature;
    if (!header_is_sound(header) || rk_parse_signature(object->arena.ctx, header->root_signature, true,
                                                       &signature, object->root_signature))
        return RK_FAIL(RK_CORRUPT, "the pipeline's header has a count, size or signature that cannot be");
    return RK_OK;
}

static bool export_is_sound(const rk_state_object *object, const rk_export *item)
{
    bool sound = !item->name[RK_MAX_EXPORT_NAME] && rk_is_export_name(item->name) && !item->reserved &&
                 item->kind <= RK_EXPORT_PROCEDURAL_GROUP &&
                 item->locals_size <= RK_MAX_RECORD_STRIDE - RK_IDENTIFIER_SIZE &&
                 rk_has_identifier(item) == (item->kind <= RK_EXPORT_CALLABLE || rk_is_hit_group(item));
    if (!rk_is_hit_group(item))
        return sound && item->library < object->library_count;
    for (uint32_t role = 0; role < RK_ROLES; role++) {
        uint32_t member = item->members[role];
        sound &= member == RK_NONE ||
                 (member < object->export_count && object->exports[member].kind == rk_stage_of_role(role));
    }
    return sound &&
           (item->kind == RK_EXPORT_PROCEDURAL_GROUP) == (item->members[RK_ROLE_INTERSECTION] != RK_NONE);
}

static rk_status read_exports(rk_state_object *object, const char *data)
{
    size_t start = sizeof(rk_container_header);
    object->exports = rk_arena_copy(&object->arena, data + start, object->export_count * sizeof(rk_export));
    RK_TAKEN(object->exports);
    for (uint32_t i = 0; i < object->export_count; i++)
        if (!export_is_sound(object, &object->exports[i]))
            return RK_FAIL(RK_CORRUPT, "the pipeline's export at byte %zu cannot be",
                           start + i * sizeof(rk_export));
    rk_status status = rk_index_exports(object);
    return status == RK_LINK_ERROR ? RK_CORRUPT : status;
}

static rk_status read_code(rk_state_object *object, const char *data, uint32_t size)
{
    uint64_t sizes_at = code_start(object->export_count, 0);
    uint64_t at = code_start(object->export_count, object->library_count);
    object->libraries = rk_arena_take(&object->arena, object->library_count * sizeof(rk_library));
    RK_TAKEN(object->libraries);
    for (uint32_t i = 0; i < object->library_count; i++) {
        rk_code_sizes sizes;
        memcpy(&sizes, data + sizes_at + i * sizeof sizes, sizeof sizes);
        for (int form = 0; form < RK_STORED_FORMS; form++) {
            if (sizes.of[form] > size - at || !sizes.of[form] != !rk_has_code(object, form))
                return RK_FAIL(RK_CORRUPT, "the code of the pipeline's library %u has a size that cannot be",
                               i);
            void *code = rk_arena_copy(&object->arena, data + at, sizes.of[form]);
            RK_TAKEN(code);
            object->libraries[i].code[form] = (rk_buffer){code, sizes.of[form]};
            at += sizes.of[form];
        }
    }
    if (at + object->fused.size != size)
        return RK_FAIL(RK_CORRUPT, "the pipeline's code does not fill it");
    RK_TAKEN(object->fused.data = rk_arena_copy(&object->arena, data + at, object->fused.size));
    return RK_OK;
}

rk_status rk_read_container(rk_state_object *object, const void *data, uint32_t size)
{
    rk_container_header header;
    RK_TRY(read_header(object, data, size, &header));
    object->deserialized = true;
    object->interface_version = header.identity.version;
    object->processor = header.processor;
    object->cuda_architecture = header.cuda_architecture;
    object->export_count = header.export_count;
    object->library_count = header.library_count;
    object->shader_config = header.shader_config;
    object->pipeline_config = header.pipeline_config;
    object->fused.size = header.fused_size;
    object->fused_recursion = header.fused_recursion;
    object->fused_version = header.fused_version;
    object->fused_frame_size = header.fused_frame_size;
    memcpy(object->stack_sizes, header.stack_sizes, sizeof object->stack_sizes);
    RK_TRY(read_exports(object, data));
    return read_code(object, data, header.size);
}
