#include "base/files.h"
#include "cli/compress.h"
#include "cli/json.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/output_checks.h"
#include "cli/terminal.h"
#include "import/import.h"
#include "import/place.h"
#include "import/source.h"
#include "import/text.h"

#include <stdlib.h>

enum { QUALITY_FAST, QUALITY_DEFAULT, QUALITY_BEST };

typedef struct {
    const char *output, *list_file, *reuse;
    uint32_t quality, form;
    bool updatable, minimize_memory, json;
    list paths; /* of strings from malloc */
} bake;

static rk_status add_path(bake *job, word folder, word name)
{
    char *path = malloc(folder.length + name.length + 1);
    if (!path)
        return RK_FAIL(RK_OUT_OF_MEMORY, "out of memory for the paths");
    memcpy(path, folder.at, folder.length);
    memcpy(path + folder.length, name.at, name.length);
    path[folder.length + name.length] = 0;
    rk_status status = list_append(&job->paths, &path, sizeof path);
    if (status != RK_OK)
        free(path);
    return status;
}

/* Paths start from the list's folder, so that a list works from anywhere. A pipe has no folder. */
static rk_status add_listed_paths(bake *job, const source *file)
{
    text in;
    TRY_AT(text_open(file->bytes, file->size, &in), "%s", job->list_file);
    in.has_comments = true;
    word folder = {job->list_file,
                   file->is_pipe ? 0 : (size_t)(path_file_name(job->list_file) - job->list_file)};
    while (text_has_more(&in)) {
        word name = text_rest_of_line(&in);
        if (name.length > 2 && name.at[0] == '"' && name.at[name.length - 1] == '"')
            name = (word){name.at + 1, name.length - 2};
        RK_TRY(add_path(job, rk_is_rooted(name.at, name.length) ? (word){"", 0} : folder, name));
    }
    return RK_OK;
}

static rk_status gather_paths(const session *self, bake *job)
{
    for (int i = 0; i < self->argc; i++)
        RK_TRY(add_path(job, (word){"", 0}, (word){self->argv[i], strlen(self->argv[i])}));
    if (!job->list_file)
        return RK_OK;
    source file;
    rk_status status = source_open(job->list_file, &file);
    if (status == RK_OK)
        status = add_listed_paths(job, &file);
    source_close(&file);
    if (status == RK_OK && !job->paths.size)
        return RK_FAIL(RK_BAD_ARGUMENT, "%s lists no files", job->list_file);
    return status;
}

/* Reuse changes only the time, so a bake goes on without it. */
static rk_status build(session *self, const bake *job, double *build_seconds)
{
    static const uint32_t quality_flags[] = {RK_BUILD_PREFER_FAST_BUILD, 0, RK_BUILD_PREFER_FAST_TRACE};
    rk_scene *old = NULL;
    if (job->reuse && rk_scene_open(self->ctx, job->reuse, RK_OPEN_DIRECTORY, &old) != RK_OK)
        print_message("warning: nothing is reused: %s", rk_last_error());
    rk_scene_desc settings = {.build_flags = quality_flags[job->quality] |
                                             (job->updatable ? RK_BUILD_ALLOW_UPDATE : 0) |
                                             (job->minimize_memory ? RK_BUILD_MINIMIZE_MEMORY : 0),
                              .reuse = old};
    rk_status status =
        build_scene(self, job->paths.data, LIST_COUNT(job->paths, char *), settings, build_seconds);
    rk_scene_close(old);
    return status;
}

static rk_status report(const session *self, const bake *job, uint64_t size, double build_seconds)
{
    rk_scene_info info;
    RK_TRY(rk_scene_get_info(self->scene, &info));
    if (job->json)
        return print_json(json_pack(
            "{sI sI si si si sI sf}", "triangles", (json_int_t)info.triangles, "instanced_triangles",
            (json_int_t)info.instanced_triangles, "instances", info.instance_count, "meshes", info.mesh_count,
            "reused_meshes", info.reused_count, "bytes", (json_int_t)size, "build_seconds", build_seconds));
    printf("%s: %s triangle%s, %s instance%s, %s (%.1f bytes a triangle), built in %.3f s", job->output,
           with_commas(info.triangles).text, plural(info.triangles), with_commas(info.instance_count).text,
           plural(info.instance_count), in_bytes(size).text, (double)size / (double)info.triangles,
           build_seconds);
    if (job->reuse)
        printf("; meshes reused: %s of %s", with_commas(info.reused_count).text,
               with_commas(info.mesh_count).text);
    putchar('\n');
    return RK_OK;
}

static rk_status bake_and_save(session *self, bake *job)
{
    double build_seconds;
    RK_TRY(gather_paths(self, job));
    RK_TRY(check_output(self, job->output, OUTPUT_SCENE, job->paths.data, LIST_COUNT(job->paths, char *)));
    RK_TRY(check_output(self, job->output, OUTPUT_SCENE, &job->list_file, 1));
    if (import_knows_extension(job->output))
        return RK_FAIL(RK_BAD_ARGUMENT, "the output %s is named as a mesh file; give it the ending .rks",
                       job->output);
    RK_TRY(build(self, job, &build_seconds));
    uint64_t size;
    RK_TRY(save_scene(self->scene, (rk_compress_options){.form = job->form}, job->output, &size));
    return is_standard_output(job->output) ? RK_OK : report(self, job, size, build_seconds);
}

static rk_status run(session *self)
{
    bake job = {.quality = QUALITY_DEFAULT};
    const option_spec options[] = {
        {"output", "OUT.rks", "the scene file to write", as_path, &job.output},
        {"quality", "fast|default|best", "best traces fastest, and takes longest to bake", as_choice,
         &job.quality},
        {"compress", "none|cpu|gpu", "make the file about a third of the size; see 'compress'", as_choice,
         &job.form},
        {"minimize-memory", NULL, "leave out the boxes that only GPUs use", as_switch, &job.minimize_memory},
        {"updatable", NULL, "let a program move the vertices and instances later", as_switch, &job.updatable},
        {"list", "FILE", "also bake the files that FILE names, one a line", as_path, &job.list_file},
        {"reuse", "OLD.rks", "copy unchanged meshes from an earlier bake, which may be OUT.rks", as_path,
         &job.reuse},
        {"json", NULL, "print the summary as JSON", as_switch, &job.json},
        {0}};
    RK_TRY(parse_options(self, options));
    if (!self->argc && !job.list_file)
        usage_error(self, "bake needs a mesh file");
    if (!job.output)
        usage_error(self, "bake needs an output, such as -o scene.rks");
    if (job.json && is_standard_output(job.output))
        usage_error(self, "the scene and the JSON cannot both go to standard output");
    rk_status status = bake_and_save(self, &job);
    for (size_t i = 0; i < LIST_COUNT(job.paths, char *); i++)
        free(((char **)job.paths.data)[i]);
    list_free(&job.paths);
    return status;
}

const command bake_command = {
    .name = "bake",
    .arguments = "MESH... -o OUT.rks [OPTIONS]",
    .summary = "Build mesh files into one scene file",
    .details = "Reads OBJ, PLY, STL, OFF, glTF and GLB; and with assimp, FBX, Collada, 3DS, 3MF and AMF.\n"
               "Instances are numbered through the files in order.\n",
    .run = run};
