/* A span of rays with one root, and what becomes of the crossings that traversals find for them.
 * A ray's best hit so far lives in the caller's array; a traversal keeps only its limit on t. */

#define SEARCH_ENDED (-1.0f) /* as a limit */

typedef struct {
    const rk_batch *batch;
    size_t first; /* in the batch; `ray` below counts from here */
    const rk_ray *rays;
    const rk_accel *root;
    const rk_accel *tlas; /* NULL if every ray goes straight to `flat` */
    rk_place flat;        /* with no BLAS if there is nothing to hit */
    uint32_t query;
    bool has_rules;
    bool finishes_every_hit;
    uint32_t wanted_kinds; /* a bit for each kind of BLAS that can be hit */
    rk_raw_hit *hits;
    uint8_t *occluded;
    uint32_t *totals;
    rk_trace_faults *faults;
} span;

RK_INLINE void start_ray(const span *s, uint32_t ray)
{
    if (s->query == RK_QUERY_CLOSEST)
        s->hits[ray] = rk_no_hit(INFINITY);
    else if (s->query == RK_QUERY_OCCLUDED)
        s->occluded[ray] = 0;
    else
        s->totals[ray] = 0;
}

static void mark_bad_ray(const span *s, uint32_t ray)
{
    if (s->query == RK_QUERY_CLOSEST)
        s->hits[ray] = rk_no_hit(NAN);
    else if (s->query == RK_QUERY_OCCLUDED)
        s->occluded[ray] = RK_OCCLUDED_BAD_RAY;
    else
        s->totals[ray] = RK_NONE;
    s->faults->first_bad_ray = RK_MIN(s->faults->first_bad_ray, s->first + ray);
}

RK_INLINE rk_place place_of_record(const rk_accel *tlas, const rk_instance_record *record)
{
    return (rk_place){rk_blas_of_entry(tlas, record->entry), record,
                      (uint32_t)(record - rk_instance_records(tlas))};
}

/* Whether a ray has any business in a BLAS. */
RK_INLINE bool blas_matters(const span *s, const rk_accel *blas)
{
    return s->wanted_kinds >> blas->kind & 1;
}

/* What a raw hit keeps of its leaf's reference. With 0 for its geometry, it needs no finishing. */
RK_INLINE uint32_t kept_ref(const span *s, const rk_accel *blas, uint32_t leaf_ref)
{
    return leaf_ref & -(uint32_t)(s->finishes_every_hit | (blas->table_count > 1));
}

RK_INLINE void collect_hit(const span *s, uint32_t ray, rk_raw_hit hit)
{
    uint32_t room = s->batch->hits_per_ray;
    rk_collect_hit(s->root, room ? s->hits + (size_t)ray * room : NULL, room, s->totals[ray]++, hit);
}

/* Returns the ray's new limit, as do the functions below that offer something. */
RK_INLINE float accept_hit(const span *s, uint32_t ray, rk_raw_hit hit, rk_verdict verdict, float limit)
{
    if (s->query == RK_QUERY_OCCLUDED) {
        s->occluded[ray] = 1;
        return SEARCH_ENDED;
    }
    if (s->query == RK_QUERY_CLOSEST) {
        s->hits[ray] = hit;
        limit = RK_MIN(limit, hit.t);
    } else {
        collect_hit(s, ray, hit);
    }
    return verdict == RK_ACCEPT_AND_END ? SEARCH_ENDED : limit;
}

RK_INLINE bool could_be_kept(const span *s, uint32_t ray, const rk_raw_hit *hit)
{
    return s->query != RK_QUERY_CLOSEST || rk_hit_precedes(s->root, hit, &s->hits[ray]);
}

RK_INLINE float nearest_so_far(const span *s, uint32_t ray)
{
    return s->query == RK_QUERY_CLOSEST ? s->hits[ray].t : INFINITY;
}

/* What the rules need to know of a primitive, whichever ray meets it. */
typedef struct {
    const rk_place *place;
    uint32_t instance_flags;
    bool filtered, may_repeat;
    rk_stored_candidate stored; /* its ids; the rest is filled in for each ray */
} primitive_facts;

