/* What RK_INTERIOR_AUTO has turned out to mean. Probing costs as much as dozens of points, so a call
 * remembers it for each mask, and a context for structures whose checksums say just what they hold. */
#ifndef RK_CPU_INTERIORS_H
#define RK_CPU_INTERIORS_H

#include "base/context.h"
#include "format/layout.h"

#include <stdatomic.h>

/* Reading more checksums than this would cost as much as probing. */
enum { RK_MOST_FINGERPRINTED_MESHES = 4096, RK_INTERIOR_BITS = 7 };

/* 0 if there is none. Builds, updates and copies leave no checksum, and only in a scene is a TLAS sure to
 * keep its BLASes. */
RK_INLINE uint64_t rk_fingerprint(const rk_accel *root, uint32_t mask)
{
    uint32_t meshes = root->kind == RK_KIND_INSTANCES ? root->table_count : 0;
    if (!root->checksum || meshes > RK_MOST_FINGERPRINTED_MESHES)
        return 0;
    uint64_t fingerprint = root->checksum + mask * UINT64_C(0x9E3779B97F4A7C15);
    for (uint32_t i = 0; i < meshes; i++) {
        uint64_t entry = rk_blas_table(root)[i];
        if (entry && !(entry & RK_ENTRY_IS_OFFSET))
            return 0;
        fingerprint = 3 * fingerprint + (entry ? rk_blas_of_entry(root, i)->checksum : 0);
    }
    return fingerprint & ~(uint64_t)RK_INTERIOR_BITS;
}

/* It holds a fingerprint plus an interior. */
RK_INLINE _Atomic uint64_t *rk_interior_slot(rk_context *ctx, uint64_t fingerprint)
{
    return &ctx->interiors[(fingerprint >> 32) % RK_COUNT_OF(ctx->interiors)];
}

/* RK_INTERIOR_AUTO if the context does not know. */
RK_INLINE uint32_t rk_recall_interior(rk_context *ctx, uint64_t fingerprint)
{
    uint64_t difference =
        atomic_load_explicit(rk_interior_slot(ctx, fingerprint), memory_order_relaxed) ^ fingerprint;
    return difference <= RK_INTERIOR_BITS ? (uint32_t)difference : 0;
}

RK_INLINE void rk_remember_interior(rk_context *ctx, uint64_t fingerprint, uint32_t interior)
{
    if (fingerprint)
        atomic_store_explicit(rk_interior_slot(ctx, fingerprint), fingerprint | interior,
                              memory_order_relaxed);
}

#endif
