/* A packet of 64 rays that run alike, and its visit to a leaf. Bounds on each vector of rays pick candidates
 * among the leaf's triangles, which are then tested with a ray in each lane. */

/* Each run of 8 rays is consecutive in the span. */
enum { PACKET_RAYS = 64, RUN_RAYS = 8, GROUPS = PACKET_RAYS / LANES };

/* Roughly in cycles: what a packet's steps cost, and what its rays' steps would cost in a stream. */
enum {
    COST_OF_WALK = 150,
    COST_OF_NODE = 25,
    COST_OF_CHILD = 25,
    COST_OF_LEAF = 50,
    COST_OF_TRIANGLE = 14 * LANES / 16,
    COST_OF_LONE_RAY = 35,
    COST_OF_INSTANCE = 200,
    STREAM_COST_OF_RAY = 30,
    STREAM_COST_OF_NODE = 22,
    STREAM_COST_OF_LEAF = 38,
    STREAM_COST_OF_INSTANCE = 40
};

/* Callers pass constants, so that each kind of walk is compiled on its own. */
typedef struct {
    bool in_tlas, unordered, one_origin;
} packet_kind;

/* One vector of the packet's rays, in one tree's space. */
typedef struct {
    ray_lanes rays; /* the limit is kept with the hits */
    shear_lanes shear;
    vi heading;            /* the shear's axes and the direction's signs: rays walk together if these agree */
    vf slope[3], shift[3]; /* the distance to a mirrored, recentred plane p is p * slope - shift */
    float fan[8];          /* for sheared x, then y: -least and greatest slope, and the same for the offset */
} ray_group;

typedef struct {
    vf limit, weight1, weight2, sum;
    vi id, leaf_ref, instance;
} hit_group;

/* Where the span has rules, its arrays hold the hits, and only the limits here count. */
typedef struct {
    ray_group outer[GROUPS], inner[GROUPS]; /* as given, and in the current instance */
    hit_group hits[GROUPS];
    const span *span;
    const uint16_t *order; /* each ray's place in the span */
    uint64_t searching, occluded;
    uint64_t retrace; /* rays that the packet gave up on */
    uint32_t cost, stream_cost;
} packet;

RK_INLINE uint32_t group_bits(uint64_t rays, int group)
{
    return (uint32_t)(rays >> LANES * group) & ALL_LANES;
}

RK_INLINE float *limit_of(packet *p, uint32_t ray)
{
    return &FLOAT_LANE(p->hits[ray / LANES].limit, ray % LANES);
}

RK_INLINE void set_limit(packet *p, uint32_t ray, float limit)
{
    *limit_of(p, ray) = limit;
    p->searching &= ~((uint64_t)(limit < 0) << ray);
}

RK_INLINE rk_shear shear_of(const ray_group *groups, uint32_t ray)
{
    const shear_lanes *lanes = &groups[ray / LANES].shear;
    uint32_t i = ray % LANES;
    rk_shear shear = {
        .x = FLOAT_LANE(lanes->x, i), .y = FLOAT_LANE(lanes->y, i), .z = FLOAT_LANE(lanes->z, i)};
    for (int k = 0; k < 3; k++) {
        shear.axis[k] = WORD_LANE(lanes->axes, i) >> 8 * k & 3;
        shear.origin[k] = FLOAT_LANE(lanes->origin[k], i);
    }
    return shear;
}

/* Offers one crossing that lies in range. */
RK_INLINE void offer_to_packet(packet *p, uint32_t ray, const rk_place *place, uint32_t leaf_ref,
                               uint32_t triangle, const rk_crossing *crossing)
{
    const span *s = p->span;
    if (s->has_rules) {
        set_limit(p, ray,
                  offer_triangle(s, p->order[ray], place, leaf_ref, triangle, crossing, *limit_of(p, ray)));
        return;
    }
    if (s->query == RK_QUERY_OCCLUDED) {
        p->occluded |= UINT64_C(1) << ray;
        set_limit(p, ray, SEARCH_ENDED);
        return;
    }
    hit_group *hits = &p->hits[ray / LANES];
    uint32_t i = ray % LANES, id = rk_leaf_id(rk_leaf_at(place->blas, leaf_ref), triangle);
    uint64_t rank = (uint64_t)place->instance << 32 | id;
    if (crossing->t == FLOAT_LANE(hits->limit, i) &&
        rank >= ((uint64_t)WORD_LANE(hits->instance, i) << 32 | WORD_LANE(hits->id, i)))
        return;
    FLOAT_LANE(hits->limit, i) = crossing->t;
    FLOAT_LANE(hits->weight1, i) = crossing->u;
    FLOAT_LANE(hits->weight2, i) = crossing->v;
    FLOAT_LANE(hits->sum, i) = 1;
    WORD_LANE(hits->id, i) = id;
    WORD_LANE(hits->leaf_ref, i) = leaf_ref;
    WORD_LANE(hits->instance, i) = place->instance;
}

