/* An object is shown whole, from the side that has most to see. A room looks like a plain box from outside,
 * so views from within are tried too, and the best is taken if it shows much more. What there is to see is
 * measured by the outlines in a small picture. */
#include "cli/framing.h"

#include "cli/glance.h"
#include "cli/survey.h"

#define OUTSIDE_FOV 35.0
#define INSIDE_FOV 60.0
#define MARGIN 0.92        /* the share of the picture that an object may span */
#define PLAIN_OUTLINES 0.3 /* an outside with fewer outlines than this share may hide an interior */

enum { INSIDE_TRIES = 160, INSIDE_REFINEMENTS = 96 };

typedef struct {
    shot where;
    glance seen;
    double score;
} candidate;

static bool is_given(vector value)
{
    return !isnan(value.at[0]);
}

camera camera_for(const shot *chosen)
{
    return aim_camera(chosen->eye, from_to(chosen->eye, chosen->target), chosen->up, chosen->fov,
                      chosen->aspect);
}

static bool starts_at_zero(const region *bounds, int axis)
{
    return fabs(bounds->centre.at[axis] - bounds->half.at[axis]) < 1e-3 * bounds->half.at[axis];
}

/* Y, unless the scene stands on z = 0 as parts for printing do, or lies flat in Z as terrain and levels do.
 */
static vector guess_up(const survey *scene)
{
    const double *half = scene->core.half.at;
    bool stands_on_y = starts_at_zero(&scene->bounds, 1) && !starts_at_zero(&scene->bounds, 0);
    bool stands_on_z = starts_at_zero(&scene->bounds, 2) && !starts_at_zero(&scene->bounds, 1);
    bool is_flat_in_z = half[2] < 0.6 * RK_MIN(half[0], half[1]);
    return !stands_on_y && (stands_on_z || is_flat_in_z) ? (vector){{0, 0, 1}} : (vector){{0, 1, 0}};
}

/* Whether most triangles are in a small part of the scene, amid a backdrop, strays or a wide ground. */
static bool has_surroundings(const survey *scene, vector up)
{
    double whole = length_of(scene->bounds.half);
    double core = length_of(scene->core.half);
    bool is_ground = fabs(dot(scene->bounds.half, unit(up))) < 0.1 * whole;
    return whole > (is_ground ? 2 : 8) * core;
}

/* From the front, which is +Z when Y is up and -Y when Z is, turned about `up` and raised. In degrees. */
static vector direction_of_view(vector up, double turn, double elevation)
{
    up = unit(up);
    vector right = fabs(up.at[0]) < 0.9 ? (vector){{1, 0, 0}} : (vector){{0, 1, 0}};
    vector front = unit(cross(right, up));
    right = cross(up, front);
    vector level = moved(scaled(front, cos(turn * M_PI / 180)), right, sin(turn * M_PI / 180));
    return moved(scaled(level, -cos(elevation * M_PI / 180)), up, -sin(elevation * M_PI / 180));
}

/* How far the regions reach along a direction, from `start`. */
static double reach(const region *regions, size_t count, vector start, vector direction)
{
    vector size = {{fabs(direction.at[0]), fabs(direction.at[1]), fabs(direction.at[2])}};
    double most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, dot(from_to(start, regions[i].centre), direction) + dot(regions[i].half, size));
    return most;
}

/* Slides each side of the view's pyramid in until it touches the regions. A given target stays centred. */
static void fit_around(const region *regions, size_t count, vector forward, shot *wish)
{
    bool is_centred = is_given(wish->target);
    vector start = is_centred ? wish->target : regions->centre;
    camera view = aim_camera(start, forward, wish->up, wish->fov, wish->aspect);
    const vector sides[2] = {view.right, view.above};
    const double slopes[2] = {MARGIN * view.half_width, MARGIN * view.half_height};
    double behind = reach(regions, count, start, scaled(forward, -1));
    double depth = behind + reach(regions, count, start, forward);
    double back = behind + 0.01 * depth;
    wish->eye = start;
    for (int i = 0; i < 2; i++) {
        double one = reach(regions, count, start, moved(sides[i], forward, -slopes[i]));
        double other = reach(regions, count, start, moved(scaled(sides[i], -1), forward, -slopes[i]));
        back = fmax(back, (is_centred ? fmax(one, other) : (one + other) / 2) / slopes[i]);
        wish->eye = moved(wish->eye, sides[i], is_centred ? 0 : (one - other) / 2);
    }
    wish->eye = moved(wish->eye, forward, -back);
    if (!is_centred)
        wish->target = moved(wish->eye, forward, back - behind + depth / 2);
}

static rk_status look(const session *self, candidate *next)
{
    camera view = camera_for(&next->where);
    return take_glance(self, &view, &next->seen);
}

