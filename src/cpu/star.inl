/* Counting the crossings of a star's six rays (format/interior.h) in one BLAS. */

RK_INLINE void count_ray_as(const rk_accel *blas, const rk_ray *ray, uint32_t number, walk_kind kind,
                            rk_tally *tally)
{
    box_probe probe;
    aim_probe(&probe, blas, ray);
    rk_shear shear = rk_make_shear(ray->origin, ray->direction);
    rk_waiting stack[RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH)];
    uint32_t depth, visits = 0, ref, triangle;
    rk_start_walk(stack, &depth);
    rk_waiting *top = stack + depth;
    rk_leaf_hits hits = {0};
    rk_seen_splits seen = {0};
    while ((ref = next_leaf(&probe, &top, FLT_MAX, kind, &visits))) {
        const rk_leaf *leaf = rk_leaf_at(blas, ref);
        rk_crossing crossing;
        uint32_t pending = test_leaf_alone(leaf, &shear, 0, FLT_MAX, kind, &hits);
        while (next_crossing(leaf, &hits, &pending, &shear, 0, FLT_MAX, &triangle, &crossing))
            if (!(leaf->id_base & RK_LEAF_HAS_SPLITS) ||
                rk_crossing_is_new(&seen, blas, ref, rk_leaf_id(leaf, triangle), ray, crossing.t))
                rk_tally_crossing(tally, number, crossing.t, crossing.front);
    }
}

/* For any star, but slow. */
static rk_tally count_ray_by_ray(const rk_accel *blas, const rk_star *star)
{
    rk_tally tally = {{0}, {0}};
    for (uint32_t k = 0; k < RK_STAR_RAYS; k++) {
        rk_ray ray = rk_star_ray(star, k);
        if (!(star->lines >> k % 3 & 1))
            continue;
        if (rk_ray_is_ordinary(ray.origin, ray.direction, blas->reach))
            count_ray_as(blas, &ray, k, (walk_kind){.ordinary = true, .unordered = true}, &tally);
        else if (rk_line_is_valid(ray.origin, ray.direction))
            count_ray_as(blas, &ray, k, (walk_kind){.unordered = true}, &tally);
    }
    return tally;
}

/* The usual way: a ray and its opposite are one line, and nothing that it enters can be skipped. So visits
 * wait in queues, in no order, where the processor can overlap them and has no branch to guess. */

enum { QUEUE_ROOM = 128 };

typedef struct {
    vf slope[3][PARTS]; /* for entries, and then for negated exits */
    plane_order order[3];
    rk_shear shear;
    rk_seen_splits seen;
} star_line;

typedef struct {
    uint32_t refs[QUEUE_ROOM + RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH) + 2 * LANES];
    uint32_t lines[QUEUE_ROOM + RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH) + 2 * LANES];
} line_queue;

typedef struct {
    const rk_accel *blas;
    const rk_star *star;
    star_line lines[3];
    line_queue leaves;
    rk_tally tally;
} line_count;

RK_INLINE void start_line(star_line *line, const float origin[3], const float direction[3])
{
    line->seen.count = 0;
    line->shear = rk_make_shear(origin, direction);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        line->order[a] = order_planes(a, signbit(direction[a]));
        RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
            line->slope[a][part] = reciprocal(vf_all(direction[a])) * entry_or_exit(part, 1, -1);
    }
}

