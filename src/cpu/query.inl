/* Inline queries: the single ray's walk, stopped at each candidate. */

/* Whether the primitive in query->candidate needs the caller's judgement. Opaque triangles commit here. */
RK_INLINE bool present_candidate(rk_query_state *query, uint32_t type)
{
    const rk_place *place = &query->place;
    const rk_raw_hit *hit = &query->candidate;
    bool opaque = rk_is_opaque(query->flags, place, rk_geometry_of(place->blas, hit->primitive));
    if (rk_culls_opacity(query->flags, opaque))
        return false;
    if (type == RK_CANDIDATE_TRIANGLE) {
        if (rk_culls_face(query->flags, rk_place_flags(place), query->candidate_front) ||
            !rk_hit_precedes(query->root, hit, &query->committed))
            return false;
        if (opaque) {
            rk_commit_candidate(query, RK_COMMITTED_TRIANGLE, hit->t);
            return false;
        }
        if (rk_leaf_at(place->blas, query->leaf_ref)->id_base & RK_LEAF_HAS_SPLITS &&
            !rk_crossing_is_new(&query->seen, place->blas, query->leaf_ref, hit->primitive,
                                &query->object_ray, hit->t))
            return false;
    }
    query->candidate_type = type;
    return true;
}

/* Goes through what is pending in the current leaf. True at a candidate. */
RK_INLINE bool proceed_in_leaf(rk_query_state *query, const rk_shear *shear)
{
    const rk_place *place = &query->place;
    while (query->pending && !query->finished) {
        const rk_leaf *leaf = rk_leaf_at(place->blas, query->leaf_ref);
        bool is_box = place->blas->kind == RK_KIND_BOXES;
        uint32_t primitive = lowest_bit(query->pending);
        rk_crossing crossing = {0, 0, 0, false};
        if (is_box)
            query->pending &= query->pending - 1;
        else if (!next_crossing(leaf, &query->leaf_hits, &query->pending, shear, query->ray.tmin,
                                query->limit, &primitive, &crossing))
            break;
        query->candidate =
            (rk_raw_hit){crossing.t,      crossing.u,     crossing.v, rk_leaf_id(leaf, primitive),
                         query->leaf_ref, place->instance};
        query->candidate_front = !is_box && rk_faces_front(rk_place_flags(place), crossing.front);
        if (present_candidate(query, is_box ? RK_CANDIDATE_BOX : RK_CANDIDATE_TRIANGLE))
            return true;
    }
    return false;
}

/* True at a candidate; false at the end of the BLAS or of the search. */
RK_INLINE bool proceed_in_blas(rk_query_state *query, walk_kind kind)
{
    const rk_accel *blas = query->place.blas;
    const rk_ray *ray = &query->object_ray;
    box_probe probe;
    aim_probe(&probe, blas, ray);
    rk_shear shear = rk_make_shear(ray->origin, ray->direction);
    rk_waiting *top = query->blas_stack + query->blas_top;
    uint32_t cost = 0;
    while (!proceed_in_leaf(query, &shear)) {
        if (query->finished || !(query->leaf_ref = next_leaf(&probe, &top, query->limit, kind, &cost))) {
            query->blas_top = 0;
            return false;
        }
        const rk_leaf *leaf = rk_leaf_at(blas, query->leaf_ref);
        query->pending = blas->kind == RK_KIND_BOXES ? test_leaf_boxes(blas, leaf, ray, query->limit)
                                                     : test_leaf_alone(leaf, &shear, ray->tmin, query->limit,
                                                                       kind, &query->leaf_hits);
    }
    query->blas_top = (uint32_t)(top - query->blas_stack);
    return true;
}

/* Moves into the next instance that the ray sees, or finishes. */
RK_INLINE void proceed_in_tlas(rk_query_state *query, walk_kind kind)
{
    box_probe probe;
    aim_probe(&probe, query->root, &query->ray);
    rk_waiting *top = query->tlas_stack + query->tlas_top;
    for (uint32_t ref, cost = 0; (ref = next_leaf(&probe, &top, query->limit, kind, &cost));) {
        const rk_instance_record *record = rk_instance_at(query->root, ref);
        if (!(record->visible & query->mask))
            continue;
        query->place = place_of_record(query->root, record);
        query->object_ray = rk_ray_into_instance(record, &query->ray);
        if (rk_skips_blas(query->flags, query->place.blas) ||
            !rk_line_is_valid(query->object_ray.origin, query->object_ray.direction))
            continue;
        query->tlas_top = (uint32_t)(top - query->tlas_stack);
        query->seen.count = 0;
        rk_start_walk(query->blas_stack, &query->blas_top);
        return;
    }
    query->finished = true;
}

static __attribute__((noinline)) bool proceed_far_in_blas(rk_query_state *query)
{
    return proceed_in_blas(query, (walk_kind){.ordinary = false});
}

RK_INLINE bool proceed_as(rk_query_state *query, bool predictable)
{
    query->candidate_type = RK_NO_CANDIDATE;
    while (!query->finished) {
        const rk_ray *inside = &query->object_ray;
        walk_kind kind = {.ordinary = true, .predictable = predictable};
        if (query->blas_top) {
            if (rk_ray_is_ordinary(inside->origin, inside->direction, query->place.blas->reach)
                    ? proceed_in_blas(query, kind)
                    : proceed_far_in_blas(query))
                return true;
        } else if (!query->tlas_top) {
            query->finished = true;
        } else if (rk_ray_is_ordinary(query->ray.origin, query->ray.direction, query->root->reach)) {
            kind.in_tlas = true;
            proceed_in_tlas(query, kind);
        } else {
            proceed_in_tlas(query, (walk_kind){.ordinary = false, .in_tlas = true});
        }
    }
    return false;
}

static bool proceed_anew(rk_query_state *query)
{
    return proceed_as(query, false);
}

static bool proceed_again(rk_query_state *query)
{
    return proceed_as(query, true);
}

/* A query's first step, which chooses how it takes the rest. */
static bool proceed(rk_query_state *query)
{
    query->proceed = query->root && follows_last_ray(query->root, &query->ray) ? proceed_again : proceed_anew;
    return query->proceed(query);
}
