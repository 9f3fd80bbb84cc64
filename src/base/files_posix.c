#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(RK_PATH_SIZE >= PATH_MAX, "realpath may write this much");

#ifdef MADV_POPULATE_READ
enum { POPULATE = MADV_POPULATE_READ };
#else
enum { POPULATE = MADV_WILLNEED };
#endif

int rk_open_descriptor(const char *path, rk_file_use use)
{
    static const int flags[] = {[RK_FILE_READ] = O_RDONLY | O_NONBLOCK,
                                [RK_FILE_WRITE] = O_WRONLY,
                                [RK_FILE_CREATE] = O_WRONLY | O_CREAT | O_EXCL};
    return open(path, flags[use] | O_CLOEXEC, 0666);
}

static bool describe(const struct stat *about, rk_file_facts *out)
{
    *out = (rk_file_facts){.kind = S_ISREG(about->st_mode)    ? RK_FILE_REGULAR
                                   : S_ISDIR(about->st_mode)  ? RK_FILE_FOLDER
                                   : S_ISFIFO(about->st_mode) ? RK_FILE_PIPE
                                                              : RK_FILE_DEVICE,
                           .size = (uint64_t)about->st_size,
                           .volume = about->st_dev,
                           .number = about->st_ino,
                           .permissions = about->st_mode & 0777};
    return true;
}

bool rk_describe_descriptor(int descriptor, rk_file_facts *out)
{
    struct stat about;
    return fstat(descriptor, &about) == 0 && describe(&about, out);
}

bool rk_describe_path(const char *path, rk_file_facts *out)
{
    struct stat about;
    return stat(path, &about) == 0 && describe(&about, out);
}

bool rk_may_write(const char *path)
{
    return access(path, W_OK) == 0;
}

void rk_set_permissions(int descriptor, uint32_t permissions)
{
    fchmod(descriptor, permissions);
}

bool rk_flush_to_disk(int descriptor)
{
    return fsync(descriptor) == 0;
}

bool rk_resolve_path(const char *path, char out[RK_PATH_SIZE])
{
    return realpath(path, out) != NULL;
}

bool rk_resolve_new_path(const char *path, char out[RK_PATH_SIZE])
{
    enum { MOST_LINKS = 40 };
    char link[RK_PATH_SIZE];
    snprintf(out, RK_PATH_SIZE, "%s", path);
    for (int count = 0; count <= MOST_LINKS; count++) {
        ssize_t length = readlink(out, link, sizeof link);
        if (length < 0)
            return errno == ENOENT || errno == EINVAL;
        size_t at = rk_is_rooted(link, (size_t)length) ? 0 : (size_t)rk_folder_length(out);
        if (at + (size_t)length >= RK_PATH_SIZE) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(out + at, link, (size_t)length);
        out[at + (size_t)length] = 0;
    }
    errno = ELOOP;
    return false;
}

bool rk_replace_file(const char *source, const char *target)
{
    return rename(source, target) == 0;
}

void rk_remove_file(const char *path)
{
    unlink(path);
}

void *rk_map_descriptor(int descriptor, uint64_t size)
{
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    return data == MAP_FAILED ? NULL : data;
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
