/* The search for one point's nearest triangle. It narrows a limit in float32, and notes the few triangles
 * that may lie within it. Those that still may at the end are measured in float64. */

enum { MAX_NOTED_LEAVES = 8 };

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
    uint32_t noted_count;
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

/* The slots that may hold something within the squared bound, with their squared distances. */
RK_INLINE uint32_t slots_within(const rk_point_view *view, const rk_node *node, float bound, vf *distances)
{
    *distances = squared_box_distances(view, &node->boxes);
    vm unused = vi_equal((vi)load_rows(node->child, node->child), vi_all(RK_EMPTY_REF));
    uint32_t slots = vm_bits(vf_at_most(*distances, vf_all(bound)) & ~unused) & 0xFF;
    for (uint32_t left = RK_RARELY(view->sheared) ? slots : 0; left; left &= left - 1) {
        uint32_t slot = lowest_bit(left);
        float distance = rk_sheared_box_distance(view, &node->boxes, slot);
        FLOAT_LANE(*distances, slot) = RK_MAX(FLOAT_LANE(*distances, slot), distance * distance);
        slots ^= (uint32_t)(distance * distance > bound) << slot;
    }
    return slots;
}

/* The next leaf or instance that may hold something within the limit, or 0. */
RK_INLINE uint32_t next_near_leaf(const rk_accel *tree, const rk_point_view *view, rk_waiting **top,
                                  float limit)
{
    float bound = rk_squared_bound(view, limit);
    for (;;) {
        do
            --*top;
        while ((*top)->entry > (int32_t)rk_float_bits(bound));
        uint32_t ref = (*top)->ref;
        if (!ref)
            return 0;
        for (;;) {
            if (ref & RK_REF_LEAF)
                return ref;
            const rk_node *node = rk_node_at(tree, ref);
            vf distances[PARTS];
            uint32_t slots = slots_within(view, node, bound, distances);
            if (!slots)
                break;
            ref = descend(tree, node, (const int32_t *)distances, slots, (walk_kind){0}, top);
        }
    }
}

static void search_mesh(nearest_search *search, const rk_place *place, const rk_point_view *view)
{
    if (place->blas->kind != RK_KIND_TRIANGLES)
        return;
    rk_waiting stack[RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH)];
    uint32_t depth, ref;
    rk_start_walk(stack, &depth);
    rk_waiting *top = stack + depth;
    while ((ref = next_near_leaf(place->blas, view, &top, search->limit)))
        search_leaf(search, place, view, ref);
}

static void search_instances(nearest_search *search, const rk_point_view *view)
{
    const rk_accel *root = search->root;
    rk_waiting stack[RK_STACK_ENTRIES(RK_MAX_TLAS_DEPTH)];
    uint32_t depth, ref;
    rk_start_walk(stack, &depth);
    rk_waiting *top = stack + depth;
    while ((ref = next_near_leaf(root, view, &top, search->limit))) {
        const rk_instance_record *record = rk_instance_at(root, ref);
        if (!(record->visible & search->query->mask))
            continue;
        rk_place place = rk_place_of(root, (uint32_t)(record - rk_instance_records(root)));
        rk_point_view inside = rk_instance_view(root, &place, search->query->point, search->zoom);
        search_mesh(search, &place, &inside);
    }
}

static void find_nearest(const rk_accel *root, const rk_point_query *query, rk_raw_nearest *best)
{
    nearest_search search;
    search.root = root;
    search.query = query;
    search.best = best;
    search.zoom = rk_zoom_for(root, query->point);
    search.tolerance = 0x1p-19f + root->skew / 8;
    search.limit = rk_zoomed_limit(query->radius, search.zoom);
    search.noted_count = 0;

    rk_point_view view = rk_plain_view(query->point, search.zoom);
    rk_place top = {rk_tree_to_search(root, query->mask), NULL, 0};
    if (top.blas && top.blas->kind == RK_KIND_INSTANCES)
        search_instances(&search, &view);
    else if (top.blas)
        search_mesh(&search, &top, &view);
    measure_noted(&search);
}
