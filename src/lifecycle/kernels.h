/* Hashing and checking leaves, which take a verifier's time, built for each instruction set from kernels.inl.
 */
#ifndef RK_LIFECYCLE_KERNELS_H
#define RK_LIFECYCLE_KERNELS_H

#include "base/context.h"
#include "base/isa.h"
#include "format/checks.h"

/* Leaves that lie back to back. */
typedef struct rk_leaf_run {
    uint64_t end;          /* of the last good leaf, and so where the next starts, sub-boxes first */
    uint64_t stored_count; /* of primitives */
} rk_leaf_run;

enum { RK_SPARE_REFS = 16 };

typedef struct rk_verifier_kernels {
    /* XXH3, of 64 and 128 bits. */
    uint64_t (*hash)(const void *data, size_t size, uint64_t seed);
    void (*hash_wide)(const void *data, size_t size, uint64_t seed, uint64_t out[2]);
    /* If rk_check_leaf would pass each of one or more leaves, adds them to the run and returns true.
     * It overwrites RK_SPARE_REFS entries after the references. */
    bool (*accept_leaves)(const rk_accel *blas, uint32_t *refs, uint32_t count, rk_leaf_run *run);
} rk_verifier_kernels;

extern const rk_verifier_kernels rk_verifier_kernels_portable, rk_verifier_kernels_avx2,
    rk_verifier_kernels_avx512;

RK_INLINE const rk_verifier_kernels *rk_verifier_kernels_of(const rk_context *ctx)
{
    return RK_FOR_ISA(ctx->isa, &rk_verifier_kernels);
}

RK_INLINE uint64_t rk_hash(const rk_context *ctx, const void *data, size_t size, uint64_t seed)
{
    return rk_verifier_kernels_of(ctx)->hash(data, size, seed);
}

#endif
