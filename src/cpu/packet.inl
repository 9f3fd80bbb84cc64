/* Packet traversal, for rays that run alike. The packet walks a tree together: interval bounds on all of its
 * rays pick candidates among a node's children, and the groups that entered the node then test each candidate
 * with a ray in each lane. A walk works relative to one ray's origin, with the axes mirrored so that every
 * ray runs forwards. */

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

RK_INLINE void widen(vf *bound, vm lanes, vf value)
{
    *bound = vf_select(lanes, vf_max(*bound, value), *bound);
}

/* Readies the groups' `entering` rays for a walk. Gives negated least values and then greatest ones: of the
 * slopes with the range as a fourth, and of the origins. */
RK_INLINE void measure_rays(const packet *p, packet_rays *rays, uint32_t groups, uint32_t heading,
                            const float centre[3], packet_kind kind, float slope[8], float origin[8])
{
    vf slopes[8], origins[8];
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        slopes[i] = origins[i] = vf_all(-INFINITY);
    FOR_EACH_BIT (group, groups) {
        vm lanes = vm_from_bits(rays->entering[group]);
        rays->floor.words[group] = vi_select(lanes, p->tmin.words[group], vi_all(INT32_MAX));
        RK_UNROLLED_FOR (uint32_t a = 0; a < 3; a++) {
            widen(&slopes[a], lanes, -rays->slope[a].lanes[group]);
            widen(&slopes[4 + a], lanes, rays->slope[a].lanes[group]);
            if (kind.one_origin)
                continue;
            vf offset =
                (rays->origin[a].lanes[group] - centre[a]) * (runs_backwards(heading, a) ? -1.0f : 1.0f);
            rays->shift[a].lanes[group] = offset * rays->slope[a].lanes[group];
            widen(&origins[a], lanes, -offset);
            widen(&origins[4 + a], lanes, offset);
        }
        widen(&slopes[3], lanes, -p->tmin.lanes[group]);
        widen(&slopes[7], lanes, p->limit.lanes[group]);
        if (!kind.in_tlas)
            bound_fan(p, rays, group, lanes, heading, centre, kind);
    }
    RK_UNROLLED_FOR (int i = 0; i < 8; i += 4) {
        store_greatest_of_four(slope + i, slopes + i);
        if (!kind.one_origin)
            store_greatest_of_four(origin + i, origins + i);
    }
}

RK_INLINE void bound_packet(packet_bounds *bounds, const packet *p, packet_rays *rays, uint32_t groups,
                            uint32_t lead, packet_kind kind)
{
    uint32_t heading = rays->heading.word_of[lead];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        bounds->centre[a] = rays->origin[a].of[lead];
    float slope[8], origin[8] = {0};
    measure_rays(p, rays, groups, heading, bounds->centre, kind, slope, origin);
    bounds->spread = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        float spread = origin[a] + origin[4 + a];
        bounds->spread = RK_MAX(bounds->spread, spread);
        bounds->order[a] = order_planes(a, runs_backwards(heading, a));
        bounds->least_slope[a] = vf_all(-slope[a]);
        bounds->greatest_slope[a] = vf_all(slope[4 + a]);
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
            bounds->mirror[a][part] =
                entry_or_exit(part, 1, RK_STRETCH) * (runs_backwards(heading, a) ? -1.0f : 1.0f);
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
                          uint32_t ref, uint32_t groups, float entry, packet_kind kind)
{
    const rk_node *node = frame->node = rk_node_at(accel, ref);
    const rk_box_grid *grid = &node->boxes;
    float pad =
        kind.in_tlas ? rk_skew_pad(grid, bounds->centre, accel->skew) + bounds->spread * accel->skew : 0;
    vf t[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf sign = entry_or_exit(part, 1, -1), axes[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf mirror = bounds->mirror[a][part], grow = bounds->grow[a][part];
            if (kind.in_tlas)
                grow = vf_madd(sign, vf_all(-pad), grow);
            vf offset = vf_broadcast(&grid->origin[a]) - bounds->centre[a];
            vf planes = vf_madd(grid_planes(grid, a, bounds->order[a], part),
                                cell_sizes(vi_all((int32_t)grid->cells), a) * mirror,
                                kind.one_origin ? offset * mirror : vf_madd(offset, mirror, grow));
            frame->planes[a][part] = planes;
            vf gap = kind.one_origin ? planes * sign : vf_madd(planes, sign, bounds->lead[a][part]);
            axes[a] = vf_min(gap * bounds->least_slope[a], gap * bounds->greatest_slope[a]);
        }
        t[part] = vf_max(vf_max(axes[0], bounds->range[part]), vf_max(axes[1], axes[2]));
    }
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++)
        RK_UNROLLED_FOR (int line = 0; line < 3; line++)
            __builtin_prefetch(rk_bytes_at(rk_node_at(accel, node->child[slot]), 64 * line));

    frame->groups = groups;
    frame->entries = t[0];
    frame->slots = queue_slots(t, vf_max(t[0] - entry, vf_all(0)));
}

