#include "base/files.h"
#include "cli/options.h"
#include "cli/terminal.h"

static rk_status run(session *self)
{
    RK_TRY(parse_options(self, (const option_spec[]){{0}}));
    const char *path = only_file(self);
    rk_scene_info info;
    RK_TRY(rk_scene_open(self->ctx, path, 0, &self->scene));
    RK_TRY(rk_scene_get_info(self->scene, &info));
    rk_file_facts file;
    if (rk_describe_path(path, &file) && file.size > info.bytes)
        return RK_FAIL(RK_CORRUPT, "%s: the scene is sound, but it ends at byte %s of a file of %s bytes",
                       path, with_commas(info.bytes).text, with_commas(file.size).text);
    clear_progress();
    printf("%s: ok (%s triangle%s, %s instance%s, %s)\n", path, with_commas(info.triangles).text,
           plural(info.triangles), with_commas(info.instance_count).text, plural(info.instance_count),
           in_bytes(info.bytes).text);
    return RK_OK;
}

const command verify_command = {.name = "verify",
                                .arguments = "FILE.rks [OPTIONS]",
                                .summary = "Check that a scene file is whole and safe to trace",
                                .details = "Checks every checksum, offset, id and tree. A fault is named "
                                           "with its place, and the exit status is 1.\n",
                                .run = run};
