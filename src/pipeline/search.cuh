/* One ray's search on the GPU. It follows flow.inl.
 *
 * The lanes of a warp that trace at the same time go through one loop together. Each turn tests the boxes of
 * a node or leaf, by the same instructions. Triangles wait until enough lanes have some, and meanwhile their
 * rays go on through nodes (Aila and Laine's speculative traversal, 2009). Only what that loop needs is in
 * registers. */

#ifndef TEST_SHARE
#define TEST_SHARE 2
#endif
#ifndef SPECULATE
#define SPECULATE 1
#endif

/* In local memory. */
typedef struct {
    const rk_shader *self;
    const rk_trace_request *request;
    uint32_t flags;
    rk_ray world_ray, ray; /* the second is in the current tree's space */
    rk_place place;
    rk_raw_hit nearest;
    bool is_procedural;
    hit_state procedural;
} search_state;

enum {
    IN_TLAS = 1,
    NOT_ORDINARY = 2, /* see rk_ray_is_ordinary */
    NO_SUB_BOXES = 4,
    IN_BOXES = 8,
    HAS_RULES = 16, /* a crossing needs more thought than a comparison with the nearest */
    FIRST_WILL_DO = 32,
    TRAITS_OF_RAY = HAS_RULES | FIRST_WILL_DO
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

RK_DEVICE void enter_tree(search_state *state, search_lane *lane, rk_place place, const rk_ray *ray)
{
    const rk_accel *tree = lane->tree = rk_global(place.blas);
    state->place = place;
    state->ray = *ray;
    lane->box_ray = rk_make_box_ray(ray->origin, ray->direction);
    lane->skew = tree->skew;
    lane->traits &= TRAITS_OF_RAY;
    lane->traits |= rk_ray_is_ordinary(ray->origin, ray->direction, tree->reach) ? 0 : NOT_ORDINARY;
    if (tree->kind == RK_KIND_INSTANCES) {
        lane->traits |= IN_TLAS;
        return;
    }
    lane->leaf_ray = rk_make_leaf_ray(ray);
    lane->traits |= tree->features & RK_FEATURE_SUB_BOXES ? 0 : NO_SUB_BOXES;
    lane->traits |= tree->kind == RK_KIND_BOXES ? IN_BOXES : 0;
}

/* False if the ray has nothing to do there. */
RK_DEVICE bool enter_instance(search_state *state, search_lane *lane, const rk_instance_record *record)
{
    const rk_accel *tlas = lane->tree;
    if (!(record->visible & state->request->mask))
        return false;
    rk_place place = {rk_blas_of_entry(tlas, record->entry), record,
                      (uint32_t)(record - rk_instance_records(tlas))};
    rk_ray ray = rk_ray_into_instance(record, &state->world_ray);
    if (rk_skips_blas(state->flags, rk_global(place.blas)) || !rk_line_is_valid(ray.origin, ray.direction))
        return false;
    enter_tree(state, lane, place, &ray);
    lane->depth_at_instance = lane->depth ? lane->depth : RK_NONE;
    lane->next = RK_ROOT_REF;
    return true;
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

template <bool INSTANCED> RK_DEVICE void visit(search_state *state, search_lane *lane, rk_walk_stack stack)
{
    if (INSTANCED && lane->next == LEAVE_INSTANCE) {
        enter_tree(state, lane, {state->request->root, NULL, 0}, &state->world_ray);
        lane->depth_at_instance = RK_NONE;
        advance<false>(lane, stack, {0, 0});
    }
    bool at_instance = INSTANCED && lane->traits & IN_TLAS && lane->next & RK_REF_LEAF;
    rk_siblings siblings = {0, 0};
    if (!at_instance || enter_instance(state, lane, rk_instance_at(lane->tree, lane->next))) {
        bool is_leaf = lane->next & RK_REF_LEAF;
        uint32_t grid_ref = lane->next - (is_leaf ? RK_REF_LEAF + sizeof(rk_box_grid) / 8 : 0), slots;
        const rk_box_grid *grid = &rk_node_at(lane->tree, grid_ref)->boxes;
        if (INSTANCED && RK_RARELY(lane->traits & NOT_ORDINARY))
            slots = rk_test_grid_float64(grid, state->ray, lane->limit, lane->skew);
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

/* Applies the ray's flags to a box or a crossing, and runs its shaders. Returns OUTCOME_ bits. */
RK_DEVICE uint32_t judge(search_state *state, rk_raw_hit *hit, bool front_in_blas)
{
    const rk_place *place = &state->place;
    bool is_box = place->blas->kind == RK_KIND_BOXES,
         front = rk_faces_front(rk_place_flags(place), front_in_blas);
    bool opaque = rk_is_opaque(state->flags, place, rk_geometry_of(place->blas, hit->primitive));
    if (rk_culls_opacity(state->flags, opaque))
        return 0;
    if (is_box) {
        hit->t = fminf(state->ray.tmax, state->nearest.t);
        uint32_t outcome = search_box(state->self, state->request, *hit, &state->procedural);
        hit->t = state->procedural.shown.t;
        return outcome;
    }
    if (rk_culls_face(state->flags, rk_place_flags(place), front) ||
        !rk_hit_precedes(state->request->root, hit, &state->nearest))
        return 0;
    if (opaque || !dispatch_of(state->self)->has_any_hit)
        return OUTCOME_COMMITTED;
    if (rk_leaf_at(place->blas, hit->geometry)->id_base & RK_LEAF_HAS_SPLITS &&
        !rk_leaf_owns_crossing(place->blas, hit->geometry, hit->primitive, state->ray, hit->t))
        return 0;
    uint32_t verdict = judge_triangle(state->self, state->request, *hit, front);
    return verdict == RK_IGNORE           ? 0
           : verdict == RK_ACCEPT_AND_END ? OUTCOME_COMMITTED | OUTCOME_ENDED
                                          : OUTCOME_COMMITTED;
}

RK_DEVICE_COLD uint32_t offer_with_rules(search_state *state, rk_raw_hit hit, bool front_in_blas)
{
    uint32_t outcome = judge(state, &hit, front_in_blas);
    if (outcome) {
        state->nearest = hit;
        state->is_procedural = state->place.blas->kind == RK_KIND_BOXES;
    }
    return outcome;
}

RK_DEVICE void offer(search_state *state, search_lane *lane, uint32_t primitive, rk_crossing crossing)
{
    uint32_t id = rk_leaf_id(rk_global(rk_leaf_at(lane->tree, lane->leaf_ref)), primitive),
             outcome = OUTCOME_COMMITTED;
    rk_raw_hit hit = {crossing.t, crossing.u, crossing.v, id, lane->leaf_ref, state->place.instance};
    if (RK_RARELY(lane->traits & (HAS_RULES | IN_BOXES) || hit.t == lane->limit)) {
        outcome = offer_with_rules(state, hit, crossing.front);
        lane->limit = fminf(lane->limit, state->nearest.t);
    } else {
        state->nearest = hit;
        state->is_procedural = false;
        lane->limit = hit.t;
    }
    if (outcome & OUTCOME_ENDED || (outcome && lane->traits & FIRST_WILL_DO))
        lane->next = lane->pairs = lane->leaf_ref = 0;
}

RK_DEVICE void test_pair(search_state *state, search_lane *lane)
{
    uint32_t pair = rk_highest_bit(lane->pairs);
    lane->pairs ^= 1u << pair;
    rk_leaf_rows rows = rk_open_leaf(rk_leaf_at(lane->tree, lane->leaf_ref), lane->leaf_ray.axes);
    uint32_t words = rk_pair_words(&rows, pair);
    bool is_box = lane->traits & IN_BOXES;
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
    for (;;) {
        if (lane->next && !(lane->pairs && (!SPECULATE || lane->next & RK_REF_LEAF)))
            visit<INSTANCED>(state, lane, stack);
        uint32_t testers = __popc(__ballot_sync(lanes, lane->pairs));
        uint32_t busy = __popc(__ballot_sync(lanes, lane->next | lane->pairs));
        if (!busy)
            return;
        if (lane->pairs && TEST_SHARE * testers >= busy)
            test_pair(state, lane);
    }
}

RK_DEVICE void start_search(search_state *state, search_lane *lane)
{
    const rk_trace_request *request = state->request;
    const rk_accel *root = request->root;
    rk_ray ray = ray_of_request(request);
    require(state->self, rk_ray_is_valid(&ray), RK_MISUSE_RAY, 0);
    ray.tmin = lane->tmin = fabsf(ray.tmin);
    state->world_ray = ray;
    state->nearest = rk_no_hit(INFINITY);
    state->is_procedural = false;
    uint32_t flags = state->flags;
    const uint32_t culls = RK_RAY_CULL_BACK | RK_RAY_CULL_FRONT | RK_RAY_CULL_OPAQUE | RK_RAY_CULL_NON_OPAQUE;
    bool has_rules =
        flags & culls || (dispatch_of(state->self)->has_any_hit && !(flags & RK_RAY_FORCE_OPAQUE));
    lane->traits = (has_rules ? HAS_RULES : 0) | (flags & RK_RAY_ACCEPT_FIRST_HIT ? FIRST_WILL_DO : 0);
    lane->limit = rk_first_limit(ray.tmax);
    lane->depth_at_instance = RK_NONE;
    if (!root)
        return;
    lane->tree = rk_global(root);
    if (lane->tree->kind == RK_KIND_INSTANCES && lane->tree->item_count == 1) {
        enter_instance(state, lane, rk_instance_records(lane->tree));
    } else if (lane->tree->kind == RK_KIND_INSTANCES || !rk_skips_blas(flags, lane->tree)) {
        enter_tree(state, lane, {root, NULL, 0}, &ray);
        lane->next = RK_ROOT_REF;
    }
}

/* Not inlined, so that its stack is free again before a closest-hit shader runs. */
RK_DEVICE_COLD void search(search_state *state)
{
    __builtin_assume(__isLocal(state));
    search_lane lane = {};
    rk_walk_stack stack;
    start_search(state, &lane);
    uint32_t lanes = __activemask();
    if (__any_sync(lanes, lane.traits & (IN_TLAS | NOT_ORDINARY)))
        traverse<true>(state, &lane, stack, lanes);
    else
        traverse<false>(state, &lane, stack, lanes);
}