static rk_status choose_outside(const session *self, const survey *scene, shot wish, candidate *best)
{
    /* Each after the first must be clearly better than those before it. */
    static const double angles[][2] = {{25, 18}, {25, 40}, {115, 25}, {205, 25}, {295, 25}};
    region around_core = {.centre = scene->core.centre, .half = scaled(scene->core.half, 1.2)};
    bool shows_core = has_surroundings(scene, wish.up);
    wish.fov = isnan(wish.fov) ? OUTSIDE_FOV : wish.fov;
    for (size_t i = 0; i < RK_COUNT_OF(angles); i++) {
        candidate next = {.where = wish};
        fit_around(shows_core ? &around_core : scene->regions.data,
                   shows_core ? 1 : LIST_COUNT(scene->regions, region),
                   direction_of_view(wish.up, angles[i][0], angles[i][1]), &next.where);
        RK_TRY(look(self, &next));
        next.score = next.seen.outlines + 0.1 * next.seen.covered;
        if (i == 0 || next.score > 1.4 * best->score)
            *best = next;
    }
    return RK_OK;
}

/* A good view from within has many outlines, room before it, and no void or wrong sides. */
static rk_status consider_inside(const session *self, const survey *scene, shot where, candidate *best)
{
    candidate next = {.where = where};
    if (length_of(from_to(where.eye, where.target)) == 0)
        return RK_OK;
    RK_TRY(look(self, &next));
    double room = sqrt(next.seen.near * next.seen.middle) / length_of(scene->core.half);
    next.score =
        next.seen.outlines * fmin(room, 1.4) * pow(next.seen.covered, 4) * (1 - 0.5 * next.seen.back_faces);
    if (next.score > best->score)
        *best = next;
    return RK_OK;
}

/* Looks level from `eye` towards a point, unless the target is given. */
static shot level_shot(shot wish, vector eye, vector towards)
{
    vector up = unit(wish.up);
    wish.eye = eye;
    if (!is_given(wish.target))
        wish.target = moved(towards, up, dot(from_to(towards, eye), up));
    return wish;
}

static vector point_around(vector centre, vector half, uint64_t index)
{
    for (int axis = 0; axis < 3; axis++)
        centre.at[axis] += (2 * spread(index, axis) - 1) * half.at[axis];
    return centre;
}

static rk_status choose_inside(const session *self, const survey *scene, shot wish, candidate *best)
{
    wish.fov = isnan(wish.fov) ? INSIDE_FOV : wish.fov;
    for (uint64_t i = 0; i < INSIDE_TRIES; i++) {
        vector eye = point_around(scene->core.centre, scaled(scene->core.half, i % 2 ? 1 : 1.5), i);
        vector towards = i % 4 < 2 ? scene->median : scene->points[(size_t)(spread(i, 3) * SURVEY_POINTS)];
        RK_TRY(consider_inside(self, scene, level_shot(wish, eye, towards), best));
    }
    for (uint64_t i = 0; best->score > 0 && i < INSIDE_REFINEMENTS; i++) {
        vector step = scaled(scene->core.half, 0.4 * (1 - (double)i / INSIDE_REFINEMENTS));
        vector eye = point_around(best->where.eye, step, i);
        vector towards = point_around(best->where.target, step, 7 * i + 3);
        RK_TRY(consider_inside(self, scene, level_shot(wish, eye, towards), best));
    }
    return RK_OK;
}

static rk_status choose_shot(const session *self, const survey *scene, shot *wish)
{
    if (!scene->regions.size || length_of(scene->bounds.half) == 0)
        return RK_FAIL(RK_BAD_GEOMETRY, "the scene has nothing to show");
    wish->up = is_given(wish->up) ? wish->up : guess_up(scene);
    if (is_given(wish->eye)) {
        wish->target = is_given(wish->target) ? wish->target : scene->core.centre;
        wish->fov = isnan(wish->fov) ? INSIDE_FOV : wish->fov;
        return RK_OK;
    }
    candidate outside = {0};
    candidate inside = {0};
    RK_TRY(choose_outside(self, scene, *wish, &outside));
    double outlines = outside.seen.covered > 0 ? outside.seen.outlines / outside.seen.covered : 0;
    if (wish->view == VIEW_INSIDE || (wish->view == VIEW_AUTO && outlines < PLAIN_OUTLINES))
        RK_TRY(choose_inside(self, scene, *wish, &inside));
    bool is_interior =
        inside.score > 0 && (wish->view == VIEW_INSIDE || inside.seen.outlines > 1.5 * outlines + 0.1);
    *wish = is_interior ? inside.where : outside.where;
    return RK_OK;
}

rk_status frame_scene(const session *self, shot *wish)
{
    survey scene = {0};
    rk_status status = survey_scene(self, &scene);
    if (status == RK_OK)
        status = choose_shot(self, &scene, wish);
    list_free(&scene.regions);
    if (status == RK_OK && length_of(from_to(wish->eye, wish->target)) == 0)
        return RK_FAIL(RK_BAD_ARGUMENT, "the eye is at the target; give --target another point");
    return status;
}
