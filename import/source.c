#include "import/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below this, a mapping costs more than a copy. */
enum { SMALLEST_MAPPED = 1 << 16 };

static rk_status system_error(void)
{
    return RK_FAIL(RK_IO_ERROR, "%s", strerror(errno));
}

static rk_status read_to_end(int descriptor, source *out)
{
    for (;;) {
        RK_TRY(list_reserve(&out->copy, SMALLEST_MAPPED / 4));
        list *copy = &out->copy;
        ssize_t got = read(descriptor, (char *)copy->data + copy->size, copy->capacity - copy->size);
        if (got == 0)
            break;
        if (got < 0)
            return system_error();
        copy->size += (size_t)got;
    }
    out->bytes = out->copy.data;
    out->size = out->copy.size;
    return RK_OK;
}

static rk_status map_or_read(int descriptor, source *out)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return system_error();
    if (!S_ISREG(facts.st_mode) || facts.st_size < SMALLEST_MAPPED)
        return read_to_end(descriptor, out);
    void *mapping = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED)
        return system_error();
    out->bytes = mapping;
    out->size = (size_t)facts.st_size;
    return RK_OK;
}

rk_status source_open(const char *path, source *out)
{
    *out = (source){0};
    if (strcmp(path, "-") == 0)
        return read_to_end(STDIN_FILENO, out);
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return system_error();
    rk_status status = map_or_read(descriptor, out);
    close(descriptor);
    return status;
}

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || length == 1);
}

rk_status source_open_beside(const char *model_path, const char *name, source *out)
{
    *out = (source){0};
    int folder_length = (int)(path_file_name(model_path) - model_path);
    char joined[PATH_MAX];
    char folder[PATH_MAX];
    char path[PATH_MAX];
    if (name[0] == '/')
        return RK_FAIL(RK_BAD_FORMAT, "it is an absolute path; only the model's folder is read");
    snprintf(joined, sizeof joined, "%.*s.", folder_length, model_path);
    if (!realpath(joined, folder))
        return system_error();
    if (snprintf(joined, sizeof joined, "%.*s%s", folder_length, model_path, name) >= (int)sizeof joined)
        return RK_FAIL(RK_LIMIT, "the path is too long");
    if (!realpath(joined, path))
        return system_error();
    if (!is_under(path, folder))
        return RK_FAIL(RK_BAD_FORMAT, "it lies outside the model's folder");
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return RK_FAIL(RK_IO_ERROR, "it is not a regular file");
    return source_open(path, out);
}

void source_close(source *file)
{
    if (file->bytes && !file->copy.data)
        munmap((void *)file->bytes, file->size);
    list_free(&file->copy);
    *file = (source){0};
}

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}
