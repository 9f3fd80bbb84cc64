/* The including file defines RK_KERNELS, and count_vertices and check_ids, which give the answers of
 * rk_leaf_vertex_count and rk_check_leaf_ids and may read into the slack after the leaves. */
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Leaves are fetched while earlier ones are checked, and hashed afterwards from the cache. */
enum { PREFETCH_DISTANCE = 2048, PREFETCHED_LINES = 5 };

static uint64_t hash(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

static void hash_wide(const void *data, size_t size, uint64_t seed, uint64_t out[2])
{
    XXH128_hash_t wide = XXH3_128bits_withSeed(data, size, seed);
    out[0] = wide.low64;
    out[1] = wide.high64;
}

static rk_fault check_leaves(const rk_accel *blas, const uint32_t *refs, uint32_t count, rk_leaf_run *run)
{
    uint64_t limit = rk_leaves_end(blas), sub_box_size = rk_sub_box_size(blas);
    uint32_t item_count = blas->item_count;
    bool updatable = rk_has_update_data(blas);
    for (uint32_t i = 0; i < count; i++) {
        /* The place comes from the reference, so that a leaf need not wait for the size of the last. */
        uint64_t at = 8 * (uint64_t)(refs[i] - RK_REF_LEAF);
        if (RK_RARELY(at - sub_box_size - run->end != 0 || at % 16 || at + RK_LEAST_LEAF_SIZE > limit))
            return RK_FAULT_LEAF_PLACE;
        const rk_leaf *leaf = rk_leaf_at(blas, refs[i]);
        RK_UNROLLED_FOR (int line = 0; line < PREFETCHED_LINES; line++)
            __builtin_prefetch((const void *)((uintptr_t)leaf + PREFETCH_DISTANCE + 64 * line));
        if (RK_RARELY(rk_check_leaf_fields(leaf, updatable)))
            return RK_FAULT_LEAF_FIELDS;
        uint32_t vertex_count = count_vertices(leaf);
        uint64_t end = at + rk_leaf_size(leaf, vertex_count, updatable);
        if (RK_RARELY(rk_check_leaf_rows(leaf, vertex_count) || end > limit))
            return RK_FAULT_LEAF_ROWS;
        if (RK_RARELY(check_ids(leaf, item_count)))
            return RK_FAULT_LEAF_ID;
        run->stored_count += leaf->count;
        run->end = end;
    }
    return RK_FAULT_NONE;
}

const rk_verifier_kernels RK_KERNELS = {hash, hash_wide, check_leaves};