RK_INLINE uint32_t slots_on_line(const star_line *line, const vf origin[3], const rk_box_grid *grid)
{
    vf bounds[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf t[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            t[a] = line->slope[a][part] * vf_madd(grid_planes(grid, a, line->order[a], part),
                                                  cell_sizes(vi_all((int32_t)grid->cells), a),
                                                  grid->origin[a] - origin[a]);
        vf bound = vf_max(t[0], vf_max(t[1], t[2]));
        bounds[part] = vf_madd(vf_abs(bound), vf_all(1 - RK_STRETCH), bound);
    }
    return slots_entered(bounds);
}

/* Those of a leaf's crossed triangles that count in another leaf. */
static uint32_t counted_elsewhere(line_count *count, uint32_t line, uint32_t ref, uint32_t crossed,
                                  const rk_leaf_hits *hits)
{
    uint32_t elsewhere = 0;
    for (; crossed; crossed &= crossed - 1) {
        uint32_t i = lowest_bit(crossed), id = rk_leaf_id(rk_leaf_at(count->blas, ref), i);
        float t = rk_bits_float(hits->t[i]);
        rk_ray ray = rk_star_ray(count->star, t < 0 ? line + 3 : line);
        elsewhere |=
            (uint32_t)!rk_crossing_is_new(&count->lines[line].seen, count->blas, ref, id, &ray, fabsf(t))
            << i;
    }
    return elsewhere;
}

/* Leaves in hits->sum only its sign. Returns the triangles among `unsure` that are not crossed. */
static uint32_t settle_unsure(const rk_leaf *leaf, const rk_shear *shear, uint32_t unsure, rk_leaf_hits *hits)
{
    uint32_t missed = 0;
    for (; unsure; unsure &= unsure - 1) {
        uint32_t i = lowest_bit(unsure);
        rk_triangle corners = rk_leaf_triangle(leaf, i);
        rk_crossing crossing = rk_test_triangle(shear, &corners);
        bool crossed = fabsf(crossing.t) > 0;
        hits->t[i] = crossed ? rk_float_bits(crossing.t) : RK_T_MISS;
        hits->sum[i] = crossing.front ? -shear->z : shear->z;
        missed |= (uint32_t)!crossed << i;
    }
    return missed;
}

RK_INLINE void count_in_leaf(line_count *count, uint32_t line, uint32_t ref)
{
    const rk_leaf *leaf = rk_leaf_at(count->blas, ref);
    star_line *along = &count->lines[line];
    rk_leaf_hits hits;
    uint32_t crossed =
        test_leaf_alone(leaf, &along->shear, -INFINITY, INFINITY, (walk_kind){.ordinary = true}, &hits);
    uint32_t unsure = triangles_at(&hits, RK_T_UNSURE) | triangles_at(&hits, rk_float_bits(-0.0f));
    if (RK_RARELY(unsure))
        crossed ^= settle_unsure(leaf, &along->shear, unsure, &hits);
    if (leaf->id_base & RK_LEAF_HAS_SPLITS)
        crossed ^= counted_elsewhere(count, line, ref, crossed, &hits);
    uint32_t behind = 0, back = 0, farness[RK_LEAF_TRIANGLES];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vu t = (vu)vi_load(hits.t + LANES * part);
        vu is_back = ~(t ^ (vu)vi_load(hits.sum + LANES * part) ^ rk_float_bits(along->shear.z));
        behind |= vm_bits(vf_sign((vf)t)) << LANES * part;
        back |= vm_bits(vf_sign((vf)is_back)) << LANES * part;
        vi_store(farness + LANES * part, (vi)(t << 1 | is_back >> 31));
    }
    uint32_t nearest = ~least_word(farness) & -(uint32_t)(crossed != 0);
    count->tally.nearest[line] = RK_MAX(count->tally.nearest[line], nearest);
    uint32_t ahead = crossed & ~behind;
    behind &= crossed;
    count->tally.winding[line] += (int32_t)(2 * count_bits(ahead & back) - count_bits(ahead));
    count->tally.winding[line + 3] += (int32_t)(2 * count_bits(behind & back) - count_bits(behind));
}

static void count_in_leaves(line_count *count, size_t leaf_count)
{
    for (size_t i = 0; i < leaf_count; i++)
        count_in_leaf(count, count->leaves.lines[i], count->leaves.refs[i]);
}

/* Returns the queue's new end. */
RK_INLINE size_t enqueue(line_queue *queue, size_t end, vi refs, uint32_t slots, uint32_t line)
{
    vi_store_chosen(queue->refs + end, slots, refs);
    vi_store(queue->lines + end, vi_all((int32_t)line));
    return end + count_bits(slots);
}

static rk_tally count_crossings(const rk_accel *blas, const rk_star *star)
{
    line_count count;
    count.blas = blas;
    count.tally = (rk_tally){{0}, {0}};
    count.star = star;
    line_queue nodes;
    size_t next = 0, end = 0, leaf_count = 0;
    for (uint32_t left = star->lines; left; left &= left - 1) {
        uint32_t line = lowest_bit(left);
        if (RK_RARELY(!rk_ray_is_ordinary(star->origin, star->direction[line], blas->reach)))
            return count_ray_by_ray(blas, star);
        start_line(&count.lines[line], star->origin, star->direction[line]);
        nodes.refs[end] = RK_ROOT_REF;
        nodes.lines[end++] = line;
    }
    const vf origin[3] = {vf_all(star->origin[0]), vf_all(star->origin[1]), vf_all(star->origin[2])};
    while (next < end) {
        /* A full queue serves as a stack, which the tree's depth bounds. */
        size_t at = RK_RARELY(end > QUEUE_ROOM) ? --end : next++;
        uint32_t line = nodes.lines[at];
        const rk_node *node = rk_node_at(blas, nodes.refs[at]);
        vi children = (vi)load_rows(node->child, node->child);
        uint32_t slots = slots_on_line(&count.lines[line], origin, &node->boxes),
                 leaves = leaves_among(children);
        end = enqueue(&nodes, end, children, slots & ~leaves, line);
        leaf_count = enqueue(&count.leaves, leaf_count, children, slots & leaves, line);
        if (RK_RARELY(leaf_count > QUEUE_ROOM)) {
            count_in_leaves(&count, leaf_count);
            leaf_count = 0;
        }
    }
    count_in_leaves(&count, leaf_count);
    return count.tally;
}
