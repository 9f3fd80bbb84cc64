/* The leaf checks of format/checks.h, with a leaf in each lane (see lanes.h). They say only whether all of
 * the leaves are sound; if not, the caller finds the fault with the shared checks. */

/* Leaves are checked, then hashed while they are in the cache. Both steps prefetch, so that memory is never
 * idle: the hash, which lags by up to a block, reaches past the next batch of leaves. */
#define XXH_PREFETCH_DIST 32768
enum { PREFETCH_DISTANCE = 4096, PREFETCHED_LINES = 4 * LANES };

#define XXH_INLINE_ALL
#include <xxhash.h>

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

/* What load_fields reads: the header's first 16 bytes, the words, and then the bases. */
static const uint32_t piece_offsets[] = {0, sizeof(rk_leaf), sizeof(rk_leaf) + 16, offsetof(rk_leaf, base)};
enum { HEADER_PIECE = 0, WORD_PIECES = 1, BASE_PIECE = 3 };

/* Lane i of out[p][k] is the k-th uint32_t of piece p of the leaf of refs[i]. */
RK_INLINE void load_fields(const rk_accel *blas, const uint32_t *refs, int first, int end, lanes out[][4])
{
    RK_UNROLLED_FOR (int i = 0; i < 4; i++)
        RK_UNROLLED_FOR (int p = first; p < end; p++)
            out[p][i] = load_quads((const char *)blas + piece_offsets[p] - 8 * RK_REF_LEAF, refs + i);
    RK_UNROLLED_FOR (int p = first; p < end; p++) {
        lanes mixed[4];
        interleave(out[p][0], out[p][2], &mixed[0], &mixed[2]);
        interleave(out[p][1], out[p][3], &mixed[1], &mixed[3]);
        interleave(mixed[0], mixed[1], &out[p][0], &out[p][1]);
        interleave(mixed[2], mixed[3], &out[p][2], &out[p][3]);
    }
}

RK_INLINE lanes byte_of(lanes v, int index)
{
    return v >> 8 * index & 0xFF;
}

RK_INLINE lanes bytes_for_fields(lanes count, lanes width)
{
    return (multiply_bytes(count, width) + 7) >> 3;
}

RK_INLINE lanes count_vertices(lanes words[2][4], lanes count)
{
    lanes outer = {0}, middle = {0};
    short_lanes left = (short_lanes)(count | count << 16) - (short_lanes)((lanes){0} + 0x10000);
    RK_UNROLLED_FOR (int pair = 0; pair < 8; pair++) {
        lanes used = words[pair / 4][pair % 4] & (lanes)(left > (int16_t)(2 * pair));
        outer = greater_bytes(outer, used & 0x0F0F0F0F);
        middle = greater_bytes(middle, used & 0x00F000F0);
    }
    lanes highest = greater_bytes(outer, middle >> 4);
    highest = greater_bytes(highest, highest >> 16);
    return byte_of(greater_bytes(highest, highest >> 8), 0) + 1;
}

/* `widths` holds the three widths, then id_bits. Lanes that are not zero are wrong, here and below. */
RK_INLINE lanes wrong_widths(lanes widths)
{
    byte_lanes bytes = (byte_lanes)widths,
               most = (byte_lanes)((lanes){0} + (0x1A1A1A | RK_MAX_ID_BITS << 24));
    lanes wide_rows = (lanes)((bytes == 28) | (bytes == 32)) & 0xFFFFFF;
    return (lanes)(bytes > most) & ~wide_rows;
}

RK_INLINE lanes wrong_for_updates(lanes id_base, lanes widths, const lanes base[3])
{
    return (id_base & RK_LEAF_HAS_SPLITS) | ((widths & 0xFFFFFF) ^ 0x202020) | base[0] | base[1] | base[2];
}

typedef struct {
    lanes wrong, count;
    lanes size;    /* in the units of a reference */
    lanes last_id; /* that its fields could hold */
} leaf_lanes;

RK_INLINE leaf_lanes examine_leaves(const rk_accel *blas, const uint32_t *refs)
{
    lanes fields[RK_COUNT_OF(piece_offsets)][4];
    load_fields(blas, refs, HEADER_PIECE, BASE_PIECE, fields);
    lanes id_base = fields[HEADER_PIECE][0], rows = fields[HEADER_PIECE][1], widths = fields[HEADER_PIECE][2];
    lanes count = byte_of(rows, 3), id_bits = byte_of(widths, 3),
          vertices = count_vertices(fields + WORD_PIECES, count);
    lanes wrong = (count - 1) / RK_LEAF_TRIANGLES | wrong_widths(widths);
    lanes end = (uint32_t)sizeof(rk_leaf) + 2 * count + bytes_for_fields(count, id_bits);
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        wrong |= end ^ byte_of(rows, axis);
        end += bytes_for_fields(vertices, byte_of(widths, axis));
    }
    if (rk_has_update_data(blas)) {
        load_fields(blas, refs, BASE_PIECE, BASE_PIECE + 1, fields);
        wrong |= wrong_for_updates(id_base, widths, fields[BASE_PIECE]);
        end += 4 * vertices;
    }
    return (leaf_lanes){wrong, count, (end + 15) / 16 * 2,
                        (id_base & ~RK_LEAF_HAS_SPLITS) + (((lanes){0} + 16) << (id_bits & 31)) - 1};
}

RK_INLINE bool any_lane(lanes v)
{
    return sign_bits(v | -v) != 0;
}

static bool accept_leaves(const rk_accel *blas, uint32_t *refs, uint32_t count, rk_leaf_run *run)
{
    uint32_t limit = (uint32_t)(rk_leaves_end(blas) / 8), gap = rk_sub_box_size(blas) / 8 + RK_REF_LEAF;
    uint32_t last = refs[count - 1];
    if (run->end % 16 || refs[0] != run->end / 8 + gap)
        return false;
    for (int i = 0; i < LANES; i++)
        refs[count + i] = last;
    lanes stored = {0}, end = {0};
    for (uint32_t first = 0; first < count; first += LANES) {
        const uint32_t *group = refs + first;
        lanes start = load_lanes(group) - RK_REF_LEAF;
        if (any_lane((lanes)(start > limit - RK_LEAST_LEAF_SIZE / 8)))
            return false;
        RK_UNROLLED_FOR (int line = 0; line < PREFETCHED_LINES; line++)
            __builtin_prefetch(
                (const void *)((uintptr_t)rk_leaf_at(blas, *group) + PREFETCH_DISTANCE + 64 * line));
        leaf_lanes leaves = examine_leaves(blas, group);
        lanes place = lane_numbers() + first, overrun = (lanes)(leaves.size > limit - start);
        end = start + leaves.size;
        lanes misplaced = (end + gap - load_lanes(group + 1)) & (lanes)(place < count - 1);
        if (any_lane(leaves.wrong | overrun | misplaced))
            return false;
        for (uint32_t unsure = sign_bits((lanes)(leaves.last_id >= blas->item_count)); unsure;
             unsure &= unsure - 1)
            if (check_ids(rk_leaf_at(blas, group[__builtin_ctz(unsure)]), blas->item_count))
                return false;
        stored += leaves.count & (lanes)(place < count);
    }
    for (int i = 0; i < LANES; i++)
        run->stored_count += stored[i];
    run->end = 8 * (uint64_t)end[LANES - 1];
    return true;
}

const rk_verifier_kernels RK_KERNELS = {hash, hash_wide, accept_leaves};
