/* Packet traversal, for rays that run alike. The packet walks a tree together: interval bounds on all of its
 * rays pick candidates among a node's children, and each candidate is then tested with a ray in each lane. A
 * walk works relative to one ray's origin, with the axes mirrored so that every ray runs forwards. */

#define FAN_SLACK 0x1p-19f    /* covers the rounding of a shear */
#define SPREAD_SLACK 0x1p-17f /* covers the rounding, and the stretch, of planes measured from the centre */

/* As in box_probe, the first 8 of 16 lanes are for entry and the rest for exit. */
typedef struct {
    float centre[3];
    float spread; /* the farthest that an origin is from the centre on any axis */
    plane_order order[3];
    vf mirror[3][PARTS];               /* with the stretch */
    vf grow[3][PARTS], lead[3][PARTS]; /* the slack; and the origin that meets a plane first, or last */
    vf least_slope[3], greatest_slope[3];
    vf range[PARTS];
} packet_bounds;

typedef struct {
    vf planes[3][PARTS];
    slot_queue slots;
    const rk_node *node;
    float entries[16];
} packet_frame;

RK_INLINE void widen(vf *bound, vm lanes, vf value)
{
    *bound = vf_select(lanes, vf_max(*bound, value), *bound);
}

RK_INLINE void bound_fan(ray_group *group, vm lanes, uint32_t axes, const float centre[3], packet_kind kind)
{
    const shear_lanes *shear = &group->shear;
    vf fan[8], along = shear->origin[2] - centre[axes >> 16 & 3];
    RK_UNROLLED_FOR (int a = 0; a < 2; a++) {
        vf slope = a ? shear->y : shear->x, across = shear->origin[a] - centre[axes >> 8 * a & 3];
        vf offset = vf_madd(-slope, along, across), pad = (vf_abs(across) + vf_abs(along)) * FAN_SLACK;
        fan[4 * a] = vf_select(lanes, FAN_SLACK - slope, vf_all(-2));
        fan[4 * a + 1] = vf_select(lanes, FAN_SLACK + slope, vf_all(-2));
        fan[4 * a + 2] = kind.one_origin ? vf_all(0) : vf_select(lanes, pad - offset, vf_all(-1e30f));
        fan[4 * a + 3] = kind.one_origin ? vf_all(0) : vf_select(lanes, pad + offset, vf_all(-1e30f));
    }
    store_greatest_of_each(group->fan, fan);
}

/* Prepares the `rays` of one heading for a walk, and bounds them. */
RK_INLINE void bound_packet(packet_bounds *bounds, const packet *p, ray_group *groups, uint64_t rays,
                            uint32_t heading, packet_kind kind)
{
    float mirror[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        bounds->centre[a] =
            FLOAT_LANE(groups[lowest_bit(rays) / LANES].rays.origin[a], lowest_bit(rays) % LANES);
        bounds->order[a] = order_planes(a, heading >> (24 + a) & 1);
        mirror[a] = heading >> (24 + a) & 1 ? -1.0f : 1.0f;
    }
    /* Negated least values, then greatest ones. The fourth of `slopes` is for the range. */
    vf slopes[8], origins[8];
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        slopes[i] = origins[i] = vf_all(-INFINITY);
    RK_ROLLED_FOR (int g = 0; g < GROUPS; g++) {
        ray_group *group = &groups[g];
        vm lanes = vm_from_bits(group_bits(rays, g));
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            widen(&slopes[a], lanes, -group->slope[a]);
            widen(&slopes[4 + a], lanes, group->slope[a]);
            if (kind.one_origin)
                continue;
            vf origin = (group->rays.origin[a] - bounds->centre[a]) * mirror[a];
            group->shift[a] = origin * group->slope[a];
            widen(&origins[a], lanes, -origin);
            widen(&origins[4 + a], lanes, origin);
        }
        widen(&slopes[3], lanes, -group->rays.tmin);
        widen(&slopes[7], lanes, p->hits[g].limit);
        if (!kind.in_tlas)
            bound_fan(group, lanes, heading, bounds->centre, kind);
    }
    float slope[8], origin[8] = {0};
    store_greatest_of_each(slope, slopes);
    if (!kind.one_origin)
        store_greatest_of_each(origin, origins);
    bounds->spread = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        float spread = origin[a] + origin[4 + a];
        bounds->spread = RK_MAX(bounds->spread, spread);
        bounds->least_slope[a] = vf_all(-slope[a]);
        bounds->greatest_slope[a] = vf_all(slope[4 + a]);
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
            bounds->mirror[a][part] = entry_or_exit(part, 1, RK_STRETCH) * mirror[a];
            bounds->grow[a][part] = entry_or_exit(part, -SPREAD_SLACK, SPREAD_SLACK) * spread;
            bounds->lead[a][part] = entry_or_exit(part, -origin[4 + a], -origin[a]);
        }
    }
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        bounds->range[part] = entry_or_exit(part, -slope[3], slope[7] * -RK_STRETCH);
}

