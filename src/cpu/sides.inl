/* Which side of the surface points are on (format/interior.h). */

static uint32_t probe_scene(const rk_accel *root, uint32_t mask)
{
    rk_probe_counts counts = {0};
    for (uint32_t probe = 0; probe < RK_PROBES; probe++)
        rk_probe_scene(root, mask, probe, count_crossings, &counts);
    return rk_interior_of(root, &counts);
}

RK_INLINE _Atomic uint8_t *known_interior(rk_point_call *call, uint32_t mask)
{
    return &call->interiors[call->batch->options.masks ? mask : 0];
}

/* What the call or the context knows, or RK_INTERIOR_AUTO. */
RK_INLINE uint32_t recall_interior(rk_point_call *call, uint32_t mask)
{
    uint32_t found = atomic_load_explicit(known_interior(call, mask), memory_order_relaxed);
    if (!found && (found = rk_recall_interior(call->ctx, rk_fingerprint(call->batch->root, mask))))
        atomic_store_explicit(known_interior(call, mask), (uint8_t)found, memory_order_relaxed);
    return found;
}

/* Threads that get here at once each find the same answer. */
static uint32_t find_interior(rk_point_call *call, uint32_t mask)
{
    uint32_t found = recall_interior(call, mask);
    if (RK_RARELY(!found)) {
        found = probe_scene(call->batch->root, mask);
        rk_remember_interior(call->ctx, rk_fingerprint(call->batch->root, mask), found);
        atomic_store_explicit(known_interior(call, mask), (uint8_t)found, memory_order_relaxed);
    }
    return found;
}

RK_INLINE bool is_inside(rk_point_call *call, uint32_t mask, uint32_t interiors)
{
    uint32_t asked = call->batch->options.interior;
    return interiors &
           rk_wanted_interiors(asked, rk_needs_probes(interiors, asked) ? find_interior(call, mask) : 0);
}

RK_SHARED_COLD void find_side(rk_point_call *call, size_t index)
{
    const rk_point_batch *batch = call->batch;
    rk_point_query query = rk_batch_point(batch, index);
    bool valid = rk_check_point(call, &query);
    uint32_t found = atomic_load_explicit(known_interior(call, query.mask), memory_order_relaxed),
             interiors = 0;
    if (valid && batch->root)
        interiors = rk_survey_point(batch->root, query.narrow, query.mask, batch->options.interior, found,
                                    count_crossings);
    rk_write_side(batch, index, valid, is_inside(call, query.mask, interiors));
}

/* A scene of one mesh needs no sweep, so the rays of several points can go through it together. They go in
 * rounds, and a point drops out once those that are left can change nothing. */
typedef struct {
    size_t index;
    rk_star_source source;
    rk_votes votes; /* of the rays that have gone */
    uint32_t rays_left;
} waiting_point;

typedef struct {
    uint32_t count;
    waiting_point points[RK_STARS_AT_ONCE];
    rk_star stars[RK_STARS_AT_ONCE];
    rk_tally tallies[RK_STARS_AT_ONCE];
} point_group;

RK_INLINE void send_rays(point_group *group, uint32_t i, uint32_t rays)
{
    group->stars[i].lines = rk_lines_of(rays);
    group->stars[i].unwanted_rays = ~rays;
    group->points[i].rays_left &= ~rays;
    group->tallies[i] = rk_empty_tally();
}

RK_INLINE bool settle(rk_point_call *call, const waiting_point *point, uint32_t interiors)
{
    rk_write_side(call->batch, point->index, true, is_inside(call, point->source.mask, interiors));
    return true;
}

/* Takes a round's tally, and settles the point or sends its next rays. */
RK_INLINE bool end_round(rk_point_call *call, point_group *group, uint32_t i, const rk_place *place)
{
    waiting_point *point = &group->points[i];
    rk_votes *votes = &point->votes, more = rk_votes_of(&group->tallies[i]);
    uint32_t sent = ~group->stars[i].unwanted_rays;
    votes->odd |= more.odd & sent;
    votes->behind |= more.behind & sent;
    votes->ahead |= more.ahead & sent;
    if (!point->rays_left) {
        uint32_t as_a_part = votes->odd ? rk_interiors_of_parts(*votes) : 0;
        return settle(call, point,
                      as_a_part | rk_interiors_of_instance(&point->source, place, *votes, count_crossings));
    }
    uint32_t asked = call->batch->options.interior, found = recall_interior(call, point->source.mask);
    uint32_t wanted = rk_interiors_to_settle(asked, found);
    if (rk_votes_settle(*votes, point->rays_left, wanted))
        return settle(call, point, rk_interiors_of_parts(*votes));
    send_rays(group, i, rk_choose_rays(&point->source, *votes, point->rays_left, wanted));
    return false;
}

RK_INLINE void survey_group(rk_point_call *call, point_group *group, uint32_t first_line)
{
    rk_place place = rk_place_of(call->batch->root, 0);
    uint32_t waiting = low_bits(group->count);
    for (bool is_first = true; waiting; is_first = false) {
        count_crossings(group->stars, group->count, group->tallies);
        for (uint32_t left = waiting; left; left &= left - 1) {
            uint32_t i = lowest_bit(left);
            rk_orient_tally(&group->tallies[i], &place);
            uint32_t glance = is_first ? rk_glance_at(&group->tallies[i], first_line) : 0;
            group->stars[i].lines = 0;
            bool settled = rk_glance_settles(glance)
                               ? settle(call, &group->points[i], rk_interiors_at_a_glance(glance))
                               : end_round(call, group, i, &place);
            waiting ^= (uint32_t)settled << i;
        }
    }
}

RK_SHARED_COLD void find_sides_in_one_mesh(rk_point_call *call, size_t next, size_t end)
{
    const rk_point_batch *batch = call->batch;
    uint32_t first_line = rk_first_line(batch->root, batch->options.interior);
    while (next < end) {
        point_group group;
        for (group.count = 0; next < end && group.count < RK_STARS_AT_ONCE; next++) {
            rk_point_query query = rk_batch_point(batch, next);
            rk_star_source source = rk_make_star_source(batch->root, query.narrow, query.mask);
            bool valid = rk_check_point(call, &query);
            if (source.rays)
                source.rays &= rk_rays_on(lines_meeting_grid(&rk_nodes(source.tree)->boxes, source.point));
            if (!valid || !source.rays) {
                rk_write_side(batch, next, valid, false);
                continue;
            }
            uint32_t i = group.count++;
            group.points[i] = (waiting_point){next, source, {0, 0, 0}, source.rays};
            rk_aim_flat_star(&group.stars[i], &source, 0);
            send_rays(&group, i, source.rays & rk_rays_on(1u << first_line));
        }
        if (group.count)
            survey_group(call, &group, first_line);
    }
}

RK_INLINE void find_sides(rk_point_call *call, size_t first, size_t end)
{
    const rk_accel *root = call->batch->root;
    if (root && rk_flat_blas(root)) {
        find_sides_in_one_mesh(call, first, end);
        return;
    }
    /* Knowing the interior spares rays, but the checksums of many meshes would cost a lone point more. */
    enum { FEW_MESHES = 256 };
    if (root && root->table_count <= FEW_MESHES)
        recall_interior(call, rk_point_mask(&call->batch->options, first));
    for (size_t i = first; i < end; i++)
        find_side(call, i);
}
