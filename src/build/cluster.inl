/* A cluster is a set of pieces few enough to weld their vertices and sort them once. Every split of it can
 * then be priced by the leaves that each side needs, which is what fills them. */

enum { SMALL_CLUSTER = 32, CLUSTER_CORNERS = 4 * RK_LARGE_CLUSTER, WELD_SLOT_BITS = 12, LEAF_BOXES = 8 };

/* Each subset of a cluster is a range of all three orders, sorted along that axis. */
typedef struct {
    uint8_t along[3][RK_LARGE_CLUSTER];
} cluster_orders;

/* What some pieces take of a leaf. In a small cluster every vertex has a bit, in the first half of the words.
 * In a large one only those that pieces share do, and the others are counted. */
enum { VERTEX_WORDS = CLUSTER_CORNERS / 2 / 64, LOAD_SHIFT = 16 };

typedef struct {
    uint64_t vertices[VERTEX_WORDS];
    uint32_t counts; /* vertices with no bit, and above LOAD_SHIFT the pieces' share of the 16 triangles */
} leaf_usage;

/* Loops work on a copy of this, so that their stores cannot change it. */
typedef struct {
    cluster_orders *order;
    bool is_large;
    bool uses_all_words; /* of its vertices' bits, and not only the first half */
    vector_box *box;
    leaf_usage *usage;
    uint32_t *id;
    uint8_t *flags;

    /* Four corners for each piece. A vertex is known by the first corner that has its key: its position or,
     * in an updatable BLAS, its index and the number of its mesh. */
    float4 *key;
    uint16_t *vertex;
    uint8_t *mark; /* for each vertex. Whatever sets one clears it again */
} cluster;

RK_INLINE void carve_cluster(cluster *c, void *memory, uint32_t capacity)
{
    _Static_assert(sizeof *c->box + sizeof *c->usage + sizeof *c->id + sizeof *c->flags +
                           4 * (sizeof *c->key + sizeof *c->vertex + sizeof *c->mark) <=
                       RK_CLUSTER_BYTES_PER_PIECE,
                   "the arrays fit");
    c->is_large = capacity > SMALL_CLUSTER;
    c->box = memory;
    c->key = (float4 *)(c->box + capacity);
    c->usage = (leaf_usage *)(c->key + 4 * capacity);
    c->id = (uint32_t *)(c->usage + capacity);
    c->vertex = (uint16_t *)(c->id + capacity);
    c->mark = memset(c->vertex + 4 * capacity, 0, 4 * capacity);
    c->flags = c->mark + 4 * capacity;
}

/* Fetches the corners of pieces from `first` on, for as long as they are of one mesh. Returns where it
 * stopped. */
RK_INLINE uint32_t fetch_corners(const cluster *c, const rk_tree *tree, const rk_mesh_view *source,
                                 uint32_t first, uint32_t count, bool common, bool updatable)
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
            int4 origin = {(int32_t)index, (int32_t)(source - tree->meshes.meshes)};
            c->key[4 * i + corner] = updatable ? (float4)origin : load_vertex(&mesh, index);
        }
        uint32_t load =
            mesh.number_kind == RK_NUMBER_BOX_CORNER ? RK_LEAF_TRIANGLES / LEAF_BOXES : 1 + is_pair;
        c->usage[i].counts = load << LOAD_SHIFT;
    }
    return i;
}

RK_INLINE void fetch_cluster(const cluster *c, const rk_tree *tree, uint32_t count)
{
    const rk_mesh_view *mesh = tree->meshes.meshes;
    for (uint32_t i = 0; i < count;) {
        mesh = rk_mesh_of(&tree->meshes, c->id[i], mesh);
        i = is_common(mesh) && !tree->updatable
                ? fetch_corners(c, tree, mesh, i, count, true, false)
                : fetch_corners(c, tree, mesh, i, count, false, tree->updatable);
    }
}

