/* One ray's walk through one tree, from leaf to leaf, nearest first. It can stop and go on later. */

/* Callers pass constants, so that each kind of walk is compiled on its own. */
typedef struct {
    bool ordinary; /* else boxes are tested in float64 */
    bool in_tlas;
    bool unordered; /* any hit will do */
} walk_kind;

/* Of the 16 lanes, the first 8 give entry distances and the rest negated exit distances, so that one maximum
 * over the axes serves both. */
typedef struct {
    const rk_accel *accel;
    const rk_ray *ray;
    vf origin[3], slope[3][PARTS];
    plane_order order[3];
} box_probe;

RK_INLINE vf entry_or_exit(int part, float entry, float exit)
{
    return vf_select(vm_from_bits(0xFFu >> LANES * part), vf_all(entry), vf_all(exit));
}

RK_INLINE void aim_probe(box_probe *probe, const rk_accel *accel, const rk_ray *ray)
{
    probe->accel = accel;
    probe->ray = ray;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        vf slope = reciprocal(vf_all(ray->direction[a]));
        probe->origin[a] = vf_broadcast(&ray->origin[a]);
        probe->order[a] = order_planes(a, signbit(ray->direction[a]));
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
            probe->slope[a][part] = slope * entry_or_exit(part, 1, -RK_STRETCH);
    }
}

/* The slots entered, as bits, with their entry distances in the first 8 of `bounds`. */
RK_INLINE uint32_t test_boxes(const box_probe *probe, const rk_box_grid *grid, float limit, walk_kind kind,
                              vf bounds[PARTS])
{
    if (!kind.ordinary) {
        rk_ray ray = *probe->ray;
        ray.tmax = limit;
        return rk_test_boxes_float64(grid, &ray, probe->accel->skew, (float *)bounds);
    }
    float pad = kind.in_tlas ? rk_skew_pad(grid, probe->ray->origin, probe->accel->skew) : 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf t[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            vf slope = probe->slope[a][part],
               start = (vf_broadcast(&grid->origin[a]) - probe->origin[a]) * slope;
            if (kind.in_tlas)
                start = vf_madd(vf_abs(slope), vf_all(-pad), start);
            t[a] = vf_madd(grid_planes(grid, a, probe->order[a], part),
                           cell_sizes(vi_all((int32_t)grid->cells), a) * slope, start);
        }
        vf range = entry_or_exit(part, fabsf(probe->ray->tmin), limit * -RK_STRETCH);
        bounds[part] = vf_max(vf_max(t[0], range), vf_max(t[1], t[2]));
    }
    return slots_entered(bounds);
}

RK_INLINE rk_waiting fetch_child(const rk_accel *accel, const rk_node *node, const int32_t keys[8],
                                 uint32_t slot)
{
    rk_waiting child = {node->child[slot], keys[slot]};
    RK_UNROLLED_FOR (int line = 0; line < 3; line++)
        __builtin_prefetch(rk_bytes_at(rk_node_at(accel, child.ref), 64 * line));
    return child;
}

/* Returns the child of `slots` with the least key, and stacks the others with the least on top. Branches beat
 * a sorting network here, since the processor runs ahead on its guesses. */
RK_INLINE uint32_t descend(const rk_accel *accel, const rk_node *node, const int32_t keys[8], uint32_t slots,
                           walk_kind kind, rk_waiting **top)
{
    rk_waiting nearest = fetch_child(accel, node, keys, lowest_bit(slots));
    const rk_waiting *floor = *top;
    while ((slots &= slots - 1)) {
        rk_waiting other = fetch_child(accel, node, keys, lowest_bit(slots));
        bool nearer = other.entry < nearest.entry;
        rk_waiting later = nearer ? nearest : other;
        nearest = nearer ? other : nearest;
        rk_waiting *at = (*top)++;
        for (; !kind.unordered && at > floor && at[-1].entry < later.entry; at--)
            at[0] = at[-1];
        *at = later;
    }
    return nearest.ref;
}

/* The next leaf or instance that the ray may meet within `limit`, or 0. Adds its visits to *cost. */
RK_INLINE uint32_t next_leaf(const box_probe *probe, rk_waiting **top, float limit, walk_kind kind,
                             uint32_t *cost)
{
    int32_t farthest = (int32_t)rk_float_bits(limit * RK_STRETCH);
    /* An endless ray is most likely stopped by something that encloses it, so it goes farthest exit first. */
    bool by_exit = kind.unordered && limit == FLT_MAX;
    for (;;) {
        do
            --*top;
        while (!kind.unordered && (*top)->entry > farthest);
        uint32_t ref = (*top)->ref;
        if (!ref)
            return 0;
        for (;;) {
            ++*cost;
            if (ref & RK_REF_LEAF)
                return ref;
            const rk_node *node = rk_node_at(probe->accel, ref);
            vf bounds[PARTS];
            uint32_t slots = test_boxes(probe, &node->boxes, limit, kind, bounds);
            if (!slots)
                break;
            int32_t keys[16];
            RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
                vi_store(keys + LANES * part, by_exit ? ~(vi)bounds[part] : (vi)bounds[part]);
            ref = descend(probe->accel, node, keys + 8 * by_exit, slots, kind, top);
        }
    }
}

/* Returns the triangles that are hit or unsure. */
RK_INLINE uint32_t test_leaf_alone(const rk_leaf *leaf, const rk_shear *shear, float tmin, float limit,
                                   walk_kind kind, rk_leaf_hits *hits)
{
    if (!kind.ordinary)
        return leave_leaf_unsure(leaf, hits);
    leaf_vertices vertices;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        load_relative_row(vertices.row[k], leaf, shear->axis[k], shear->origin[k]);
    return test_leaf(leaf, &vertices, shear, tmin, limit, hits);
}
