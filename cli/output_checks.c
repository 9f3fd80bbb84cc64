#include "cli/output_checks.h"

#include "cli/options.h"
#include "cli/output.h"
#include "import/table.h"
#include "pipeline/container.h"
#include "scene/directory.h"
#include "scene/file.h"

typedef struct {
    output_kind kind;
    size_t at;
    const char *bytes;
} signature;

/* How the files that we write start. */
static const signature signatures[] = {
    {OUTPUT_SCENE, 0, RK_SCENE_MAGIC},
    {OUTPUT_RESULTS, 0, "ray,t,u,v,"},
    {OUTPUT_RESULTS, 0, "ray,occluded"},
    {OUTPUT_RESULTS, 0, "point,distance,"},
    {OUTPUT_RESULTS, 10, "{'descr': [('ray', "},
    {OUTPUT_RESULTS, 10, "{'descr': [('point', "},
    {OUTPUT_PICTURE, 0, "\x89PNG"},
    {OUTPUT_MODEL, 20, "{\"asset\":{\"version\":\"2.0\",\"generator\":\"raykiln "}};

static bool has_bytes(rk_buffer file, size_t at, const char *bytes)
{
    return rk_fits(file.size, at, strlen(bytes), 1) &&
           memcmp((char *)file.data + at, bytes, strlen(bytes)) == 0;
}

static bool is_earlier_output(rk_buffer file, output_kind kind)
{
    for (size_t i = 0; i < RK_COUNT_OF(signatures); i++)
        if (signatures[i].kind == kind && has_bytes(file, signatures[i].at, signatures[i].bytes))
            return true;
    return false;
}

static bool is_pipeline(rk_buffer file)
{
    rk_identifier ours = rk_make_identifier(RK_DATA_PIPELINE, 0);
    return file.size >= sizeof ours && memcmp(file.data, &ours, offsetof(rk_identity, version)) == 0;
}

static bool is_table(const session *self, rk_buffer file, const table_layout *layout)
{
    table numbers;
    bool has_rows =
        table_from_memory(self->ctx, file.data, file.size, layout, &numbers) == RK_OK && numbers.row_count;
    table_close(&numbers);
    return has_rows;
}

/* What the file is, if it must be kept. An output's own ending shows intent, unless sources have it too. */
static const char *reason_to_keep(const session *self, const char *path, rk_buffer file, output_kind kind)
{
    if (is_earlier_output(file, kind))
        return NULL;
    switch (kind) {
    case OUTPUT_SCENE:
        return path_has_extension(path, ".rks") ? NULL : "is not a scene file";
    case OUTPUT_PICTURE:
        return path_has_extension(path, ".png") ? NULL : "is not a picture";
    case OUTPUT_PIPELINE:
        return path_has_extension(path, ".rkp") || is_pipeline(file) ? NULL : "is not a pipeline";
    case OUTPUT_MODEL:
        return path_has_extension(path, ".glb") && !has_bytes(file, 0, "glTF") ? NULL
                                                                               : "was not written by decode";
    default:
        if (!path_has_extension(path, ".csv") && !path_has_extension(path, ".npy"))
            return "does not hold results";
        return is_table(self, file, &ray_layout)     ? "holds rays"
               : is_table(self, file, &point_layout) ? "holds points"
                                                     : NULL;
    }
}

static rk_status check_content(const session *self, const char *path, output_kind kind)
{
    char target[RK_PATH_SIZE];
    rk_buffer file;
    RK_TRY(rk_map_file(path, &file));
    const char *reason = reason_to_keep(self, rk_resolve_path(path, target) ? target : path, file, kind);
    rk_unmap_file(file);
    if (reason)
        return RK_FAIL(RK_BAD_ARGUMENT,
                       "%s %s, and the output would replace it; give another name, or remove it first", path,
                       reason);
    return RK_OK;
}

static rk_status check_not_an_input(const char *path, const rk_file_facts *old, const char *const *inputs,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        rk_file_facts input;
        if (inputs[i] && rk_describe_path(inputs[i], &input) && input.volume == old->volume &&
            input.number == old->number)
            return RK_FAIL(RK_BAD_ARGUMENT, "the output %s is the input %s, and would replace it", path,
                           inputs[i]);
    }
    return RK_OK;
}

rk_status check_output(const session *self, const char *path, output_kind kind, const char *const *inputs,
                       size_t input_count)
{
    if (is_standard_output(path))
        return RK_OK;
    rk_file_facts old;
    bool exists = rk_describe_path(path, &old);
    if (exists && old.kind != RK_FILE_REGULAR && old.kind != RK_FILE_FOLDER)
        return RK_OK;
    if (exists)
        RK_TRY(check_not_an_input(path, &old, inputs, input_count));
    rk_output trial;
    RK_TRY(rk_output_begin(&trial, path));
    rk_output_abandon(&trial);
    return exists && old.size ? check_content(self, path, kind) : RK_OK;
}

void require_output(const session *self, const char *path, const char *extension)
{
    if (!path)
        usage_error(self, "%s needs an output, such as -o out%s", self->command->name, extension);
    if (strchr(path_file_name(path), '.') && !path_has_extension(path, extension))
        usage_error(self, "%s writes a %s file, so it will not write %s", self->command->name, extension,
                    path);
}
