#include "cli/json.h"
#include "cli/options.h"
#include "cli/pipeline.h"
#include "cli/terminal.h"

typedef struct {
    char text[2 * RK_IDENTIFIER_SIZE + 1]; /* empty for an export that has none */
} hexadecimal;

static hexadecimal identifier_of(const rk_export_info *item)
{
    static const uint8_t none[RK_IDENTIFIER_SIZE];
    hexadecimal digits = {""};
    for (size_t i = 0; i < RK_IDENTIFIER_SIZE && memcmp(item->identifier, none, sizeof none) != 0; i++)
        snprintf(digits.text + 2 * i, 3, "%02x", item->identifier[i]);
    return digits;
}

static json_t *export_to_json(const rk_export_info *item)
{
    hexadecimal digits = identifier_of(item);
    return json_pack("{ss ss ss? si}", "name", item->name, "kind", rk_export_kind_name(item->kind),
                     "identifier", *digits.text ? digits.text : NULL, "local_argument_bytes",
                     item->local_arguments_size);
}

static json_t *file_to_json(const pipeline_file *file)
{
    const rk_pipeline_info *info = &file->info;
    json_t *exports = json_array(), *cpu = json_null(), *cuda = json_null();
    for (uint32_t i = 0; i < info->export_count; i++)
        json_array_append_new(exports, export_to_json(&file->exports[i]));
    if (info->processor)
        cpu = json_pack("{ss sI si}", "processor", info->processor, "code_bytes",
                        (json_int_t)info->cpu_code_size, "stack_bytes", info->cpu_stack_size);
    if (info->cuda_architecture)
        cuda = json_pack("{sI sI si}", "architecture", (json_int_t)info->cuda_architecture, "code_bytes",
                         (json_int_t)info->cuda_code_size, "stack_bytes", info->cuda_stack_size);
    uint32_t payload = info->shader_config.max_payload_size;
    return json_pack("{sI si ss so si si si so so so}", "bytes", (json_int_t)file->bytes.size,
                     "interface_version", info->interface_version, "root_signature", info->root_signature,
                     "max_payload_bytes", payload == RK_NONE ? json_null() : json_integer(payload),
                     "max_attribute_bytes", info->shader_config.max_attribute_size, "max_depth",
                     info->pipeline_config.max_depth, "flags", info->pipeline_config.flags, "cpu", cpu,
                     "cuda", cuda, "exports", exports);
}

static void print_file(const pipeline_file *file)
{
    const rk_pipeline_info *info = &file->info;
    printf("%-19s%s\n", "size", in_bytes(file->bytes.size).text);
    printf("%-19s%u\n", "interface version", info->interface_version);
    if (info->processor)
        printf("%-19s%s for %s; a stack of %u bytes\n", "CPU code", in_bytes(info->cpu_code_size).text,
               info->processor, info->cpu_stack_size);
    if (info->cuda_architecture)
        printf("%-19s%s for sm_%u, with PTX; a stack of %u bytes\n", "GPU code",
               in_bytes(info->cuda_code_size).text, info->cuda_architecture, info->cuda_stack_size);
    printf("%-19s%s\n", "root signature", *info->root_signature ? info->root_signature : "none");
    if (info->shader_config.max_payload_size != RK_NONE)
        printf("%-19sup to %u bytes\n", "payloads", info->shader_config.max_payload_size);
    printf("%-19sup to %u bytes\n", "attributes", info->shader_config.max_attribute_size);
    printf("%-19s%u\n", "trace depth", info->pipeline_config.max_depth);
    if (info->pipeline_config.flags)
        printf("%-19s0x%x\n", "flags", info->pipeline_config.flags);
    printf("\n%-21s %6s  %-16s  %s\n", "kind", "locals", "identifier", "name");
    for (const rk_export_info *item = file->exports; item < file->exports + info->export_count; item++)
        printf("%-21s %6u  %-16.16s  %s\n", rk_export_kind_name(item->kind), item->local_arguments_size,
               identifier_of(item).text, item->name);
}

static rk_status run(session *self)
{
    bool json = false;
    RK_TRY(parse_options(self, (option_spec[]){{"json", NULL, "print JSON", as_switch, &json}, {0}}));
    pipeline_file file;
    rk_status status = open_pipeline_file(self, only_file(self), &file);
    if (status == RK_OK && json)
        status = print_json(file_to_json(&file));
    else if (status == RK_OK)
        print_file(&file);
    close_pipeline_file(self, &file);
    return status;
}

const command pipeline_info_command = {.name = "pipeline info",
                                       .arguments = "FILE.rkp [OPTIONS]",
                                       .summary = "Show a pipeline's exports, limits and targets",
                                       .details = "It never loads the code, so it is safe on any file.\n",
                                       .run = run};
