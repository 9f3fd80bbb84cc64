/* What becomes of a packet's crossings. Closest hits stay in the packet until it ends. A ray whose search has
 * ended has a negative limit; for a closest hit that is its t, negated. */

typedef struct {
    _Alignas(64) float corners[3][3][RK_LEAF_TRIANGLES]; /* by corner and sheared axis */
    uint32_t ids[RK_LEAF_TRIANGLES];
    const rk_place *place;
    const rk_leaf *leaf;
    uint32_t ref, kept_ref;
} leaf_visit;

/* The lanes of `hit` that come before the hit that their ray has. */
RK_INLINE vm nearer_lanes(const packet *p, uint32_t group, vm hit, vf t, uint32_t instance, uint32_t id)
{
    vm tied = vf_at_most_where(hit, p->limit.lanes[group], t);
    if (!RK_RARELY(vm_bits(tied)))
        return hit;
    /* With their top bits flipped, unsigned numbers compare as signed ones. */
    vi theirs = p->instance.words[group] ^ INT32_MIN, ours = vi_all((int32_t)instance ^ INT32_MIN);
    vm same = vi_equal(theirs, ours), not_before = vi_at_most(p->id.words[group], vi_all((int32_t)id));
    return hit & ~(tied & ((same & not_before) | (~same & vi_at_most(theirs, ours))));
}

RK_INLINE void keep_hits(packet *p, uint32_t group, vm keep, const crossing_lanes *c, uint32_t instance,
                         uint32_t leaf_ref, uint32_t id)
{
    p->limit.lanes[group] = vf_select(keep, c->t, p->limit.lanes[group]);
    vi_store_where(&p->weight1.lanes[group], keep, (vi)c->weight1);
    vi_store_where(&p->weight2.lanes[group], keep, (vi)c->weight2);
    vi_store_where(&p->sum.lanes[group], keep, (vi)c->sum);
    vi_store_where(&p->id.words[group], keep, vi_all((int32_t)id));
    vi_store_where(&p->leaf_ref.words[group], keep, vi_all((int32_t)leaf_ref));
    vi_store_where(&p->instance.words[group], keep, vi_all((int32_t)instance));
}

RK_INLINE void end_searches(packet *p, uint32_t group, vm lanes)
{
    vf limit = p->limit.lanes[group];
    p->limit.lanes[group] = vf_select(lanes, (vf)((vi)limit | INT32_MIN), limit);
}

/* Gives the unsure lanes the scalar test's answers. Returns which lanes face front. */
RK_INLINE uint32_t settle_lanes(const packet *p, const packet_rays *rays, uint32_t group,
                                const leaf_visit *visit, uint32_t triangle, crossing_lanes *c)
{
    uint32_t front = vm_bits(vf_sign(c->sum * rays->direction_z.lanes[group])), hit = vm_bits(c->hit);
    FOR_EACH_BIT (lane,
                  vm_bits(vf_at_most_where(c->unsure, rays->floor.lanes[group], p->limit.lanes[group]))) {
        uint32_t ray = LANES * group + lane;
        rk_shear shear = shear_of(rays, ray);
        rk_triangle corners = rk_leaf_triangle(visit->leaf, triangle);
        rk_crossing crossing = rk_test_triangle(&shear, &corners);
        FLOAT_LANE(c->t, lane) = crossing.t;
        FLOAT_LANE(c->weight1, lane) = crossing.u;
        FLOAT_LANE(c->weight2, lane) = crossing.v;
        FLOAT_LANE(c->sum, lane) = 1;
        front = (front & ~(1u << lane)) | (uint32_t)crossing.front << lane;
        hit |= (uint32_t)(crossing.t > p->tmin.of[ray] && crossing.t <= p->limit.of[ray]) << lane;
    }
    c->hit = vm_from_bits(hit);
    return front;
}

/* Applies the span's rules to the lanes that hit. Returns those accepted, and in *ending those that also end.
 */
RK_INLINE uint32_t judge_lanes(packet *p, uint32_t group, const leaf_visit *visit, uint32_t id,
                               const crossing_lanes *c, uint32_t front, uint32_t *ending)
{
    const span *s = p->span;
    primitive_facts facts;
    if (!look_up_primitive(s, visit->place, visit->ref, id, &facts))
        return 0;
    const rk_trace_options *options = &s->batch->options;
    if (!facts.filtered && !options->ignore && s->query != RK_QUERY_ALL) {
        uint32_t passed = vm_bits(c->hit);
        for (int side = 0; side < 2; side++)
            if (rk_culls_face(options->flags, facts.instance_flags,
                              rk_faces_front(facts.instance_flags, side)))
                passed &= side ? ~front : front;
        *ending = options->flags & RK_RAY_ACCEPT_FIRST_HIT ? passed : 0;
        return passed;
    }
    vf t = c->t, u = c->weight1 / c->sum, v = c->weight2 / c->sum;
    vf tmax = vf_select(vf_sign((vf)p->instance.words[group]), vf_all(INFINITY), p->limit.lanes[group]);
    uint32_t accepted = 0;
    FOR_EACH_BIT (lane, vm_bits(c->hit)) {
        uint32_t ray = p->order[LANES * group + lane];
        rk_crossing crossing = {FLOAT_LANE(t, lane), FLOAT_LANE(u, lane), FLOAT_LANE(v, lane),
                                front >> lane & 1};
        rk_verdict verdict = judge_triangle(s, ray, &p->memories[LANES * group + lane], &facts, &crossing,
                                            FLOAT_LANE(tmax, lane));
        accepted |= (uint32_t)(verdict != RK_IGNORE) << lane;
        *ending |= (uint32_t)(verdict == RK_ACCEPT_AND_END) << lane;
        if (s->query == RK_QUERY_ALL && verdict != RK_IGNORE)
            collect_hit(s, ray,
                        (rk_raw_hit){crossing.t, crossing.u, crossing.v, id, visit->kept_ref,
                                     visit->place->instance});
    }
    return accepted;
}

