#include "cli/pipeline.h"

#include "cli/options.h"
#include "import/place.h"
#include "scene/file.h"

rk_status open_pipeline_file(const session *self, const char *path, pipeline_file *out)
{
    *out = (pipeline_file){0};
    RK_TRY(rk_read_file(self->ctx, path, UINT32_MAX, &out->bytes));
    uint32_t size = (uint32_t)out->bytes.size;
    TRY_AT(rk_state_object_inspect(self->ctx, out->bytes.data, size, &out->info, NULL, 0), "%s", path);
    out->exports = rk_allocate(self->ctx, out->info.export_count * sizeof *out->exports);
    if (!out->exports)
        return RK_OUT_OF_MEMORY;
    return rk_state_object_inspect(self->ctx, out->bytes.data, size, &out->info, out->exports,
                                   out->info.export_count);
}

void close_pipeline_file(const session *self, pipeline_file *file)
{
    rk_release(self->ctx, file->bytes.data);
    rk_release(self->ctx, file->exports);
}

static rk_status run(session *self)
{
    static const command *const actions[] = {&pipeline_compile_command, &pipeline_info_command,
                                             &pipeline_run_command};
    for (size_t i = 0; i < RK_COUNT_OF(actions) && self->argc > 1; i++) {
        if (strcmp(self->argv[1], strchr(actions[i]->name, ' ') + 1) != 0)
            continue;
        self->command = actions[i];
        self->argc--;
        self->argv++;
        return self->command->run(self);
    }
    if (self->argc > 1 && self->argv[1][0] == '-')
        RK_TRY(parse_options(self, (option_spec[]){{0}}));
    usage_error(self, "pipeline needs compile, info or run");
}

const command pipeline_command = {
    .name = "pipeline",
    .arguments = "compile|info|run ...",
    .summary = "Compile, describe or run ray-tracing shaders",
    .details = "  raykiln pipeline compile SHADERS.c... -o OUT.rkp\n"
               "  raykiln pipeline info FILE.rkp\n"
               "  raykiln pipeline run FILE.rkp --scene SCENE -o OUT.png\n\n"
               "Each has its own --help. A pipeline file is a program: run only one that you trust.\n",
    .run = run};
