/* Applying the rule of interior.h to one point, with as few lines through as few instances as settle it. */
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

RK_SHARED void rk_add_beside(rk_survey *survey, const rk_tally *tally, uint32_t line)
{
    int32_t is_open = (tally->winding[line] | tally->winding[line + 3]) & 1;
    survey->open_parts.winding[line] += is_open * tally->winding[line];
    survey->open_parts.winding[line + 3] += is_open * tally->winding[line + 3];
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
    rk_sweep_plan plan = {1u << line, true, true};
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
            rk_add_beside(survey, swept->tally, line);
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
        rk_sweep_plan plan = {RK_ALL_STAR_LINES, false, true};
        rk_start_sweep(&survey->sweep, &survey->source, plan);
        for (const rk_swept *swept;
             survey->interiors != RK_EVERY_INTERIOR && (swept = rk_sweep_next(&survey->sweep, count));)
            rk_add_around(survey, &swept->place, swept->tally, count);
    }
}

RK_SHARED void rk_look_beside(rk_survey *survey, uint32_t line, rk_count_crossings count)
{
    rk_sweep_plan plan = {1u << line, true, false};
    rk_start_sweep(&survey->sweep, &survey->source, plan);
    for (const rk_swept *swept; (swept = rk_sweep_next(&survey->sweep, count));)
        rk_add_beside(survey, swept->tally, line);
}

/* Whether the lines that are yet to go beside the point can change nothing. */
RK_SHARED bool rk_is_settled(const rk_survey *survey, uint32_t lines_left, uint32_t wanted)
{
    uint32_t left = lines_left | lines_left << 3;
    rk_votes votes = rk_votes_of(&survey->open_parts);
    rk_votes least = {votes.odd & ~left, votes.behind & ~left, votes.ahead & ~left};
    rk_votes most = {votes.odd | left, votes.behind | left, votes.ahead | left};
    return (survey->interiors | rk_interiors_of_parts(least)) & wanted ||
           !(rk_interiors_of_parts(most) & wanted);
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

    uint32_t left = survey.source.lines & ~(1u << first);
    rk_look_around(&survey, left, count);
    bool may_stop = asked != RK_INTERIOR_AUTO || found != RK_INTERIOR_AUTO;
    for (; left && survey.interiors != RK_EVERY_INTERIOR; left &= left - 1) {
        if (may_stop && rk_is_settled(&survey, left, rk_wanted_interiors(asked, found)))
            break;
        rk_look_beside(&survey, rk_lowest_bit(left), count);
    }
    return survey.interiors | rk_interiors_of_parts(rk_votes_of(&survey.open_parts));
}

#endif
