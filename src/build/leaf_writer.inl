/* Encoding some pieces of a cluster as a leaf (format/leaf.h). */
#include "build/quantize.h"
#include "format/leaf.h"

/* The pieces of a leaf in their order there: pairs, and then lone triangles. */
typedef struct {
    uint8_t members[RK_LEAF_TRIANGLES];
    uint32_t pair_count, count;
    bool has_splits;
} leaf_draft;

/* Triangles 2i and 2i + 1 share a sub-box, so each lone one goes with the one that makes that smallest. */
static void match_lone_triangles(const cluster *c, uint8_t *lone, uint32_t count)
{
    for (uint32_t i = 1; i + 1 < count; i += 2) {
        uint32_t best = UINT32_MAX;
        for (uint32_t other = i; other < count; other++) {
            float area = half_area(max8(c->box[lone[i - 1]], c->box[lone[other]]));
            best = RK_MIN(best, (rk_float_bits(area) & ~15u) | other);
        }
        uint8_t partner = lone[best % 16];
        lone[best % 16] = lone[i];
        lone[i] = partner;
    }
}

RK_INLINE void draft_leaf(leaf_draft *draft, const rk_tree *tree, const cluster *c, const uint8_t *members,
                          uint32_t count)
{
    uint32_t flags = 0, pairs = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* Lone triangles fill the list from its end. */
        draft->members[pairs] = draft->members[count - 1 - (i - pairs)] = members[i];
        pairs += c->flags[members[i]] & RK_PIECE_PAIR;
        flags |= c->flags[members[i]];
    }
    draft->count = count;
    draft->pair_count = pairs;
    draft->has_splits = flags & RK_PIECE_SPLIT;
    if (tree->sub_boxes && tree->quality != RK_QUALITY_FAST)
        match_lone_triangles(c, draft->members + pairs, count - pairs);
}

/* A leaf's triangles, and its vertices in order of first use. */
typedef struct {
    vector_box boxes[RK_NODE_SLOTS];
    _Alignas(32) uint32_t ids[RK_LEAF_TRIANGLES];
    uint32_t corners[RK_LEAF_TRIANGLES]; /* the low 12 bits of each triangle's word */
    uint8_t vertices[RK_LEAF_VERTICES + 1];
    uint8_t numbers[CLUSTER_CORNERS]; /* 1 + each of the cluster's vertices' number here, or 0 */
    uint32_t count, vertex_count;
} leaf_contents;

/* The numbers of a piece's first `corners` vertices, 4 bits each. */
RK_INLINE uint32_t number_vertices(leaf_contents *contents, const uint8_t *vertices, uint32_t corners,
                                   uint32_t *vertex_count)
{
    uint32_t numbers = 0;
    RK_UNROLLED_FOR (uint32_t corner = 0; corner < corners; corner++) {
        uint32_t vertex = vertices[corner], known = contents->numbers[vertex], is_new = known == 0;
        contents->vertices[*vertex_count] = (uint8_t)vertex;
        *vertex_count += is_new;
        known |= *vertex_count & -is_new;
        contents->numbers[vertex] = (uint8_t)known;
        numbers += (known - 1) << 4 * corner;
    }
    return numbers;
}

RK_INLINE uint32_t second_triangle(uint32_t numbers, uint32_t flags)
{
    uint32_t word = 0;
    RK_UNROLLED_FOR (uint32_t corner = 0; corner < 3; corner++) {
        uint32_t which =
            (flags >> (RK_PIECE_LOW_SHIFT + corner) & 1) | (flags >> (RK_PIECE_HIGH_SHIFT + corner - 1) & 2);
        word |= (numbers >> 4 * which & 15) << 4 * corner;
    }
    return word;
}