/* Every corner writes its number to its key's slot, last to first, and then reads back the first's. */
RK_INLINE void weld_cluster(const cluster *c, uint32_t count)
{
    float4 *keys = c->key;
    _Alignas(32) uint32_t slots[CLUSTER_CORNERS];
    uint16_t firsts[1 << WELD_SLOT_BITS];
    if (count % 2)
        memcpy(keys + 4 * count, keys, 4 * sizeof *keys);
    for (uint32_t corner = 0; corner < 4 * count; corner += 8)
        *(uint8 *)(slots + corner) = hash_points(keys + corner) >> (32 - WELD_SLOT_BITS);
    for (uint32_t i = count; i-- > 0;)
        RK_UNROLLED_FOR (uint32_t back = 1; back <= 4; back++)
            firsts[slots[4 * i + 4 - back]] = (uint16_t)(4 * i + 4 - back);
    for (size_t i = 0; i < count; i++) {
        uint64_t low = 0, high = 0;
        RK_UNROLLED_FOR (size_t corner = 4 * i; corner != 4 * i + 4; corner++) {
            size_t first = firsts[slots[corner]];
            if (RK_RARELY(!same_bits(keys[first], keys[corner])))
                first = find_first_equal(keys, (uint32_t)corner);
            c->vertex[corner] = (uint16_t)first;
            low |= (uint64_t)(first < 64) << first % 64;
            high |= (uint64_t)(first / 64) << first % 64;
        }
        c->usage[i] = (leaf_usage){{low, high}, c->usage[i].counts};
    }
}

/* Returns how many there are. */
static uint32_t give_bits_to_shared_vertices(const cluster *c, uint32_t count)
{
    bool is_shared[CLUSTER_CORNERS] = {0};
    uint8_t bits[CLUSTER_CORNERS];
    for (size_t corner = 0; corner < 4 * count; corner++)
        is_shared[c->vertex[corner]] = c->vertex[corner] / 4 != corner / 4;
    uint32_t next = 0;
    for (uint32_t i = 0; i < count; i++) {
        leaf_usage *usage = &c->usage[i];
        memset(usage->vertices, 0, sizeof usage->vertices);
        RK_UNROLLED_FOR (uint32_t corner = 4 * i; corner != 4 * i + 4; corner++) {
            bits[corner] = (uint8_t)next;
            next += is_shared[corner];
            uint32_t vertex = c->vertex[corner];
            usage->vertices[bits[vertex] / 64] |= (uint64_t)is_shared[vertex] << bits[vertex] % 64;
            usage->counts += !is_shared[vertex] & (vertex == corner);
        }
    }
    return next;
}

/* Each piece's rank is the number of smaller keys, which are distinct. */
RK_INLINE void sort_cluster(const cluster *c, uint32_t count, vector_box all)
{
    float4 centres[RK_LARGE_CLUSTER + 8];
    for (uint32_t i = 0; i < count; i++)
        centres[i] = box_centre(c->box[i]) + 2 * low_half(all);
    RK_UNROLLED_FOR (uint32_t i = 0; i < 8; i++)
        centres[count + i] = (float4){0};
    int8 keys[3][RK_LARGE_CLUSTER / 8];
    for (uint32_t first = 0; first < count; first += 8) {
        float8 rows[3];
        transpose_points(centres + first, rows);
        RK_UNROLLED_FOR (int axis = 0; axis < 3; axis++)
            keys[axis][first / 8] = ((int8)rows[axis] & -RK_LARGE_CLUSTER) | (LANE_NUMBERS + (int32_t)first);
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
                c->order->along[axis][(uint8_t)(packed[i - first] >> 8 * axis)] = (uint8_t)i;
    }
}

/* The error of a hit grows with the whole triangle (format/boxes.h). The last term outweighs the rounding. */
static void pad_part(const cluster *c, uint32_t member)
{
    vector_box whole = empty_box(), part = c->box[member];
    for (uint32_t corner = 0; corner < 4; corner++)
        whole = max8(whole, point_box(c->key[4 * member + corner]));
    rk_box bounds = rk_record_box(&whole);
    float pad = rk_box_pad(&bounds);
    part += (float8){pad, pad, pad, 0, pad, pad, pad, 0};
    c->box[member] = part + max8(part, -part) * 0x1p-22f;
}

__attribute__((noinline)) static void load_cluster(cluster *source, const rk_tree *tree,
                                                   const rk_piece *pieces, uint32_t count)
{
    const cluster copy = *source, *c = &copy;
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
        weld_cluster(c, count);
    source->uses_all_words =
        c->is_large && give_bits_to_shared_vertices(source, count) > 64 * VERTEX_WORDS / 2;
    for (uint32_t i = 0; tree->spare_count && i < count; i++)
        if (c->flags[i] & RK_PIECE_SPLIT)
            pad_part(source, i);
}
