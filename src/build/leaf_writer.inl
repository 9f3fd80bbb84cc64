/* Encoding some pieces of a cluster as a leaf (format/leaf.h). */
#include "build/quantize.h"
#include "format/leaf.h"

typedef struct {
    vector_box boxes[RK_NODE_SLOTS];
    _Alignas(32) uint32_t ids[RK_LEAF_TRIANGLES];
    uint8_t corners[RK_LEAF_TRIANGLES][4]; /* vertices of the cluster */
    uint32_t count;
    bool has_splits;
} leaf_draft;

RK_INLINE void add_triangle(leaf_draft *draft, const cluster *c, uint32_t member, uint32_t half)
{
    uint32_t at = draft->count++;
    draft->ids[at] = c->id[member] + half;
    memcpy(draft->corners[at], c->corners[member][half], sizeof draft->corners[at]);
    draft->boxes[at / 2] = max8(draft->boxes[at / 2], c->box[member]);
}

/* Keeps one piece of each split triangle, with the box of them all. Returns the count that is left. */
static uint32_t merge_split_pieces(cluster *c, uint8_t *members, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t same = 0;
        while (same < kept && c->id[members[same]] != c->id[members[i]])
            same++;
        if (same < kept)
            c->box[members[same]] = max8(c->box[members[same]], c->box[members[i]]);
        else
            members[kept++] = members[i];
    }
    return kept;
}

/* Triangles 2i and 2i + 1 share a sub-box, so each lone one goes with the one that makes that smallest. */
RK_INLINE void add_lone_triangles(leaf_draft *draft, const cluster *c, uint8_t *lone, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (i % 2) {
            uint32_t best = UINT32_MAX;
            for (uint32_t other = i; other < count; other++) {
                float area = half_area(max8(c->box[lone[i - 1]], c->box[lone[other]]));
                best = RK_MIN(best, (rk_float_bits(area) & ~15u) | other);
            }
            uint8_t partner = lone[best % 16];
            memmove(&lone[i + 1], &lone[i], best % 16 - i);
            lone[i] = partner;
        }
        add_triangle(draft, c, lone[i], 0);
    }
}

RK_INLINE void draft_leaf(leaf_draft *draft, cluster *c, uint8_t *members, uint32_t count)
{
    uint32_t flags = 0, lone_count = 0;
    for (uint32_t i = 0; i < count; i++)
        flags |= c->flags[members[i]];
    draft->has_splits = flags & RK_PIECE_SPLIT;
    if (draft->has_splits)
        count = merge_split_pieces(c, members, count);
    draft->count = 0;
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        draft->boxes[slot] = empty_box();
    /* Spare lanes repeat a used one, so that they change no range. */
    *(int8 *)draft->ids = *(int8 *)(draft->ids + 8) = splat_int((int32_t)c->id[members[0]]);
    uint8_t lone[RK_LEAF_TRIANGLES];
    for (uint32_t i = 0; i < count; i++) {
        if (c->flags[members[i]] & RK_PIECE_PAIR) {
            add_triangle(draft, c, members[i], 0);
            add_triangle(draft, c, members[i], 1);
        } else {
            lone[lone_count++] = members[i];
        }
    }
    add_lone_triangles(draft, c, lone, lone_count);
}

/* Writes the triangles' words, and lists the cluster's vertices in order of first use. Returns their count.
 */
RK_INLINE uint32_t number_vertices(const leaf_draft *draft, uint32_t least_id, uint16_t *words,
                                   uint8_t vertices[RK_LEAF_VERTICES + 1])
{
    uint8_t numbers[CLUSTER_VERTICES + 1];
    memset(numbers, RK_LEAF_VERTICES, sizeof numbers);
    uint32_t count = 0;
    for (uint32_t i = 0; i < draft->count; i++) {
        uint32_t word = (draft->ids[i] - least_id) << 12;
        RK_UNROLLED_FOR (int corner = 0; corner < 3; corner++) {
            uint32_t vertex = draft->corners[i][corner], number = RK_MIN(numbers[vertex], count);
            vertices[count] = (uint8_t)vertex;
            numbers[vertex] = (uint8_t)number;
            count += number == count;
            word |= number << 4 * corner;
        }
        words[i] = (uint16_t)word;
    }
    return count;
}

RK_INLINE uint32_t bits_needed(uint32_t value)
{
    return 63 - (uint32_t)__builtin_clzll(2 * (uint64_t)value + 1);
}

/* Subtracts the least of 16 unsigned values from each, and returns it. */
RK_INLINE uint32_t subtract_least(uint8 values[2], uint32_t *largest_left)
{
    int8 low = (int8)values[0] ^ INT32_MIN, high = (int8)values[1] ^ INT32_MIN;
    uint32_t least = (uint32_t)(least_lane(min_int(low, high)) ^ INT32_MIN);
    *largest_left = (uint32_t)(greatest_lane(max_int(low, high)) ^ INT32_MIN) - least;
    values[0] -= least;
    values[1] -= least;
    return least;
}

