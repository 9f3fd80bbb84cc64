/* A stream's steps through nodes and into instances, with a ray in each lane. */

/* An rk_box_grid in each lane. */
typedef struct {
    vf words[16];
} grid_lanes;

RK_INLINE void load_grids(grid_lanes *grids, const void *const nodes[LANES])
{
    load_fields(grids->words, nodes, 0);
    load_fields(grids->words + 8, nodes, 32);
}

/* The distance to plane q is (q + BYTE_BIAS) * step + start. */
typedef struct {
    vf step, start;
    vi planes[2];
} slab_side;

/* A ray and a node in each lane; `ray` has the fields of a box_ray. Gives a key for each slot: 0 if the ray
 * misses it, or else an order of visits, lowest first, with the slot's lane in the low 4 bits. Distances are
 * compared as integers, which is right whenever the greater is not negative. Returns how many are hit. */
RK_INLINE vi test_nodes(const vf ray[8], const grid_lanes *grids, const vf children[8], float skew,
                        bool in_tlas, stream_kind kind, vi keys[8])
{
    const vf *words = grids->words;
    vf cell[3], offset[3], farthest[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        cell[a] = cell_sizes((vi)words[3], a);
        offset[a] = words[a] - ray[a];
        farthest[a] = vf_madd(cell[a], vf_all(256), vf_abs(offset[a]));
    }
    vf pad = largest_magnitude(farthest) * skew;
    slab_side near[3], far[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        vf slope = ray[4 + a], step = cell[a] * slope, start = offset[a] * slope;
        if (BYTE_BIAS != 0)
            start = vf_madd(step, vf_all(-BYTE_BIAS), start);
        near[a].step = step;
        far[a].step = step * RK_STRETCH;
        near[a].start = in_tlas ? vf_madd(vf_abs(slope), -pad, start) : start;
        far[a].start = in_tlas ? vf_madd(vf_abs(slope), pad, start * RK_STRETCH) : start * RK_STRETCH;
        RK_UNROLLED_FOR (int half = 0; half < 2; half++) {
            vi low = (vi)words[4 + 4 * a + half], high = (vi)words[6 + 4 * a + half];
            near[a].planes[half] = vi_select(vf_sign(slope), high, low);
            far[a].planes[half] = vi_select(vf_sign(slope), low, high);
        }
    }
    vm endless = vf_at_most(vf_all(FLT_MAX), ray[7]);
    vi limit = (vi)(ray[7] * RK_STRETCH), count = vi_all(0);
    RK_UNROLLED_FOR (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        vi entry = (vi)ray[3], exit = limit;
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf in = vf_madd(biased_byte(near[a].planes[slot / 4], slot % 4), near[a].step, near[a].start);
            vf out = vf_madd(biased_byte(far[a].planes[slot / 4], slot % 4), far[a].step, far[a].start);
            entry = vi_max(entry, (vi)in);
            exit = vi_min(exit, (vi)out);
        }
        vm hit = vi_at_most(entry, exit);
        vi order = kind.unordered ? vi_select(endless, key_of_exit(exit, (vi)children[slot]), entry) : entry;
        keys[slot] = vi_select(hit, (order & ~15) | ((LANE_NUMBERS & 8) + slot), vi_all(0));
        count = vi_select(hit, count + 1, count);
    }
    return count;
}

