/* A packet's visit to a leaf. Four planes around each group of rays, its fan, pick candidates among the
 * triangles, and each candidate is then tested with a ray in each lane. */

/* Times a point's depth, this covers the rounding of a shear, of t and of the fans. */
#define FAN_SLACK 0x1p-17f

/* Fans are in a space whose axes are the shear's, whose origin is the walk's centre, and in which z grows
 * along the rays. On side s, each ray has side[s] + fan[s] * z + fan[4 + s] >= 0, where `side` is x, -x, y or
 * -y. Rays from several origins also have -fan[8] <= z <= fan[10], there not from the centre. */
RK_INLINE void bound_fan(const packet *p, packet_rays *rays, uint32_t group, vm lanes, uint32_t heading,
                         const float centre[3], packet_kind kind)
{
    float *fan = rays->fans[group],
          forwards = runs_backwards(heading, sheared_axis(heading, 2)) ? -1.0f : 1.0f;
    vf x = rays->shear_x.lanes[group] * forwards, y = rays->shear_y.lanes[group] * forwards;
    vf bounds[4] = {-x, x, -y, y};
    RK_UNROLLED_FOR (int side = 0; side < 4; side++)
        bounds[side] = vf_select(lanes, bounds[side], vf_all(-INFINITY));
    store_greatest_of_four(fan, bounds);
    if (kind.one_origin)
        return;
    vf origin[3];
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        origin[k] = rays->sheared_origin[k].lanes[group] - centre[sheared_axis(heading, k)];
    vf pad = largest_magnitude(origin) * (2 * FAN_SLACK), depth = origin[2] * forwards;
    RK_UNROLLED_FOR (int side = 0; side < 4; side++) {
        vf across = side % 2 ? pad + origin[side / 2] : pad - origin[side / 2];
        bounds[side] = vf_select(lanes, vf_fnma(depth, vf_all(fan[side]), across), vf_all(-INFINITY));
    }
    store_greatest_of_four(fan + 4, bounds);
    vf start = rays->sheared_origin[2].lanes[group] * forwards;
    vf end = vf_madd(p->limit.lanes[group], vf_abs(rays->direction_z.lanes[group]) * RK_STRETCH, start);
    bounds[0] = bounds[1] = vf_select(lanes, -start, vf_all(-INFINITY));
    bounds[2] = bounds[3] =
        vf_select(lanes, vf_madd(vf_abs(end), vf_all(0x1p-22f), end) + RK_LEAST_PAD, vf_all(-INFINITY));
    store_greatest_of_four(fan + 8, bounds);
}

/* A leaf's vertices in the fans' space, with the slack added. */
typedef struct {
    vf side[4][PARTS], depth[PARTS];
    vi corner[3][PARTS];
    /* Each triangle's negated greatest z and its least, not from the centre. */
    vf behind[PARTS], ahead[PARTS];
} fan_vertices;

RK_INLINE void make_fan_vertices(fan_vertices *out, const rk_leaf *leaf, const leaf_visit *visit,
                                 const leaf_vertices *relative, uint32_t heading)
{
    int32_t mirror = runs_backwards(heading, sheared_axis(heading, 2)) ? INT32_MIN : 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf z = relative->row[2][part], slack = vf_madd(vf_abs(z), vf_all(FAN_SLACK), vf_all(RK_LEAST_PAD));
        out->depth[part] = (vf)((vi)z ^ mirror);
        RK_UNROLLED_FOR (int side = 0; side < 4; side++)
            out->side[side][part] =
                side % 2 ? slack - relative->row[side / 2][part] : slack + relative->row[side / 2][part];
        RK_UNROLLED_FOR (int c = 0; c < 3; c++)
            out->corner[c][part] = leaf_words(leaf, part) >> 4 * c;
        vf zs[3];
        RK_UNROLLED_FOR (int c = 0; c < 3; c++)
            zs[c] = (vf)(vi_load(visit->corners[c][2] + LANES * part) ^ mirror);
        out->behind[part] = -vf_max(zs[0], vf_max(zs[1], zs[2]));
        out->ahead[part] = vf_min(zs[0], vf_min(zs[1], zs[2]));
    }
}

