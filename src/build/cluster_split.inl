/* Choosing where to split part of a cluster. Spans here are of the cluster's orders. */

/* Returns the total's count of vertices, with its load above LOAD_SHIFT. */
RK_INLINE int32_t add_usage(leaf_usage *total, const leaf_usage *more, int words)
{
    int32_t counts = (int32_t)(total->counts += more->counts);
    RK_UNROLLED_FOR (int i = 0; i < words; i++)
        counts += __builtin_popcountll(total->vertices[i] |= more->vertices[i]);
    return counts;
}

RK_INLINE bool fits_in_leaf(int32_t counts)
{
    return ((counts & 0xFFFF) <= RK_LEAF_VERTICES) & (counts >> LOAD_SHIFT <= RK_LEAF_TRIANGLES);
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
    return fits_in_leaf(counts) ? half_area(box) : NO_LEAF;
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
RK_INLINE float8 estimate_leaves(const sweep_side *side, uint32_t first, float copied)
{
    int8 counts = *(const int8 *)&side->counts[first], vertices = counts & 0xFFFF,
         load = counts >> LOAD_SHIFT;
    float8 needed = max8((to_floats(vertices) - copied) * (1 / (14.5f - copied)),
                         to_floats(load) * (1.0f / RK_LEAF_TRIANGLES));
    needed = max8(needed, splat(1.5f));
    float8 several = to_floats(truncate8(needed + 0.999f)) * 0.6f + (needed + 0.7f) * 0.4f;
    int8 fits = less_int(max_int(vertices, load), splat_int(RK_LEAF_VERTICES + 1));
    return (float8)choose(fits, (int8)splat(1), (int8)several);
}

typedef struct {
    uint32_t axis, left_count;
    float cost;
    float leaf_area[2]; /* of each side, as area_as_leaf gives it */
} cluster_split;

RK_INLINE cluster_split sweep_axis(const cluster *c, rk_span span, uint32_t axis, int words, float leaf_cost)
{
    bool instances = !words;
    sweep_side sides[2];
    sweep(c, c->order->along[axis] + span.first, span.count, words, sides);
    float copied = words == VERTEX_WORDS ? estimate_copied_vertices(sides[1].counts[0]) : 3;
    int8 best = splat_int(INT32_MAX);
    for (uint32_t group = 0; group + 1 < span.count; group += 8) {
        int8 on_left = LANE_NUMBERS + (int32_t)group + 1, on_right = (int32_t)span.count - on_left;
        float8 left_leaves = instances ? to_floats(on_left) : estimate_leaves(&sides[0], group, copied);
        float8 right_leaves = instances ? to_floats(on_right) : estimate_leaves(&sides[1], group, copied);
        float8 cost = (half_areas(sides[0].extent + group) + leaf_cost) * left_leaves +
                      (half_areas(sides[1].extent + group) + leaf_cost) * right_leaves;
        best = min_int(best,
                       (((int8)cost & -2 * RK_LARGE_CLUSTER) | on_left | (on_right - 1) >> 31) & INT32_MAX);
    }
    uint32_t least = (uint32_t)least_lane(best), at = least % RK_LARGE_CLUSTER - 1;
    cluster_split split = {axis, at + 1, rk_bits_float(least), {NO_LEAF, NO_LEAF}};
    RK_UNROLLED_FOR (int right = 0; right < 2; right++) {
        float areas[2] = {NO_LEAF, half_area_of_extent(sides[right].extent[at])};
        split.leaf_area[right] = areas[!instances && fits_in_leaf(sides[right].counts[at])];
    }
    return split;
}

__attribute__((noinline)) static cluster_split split_along(const cluster *c, const rk_tree *tree,
                                                           rk_span span, uint32_t axis)
{
    if (tree->job->shape.kind == RK_KIND_INSTANCES)
        return sweep_axis(c, span, axis, 0, 0);
    return c->is_large ? sweep_axis(c, span, axis, VERTEX_WORDS, tree->record_cost)
                       : sweep_axis(c, span, axis, VERTEX_WORDS / 2, tree->record_cost);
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

/* Returns the axis of the least cost. */
RK_INLINE uint32_t split_along_each_axis(const cluster *c, const rk_tree *tree, rk_span span,
                                         cluster_split splits[3])
{
    uint32_t least = UINT32_MAX;
    RK_UNROLLED_FOR (uint32_t axis = 0; axis < 3; axis++) {
        splits[axis] = split_along(c, tree, span, axis);
        least = RK_MIN(least, (rk_float_bits(splits[axis].cost) & ~3u) | axis);
    }
    return least % 4;
}

RK_INLINE cluster_split split_by_estimate(const cluster *c, const rk_tree *tree, rk_span span)
{
    if (tree->quality == RK_QUALITY_FAST)
        return split_along(c, tree, span, widest_axis_of_span(c, span));
    cluster_split splits[3];
    return splits[split_along_each_axis(c, tree, span, splits)];
}

/* Parts the other two orders as the split parts its own. */
static void apply_cluster_split(const cluster *c, rk_span span, cluster_split split)
{
    uint8_t on_left[RK_LARGE_CLUSTER] = {0}, before[RK_LARGE_CLUSTER];
    for (uint32_t i = 0; i < split.left_count; i++)
        on_left[c->order->along[split.axis][span.first + i]] = 1;
    for (uint32_t turn = 1; turn < 3; turn++) {
        uint8_t *order = c->order->along[(split.axis + turn) % 3];
        memcpy(before, order, sizeof before);
        uint32_t left = span.first, right = span.first + split.left_count;
        for (uint32_t i = span.first; i < span.first + span.count; i++) {
            uint32_t member = before[i], goes_left = on_left[member];
            order[goes_left ? left : right] = (uint8_t)member;
            left += goes_left;
            right += !goes_left;
        }
    }
}

enum { DEEPEST_PLAY = 8 };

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
    uint32_t likeliest = split_along_each_axis(c, tree, span, splits), best = likeliest;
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