/* Greatest first, in each lane. */
RK_INLINE void sort_keys(vi keys[8])
{
    static const uint8_t network[19][2] = {{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}, {4, 5}, {6, 7},
                                           {4, 6}, {5, 7}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                           {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
    RK_UNROLLED_FOR (int i = 0; i < 19; i++) {
        vi a = keys[network[i][0]], b = keys[network[i][1]];
        keys[network[i][0]] = vi_max(a, b);
        keys[network[i][1]] = vi_min(a, b);
    }
}

/* Replaces each stack's top with the children of its node that the ray enters, the first to visit on top.
 * This and every step below returns the rays' new tickets. */
RK_INLINE vi push_children(stream *st, const span *s, const ticket t[LANES], const void *const nodes[LANES],
                           const vf ray[8], const grid_lanes *grids, bool in_tlas, stream_kind kind)
{
    vi keys[8];
    vf children[8];
    if (kind.unordered)
        load_fields(children, nodes, offsetof(rk_node, child));
    vi count = test_nodes(ray, grids, children, in_tlas ? s->tlas->skew : 0, in_tlas, kind, keys);
    sort_keys(keys);
    t = opaque(t);
    vf rows[8];
    RK_UNROLLED_FOR (int i = 0; i < 8; i++)
        rows[i] = (vf)keys[i];
    transpose_rows(rows);
    RK_UNROLLED_FOR (int i = 0; i < 8; i++) {
        int j = (i + 8) % LANES;
        size_t first = t[i].top, second = t[j].top;
        vf both = load_rows(((const rk_node *)nodes[i])->child, ((const rk_node *)nodes[j])->child);
        vu refs = (vu)shuffle_rows(both, (vi)rows[i]);
        store_rows(st->refs + first, st->refs + second,
                   (vf)(in_tlas ? (refs & ~(uint32_t)RK_REF_LEAF) | TLAS_MARK : refs));
        if (!kind.unordered)
            store_rows(st->entries + first, st->entries + second, rows[i]);
    }
    return vi_load(t) + (count - 1);
}

RK_INLINE vi visit_nodes(stream *st, const span *s, const ticket t[LANES], bool in_tlas, stream_kind kind)
{
    const void *nodes[LANES], *rays[LANES];
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        uint32_t ref = st->refs[t[i].top];
        const blas_ray *ray = blas_ray_of(st, t[i]);
        nodes[i] = in_tlas ? tlas_record(s->tlas, ref) : rk_node_at(blas_of(s, ray, kind), ref);
        rays[i] = in_tlas ? &tlas_ray_of(st, t[i])->box : &ray->box;
    }
    vf ray[8];
    grid_lanes grids;
    load_fields(ray, rays, 0);
    load_grids(&grids, nodes);
    return push_children(st, s, t, nodes, ray, &grids, in_tlas, kind);
}

/* Lanes outside `going` will enter no box. */
RK_INLINE void make_box_rays(vf fields[8], const ray_lanes *rays, uint32_t going)
{
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        fields[a] = rays->origin[a];
        fields[4 + a] = reciprocal(rays->direction[a]);
    }
    fields[3] = rays->tmin;
    fields[7] = vf_select(vm_from_bits(going), rays->limit, vf_all(SEARCH_ENDED));
}

/* All but `blas`. */
RK_INLINE void store_blas_rays(stream *st, const ticket t[LANES], const ray_lanes *rays, const vf box[8],
                               vi index, vi instance)
{
    void *slots[LANES];
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++)
        slots[i] = blas_ray_of(st, t[i]);
    shear_lanes shear = make_shears(rays);
    vf rest[8] = {shear.x, shear.y, shear.z, (vf)shear.axes, (vf)index, (vf)instance, (vf)index, (vf)index};
    store_fields(slots, 0, box);
    store_fields(slots, sizeof(box_ray), rest);
}

RK_INLINE void store_tlas_rays(stream *st, const span *s, const ticket t[LANES], const ray_lanes *rays,
                               const vf box[8], vi index)
{
    void *slots[LANES];
    uint32_t masks[LANES];
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        slots[i] = tlas_ray_of(st, t[i]);
        masks[i] = rk_batch_mask(s->batch, s->first + WORD_LANE(index, i));
    }
    vf rest[8] = {rays->direction[0], rays->direction[1], rays->direction[2], (vf)vi_load(masks),
                  (vf)index,          (vf)index,          (vf)index,          (vf)index};
    store_fields(slots, 0, box);
    store_fields(slots, sizeof(box_ray), rest);
}

