/* Building one subtree over entries (morton.h). Short runs of them are cut into leaves in their order. */
#include "build/run_welding.inl"

enum { MOST_RUN_LEAVES = LONGEST_RUN / RK_PIECES_THAT_FIT };

typedef struct {
    grower grower;
    uint32_t end; /* of the subtree's entries */
    run_welder welder;
} sorted_grower;

/* The ids of eight entries if `half` is 0, and their keys if it is 1. */
RK_INLINE int8 halves_of_entries(const uint64_t *entries, int half)
{
    float8 low, high;
    memcpy(&low, entries, sizeof low);
    memcpy(&high, entries + 4, sizeof high);
    return (int8)(half ? SHUFFLE(low, high, 1, 3, 5, 7, 9, 11, 13, 15)
                       : SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14));
}

/* Rates the place after each of eight entries: the higher the bit that changes there, the farther the
 * curve may jump. */
RK_INLINE int8 rate_gaps(const uint64_t *entries)
{
    int8 changed = halves_of_entries(entries, 1) ^ halves_of_entries(entries + 1, 1);
    return (int8)to_floats(changed | 1) >> 23;
}

/* A leaf gives up some of the `fitting` triangles to end at a wider gap. */
RK_INLINE uint32_t choose_leaf_end(const uint64_t *entries, uint32_t fitting)
{
    int8 best = {0};
    RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
        int8 gap = rate_gaps(entries + 8 * half), count = LANE_NUMBERS + 8 * half + 1;
        int8 allowed = lanes_below(fitting, half) & ~lanes_below(RK_PIECES_THAT_FIT - 1, half);
        best = max_int(best, ((3 * gap + 2 * count) << 5 | count) & allowed);
    }
    return (uint32_t)greatest_lane(best) & 31;
}

RK_INLINE vector_box bound_six(const float4 points[6])
{
    float8 a, b, c;
    memcpy(&a, points, sizeof a);
    memcpy(&b, points + 2, sizeof b);
    memcpy(&c, points + 4, sizeof c);
    float8 low = -min8(a, min8(b, c)), high = max8(a, max8(b, c));
    return max8(join_halves(low_half(low), low_half(high)), join_halves(high_half(low), high_half(high)));
}

RK_INLINE void finish_leaf(leaf_contents *leaf, const corner_batch *corners, uint32_t start,
                           const leaf_vertices *vertices, const uint64_t *entries, bool updatable)
{
    const float4 *positions = corners->positions + start;
    leaf->vertex_count = (uint32_t)__builtin_popcountll(vertices->fresh << (64 - 3 * leaf->count));
    RK_UNROLLED_FOR (int i = 0; i < RK_LEAF_VERTICES; i += 2)
        *(float8 *)(leaf->points + i) =
            join_halves(positions[vertices->firsts[i]], positions[vertices->firsts[i + 1]]);
    for (uint32_t i = 0; updatable && i < leaf->vertex_count; i++)
        leaf->sources[i] = (uint32_t)corners->sources[start + vertices->firsts[i]][0];
    RK_UNROLLED_FOR (int half = 0; half < 2; half++)
        *(int8 *)(leaf->ids + 8 * half) = halves_of_entries(entries + 8 * half, 0);
    uint32_t last = leaf->count - 1;
    vector_box last_alone = bound_corners(positions + 3 * last);
    RK_UNROLLED_FOR (uint32_t slot = 0; slot < RK_NODE_SLOTS; slot++) {
        int8 is_whole = less_int(splat_int(2 * (int32_t)slot), splat_int((int32_t)last));
        int8 is_half = equal_int(splat_int(2 * (int32_t)slot), splat_int((int32_t)last));
        leaf->boxes[slot] = (float8)choose(is_whole, (int8)bound_six(positions + 6 * slot),
                                           choose(is_half, (int8)last_alone, (int8)empty_box()));
    }
}

/* Joins the neighbours that have the narrowest gap between them, until one subtree is left. */
RK_INLINE uint32_t join_leaves(grower *g, uint32_t *links, int32_t *gaps, uint32_t count)
{
    uint32_t top = 0;
    gaps[count - 1] = INT32_MAX;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t link = links[i];
        for (; top && gaps[top - 1] <= gaps[i]; top--)
            link = add_branch(g, links[top - 1], link);
        links[top] = link;
        gaps[top++] = gaps[i];
    }
    return links[0];
}

