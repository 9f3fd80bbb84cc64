/* Arranging some pieces of a cluster as the contents of a leaf. */

/* The pieces of a leaf in their order there: pairs, and then lone triangles. */
typedef struct {
    uint8_t members[RK_LEAF_TRIANGLES];
    uint32_t pair_count, count;
    bool has_splits;
} leaf_draft;

/* Triangles 2i and 2i + 1 share a sub-box, so each lone one goes with the one that makes that smallest. */
RK_INLINE void match_lone_triangles(const cluster *c, uint8_t *lone, uint32_t count)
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

/* Lets two couples trade partners wherever that is smaller. */
RK_INLINE void rematch_lone_triangles(const cluster *c, uint8_t *lone, uint32_t count)
{
    for (uint32_t i = 0; i + 2 < count; i += 2)
        for (uint32_t other = i + 2; other < count; other++) {
            vector_box a = c->box[lone[i]], b = c->box[lone[i + 1]], x = c->box[lone[other]];
            vector_box y = (other ^ 1) < count ? c->box[lone[other ^ 1]] : empty_box();
            if (half_area(max8(a, x)) + half_area(max8(b, y)) <
                half_area(max8(a, b)) + half_area(max8(x, y))) {
                uint8_t moving = lone[i + 1];
                lone[i + 1] = lone[other];
                lone[other] = moving;
            }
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
    if (tree->sub_boxes && tree->quality == RK_QUALITY_BEST)
        rematch_lone_triangles(c, draft->members + pairs, count - pairs);
}

/* The numbers of a piece's first `corners` vertices, 4 bits each. A vertex's mark is 1 + its number. */
RK_INLINE uint32_t number_vertices(const cluster *c, uint32_t member, uint32_t corners, uint16_t *listed,
                                   uint32_t *vertex_count)
{
    uint32_t numbers = 0;
    RK_UNROLLED_FOR (uint32_t corner = 0; corner < corners; corner++) {
        uint32_t vertex = c->vertex[4 * member + corner], known = c->mark[vertex], is_new = known == 0;
        listed[*vertex_count] = (uint16_t)vertex;
        *vertex_count += is_new;
        known |= *vertex_count & -is_new;
        c->mark[vertex] = (uint8_t)known;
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
                             const rk_tree *tree)
{
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        contents->boxes[slot] = empty_box();
    uint16_t listed[RK_LEAF_VERTICES + 1] = {0};
    uint32_t vertex_count = 0, pairs = draft->pair_count;
    for (uint32_t i = 0; i < pairs; i++) {
        uint32_t member = draft->members[i], numbers = number_vertices(c, member, 4, listed, &vertex_count);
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
        contents->corners[at] = number_vertices(c, member, 3, listed, &vertex_count);
    }
    contents->count = pairs + draft->count;
    contents->vertex_count = vertex_count;
    contents->has_splits = draft->has_splits;
    RK_UNROLLED_FOR (uint32_t i = 0; i < RK_LEAF_VERTICES; i++) {
        contents->points[i] = c->key[listed[i]];
        c->mark[listed[i]] = 0;
    }
    for (uint32_t i = 0; tree->updatable && i < vertex_count; i++) {
        int4 key = (int4)contents->points[i];
        contents->sources[i] = (uint32_t)key[0];
        contents->points[i] = load_vertex(&tree->meshes.meshes[key[1]], contents->sources[i]);
    }
}