/* Finds the children that any ray may enter. They are ordered by their distance past `entry`, the node's own,
 * since a slot_queue is too coarse for distances from a far-off origin. */
RK_INLINE void open_frame(packet_frame *frame, const packet_bounds *bounds, const rk_accel *accel,
                          uint32_t ref, float entry, packet_kind kind)
{
    const rk_box_grid *grid = &(frame->node = rk_node_at(accel, ref))->boxes;
    float pad =
        kind.in_tlas ? rk_skew_pad(grid, bounds->centre, accel->skew) + bounds->spread * accel->skew : 0;
    vf t[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf sign = entry_or_exit(part, 1, -1);
        t[part] = bounds->range[part];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf planes = vf_madd(grid_planes(grid, a, bounds->order[a], part),
                                cell_sizes(vi_all((int32_t)grid->cells), a),
                                vf_all(grid->origin[a]) - bounds->centre[a]);
            vf grow =
                kind.in_tlas ? vf_madd(sign, vf_all(-pad), bounds->grow[a][part]) : bounds->grow[a][part];
            frame->planes[a][part] = planes = vf_madd(planes, bounds->mirror[a][part], grow);
            vf gap = vf_madd(planes, sign, bounds->lead[a][part]);
            t[part] = vf_max(t[part], vf_min(gap * bounds->least_slope[a], gap * bounds->greatest_slope[a]));
        }
    }
    vi_store(frame->entries, (vi)t[0]);
    frame->slots = queue_slots(t, vf_max(t[0] - entry, vf_all(0)));
}

RK_INLINE uint64_t rays_entering(const packet *p, const ray_group *groups, const packet_frame *frame,
                                 uint32_t slot, packet_kind kind)
{
    uint64_t rays = 0;
    RK_UNROLLED_FOR (int g = 0; g < GROUPS; g++) {
        const ray_group *group = &groups[g];
        vi entry = (vi)group->rays.tmin, exit = (vi)(p->hits[g].limit * RK_STRETCH);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf near = vf_all(FLOAT_LANE(frame->planes[a], slot)),
               far = vf_all(FLOAT_LANE(frame->planes[a], 8 + slot));
            vf slope = group->slope[a];
            entry =
                vi_max(entry, (vi)(kind.one_origin ? near * slope : vf_madd(near, slope, -group->shift[a])));
            exit = vi_min(exit, (vi)(kind.one_origin ? far * slope : vf_madd(far, slope, -group->shift[a])));
        }
        rays |= (uint64_t)vm_bits(vi_at_most(entry, exit)) << LANES * g;
    }
    return rays;
}

static void visit_instance(packet *p, uint64_t rays, const rk_instance_record *record);

/* `place` is NULL in the TLAS. */
RK_INLINE void walk_packet_as(packet *p, ray_group *groups, uint64_t rays, uint32_t heading,
                              const rk_place *place, packet_kind kind)
{
    const rk_accel *accel = kind.in_tlas ? p->span->tlas : place->blas;
    packet_bounds bounds;
    bound_packet(&bounds, p, groups, rays, heading, kind);
    packet_frame frames[RK_MAX_BLAS_DEPTH], *frame = frames;
    open_frame(frame, &bounds, accel, RK_ROOT_REF, 0, kind);
    uint32_t cost = COST_OF_WALK, node_visits = count_bits(rays), slot;
    while (rays) {
        if (!take_slot(&frame->slots, &slot)) {
            if (frame == frames)
                break;
            frame--;
            continue;
        }
        uint32_t ref = frame->node->child[slot];
        uint64_t active = rays & rays_entering(p, groups, frame, slot, kind);
        cost += COST_OF_CHILD;
        if (!active)
            continue;
        if (!(ref & RK_REF_LEAF)) {
            open_frame(frame + 1, &bounds, accel, ref, frame->entries[slot], kind);
            frame++;
            cost += COST_OF_NODE;
            node_visits += count_bits(active);
            continue;
        }
        if (kind.in_tlas)
            visit_instance(p, active, rk_instance_at(accel, ref));
        else
            visit_leaf(p, groups, active, place, ref, heading, bounds.centre, kind);
        rays &= p->searching;
    }
    p->cost += cost;
    p->stream_cost += STREAM_COST_OF_NODE * node_visits;
}

