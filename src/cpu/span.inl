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
    uint32_t leaf_ref_mask; /* 0 where raw hits are to be final: with one geometry, and no outputs */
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
    if (!s->has_rules)
        return blas->kind == RK_KIND_TRIANGLES;
    const rk_trace_options *options = &s->batch->options;
    return !rk_skips_blas(options->flags, blas) && (blas->kind == RK_KIND_TRIANGLES || options->intersect);
}

/* Returns the ray's new limit, as do the functions below. */
RK_INLINE float accept_hit(const span *s, uint32_t ray, rk_raw_hit hit, rk_verdict verdict, float limit)
{
    if (s->query == RK_QUERY_OCCLUDED) {
        s->occluded[ray] = 1;
        return SEARCH_ENDED;
    }
    if (s->query == RK_QUERY_CLOSEST) {
        hit.geometry &= s->leaf_ref_mask;
        s->hits[ray] = hit;
        limit = RK_MIN(limit, hit.t);
    } else {
        uint32_t room = s->batch->hits_per_ray;
        rk_collect_hit(s->root, room ? s->hits + (size_t)ray * room : NULL, room, s->totals[ray]++, hit);
    }
    bool ends = verdict == RK_ACCEPT_AND_END || s->batch->options.flags & RK_RAY_ACCEPT_FIRST_HIT;
    return ends ? SEARCH_ENDED : limit;
}

RK_INLINE bool could_be_kept(const span *s, uint32_t ray, const rk_raw_hit *hit)
{
    return s->query != RK_QUERY_CLOSEST || rk_hit_precedes(s->root, hit, &s->hits[ray]);
}

RK_INLINE bool is_excluded(const span *s, uint32_t ray, const rk_hit *hit, bool opaque)
{
    const rk_trace_options *options = &s->batch->options;
    return rk_culls_opacity(options->flags, opaque) ||
           (options->ignore && rk_ignores(&options->ignore[s->first + ray], hit));
}

RK_INLINE rk_candidate make_candidate(const span *s, uint32_t ray, const rk_place *place, rk_hit hit)
{
    rk_candidate candidate = {.ray = s->first + ray, .hit = hit};
    candidate.object_ray = rk_ray_in_place(place, &s->rays[ray]);
    if (s->query == RK_QUERY_CLOSEST)
        candidate.object_ray.tmax = RK_MIN(candidate.object_ray.tmax, s->hits[ray].t);
    if (place->record) {
        candidate.instance_id = rk_instance_id(place->record);
        candidate.hit_group = rk_instance_hit_group(place->record);
    }
    return candidate;
}

/* Applies every rule to a crossing that lies in range. */
static float offer_triangle(const span *s, uint32_t ray, const rk_place *place, uint32_t leaf_ref,
                            uint32_t triangle, const rk_crossing *crossing, float limit)
{
    const rk_trace_options *options = &s->batch->options;
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    rk_raw_hit raw = {crossing->t, crossing->u,    crossing->v, rk_leaf_id(leaf, triangle),
                      leaf_ref,    place->instance};
    if (!could_be_kept(s, ray, &raw))
        return limit;
    if (!s->has_rules)
        return accept_hit(s, ray, raw, RK_ACCEPT, limit);

    bool front = rk_faces_front(rk_place_flags(place), crossing->front);
    rk_hit hit = rk_resolve_hit(place->blas, raw);
    bool opaque = rk_is_opaque(options->flags, place, hit.geometry);
    if (rk_culls_face(options->flags, rk_place_flags(place), front) || is_excluded(s, ray, &hit, opaque))
        return limit;
    bool filtered = !opaque && options->filter;
    if (!filtered && s->query != RK_QUERY_ALL)
        return accept_hit(s, ray, raw, RK_ACCEPT, limit);

    rk_candidate candidate = make_candidate(s, ray, place, hit);
    candidate.kind = front ? RK_HIT_FRONT : RK_HIT_BACK;
    if (leaf->id_base & RK_LEAF_HAS_SPLITS &&
        !rk_leaf_owns_crossing(place->blas, leaf_ref, raw.primitive, candidate.object_ray, raw.t))
        return limit;
    rk_verdict verdict = filtered ? options->filter(options->user, &candidate) : RK_ACCEPT;
    return verdict == RK_IGNORE ? limit : accept_hit(s, ray, raw, verdict, limit);
}

static float offer_leaf(const span *s, uint32_t ray, const rk_place *place, uint32_t leaf_ref,
                        const rk_leaf_hits *hits, uint32_t pending, const rk_shear *shear, float limit)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    uint32_t triangle;
    rk_crossing crossing;
    while (next_crossing(leaf, hits, &pending, shear, s->rays[ray].tmin, limit, &triangle, &crossing))
        limit = offer_triangle(s, ray, place, leaf_ref, triangle, &crossing, limit);
    return limit;
}

/* The quick way to offer a leaf, where there are no rules and has_clear_winner holds. */
RK_INLINE float accept_winner(const span *s, uint32_t ray, uint32_t instance, const rk_leaf *leaf,
                              uint32_t leaf_ref, const rk_leaf_hits *hits, uint32_t triangle)
{
    float t = rk_bits_float(hits->t[triangle]), sum = hits->sum[triangle];
    s->hits[ray] = (rk_raw_hit){t,
                                hits->weight1[triangle] / sum,
                                hits->weight2[triangle] / sum,
                                rk_leaf_id(leaf, triangle),
                                leaf_ref & s->leaf_ref_mask,
                                instance};
    return t;
}

/* Asks the caller for the hits in one box, nearest first, until one settles the matter. */
static float offer_box(const span *s, uint32_t ray, const rk_place *place, rk_raw_hit raw, float limit)
{
    const rk_trace_options *options = &s->batch->options;
    rk_hit hit = rk_resolve_hit(place->blas, raw);
    bool opaque = rk_is_opaque(options->flags, place, hit.geometry);
    if (is_excluded(s, ray, &hit, opaque))
        return limit;
    for (rk_candidate asked = make_candidate(s, ray, place, hit);
         asked.object_ray.tmin <= asked.object_ray.tmax;) {
        rk_candidate answer = asked;
        if (!options->intersect(options->user, &answer) ||
            !(answer.hit.t >= asked.object_ray.tmin &&
              answer.hit.t <= RK_MIN(asked.object_ray.tmax, FLT_MAX)))
            break;
        if (answer.kind > RK_MAX_PROCEDURAL_KIND) {
            s->faults->first_bad_hit = RK_MIN(s->faults->first_bad_hit, asked.ray);
            break;
        }
        raw.t = fabsf(answer.hit.t);
        raw.u = answer.hit.u;
        raw.v = answer.hit.v;
        if (!could_be_kept(s, ray, &raw))
            break;
        rk_verdict verdict = !opaque && options->filter ? options->filter(options->user, &answer) : RK_ACCEPT;
        if (verdict != RK_IGNORE) {
            limit = accept_hit(s, ray, raw, verdict, limit);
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
