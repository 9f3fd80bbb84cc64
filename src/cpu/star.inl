/* Counting the crossings of stars (format/star.h). A ray and its opposite are one line, and nothing that it
 * enters can be skipped. So the visits of all lines wait in queues, in no order, where the processor can
 * overlap them and has no branch to guess. */

enum { MAX_LINES = 16, QUEUE_ROOM = 256, LEAVES_AT_ONCE = 8 };

enum { LOW_PLANES = 0xFF, HIGH_PLANES = 0xFF00 }; /* of one axis of a grid, as bits */

/* Callers pass constants, so that each kind is compiled on its own. */
typedef enum { LINES_ALONG_AXES, ORDINARY_LINES, EXTREME_LINES } line_kind;

enum { QUEUE_SIZE = QUEUE_ROOM + RK_STACK_ENTRIES(RK_MAX_BLAS_DEPTH) + 2 * LANES };

typedef struct {
    uint32_t refs[QUEUE_SIZE];
    uint8_t lines[QUEUE_SIZE];
} line_queue;

/* What rk_make_shear gives for a direction along an axis. */
RK_INLINE rk_shear shear_along(const float origin[3], uint32_t axis)
{
    uint32_t x = 0x021 >> 4 * axis & 3, y = 0x102 >> 4 * axis & 3;
    return (rk_shear){{x, y, axis}, {origin[x], origin[y], origin[axis]}, 0, 0, 1};
}

RK_INLINE void start_line(star_line *line, const rk_star *star, uint32_t k, rk_tally *tally, line_kind kind)
{
    line->listed = 0;
    line->number = k;
    line->idle_planes =
        (~star->unwanted_rays >> k & 1) * LOW_PLANES | (~star->unwanted_rays >> (k + 3) & 1) * HIGH_PLANES;
    line->star = star;
    line->blas = star->blas;
    line->tally = tally;
    line->shear = kind == LINES_ALONG_AXES ? shear_along(star->origin, k)
                                           : rk_make_shear(star->origin, star->direction[k]);
    RK_UNROLLED_FOR (int a = 0; a < 3 && kind == ORDINARY_LINES; a++) {
        float speed = star->direction[k][a];
        line->slope[a] = 1 / copysignf(RK_MAX(fabsf(speed), RK_LEAST_DIRECTION), speed);
    }
}

RK_INLINE uint32_t slots_on_line(const star_line *line, const rk_box_grid *grid)
{
    vf bounds[PARTS];
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf t[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            t[a] =
                planes_from(grid, a, order_planes(a, signbit(line->slope[a])), part, line->star->origin[a]) *
                (line->slope[a] * entry_or_exit(part, 1, -1));
        vf bound = vf_max(t[0], vf_max(t[1], t[2]));
        bounds[part] = vf_madd(vf_abs(bound), vf_all(1 - RK_STRETCH), bound);
    }
    return slots_entered(bounds);
}

/* The slots whose boxes lie around a point on one axis, if the planes of `idle` are moved out to infinity. */
RK_INLINE uint32_t slots_around(const rk_box_grid *grid, int axis, float point, uint32_t idle)
{
    uint32_t below = 0;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++)
        below |= vm_bits(vf_sign(planes_from(grid, axis, order_planes(axis, false), part, point)))
                 << LANES * part;
    uint32_t passed = (below ^ HIGH_PLANES) | idle;
    return passed & passed >> RK_NODE_SLOTS;
}

RK_INLINE uint32_t slots_on_axis(const star_line *line, const rk_box_grid *grid)
{
    uint32_t slots = ~0u;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        slots &= slots_around(grid, (int)line->shear.axis[k], line->shear.origin[k],
                              k == 2 ? line->idle_planes : 0);
    return slots;
}

/* The lines along the axes through a point that meet any of a grid's boxes. */
RK_INLINE uint32_t lines_meeting_grid(const rk_box_grid *grid, const float point[3])
{
    uint32_t x = slots_around(grid, 0, point[0], 0), y = slots_around(grid, 1, point[1], 0),
             z = slots_around(grid, 2, point[2], 0);
    return (uint32_t)((y & z) != 0) | (uint32_t)((z & x) != 0) << 1 | (uint32_t)((x & y) != 0) << 2;
}

static uint32_t slots_on_extreme_line(const star_line *line, const rk_box_grid *grid)
{
    float entries[RK_NODE_SLOTS];
    rk_ray forwards = rk_star_ray(line->star, line->number),
           backwards = rk_star_ray(line->star, line->number + 3);
    return rk_test_boxes_float64(grid, &forwards, 0, entries) |
           rk_test_boxes_float64(grid, &backwards, 0, entries);
}

