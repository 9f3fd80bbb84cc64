/* Inside or outside. Up to six rays leave the point along the world's axes and count their crossings, which
 * the triangle test gives once each even on an edge or vertex. Each instance is judged alone, so solids may
 * overlap and be wound either way; those that look open from the point are also judged together, as parts of
 * one surface. docs/points.md states the rule. */
#ifndef RK_FORMAT_INTERIOR_H
#define RK_FORMAT_INTERIOR_H

#include "format/point_view.h"
#include "raykiln/points.h"

/* Ray k runs along line k, and ray k + 3 against it. Sets of rays and of lines are bits. */
enum { RK_STAR_RAYS = 6, RK_ALL_STAR_RAYS = 0x3F, RK_ALL_STAR_LINES = 7, RK_STAR_MAJORITY = 4 };

typedef struct rk_star {
    float origin[3], direction[3][3];
    uint32_t lines; /* the others meet nothing */
} rk_star;

typedef struct rk_tally {
    int32_t winding[RK_STAR_RAYS]; /* crossings of back faces, less those of front faces */
    uint32_t nearest[3];           /* on each line: the greatest rk_nearness, or 0 if it meets nothing */
} rk_tally;

/* What a back end provides. The star is in the BLAS's space. */
typedef rk_tally (*rk_count_crossings)(const rk_accel *blas, const rk_star *star);

RK_SHARED rk_ray rk_star_ray(const rk_star *star, uint32_t k)
{
    rk_ray ray = {{0}, 0, {0}, INFINITY};
    for (int a = 0; a < 3; a++) {
        ray.origin[a] = star->origin[a];
        ray.direction[a] = k < 3 ? star->direction[k][a] : -star->direction[k - 3][a];
    }
    return ray;
}

/* Odd for a front face. */
RK_SHARED uint32_t rk_nearness(float t, bool front)
{
    return ~(rk_float_bits(t) << 1 | !front);
}

RK_SHARED void rk_tally_crossing(rk_tally *tally, uint32_t ray, float t, bool front)
{
    tally->winding[ray] += front ? -1 : 1;
    tally->nearest[ray % 3] = RK_MAX(tally->nearest[ray % 3], rk_nearness(t, front));
}

RK_SHARED void rk_add_tally(rk_tally *sum, const rk_tally *tally)
{
    RK_UNROLLED_FOR (int k = 0; k < RK_STAR_RAYS; k++) {
        sum->winding[k] += tally->winding[k];
        sum->nearest[k % 3] = RK_MAX(sum->nearest[k % 3], tally->nearest[k % 3]);
    }
}

/* The rays that cross an odd number of faces, more backs than fronts, and more fronts than backs. */
typedef struct rk_votes {
    uint32_t odd, behind, ahead;
} rk_votes;

RK_SHARED rk_votes rk_votes_of(const rk_tally *tally)
{
    rk_votes votes = {0, 0, 0};
    RK_UNROLLED_FOR (int k = 0; k < RK_STAR_RAYS; k++) {
        votes.odd |= ((uint32_t)tally->winding[k] & 1) << k;
        votes.behind |= (uint32_t)(tally->winding[k] > 0) << k;
        votes.ahead |= (uint32_t)(tally->winding[k] < 0) << k;
    }
    return votes;
}

RK_SHARED bool rk_is_majority(uint32_t rays)
{
    RK_UNROLLED_FOR (int i = 1; i < RK_STAR_MAJORITY; i++)
        rays &= rays - 1;
    return rays != 0;
}

RK_SHARED bool rk_is_wound_around(rk_votes votes)
{
    return votes.behind == RK_ALL_STAR_RAYS || votes.ahead == RK_ALL_STAR_RAYS;
}

/* The instances that the three lines through a point may meet. */
typedef struct rk_star_walk {
    const rk_accel *root;
    float point[3];
    uint32_t mask, count;
    uint32_t refs[7 * RK_MAX_TLAS_DEPTH + 2]; /* RK_REF_LEAF alone stands for the only place that there is */
    uint8_t lines[7 * RK_MAX_TLAS_DEPTH + 2];

    rk_place place; /* the one that it has reached */
    uint32_t place_lines;
} rk_star_walk;