/* Which of `groups` have rays that enter a slot. Sets their `entering` lanes, and adds their number to
 * *count. */
RK_INLINE uint32_t groups_entering(const packet *p, packet_rays *rays, uint32_t groups,
                                   const packet_frame *frame, uint32_t slot, packet_kind kind,
                                   uint32_t *count)
{
    vf near[3], far[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        near[a] = vf_all(FLOAT_LANE(frame->planes[a], slot));
        far[a] = vf_all(FLOAT_LANE(frame->planes[a], 8 + slot));
    }
    uint32_t entered = 0;
    FOR_EACH_BIT (group, groups) {
        vi in[3], out[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf slope = rays->slope[a].lanes[group], shift = rays->shift[a].lanes[group];
            in[a] = (vi)(kind.one_origin ? near[a] * slope : vf_fms(near[a], slope, shift));
            out[a] = (vi)(kind.one_origin ? far[a] * slope : vf_fms(far[a], slope, shift));
        }
        vi entry = vi_max(vi_max(in[0], in[1]), vi_max(in[2], rays->floor.words[group]));
        vi exit = vi_min(vi_min(out[0], out[1]), vi_min(out[2], (vi)(p->limit.lanes[group] * RK_STRETCH)));
        uint32_t lanes = rays->entering[group] = vm_bits(vi_at_most(entry, exit));
        entered |= (uint32_t)(lanes != 0) << group;
        *count += count_bits(lanes);
    }
    return entered;
}

RK_INLINE uint32_t groups_ended(const packet *p, const packet_rays *rays, uint32_t groups)
{
    uint32_t ended = 0;
    FOR_EACH_BIT (group, groups)
        ended |= (uint32_t)!vm_bits(vf_at_most(rays->floor.lanes[group], p->limit.lanes[group])) << group;
    return ended;
}

static void visit_instance(packet *p, uint32_t groups, const rk_instance_record *record);

/* Walks the groups' `entering` rays, which have the heading of ray `lead`. `place` is NULL in the TLAS. */
RK_INLINE void walk_packet_as(packet *p, packet_rays *rays, uint32_t groups, uint32_t lead,
                              const rk_place *place, packet_kind kind)
{
    const rk_accel *accel = kind.in_tlas ? p->span->tlas : place->blas;
    packet_bounds bounds;
    bound_packet(&bounds, p, rays, groups, lead, kind);
    packet_frame blas_frames[RK_MAX_BLAS_DEPTH];
    packet_frame *frames = kind.in_tlas ? p->tlas_frames : blas_frames, *frame = frames;
    open_frame(frame, &bounds, accel, RK_ROOT_REF, groups, 0, kind);
    uint32_t cost = COST_OF_WALK + COST_OF_GROUP * count_bits(groups), stream_cost = 0, slot;
    while (groups) {
        if (!take_slot(&frame->slots, &slot)) {
            if (frame == frames)
                break;
            frame--;
            continue;
        }
        uint32_t ref = frame->node->child[slot], count = 0;
        uint32_t entered = groups_entering(p, rays, frame->groups & groups, frame, slot, kind, &count);
        cost += COST_OF_CHILD + COST_OF_BOX * count_bits(frame->groups & groups);
        if (!entered)
            continue;
        if (!(ref & RK_REF_LEAF)) {
            open_frame(frame + 1, &bounds, accel, ref, entered, FLOAT_LANE(frame->entries, slot), kind);
            frame++;
            cost += COST_OF_NODE;
            stream_cost += STREAM_COST_OF_NODE * count;
            continue;
        }
        stream_cost += (kind.in_tlas ? STREAM_COST_OF_INSTANCE : STREAM_COST_OF_LEAF) * count;
        if (kind.in_tlas)
            visit_instance(p, entered, rk_instance_at(accel, ref));
        else if (visit_leaf(p, rays, entered, place, ref, rays->heading.word_of[lead], bounds.centre, kind))
            groups &= ~groups_ended(p, rays, entered);
    }
    p->cost += cost;
    p->stream_cost += stream_cost;
}