/* A leaf's vertices as rk_shear_triangle gives them, and its triangles' back faces. */
typedef struct {
    leaf_vertices vertices;
    vi faces[PARTS];
} sheared_leaf;

RK_INLINE void shear_leaf(sheared_leaf *out, const rk_leaf *leaf, const rk_shear *shear, line_kind kind)
{
    leaf_vertices v;
    vu high[PARTS];
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        load_relative_row(v.row[k], leaf, shear->axis[k], shear->origin[k]);
    unpack_fields(rk_leaf_words(leaf) + leaf->count, leaf->id_bits, high);
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vf x = v.row[0][part], y = v.row[1][part], z = v.row[2][part];
        out->vertices.row[0][part] = kind == LINES_ALONG_AXES ? x : vf_fnma(z, vf_all(shear->x), x);
        out->vertices.row[1][part] = kind == LINES_ALONG_AXES ? y : vf_fnma(z, vf_all(shear->y), y);
        out->vertices.row[2][part] = z;
        out->faces[part] = (vi)((leaf->id_base + ((vu)leaf_words(leaf, part) >> 12) + (high[part] << 4)) * 2 |
                                (leaf->id_base & RK_LEAF_HAS_SPLITS));
    }
}

RK_INLINE void list_crossings(star_line *line, uint32_t ref, const sheared_leaf *sheared, line_kind kind)
{
    const rk_leaf *leaf = rk_leaf_at(line->blas, ref);
    float direction_z = kind == LINES_ALONG_AXES ? 1 : line->shear.z;
    RK_UNROLLED_FOR (int part = 0; part < PARTS; part++) {
        vi words = leaf_words(leaf, part);
        vf corners[3][3];
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            RK_UNROLLED_FOR (int c = 0; c < 3; c++)
                corners[k][c] = look_up(sheared->vertices.row[k], words >> 4 * c);
        edge_lanes edges = test_edges(corners[0], corners[1]);
        vm live = triangles_present(leaf, part);
        crossing_lanes met = test_depths(live, &edges, corners[2], vf_all(direction_z), vf_all(0), vf_all(0));
        uint32_t crossed = vm_bits(vf_below_where(live, vf_all(RK_TINY_EDGE), edges.clearance));
        uint32_t listed = line->listed;
        if (RK_RARELY(vm_bits(met.unsure) || listed >= CROSSING_ROOM)) {
            count_one_by_one(line, ref, (crossed | vm_bits(met.unsure)) << LANES * part);
            continue;
        }
        vu front = ((vu)edges.weight[0] ^ rk_float_bits(direction_z)) >> 31;
        vi_store_chosen(line->t + listed, crossed, (vi)met.t);
        vi_store_chosen(line->faces + listed, crossed, sheared->faces[part] | (vi)front);
        line->listed = listed + count_bits(crossed);
    }
}

/* Short loops overlap more of their turns than one long one. */
RK_INLINE void cross_leaves(star_line *lines, const line_queue *queue, size_t first, size_t end,
                            line_kind kind)
{
    const rk_leaf *leaves[LEAVES_AT_ONCE];
    sheared_leaf sheared[LEAVES_AT_ONCE];
    for (size_t i = first; i < end; i++) {
        leaves[i - first] = rk_leaf_at(lines[queue->lines[i]].blas, queue->refs[i]);
        RK_UNROLLED_FOR (int cache_line = 0; cache_line < 3; cache_line++)
            __builtin_prefetch(rk_bytes_at(leaves[i - first], 64 * cache_line));
    }
    for (size_t i = first; i < end; i++) {
        star_line *line = &lines[queue->lines[i]];
        const rk_leaf *leaf = leaves[i - first];
        if (kind == EXTREME_LINES)
            count_one_by_one(line, queue->refs[i], low_bits(leaf->count));
        else
            shear_leaf(&sheared[i - first], leaf, &line->shear, kind);
    }
    for (size_t i = first; i < end && kind != EXTREME_LINES; i++)
        list_crossings(&lines[queue->lines[i]], queue->refs[i], &sheared[i - first], kind);
}

/* Returns the queue's new end. */
RK_INLINE size_t enqueue(line_queue *queue, size_t end, vi refs, uint32_t slots, uint32_t line)
{
    vi_store_chosen(queue->refs + end, slots, refs);
    memset(queue->lines + end, (int)line, RK_NODE_SLOTS);
    return end + count_bits(slots);
}

