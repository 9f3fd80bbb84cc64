/* One ray's search on the GPU. It follows flow.inl.
 *
 * The lanes of a warp that trace at the same time go through one loop together. Each turn tests the boxes of
 * a node or leaf, by the same instructions. Instances and triangles wait until enough lanes have some. Rays
 * with triangles to test meanwhile go on through nodes (Aila and Laine's speculative traversal, 2009). */

/* A costly step waits until this many twelfths of the busy lanes need it. With a sum of at most 12, lanes
 * never all wait. */
enum { TEST_QUORUM = 6, INSTANCE_QUORUM = 4 };

typedef struct {
    rk_raw_hit nearest;
    bool is_procedural;
} search_result;

/* What changes seldom. */
typedef struct {
    const rk_shader *self;
    const rk_trace_request *request;
    hit_state *procedural;
    uint32_t flags, instance;
    search_result result;
    rk_ray world_ray;
    uint32_t world_near_slots;
} search_state;

enum {
    IN_TLAS = 1,
    NOT_ORDINARY = 2, /* see rk_ray_is_ordinary */
    NO_SUB_BOXES = 4,
    IN_BOXES = 8
};

/* In place of a reference, when an instance has been searched. It waits for queued pairs as a leaf does. */
enum { LEAVE_INSTANCE = RK_REF_LEAF };

typedef struct {
    const rk_accel *tree;
    rk_box_ray box_ray;
    rk_leaf_ray leaf_ray;
    float tmin, limit, skew;
    uint32_t traits;
    uint32_t next; /* the reference to visit; 0 once there is none */
    uint32_t depth, depth_at_instance;
    uint32_t leaf_ref, pairs; /* sub-boxes that the ray has entered, whose triangles are yet to be tested */
} search_lane;

RK_DEVICE bool has_any_hit(const search_state *state)
{
    return MAY_HAVE_STAGE(RK_EXPORT_ANY_HIT) && !(state->flags & RK_RAY_FORCE_OPAQUE) &&
           dispatch_of(state->self)->has_any_hit;
}

/* Whether a crossing needs more thought than a comparison with the nearest so far. */
RK_DEVICE bool has_rules(const search_state *state)
{
    const uint32_t culls = RK_RAY_CULL_BACK | RK_RAY_CULL_FRONT | RK_RAY_CULL_OPAQUE | RK_RAY_CULL_NON_OPAQUE;
    return state->flags & culls || has_any_hit(state);
}

RK_DEVICE bool in_boxes(const search_state *state, const search_lane *lane)
{
    return !(state->flags & RK_RAY_SKIP_PROCEDURAL) && lane->traits & IN_BOXES;
}

RK_DEVICE void enter_tree(search_lane *lane, const rk_accel *tree, const rk_ray *ray)
{
    tree = lane->tree = rk_global(tree);
    lane->box_ray = rk_make_box_ray(ray->origin, ray->direction);
    lane->skew = tree->skew;
    lane->traits = rk_ray_is_ordinary(ray->origin, ray->direction, tree->reach) ? 0 : NOT_ORDINARY;
    if (tree->kind == RK_KIND_INSTANCES) {
        lane->traits |= IN_TLAS;
        return;
    }
    lane->leaf_ray = rk_make_leaf_ray(ray);
    lane->traits |= tree->features & RK_FEATURE_SUB_BOXES ? 0 : NO_SUB_BOXES;
    lane->traits |= tree->kind == RK_KIND_BOXES ? IN_BOXES : 0;
}

/* Puts the ray in the instance that lane->next refers to, if it has anything to do there, and otherwise in
 * the root. */
