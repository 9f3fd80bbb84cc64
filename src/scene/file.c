#include "scene/file.h"

#include "base/system.h"

#include <errno.h>
#include <unistd.h>

enum { NAMES_TO_TRY = 1000 };

static rk_status system_error(const char *action, const char *path)
{
    return RK_FAIL(RK_IO_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

static rk_status open_regular_file(const char *path, int *descriptor, uint64_t *size)
{
    *descriptor = rk_open_descriptor(path, RK_FILE_READ);
    if (*descriptor < 0)
        return system_error("open", path);
    rk_file_facts about;
    if (!rk_describe_descriptor(*descriptor, &about) || about.kind != RK_FILE_REGULAR) {
        close(*descriptor);
        return RK_FAIL(RK_IO_ERROR, "cannot open %s: it is not a regular file", path);
    }
    *size = about.size;
    return RK_OK;
}

rk_status rk_map_file(const char *path, rk_buffer *out)
{
    int descriptor;
    uint64_t size;
    RK_TRY(open_regular_file(path, &descriptor, &size));
    void *data = size ? rk_map_descriptor(descriptor, size) : NULL;
    rk_status status = size && !data ? system_error("map", path) : RK_OK;
    close(descriptor);
    if (status == RK_OK)
        *out = (rk_buffer){data, size};
    return status;
}

/* Shortens the buffer if the file has shrunk. */
static rk_status read_all(int descriptor, const char *path, rk_buffer *buffer)
{
    for (uint64_t done = 0; done < buffer->size;) {
        ssize_t got = read(descriptor, (char *)buffer->data + done, RK_MIN(buffer->size - done, 1u << 30));
        if (got > 0)
            done += (uint64_t)got;
        else if (got == 0)
            buffer->size = done;
        else if (errno != EINTR)
            return system_error("read", path);
    }
    return RK_OK;
}

rk_status rk_read_file(rk_context *ctx, const char *path, uint64_t limit, rk_buffer *out)
{
    int descriptor;
    rk_buffer buffer;
    RK_TRY(open_regular_file(path, &descriptor, &buffer.size));
    buffer.size = RK_MIN(buffer.size, limit);
    buffer.data = rk_allocate(ctx, buffer.size);
    rk_status status = buffer.data ? read_all(descriptor, path, &buffer) : RK_OUT_OF_MEMORY;
    close(descriptor);
    if (status == RK_OK)
        *out = buffer;
    else
        rk_release(ctx, buffer.data);
    return status;
}

static FILE *open_stream(const char *path, rk_file_use use)
{
    int descriptor = rk_open_descriptor(path, use);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}

/* In the target's folder, since a rename cannot leave its file system. */
static FILE *create_temporary(rk_output *output)
{
    int folder_length = rk_folder_length(output->target);
    for (int attempt = 0; attempt < NAMES_TO_TRY; attempt++) {
        if (snprintf(output->temporary, RK_PATH_SIZE, "%.*s.raykiln-%u-%d.tmp", folder_length, output->target,
                     rk_process_id(), attempt) >= RK_PATH_SIZE) {
            errno = ENAMETOOLONG;
            return NULL;
        }
        FILE *stream = open_stream(output->temporary, RK_FILE_CREATE);
        if (stream || errno != EEXIST)
            return stream;
    }
    return NULL;
}

rk_status rk_output_begin(rk_output *output, const char *path)
{
    output->path = path;
    output->temporary[0] = 0;
    rk_file_facts old;
    bool exists = rk_describe_path(path, &old);
    if (exists && old.kind == RK_FILE_FOLDER)
        return RK_FAIL(RK_IO_ERROR, "cannot write %s: %s", path, strerror(EISDIR));
    if (!exists && errno != ENOENT)
        return system_error("write", path);
    if (exists && old.kind != RK_FILE_REGULAR) {
        output->stream = open_stream(path, RK_FILE_WRITE);
        return output->stream ? RK_OK : system_error("write", path);
    }
    if (exists ? !rk_may_write(path) || !rk_resolve_path(path, output->target)
               : !rk_resolve_new_path(path, output->target))
        return system_error("write", path);
    output->stream = create_temporary(output);
    if (!output->stream)
        return system_error("write", path);
    if (exists)
        rk_set_permissions(fileno(output->stream), old.permissions);
    return RK_OK;
}

rk_status rk_output_commit(rk_output *output)
{
    bool renames = output->temporary[0] != 0;
    bool written = fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (!renames || rk_flush_to_disk(fileno(output->stream)));
    if (written) {
        written =
            fclose(output->stream) == 0 && (!renames || rk_replace_file(output->temporary, output->target));
        output->stream = NULL;
    }
    if (written)
        return RK_OK;
    rk_status status = system_error("write", output->path);
    rk_output_abandon(output);
    return status;
}

void rk_output_abandon(rk_output *output)
{
    if (output->stream)
        fclose(output->stream);
    output->stream = NULL;
    if (output->temporary[0])
        rk_remove_file(output->temporary);
}

rk_status rk_write_file(const char *path, const void *data, uint64_t size)
{
    rk_output output;
    RK_TRY(rk_output_begin(&output, path));
    fwrite(data, 1, size, output.stream);
    return rk_output_commit(&output);
}