#define DEFINE_WALK(name, ...) \
    static __attribute__((noinline)) void name(packet *p, ray_group *groups, uint64_t rays, \
                                               uint32_t heading, const rk_place *place) \
    { \
        walk_packet_as(p, groups, rays, heading, place, (packet_kind){__VA_ARGS__}); \
    }
DEFINE_WALK(walk_tlas, .in_tlas = true)
DEFINE_WALK(walk_blas, .in_tlas = false)
DEFINE_WALK(walk_blas_from_point, .one_origin = true)
DEFINE_WALK(walk_blas_unordered, .unordered = true)
DEFINE_WALK(walk_blas_unordered_from_point, .unordered = true, .one_origin = true)

/* Takes `rays`, which are ordinary, through the TLAS or a BLAS: a walk for each heading. */
static void walk_packet(packet *p, ray_group *groups, uint64_t rays, const rk_place *place)
{
    uint64_t at_one_origin = 0;
    const ray_lanes *lead_rays = &groups[lowest_bit(rays) / LANES].rays;
    for (int g = 0; g < GROUPS; g++) {
        if (!group_bits(rays, g))
            continue;
        ray_group *group = &groups[g];
        group->shear = make_shears(&group->rays);
        group->heading = place ? group->shear.axes : vi_all(0);
        vi apart = vi_all(0);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            group->slope[a] = reciprocal(vf_abs(group->rays.direction[a]));
            group->heading |= (vi)((vu)group->rays.direction[a] >> 31 << (24 + a));
            apart |= (vi)group->rays.origin[a] ^
                     (int32_t)WORD_LANE(lead_rays->origin[a], lowest_bit(rays) % LANES);
        }
        at_one_origin |= (uint64_t)vm_bits(vi_equal(apart, vi_all(0))) << LANES * g;
    }
    bool one_origin = !(rays & ~at_one_origin), unordered = p->span->query == RK_QUERY_OCCLUDED;
    void (*walk)(packet *, ray_group *, uint64_t, uint32_t, const rk_place *) =
        !place      ? walk_tlas
        : unordered ? (one_origin ? walk_blas_unordered_from_point : walk_blas_unordered)
                    : (one_origin ? walk_blas_from_point : walk_blas);
    while (rays) {
        uint32_t heading = WORD_LANE(groups[lowest_bit(rays) / LANES].heading, lowest_bit(rays) % LANES);
        uint64_t alike = 0;
        RK_UNROLLED_FOR (int g = 0; g < GROUPS; g++)
            alike |= (uint64_t)vm_bits(vi_equal(groups[g].heading, vi_all((int32_t)heading))) << LANES * g;
        walk(p, groups, rays & alike, heading, place);
        rays &= ~alike;
    }
}

/* For rays that a packet cannot take through an instance. */
static void search_instance_aside(packet *p, uint64_t rays, const rk_instance_record *record)
{
    if (!p->span->has_rules) {
        p->retrace |= rays;
        p->searching &= ~rays;
        return;
    }
    for (uint32_t cost = 0; rays; rays &= rays - 1) {
        uint32_t ray = lowest_bit(rays);
        set_limit(p, ray, search_instance(p->span, p->order[ray], record, *limit_of(p, ray), &cost));
    }
}

static uint64_t rays_that_see(const packet *p, uint64_t rays, const rk_instance_record *record)
{
    const span *s = p->span;
    if (!s->batch->options.masks)
        return record->visible & rk_batch_mask(s->batch, 0) ? rays : 0;
    for (uint64_t left = rays; left; left &= left - 1)
        if (!(record->visible & rk_batch_mask(s->batch, s->first + p->order[lowest_bit(left)])))
            rays ^= left & -left;
    return rays;
}

