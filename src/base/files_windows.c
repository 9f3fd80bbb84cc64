#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, PAGE = 4096 };

/* Two of these fit the stack that a call may use. */
enum { WIDE_PATH_SIZE = 2048 };

typedef struct {
    wchar_t text[WIDE_PATH_SIZE];
} wide_path;

static int errno_of(DWORD error)
{
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_INSUFFICIENT_BUFFER:
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_INVALID_NAME:
        return EINVAL;
    default:
        return EIO;
    }
}

/* Passes on the result of a Windows call, and its error as errno. */
static bool succeeded(bool result)
{
    if (!result)
        errno = errno_of(GetLastError());
    return result;
}

static bool widen(const char *path, wide_path *out)
{
    return succeeded(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, out->text, WIDE_PATH_SIZE));
}

/* NULL on failure. Others may rename or delete the file meanwhile, as they may on POSIX. */
static HANDLE open_handle(const char *path, DWORD access, DWORD creation, DWORD flags)
{
    wide_path wide;
    if (!widen(path, &wide))
        return NULL;
    HANDLE file = CreateFileW(wide.text, access, SHARE_ALL, NULL, creation, flags, NULL);
    return succeeded(file != INVALID_HANDLE_VALUE) ? file : NULL;
}

/* The flag lets a folder be opened too. */
static HANDLE open_existing(const char *path, DWORD access)
{
    return open_handle(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

static HANDLE handle_of(int descriptor)
{
    return (HANDLE)_get_osfhandle(descriptor);
}

int rk_open_descriptor(const char *path, rk_file_use use)
{
    HANDLE file = use == RK_FILE_CREATE
                      ? open_handle(path, GENERIC_WRITE, CREATE_NEW, FILE_ATTRIBUTE_NORMAL)
                      : open_existing(path, use == RK_FILE_READ ? GENERIC_READ : GENERIC_WRITE);
    if (!file)
        return -1;
    int descriptor = _open_osfhandle((intptr_t)file, _O_BINARY | _O_NOINHERIT);
    if (descriptor < 0)
        CloseHandle(file);
    return descriptor;
}

static bool describe(HANDLE file, rk_file_facts *out)
{
    DWORD type = GetFileType(file);
    *out = (rk_file_facts){.kind = type == FILE_TYPE_PIPE ? RK_FILE_PIPE : RK_FILE_DEVICE};
    if (type != FILE_TYPE_DISK)
        return true;
    BY_HANDLE_FILE_INFORMATION about;
    if (!succeeded(GetFileInformationByHandle(file, &about)))
        return false;
    out->kind = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? RK_FILE_FOLDER : RK_FILE_REGULAR;
    out->size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow;
    out->volume = about.dwVolumeSerialNumber;
    out->number = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow;
    return true;
}

bool rk_describe_descriptor(int descriptor, rk_file_facts *out)
{
    return describe(handle_of(descriptor), out);
}

bool rk_describe_path(const char *path, rk_file_facts *out)
{
    HANDLE file = open_existing(path, 0);
    if (!file)
        return false;
    bool described = describe(file, out);
    CloseHandle(file);
    return described;
}

bool rk_may_write(const char *path)
{
    wide_path wide;
    return widen(path, &wide) && _waccess(wide.text, W_OK) == 0;
}

/* A new file takes the permissions of its folder. */
void rk_set_permissions(int descriptor, uint32_t permissions)
{
    (void)descriptor;
    (void)permissions;
}

bool rk_flush_to_disk(int descriptor)
{
    return succeeded(FlushFileBuffers(handle_of(descriptor)));
}

bool rk_resolve_path(const char *path, char out[RK_PATH_SIZE])
{
    HANDLE file = open_existing(path, 0);
    if (!file)
        return false;
    wide_path wide;
    DWORD length = GetFinalPathNameByHandleW(file, wide.text, WIDE_PATH_SIZE, 0);
    if (length >= WIDE_PATH_SIZE)
        SetLastError(ERROR_INSUFFICIENT_BUFFER);
    bool resolved = succeeded(length && length < WIDE_PATH_SIZE &&
                              WideCharToMultiByte(CP_UTF8, 0, wide.text, -1, out, RK_PATH_SIZE, NULL, NULL));
    CloseHandle(file);
    return resolved;
}

bool rk_resolve_new_path(const char *path, char out[RK_PATH_SIZE])
{
    wide_path wide;
    if (!widen(path, &wide))
        return false;
    snprintf(out, RK_PATH_SIZE, "%s", path);
    DWORD attributes = GetFileAttributesW(wide.text);
    errno = ENOENT;
    return attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_REPARSE_POINT);
}

__attribute__((noinline)) static bool move(const char *source, const char *target)
{
    wide_path from, to;
    return widen(source, &from) && widen(target, &to) &&
           succeeded(MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

/* Windows will not replace a file that is in use, but lets it be renamed and marked for deletion. */
bool rk_replace_file(const char *source, const char *target)
{
    if (move(source, target))
        return true;
    rk_file_facts old;
    if (errno != EACCES || !rk_describe_path(target, &old))
        return false;
    char aside[RK_PATH_SIZE + 32];
    snprintf(aside, sizeof aside, "%s.%llx", source, (unsigned long long)old.number);
    if (!move(target, aside))
        return false;
    if (move(source, target)) {
        rk_remove_file(aside);
        return true;
    }
    int cause = errno;
    move(aside, target);
    errno = cause;
    return false;
}

/* Unlike DeleteFile, this takes a file that is mapped. */
void rk_remove_file(const char *path)
{
    HANDLE file = open_handle(path, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
    if (file)
        CloseHandle(file);
}

void *rk_map_descriptor(int descriptor, uint64_t size)
{
    HANDLE section = CreateFileMappingW(handle_of(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!succeeded(section != NULL))
        return NULL;
    void *data = MapViewOfFile(section, FILE_MAP_READ, 0, 0, size);
    succeeded(data != NULL);
    CloseHandle(section);
    return data;
}

void rk_unmap_file(rk_buffer mapping)
{
    if (mapping.data)
        UnmapViewOfFile(mapping.data);
}

void rk_populate_pages(const void *start, uint64_t size)
{
    PrefetchVirtualMemory(GetCurrentProcess(), 1, &(WIN32_MEMORY_RANGE_ENTRY){(void *)start, size}, 0);
}

/* Unlocking pages that are not locked takes them out of the working set. */
void rk_drop_pages(const void *start, uint64_t size)
{
    uint64_t first = rk_align_up((uintptr_t)start, PAGE),
             end = ((uintptr_t)start + size) & ~(uint64_t)(PAGE - 1);
    if (first < end)
        VirtualUnlock((void *)first, end - first);
}
