/* zstd, taking its memory through the context. */
#ifndef RK_CODEC_ZSTD_MEMORY_H
#define RK_CODEC_ZSTD_MEMORY_H

#include "base/context.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

static inline void *rk_allocate_for_zstd(void *ctx, size_t size)
{
    return rk_allocate(ctx, size);
}

static inline void rk_release_for_zstd(void *ctx, void *memory)
{
    rk_release(ctx, memory);
}

RK_INLINE ZSTD_customMem rk_zstd_memory(rk_context *ctx)
{
    return (ZSTD_customMem){rk_allocate_for_zstd, rk_release_for_zstd, ctx};
}

#endif
