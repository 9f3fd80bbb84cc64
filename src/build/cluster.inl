/* A cluster is a set of pieces few enough to weld their vertices and sort them once. Every split of it can
 * then be priced by the leaves that each side needs, which is what fills them. */

enum {
    CLUSTER_PIECES = 32,
    CLUSTER_VERTICES = 4 * CLUSTER_PIECES,
    WELD_SLOT_BITS = 10,
    LEAF_BOXES = RK_LEAF_TRIANGLES / 2
};

/* A bit for each vertex of a cluster. */
typedef struct {
    uint64_t low, high;
} vertex_set;

typedef struct {
    vector_box box[CLUSTER_PIECES];
    vertex_set uses[CLUSTER_PIECES];
    uint32_t id[CLUSTER_PIECES];
    uint8_t flags[CLUSTER_PIECES];
    uint8_t load[CLUSTER_PIECES]; /* how much of a leaf's 16 triangles it takes */
    uint8_t corners[CLUSTER_PIECES][2][4];
    uint8_t order[3][CLUSTER_PIECES]; /* each subset is a range of all three, sorted along that axis */

    /* Vertices count from 1. Those of an updatable BLAS are the same only if their sources are. */
    float4 position[CLUSTER_VERTICES + 2];
    float4 source[CLUSTER_VERTICES + 2]; /* the bits of an index and of a mesh's first id */
} cluster;

RK_INLINE vertex_set unite(vertex_set a, vertex_set b)
{
    return (vertex_set){a.low | b.low, a.high | b.high};
}

RK_INLINE int32_t count_vertices(vertex_set set)
{
    return __builtin_popcountll(set.low) + __builtin_popcountll(set.high);
}

RK_INLINE uint32_t weld_slot(float4 key)
{
    uint64_t halves[2];
    memcpy(halves, &key, sizeof halves);
    uint64_t hash = halves[0] * UINT64_C(0x9E3779B97F4A7C15) + halves[1] * UINT64_C(0xC2B2AE3D27D4EB4F);
    return (uint32_t)((hash ^ hash << 29) >> (64 - WELD_SLOT_BITS));
}

/* The number of the vertex with this key. An empty slot reads as the new vertex, so that only a collision
 * takes a branch. */
RK_INLINE uint32_t weld(uint8_t *slots, uint32_t *next, float4 *keys, float4 key)
{
    keys[0] = keys[*next] = key;
    uint32_t slot = weld_slot(key);
    while (RK_RARELY(!same_bits(keys[slots[slot]], key)))
        slot = (slot + 1) % (1 << WELD_SLOT_BITS);
    uint32_t found = slots[slot], is_new = found == 0, number = found | (*next & -is_new);
    slots[slot] = (uint8_t)number;
    *next += is_new;
    return number;
}

RK_INLINE void weld_cluster(cluster *c, const rk_tree *tree, uint32_t count, bool updatable)
{
    uint8_t slots[1 << WELD_SLOT_BITS] = {0};
    uint32_t next = 1;
    const rk_mesh_view *found = tree->meshes.meshes;
    rk_mesh_view mesh = *found;
    for (uint32_t i = 0; i < count; i++) {
        if (RK_RARELY(!rk_mesh_has(&mesh, c->id[i])))
            mesh = *(found = rk_mesh_of(&tree->meshes, c->id[i], found));
        uint32_t primitive = c->id[i] - mesh.first_id, is_pair = c->flags[i] & RK_PIECE_PAIR;
        unsigned __int128 uses = 0;
        for (uint32_t half = 0; half <= is_pair; half++)
            RK_UNROLLED_FOR (uint32_t corner = 0; corner < 3; corner++) {
                uint32_t index = rk_mesh_index(&mesh, primitive + half, corner), number;
                float4 position = load_vertex(&mesh, index);
                if (updatable) {
                    c->position[next] = position;
                    number =
                        weld(slots, &next, c->source, (float4)(int4){(int32_t)index, (int32_t)mesh.first_id});
                } else {
                    number = weld(slots, &next, c->position, position);
                }
                c->corners[i][half][corner] = (uint8_t)number;
                uses |= (unsigned __int128)1 << (number - 1);
            }
        c->uses[i] = (vertex_set){(uint64_t)uses, (uint64_t)(uses >> 64)};
        c->load[i] = (uint8_t)(mesh.number_kind == RK_NUMBER_BOX_CORNER ? RK_LEAF_TRIANGLES / LEAF_BOXES
                                                                        : 1 + is_pair);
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
    for (uint32_t half = 0; half <= (c->flags[member] & RK_PIECE_PAIR); half++)
        for (int corner = 0; corner < 3; corner++)
            whole = max8(whole, point_box(c->position[c->corners[member][half][corner]]));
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
    sort_cluster(c, count, all);
    if (tree->job->shape.kind == RK_KIND_INSTANCES)
        return;
    if (tree->updatable)
        weld_cluster(c, tree, count, true);
    else
        weld_cluster(c, tree, count, false);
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

RK_INLINE cluster_split sweep(const cluster *c, uint32_t first, uint32_t count, bool instances,
                              float leaf_cost)
{
    sweep_side sides[3][2];
    for (int axis = 0; axis < 3; axis++)
        sweep_axis(c, &c->order[axis][first], count, instances, sides[axis]);
    int8 best = splat_int(INT32_MAX);
    for (uint32_t group = 0; group + 1 < count; group += 8) {
        int8 place = LANE_NUMBERS + (int32_t)group, unused = ((int32_t)count - 2 - place) >> 31;
        for (int32_t axis = 0; axis < 3; axis++) {
            const sweep_side *left = &sides[axis][0], *right = &sides[axis][1];
            float8 on_left = instances ? to_floats(place + 1) : estimate_leaves(left, group);
            float8 on_right =
                instances ? to_floats((int32_t)count - 1 - place) : estimate_leaves(right, group);
            float8 cost = (half_areas(left->extent + group) + leaf_cost) * on_left +
                          (half_areas(right->extent + group) + leaf_cost) * on_right;
            int8 price = ((int8)cost & -4 * CLUSTER_PIECES) | (place + CLUSTER_PIECES * axis);
            best = min_int(best, (price | unused) & INT32_MAX);
        }
    }
    uint32_t least = (uint32_t)least_lane(best);
    return (cluster_split){least / CLUSTER_PIECES % 4, least % CLUSTER_PIECES + 1, rk_bits_float(least)};
}

__attribute__((noinline)) static cluster_split
find_cluster_split(const cluster *c, uint32_t first, uint32_t count, bool instances, float leaf_cost)
{
    return instances ? sweep(c, first, count, true, 0) : sweep(c, first, count, false, leaf_cost);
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
