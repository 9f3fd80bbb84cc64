/* Arranging some pieces of a cluster as the contents of a leaf. */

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

typedef struct {
    uint8_t numbers[CLUSTER_CORNERS]; /* 1 + each of the cluster's vertices' number here, or 0 */
    uint8_t vertices[RK_LEAF_VERTICES + 1];
} vertex_numbering;

/* The numbers of a piece's first `corners` vertices, 4 bits each. */
RK_INLINE uint32_t number_vertices(vertex_numbering *numbering, const uint8_t *vertices, uint32_t corners,
                                   uint32_t *vertex_count)
{
    uint32_t numbers = 0;
    RK_UNROLLED_FOR (uint32_t corner = 0; corner < corners; corner++) {
        uint32_t vertex = vertices[corner], known = numbering->numbers[vertex], is_new = known == 0;
        numbering->vertices[*vertex_count] = (uint8_t)vertex;
        *vertex_count += is_new;
        known |= *vertex_count & -is_new;
        numbering->numbers[vertex] = (uint8_t)known;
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

RK_INLINE void list_contents(leaf_contents *contents, const leaf_draft *draft, const cluster *c,
                             bool updatable)
{
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        contents->boxes[slot] = empty_box();
    vertex_numbering numbering;
    RK_UNROLLED_FOR (int i = 0; i < CLUSTER_CORNERS; i += 32)
        memset(numbering.numbers + i, 0, 32);
    memset(numbering.vertices, 0, RK_LEAF_VERTICES);
    uint32_t vertex_count = 0, pairs = draft->pair_count;
    for (uint32_t i = 0; i < pairs; i++) {
        uint32_t member = draft->members[i],
                 numbers = number_vertices(&numbering, c->vertex + 4 * member, 4, &vertex_count);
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
        contents->corners[at] = number_vertices(&numbering, c->vertex + 4 * member, 3, &vertex_count);
    }
    contents->count = pairs + draft->count;
    contents->vertex_count = vertex_count;
    contents->has_splits = draft->has_splits;
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_VERTICES; i++)
        contents->points[i] = c->position[numbering.vertices[i]];
    for (uint32_t i = 0; updatable && i < vertex_count; i++)
        contents->sources[i] = (uint32_t)c->source[numbering.vertices[i]][0];
}
