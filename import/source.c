#include "import/source.h"

#include "scene/file.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* Below this a mapping costs more than a copy, above all while other threads run. */
enum { SMALLEST_MAPPED = 1 << 16 };

static rk_status system_error(const char *path)
{
    return RK_FAIL(RK_IO_ERROR, "cannot read %.300s: %s", path, strerror(errno));
}

static rk_status read_to_end(FILE *stream, const char *path, source *out)
{
    list *copy = &out->copy;
    while (!feof(stream)) {
        RK_TRY(list_reserve(copy, SMALLEST_MAPPED));
        copy->size += fread(list_end(copy), 1, copy->capacity - copy->size, stream);
        if (ferror(stream))
            return system_error(path);
    }
    out->bytes = copy->data;
    out->size = copy->size;
    return RK_OK;
}

static rk_status map(const char *path, source *out)
{
    RK_TRY(rk_map_file(path, &out->mapping));
    out->bytes = out->mapping.data ? out->mapping.data : "";
    out->size = out->mapping.size;
    return RK_OK;
}

/* With no buffer of its own, a stream reads a small file in one call. */
static rk_status copy_file(const char *path, source *out)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return system_error(path);
    setvbuf(stream, NULL, _IONBF, 0);
    rk_status status = read_to_end(stream, path, out);
    fclose(stream);
    return status;
}

rk_status source_open(const char *path, source *out)
{
    *out = (source){0};
    if (strcmp(path, "-") == 0) {
        out->is_pipe = true;
        return read_to_end(stdin, source_name(path), out);
    }
    rk_file_facts about;
    if (!rk_describe_path(path, &about))
        return system_error(path);
    out->is_pipe = about.kind == RK_FILE_PIPE;
    bool is_small = about.kind == RK_FILE_REGULAR && about.size < SMALLEST_MAPPED;
    return out->is_pipe || is_small ? copy_file(path, out) : map(path, out);
}

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (rk_is_separator(path[length]) || rk_is_separator(folder[length - 1]));
}

rk_status source_open_beside(const char *model_path, const char *name, source *out)
{
    *out = (source){0};
    int folder_length = rk_folder_length(model_path);
    char joined[RK_PATH_SIZE];
    char folder[RK_PATH_SIZE];
    char path[RK_PATH_SIZE];
    if (rk_is_rooted(name, strlen(name)))
        return RK_FAIL(RK_BAD_FORMAT, "%.300s is an absolute path; only the model's folder is read", name);
    snprintf(joined, sizeof joined, "%.*s.", folder_length, model_path);
    if (!rk_resolve_path(joined, folder))
        return system_error(joined);
    if (snprintf(joined, sizeof joined, "%.*s%s", folder_length, model_path, name) >= (int)sizeof joined)
        return RK_FAIL(RK_LIMIT, "the path %.100s... is too long", name);
    if (!rk_resolve_path(joined, path))
        return system_error(name);
    if (!is_under(path, folder))
        return RK_FAIL(RK_BAD_FORMAT, "%.300s lies outside the model's folder", name);
    return map(path, out);
}

void source_close(source *file)
{
    rk_unmap_file(file->mapping);
    list_free(&file->copy);
    *file = (source){0};
}

const char *source_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

const char *path_file_name(const char *path)
{
    return path + rk_folder_length(path);
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}
