/* Choosing where to split part of a cluster. Spans here are of the cluster's orders. */

/* Returns the total's count of vertices, with its load above LOAD_SHIFT. */
RK_INLINE int32_t add_usage(leaf_usage *total, const leaf_usage *more, int words)
{
    int32_t counts = (int32_t)(total->counts += more->counts);
    RK_UNROLLED_FOR (int i = 0; i < words; i++)
        counts += __builtin_popcountll(total->vertices[i] |= more->vertices[i]);
    return counts;
}

/* The area of the leaf that a span would make, or NO_LEAF if it does not fit in one. */
#define NO_LEAF (-1.0f)

static float area_as_leaf(const cluster *c, const rk_tree *tree, rk_span span)
{
    if (span.count > RK_LEAF_TRIANGLES || tree->job->shape.kind == RK_KIND_INSTANCES)
        return NO_LEAF;
    const uint8_t *members = c->order->along[0] + span.first;
    vector_box box = empty_box();
    leaf_usage usage = {0};
    int32_t counts = 0;
    for (uint32_t i = 0; i < span.count; i++) {
        counts = add_usage(&usage, &c->usage[members[i]], VERTEX_WORDS);
        box = max8(box, c->box[members[i]]);
    }
    bool fits = (counts & 0xFFFF) <= RK_LEAF_VERTICES && counts >> LOAD_SHIFT <= RK_LEAF_TRIANGLES;
    return fits ? half_area(box) : NO_LEAF;
}

/* One side of every split along an axis. Entry i is for i + 1 pieces on the left. */
typedef struct {
    _Alignas(32) float4 extent[RK_LARGE_CLUSTER];
    _Alignas(32) int32_t counts[RK_LARGE_CLUSTER];
} sweep_side;

RK_INLINE void sweep(const cluster *c, const uint8_t *members, size_t count, int words, sweep_side sides[2])
{
    const vector_box *boxes = c->box;
    const leaf_usage *usages = c->usage;
    vector_box box[2] = {empty_box(), empty_box()};
    leaf_usage usage[2] = {0};
    RK_UNROLLED_FOR (int side = 0; side < 2; side++) {
        size_t last_group = (count - 2) & ~7u;
        RK_UNROLLED_FOR (int i = 0; i < 8; i += 2)
            *(float8 *)&sides[side].extent[last_group + i] = splat(0);
        *(int8 *)&sides[side].counts[last_group] = splat_int(0);
    }
    for (size_t i = 0; i + 1 < count; i++)
        RK_UNROLLED_FOR (int side = 0; side < 2; side++) {
            size_t at = side ? count - 2 - i : i, member = members[at + side];
            box[side] = max8(box[side], boxes[member]);
            sides[side].extent[at] = box_extent(box[side]);
            if (words)
                sides[side].counts[at] = add_usage(&usage[side], &usages[member], words);
        }
}

/* Each split copies some vertices to both of its sides, and more the more triangles share them. */
RK_INLINE float estimate_copied_vertices(int32_t counts)
{
    float sharing = (float)(counts >> LOAD_SHIFT) / (float)(counts & 0xFFFF);
    float copied = sharing * sharing * 1.7f - 0.4f;
    return RK_MIN(copied, 6);
}

/* About how many leaves a side will take. Most of the estimate goes up in whole leaves, which favours sides
 * that will just fill theirs. */
RK_INLINE float8 estimate_leaves(int8 vertices, int8 load, float copied)
{
    float8 needed = max8((to_floats(vertices) - copied) * (1 / (14.5f - copied)),
                         to_floats(load) * (1.0f / RK_LEAF_TRIANGLES));
    needed = max8(needed, splat(1.5f));
    return to_floats(truncate8(needed + 0.999f)) * 0.6f + (needed + 0.7f) * 0.4f;
}

/* Prices eight splits' sides, from `first` on, and notes their areas as leaves. */
RK_INLINE float8 price_sides(const sweep_side *side, uint32_t first, float copied, float leaf_cost,
                             float *leaf_areas)
{
    int8 counts = *(const int8 *)&side->counts[first], vertices = counts & 0xFFFF,
         load = counts >> LOAD_SHIFT;
    int8 fits = less_int(max_int(vertices, load), splat_int(RK_LEAF_VERTICES + 1));
    float8 area = half_areas(side->extent + first);
    *(int8 *)&leaf_areas[first] = choose(fits, (int8)area, (int8)splat(NO_LEAF));
    return (area + leaf_cost) *
           (float8)choose(fits, (int8)splat(1), (int8)estimate_leaves(vertices, load, copied));
}

typedef struct {
    uint16_t axis, left_count;
    float cost;
    float leaf_area[2]; /* of each side, as area_as_leaf gives it */
} cluster_split;