/* Offers one triangle to the lanes of a group that hit it or are unsure. */
static void offer_lanes(packet *p, const ray_group *groups, int group, const rk_place *place,
                        uint32_t leaf_ref, uint32_t triangle, const crossing_lanes *c, uint32_t lanes)
{
    for (; lanes; lanes &= lanes - 1) {
        uint32_t i = lowest_bit(lanes), ray = LANES * (uint32_t)group + i;
        float sum = FLOAT_LANE(c->sum, i);
        rk_crossing crossing = {FLOAT_LANE(c->t, i), FLOAT_LANE(c->weight1, i) / sum,
                                FLOAT_LANE(c->weight2, i) / sum,
                                sum * FLOAT_LANE(groups[group].shear.z, i) < 0};
        if (RK_RARELY(vm_bits(c->unsure) >> i & 1)) {
            rk_shear shear = shear_of(groups, ray);
            rk_triangle corners = rk_leaf_triangle(rk_leaf_at(place->blas, leaf_ref), triangle);
            crossing = rk_test_triangle(&shear, &corners);
        }
        if (crossing.t > FLOAT_LANE(groups[group].rays.tmin, i) && crossing.t <= *limit_of(p, ray))
            offer_to_packet(p, ray, place, leaf_ref, triangle, &crossing);
    }
}

/* For triangles smaller than the gaps between the rays: each ray against the whole leaf. */
static void test_rays_one_by_one(packet *p, const ray_group *groups, uint64_t rays, const rk_place *place,
                                 uint32_t leaf_ref, const leaf_vertices *vertices)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    for (; rays; rays &= rays - 1) {
        uint32_t ray = lowest_bit(rays), triangle;
        rk_shear shear = shear_of(groups, ray);
        leaf_vertices relative;
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
                relative.row[k][part] = vertices->row[k][part] - shear.origin[k];
        float tmin = FLOAT_LANE(groups[ray / LANES].rays.tmin, ray % LANES);
        leaf_ray terms = {shear.x, shear.y, shear.z, tmin, *limit_of(p, ray)};
        rk_leaf_hits hits;
        rk_crossing crossing;
        uint32_t found = test_leaf(leaf, relative.row[0], relative.row[1], relative.row[2], terms, &hits);
        while (next_crossing(leaf, &hits, &found, &shear, tmin, *limit_of(p, ray), &triangle, &crossing))
            offer_to_packet(p, ray, place, leaf_ref, triangle, &crossing);
    }
}

/* For each vertex, 4 bits a group: the sides of the group's fan of rays that it is outside of. The vertices
 * are relative to the packet's centre. */
RK_INLINE vf sides_outside_fans(const ray_group *groups, vf x, vf y, vf z, packet_kind kind)
{
    /* The pad keeps the fans open at z = 0, where their slack in slope gives no room. */
    vf ahead = vf_max(z, vf_all(0)) + RK_LEAST_PAD, behind = vf_max(-z, vf_all(0)) + RK_LEAST_PAD;
    vu outside = {0};
    RK_UNROLLED_FOR (int group = GROUPS - 1; group >= 0; group--) {
        RK_UNROLLED_FOR (int a = 0; a < 2; a++) {
            const float *fan = groups[group].fan + 4 * a;
            vf across = a ? y : x, least = vf_all(fan[0]), greatest = vf_all(fan[1]);
            vf low =
                vf_madd(ahead, least, vf_madd(behind, greatest, kind.one_origin ? across : fan[2] + across));
            vf high =
                vf_madd(ahead, greatest, vf_madd(behind, least, kind.one_origin ? -across : fan[3] - across));
            outside = shift_in_sign(shift_in_sign(outside, low), high);
        }
    }
    return (vf)outside;
}

/* For each group with an active ray, the triangles that reach into its fan. Returns how many in all. */
RK_INLINE uint32_t find_candidates(const ray_group *groups, uint64_t active, const rk_leaf *leaf,
                                   const leaf_vertices *relative, packet_kind kind,
                                   uint64_t candidates[PARTS])
{
    vf outside[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        outside[part] = sides_outside_fans(groups, relative->row[0][part], relative->row[1][part],
                                           relative->row[2][part], kind);
    uint32_t count = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vi shared =
            (vi)look_up(outside, words) & (vi)look_up(outside, words >> 4) & (vi)look_up(outside, words >> 8);
        uint32_t present = low_bits(leaf->count) >> LANES * part;
        candidates[part] = 0;
        RK_UNROLLED_FOR (int group = 0; group < GROUPS; group++) {
            uint32_t inside = vm_bits(vi_equal(shared & (int32_t)(15u << 4 * group), vi_all(0)));
            uint32_t wanted = present & -(uint32_t)(group_bits(active, group) != 0);
            candidates[part] |= (uint64_t)(inside & wanted) << LANES * group;
        }
        count += count_bits(candidates[part]);
    }
    return count;
}

