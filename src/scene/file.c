#include "scene/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(RK_PATH_SIZE >= PATH_MAX, "realpath fills rk_output.target");

#ifdef MADV_POPULATE_READ
enum { POPULATE = MADV_POPULATE_READ };
#else
enum { POPULATE = MADV_WILLNEED };
#endif

enum { NAMES_TO_TRY = 1000 };

static rk_status system_error(const char *action, const char *path)
{
    return RK_FAIL(RK_IO_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

static rk_status open_regular_file(const char *path, int *descriptor, uint64_t *size)
{
    /* Opening a pipe would otherwise wait for a writer. */
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return system_error("open", path);
    struct stat about;
    if (fstat(*descriptor, &about) != 0 || !S_ISREG(about.st_mode)) {
        close(*descriptor);
        return RK_FAIL(RK_IO_ERROR, "cannot open %s: it is not a regular file", path);
    }
    *size = (uint64_t)about.st_size;
    return RK_OK;
}

rk_status rk_map_file(const char *path, rk_buffer *out)
{
    int descriptor;
    uint64_t size;
    RK_TRY(open_regular_file(path, &descriptor, &size));
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0) : NULL;
    rk_status status = data == MAP_FAILED ? system_error("map", path) : RK_OK;
    close(descriptor);
    if (status == RK_OK)
        *out = (rk_buffer){data, size};
    return status;
}

void rk_unmap_file(rk_buffer mapping)
{
    if (mapping.data)
        munmap(mapping.data, mapping.size);
}

void rk_populate_pages(const void *start, uint64_t size)
{
    uint64_t into_page = (uintptr_t)start % (uint64_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - into_page, size + into_page, POPULATE);
}

void rk_drop_pages(const void *start, uint64_t size)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t first = rk_align_up((uintptr_t)start, page), end = ((uintptr_t)start + size) & ~(page - 1);
    if (first < end)
        madvise((void *)first, end - first, MADV_DONTNEED);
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

/* In the target's folder, since a rename cannot leave its file system. */
static FILE *create_temporary(rk_output *output)
{
    const char *slash = strrchr(output->target, '/');
    int folder_length = slash ? (int)(slash + 1 - output->target) : 0;
    for (int attempt = 0; attempt < NAMES_TO_TRY; attempt++) {
        if (snprintf(output->temporary, RK_PATH_SIZE, "%.*s.raykiln-%ld-%d.tmp", folder_length,
                     output->target, (long)getpid(), attempt) >= RK_PATH_SIZE) {
            errno = ENAMETOOLONG;
            return NULL;
        }
        FILE *stream = fopen(output->temporary, "wbxe");
        if (stream || errno != EEXIST)
            return stream;
    }
    return NULL;
}

rk_status rk_output_begin(rk_output *output, const char *path)
{
    output->path = path;
    output->temporary[0] = 0;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return system_error("write", path);
    if (exists && !S_ISREG(old.st_mode)) {
        output->stream = fopen(path, "wbe");
        return output->stream ? RK_OK : system_error("write", path);
    }
    if (!exists)
        snprintf(output->target, RK_PATH_SIZE, "%s", path);
    else if (access(path, W_OK) != 0 || !realpath(path, output->target))
        return system_error("write", path);
    output->stream = create_temporary(output);
    if (!output->stream)
        return system_error("write", path);
    if (exists)
        fchmod(fileno(output->stream), old.st_mode & 0777);
    return RK_OK;
}

rk_status rk_output_commit(rk_output *output)
{
    bool renames = output->temporary[0] != 0;
    bool written = fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (!renames || fsync(fileno(output->stream)) == 0);
    if (written) {
        written = fclose(output->stream) == 0 && (!renames || rename(output->temporary, output->target) == 0);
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
        remove(output->temporary);
}

rk_status rk_write_file(const char *path, const void *data, uint64_t size)
{
    rk_output output;
    RK_TRY(rk_output_begin(&output, path));
    fwrite(data, 1, size, output.stream);
    return rk_output_commit(&output);
}