/* Starts the `live` rays of `order` in idle slots, and takes them through the root. */
RK_INLINE vi start_rays(stream *st, const span *s, const ticket idle[LANES], const uint16_t order[LANES],
                        uint32_t live, stream_kind kind)
{
    const rk_accel *root = kind.instanced ? s->tlas : s->flat.blas;
    const void *given[LANES], *nodes[LANES];
    vi index;
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        index[i] = order[i];
        given[i] = s->rays + order[i];
        nodes[i] = rk_nodes(root);
        __builtin_prefetch(s->rays + order[i + 2 * STEP]);
    }
    ray_lanes rays;
    vm valid = load_rays(&rays, given);
    uint32_t going = live & vm_bits(valid & ordinary_lanes(&rays, vf_all(root->reach)));
    for (uint32_t lanes = going; lanes; lanes &= lanes - 1)
        start_ray(s, order[lowest_bit(lanes)]);
    for (uint32_t lanes = live & ~going; RK_RARELY(lanes); lanes &= lanes - 1)
        trace_single(s, order[lowest_bit(lanes)]);

    ticket t[LANES];
    vi_store(t, vi_load(idle) + 1);
    vf box[8];
    make_box_rays(box, &rays, going);
    if (kind.instanced)
        store_tlas_rays(st, s, t, &rays, box, index);
    else
        store_blas_rays(st, t, &rays, box, index, vi_all(0));
    grid_lanes grids;
    RK_UNROLLED_FOR (int i = 0; i < 16; i++)
        grids.words[i] = (vf)vi_all(((const int32_t *)rk_nodes(root))[i]);
    return push_children(st, s, t, nodes, box, &grids, kind.instanced, kind);
}

/* Searches an instance on the spot, for a ray that is not ordinary in it. Returns the new top. */
static uint16_t search_aside(stream *st, const span *s, ticket t, const rk_instance_record *record,
                             stream_kind kind)
{
    const tlas_ray *ray = tlas_ray_of(st, t);
    uint32_t cost = 0;
    return lower_limit(st, t, search_instance(s, ray->index, record, ray->box.limit, &cost), kind);
}

/* Moves each ray into the instance on top of its stack, and through the root there. */
RK_INLINE vi enter_instances(stream *st, const span *s, const ticket t[LANES], uint32_t live,
                             stream_kind kind)
{
    const rk_accel *tlas = s->tlas, *blas[LANES];
    const void *records[LANES], *outside[LANES], *nodes[LANES];
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        records[i] = tlas_record(tlas, st->refs[t[i].top]);
        outside[i] = tlas_ray_of(st, t[i]);
    }
    vf record[16], box[8], rest[8];
    load_fields(record, records, 0);
    load_fields(record + 8, records, 32);
    load_fields(box, outside, 0);
    load_fields(rest, outside, sizeof(box_ray));
    lane_loads reaches = {0}, kinds = {0}, refs = {0};
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++) {
        const rk_instance_record *instance = records[i];
        blas[i] = RK_RARELY(!instance->visible) ? tlas : rk_blas_of_entry(tlas, instance->entry);
        nodes[i] = rk_nodes(blas[i]);
        load_lane(&reaches, i, (const uint32_t *)&blas[i]->reach);
        load_lane(&kinds, i, (const uint32_t *)&blas[i]->version);
        load_lane(&refs, i, st->refs + t[i].top);
    }
    vf reach = (vf)loaded_lanes(&reaches);
    vi instance = (loaded_lanes(&refs) - (int32_t)(tlas->leaves_at / 8)) >> 3;
    vi wanted = vi_all((int32_t)s->wanted_kinds) >> (loaded_lanes(&kinds) >> 16 & 3) & 1;
    uint32_t going = ALL_LANES ^ vm_bits(vi_equal((vi)record[15] & (vi)rest[3] & -wanted, vi_all(0)));
    ray_lanes world = {{box[0], box[1], box[2]}, box[3], {rest[0], rest[1], rest[2]}, box[7]};
    ray_lanes rays = rays_into_instances(&world, record);
    uint32_t aside = going & ~vm_bits(ordinary_lanes(&rays, reach));

    make_box_rays(box, &rays, going & ~aside);
    store_blas_rays(st, t, &rays, box, (vi)rest[4], instance);
    RK_UNROLLED_FOR (int i = 0; i < LANES; i++)
        blas_ray_of(st, t[i])->blas = blas[i];
    grid_lanes grids;
    load_grids(&grids, nodes);
    vi next = push_children(st, s, t, nodes, box, &grids, false, kind);
    for (aside &= live; RK_RARELY(aside); aside &= aside - 1) {
        uint32_t i = lowest_bit(aside);
        ((ticket *)&next)[i].top = search_aside(st, s, t[i], records[i], kind);
    }
    return next;
}