/* The lines through a point that meet a box. */
RK_SHARED uint32_t rk_lines_meeting(const rk_box *box, const float point[3])
{
    uint32_t around[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        around[a] = (uint32_t)(point[a] >= box->min[a]) & (uint32_t)(point[a] <= box->max[a]);
    return (around[1] & around[2]) | (around[2] & around[0]) << 1 | (around[0] & around[1]) << 2;
}

RK_SHARED void rk_start_star_walk(rk_star_walk *walk, const rk_accel *root, const float point[3],
                                  uint32_t mask, uint32_t lines)
{
    const rk_accel *tree = rk_tree_to_search(root, mask);
    bool is_flat = tree && tree->kind != RK_KIND_INSTANCES;
    lines &= is_flat ? rk_lines_meeting(&tree->bounds, point) : lines;
    walk->root = root;
    for (int a = 0; a < 3; a++)
        walk->point[a] = point[a];
    walk->mask = mask;
    walk->count = tree && lines;
    walk->refs[0] = is_flat ? (uint32_t)RK_REF_LEAF : (uint32_t)RK_ROOT_REF;
    walk->lines[0] = (uint8_t)lines;
}

/* The top bit of each byte says whether that byte of `a` is at least that of `b`. */
RK_SHARED uint64_t rk_bytes_at_least(uint64_t a, uint64_t b)
{
    const uint64_t tops = UINT64_C(0x8080808080808080);
    return ((a & ~b) | (~(a ^ b) & ((a | tops) - (b & ~tops)))) & tops;
}

/* A byte for each slot, with its top bit set if the box lies around the point on this axis. */
RK_SHARED uint64_t rk_slots_around(const rk_box_grid *grid, int axis, float point, float pad)
{
    const uint64_t ones = UINT64_C(0x0101010101010101), *planes = (const uint64_t *)grid->q[axis];
    float offset = point - grid->origin[axis], cell = rk_cell_size(grid->cells, axis);
    float low = (offset - pad) / cell, high = (offset + pad) / cell;
    if (!(high >= 0 && low < 255))
        return 0;
    uint64_t highest_low = (uint32_t)RK_MIN(high, 255), lowest_high = (uint32_t)RK_MAX(low + 1, 0);
    return rk_bytes_at_least(ones * highest_low, planes[0]) &
           rk_bytes_at_least(planes[1], ones * RK_MIN(lowest_high, 255));
}

RK_SHARED void rk_star_walk_children(rk_star_walk *walk, const rk_node *node, uint32_t wanted)
{
    float pad = rk_skew_pad(&node->boxes, walk->point, walk->root->skew);
    uint64_t around[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        around[a] = rk_slots_around(&node->boxes, a, walk->point[a], pad);
    uint64_t lines =
        (around[1] & around[2]) >> 7 | (around[2] & around[0]) >> 6 | (around[0] & around[1]) >> 5;
    uint32_t count = walk->count;
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++, lines >>= 8) {
        walk->refs[count] = node->child[slot];
        walk->lines[count] = (uint8_t)(lines & wanted);
        count += (lines & wanted) != 0;
    }
    walk->count = count;
}

/* False when none is left. */
RK_SHARED bool rk_star_walk_next(rk_star_walk *walk)
{
    const rk_accel *root = walk->root;
    while (walk->count) {
        uint32_t ref = walk->refs[--walk->count];
        walk->place_lines = walk->lines[walk->count];
        if (ref == RK_REF_LEAF) {
            walk->place = rk_place_of(root, 0);
            return true;
        }
        if (!(ref & RK_REF_LEAF))
            rk_star_walk_children(walk, rk_node_at(root, ref), walk->place_lines);
        else if (rk_place_to_search(root, rk_instance_at(root, ref), walk->mask, &walk->place))
            return true;
    }
    return false;
}

/* Sends the rays through the instance that the walk has reached: along the world's axes, or along three lines
 * that are oblique in the BLAS. */
RK_SHARED rk_tally rk_tally_instance(const rk_star_walk *walk, bool oblique, rk_count_crossings count)
{
    const float turned[3][3] = {{0.67f, 0.61f, -0.41f}, {-0.37f, 0.73f, 0.59f}, {0.71f, -0.29f, 0.65f}};
    rk_star star;
    star.lines = oblique ? (uint32_t)RK_ALL_STAR_LINES : walk->place_lines;
    const rk_instance_record *record = walk->place.record;
    rk_ray ray = {{walk->point[0], walk->point[1], walk->point[2]}, 0, {0}, 0};
    ray = rk_ray_in_place(&walk->place, &ray);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        star.origin[a] = ray.origin[a];
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            star.direction[k][a] = oblique ? turned[k][a] : record ? record->inverse[a][k] : (float)(a == k);
    }
    rk_tally tally = count(walk->place.blas, &star);
    if (!rk_faces_front(rk_place_flags(&walk->place), true))
        for (int k = 0; k < 3; k++) {
            tally.winding[k] = -tally.winding[k];
            tally.winding[k + 3] = -tally.winding[k + 3];
            tally.nearest[k] ^= tally.nearest[k] != 0;
        }
    return tally;
}

