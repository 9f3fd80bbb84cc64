/* The search for one point's nearest triangle. It narrows a limit in float32, and notes the few triangles
 * that may lie within it. Those that still may at the end are measured in float64. */

enum { MAX_NOTED_LEAVES = 8, MEASURED_OUTRIGHT = 2 /* a leaf of so few triangles repays no estimate */ };

typedef struct {
    vf least[PARTS];
    rk_place place;
    uint32_t ref;
} noted_leaf;

typedef struct {
    const rk_accel *root;
    const rk_point_query *query;
    rk_raw_nearest *best;
    float zoom, tolerance;
    float limit; /* the nearest triangle is no farther */
    uint32_t noted_count, visits;
    noted_leaf noted[MAX_NOTED_LEAVES];
} nearest_search;

RK_INLINE uint32_t lanes_within(const vf distances[PARTS], float limit)
{
    uint32_t lanes = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        lanes |= vm_bits(vf_at_most(distances[part], vf_all(limit))) << LANES * part;
    return lanes;
}

static void measure_noted(nearest_search *search)
{
    for (uint32_t i = 0; i < search->noted_count; i++) {
        const noted_leaf *noted = &search->noted[i];
        for (uint32_t left = lanes_within(noted->least, search->limit); left; left &= left - 1)
            rk_offer_triangle(search->best, search->root, &noted->place, noted->ref, lowest_bit(left),
                              search->query->point);
    }
    search->noted_count = 0;
}

RK_INLINE void search_leaf(nearest_search *search, const rk_place *place, const rk_point_view *view,
                           uint32_t ref)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, ref);
    if (leaf->count <= MEASURED_OUTRIGHT) {
        for (uint32_t i = 0; i < leaf->count; i++)
            rk_offer_triangle(search->best, search->root, place, ref, i, search->query->point);
        float limit = rk_zoomed_limit(sqrt(search->best->foot.squared), search->zoom);
        search->limit = RK_MIN(search->limit, limit);
        return;
    }
    leaf_vertices seen = vertices_in_view(view, leaf);
    vf least[PARTS], most[PARTS];
    bound_triangles(leaf, &seen, search->tolerance, least, most);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        least[part] -= view->slack;
    if (!lanes_within(least, search->limit))
        return;
    float limit = rk_bits_float(least_word((const uint32_t *)most)) + view->slack;
    search->limit = RK_MIN(search->limit, limit);
    if (RK_RARELY(search->noted_count == MAX_NOTED_LEAVES))
        measure_noted(search);
    noted_leaf *noted = &search->noted[search->noted_count++];
    memcpy(noted->least, least, sizeof least);
    noted->place = *place;
    noted->ref = ref;
}

/* A node on the way down. A key is the bits of a slot's squared distance, with the slot in the lowest 3.
 * Picking the least each time beats sorting, whose branches cannot be guessed. */
typedef struct {
    vi keys;
    const rk_node *node;
} open_node;

enum { SLOT_BITS = RK_NODE_SLOTS - 1, NO_KEY = INT32_MAX };

typedef struct {
    const rk_accel *tree;
    const rk_point_view *view;
    open_node *path;
    size_t depth;
} near_walk;

RK_INLINE vi slot_keys(const rk_point_view *view, const rk_node *node)
{
    vi keys = ((vi)squared_box_distances(view, &node->boxes) & ~SLOT_BITS) | (LANE_NUMBERS & SLOT_BITS);
    vm unused = vi_equal((vi)load_rows(node->child, node->child), vi_all(RK_EMPTY_REF));
    return vi_select(unused, vi_all(NO_KEY), keys);
}

RK_INLINE vi greatest_key(const rk_point_view *view, float limit)
{
    return vi_all((int32_t)rk_float_bits(rk_squared_bound(view, limit)) | SLOT_BITS);
}

RK_INLINE near_walk start_near_walk(const rk_accel *tree, const rk_point_view *view, open_node *path)
{
    path[0] = (open_node){slot_keys(view, rk_nodes(tree)), rk_nodes(tree)};
    return (near_walk){tree, view, path, 0};
}

/* The next leaf or instance that may hold something within the limit, or 0. */
RK_INLINE uint32_t next_near_leaf(near_walk *walk, float limit)
{
    vi most = greatest_key(walk->view, limit);
    for (open_node now = walk->path[walk->depth];;) {
        if (!vm_bits(vi_at_most(now.keys, most))) {
            if (!walk->depth)
                return 0;
            now = walk->path[--walk->depth];
            continue;
        }
        vi least = now.keys;
        RK_UNROLLED_FOR (int step = 1; step < RK_NODE_SLOTS; step *= 2)
            least = vi_min(least, (vi)shuffle_rows((vf)least, LANE_NUMBERS ^ step));
        uint32_t slot = (uint32_t)least[0] & SLOT_BITS, ref = now.node->child[slot];
        now.keys = vi_select(vi_equal(now.keys, least), vi_all(NO_KEY), now.keys);
        if (RK_RARELY(walk->view->sheared) &&
            rk_sheared_box_is_beyond(walk->view, &now.node->boxes, slot, rk_squared_bound(walk->view, limit)))
            continue;
        walk->path[walk->depth] = now;
        __builtin_prefetch(rk_bytes_at(rk_node_at(walk->tree, ref), 64));
        __builtin_prefetch(rk_bytes_at(rk_node_at(walk->tree, ref), 128));
        if (ref & RK_REF_LEAF)
            return ref;
        walk->depth++;
        now.node = rk_node_at(walk->tree, ref);
        now.keys = slot_keys(walk->view, now.node);
    }
}

