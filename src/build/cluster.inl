/* A cluster is a set of pieces few enough to weld their vertices and sort them once. Every split of it can
 * then be priced by the leaves that each side needs, which is what fills them. */

enum { CLUSTER_PIECES = 32, CLUSTER_CORNERS = 4 * CLUSTER_PIECES, WELD_SLOT_BITS = 12, LEAF_BOXES = 8 };

/* A vertex is known by the first corner of the cluster that has it. This has a bit for each. */
typedef struct {
    uint64_t low, high;
} vertex_set;

typedef struct {
    vector_box box[CLUSTER_PIECES];
    vertex_set uses[CLUSTER_PIECES];
    uint32_t id[CLUSTER_PIECES];
    uint8_t flags[CLUSTER_PIECES];
    uint8_t load[CLUSTER_PIECES];     /* how much of a leaf's 16 triangles it takes */
    uint8_t order[3][CLUSTER_PIECES]; /* each subset is a range of all three, sorted along that axis */

    /* Four corners for each piece. Those of an updatable BLAS are welded only if their sources are the same.
     */
    uint8_t vertex[CLUSTER_CORNERS];
    float4 position[CLUSTER_CORNERS];
    int4 source[CLUSTER_CORNERS]; /* an index, and its mesh's first id */
} cluster;

RK_INLINE vertex_set unite(vertex_set a, vertex_set b)
{
    return (vertex_set){a.low | b.low, a.high | b.high};
}

RK_INLINE int32_t count_vertices(vertex_set set)
{
    return __builtin_popcountll(set.low) + __builtin_popcountll(set.high);
}

/* Fetches the corners of pieces from `first` on, for as long as they are of one mesh. Returns where it
 * stopped. */
RK_INLINE uint32_t fetch_corners(cluster *c, const rk_mesh_view *source, uint32_t first, uint32_t count,
                                 bool common, bool updatable)
{
    const rk_mesh_view mesh = copy_mesh(source, common);
    uint32_t i = first;
    for (; i < count && rk_mesh_has(&mesh, c->id[i]); i++) {
        uint32_t primitive = c->id[i] - mesh.first_id, flags = c->flags[i], is_pair = flags & RK_PIECE_PAIR;
        uint32_t fresh =
            (uint32_t)__builtin_ctz((flags >> RK_PIECE_LOW_SHIFT & flags >> RK_PIECE_HIGH_SHIFT) | 4);
        RK_UNROLLED_FOR (uint32_t corner = 0; corner < 4; corner++) {
            uint32_t index = corner < 3 ? rk_mesh_index(&mesh, primitive, corner)
                                        : rk_mesh_index(&mesh, primitive + is_pair, fresh);
            c->position[4 * i + corner] = load_vertex(&mesh, index);
            if (updatable)
                c->source[4 * i + corner] = (int4){(int32_t)index, (int32_t)mesh.first_id};
        }
        c->load[i] = (uint8_t)(mesh.number_kind == RK_NUMBER_BOX_CORNER ? RK_LEAF_TRIANGLES / LEAF_BOXES
                                                                        : 1 + is_pair);
    }
    return i;
}

RK_INLINE void fetch_cluster(cluster *c, const rk_tree *tree, uint32_t count)
{
    const rk_mesh_view *mesh = tree->meshes.meshes;
    for (uint32_t i = 0; i < count;) {
        mesh = rk_mesh_of(&tree->meshes, c->id[i], mesh);
        i = is_common(mesh) && !tree->updatable ? fetch_corners(c, mesh, i, count, true, false)
                                                : fetch_corners(c, mesh, i, count, false, tree->updatable);
    }
}

/* Every corner writes its number to its key's slot, last to first, and then reads back the first's. */
RK_INLINE void weld_cluster(cluster *c, float4 *keys, uint32_t count)
{
    _Alignas(32) uint32_t slots[CLUSTER_CORNERS];
    uint8_t firsts[1 << WELD_SLOT_BITS];
    if (count % 2)
        memcpy(keys + 4 * count, keys, 4 * sizeof *keys);
    for (uint32_t corner = 0; corner < 4 * count; corner += 8)
        *(uint8 *)(slots + corner) = hash_points(keys + corner) >> (32 - WELD_SLOT_BITS);
    for (uint32_t i = count; i-- > 0;)
        RK_UNROLLED_FOR (uint32_t back = 1; back <= 4; back++)
            firsts[slots[4 * i + 4 - back]] = (uint8_t)(4 * i + 4 - back);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t low = 0, high = 0;
        RK_UNROLLED_FOR (uint32_t corner = 4 * i; corner != 4 * i + 4; corner++) {
            uint32_t first = firsts[slots[corner]];
            if (RK_RARELY(!same_bits(keys[first], keys[corner])))
                first = find_first_equal(keys, corner);
            c->vertex[corner] = (uint8_t)first;
            low |= (uint64_t)(first < 64) << first % 64;
            high |= (uint64_t)(first / 64) << first % 64;
        }
        c->uses[i] = (vertex_set){low, high};
    }
}

