#include "cli/options.h"
#include "cli/output.h"
#include "cli/output_checks.h"
#include "cli/pipeline.h"
#include "cli/terminal.h"

enum { MAX_REPEATS = 256 };

/* The values of an option that may be repeated, then NULL. */
typedef struct {
    const char *values[MAX_REPEATS + 1];
    uint32_t count;
} repeated;

static const char *as_repeated(const option_spec *spec, const char *value)
{
    repeated *list = spec->target;
    if (!*value || list->count == MAX_REPEATS)
        return "a value that is not empty, at most 256 times";
    list->values[list->count++] = value;
    return NULL;
}

static void print_compiler_messages(void *user, const char *messages)
{
    (void)user;
    fputs(messages, stderr);
}

static rk_status write_bytes(FILE *stream, void *argument)
{
    const rk_buffer *bytes = argument;
    fwrite(bytes->data, 1, bytes->size, stream);
    return RK_OK;
}

static rk_status save(const session *self, const rk_state_object *pipeline, const char *output)
{
    uint32_t size;
    RK_TRY(rk_state_object_serialize(pipeline, NULL, 0, &size));
    rk_buffer bytes = {rk_allocate(self->ctx, size), size};
    rk_status status =
        bytes.data ? rk_state_object_serialize(pipeline, bytes.data, size, &size) : RK_OUT_OF_MEMORY;
    rk_pipeline_info info;
    if (status == RK_OK)
        status = rk_state_object_inspect(self->ctx, bytes.data, size, &info, NULL, 0);
    if (status == RK_OK && !info.export_count)
        status = RK_FAIL(RK_LINK_ERROR, "the source declares no shader; see raykiln/shader.h");
    if (status == RK_OK)
        status = write_output(output, write_bytes, &bytes);
    if (status == RK_OK && !is_standard_output(output))
        printf("%s: %u export%s, %s\n", output, info.export_count, plural(info.export_count),
               in_bytes(size).text);
    rk_release(self->ctx, bytes.data);
    return status;
}

static rk_status compile(const session *self, rk_compile_options options, const char *output)
{
    rk_subobject *libraries = rk_allocate(self->ctx, self->argc * sizeof *libraries);
    if (!libraries)
        return RK_OUT_OF_MEMORY;
    for (int i = 0; i < self->argc; i++)
        libraries[i] = (rk_subobject){.type = RK_SUBOBJECT_LIBRARY, .library.path = self->argv[i]};
    rk_state_object_desc desc = {.subobjects = libraries, .subobject_count = self->argc, .compile = options};
    rk_state_object *pipeline;
    hold_signals();
    rk_status status = rk_state_object_create(self->ctx, &desc, &pipeline);
    release_signals();
    if (status == RK_OK)
        status = save(self, pipeline, output);
    rk_state_object_destroy(pipeline);
    rk_release(self->ctx, libraries);
    return status;
}

static rk_status run(session *self)
{
    const char *output = NULL;
    uint32_t device = 0;
    repeated defines = {0}, includes = {0};
    rk_compile_options options = {
        .defines = defines.values, .include_directories = includes.values, .log = print_compiler_messages};
    const option_spec specs[] = {
        {"output", "OUT.rkp", "the pipeline to write", as_path, &output},
        {"device", "cpu|cuda|both", "what to compile for (default: cpu); needs no GPU", as_choice, &device},
        {"gpu-architecture", "N", "the GPUs that load it fastest, such as 89 (default: 90)", as_count,
         &options.cuda_architecture},
        {"define", "NAME[=VALUE]", "a macro; may be repeated", as_repeated, &defines},
        {"include", "FOLDER", "where else to find headers; may be repeated", as_repeated, &includes},
        {"compiler", "PROGRAM", "GCC or Clang (default: cc)", as_path, &options.compiler},
        {"nvrtc", "LIBRARY", "NVIDIA's compiler (default: libnvrtc.so.13)", as_path, &options.nvrtc},
        {0}};
    RK_TRY(parse_options(self, specs));
    if (!self->argc)
        usage_error(self, "pipeline compile needs a file of shaders");
    if (options.cuda_architecture && !device)
        usage_error(self, "--gpu-architecture needs --device cuda or both");
    RK_TRY(check_output(self, output, OUTPUT_PIPELINE, (const char *const *)self->argv, self->argc));
    require_output(self, output, ".rkp");
    options.targets = device + 1;
    return compile(self, options, output);
}

const command pipeline_compile_command = {
    .name = "pipeline compile",
    .arguments = "SHADERS.c... -o OUT.rkp [OPTIONS]",
    .summary = "Compile shaders into a pipeline that loads without source or compiler",
    .details = "The files declare their own hit groups, root signatures and configs.\n",
    .run = run};