RK_DEVICE void change_tree(search_state *state, search_lane *lane)
{
    const rk_accel *tree = rk_global(state->request->root);
    rk_ray ray = state->world_ray;
    if (lane->next & RK_REF_LEAF) {
        const rk_instance_record *stored = rk_instance_at(tree, lane->next);
        rk_instance_record record = rk_load_aligned(stored);
        bool sees = record.visible & state->request->mask;
        const rk_accel *blas = rk_global(sees ? rk_blas_of_entry(tree, record.entry) : tree);
        rk_ray moved = rk_ray_into_instance(&record, &ray);
        if (sees & !rk_skips_blas(state->flags, blas) & rk_line_is_valid(moved.origin, moved.direction)) {
            state->instance = (uint32_t)(stored - rk_instance_records(tree));
            lane->depth_at_instance = lane->depth ? lane->depth : RK_NONE;
            lane->next = RK_ROOT_REF;
            tree = blas;
            ray = moved;
        }
    }
    enter_tree(lane, tree, &ray);
}

RK_DEVICE bool is_at_instance(const search_lane *lane)
{
    return lane->traits & IN_TLAS && lane->next & RK_REF_LEAF;
}

/* Chooses what to visit next: the first of these siblings or, if there are none, of those on the stack. */
template <bool INSTANCED> RK_DEVICE void advance(search_lane *lane, rk_walk_stack stack, rk_siblings siblings)
{
    if (!siblings.slots) {
        lane->next = INSTANCED && lane->depth == lane->depth_at_instance ? LEAVE_INSTANCE : 0;
        if (lane->next || !lane->depth)
            return;
        siblings = stack[--lane->depth];
    }
    uint32_t slot = rk_first_slot(siblings.slots, lane->box_ray.near_slots);
    lane->next = __ldg(&rk_node_at(lane->tree, siblings.parent)->child[slot]);
    siblings.slots ^= 1u << slot;
    if (siblings.slots)
        stack[lane->depth++] = siblings;
}

RK_DEVICE rk_ray ray_in_tree(const search_state *state, bool in_tlas)
{
    if (in_tlas)
        return state->world_ray;
    rk_place place = rk_place_of(state->request->root, state->instance);
    return rk_ray_in_place(&place, &state->world_ray);
}

template <bool INSTANCED> RK_DEVICE void visit(search_state *state, search_lane *lane, rk_walk_stack stack)
{
    bool leaves = INSTANCED && lane->next == LEAVE_INSTANCE;
    if (leaves) {
        lane->tree = rk_global(state->request->root);
        lane->box_ray.near_slots = state->world_near_slots;
        lane->depth_at_instance = RK_NONE;
        advance<false>(lane, stack, {0, 0});
    }
    if (INSTANCED && leaves | is_at_instance(lane))
        change_tree(state, lane);
    rk_siblings siblings = {0, 0};
    if (!INSTANCED || !is_at_instance(lane)) {
        bool is_leaf = lane->next & RK_REF_LEAF;
        const rk_box_grid *grid = rk_grid_at(lane->tree, lane->next);
        uint32_t slots;
        if (INSTANCED && RK_RARELY(lane->traits & NOT_ORDINARY))
            slots = rk_test_grid_float64(grid, ray_in_tree(state, lane->traits & IN_TLAS), lane->limit,
                                         lane->skew);
        else
            slots = rk_test_grid<INSTANCED>(grid, &lane->box_ray, lane->tmin, lane->limit, lane->skew);
        if (is_leaf) {
            lane->leaf_ref = lane->next;
            lane->pairs = lane->traits & NO_SUB_BOXES
                              ? ~(~0u << (rk_leaf_at(lane->tree, lane->next)->count + 1) / 2)
                              : slots;
        } else {
            siblings = {lane->next, slots};
        }
    }
    advance<INSTANCED>(lane, stack, siblings);
}

/* These three return OUTCOME_ bits. Only a pipeline with such shaders calls the first two, and so needs its
 * request and payload in memory. */
