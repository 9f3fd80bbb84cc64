/* One ray's walk through one tree, from leaf to leaf, nearest first. It can stop and go on later. */

/* Callers pass constants, so that each kind of walk is compiled on its own. */
typedef struct {
    bool ordinary; /* else boxes are tested in float64 */
    bool in_tlas;
    bool unordered;   /* any hit will do */
    bool predictable; /* it will take much the same way as the last walk did */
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

/* Returns the top of the stack. */
RK_INLINE rk_waiting *start_walk(rk_waiting *stack)
{
    uint32_t depth;
    rk_start_walk(stack, &depth);
    return stack + depth;
}

/* clang-format off */
#define ONE_CASE(n) case n: slots = n; __asm__ volatile("" : "+r"(slots)); break;
#define CASES_4(n) ONE_CASE(n) ONE_CASE((n) + 1) ONE_CASE((n) + 2) ONE_CASE((n) + 3)
#define CASES_16(n) CASES_4(n) CASES_4((n) + 4) CASES_4((n) + 8) CASES_4((n) + 12)
#define CASES_64(n) CASES_16(n) CASES_16((n) + 16) CASES_16((n) + 32) CASES_16((n) + 48)

/* The same slots, by way of a jump. The processor guesses the jump, and so starts on the next node without
 * waiting for the test of this one. A wrong guess costs more than the wait. */
RK_INLINE uint32_t guess_slots(uint32_t slots)
{
    switch ((uint8_t)slots) { CASES_64(0) CASES_64(64) CASES_64(128) CASES_64(192) }
    return slots;
}
/* clang-format on */

/* The branch must stay one: with selects, the next node would wait for the keys. */
RK_INLINE void put_in_order(rk_waiting *first, rk_waiting *second)
{
    if (second->entry < first->entry) {
        __asm__ volatile("");
        rk_waiting sooner = *second;
        *second = *first;
        *first = sooner;
    }
}

/* Takes the lowest of `slots`. */
RK_INLINE rk_waiting take_child(const rk_accel *accel, const rk_node *node, const int32_t keys[8],
                                uint32_t *slots)
{
    uint32_t slot = lowest_bit(*slots), ref = node->child[slot];
    *slots &= *slots - 1;
    RK_UNROLLED_FOR (int line = 0; line < 3; line++)
        __builtin_prefetch(rk_bytes_at(rk_node_at(accel, ref), 64 * line));
    return (rk_waiting){ref, keys[slot]};
}

/* Returns the child of `slots` with the least key, and stacks the others with the least on top. */
RK_INLINE uint32_t descend(const rk_accel *accel, const rk_node *node, const int32_t keys[8], uint32_t slots,
                           walk_kind kind, rk_waiting **top)
{
    rk_waiting nearest = take_child(accel, node, keys, &slots), *floor = *top;
    if (!slots)
        return nearest.ref;
    rk_waiting later = take_child(accel, node, keys, &slots);
    put_in_order(&nearest, &later);
    *(*top)++ = later;
    while (slots) {
        later = take_child(accel, node, keys, &slots);
        put_in_order(&nearest, &later);
        rk_waiting *at = (*top)++;
        for (; !kind.unordered && at > floor && at[-1].entry < later.entry; at--)
            at[0] = at[-1];
        *at = later;
    }
    return nearest.ref;
}

/* An endless ray is most likely stopped by something that encloses it, so if any hit will do it goes to the
 * farthest exit first. A leaf may end the search at once, so its exit counts double. */
RK_INLINE vi key_of_exit(vi exit, vi ref)
{
    return (~exit >> 1 & 0x3FFFFFFF) + (~ref & RK_REF_LEAF) * 0x400000;
}

/* The next leaf or instance that the ray may meet within `limit`, or 0. Adds its visits to *cost. */
RK_INLINE uint32_t next_leaf(const box_probe *probe, rk_waiting **top, float limit, walk_kind kind,
                             uint32_t *cost)
{
    int32_t farthest = (int32_t)rk_float_bits(limit * RK_STRETCH);
    bool by_exit = kind.unordered && rk_float_bits(limit) == rk_float_bits(FLT_MAX);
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
            slots = kind.predictable ? guess_slots(slots) : slots;
            if (!slots)
                break;
            int32_t keys[16];
            if (by_exit) {
                vi exits = key_of_exit((vi)bounds[PARTS - 1], (vi)load_rows(node->child, node->child));
                store_rows(keys, keys, (vf)exits);
            } else {
                vi_store(keys, (vi)bounds[0]);
            }
            ref = descend(probe->accel, node, keys, slots, kind, top);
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
