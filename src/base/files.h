/* The file system, as files_posix.c and files_windows.c give it. Paths are UTF-8, and a failure sets errno.
 */
#ifndef RK_BASE_FILES_H
#define RK_BASE_FILES_H

#include "base/compiler.h"
#include "raykiln/status.h"

enum { RK_PATH_SIZE = 4096 };

typedef enum rk_file_kind { RK_FILE_REGULAR, RK_FILE_FOLDER, RK_FILE_PIPE, RK_FILE_DEVICE } rk_file_kind;

typedef struct rk_file_facts {
    rk_file_kind kind;
    uint64_t size;
    uint64_t volume, number; /* the same under each of a file's names */
    uint32_t permissions;
} rk_file_facts;

typedef enum rk_file_use {
    RK_FILE_READ,  /* never waits for a pipe's writer */
    RK_FILE_WRITE, /* one that exists */
    RK_FILE_CREATE /* one that does not */
} rk_file_use;

/* A descriptor that child processes do not inherit, or -1. */
int rk_open_descriptor(const char *path, rk_file_use use);
bool rk_describe_descriptor(int descriptor, rk_file_facts *out);
bool rk_describe_path(const char *path, rk_file_facts *out);
bool rk_may_write(const char *path);
void rk_set_permissions(int descriptor, uint32_t permissions);
bool rk_flush_to_disk(int descriptor);

/* Absolute, and with links followed. The file must exist. */
bool rk_resolve_path(const char *path, char out[RK_PATH_SIZE]);

/* Where a file would be made for a path that has none: at the end of its links. Windows refuses such a link.
 */
bool rk_resolve_new_path(const char *path, char out[RK_PATH_SIZE]);

/* Processes that have the old `target` open or mapped keep its bytes. */
bool rk_replace_file(const char *source, const char *target);
void rk_remove_file(const char *path);

/* For reading. NULL on failure. The mapping outlasts the descriptor. */
void *rk_map_descriptor(int descriptor, uint64_t size);
void rk_unmap_file(rk_buffer mapping);

/* Asks for the pages of part of a mapping at once, in place of a fault for every few. */
void rk_populate_pages(const void *start, uint64_t size);

/* Lets go of the whole pages in part of a mapping. They come back if they are read again. */
void rk_drop_pages(const void *start, uint64_t size);

#ifdef _WIN32
#define RK_SEPARATORS "/\\"
#else
#define RK_SEPARATORS "/"
#endif

RK_INLINE bool rk_is_separator(char c)
{
    return c && strchr(RK_SEPARATORS, c);
}

/* Whether a path of `length` bytes means the same in every folder. */
RK_INLINE bool rk_is_rooted(const char *path, size_t length)
{
#ifdef _WIN32
    if (length > 1 && path[1] == ':')
        return true;
#endif
    return length && rk_is_separator(path[0]);
}

/* With its last separator; 0 if the path has none. */
RK_INLINE int rk_folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length && !rk_is_separator(path[length - 1]))
        length--;
    return (int)length;
}

#endif