/* The sweeps keep `words` of the vertices' bits, or none for instances. */
RK_INLINE cluster_split find_split(const cluster *c, rk_span span, uint32_t first_axis, uint32_t end_axis,
                                   int words, float leaf_cost)
{
    _Alignas(32) float leaf_areas[3][2][RK_LARGE_CLUSTER];
    int8 best = splat_int(INT32_MAX);
    for (uint32_t axis = first_axis; axis < end_axis; axis++) {
        sweep_side sides[2];
        sweep(c, c->order->along[axis] + span.first, span.count, words, sides);
        float copied = c->is_large ? estimate_copied_vertices(sides[1].counts[0]) : 3;
        for (uint32_t first = 0; first + 1 < span.count; first += 8) {
            int8 on_left = LANE_NUMBERS + (int32_t)first + 1, on_right = (int32_t)span.count - on_left;
            float8 cost = splat(0);
            RK_UNROLLED_FOR (int side = 0; side < 2; side++)
                cost += words ? price_sides(&sides[side], first, copied, leaf_cost, leaf_areas[axis][side])
                              : half_areas(sides[side].extent + first) * to_floats(side ? on_right : on_left);
            int8 price =
                ((int8)cost & -4 * RK_LARGE_CLUSTER) | (on_left + (int32_t)(RK_LARGE_CLUSTER * axis));
            best = min_int(best, (price | (on_right - 1) >> 31) & INT32_MAX);
        }
    }
    uint32_t least = (uint32_t)least_lane(best);
    cluster_split split = {
        least / RK_LARGE_CLUSTER % 4, least % RK_LARGE_CLUSTER, rk_bits_float(least), {NO_LEAF, NO_LEAF}};
    for (int side = 0; side < 2 && words; side++)
        split.leaf_area[side] = leaf_areas[split.axis][side][split.left_count - 1];
    return split;
}

__attribute__((noinline)) static cluster_split
split_along(const cluster *c, const rk_tree *tree, rk_span span, uint32_t first_axis, uint32_t end_axis)
{
    if (tree->job->shape.kind == RK_KIND_INSTANCES)
        return find_split(c, span, first_axis, end_axis, 0, 0);
    return c->uses_all_words ? find_split(c, span, first_axis, end_axis, VERTEX_WORDS, tree->record_cost)
                             : find_split(c, span, first_axis, end_axis, VERTEX_WORDS / 2, tree->record_cost);
}

RK_INLINE uint32_t widest_axis_of_span(const cluster *c, rk_span span)
{
    float4 widths = {0};
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        const uint8_t *order = c->order->along[axis] + span.first;
        widths[axis] = box_centre(c->box[order[span.count - 1]] - c->box[order[0]])[axis];
    }
    return widest_axis(widths);
}

RK_INLINE cluster_split split_by_estimate(const cluster *c, const rk_tree *tree, rk_span span)
{
    if (tree->quality != RK_QUALITY_FAST)
        return split_along(c, tree, span, 0, 3);
    uint32_t axis = widest_axis_of_span(c, span);
    return split_along(c, tree, span, axis, axis + 1);
}

/* Parts the other two orders as the split parts its own. */
__attribute__((noinline)) static void apply_cluster_split(const cluster *c, rk_span span, cluster_split split)
{
    cluster_orders *orders = c->order;
    uint8_t on_left[RK_LARGE_CLUSTER] = {0}, before[2][RK_LARGE_CLUSTER];
    uint8_t *others[2] = {orders->along[(split.axis + 1) % 3], orders->along[(split.axis + 2) % 3]};
    uint32_t left[2], right[2];
    RK_UNROLLED_FOR (int k = 0; k < 2; k++) {
        memcpy(before[k], others[k], sizeof before[k]);
        left[k] = span.first;
        right[k] = span.first + split.left_count;
    }
    for (uint32_t i = 0; i < split.left_count; i++)
        on_left[orders->along[split.axis][span.first + i]] = 1;
    for (uint32_t i = span.first; i < span.first + span.count; i++)
        RK_UNROLLED_FOR (int k = 0; k < 2; k++) {
            uint32_t member = before[k][i], goes_left = on_left[member];
            others[k][goes_left ? left[k] : right[k]] = (uint8_t)member;
            left[k] += goes_left;
            right[k] += 1 - goes_left;
        }
}

enum { DEEPEST_PLAY = 4 };

/* The cost of the leaves that a split leads to, if each later one goes by its estimate. */
static float play_out(const cluster *c, const rk_tree *tree, rk_span span, cluster_split split,
                      float sides[2])
{
    if (span.depth == DEEPEST_PLAY)
        return split.cost;
    if (split.leaf_area[0] == NO_LEAF || split.leaf_area[1] == NO_LEAF)
        apply_cluster_split(c, span, split);
    for (int right = 0; right < 2; right++) {
        rk_span side = right ? rk_right_span(span, split.left_count) : rk_left_span(span, split.left_count);
        float below[2];
        sides[right] = split.leaf_area[right] == NO_LEAF
                           ? play_out(c, tree, side, split_by_estimate(c, tree, side), below)
                           : split.leaf_area[right] + tree->record_cost;
    }
    return sides[0] + sides[1];
}

/* Plays out each axis whose estimate is near the best. `known` is the outcome of that best one, or 0 if it
 * has not been played; `sides` gets the same for the two sides. */
__attribute__((noinline)) static cluster_split split_by_trial(const cluster *c, const rk_tree *tree,
                                                              rk_span span, float known, float sides[2])
{
    cluster_orders saved = *c->order;
    cluster_split splits[3];
    uint32_t likeliest = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        splits[axis] = split_along(c, tree, span, axis, axis + 1);
        likeliest = splits[axis].cost < splits[likeliest].cost ? axis : likeliest;
    }
    uint32_t best = likeliest;
    span.depth = 0;
    for (uint32_t turn = 1; turn < 3; turn++) {
        uint32_t axis = (likeliest + turn) % 3;
        if (!(splits[axis].cost < splits[likeliest].cost * 1.1f))
            continue;
        if (known == 0) {
            known = play_out(c, tree, span, splits[likeliest], sides);
            *c->order = saved;
        }
        float tried_sides[2], tried = play_out(c, tree, span, splits[axis], tried_sides);
        *c->order = saved;
        if (tried < known) {
            known = tried;
            best = axis;
            memcpy(sides, tried_sides, sizeof tried_sides);
        }
    }
    return splits[best];
}