RK_DEVICE_COLD uint32_t run_any_hit(const rk_shader *self, const rk_trace_request *request, rk_raw_hit hit,
                                    bool front)
{
    rk_place place = rk_place_of(request->root, hit.instance);
    rk_ray ray = ray_of_request(request);
    if (rk_leaf_at(place.blas, hit.geometry)->id_base & RK_LEAF_HAS_SPLITS &&
        !rk_leaf_owns_crossing(place.blas, hit.geometry, hit.primitive, rk_ray_in_place(&place, &ray), hit.t))
        return 0;
    uint32_t verdict = judge_triangle(self, request, hit, front);
    return verdict == RK_IGNORE           ? 0
           : verdict == RK_ACCEPT_AND_END ? OUTCOME_COMMITTED | OUTCOME_ENDED
                                          : OUTCOME_COMMITTED;
}

RK_DEVICE_COLD uint32_t run_intersection(const rk_shader *self, const rk_trace_request *request,
                                         rk_raw_hit hit, hit_state *best)
{
    return search_box(self, request, hit, best);
}

/* Applies the ray's flags to a box or a crossing, and runs its shaders. */
RK_DEVICE uint32_t judge(const search_state *state, rk_raw_hit *hit, bool is_box, bool front_in_blas)
{
    const rk_trace_request *request = state->request;
    rk_place place = rk_place_of(request->root, hit->instance);
    uint32_t geometry = rk_geometry_of(place.blas, hit->primitive), instance_flags = rk_place_flags(&place);
    bool opaque = rk_is_opaque(state->flags, &place, geometry),
         front = rk_faces_front(instance_flags, front_in_blas);
    if (rk_culls_opacity(state->flags, opaque))
        return 0;
    if (is_box && !MAY_HAVE_STAGE(RK_EXPORT_INTERSECTION)) {
        select_hit_group(state->self, request, &place, geometry); /* which fails unless the record is null */
        return 0;
    }
    if (is_box) {
        hit->t = fminf(request->ray.tmax, state->result.nearest.t);
        uint32_t outcome = run_intersection(state->self, request, *hit, state->procedural);
        hit->t = state->procedural->shown.t;
        return outcome;
    }
    if (rk_culls_face(state->flags, instance_flags, front) ||
        !rk_hit_precedes(request->root, hit, &state->result.nearest))
        return 0;
    return opaque || !has_any_hit(state) ? (uint32_t)OUTCOME_COMMITTED
                                         : run_any_hit(state->self, request, *hit, front);
}

RK_DEVICE void offer(search_state *state, search_lane *lane, uint32_t primitive, rk_crossing crossing)
{
    uint32_t id = rk_leaf_id(rk_global(rk_leaf_at(lane->tree, lane->leaf_ref)), primitive),
             outcome = OUTCOME_COMMITTED;
    rk_raw_hit hit = {crossing.t, crossing.u, crossing.v, id, lane->leaf_ref, state->instance};
    bool is_box = in_boxes(state, lane);
    if (RK_RARELY(has_rules(state) || is_box || hit.t == lane->limit) &&
        !(outcome = judge(state, &hit, is_box, crossing.front)))
        return;
    state->result = {hit, is_box && MAY_HAVE_STAGE(RK_EXPORT_INTERSECTION)};
    lane->limit = fminf(lane->limit, hit.t);
    if (outcome & OUTCOME_ENDED || state->flags & RK_RAY_ACCEPT_FIRST_HIT)
        lane->next = lane->pairs = lane->leaf_ref = 0;
}

