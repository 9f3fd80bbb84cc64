/* Inside or outside, by the crossings of a star. Each instance is judged alone, so solids may overlap and be
 * wound either way; those that look open from the point are also judged together, as parts of one surface.
 * docs/points.md states the rule. */
#ifndef RK_FORMAT_INTERIOR_H
#define RK_FORMAT_INTERIOR_H

#include "format/star.h"
#include "raykiln/points.h"

enum { RK_STAR_MAJORITY = 4 };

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

/* Sets of interiors are bits: rk_interior's values, and three more for when -x, -y or -z is up. */
enum { RK_EVERY_INTERIOR = 0xFF };

/* The interiors that hold a point which is surrounded on most sides. Even if the scene turns out to be a
 * sheet, RK_INTERIOR_AUTO holds one that is surrounded by the backs of faces. */
RK_SHARED uint32_t rk_interiors_by_majority(rk_votes votes)
{
    return (uint32_t)rk_is_majority(votes.odd) << RK_INTERIOR_ENCLOSED |
           (uint32_t)rk_is_majority(votes.odd & votes.behind) << RK_INTERIOR_AUTO;
}

/* The interiors that hold a point, given the votes of all the open parts of the scene. */
RK_SHARED uint32_t rk_interiors_of_parts(rk_votes votes)
{
    if (votes.odd == RK_ALL_STAR_RAYS || rk_is_wound_around(votes))
        return RK_EVERY_INTERIOR;
    return rk_interiors_by_majority(votes) | votes.odd << RK_INTERIOR_BELOW_X;
}

/* Where shells of one mesh overlap, every ray leaves more often than it enters. So may six rays in a hollow
 * of a mesh whose faces are flipped at random, but hardly twelve. */
RK_SHARED bool rk_is_in_overlap(const rk_star_source *source, const rk_place *place, rk_votes votes,
                                rk_count_crossings count)
{
    const float oblique[3][3] = {{0.67f, 0.61f, -0.41f}, {-0.37f, 0.73f, 0.59f}, {0.71f, -0.29f, 0.65f}};
    if (!rk_is_wound_around(votes))
        return false;
    rk_star star;
    rk_aim_star(&star, source, place, RK_ALL_STAR_LINES);
    star.along_axes = false;
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            star.direction[k][a] = oblique[k][a];
    rk_tally tally = rk_tally_star(&star, place, count);
    rk_votes more = rk_votes_of(&tally);
    return more.behind == votes.behind && more.ahead == votes.ahead;
}

/* The interiors that hold a point, given the votes of one instance. */
RK_SHARED uint32_t rk_interiors_of_instance(const rk_star_source *source, const rk_place *place,
                                            rk_votes votes, rk_count_crossings count)
{
    bool is_in_solid = votes.odd == RK_ALL_STAR_RAYS || rk_is_in_overlap(source, place, votes, count);
    return is_in_solid ? (uint32_t)RK_EVERY_INTERIOR : rk_interiors_by_majority(votes);
}

/* The line that is up, or else the shortest within the scene's bounds. */
RK_SHARED uint32_t rk_first_line(const rk_accel *root, uint32_t asked)
{
    const rk_box *bounds = &root->bounds;
    float x = bounds->max[0] - bounds->min[0], y = bounds->max[1] - bounds->min[1],
          z = bounds->max[2] - bounds->min[2];
    return asked >= RK_INTERIOR_BELOW_X ? asked - RK_INTERIOR_BELOW_X : z <= x && z <= y ? 2 : y <= x ? 1 : 0;
}

/* What the first line shows, in one instance or in any of several. It is sound where it shows just what a
 * well-made solid would: the same winding both ways, and a nearest face that agrees with it. */
enum { RK_GLANCE_MET = 1, RK_GLANCE_UNSOUND = 2, RK_GLANCE_INSIDE = 4 };

RK_SHARED uint32_t rk_glance_at(const rk_tally *tally, uint32_t line)
{
    int32_t winding = tally->winding[line];
    uint32_t met = tally->nearest[line] != 0, from_behind = met & ~tally->nearest[line];
    bool sound = (winding == tally->winding[line + 3]) & (winding == (int32_t)from_behind);
    return met * RK_GLANCE_MET | (sound ? from_behind * RK_GLANCE_INSIDE : (uint32_t)RK_GLANCE_UNSOUND);
}

RK_SHARED bool rk_glance_settles(uint32_t glance)
{
    return (glance >= RK_GLANCE_INSIDE) | (glance == RK_GLANCE_MET);
}

RK_SHARED uint32_t rk_interiors_at_a_glance(uint32_t glance)
{
    return glance >= RK_GLANCE_INSIDE ? RK_EVERY_INTERIOR : 0;
}

/* The interiors of which any one makes a point inside. `found` is rk_interior_of the scene, or
 * RK_INTERIOR_AUTO while that is not known. */
RK_SHARED uint32_t rk_wanted_interiors(uint32_t asked, uint32_t found)
{
    return 1u << asked | (asked == RK_INTERIOR_AUTO ? 1u << found : 0);
}

/* The same, or 0 while they are not known, so that no rays can be spared. */
RK_SHARED uint32_t rk_interiors_to_settle(uint32_t asked, uint32_t found)
{
    return asked == RK_INTERIOR_AUTO && found == RK_INTERIOR_AUTO ? 0 : rk_wanted_interiors(asked, found);
}

/* Whether the rays that are left can no longer change if rk_interiors_of_parts has a wanted one. */
RK_SHARED bool rk_votes_settle(rk_votes votes, uint32_t left, uint32_t wanted)
{
    rk_votes least = {votes.odd & ~left, votes.behind & ~left, votes.ahead & ~left};
    rk_votes most = {votes.odd | left, votes.behind | left, votes.ahead | left};
    return wanted && ((rk_interiors_of_parts(least) & wanted) || !(rk_interiors_of_parts(most) & wanted));
}

/* Of the rays that are left, the shortest within the scene: as few as settle the matter if their windings
 * are all 0, or all odd. */
RK_SHARED_COLD uint32_t rk_choose_rays(const rk_star_source *source, rk_votes votes, uint32_t left,
                                       uint32_t wanted)
{
    if (!wanted)
        return left;
    const rk_box *bounds = &source->tree->bounds;
    uint32_t keys[RK_STAR_RAYS], chosen = 0; /* a key is a length's bits, with the ray in the lowest 3 */
    RK_UNROLLED_FOR (uint32_t k = 0; k < RK_STAR_RAYS; k++) {
        float end = k < 3 ? bounds->max[k] : bounds->min[k - 3];
        keys[k] = (rk_float_bits(fabsf(end - source->point[k % 3])) & ~7u) | k;
    }
    rk_votes none = {votes.odd & ~left, votes.behind & ~left, votes.ahead & ~left}, odd = none;
    do {
        uint32_t shortest = UINT32_MAX;
        RK_UNROLLED_FOR (int k = 0; k < RK_STAR_RAYS; k++)
            shortest = RK_MIN(shortest, keys[k] | (((left ^ chosen) >> k & 1) - 1));
        chosen |= 1u << (shortest & 7);
        odd.odd |= chosen;
    } while (chosen != left && !rk_votes_settle(none, left ^ chosen, wanted) &&
             !rk_votes_settle(odd, left ^ chosen, wanted));
    return chosen;
}

/* Whether the answer depends on what rk_interior_of finds. */
RK_SHARED bool rk_needs_probes(uint32_t interiors, uint32_t asked)
{
    return asked == RK_INTERIOR_AUTO && interiors != 0 && !(interiors >> RK_INTERIOR_AUTO & 1);
}

#endif