static void visit_instance(packet *p, uint64_t rays, const rk_instance_record *record)
{
    if (!(rays = rays_that_see(p, rays, record)))
        return;
    rk_place place = place_of_record(p->span->tlas, record);
    if (!blas_matters(p->span, place.blas))
        return;
    p->cost += COST_OF_INSTANCE;
    p->stream_cost += STREAM_COST_OF_INSTANCE * count_bits(rays);
    vf fields[12];
    RK_UNROLLED_FOR (int i = 0; i < 12; i++)
        fields[i] = vf_all(((const float *)record)[i]);
    uint64_t usable = 0;
    for (int g = 0; g < GROUPS && place.blas->kind == RK_KIND_TRIANGLES; g++) {
        if (!group_bits(rays, g))
            continue;
        p->inner[g].rays = rays_into_instances(&p->outer[g].rays, fields);
        usable |= (uint64_t)vm_bits(ordinary_lanes(&p->inner[g].rays, vf_all(place.blas->reach)))
                  << LANES * g;
    }
    if (RK_RARELY(rays & ~usable))
        search_instance_aside(p, rays & ~usable, record);
    if (rays & usable)
        walk_packet(p, p->inner, rays & usable, &place);
}

RK_INLINE void store_packet_hits(const packet *p, int g)
{
    const hit_group *hits = &p->hits[g];
    vm missed = vf_sign((vf)hits->instance);
    vf fields[8] = {vf_select(missed, vf_all(INFINITY), hits->limit),
                    hits->weight1 / hits->sum,
                    hits->weight2 / hits->sum,
                    (vf)hits->id,
                    (vf)vi_select(missed, hits->id, hits->leaf_ref & (int32_t)p->span->leaf_ref_mask),
                    (vf)hits->instance};
    transpose_rows(fields);
    rk_raw_hit *out = p->span->hits;
    const uint16_t *order = p->order + LANES * g;
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++)
        memcpy(&out[order[i]], &FLOAT_LANE(fields[i % 8], i / 8 * 8), sizeof *out);
}

/* Traces the 64 rays in `order`. Afterwards p->cost and p->stream_cost tell whether that was wise. */
static void trace_packet(packet *p, const span *s, const uint16_t order[PACKET_RAYS])
{
    p->span = s;
    p->order = order;
    p->searching = p->occluded = 0;
    p->cost = 0;
    p->stream_cost = STREAM_COST_OF_RAY * PACKET_RAYS;
    vf reach = vf_all((s->tlas ? s->tlas : s->flat.blas)->reach);
    for (int g = 0; g < GROUPS; g++) {
        const void *given[LANES];
        RK_UNROLLED_FOR (int i = 0; i < LANES; i++)
            given[i] = s->rays + order[LANES * g + i];
        ray_lanes *rays = &p->outer[g].rays;
        vm valid = load_rays(rays, given);
        p->searching |= (uint64_t)vm_bits(valid & ordinary_lanes(rays, reach)) << LANES * g;
        p->hits[g] =
            (hit_group){.limit = rays->limit, .sum = vf_all(1), .id = vi_all(-1), .instance = vi_all(-1)};
    }
    p->retrace = ~p->searching;
    for (int i = 0; i < PACKET_RAYS && s->has_rules; i++)
        start_ray(s, order[i]);
    if (p->searching)
        walk_packet(p, p->outer, p->searching, s->tlas ? NULL : &s->flat);

    for (int g = 0; g < GROUPS && !s->has_rules && s->query == RK_QUERY_CLOSEST; g++)
        store_packet_hits(p, g);
    for (int run = 0; run < PACKET_RAYS && !s->has_rules && s->query == RK_QUERY_OCCLUDED; run += RUN_RAYS) {
        uint64_t bits =
            ((p->occluded >> run & 255) * 0x0101010101010101 & 0x8040201008040201) + 0x7F7F7F7F7F7F7F7F;
        uint64_t bytes = bits >> 7 & 0x0101010101010101;
        memcpy(s->occluded + order[run], &bytes, RUN_RAYS);
    }
    for (uint64_t rays = p->retrace; RK_RARELY(rays); rays &= rays - 1)
        trace_single(s, order[lowest_bit(rays)]);
}
