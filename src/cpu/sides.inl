/* Which side of the surface points are on (format/interior.h). */

static uint32_t probe_scene(const rk_accel *root, uint32_t mask)
{
    rk_probe_counts counts = {0};
    for (uint32_t probe = 0; probe < RK_PROBES; probe++)
        rk_probe_scene(root, mask, probe, count_crossings, &counts);
    return rk_interior_of(root, &counts);
}

/* Threads that get here at once each find the same answer. */
static uint32_t find_interior(const rk_point_call *call, uint32_t mask)
{
    uint64_t fingerprint = rk_fingerprint(call->batch->root, mask);
    uint32_t found = rk_recall_interior(call->ctx, fingerprint);
    if (RK_RARELY(!found)) {
        found = probe_scene(call->batch->root, mask);
        rk_remember_interior(call->ctx, fingerprint, found);
    }
    return found;
}

RK_INLINE _Atomic uint8_t *known_interior(rk_point_call *call, uint32_t mask)
{
    return &call->interiors[call->batch->options.masks ? mask : 0];
}

RK_INLINE bool is_inside(rk_point_call *call, uint32_t mask, uint32_t interiors)
{
    uint32_t asked = call->batch->options.interior;
    uint32_t found = atomic_load_explicit(known_interior(call, mask), memory_order_relaxed);
    if (!found && rk_needs_probes(interiors, asked)) {
        found = find_interior(call, mask);
        atomic_store_explicit(known_interior(call, mask), (uint8_t)found, memory_order_relaxed);
    }
    return interiors & rk_wanted_interiors(asked, found);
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

/* A scene of one mesh needs no sweep, so the lines of several points can go through it together. */
typedef struct {
    uint32_t count;
    size_t indices[RK_STARS_AT_ONCE];
    rk_star_source sources[RK_STARS_AT_ONCE];
    rk_star stars[RK_STARS_AT_ONCE];
    rk_tally tallies[RK_STARS_AT_ONCE];
} point_group;

RK_INLINE void settle(rk_point_call *call, const point_group *group, uint32_t i, uint32_t interiors)
{
    rk_write_side(call->batch, group->indices[i], true, is_inside(call, group->sources[i].mask, interiors));
}

RK_INLINE void survey_group(rk_point_call *call, point_group *group, uint32_t first_line)
{
    rk_place place = rk_place_of(call->batch->root, 0);
    count_crossings(group->stars, group->count, group->tallies);
    uint32_t unsettled = 0, lines_left = 0;
    for (uint32_t i = 0; i < group->count; i++) {
        rk_orient_tally(&group->tallies[i], &place);
        uint32_t glance = rk_glance_at(&group->tallies[i], first_line);
        rk_orient_tally(&group->tallies[i], &place); /* and back, for the other lines to add to */
        group->stars[i].lines = rk_glance_settles(glance) ? 0 : group->sources[i].lines & ~(1u << first_line);
        lines_left |= group->stars[i].lines;
        if (rk_glance_settles(glance))
            settle(call, group, i, rk_interiors_at_a_glance(glance));
        else
            unsettled |= 1u << i;
    }
    if (lines_left)
        count_crossings(group->stars, group->count, group->tallies);
    for (; unsettled; unsettled &= unsettled - 1) {
        uint32_t i = lowest_bit(unsettled);
        rk_orient_tally(&group->tallies[i], &place);
        rk_votes votes = rk_votes_of(&group->tallies[i]);
        uint32_t as_a_part = votes.odd ? rk_interiors_of_parts(votes) : 0;
        settle(call, group, i,
               as_a_part | rk_interiors_of_instance(&group->sources[i], &place, votes, count_crossings));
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
            if (source.lines)
                source.lines &= lines_meeting_grid(&rk_nodes(source.tree)->boxes, source.point);
            if (!valid || !source.lines) {
                rk_write_side(batch, next, valid, false);
                continue;
            }
            uint32_t i = group.count++;
            group.indices[i] = next;
            group.sources[i] = source;
            group.tallies[i] = rk_empty_tally();
            rk_aim_flat_star(&group.stars[i], &source, source.lines & 1u << first_line);
        }
        if (group.count)
            survey_group(call, &group, first_line);
    }
}

RK_INLINE void find_sides(rk_point_call *call, size_t first, size_t end)
{
    const rk_accel *root = call->batch->root;
    if (root && (root->kind != RK_KIND_INSTANCES || rk_lone_identity_blas(root)))
        find_sides_in_one_mesh(call, first, end);
    else
        for (size_t i = first; i < end; i++)
            find_side(call, i);
}
