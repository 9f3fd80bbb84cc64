/* Inside or outside. Six rays leave the point along the world's axes and count their crossings, which the
 * triangle test gives once each even on an edge or vertex. Each instance is judged alone, so solids may
 * overlap and be wound either way; those that look open from the point are also judged together, as parts of
 * one surface. docs/points.md states the rule. */
#ifndef RK_FORMAT_INTERIOR_H
#define RK_FORMAT_INTERIOR_H

#include "format/batch.h"
#include "raykiln/points.h"

/* Ray k runs along line k, and ray k + 3 against it. Sets of rays and of lines are bits. */
enum { RK_STAR_RAYS = 6, RK_ALL_STAR_RAYS = 0x3F, RK_ALL_STAR_LINES = 7, RK_STAR_MAJORITY = 4 };

typedef struct rk_star {
    float origin[3], direction[3][3];
    uint32_t lines; /* the others meet nothing */
} rk_star;

typedef struct rk_tally {
    int32_t winding[RK_STAR_RAYS]; /* crossings of back faces, less those of front faces */
    uint32_t lines_met;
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

RK_SHARED void rk_tally_crossing(rk_tally *tally, uint32_t ray, bool front)
{
    tally->winding[ray] += front ? -1 : 1;
    tally->lines_met |= 1u << ray % 3;
}

RK_SHARED void rk_add_tally(rk_tally *sum, const rk_tally *tally)
{
    RK_UNROLLED_FOR (int k = 0; k < RK_STAR_RAYS; k++)
        sum->winding[k] += tally->winding[k];
    sum->lines_met |= tally->lines_met;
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
    uint32_t refs[7 * RK_MAX_TLAS_DEPTH + 2];
    uint8_t lines[7 * RK_MAX_TLAS_DEPTH + 2];

    rk_place place; /* the one that it has reached */
    uint32_t place_lines;
} rk_star_walk;

RK_SHARED void rk_start_star_walk(rk_star_walk *walk, const rk_accel *root, const float point[3],
                                  uint32_t mask)
{
    walk->root = root;
    for (int a = 0; a < 3; a++)
        walk->point[a] = point[a];
    walk->mask = mask;
    walk->count = 1;
    walk->refs[0] = RK_ROOT_REF;
    walk->lines[0] = RK_ALL_STAR_LINES;
}

RK_SHARED void rk_star_walk_children(rk_star_walk *walk, const rk_node *node)
{
    const rk_box_grid *grid = &node->boxes;
    float pad = rk_skew_pad(grid, walk->point, walk->root->skew), low[3], high[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        float offset = walk->point[a] - grid->origin[a], cell = rk_cell_size(grid->cells, a);
        low[a] = (offset - pad) / cell;
        high[a] = (offset + pad) / cell;
    }
    for (int slot = 0; slot < RK_NODE_SLOTS; slot++) {
        uint32_t in[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            in[a] = (uint32_t)(grid->q[a][0][slot] <= high[a]) & (uint32_t)(grid->q[a][1][slot] >= low[a]);
        uint32_t lines = (in[1] & in[2]) | (in[2] & in[0]) << 1 | (in[0] & in[1]) << 2;
        walk->refs[walk->count] = node->child[slot];
        walk->lines[walk->count] = (uint8_t)lines;
        walk->count += lines != 0;
    }
}

/* False when none is left. */
RK_SHARED bool rk_star_walk_next(rk_star_walk *walk)
{
    const rk_accel *root = walk->root;
    bool alone = root->kind != RK_KIND_INSTANCES || root->item_count == 1;
    while (walk->count) {
        uint32_t ref = walk->refs[--walk->count];
        walk->place_lines = walk->lines[walk->count];
        if (!alone && !(ref & RK_REF_LEAF)) {
            rk_star_walk_children(walk, rk_node_at(root, ref));
            continue;
        }
        const rk_instance_record *first = rk_instance_records(root);
        const rk_instance_record *record = alone ? first : rk_instance_at(root, ref);
        if (root->kind == RK_KIND_INSTANCES && !(record->visible & walk->mask))
            continue;
        walk->place = rk_place_of(root, (uint32_t)(record - first));
        if (walk->place.blas->kind == RK_KIND_TRIANGLES)
            return true;
    }
    return false;
}

/* Sends the rays through the instance that the walk has reached: along the axes, or in three other lines. */
RK_SHARED rk_tally rk_tally_instance(const rk_star_walk *walk, bool oblique, rk_count_crossings count)
{
    const float turned[3][3] = {{0.67f, 0.61f, -0.41f}, {-0.37f, 0.73f, 0.59f}, {0.71f, -0.29f, 0.65f}};
    rk_star star;
    star.lines = oblique ? (uint32_t)RK_ALL_STAR_LINES : walk->place_lines;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        rk_ray ray = {{walk->point[0], walk->point[1], walk->point[2]}, 0, {0}, 0};
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            ray.direction[a] = oblique ? turned[k][a] : (float)(a == k);
        ray = rk_ray_in_place(&walk->place, &ray);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            star.origin[a] = ray.origin[a];
            star.direction[k][a] = ray.direction[a];
        }
    }
    rk_tally tally = count(walk->place.blas, &star);
    if (!rk_faces_front(rk_place_flags(&walk->place), true))
        for (int k = 0; k < RK_STAR_RAYS; k++)
            tally.winding[k] = -tally.winding[k];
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

/* Returns the set of interiors that hold the point. */
RK_SHARED uint32_t rk_survey_point(const rk_accel *root, const float point[3], uint32_t mask,
                                   rk_count_crossings count)
{
    rk_star_walk walk;
    rk_tally open_parts = {{0}, 0};
    uint32_t interiors = 0;
    for (rk_start_star_walk(&walk, root, point, mask); rk_star_walk_next(&walk);) {
        rk_tally tally = rk_tally_instance(&walk, false, count);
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
    rk_tally sum = {{0}, 0};
    for (rk_start_star_walk(&walk, root, point, mask); rk_star_walk_next(&walk);) {
        rk_tally tally = rk_tally_instance(&walk, false, count);
        rk_add_tally(&sum, &tally);
    }
    for (int a = 0; a < 3; a++) {
        int32_t net = sum.winding[a] - sum.winding[a + 3];
        counts->met[a] += (int32_t)(sum.lines_met >> a & 1);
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