/* The slow way to offer one triangle to a group. The crossings come a vector at a time, so that the caller
 * need not keep them in memory. */
static __attribute__((noinline)) void offer_lanes(packet *p, const packet_rays *rays, const leaf_visit *visit,
                                                  uint32_t candidate, uint32_t hit, uint32_t unsure, vf t,
                                                  vf weight1, vf weight2, vf sum)
{
    const span *s = p->span;
    uint32_t group = candidate / RK_LEAF_TRIANGLES, triangle = candidate % RK_LEAF_TRIANGLES;
    uint32_t id = rk_leaf_id(visit->leaf, triangle), instance = visit->place->instance, ending = 0;
    crossing_lanes c = {t, weight1, weight2, sum, vm_from_bits(hit), vm_from_bits(unsure)};
    uint32_t front = settle_lanes(p, rays, group, visit, triangle, &c);
    if (s->query == RK_QUERY_CLOSEST)
        c.hit = nearer_lanes(p, group, c.hit, c.t, instance, id);
    if (s->has_rules)
        c.hit = vm_from_bits(judge_lanes(p, group, visit, id, &c, front, &ending));
    if (s->query == RK_QUERY_CLOSEST)
        keep_hits(p, group, c.hit, &c, instance, visit->kept_ref, id);
    end_searches(p, group, s->query == RK_QUERY_OCCLUDED ? c.hit : vm_from_bits(ending));
}

/* Takes a ray through an instance on its own, by way of the span's arrays. */
static void search_instance_aside(packet *p, uint32_t ray, const rk_instance_record *record)
{
    const span *s = p->span;
    uint32_t index = p->order[ray], cost = 0;
    float limit = p->limit.of[ray];
    if (s->query == RK_QUERY_CLOSEST)
        s->hits[index] = p->instance.word_of[ray] == RK_NONE
                             ? rk_no_hit(INFINITY)
                             : (rk_raw_hit){limit, 0, 0, p->id.word_of[ray], 0, p->instance.word_of[ray]};
    bool ended = search_instance(s, index, record, limit, &cost) < 0;
    if (s->query == RK_QUERY_CLOSEST && s->hits[index].instance != p->instance.word_of[ray]) {
        const rk_raw_hit *hit = &s->hits[index];
        limit = hit->t;
        p->weight1.of[ray] = hit->u;
        p->weight2.of[ray] = hit->v;
        p->sum.of[ray] = 1;
        p->id.word_of[ray] = hit->primitive;
        p->leaf_ref.word_of[ray] = hit->geometry;
        p->instance.word_of[ray] = hit->instance;
    }
    p->limit.of[ray] = ended ? -limit : limit;
}

RK_INLINE void store_closest_hits(const packet *p, uint32_t group)
{
    vi instance = p->instance.words[group], id = p->id.words[group];
    vm missed = vf_sign((vf)instance);
    vf fields[8] = {vf_select(missed, vf_all(INFINITY), vf_abs(p->limit.lanes[group])),
                    p->weight1.lanes[group] / p->sum.lanes[group],
                    p->weight2.lanes[group] / p->sum.lanes[group],
                    (vf)id,
                    (vf)vi_select(missed, id, p->leaf_ref.words[group]),
                    (vf)instance,
                    (vf)id,
                    (vf)id};
    transpose_rows(fields);
    const uint16_t *order = p->order + LANES * group;
    rk_raw_hit *hits = p->span->hits;
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        /* Within a run, a whole row may spill into the next hit. */
        rk_raw_hit *hit = hits + order[i - i % RUN_RAYS] + i % RUN_RAYS;
        memcpy(hit, &FLOAT_LANE(fields[i % 8], i / 8 * 8), i % RUN_RAYS == RUN_RAYS - 1 ? sizeof *hit : 32);
    }
}

RK_INLINE void store_occlusions(const packet *p, uint32_t group)
{
    uint32_t ended = vm_bits(vf_sign(p->limit.lanes[group]));
    RK_UNROLLED_FOR (int i = 0; i < LANES; i += RUN_RAYS) {
        uint32_t bytes = (ended >> i & 15) * 0x204081 & 0x01010101;
        memcpy(p->span->occluded + p->order[LANES * group + i], &bytes, RUN_RAYS);
    }
}
