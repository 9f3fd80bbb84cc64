/* One ray at a time, with every rule: for short spans, and for the rays that no quicker search can take. */

/* These return the ray's new limit. `inside` is the ray in the BLAS's space. */
RK_INLINE float search_blas_as(const span *s, uint32_t ray, const rk_place *place, const rk_ray *inside,
                               float limit, walk_kind kind, uint32_t *cost)
{
    box_probe probe;
    aim_probe(&probe, place->blas, inside);
    rk_shear shear = rk_make_shear(inside->origin, inside->direction);
    rk_waiting stack[RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH)];
    ray_memory memory;
    forget(&memory, 1);
    uint32_t visits = 0, ref;
    rk_waiting *top = start_walk(stack);
    while (limit >= 0 && (ref = next_leaf(&probe, &top, limit, kind, &visits))) {
        if (RK_RARELY(place->blas->kind == RK_KIND_BOXES)) {
            limit = offer_leaf_boxes(s, ray, place, ref, limit);
            continue;
        }
        const rk_leaf *leaf = rk_leaf_at(place->blas, ref);
        rk_leaf_hits hits;
        uint32_t found = test_leaf_alone(leaf, &shear, inside->tmin, limit, kind, &hits);
        if (found)
            limit = offer_leaf(s, ray, &memory, place, ref, &hits, found, &shear, limit);
    }
    *cost += visits;
    return limit;
}

static float search_blas(const span *s, uint32_t ray, const rk_place *place, const rk_ray *inside,
                         float limit, uint32_t *cost)
{
    if (RK_RARELY(!rk_ray_is_ordinary(inside->origin, inside->direction, place->blas->reach))) {
        if (!rk_line_is_valid(inside->origin, inside->direction))
            return limit;
        return search_blas_as(s, ray, place, inside, limit, (walk_kind){.ordinary = false}, cost);
    }
    if (s->query == RK_QUERY_OCCLUDED)
        return search_blas_as(s, ray, place, inside, limit, (walk_kind){.ordinary = true, .unordered = true},
                              cost);
    return search_blas_as(s, ray, place, inside, limit, (walk_kind){.ordinary = true}, cost);
}

/* For a ray that sees this instance. */
RK_INLINE float search_instance(const span *s, uint32_t ray, const rk_instance_record *record, float limit,
                                uint32_t *cost)
{
    rk_place place = place_of_record(s->tlas, record);
    if (!blas_matters(s, place.blas))
        return limit;
    rk_ray inside = rk_ray_into_instance(record, &s->rays[ray]);
    return search_blas(s, ray, &place, &inside, limit, cost);
}

RK_INLINE void search_tlas_as(const span *s, uint32_t ray, float limit, walk_kind kind, uint32_t *cost)
{
    box_probe probe;
    aim_probe(&probe, s->tlas, &s->rays[ray]);
    rk_waiting stack[RK_STACK_ENTRIES(RK_MAX_TLAS_DEPTH)];
    uint32_t ref, mask = rk_batch_mask(s->batch, s->first + ray);
    rk_waiting *top = start_walk(stack);
    while (limit >= 0 && (ref = next_leaf(&probe, &top, limit, kind, cost))) {
        const rk_instance_record *record = rk_instance_at(s->tlas, ref);
        if (record->visible & mask)
            limit = search_instance(s, ray, record, limit, cost);
    }
}

static void search_tlas(const span *s, uint32_t ray, float limit, uint32_t *cost)
{
    if (rk_ray_is_ordinary(s->rays[ray].origin, s->rays[ray].direction, s->tlas->reach))
        search_tlas_as(s, ray, limit, (walk_kind){.ordinary = true, .in_tlas = true}, cost);
    else
        search_tlas_as(s, ray, limit, (walk_kind){.ordinary = false, .in_tlas = true}, cost);
}

/* Any ray, from start to end. Returns the number of nodes and leaves visited. */
static uint32_t trace_any_ray(const span *s, uint32_t ray)
{
    const rk_ray *given = &s->rays[ray];
    uint32_t cost = 0;
    if (RK_RARELY(!rk_ray_is_valid(given))) {
        mark_bad_ray(s, ray);
        return cost;
    }
    start_ray(s, ray);
    if (s->tlas)
        search_tlas(s, ray, rk_first_limit(given->tmax), &cost);
    else if (s->flat.blas)
        search_blas(s, ray, &s->flat, given, rk_first_limit(given->tmax), &cost);
    return cost;
}

RK_INLINE rk_raw_hit *best_hit_of(const span *s, uint32_t ray)
{
    return s->query == RK_QUERY_CLOSEST ? &s->hits[ray] : NULL;
}

/* Takes the last limit of a plain search. */
RK_INLINE void end_plain_search(const span *s, uint32_t ray, float limit)
{
    if (limit == NOT_PLAIN)
        trace_any_ray(s, ray);
    else if (s->query == RK_QUERY_OCCLUDED)
        s->occluded[ray] = limit < 0;
    else if (s->flat.blas && s->hits[ray].instance != RK_NONE)
        s->hits[ray].geometry = kept_ref(s, s->flat.blas, s->hits[ray].geometry);
}

static void trace_single(const span *s, uint32_t ray)
{
    bool plain = !s->has_rules && (s->tlas || s->flat.blas);
    uint32_t mask = rk_batch_mask(s->batch, s->first + ray);
    end_plain_search(s, ray,
                     plain ? search_plainly(s->root, s->flat.blas, &s->rays[ray], mask, best_hit_of(s, ray))
                           : NOT_PLAIN);
}
