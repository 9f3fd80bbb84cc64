/* Reads any bytes as a serialized pipeline, with the checksum mended, and as a root signature. It only
 * inspects: no code is ever loaded from them. */
#include "pipeline/container.h"
#include "seeding.h"

static rk_context *ctx;

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    static const char signature[] = "pointer, constants(3), pointer";
    static const char source[] = "#include <raykiln/shader.h>\n"
                                 "RK_RAY_GENERATION(begin, rk_none, rk_none) {}\n"
                                 "RK_MISS(escape, rk_none, rk_none, int) { *payload = 1; }\n";
    const rk_subobject parts[] = {{.type = RK_SUBOBJECT_LIBRARY, .library = {"seed.c", source}},
                                  {.type = RK_SUBOBJECT_GLOBAL_ROOT_SIGNATURE, .root_signature = signature}};
    rk_state_object *pipeline;
    uint32_t size;
    CHECK_OK(rk_context_create(&(rk_context_desc){.threads = 1}, &ctx));
    CHECK_OK(rk_state_object_create(ctx, &(rk_state_object_desc){.subobjects = parts, .subobject_count = 2},
                                    &pipeline));
    CHECK_OK(rk_state_object_serialize(pipeline, NULL, 0, &size));
    void *bytes = junk_memory(size);
    CHECK_OK(rk_state_object_serialize(pipeline, bytes, size, &size));
    add_seed(bytes, size);
    add_seed(signature, sizeof signature);
    free(bytes);
    rk_state_object_destroy(pipeline);
    return 0;
}

static void inspect(rk_buffer data)
{
    rk_container_header *header = data.data;
    if (data.size >= sizeof *header && header->size >= sizeof *header && header->size <= data.size)
        header->checksum = rk_container_checksum(ctx, header, header->size);
    rk_pipeline_info info;
    rk_export_info exports[4];
    if (rk_state_object_inspect(ctx, header, (uint32_t)data.size, &info, exports, RK_COUNT_OF(exports)) !=
        RK_OK)
        return;
    CHECK(memchr(info.root_signature, 0, sizeof info.root_signature));
    for (size_t i = 0; i < RK_MIN(info.export_count, RK_COUNT_OF(exports)); i++)
        CHECK(memchr(exports[i].name, 0, sizeof exports[i].name) && rk_export_kind_name(exports[i].kind)[0]);
}

/* The tidy spelling must mean the same. */
static void parse(const char *text)
{
    rk_signature first, second;
    char tidy[RK_SIGNATURE_TEXT_SIZE];
    if (rk_parse_signature(ctx, text, true, &first, tidy) != RK_OK)
        return;
    CHECK_OK(rk_parse_signature(ctx, tidy, true, &second, NULL));
    CHECK(first.hash == second.hash && first.size == second.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    rk_buffer data = exact_copy(bytes, size);
    if (memchr(data.data, 0, size))
        parse(data.data);
    inspect(data);
    free(data.data);
    return 0;
}
