#include "support/check.h"

#include "base/isa.h"

#include <stdio.h>
#include <string.h>

void fail_at(const char *file, int line, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_error("%s\n", text);
    _fail(file, line);
    abort();
}

void check_status(rk_status got, rk_status expected, const char *words, const char *file, int line)
{
    const char *message = got == RK_OK ? "" : rk_last_error();
    if (got != expected || !strstr(message, words))
        fail_at(file, line, "got %s \"%s\"; expected %s \"%s\"", rk_status_name(got), message,
                rk_status_name(expected), words);
}

rk_isa next_isa(rk_isa isa)
{
    while (isa++ < RK_ISA_NEON)
        if (rk_has_isa(isa))
            return isa;
    return RK_ISA_BEST;
}

void *junk_memory(size_t size)
{
    void *memory = NULL;
    CHECK(posix_memalign(&memory, RK_ALIGNMENT, size ? size : 1) == 0);
    return memset(memory, 0xA5, size);
}

uint32_t random_bits(random_source *source)
{
    source->state = source->state * 6364136223846793005u + 1442695040888963407u;
    uint64_t mixed = (source->state ^ source->state >> 32) * 0x9E3779B97F4A7C15u;
    return (uint32_t)(mixed >> 32);
}

uint32_t random_below(random_source *source, uint32_t limit)
{
    return (uint32_t)((uint64_t)random_bits(source) * limit >> 32);
}

float random_between(random_source *source, float low, float high)
{
    return low + (high - low) * ((float)(random_bits(source) >> 8) * 0x1p-24f);
}
