/* What the tests use of POSIX, and on Windows something like it. */
#ifndef TESTS_SUPPORT_POSIX_H
#define TESTS_SUPPORT_POSIX_H

#include <stdlib.h>
#include <unistd.h>

#ifdef _WIN32
#include <malloc.h>

/* Windows's free cannot take aligned memory, so all memory is of that kind. */
#define malloc(size) _aligned_malloc(size, 16)
#define calloc(count, size) memset(malloc((size_t)(count) * (size)), 0, (size_t)(count) * (size))
#define realloc(memory, size) _aligned_realloc(memory, size, 16)
#define free _aligned_free
#define posix_memalign(out, alignment, size) (!(*(out) = _aligned_malloc(size, alignment)))
#define mkdtemp(pattern) (mktemp(pattern) && mkdir(pattern) == 0)

/* Only for anonymous memory. windows.h would define names that the tests use. */
void *VirtualAlloc(void *address, size_t size, unsigned long kind, unsigned long protection);
int VirtualProtect(void *address, size_t size, unsigned long protection, unsigned long *before);
int VirtualFree(void *address, size_t size, unsigned long kind);
enum { PROT_READ = 2, READ_AND_WRITE = 4, RESERVE_AND_COMMIT = 0x3000, RELEASE = 0x8000 };
#define MAP_FAILED NULL
#define mmap(address, size, ...) VirtualAlloc(address, size, RESERVE_AND_COMMIT, READ_AND_WRITE)
#define mprotect(address, size, protection) (!VirtualProtect(address, size, protection, &(unsigned long){0}))
#define munmap(address, size) VirtualFree(address, 0, RELEASE)
#else
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#endif

#endif