/* False if no ray can hit it. */
RK_INLINE bool look_up_primitive(const span *s, const rk_place *place, uint32_t leaf_ref, uint32_t id,
                                 primitive_facts *facts)
{
    const rk_trace_options *options = &s->batch->options;
    rk_candidate *candidate = &facts->stored.candidate;
    candidate->hit = rk_resolve_hit(place->blas, (rk_raw_hit){0, 0, 0, id, leaf_ref, place->instance});
    candidate->kind = 0;
    candidate->instance_id = place->record ? rk_instance_id(place->record) : 0;
    candidate->hit_group = place->record ? rk_instance_hit_group(place->record) : 0;
    bool opaque = rk_is_opaque(options->flags, place, candidate->hit.geometry);
    facts->place = place;
    facts->stored.leaf_ref = leaf_ref;
    facts->stored.id = id;
    facts->instance_flags = rk_place_flags(place);
    facts->filtered = !opaque && options->filter;
    facts->may_repeat = (facts->filtered || s->query == RK_QUERY_ALL) &&
                        rk_leaf_at(place->blas, leaf_ref)->id_base & RK_LEAF_HAS_SPLITS;
    return !rk_culls_opacity(options->flags, opaque);
}

RK_INLINE bool is_ignored(const span *s, uint32_t ray, const rk_hit *hit)
{
    const rk_ignore *ignore = s->batch->options.ignore;
    return ignore && rk_ignores(&ignore[s->first + ray], hit);
}

RK_INLINE void address_candidate(const span *s, uint32_t ray, primitive_facts *facts, float nearest)
{
    rk_candidate *candidate = &facts->stored.candidate;
    candidate->ray = s->first + ray;
    candidate->object_ray = s->tlas ? rk_ray_in_place(facts->place, &s->rays[ray]) : s->rays[ray];
    candidate->object_ray.tmax = RK_MIN(s->rays[ray].tmax, nearest);
}

RK_INLINE rk_verdict ask_filter(const span *s, const primitive_facts *facts, const rk_candidate *candidate)
{
    const rk_trace_options *options = &s->batch->options;
    rk_verdict verdict = facts->filtered ? options->filter(options->user, candidate) : RK_ACCEPT;
    return verdict != RK_IGNORE && options->flags & RK_RAY_ACCEPT_FIRST_HIT ? RK_ACCEPT_AND_END : verdict;
}

/* A slot's or a lane's memory of splits. Its owner changes without notice, so it says whose it is. */
typedef struct {
    uint32_t ray, instance;
    rk_seen_splits splits;
} ray_memory;

RK_INLINE void forget(ray_memory *memories, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        memories[i].ray = RK_NONE;
}

RK_INLINE rk_seen_splits *recall(ray_memory *memory, uint32_t ray, uint32_t instance)
{
    if (memory->ray != ray || memory->instance != instance) {
        memory->ray = ray;
        memory->instance = instance;
        memory->splits.count = 0;
    }
    return &memory->splits;
}

/* Applies every rule to a crossing that lies in range. */
RK_INLINE rk_verdict judge_triangle(const span *s, uint32_t ray, ray_memory *memory, primitive_facts *facts,
                                    const rk_crossing *crossing, float nearest)
{
    rk_candidate *candidate = &facts->stored.candidate;
    bool front = rk_faces_front(facts->instance_flags, crossing->front);
    if (rk_culls_face(s->batch->options.flags, facts->instance_flags, front) ||
        is_ignored(s, ray, &candidate->hit))
        return RK_IGNORE;
    if (facts->filtered || facts->may_repeat) {
        address_candidate(s, ray, facts, nearest);
        candidate->hit.t = crossing->t;
        candidate->hit.u = crossing->u;
        candidate->hit.v = crossing->v;
        candidate->kind = front ? RK_HIT_FRONT : RK_HIT_BACK;
    }
    if (facts->may_repeat &&
        !rk_crossing_is_new(recall(memory, ray, facts->place->instance), facts->place->blas,
                            facts->stored.leaf_ref, facts->stored.id, &candidate->object_ray, crossing->t))
        return RK_IGNORE;
    return ask_filter(s, facts, candidate);
}