RK_INLINE void list_contents(leaf_contents *contents, const leaf_draft *draft, const cluster *c)
{
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        contents->boxes[slot] = empty_box();
    RK_UNROLLED_FOR (int i = 0; i < CLUSTER_CORNERS; i += 32)
        memset(contents->numbers + i, 0, 32);
    /* Spare lanes repeat a used one, so that they change no range. */
    *(int8 *)contents->ids = *(int8 *)(contents->ids + 8) = splat_int((int32_t)c->id[draft->members[0]]);
    *(int8 *)contents->corners = *(int8 *)(contents->corners + 8) = splat_int(0);
    uint32_t vertex_count = 0, pairs = draft->pair_count;
    for (uint32_t i = 0; i < pairs; i++) {
        uint32_t member = draft->members[i],
                 numbers = number_vertices(contents, c->vertex + 4 * member, 4, &vertex_count);
        contents->boxes[i] = c->box[member];
        contents->ids[2 * i] = c->id[member];
        contents->ids[2 * i + 1] = c->id[member] + 1;
        contents->corners[2 * i] = numbers & 0xFFF;
        contents->corners[2 * i + 1] = second_triangle(numbers, c->flags[member]);
    }
    for (uint32_t i = pairs; i < draft->count; i++) {
        uint32_t member = draft->members[i], at = pairs + i;
        contents->boxes[at / 2] = max8(contents->boxes[at / 2], c->box[member]);
        contents->ids[at] = c->id[member];
        contents->corners[at] = number_vertices(contents, c->vertex + 4 * member, 3, &vertex_count);
    }
    contents->count = pairs + draft->count;
    contents->vertex_count = vertex_count;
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
    long4 twos[2]; /* two fields take at most 56 bits, or exactly 64 */
    RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
        long4 both =
            (long4)(values[half] & (uint8)less_int(LANE_NUMBERS + 8 * half, splat_int((int32_t)count)));
        twos[half] = (both & UINT32_MAX) | both >> 32 << width;
    }
    /* Eight fields end on a byte, so the halves are alike. */
    uint64_t pending[2] = {0, 0}, kept = width == 32 ? 0 : UINT64_MAX;
    _Alignas(32) uint64_t words[2][4];
    uint32_t at[4];
    RK_UNROLLED_FOR (uint32_t i = 0; i < 4; i++) {
        uint32_t bit = 2 * width * i;
        at[i] = bit / 8;
        RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
            words[half][i] = pending[half] | twos[half][i] << bit % 8;
            pending[half] = words[half][i] >> ((bit % 8 + 2 * width) & 56) & kept;
        }
    }
    RK_UNROLLED_FOR (uint32_t i = 0; i < 8; i++)
        memcpy(out + i / 4 * width + at[i % 4], &words[i / 4][i % 4], sizeof(uint64_t));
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

/* Returns the leaf's size. */
RK_INLINE uint32_t encode_leaf(rk_leaf *leaf, const leaf_contents *contents, const cluster *c, bool updatable)
{
    uint8 ids[2] = {*(const uint8 *)contents->ids, *(const uint8 *)(contents->ids + 8)};
    uint32_t largest_id, count = contents->count, vertex_count = contents->vertex_count;
    leaf->id_base = subtract_least(ids, &largest_id);
    leaf->count = (uint8_t)count;
    leaf->id_bits = (uint8_t)bits_needed(largest_id >> 4);
    uint16_t *words = (uint16_t *)(leaf + 1);
    RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
        short8 some =
            __builtin_convertvector(((const uint8 *)contents->corners)[half] | ids[half] << 12, short8);
        memcpy(words + 8 * half, &some, sizeof some);
        ids[half] >>= 4;
    }
    uint8_t *out = put_fields((uint8_t *)(words + count), ids, count, leaf->id_bits);
    out = put_rows(leaf, out, c, contents->vertices, vertex_count, updatable);
    memset(out, 0, 16);
    if (updatable) {
        uint32_t *sources = (uint32_t *)rk_leaf_source_indices(leaf, vertex_count);
        for (uint32_t i = 0; i < vertex_count; i++)
            sources[i] = (uint32_t)c->source[contents->vertices[i]][0];
        memset(sources + vertex_count, 0, 16);
    }
    return rk_leaf_size(leaf, vertex_count, updatable);
}

/* Writes a twig and its bytes, and returns the size of them all. It may write to all of RK_LARGEST_RECORD. */
static uint32_t write_leaf(rk_twig *twig, const rk_tree *tree, const cluster *c, const uint8_t *members,
                           uint32_t count)
{
    leaf_draft draft;
    leaf_contents contents;
    draft_leaf(&draft, tree, c, members, count);
    list_contents(&contents, &draft, c);
    vector_box box = contents.boxes[0];
    RK_UNROLLED_FOR (int slot = 1; slot < RK_NODE_SLOTS; slot++)
        box = max8(box, contents.boxes[slot]);
    rk_box_grid *grid = (rk_box_grid *)(twig + 1);
    uint32_t size = 0;
    if (tree->sub_boxes) {
        quantize_boxes(grid++, box, contents.boxes);
        size = sizeof *grid;
    }
    rk_leaf *leaf = (rk_leaf *)grid;
    size += encode_leaf(leaf, &contents, c, tree->updatable);
    leaf->id_base |= draft.has_splits ? RK_LEAF_HAS_SPLITS : 0;
    store_box(twig, box, size, 0);
    return (uint32_t)rk_align_up(sizeof *twig + size, 32);
}
