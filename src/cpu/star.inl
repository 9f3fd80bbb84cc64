/* Counting the crossings of a star's six rays (format/interior.h) in one BLAS. */

/* A split triangle's crossing counts in just one of its leaves. */
RK_INLINE bool counts_here(const rk_accel *blas, uint32_t ref, uint32_t triangle, const rk_ray *ray, float t)
{
    const rk_leaf *leaf = rk_leaf_at(blas, ref);
    return !(leaf->id_base & RK_LEAF_HAS_SPLITS) ||
           rk_leaf_owns_crossing(blas, ref, rk_leaf_id(leaf, triangle), *ray, t);
}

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
    while ((ref = next_leaf(&probe, &top, FLT_MAX, kind, &visits))) {
        const rk_leaf *leaf = rk_leaf_at(blas, ref);
        rk_crossing crossing;
        uint32_t pending = test_leaf_alone(leaf, &shear, 0, FLT_MAX, kind, &hits);
        while (next_crossing(leaf, &hits, &pending, &shear, 0, FLT_MAX, &triangle, &crossing))
            if (counts_here(blas, ref, triangle, ray, crossing.t))
                rk_tally_crossing(tally, number, crossing.front);
    }
}

static rk_tally count_ray_by_ray(const rk_accel *blas, const rk_star *star)
{
    rk_tally tally = {{0}, 0};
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

/* Lines along the BLAS's own axes need no shear and no distances, and share one walk. */

enum { LEAF_LIST_ROOM = 64 };

typedef struct {
    uint32_t count, refs[LEAF_LIST_ROOM + 2 * LANES];
} leaf_list;

static void count_one_by_one(const rk_accel *blas, const rk_star *star, uint32_t line, uint32_t ref,
                             uint32_t triangles, rk_tally *tally)
{
    rk_shear shear = rk_make_shear(star->origin, star->direction[line]);
    for (; triangles; triangles &= triangles - 1) {
        rk_triangle corners = rk_leaf_triangle(rk_leaf_at(blas, ref), lowest_bit(triangles));
        rk_crossing crossing = rk_test_triangle(&shear, &corners);
        bool backwards = crossing.t < 0;
        rk_ray ray = rk_star_ray(star, line + 3 * backwards);
        if (fabsf(crossing.t) > 0 && counts_here(blas, ref, lowest_bit(triangles), &ray, fabsf(crossing.t)))
            rk_tally_crossing(tally, line + 3 * backwards, crossing.front != backwards);
    }
}

RK_INLINE void count_in_leaf(const rk_accel *blas, const rk_star *star, uint32_t line, uint32_t ref,
                             rk_tally *tally)
{
    const rk_leaf *leaf = rk_leaf_at(blas, ref);
    leaf_vertices vertices;
    RK_UNROLLED_FOR (uint32_t k = 0; k < 3; k++) {
        uint32_t axis = (line + 1 + k) % 3;
        load_relative_row(vertices.row[k], leaf, axis, star->origin[axis]);
    }
    uint32_t hit = 0, unsure = 0, backwards = 0, front = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vf corner[3][3];
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            RK_UNROLLED_FOR (int c = 0; c < 3; c++)
                corner[k][c] = look_up(vertices.row[k], words >> 4 * c);
        vm live = vm_from_bits(low_bits(leaf->count) >> LANES * part);
        edge_lanes edges = test_edges(corner[0], corner[1]);
        crossing_lanes c =
            test_depths(live, &edges, corner[2], vf_all(1), vf_all(-INFINITY), vf_all(INFINITY));
        hit |= vm_bits(c.hit & vf_below(vf_all(0), vf_abs(c.t))) << LANES * part;
        unsure |= vm_bits(c.unsure) << LANES * part;
        backwards |= vm_bits(vf_sign(c.t)) << LANES * part;
        front |= vm_bits(vf_sign(c.sum)) << LANES * part;
    }
    unsure |= leaf->id_base & RK_LEAF_HAS_SPLITS ? hit : 0;
    hit &= ~unsure;
    uint32_t ahead = hit & ~backwards, behind = hit & backwards;
    tally->winding[line] += (int32_t)(count_bits(ahead & ~front) - count_bits(ahead & front));
    tally->winding[line + 3] += (int32_t)(count_bits(behind & front) - count_bits(behind & ~front));
    tally->lines_met |= (uint32_t)(hit != 0) << line;
    if (RK_RARELY(unsure))
        count_one_by_one(blas, star, line, ref, unsure, tally);
}

static void count_in_leaves(const rk_accel *blas, const rk_star *star, leaf_list lists[3], rk_tally *tally)
{
    for (uint32_t line = 0; line < 3; line++) {
        for (uint32_t i = 0; i < lists[line].count; i++)
            count_in_leaf(blas, star, line, lists[line].refs[i], tally);
        lists[line].count = 0;
    }
}

RK_INLINE uint32_t slots_around(const rk_box_grid *grid, int axis, float point)
{
    uint32_t sides = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        sides |= vm_bits(vf_at_most(outside_planes(grid, axis, part, point, 1), vf_all(0))) << LANES * part;
    return sides & sides >> 8;
}

static rk_tally count_along_axes(const rk_accel *blas, const rk_star *star)
{
    rk_tally tally = {{0}, 0};
    leaf_list lists[3];
    lists[0].count = lists[1].count = lists[2].count = 0;
    uint32_t stack[RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH) + LANES], depth = 1;
    stack[0] = RK_ROOT_REF;
    while (depth) {
        const rk_node *node = rk_node_at(blas, stack[--depth]);
        vi children = (vi)load_rows(node->child, node->child);
        uint32_t leaves = vm_bits(vf_sign((vf)((vu)children << 31))), around[3], crossed = 0;
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            around[a] = slots_around(&node->boxes, a, star->origin[a]);
        RK_UNROLLED_FOR (int line = 0; line < 3; line++) {
            uint32_t slots = around[(line + 1) % 3] & around[(line + 2) % 3];
            vi_store_chosen(lists[line].refs + lists[line].count, slots & leaves, children);
            lists[line].count += count_bits(slots & leaves);
            crossed |= slots;
        }
        vi_store_chosen(stack + depth, crossed & ~leaves, children);
        depth += count_bits(crossed & ~leaves);
        if (RK_RARELY((lists[0].count | lists[1].count | lists[2].count) >= LEAF_LIST_ROOM))
            count_in_leaves(blas, star, lists, &tally);
    }
    count_in_leaves(blas, star, lists, &tally);
    return tally;
}

static rk_tally count_crossings(const rk_accel *blas, const rk_star *star)
{
    bool along_axes = rk_ray_is_ordinary(star->origin, star->direction[0], blas->reach);
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            along_axes &= star->direction[k][a] == (float)(a == k);
    return along_axes ? count_along_axes(blas, star) : count_ray_by_ray(blas, star);
}