/* Lists 16 * group + triangle for each triangle that reaches into the group's fan. Returns their number. */
RK_INLINE uint32_t list_candidates(uint32_t *list, const fan_vertices *vertices, uint32_t present,
                                   const float *fan, uint32_t group, packet_kind kind)
{
    vf outside[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf heights[4];
        RK_UNROLLED_FOR (int side = 0; side < 4; side++) {
            vf across = vertices->side[side][part];
            heights[side] = vf_madd(vertices->depth[part], vf_all(fan[side]),
                                    kind.one_origin ? across : across + fan[4 + side]);
        }
        outside[part] = (vf)signs_of_four(heights);
    }
    uint32_t count = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi shared = (vi)look_up(outside, vertices->corner[0][part]) &
                    (vi)look_up(outside, vertices->corner[1][part]) &
                    (vi)look_up(outside, vertices->corner[2][part]);
        vm reached = vi_equal(shared & FOUR_SIGNS, vi_all(0));
        if (!kind.one_origin)
            reached = vf_at_most_where(vf_below_where(reached, vertices->behind[part], vf_all(fan[8])),
                                       vertices->ahead[part], vf_all(fan[10]));
        uint32_t inside = vm_bits(reached) & present >> LANES * part;
        vi_store_chosen(list + count, inside,
                        LANE_NUMBERS + (int32_t)(RK_LEAF_TRIANGLES * group + LANES * part));
        count += count_bits(inside);
    }
    return count;
}

RK_INLINE void unpack_triangles(leaf_visit *visit, const leaf_vertices *vertices, packet_kind kind)
{
    const rk_leaf *leaf = visit->leaf;
    vu high_bits[PARTS];
    if (!kind.unordered)
        unpack_fields(rk_leaf_words(leaf) + leaf->count, leaf->id_bits, high_bits);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        RK_UNROLLED_FOR (int c = 0; c < 3; c++)
            RK_UNROLLED_FOR (int k = 0; k < 3; k++)
                vi_store(visit->corners[c][k] + LANES * part, (vi)look_up(vertices->row[k], words >> 4 * c));
        if (!kind.unordered)
            vi_store(visit->ids + LANES * part,
                     (vi)((high_bits[part] << 4 | (vu)words >> 12) + (leaf->id_base & ~RK_LEAF_HAS_SPLITS)));
    }
}

/* With one origin, the visit's corners are relative to it. */
RK_INLINE vf relative_corner(const packet_rays *rays, const leaf_visit *visit, uint32_t candidate, int corner,
                             int k, packet_kind kind)
{
    vf at = vf_all(visit->corners[corner][k][candidate % RK_LEAF_TRIANGLES]);
    return kind.one_origin ? at : at - rays->sheared_origin[k].lanes[candidate / RK_LEAF_TRIANGLES];
}

RK_INLINE edge_lanes test_candidate_edges(const packet_rays *rays, const leaf_visit *visit,
                                          uint32_t candidate, packet_kind kind)
{
    size_t group = candidate / RK_LEAF_TRIANGLES;
    vf x[3], y[3];
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        vf z = relative_corner(rays, visit, candidate, c, 2, kind);
        x[c] = vf_fnma(z, rays->shear_x.lanes[group], relative_corner(rays, visit, candidate, c, 0, kind));
        y[c] = vf_fnma(z, rays->shear_y.lanes[group], relative_corner(rays, visit, candidate, c, 1, kind));
    }
    return test_edges(x, y);
}