/* Each piece's rank is the number of smaller keys, which are distinct. */
RK_INLINE void sort_cluster(cluster *c, uint32_t count, vector_box all)
{
    float4 centres[CLUSTER_PIECES + 8];
    for (uint32_t i = 0; i < count; i++)
        centres[i] = box_centre(c->box[i]) + 2 * low_half(all);
    RK_UNROLLED_FOR (uint32_t i = 0; i < 8; i++)
        centres[count + i] = (float4){0};
    int8 keys[3][CLUSTER_PIECES / 8];
    for (uint32_t first = 0; first < count; first += 8) {
        float8 rows[3];
        transpose_points(centres + first, rows);
        RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++)
            keys[axis][first / 8] = ((int8)rows[axis] & -CLUSTER_PIECES) | (LANE_NUMBERS + (int32_t)first);
    }
    for (uint32_t first = 0; first < count; first += 8) {
        int8 ranks[3] = {{0}};
        for (uint32_t other = 0; other < count; other++)
            RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++)
                ranks[axis] -=
                    less_int(splat_int(((const int32_t *)keys[axis])[other]), keys[axis][first / 8]);
        int8 packed = ranks[0] | ranks[1] << 8 | ranks[2] << 16;
        for (uint32_t i = first; i < RK_MIN(first + 8, count); i++)
            RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++)
                c->order[axis][(uint8_t)(packed[i - first] >> 8 * axis)] = (uint8_t)i;
    }
}

/* The error of a hit grows with the whole triangle (format/boxes.h). The last term outweighs the rounding. */
static void pad_part(cluster *c, uint32_t member)
{
    vector_box whole = empty_box(), part = c->box[member];
    for (uint32_t corner = 0; corner < 4; corner++)
        whole = max8(whole, point_box(c->position[4 * member + corner]));
    rk_box bounds = rk_record_box(&whole);
    float pad = rk_box_pad(&bounds);
    part += (float8){pad, pad, pad, 0, pad, pad, pad, 0};
    c->box[member] = part + max8(part, -part) * 0x1p-22f;
}

__attribute__((noinline)) static void load_cluster(cluster *c, const rk_tree *tree, const rk_piece *pieces,
                                                   uint32_t count)
{
    vector_box all = empty_box();
    for (uint32_t i = 0; i < count; i++) {
        c->box[i] = load_box(&pieces[i]);
        c->id[i] = pieces[i].id;
        c->flags[i] = (uint8_t)pieces[i].flags;
        all = max8(all, c->box[i]);
    }
    bool instances = tree->job->shape.kind == RK_KIND_INSTANCES;
    if (!instances)
        fetch_cluster(c, tree, count);
    sort_cluster(c, count, all);
    if (!instances)
        weld_cluster(c, tree->updatable ? (float4 *)c->source : c->position, count);
    for (uint32_t i = 0; tree->spare_count && i < count; i++)
        if (c->flags[i] & RK_PIECE_SPLIT)
            pad_part(c, i);
}

RK_INLINE bool fits_in_leaf(const cluster *c, const uint8_t *members, uint32_t count, float *area)
{
    vector_box box = empty_box();
    if (count > RK_LEAF_TRIANGLES)
        return false;
    vertex_set uses = {0, 0};
    uint32_t load = 0;
    for (uint32_t i = 0; i < count; i++) {
        uses = unite(uses, c->uses[members[i]]);
        load += c->load[members[i]];
        box = max8(box, c->box[members[i]]);
    }
    *area = half_area(box);
    return load <= RK_LEAF_TRIANGLES && count_vertices(uses) <= RK_LEAF_VERTICES;
}

/* One side of every split along an axis. Entry i is for i + 1 pieces on the left. */
typedef struct {
    float4 extent[CLUSTER_PIECES];
    _Alignas(32) int32_t vertices[CLUSTER_PIECES];
    int32_t load[CLUSTER_PIECES];
} sweep_side;