__attribute__((noinline)) static uint32_t grow_run(sorted_grower *s, rk_span span)
{
    grower *g = &s->grower;
    const uint64_t *stored = rk_entries_of(g->tree, span);
    /* What follows the subtree is another thread's. */
    uint32_t available = s->end - span.first;
    uint64_t copy[LONGEST_RUN + RK_LEAF_TRIANGLES + 1];
    const uint64_t *entries = stored;
    if (available < RK_COUNT_OF(copy))
        entries = memcpy(memset(copy, 0, sizeof copy), stored, available * sizeof *copy);
    weld_run(&s->welder, g->tree, entries, span.count);
    if (available > span.count)
        prefetch_entries(g->tree, stored + span.count, span.count, available - span.count);
    int32_t gaps[MOST_RUN_LEAVES];
    uint32_t links[MOST_RUN_LEAVES], leaves = 0;
    leaf_contents leaf;
    leaf.has_splits = false;
    for (uint32_t first = 0; first < span.count; first += leaf.count, leaves++) {
        leaf_vertices vertices;
        uint32_t fitting = number_corners(&s->welder, 3 * first, &vertices, leaf.corners);
        uint32_t left = span.count - first, chosen = choose_leaf_end(entries + first, fitting);
        leaf.count = left <= fitting ? left : chosen;
        finish_leaf(&leaf, &s->welder.corners, 3 * first, &vertices, entries + first, g->tree->updatable);
        links[leaves] = add_leaf(g, &leaf);
        gaps[leaves] =
            (int32_t)((entries[first + leaf.count - 1] ^ entries[first + leaf.count]) >> RK_KEY_START);
    }
    g->spare_leaves += leaves_at_worst(span.count) - leaves;
    return join_leaves(g, links, gaps, leaves);
}

/* About how many bits of their keys it takes to part triangles into leaves. */
RK_INLINE uint32_t bits_to_part(uint32_t count)
{
    return 3 * rk_bit_length(count / 32) / 2;
}

__attribute__((noinline)) static void refine_order(const rk_tree *tree, rk_span *span, uint32_t shared_bit,
                                                   uint32_t worker)
{
    bool spent = shared_bit - RK_KEY_START < bits_to_part(span->count);
    if (spent) {
        uint64_t *entries = rk_entries_of(tree, *span);
        rk_key_frame frame = fit_frame(tree, entries, span->count);
        rekey(tree, &frame, entries, span->count);
    }
    rk_sort_entries(tree, span, spent ? RK_KEY_END : shared_bit, worker);
    span->order.all_alike = spent && rk_shared_bit(tree, *span) == span->order.lowest_bit;
}

static uint32_t grow_entries(sorted_grower *s, rk_span span)
{
    grower *g = &s->grower;
    const rk_tree *tree = g->tree;
    for (int turn = 0; turn < 2 && !span.order.all_alike; turn++) {
        uint32_t shared_bit = rk_shared_bit(tree, span);
        if (shared_bit - span.order.lowest_bit >= bits_to_part(span.count))
            break;
        refine_order(tree, &span, shared_bit, g->worker);
    }
    /* The leaves of a run may be joined in a chain. */
    if (span.count <= LONGEST_RUN && span.depth + leaves_at_worst(span.count) - 1 <= tree->max_height)
        return grow_run(s, span);
    uint32_t left_count = must_split_evenly(g, span) ? 0 : rk_find_key_split(tree, span);
    left_count = left_count ? left_count : rk_even_share(span.count);
    pay_for_split(g, span.count, left_count);
    uint32_t left = grow_entries(s, rk_left_span(span, left_count));
    return add_branch(g, left, grow_entries(s, rk_right_span(span, left_count)));
}

static uint32_t grow_sorted_subtree(rk_tree *tree, rk_span span, uint32_t worker)
{
    sorted_grower s;
    s.grower = (grower){.tree = tree,
                        .worker = worker,
                        .spare_leaves = rk_leaves_allowed(span.count, 1) - leaves_at_worst(span.count)};
    s.end = span.first + span.count;
    memset(&s.welder, 0, sizeof s.welder);
    return grow_entries(&s, span);
}