/* Sets of interiors are bits: rk_interior's values, and three more for when -x, -y or -z is up. */
enum { RK_EVERY_INTERIOR = 0xFF };

/* The interiors that hold a point which is surrounded on most sides. Even if the scene turns out to be a
 * sheet, RK_INTERIOR_AUTO holds one that is surrounded by the backs of faces. */
RK_SHARED uint32_t rk_interiors_by_majority(rk_votes votes)
{
    return (uint32_t)rk_is_majority(votes.odd) << RK_INTERIOR_ENCLOSED |
           (uint32_t)rk_is_majority(votes.odd & votes.behind) << RK_INTERIOR_AUTO;
}

/* Where shells of one mesh overlap, every ray leaves more often than it enters. So may six rays in a hollow
 * of a mesh whose faces are flipped at random, but hardly twelve. */
RK_SHARED bool rk_is_in_overlap(const rk_star_walk *walk, rk_votes votes, rk_count_crossings count)
{
    if (!rk_is_wound_around(votes))
        return false;
    rk_tally tally = rk_tally_instance(walk, true, count);
    rk_votes more = rk_votes_of(&tally);
    return more.behind == votes.behind && more.ahead == votes.ahead;
}

/* The line that is shortest within the scene's bounds. */
RK_SHARED uint32_t rk_first_line(const rk_accel *root)
{
    const rk_box *bounds = &root->bounds;
    float x = bounds->max[0] - bounds->min[0], y = bounds->max[1] - bounds->min[1],
          z = bounds->max[2] - bounds->min[2];
    return z <= x && z <= y ? 2 : y <= x ? 1 : 0;
}

/* What one line found. The tally is that of the last instance, so that it need not be counted again. */
typedef struct rk_glance {
    bool inside, outside;
    uint32_t instance;
    rk_tally tally;
} rk_glance;

/* One line settles the matter where it shows just what well-made solids would: the same winding both ways,
 * and a nearest face that agrees with it. */
RK_SHARED rk_glance rk_glance_along(rk_star_walk *walk, uint32_t line, rk_count_crossings count)
{
    rk_glance glance = {false, false, RK_NONE, {{0}, {0}}};
    bool met = false, doubt = false;
    while (!glance.inside && rk_star_walk_next(walk)) {
        glance.instance = walk->place.instance;
        glance.tally = rk_tally_instance(walk, false, count);
        int32_t winding = glance.tally.winding[line];
        uint32_t nearest = glance.tally.nearest[line];
        bool sound = winding == glance.tally.winding[line + 3] && winding == (nearest && !(nearest & 1));
        glance.inside = sound && winding;
        met |= nearest != 0;
        doubt |= !sound;
    }
    glance.outside = met && !doubt;
    return glance;
}

/* Returns the set of interiors that hold the point. */
RK_SHARED uint32_t rk_survey_point(const rk_accel *root, const float point[3], uint32_t mask, uint32_t asked,
                                   rk_count_crossings count)
{
    rk_star_walk walk;
    uint32_t line = asked >= RK_INTERIOR_BELOW_X ? asked - RK_INTERIOR_BELOW_X : rk_first_line(root);
    rk_start_star_walk(&walk, root, point, mask, 1u << line);
    rk_glance glance = rk_glance_along(&walk, line, count);
    if (glance.inside || glance.outside)
        return glance.inside ? RK_EVERY_INTERIOR : 0;

    rk_tally open_parts = {{0}, {0}};
    uint32_t interiors = 0;
    for (rk_start_star_walk(&walk, root, point, mask, RK_ALL_STAR_LINES); rk_star_walk_next(&walk);) {
        bool glanced = walk.place.instance == glance.instance;
        walk.place_lines &= ~((uint32_t)glanced << line);
        rk_tally tally = rk_tally_instance(&walk, false, count);
        if (glanced)
            rk_add_tally(&tally, &glance.tally);
        rk_votes votes = rk_votes_of(&tally);
        if (votes.odd == RK_ALL_STAR_RAYS || rk_is_in_overlap(&walk, votes, count))
            return RK_EVERY_INTERIOR;
        interiors |= rk_interiors_by_majority(votes);
        if (votes.odd)
            rk_add_tally(&open_parts, &tally);
    }
    rk_votes votes = rk_votes_of(&open_parts);
    if (votes.odd == RK_ALL_STAR_RAYS || rk_is_wound_around(votes))
        return RK_EVERY_INTERIOR;
    return interiors | rk_interiors_by_majority(votes) | votes.odd << RK_INTERIOR_BELOW_X;
}