/* Returns 0 only if no search ended, as does visit_leaf. */
RK_INLINE uint32_t offer_candidate(packet *p, const packet_rays *rays, const leaf_visit *visit,
                                   uint32_t candidate, uint32_t instance, uint32_t slow_lanes,
                                   packet_kind kind)
{
    size_t group = candidate / RK_LEAF_TRIANGLES;
    vf z[3];
    RK_UNROLLED_FOR (int c = 0; c < 3; c++)
        z[c] = relative_corner(rays, visit, candidate, c, 2, kind);
    edge_lanes edges = test_candidate_edges(rays, visit, candidate, kind);
    crossing_lanes c = test_depths(vm_from_bits(ALL_LANES), &edges, z, rays->direction_z.lanes[group],
                                   rays->floor.lanes[group], p->limit.lanes[group]);
    if (RK_RARELY((vm_bits(c.hit) & slow_lanes) | vm_bits(c.unsure))) {
        offer_lanes(p, rays, visit, candidate, vm_bits(c.hit), vm_bits(c.unsure), c.t, c.weight1, c.weight2,
                    c.sum);
        return 1;
    }
    if (kind.unordered) {
        end_searches(p, group, c.hit);
        return vm_bits(c.hit);
    }
    uint32_t id = visit->ids[candidate % RK_LEAF_TRIANGLES];
    keep_hits(p, group, nearer_lanes(p, group, c.hit, c.t, instance, id), &c, instance, visit->kept_ref, id);
    return 0;
}

/* For triangles smaller than the gaps between the rays: one ray against all of them. Lists those that its
 * line meets. */
RK_INLINE uint32_t list_lone_candidates(uint32_t *list, const packet_rays *rays, uint32_t group,
                                        const rk_leaf *leaf, const leaf_vertices *vertices, packet_kind kind)
{
    uint32_t met = 0, count = 0;
    FOR_EACH_BIT (lane, rays->entering[group]) {
        uint32_t ray = LANES * group + lane;
        leaf_vertices relative;
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
                relative.row[k][part] = kind.one_origin
                                            ? vertices->row[k][part]
                                            : vertices->row[k][part] - rays->sheared_origin[k].of[ray];
        edge_lanes edges[PARTS];
        met |= test_leaf_edges(leaf, relative.row[0], relative.row[1], relative.row[2], rays->shear_x.of[ray],
                               rays->shear_y.of[ray], edges);
    }
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        uint32_t inside = met >> LANES * part & ALL_LANES;
        vi_store_chosen(list + count, inside,
                        LANE_NUMBERS + (int32_t)(RK_LEAF_TRIANGLES * group + LANES * part));
        count += count_bits(inside);
    }
    return count;
}

RK_INLINE uint32_t visit_leaf(packet *p, const packet_rays *rays, uint32_t groups, const rk_place *place,
                              uint32_t leaf_ref, uint32_t heading, const float centre[3], packet_kind kind)
{
    leaf_visit visit;
    visit.place = place;
    visit.ref = leaf_ref;
    visit.kept_ref = kept_ref(p->span, place->blas, leaf_ref);
    const rk_leaf *leaf = visit.leaf = rk_leaf_at(place->blas, leaf_ref);
    leaf_vertices vertices, relative;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        leaf_row(leaf, sheared_axis(heading, k), vertices.row[k]);
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
            relative.row[k][part] = vertices.row[k][part] - centre[sheared_axis(heading, k)];
    }
    const leaf_vertices *corners = kind.one_origin ? &relative : &vertices;
    unpack_triangles(&visit, corners, kind);
    fan_vertices in_fans;
    make_fan_vertices(&in_fans, leaf, &visit, &relative, heading);

    uint32_t candidates[GROUPS * RK_LEAF_TRIANGLES + LANES], count = 0, present = low_bits(leaf->count);
    FOR_EACH_BIT (group, groups) {
        uint32_t listed =
            list_candidates(candidates + count, &in_fans, present, rays->fans[group], group, kind);
        if (RK_RARELY(listed > 2 + 2 * PARTS * count_bits(rays->entering[group]))) {
            p->cost += COST_OF_LONE_RAY * count_bits(rays->entering[group]);
            listed = list_lone_candidates(candidates + count, rays, group, leaf, corners, kind);
        }
        count += listed;
    }
    p->cost += COST_OF_LEAF + COST_OF_FAN * count_bits(groups) + COST_OF_TRIANGLE * count;

    uint32_t instance = place->instance, slow_lanes = p->span->has_rules ? ALL_LANES : 0, ended = 0;
    for (uint32_t i = 0; i < count; i++)
        ended |= offer_candidate(p, rays, &visit, candidates[i], instance, slow_lanes, kind);
    return ended;
}