#define DEFINE_WALK(name, ...) \
    static __attribute__((noinline)) void name(packet *p, packet_rays *rays, uint32_t groups, uint32_t lead, \
                                               const rk_place *place) \
    { \
        walk_packet_as(p, rays, groups, lead, place, (packet_kind){__VA_ARGS__}); \
    }
DEFINE_WALK(walk_tlas, .in_tlas = true)
DEFINE_WALK(walk_blas, .in_tlas = false)
DEFINE_WALK(walk_blas_from_point, .one_origin = true)
DEFINE_WALK(walk_blas_unordered, .unordered = true)
DEFINE_WALK(walk_blas_unordered_from_point, .unordered = true, .one_origin = true)

/* Takes the groups' waiting rays through the TLAS or a BLAS: a walk for each heading. */
static void walk_packet(packet *p, packet_rays *rays, uint32_t waiting_groups, const rk_place *place)
{
    while (waiting_groups) {
        uint32_t first = lowest_bit(waiting_groups), lead = LANES * first + lowest_bit(rays->waiting[first]);
        uint32_t groups = 0, apart = 0;
        FOR_EACH_BIT (group, waiting_groups) {
            vi moved = vi_all(0);
            RK_UNROLLED_FOR (int a = 0; a < 3; a++)
                moved |= rays->origin[a].words[group] ^ (int32_t)rays->origin[a].word_of[lead];
            uint32_t lanes =
                vm_bits(vi_equal(rays->heading.words[group], vi_all((int32_t)rays->heading.word_of[lead])));
            rays->entering[group] = lanes &= rays->waiting[group];
            rays->waiting[group] ^= lanes;
            apart |= lanes & ~vm_bits(vi_equal(moved, vi_all(0)));
            groups |= (uint32_t)(lanes != 0) << group;
            waiting_groups ^= (uint32_t)!rays->waiting[group] << group;
        }
        if (!place)
            walk_tlas(p, rays, groups, lead, place);
        else if (p->span->query == RK_QUERY_OCCLUDED)
            (apart ? walk_blas_unordered : walk_blas_unordered_from_point)(p, rays, groups, lead, place);
        else
            (apart ? walk_blas : walk_blas_from_point)(p, rays, groups, lead, place);
    }
}

RK_INLINE uint32_t lanes_that_see(const packet *p, uint32_t group, const rk_instance_record *record)
{
    const span *s = p->span;
    uint32_t lanes = p->outer.entering[group];
    if (RK_RARELY(s->batch->options.masks))
        FOR_EACH_BIT (lane, lanes)
            lanes ^= (uint32_t) !(record->visible &
                                  rk_batch_mask(s->batch, s->first + p->order[LANES * group + lane]))
                     << lane;
    return lanes;
}