/* Writes the first `count` values as fields, and zeros a little past them. Returns the next free byte. */
RK_INLINE uint8_t *put_fields(uint8_t *out, const uint8 values[2], uint32_t count, uint32_t width)
{
    uint8_t *end = out + (count * width + 7) / 8;
    uint8 used[2] = {values[0] & (uint8)less_int(LANE_NUMBERS, splat_int((int32_t)count)),
                     values[1] & (uint8)less_int(LANE_NUMBERS + 8, splat_int((int32_t)count))};
    const uint32_t *fields = (const uint32_t *)used;
    uint64_t pending = 0;
    uint32_t pending_bits = 0;
    RK_UNROLLED_FOR (int i = 0; i < 16; i += 2) {
        /* Two fields take at most 56 bits, or exactly 64 with none pending. */
        uint64_t both = fields[i] | (uint64_t)fields[i + 1] << width;
        pending |= both << pending_bits;
        memcpy(out, &pending, sizeof pending);
        pending_bits += 2 * width;
        out += pending_bits / 8;
        pending = width == 32 ? 0 : pending >> (pending_bits & 56);
        pending_bits &= 7;
    }
    return end;
}

RK_INLINE uint8_t *put_rows(rk_leaf *leaf, uint8_t *out, const cluster *c, const uint8_t *vertices,
                            uint32_t count, bool updatable)
{
    float4 points[RK_LEAF_VERTICES];
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_VERTICES; i++)
        points[i] = c->position[vertices[RK_MIN(i, count - 1)]];
    float8 rows[2][3];
    transpose_points(points, rows[0]);
    transpose_points(points + 8, rows[1]);
    for (int axis = 0; axis < 3; axis++) {
        uint8 values[2] = {(uint8)rows[0][axis], (uint8)rows[1][axis]};
        uint32_t largest = UINT32_MAX;
        leaf->base[axis] = updatable ? 0 : subtract_least(values, &largest);
        leaf->width[axis] = (uint8_t)rk_row_width(bits_needed(largest));
        leaf->row_at[axis] = (uint8_t)(out - (uint8_t *)leaf);
        out = put_fields(out, values, count, leaf->width[axis]);
    }
    return out;
}

/* Returns the leaf's size. It may write to all of RK_LARGEST_RECORD bytes. */
RK_INLINE uint32_t encode_leaf(rk_leaf *leaf, const leaf_draft *draft, const cluster *c, bool updatable)
{
    uint8 ids[2] = {*(const uint8 *)draft->ids, *(const uint8 *)(draft->ids + 8)};
    uint32_t largest_id, least_id = subtract_least(ids, &largest_id);
    leaf->id_base = least_id | (draft->has_splits ? RK_LEAF_HAS_SPLITS : 0);
    leaf->count = (uint8_t)draft->count;
    leaf->id_bits = (uint8_t)bits_needed(largest_id >> 4);

    uint8_t vertices[RK_LEAF_VERTICES + 1];
    uint16_t *words = (uint16_t *)(leaf + 1);
    uint32_t vertex_count = number_vertices(draft, least_id, words, vertices);
    ids[0] >>= 4;
    ids[1] >>= 4;
    uint8_t *out = put_fields((uint8_t *)(words + draft->count), ids, draft->count, leaf->id_bits);
    out = put_rows(leaf, out, c, vertices, vertex_count, updatable);
    memset(out, 0, 16);
    if (updatable) {
        uint32_t *sources = (uint32_t *)rk_leaf_source_indices(leaf, vertex_count);
        for (uint32_t i = 0; i < vertex_count; i++)
            sources[i] = rk_float_bits(c->source[vertices[i]][0]);
        memset(sources + vertex_count, 0, 16);
    }
    return rk_leaf_size(leaf, vertex_count, updatable);
}

/* Writes a twig and its bytes, and returns the size of them all. It may write to all of RK_LARGEST_RECORD. */
static uint32_t write_leaf(rk_twig *twig, const rk_tree *tree, cluster *c, uint8_t *members, uint32_t count)
{
    leaf_draft draft;
    draft_leaf(&draft, c, members, count);
    vector_box box = draft.boxes[0];
    RK_UNROLLED_FOR (int slot = 1; slot < RK_NODE_SLOTS; slot++)
        box = max8(box, draft.boxes[slot]);
    rk_box_grid *grid = (rk_box_grid *)(twig + 1);
    uint32_t size = 0;
    if (tree->sub_boxes) {
        quantize_boxes(grid++, box, draft.boxes);
        size = sizeof *grid;
    }
    size += encode_leaf((rk_leaf *)grid, &draft, c, tree->updatable);
    store_box(twig, box, size, 0);
    return (uint32_t)rk_align_up(sizeof *twig + size, 32);
}