/* Whether the answer depends on what rk_interior_of finds, which is then the interior to look for. */
RK_SHARED bool rk_needs_probes(uint32_t interiors, uint32_t asked)
{
    return asked == RK_INTERIOR_AUTO && interiors != 0 && !(interiors >> RK_INTERIOR_AUTO & 1);
}

/* Whether a scene is a sheet is found by sending lines through it at fixed places. */
enum { RK_PROBES = 32, RK_LEAST_SHEET_PROBES = 4 };

/* For each axis: the lines that meet the scene; those that come out on its other side; and of those, how many
 * more come out in front than behind. */
typedef struct rk_probe_counts {
    int32_t met[3], through[3], facing[3];
} rk_probe_counts;

/* Wider than the bounds, so that no probe starts in a flat scene's plane. */
RK_SHARED float rk_probed_extent(const rk_accel *root, int axis)
{
    const rk_box *bounds = &root->bounds;
    return bounds->max[axis] - bounds->min[axis] + (rk_box_pad(bounds) * 0x1p13f + root->reach * 0x1p-18f);
}

/* Adds one probe to the counts. The places are Roberts' low-discrepancy sequence. */
RK_SHARED void rk_probe_scene(const rk_accel *root, uint32_t mask, uint32_t probe, rk_count_crossings count,
                              rk_probe_counts *counts)
{
    const uint32_t steps[3] = {0xD1B54A33, 0xABC98389, 0x8CB92BA7};
    float point[3];
    for (int a = 0; a < 3; a++) {
        float part = (float)(((probe + 1) * steps[a] + 0x80000000u) >> 8) * 0x1p-24f - 0.5f;
        point[a] = (root->bounds.min[a] + root->bounds.max[a]) / 2 + part * rk_probed_extent(root, a);
    }
    rk_star_walk walk;
    rk_tally sum = {{0}, {0}};
    for (rk_start_star_walk(&walk, root, point, mask, RK_ALL_STAR_LINES); rk_star_walk_next(&walk);) {
        rk_tally tally = rk_tally_instance(&walk, false, count);
        rk_add_tally(&sum, &tally);
    }
    for (int a = 0; a < 3; a++) {
        int32_t net = sum.winding[a] - sum.winding[a + 3];
        counts->met[a] += sum.nearest[a] != 0;
        counts->through[a] += net & 1;
        counts->facing[a] += net > 0 ? net & 1 : -(net & 1);
    }
}

/* A scene is a sheet if, by area, most lines that meet it come out on its other side, and along
 * some axis most do so the same way. */
RK_SHARED uint32_t rk_interior_of(const rk_accel *root, const rk_probe_counts *counts)
{
    double met = 0, through = 0, most = 0;
    uint32_t interior = RK_INTERIOR_ENCLOSED;
    for (int a = 0; a < 3; a++) {
        double area = (double)rk_probed_extent(root, (a + 1) % 3) * rk_probed_extent(root, (a + 2) % 3);
        int32_t lines = RK_MAX(counts->facing[a], -counts->facing[a]);
        met += area * counts->met[a];
        through += area * counts->through[a];
        if (lines >= RK_LEAST_SHEET_PROBES && 2 * lines > counts->met[a] && area * lines > most) {
            most = area * lines;
            interior = RK_INTERIOR_BELOW_X + (uint32_t)a + (counts->facing[a] < 0 ? 3 : 0);
        }
    }
    return 2 * through > met ? interior : (uint32_t)RK_INTERIOR_ENCLOSED;
}

#endif