/* After a few leaves the limit hardly falls any more, so order no longer pays. The rest then wait in queues,
 * where the processor can overlap their visits. A full queue serves as a stack, which the tree's depth
 * bounds. */
enum { ORDERED_VISITS = 6, BULK_ROOM = 8 * RK_MAX_BLAS_DEPTH, BULK_LEAVES = 24 };

typedef struct {
    uint32_t nodes[BULK_ROOM + RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH) + 2 * LANES];
    uint32_t leaves[BULK_ROOM + 2 * LANES];
} bulk_queues;

RK_INLINE void queue_children(bulk_queues *queues, size_t *nodes, size_t *leaves, open_node from, vi most)
{
    vi children = (vi)load_rows(from.node->child, from.node->child);
    uint32_t slots = vm_bits(vi_at_most(from.keys, most)) & 0xFF, is_leaf = leaves_among(children);
    vi_store_chosen(queues->nodes + *nodes, slots & ~is_leaf, children);
    vi_store_chosen(queues->leaves + *leaves, slots & is_leaf, children);
    *nodes += count_bits(slots & ~is_leaf);
    *leaves += count_bits(slots & is_leaf);
}

static void search_leaves(nearest_search *search, const rk_place *place, const rk_point_view *view,
                          uint32_t *refs, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const rk_leaf *leaf = rk_leaf_at(place->blas, refs[i]);
        leaf_vertices seen = vertices_in_view(view, leaf);
        refs[kept] = refs[i];
        kept += !lies_beyond(leaf, &seen, search->tolerance, search->limit + view->slack);
    }
    for (size_t i = 0; i < kept; i++)
        search_leaf(search, place, view, refs[i]);
}

static void finish_in_bulk(nearest_search *search, const rk_place *place, const near_walk *walk)
{
    const rk_point_view *view = walk->view;
    bulk_queues queues;
    size_t next = 0, end = 0, leaves = 0;
    vi most = greatest_key(view, search->limit);
    for (size_t level = 0; level <= walk->depth; level++)
        queue_children(&queues, &end, &leaves, walk->path[level], most);
    while (next < end) {
        if (leaves > BULK_LEAVES) {
            search_leaves(search, place, view, queues.leaves, leaves);
            leaves = 0;
            most = greatest_key(view, search->limit);
        }
        const rk_node *node =
            rk_node_at(place->blas, queues.nodes[RK_RARELY(end > BULK_ROOM) ? --end : next++]);
        queue_children(&queues, &end, &leaves, (open_node){slot_keys(view, node), node}, most);
    }
    search_leaves(search, place, view, queues.leaves, leaves);
}

static void search_mesh(nearest_search *search, const rk_place *place, const rk_point_view *view)
{
    open_node path[RK_MAX_BLAS_DEPTH];
    near_walk walk = start_near_walk(place->blas, view, path);
    for (uint32_t ref; (ref = next_near_leaf(&walk, search->limit));) {
        search_leaf(search, place, view, ref);
        if (++search->visits >= ORDERED_VISITS && !view->sheared) {
            finish_in_bulk(search, place, &walk);
            return;
        }
    }
}

static void search_instances(nearest_search *search, const rk_point_view *view)
{
    const rk_accel *root = search->root;
    open_node path[RK_MAX_TLAS_DEPTH];
    near_walk walk = start_near_walk(root, view, path);
    for (uint32_t ref; (ref = next_near_leaf(&walk, search->limit));) {
        rk_place place;
        if (!rk_place_to_search(root, rk_instance_at(root, ref), search->query->mask, &place))
            continue;
        rk_point_view inside;
        rk_set_instance_view(&inside, root, &place, search->query->point, search->zoom);
        search_mesh(search, &place, &inside);
    }
}

RK_INLINE void find_nearest(const rk_accel *root, const rk_point_query *query, rk_raw_nearest *best)
{
    nearest_search search;
    search.root = root;
    search.query = query;
    search.best = best;
    search.zoom = rk_zoom_for(root, query->point);
    search.tolerance = 0x1p-19f + root->skew / 8;
    search.limit = rk_zoomed_limit(query->radius, search.zoom);
    search.noted_count = search.visits = 0;

    rk_point_view view;
    rk_set_plain_view(&view, query->point, search.zoom);
    rk_place top = {rk_tree_to_search(root, query->mask), NULL, 0};
    if (top.blas && top.blas->kind == RK_KIND_INSTANCES)
        search_instances(&search, &view);
    else if (top.blas)
        search_mesh(&search, &top, &view);
    if (search.noted_count)
        measure_noted(&search);
}
