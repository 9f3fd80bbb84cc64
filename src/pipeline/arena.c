#include "pipeline/arena.h"

#include "scene/file.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct rk_arena_block {
    struct rk_arena_block *next;
    _Alignas(64) char bytes[];
} rk_arena_block;

void *rk_arena_take(rk_arena *arena, uint64_t size)
{
    rk_arena_block *block = rk_allocate(arena->ctx, sizeof *block + size + 1);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return memset(block->bytes, 0, size + 1);
}

void *rk_arena_copy(rk_arena *arena, const void *data, uint64_t size)
{
    void *copy = rk_arena_take(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *rk_arena_text(rk_arena *arena, const char *text)
{
    return rk_arena_copy(arena, text, strlen(text));
}

char *rk_arena_format(rk_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = rk_arena_take(arena, length);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}

rk_status rk_arena_read_file(rk_arena *arena, const char *path, uint64_t limit, rk_buffer *out)
{
    rk_buffer file;
    RK_TRY(rk_read_file(arena->ctx, path, limit, &file));
    *out = (rk_buffer){rk_arena_copy(arena, file.data, file.size), file.size};
    rk_release(arena->ctx, file.data);
    return out->data ? RK_OK : RK_OUT_OF_MEMORY;
}

/* An array is full when its count is a power of two. */
void *rk_arena_append(rk_arena *arena, void *items, uint32_t *count, size_t item_size)
{
    char *array;
    memcpy((void *)&array, items, sizeof array);
    if (!(*count & (*count - 1))) {
        char *larger = rk_arena_take(arena, RK_MAX(2 * (uint64_t)*count, 1) * item_size);
        if (!larger)
            return NULL;
        array = *count ? memcpy(larger, array, *count * item_size) : larger;
        memcpy(items, (void *)&array, sizeof array);
    }
    return array + (*count)++ * item_size;
}

void rk_arena_release(rk_arena *arena)
{
    for (rk_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        rk_release(arena->ctx, block);
    }
    arena->blocks = NULL;
}