RK_INLINE float offer_triangle(const span *s, uint32_t ray, ray_memory *memory, const rk_place *place,
                               uint32_t leaf_ref, uint32_t triangle, const rk_crossing *crossing, float limit)
{
    uint32_t id = rk_leaf_id(rk_leaf_at(place->blas, leaf_ref), triangle);
    rk_raw_hit hit = {crossing->t,    crossing->u, crossing->v, id, kept_ref(s, place->blas, leaf_ref),
                      place->instance};
    if (!could_be_kept(s, ray, &hit))
        return limit;
    primitive_facts facts;
    rk_verdict verdict = !s->has_rules ? RK_ACCEPT
                         : look_up_primitive(s, place, leaf_ref, id, &facts)
                             ? judge_triangle(s, ray, memory, &facts, crossing, nearest_so_far(s, ray))
                             : RK_IGNORE;
    return verdict == RK_IGNORE ? limit : accept_hit(s, ray, hit, verdict, limit);
}

static float offer_leaf(const span *s, uint32_t ray, ray_memory *memory, const rk_place *place,
                        uint32_t leaf_ref, const rk_leaf_hits *hits, uint32_t pending, const rk_shear *shear,
                        float limit)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    uint32_t triangle;
    rk_crossing crossing;
    while (next_crossing(leaf, hits, &pending, shear, s->rays[ray].tmin, limit, &triangle, &crossing))
        limit = offer_triangle(s, ray, memory, place, leaf_ref, triangle, &crossing, limit);
    return limit;
}

/* Asks the caller for the hits in one box, nearest first, until one settles the matter. */
static float offer_box(const span *s, uint32_t ray, const rk_place *place, rk_raw_hit raw, float limit)
{
    const rk_trace_options *options = &s->batch->options;
    primitive_facts facts;
    if (!look_up_primitive(s, place, raw.geometry, raw.primitive, &facts) ||
        is_ignored(s, ray, &facts.stored.candidate.hit))
        return limit;
    address_candidate(s, ray, &facts, nearest_so_far(s, ray));
    for (rk_candidate asked = facts.stored.candidate; asked.object_ray.tmin <= asked.object_ray.tmax;) {
        rk_candidate *answer = &facts.stored.candidate;
        *answer = asked;
        if (!options->intersect(options->user, answer) ||
            !(answer->hit.t >= asked.object_ray.tmin &&
              answer->hit.t <= RK_MIN(asked.object_ray.tmax, FLT_MAX)))
            break;
        if (answer->kind > RK_MAX_PROCEDURAL_KIND) {
            s->faults->first_bad_hit = RK_MIN(s->faults->first_bad_hit, asked.ray);
            break;
        }
        raw.t = fabsf(answer->hit.t);
        raw.u = answer->hit.u;
        raw.v = answer->hit.v;
        if (!could_be_kept(s, ray, &raw))
            break;
        rk_verdict verdict = ask_filter(s, &facts, answer);
        if (verdict != RK_IGNORE) {
            rk_raw_hit kept = raw;
            kept.geometry = kept_ref(s, place->blas, raw.geometry);
            limit = accept_hit(s, ray, kept, verdict, limit);
            if (limit < 0 || s->query != RK_QUERY_ALL)
                break;
        }
        asked.object_ray.tmin = -rk_float_below(-raw.t);
    }
    return limit;
}

static float offer_leaf_boxes(const span *s, uint32_t ray, const rk_place *place, uint32_t leaf_ref,
                              float limit)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    rk_ray inside = rk_ray_in_place(place, &s->rays[ray]);
    for (uint32_t boxes = test_leaf_boxes(place->blas, leaf, &inside, limit); boxes && limit >= 0;
         boxes &= boxes - 1) {
        rk_raw_hit raw = {0, 0, 0, rk_leaf_id(leaf, lowest_bit(boxes)), leaf_ref, place->instance};
        limit = offer_box(s, ray, place, raw, limit);
    }
    return limit;
}