RK_DEVICE void test_pair(search_state *state, search_lane *lane)
{
    uint32_t pair = rk_highest_bit(lane->pairs);
    lane->pairs ^= 1u << pair;
    rk_leaf_rows rows = rk_open_leaf(rk_leaf_at(lane->tree, lane->leaf_ref), lane->leaf_ray.axes);
    uint32_t words = rk_pair_words(&rows, pair);
    bool is_box = in_boxes(state, lane);
    rk_sheared_triangle first = rk_sheared_of_word(&rows, &lane->leaf_ray, words);
    rk_sheared_triangle second = rk_sheared_of_word(&rows, &lane->leaf_ray, words >> 16);
    uint32_t pending = (uint32_t)((2 * pair < rows.count) & (is_box | rk_may_cross(&first))) |
                       (uint32_t)((2 * pair + 1 < rows.count) & (is_box | rk_may_cross(&second))) << 1;
    /* Seldom may both be hit, so the second is then unpacked again rather than kept. */
    rk_sheared_triangle chosen = pending & 1 ? first : second;
    while (pending) {
        rk_crossing crossing =
            is_box ? rk_crossing{0, 0, 0, false} : rk_test_sheared(&chosen, lane->leaf_ray.z);
        if (is_box || (crossing.t > lane->tmin && crossing.t <= lane->limit))
            offer(state, lane, 2 * pair + !(pending & 1), crossing);
        pending = pending == 3 && lane->leaf_ref ? 2 : 0;
        if (RK_RARELY(pending)) {
            rows = rk_open_leaf(rk_leaf_at(lane->tree, lane->leaf_ref), lane->leaf_ray.axes);
            chosen = rk_sheared_of_word(&rows, &lane->leaf_ray, rk_pair_words(&rows, pair) >> 16);
        }
    }
}

template <bool INSTANCED>
RK_DEVICE void traverse(search_state *state, search_lane *lane, rk_walk_stack stack, uint32_t lanes)
{
    for (uint32_t busy = __popc(lanes); busy;) {
        bool at_leaf = lane->next & RK_REF_LEAF, may_visit = lane->next && !(at_leaf && lane->pairs);
        if (INSTANCED) {
            bool changes_tree =
                may_visit && at_leaf && (lane->traits & IN_TLAS || lane->next == LEAVE_INSTANCE);
            bool has_quorum = 12 * __popc(__ballot_sync(lanes, changes_tree)) >= INSTANCE_QUORUM * busy;
            may_visit &= has_quorum || !changes_tree;
        }
        if (may_visit)
            visit<INSTANCED>(state, lane, stack);
        uint32_t testers = __popc(__ballot_sync(lanes, lane->pairs));
        busy = __popc(__ballot_sync(lanes, lane->next | lane->pairs));
        if (lane->pairs && 12 * testers >= TEST_QUORUM * busy)
            test_pair(state, lane);
    }
}

RK_DEVICE void start_search(search_state *state, search_lane *lane)
{
    const rk_trace_request *request = state->request;
    const rk_accel *root = request->root;
    rk_ray ray = state->world_ray = ray_of_request(request);
    require(state->self, rk_ray_is_valid(&ray), RK_MISUSE_RAY, 0);
    lane->tmin = fabsf(ray.tmin);
    lane->limit = rk_first_limit(ray.tmax);
    lane->depth_at_instance = RK_NONE;
    if (!root)
        return;
    root = rk_global(root);
    bool is_tlas = root->kind == RK_KIND_INSTANCES;
    lane->next = is_tlas && root->item_count == 1 ? rk_first_instance_ref(root) : RK_ROOT_REF;
    change_tree(state, lane);
    state->world_near_slots = lane->box_ray.near_slots;
    if (is_tlas ? is_at_instance(lane) : rk_skips_blas(state->flags, root))
        lane->next = 0;
}

/* A procedural hit's own state goes to *procedural. One copy serves every trace, and its stack is free again
 * before a closest-hit shader runs. */
RK_DEVICE_COLD search_result search(const rk_shader *self, const rk_trace_request *request,
                                    hit_state *procedural)
{
    search_state state = {
        self, request, procedural, search_flags(self, request), 0, {rk_no_hit(INFINITY), false}};
    search_lane lane = {};
    rk_walk_stack stack;
    start_search(&state, &lane);
    uint32_t lanes = __activemask();
    if (__any_sync(lanes, lane.traits & (IN_TLAS | NOT_ORDINARY)))
        traverse<true>(&state, &lane, stack, lanes);
    else
        traverse<false>(&state, &lane, stack, lanes);
    return state.result;
}