/* `corners` are relative to the origin if there is only one. */
RK_INLINE crossing_lanes test_triangle_lanes(const ray_group *group, vf limit, uint32_t lanes,
                                             const leaf_vertices *corners, uint32_t word, packet_kind kind)
{
    const shear_lanes *shear = &group->shear;
    vf x[3], y[3], z[3];
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        vf at[3];
        RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
            at[k] = vf_all(FLOAT_LANE(corners->row[k], word >> 4 * c & 15));
            if (!kind.one_origin)
                at[k] -= shear->origin[k];
        }
        x[c] = vf_fma(-at[2], shear->x, at[0]);
        y[c] = vf_fma(-at[2], shear->y, at[1]);
        z[c] = at[2];
    }
    return test_sheared(vm_from_bits(lanes), x, y, z, shear->z, group->rays.tmin, limit);
}

RK_INLINE void keep_nearer_hits(hit_group *hits, const crossing_lanes *c, uint32_t instance,
                                uint32_t leaf_ref, uint32_t id)
{
    vm keep = c->hit, tied = keep & vf_at_most(hits->limit, c->t);
    if (RK_RARELY(vm_bits(tied))) {
        /* With their top bits flipped, unsigned numbers compare as signed ones. */
        vi theirs = hits->instance ^ INT32_MIN, ours = vi_all((int32_t)instance ^ INT32_MIN);
        vm same_instance = vi_equal(theirs, ours);
        vm loses = (same_instance & vi_at_most(hits->id, vi_all((int32_t)id))) |
                   (~same_instance & vi_at_most(theirs, ours));
        keep &= ~(tied & loses);
    }
    hits->limit = vf_select(keep, c->t, hits->limit);
    vi_store_where(&hits->weight1, keep, (vi)c->weight1);
    vi_store_where(&hits->weight2, keep, (vi)c->weight2);
    vi_store_where(&hits->sum, keep, (vi)c->sum);
    vi_store_where(&hits->id, keep, vi_all((int32_t)id));
    vi_store_where(&hits->leaf_ref, keep, vi_all((int32_t)leaf_ref));
    vi_store_where(&hits->instance, keep, vi_all((int32_t)instance));
}

/* The `active` rays all have the shear axes in `axes`. */
RK_INLINE void visit_leaf(packet *p, const ray_group *groups, uint64_t active, const rk_place *place,
                          uint32_t leaf_ref, uint32_t axes, const float centre[3], packet_kind kind)
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    leaf_vertices vertices, relative;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        uint32_t axis = axes >> 8 * k & 3;
        leaf_row(leaf, axis, vertices.row[k]);
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
            relative.row[k][part] = vertices.row[k][part] - centre[axis];
    }
    uint64_t candidates[PARTS];
    uint32_t cost = COST_OF_TRIANGLE * find_candidates(groups, active, leaf, &relative, kind, candidates);
    uint32_t lone_cost = COST_OF_LONE_RAY * count_bits(active);
    p->cost += COST_OF_LEAF + RK_MIN(cost, lone_cost);
    p->stream_cost += STREAM_COST_OF_LEAF * count_bits(active);
    if (lone_cost < cost) {
        test_rays_one_by_one(p, groups, active, place, leaf_ref, &vertices);
        return;
    }
    bool has_rules = p->span->has_rules;
    uint64_t occluded = 0;
    RK_ROLLED_FOR (int part = 0; part < PARTS; part++) {
        for (uint64_t left = candidates[part]; left; left &= left - 1) {
            int group = (int)(lowest_bit(left) / LANES);
            uint32_t triangle = LANES * (uint32_t)part + lowest_bit(left) % LANES;
            crossing_lanes c = test_triangle_lanes(
                &groups[group], p->hits[group].limit, group_bits(active, group),
                kind.one_origin ? &relative : &vertices, rk_leaf_words(leaf)[triangle], kind);
            if (RK_RARELY(has_rules | (vm_bits(c.unsure) != 0))) {
                crossing_lanes stored = c;
                offer_lanes(p, groups, group, place, leaf_ref, triangle, &stored, vm_bits(c.hit | c.unsure));
            } else if (kind.unordered) {
                occluded |= (uint64_t)vm_bits(c.hit) << LANES * group;
            } else {
                keep_nearer_hits(&p->hits[group], &c, place->instance, leaf_ref, rk_leaf_id(leaf, triangle));
            }
        }
    }
    p->occluded |= occluded;
    p->searching &= ~occluded;
}
