/* The compress and decompress commands. */
#include "cli/compress.h"

#include "cli/options.h"
#include "cli/output.h"
#include "cli/output_checks.h"
#include "cli/terminal.h"

static rk_status write_scene(FILE *stream, void *scene)
{
    const void *data;
    uint64_t size;
    RK_TRY(rk_scene_get_bytes(scene, &data, &size));
    fwrite(data, 1, size, stream);
    return RK_OK;
}

rk_status save_scene(rk_scene *scene, rk_compress_options options, const char *path, uint64_t *size)
{
    rk_scene_info info;
    rk_scene *converted = NULL;
    RK_TRY(rk_scene_get_info(scene, &info));
    if (options.form != RK_COMPRESS_NONE || info.form != RK_COMPRESS_NONE) {
        RK_TRY(rk_scene_convert(scene, &options, &converted));
        rk_scene_get_info(converted, &info);
    }
    *size = info.bytes;
    rk_status status = write_output(path, write_scene, converted ? converted : scene);
    rk_scene_close(converted);
    return status;
}

static rk_status convert_file(session *self, const char *output, rk_compress_options options)
{
    const char *path = only_file(self);
    require_output(self, output, ".rks");
    RK_TRY(check_output(self, output, OUTPUT_SCENE, &path, 1));
    rk_scene_info info;
    uint64_t size;
    RK_TRY(rk_scene_open(self->ctx, path, 0, &self->scene));
    RK_TRY(rk_scene_get_info(self->scene, &info));
    RK_TRY(save_scene(self->scene, options, output, &size));
    if (is_standard_output(output))
        return RK_OK;
    clear_progress();
    printf("%s: %s, from %s", output, in_bytes(size).text, in_bytes(info.bytes).text);
    if (info.triangles)
        printf(" (%.1f bytes a triangle)", (double)size / (double)info.triangles);
    putchar('\n');
    return RK_OK;
}

static rk_status run_compress(session *self)
{
    const char *output = NULL;
    uint32_t processor = 0, level = 0;
    const option_spec options[] = {
        {"output", "OUT.rks", "the scene file to write", as_path, &output},
        {"for", "cpu|gpu", "cpu (the default) is smaller; gpu is unpacked by a GPU too", as_choice,
         &processor},
        {"level", "N", "for cpu: from 1, the quickest to make, to 19, the smallest", as_count, &level},
        {0}};
    RK_TRY(parse_options(self, options));
    rk_compress_options chosen = {RK_COMPRESS_FOR_CPU + processor, level};
    if (level > RK_MAX_COMPRESS_LEVEL)
        usage_error(self, "--level goes up to %d, not %u", RK_MAX_COMPRESS_LEVEL, level);
    if (level && chosen.form == RK_COMPRESS_FOR_GPU)
        usage_error(self, "the form for GPUs has no levels");
    return convert_file(self, output, chosen);
}

static rk_status run_decompress(session *self)
{
    const char *output = NULL;
    const option_spec options[] = {{"output", "OUT.rks", "the scene file to write", as_path, &output}, {0}};
    RK_TRY(parse_options(self, options));
    return convert_file(self, output, (rk_compress_options){.form = RK_COMPRESS_NONE});
}

const command compress_command = {
    .name = "compress",
    .arguments = "FILE.rks -o OUT.rks [OPTIONS]",
    .summary = "Make a scene file about a third of the size, with no loss",
    .details = "Every command opens the result. It is unpacked into memory, where a plain file is mapped.\n",
    .run = run_compress};

const command decompress_command = {.name = "decompress",
                                    .arguments = "FILE.rks -o OUT.rks [OPTIONS]",
                                    .summary = "Turn a compressed scene file back into the plain one",
                                    .details = "The result is the file that was compressed, byte for byte.\n",
                                    .run = run_decompress};
