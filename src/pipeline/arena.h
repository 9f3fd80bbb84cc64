/* Memory that is taken piece by piece and released all at once. */
#ifndef RK_PIPELINE_ARENA_H
#define RK_PIPELINE_ARENA_H

#include "base/context.h"

typedef struct rk_arena {
    rk_context *ctx;
    struct rk_arena_block *blocks;
} rk_arena;

/* Zeroed, aligned to 64, and followed by a zero byte. NULL as from rk_allocate. */
void *rk_arena_take(rk_arena *arena, uint64_t size);
void *rk_arena_copy(rk_arena *arena, const void *data, uint64_t size);
char *rk_arena_text(rk_arena *arena, const char *text);
RK_PRINTF(2, 3) char *rk_arena_format(rk_arena *arena, const char *format, ...);

/* Up to `limit` bytes of it. */
rk_status rk_arena_read_file(rk_arena *arena, const char *path, uint64_t limit, rk_buffer *out);

/* Returns a new zeroed item at the end of the array that `items` points to, which may move. */
void *rk_arena_append(rk_arena *arena, void *items, uint32_t *count, size_t item_size);
#define RK_APPEND(arena, items, count) rk_arena_append(arena, (void *)&(items), &(count), sizeof *(items))

void rk_arena_release(rk_arena *arena);

/* Returns RK_OUT_OF_MEMORY if one of these calls gave NULL. */
#define RK_TAKEN(memory) \
    do { \
        if (!(memory)) \
            return RK_OUT_OF_MEMORY; \
    } while (0)

#endif
