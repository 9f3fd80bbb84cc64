#include "support.h"

#include <stdarg.h>
#include <stdio.h>

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void must(rk_status status)
{
    if (status != RK_OK)
        die("%s: %s", rk_status_name(status), rk_last_error());
}

void *allocate(size_t count, size_t size)
{
    size_t bytes = rk_align_up(count * size + 1, RK_ALIGNMENT);
    void *memory = aligned_alloc(RK_ALIGNMENT, bytes);
    if (!memory)
        die("out of memory for %zu bytes", bytes);
    return memset(memory, 0, bytes);
}

rk_context *new_context(uint32_t threads, rk_isa isa)
{
    rk_context *ctx;
    must(rk_context_create(&(rk_context_desc){.threads = threads, .isa = isa}, &ctx));
    return ctx;
}

double random_fraction(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u; /* Knuth's MMIX generator */
    return (double)(*state >> 11) * 0x1p-53;
}