static void visit_instance(packet *p, uint32_t groups, const rk_instance_record *record)
{
    const span *s = p->span;
    if (!(record->visible & (s->batch->options.masks ? 0xFF : rk_batch_mask(s->batch, 0))))
        return;
    rk_place place = place_of_record(s->tlas, record);
    if (!blas_matters(s, place.blas))
        return;
    vf fields[12];
    RK_UNROLLED_FOR (int i = 0; i < 12; i++)
        fields[i] = vf_all(((const float *)record)[i]);
    uint32_t waiting_groups = 0, aside_groups = 0, aside[GROUPS];
    FOR_EACH_BIT (group, groups) {
        ray_lanes outside = rays_of_group(&p->outer, group), inside = rays_into_instances(&outside, fields);
        uint32_t lanes = lanes_that_see(p, group, record);
        aside[group] = lanes & ~vm_bits(ordinary_lanes(&inside, vf_all(place.blas->reach)));
        set_group(&p->inner, group, &inside, lanes ^ aside[group], false);
        waiting_groups |= (uint32_t)(lanes != aside[group]) << group;
        aside_groups |= (uint32_t)(aside[group] != 0) << group;
    }
    FOR_EACH_BIT (group, aside_groups)
        FOR_EACH_BIT (lane, aside[group])
            search_instance_aside(p, LANES * group + lane, record);
    p->cost += COST_OF_GROUP * count_bits(groups);
    walk_packet(p, &p->inner, waiting_groups, &place);
}

/* Returns the lanes that the packet cannot take. */
RK_INLINE uint32_t load_group(packet *p, uint32_t group, uint32_t ahead, bool in_tlas)
{
    const span *s = p->span;
    const uint16_t *order = p->order + LANES * group;
    const void *given[LANES];
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++)
        given[i] = s->rays + order[i - i % RUN_RAYS] + i % RUN_RAYS;
    /* The next packet's rays and this one's results, while the tree is walked. */
    RK_UNROLLED_FOR (int i = 0; i < LANES; i += RUN_RAYS / 2) {
        __builtin_prefetch(s->rays + order[ahead + i], 0, 2);
        if (s->query == RK_QUERY_CLOSEST)
            __builtin_prefetch(s->hits + order[i], 0, 2);
    }
    ray_lanes rays;
    vm valid = load_rays(&rays, given);
    uint32_t lanes =
        vm_bits(valid & ordinary_lanes(&rays, vf_all((in_tlas ? s->tlas : s->flat.blas)->reach)));
    set_group(&p->outer, group, &rays, lanes, in_tlas);
    p->tmin.lanes[group] = rays.tmin;
    p->limit.lanes[group] = rays.limit;
    p->instance.words[group] = vi_all(-1);
    /* Also for all hits: a masked store of no lanes to a page that nothing has touched is very slow. */
    if (s->query != RK_QUERY_OCCLUDED) {
        p->weight1.lanes[group] = p->weight2.lanes[group] = vf_all(0);
        p->sum.lanes[group] = vf_all(1);
        p->id.words[group] = p->leaf_ref.words[group] = vi_all(-1);
    }
    return lanes ^ ALL_LANES;
}

/* Traces whole groups of rays, in a span with no intersection callback. Afterwards p->cost and p->stream_cost
 * tell whether that was wise. */
static void trace_packet(packet *p, const span *s, const uint16_t *order, uint32_t count)
{
    p->span = s;
    p->order = order;
    p->cost = 0;
    p->stream_cost = STREAM_COST_OF_RAY * count;
    uint32_t left_out[GROUPS], waiting_groups = 0;
    for (uint32_t group = 0; group < count / LANES; group++) {
        left_out[group] = s->tlas ? load_group(p, group, count, true) : load_group(p, group, count, false);
        waiting_groups |= (uint32_t)(left_out[group] != ALL_LANES) << group;
    }
    for (uint32_t i = 0; s->query == RK_QUERY_ALL && i < count; i++)
        start_ray(s, order[i]);
    walk_packet(p, &p->outer, waiting_groups, s->tlas ? NULL : &s->flat);
    for (uint32_t group = 0; group < count / LANES; group++) {
        if (s->query == RK_QUERY_CLOSEST)
            store_closest_hits(p, group);
        else if (s->query == RK_QUERY_OCCLUDED)
            store_occlusions(p, group);
        FOR_EACH_BIT (lane, left_out[group])
            trace_single(s, order[LANES * group + lane]);
    }
}
