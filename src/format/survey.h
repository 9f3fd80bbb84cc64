/* Applying the rule of interior.h to one point, with as few rays through as few instances as settle it. */
#ifndef RK_FORMAT_SURVEY_H
#define RK_FORMAT_SURVEY_H

#include "format/interior.h"
#include "format/sweep.h"

typedef struct rk_survey {
    rk_star_source source;
    rk_sweep sweep;
    uint32_t interiors;  /* those known to hold the point */
    rk_tally open_parts; /* the sum over the instances in which some ray's winding is odd */

    uint32_t
        around_count; /* the instances around the point; and the last, with what the first line found there */
    rk_place around;
    rk_tally glimpse;
} rk_survey;

RK_SHARED void rk_add_beside(rk_survey *survey, const rk_tally *tally)
{
    int32_t any = 0;
    RK_UNROLLED_FOR (int k = 0; k < RK_STAR_RAYS; k++)
        any |= tally->winding[k];
    RK_UNROLLED_FOR (int k = 0; k < RK_STAR_RAYS; k++)
        survey->open_parts.winding[k] += -(any & 1) & tally->winding[k];
}

RK_SHARED void rk_add_around(rk_survey *survey, const rk_place *place, const rk_tally *tally,
                             rk_count_crossings count)
{
    rk_votes votes = rk_votes_of(tally);
    survey->interiors |= rk_interiors_of_instance(&survey->source, place, votes, count);
    if (votes.odd)
        rk_add_tally(&survey->open_parts, tally);
}

RK_SHARED uint32_t rk_glance_along(rk_survey *survey, uint32_t line, rk_count_crossings count)
{
    rk_sweep_plan plan = {rk_rays_on(1u << line), true, true};
    rk_start_sweep(&survey->sweep, &survey->source, plan);
    uint32_t glance = 0;
    for (const rk_swept *swept;
         glance < RK_GLANCE_INSIDE && (swept = rk_sweep_next(&survey->sweep, count));) {
        glance |= rk_glance_at(swept->tally, line);
        if (swept->is_around) {
            survey->around_count++;
            survey->around = swept->place;
            survey->glimpse = *swept->tally;
        } else {
            rk_add_beside(survey, swept->tally);
        }
    }
    return glance;
}

RK_SHARED void rk_look_around(rk_survey *survey, uint32_t other_lines, rk_count_crossings count)
{
    if (survey->around_count == 1) {
        rk_star star;
        rk_aim_star(&star, &survey->source, &survey->around, other_lines);
        rk_tally tally = rk_tally_star(&star, &survey->around, count);
        rk_add_tally(&tally, &survey->glimpse);
        rk_add_around(survey, &survey->around, &tally, count);
    } else if (survey->around_count) {
        rk_sweep_plan plan = {RK_ALL_STAR_RAYS, false, true};
        rk_start_sweep(&survey->sweep, &survey->source, plan);
        for (const rk_swept *swept;
             survey->interiors != RK_EVERY_INTERIOR && (swept = rk_sweep_next(&survey->sweep, count));)
            rk_add_around(survey, &swept->place, swept->tally, count);
    }
}

RK_SHARED void rk_look_beside(rk_survey *survey, uint32_t rays, rk_count_crossings count)
{
    rk_sweep_plan plan = {rays, true, false};
    rk_start_sweep(&survey->sweep, &survey->source, plan);
    for (const rk_swept *swept; (swept = rk_sweep_next(&survey->sweep, count));)
        rk_add_beside(survey, swept->tally);
}

/* Returns the set of interiors that hold the point. If `asked` or `found` names one, the set is good only for
 * testing against rk_wanted_interiors. */
RK_SHARED uint32_t rk_survey_point(const rk_accel *root, const float point[3], uint32_t mask, uint32_t asked,
                                   uint32_t found, rk_count_crossings count)
{
    rk_survey survey;
    survey.source = rk_make_star_source(root, point, mask);
    survey.interiors = survey.around_count = 0;
    survey.open_parts = rk_empty_tally();
    uint32_t first = rk_first_line(root, asked), glance = rk_glance_along(&survey, first, count);
    if (rk_glance_settles(glance))
        return rk_interiors_at_a_glance(glance);

    uint32_t left = survey.source.rays & ~rk_rays_on(1u << first),
             wanted = rk_interiors_to_settle(asked, found);
    rk_look_around(&survey, rk_lines_of(left), count);
    while (left && survey.interiors != RK_EVERY_INTERIOR && !(survey.interiors & wanted)) {
        rk_votes votes = rk_votes_of(&survey.open_parts);
        if (rk_votes_settle(votes, left, wanted))
            break;
        uint32_t rays =
            rk_is_flat(&survey.source) ? left : rk_choose_rays(&survey.source, votes, left, wanted);
        rk_look_beside(&survey, rays, count);
        left ^= rays;
    }
    return survey.interiors | rk_interiors_of_parts(rk_votes_of(&survey.open_parts));
}

#endif