RK_INLINE void sweep_axis(const cluster *c, const uint8_t *members, uint32_t count, bool instances,
                          sweep_side sides[2])
{
    vector_box box[2] = {empty_box(), empty_box()};
    vertex_set uses[2] = {{0, 0}, {0, 0}};
    int32_t load[2] = {0, 0};
    RK_UNROLLED_FOR (int side = 0; side < 2; side++) {
        uint32_t last_group = (count - 2) & ~7u;
        memset(&sides[side].extent[last_group], 0, 8 * sizeof(float4));
        memset(&sides[side].vertices[last_group], 0, sizeof(int8));
        memset(&sides[side].load[last_group], 0, sizeof(int8));
    }
    for (uint32_t i = 0; i + 1 < count; i++)
        RK_UNROLLED_FOR (int side = 0; side < 2; side++) {
            uint32_t at = side ? count - 2 - i : i, member = members[at + side];
            box[side] = max8(box[side], c->box[member]);
            sides[side].extent[at] = box_extent(box[side]);
            if (instances)
                continue;
            uses[side] = unite(uses[side], c->uses[member]);
            load[side] += c->load[member];
            sides[side].vertices[at] = count_vertices(uses[side]);
            sides[side].load[at] = load[side];
        }
}

/* About how many leaves a side will take. A split costs some vertices, which both of its sides then hold. */
RK_INLINE float8 estimate_leaves(const sweep_side *side, uint32_t first)
{
    int8 vertices = *(const int8 *)&side->vertices[first], load = *(const int8 *)&side->load[first];
    float8 needed = max8(to_floats(vertices - 4) * (1 / 11.0f), to_floats(load) * (1 / 15.0f));
    float8 several = max8(needed + 0.3f, splat(2));
    return (float8)choose(less_int(max_int(vertices, load), splat_int(17)), (int8)splat(1), (int8)several);
}

typedef struct {
    uint32_t axis, left_count;
    float cost;
} cluster_split;

/* Tries `axes` axes, from `first_axis` on. */
RK_INLINE cluster_split sweep(const cluster *c, rk_span span, uint32_t first_axis, uint32_t axes,
                              bool instances, float leaf_cost)
{
    sweep_side sides[3][2];
    for (uint32_t i = 0; i < axes; i++)
        sweep_axis(c, &c->order[first_axis + i][span.first], span.count, instances, sides[i]);
    int8 best = splat_int(INT32_MAX);
    for (uint32_t group = 0; group + 1 < span.count; group += 8) {
        int8 on_left = LANE_NUMBERS + (int32_t)group + 1, on_right = (int32_t)span.count - on_left;
        for (uint32_t i = 0; i < axes; i++) {
            const sweep_side *left = &sides[i][0], *right = &sides[i][1];
            float8 left_leaves = instances ? to_floats(on_left) : estimate_leaves(left, group);
            float8 right_leaves = instances ? to_floats(on_right) : estimate_leaves(right, group);
            float8 cost = (half_areas(left->extent + group) + leaf_cost) * left_leaves +
                          (half_areas(right->extent + group) + leaf_cost) * right_leaves;
            int8 price =
                ((int8)cost & -4 * CLUSTER_PIECES) | (on_left + (int32_t)(CLUSTER_PIECES * (first_axis + i)));
            best = min_int(best, (price | (on_right - 1) >> 31) & INT32_MAX);
        }
    }
    uint32_t least = (uint32_t)least_lane(best);
    return (cluster_split){least / CLUSTER_PIECES % 4, least % CLUSTER_PIECES, rk_bits_float(least)};
}

RK_INLINE uint32_t widest_axis_of_span(const cluster *c, rk_span span)
{
    float4 widths = {0};
    RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++) {
        const uint8_t *order = c->order[axis] + span.first;
        widths[axis] = box_centre(c->box[order[span.count - 1]] - c->box[order[0]])[axis];
    }
    return widest_axis(widths);
}

/* The span is of the cluster's orders. */
__attribute__((noinline)) static cluster_split find_cluster_split(const cluster *c, const rk_tree *tree,
                                                                  rk_span span)
{
    bool fast = tree->quality == RK_QUALITY_FAST;
    uint32_t first_axis = fast ? widest_axis_of_span(c, span) : 0, axes = fast ? 1 : 3;
    return tree->job->shape.kind == RK_KIND_INSTANCES
               ? sweep(c, span, first_axis, axes, true, 0)
               : sweep(c, span, first_axis, axes, false, tree->record_cost);
}

/* Parts the other two orders as the split parts its own. */
RK_INLINE void apply_cluster_split(cluster *c, uint32_t first, uint32_t count, cluster_split split)
{
    uint32_t on_left = 0;
    for (uint32_t i = 0; i < split.left_count; i++)
        on_left |= 1u << c->order[split.axis][first + i];
    for (uint32_t turn = 1; turn < 3; turn++) {
        uint8_t *order = c->order[(split.axis + turn) % 3] + first, before[CLUSTER_PIECES];
        memcpy(before, order - first, sizeof before);
        uint32_t left = 0, right = split.left_count;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t member = before[first + i], goes_left = on_left >> member & 1;
            order[goes_left ? left : right] = (uint8_t)member;
            left += goes_left;
            right += !goes_left;
        }
    }
}