/* Returns where the entry is. A queue that is too full to move up serves as a stack, which the tree's depth
 * bounds. */
RK_INLINE size_t dequeue(line_queue *queue, size_t *next, size_t *end)
{
    if (RK_RARELY(*end > QUEUE_ROOM)) {
        if (*next < QUEUE_ROOM / 4)
            return --*end;
        *end -= *next;
        memmove(queue->refs, queue->refs + *next, *end * sizeof *queue->refs);
        memmove(queue->lines, queue->lines + *next, *end * sizeof *queue->lines);
        *next = 0;
    }
    return (*next)++;
}

RK_INLINE void follow_lines(star_line *lines, size_t line_count, line_kind kind)
{
    line_queue nodes, leaves;
    RK_UNROLLED_FOR (int i = 0; i < MAX_LINES; i++) {
        nodes.refs[i] = RK_ROOT_REF;
        nodes.lines[i] = (uint8_t)i;
    }
    for (size_t next = 0, end = line_count; next < end;) {
        size_t leaf_count = 0;
        while (next < end && leaf_count <= QUEUE_ROOM) {
            size_t at = dequeue(&nodes, &next, &end);
            uint32_t number = nodes.lines[at];
            const star_line *line = &lines[number];
            const rk_node *node = rk_node_at((kind == LINES_ALONG_AXES ? lines : line)->blas, nodes.refs[at]);
            uint32_t slots = kind == LINES_ALONG_AXES ? slots_on_axis(line, &node->boxes)
                             : kind == ORDINARY_LINES ? slots_on_line(line, &node->boxes)
                                                      : slots_on_extreme_line(line, &node->boxes);
            vi children = (vi)load_rows(node->child, node->child);
            end = enqueue(&nodes, end, children, slots & ~leaves_among(children), number);
            leaf_count = enqueue(&leaves, leaf_count, children, slots & leaves_among(children), number);
        }
        for (size_t first = 0; first < leaf_count; first += LEAVES_AT_ONCE)
            cross_leaves(lines, &leaves, first, RK_MIN(first + LEAVES_AT_ONCE, leaf_count), kind);
    }
    for (size_t i = 0; i < line_count; i++)
        if (lines[i].listed)
            tally_listed(&lines[i]);
}

RK_INLINE void count_lines_as(const rk_star *stars, uint32_t count, rk_tally *tallies, line_kind kind)
{
    star_line lines[MAX_LINES];
    for (uint32_t s = 0; s < count;) {
        size_t line_count = 0;
        for (; s < count && line_count + count_bits(stars[s].lines) <= MAX_LINES; s++)
            for (uint32_t left = stars[s].lines; left; left &= left - 1)
                if (kind != EXTREME_LINES ||
                    rk_line_is_valid(stars[s].origin, stars[s].direction[lowest_bit(left)]))
                    start_line(&lines[line_count++], &stars[s], lowest_bit(left), &tallies[s], kind);
        follow_lines(lines, line_count, kind);
    }
}

RK_SHARED_COLD void count_along_axes(const rk_star *stars, uint32_t count, rk_tally *tallies)
{
    count_lines_as(stars, count, tallies, LINES_ALONG_AXES);
}

RK_SHARED_COLD void count_ordinary_lines(const rk_star *stars, uint32_t count, rk_tally *tallies)
{
    count_lines_as(stars, count, tallies, ORDINARY_LINES);
}

RK_SHARED_COLD void count_extreme_lines(const rk_star *stars, uint32_t count, rk_tally *tallies)
{
    count_lines_as(stars, count, tallies, EXTREME_LINES);
}

RK_INLINE bool is_ordinary(const rk_star *star)
{
    if (star->along_axes)
        return rk_ray_is_ordinary(star->origin, (const float[3]){1, 0, 0}, star->blas->reach);
    bool ordinary = true;
    for (uint32_t left = star->lines; left; left &= left - 1)
        ordinary &= rk_ray_is_ordinary(star->origin, star->direction[lowest_bit(left)], star->blas->reach);
    return ordinary;
}

RK_INLINE void count_crossings(const rk_star *stars, uint32_t count, rk_tally *tallies)
{
    bool ordinary = true;
    for (uint32_t s = 0; s < count; s++)
        ordinary &= is_ordinary(&stars[s]);
    (!ordinary           ? count_extreme_lines
     : stars->along_axes ? count_along_axes
                         : count_ordinary_lines)(stars, count, tallies);
}
