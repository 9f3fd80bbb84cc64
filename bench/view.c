#include "view.h"

static const struct {
    const char *name;
    view view;
} known_views[] = {
    {"arena.obj", {{1248, 0, 130}, {0, 0, 130}, {0, 0, 1}, {900, 0, 200}}},
    {"bunny.ply", {{-0.017, 0.11, 0.2}, {-0.017, 0.11, 0}, {0, 1, 0}, {0.2, 0.4, 0.2}}},
    {"classroom.ply", {{-1.69, 1.27, 5.89}, {-1.24, 1.36, 2.92}, {0, 1, 0}, {-1, 2.3, 2}}},
    {"ecosys.glb", {{28, 1.8, 1.5}, {33.44, 10.19, 1.47}, {0, 0, 1}, {0, -20, 80}}},
    {"engine.glb", {{250, 250, 450}, {0, -40, 0}, {0, 1, 0}, {-300, 700, 400}}},
    {"igea.ply", {{0, 0, 0.12}, {0, 0, 0}, {0, 1, 0}, {0.1, 0.2, 0.2}}},
    {"kitchen.ply", {{1.21, 1.8, 3.85}, {-0.1, 1.68, 1.16}, {0, 1, 0}, {1, 2.6, 1}}},
    {"sponza.ply", {{-110, 20, -4}, {0, 35, -4}, {0, 1, 0}, {0, 110, -4}}},
    {"staircase.ply", {{0.03, 1.53, 4.88}, {0.01, 1.66, 1.89}, {0, 1, 0}, {0, 3, 2.5}}},
};

static view outside_view(const model *m, vector to_eye, vector to_light)
{
    vector low, high;
    model_bounds(m, &low, &high);
    vector centre = (low + high) / 2;
    double diagonal = length(high - low);
    return (view){.eye = centre + to_eye * diagonal,
                  .target = centre,
                  .up = {0, 1, 0},
                  .light = centre + unit(to_light) * (2 * diagonal)};
}

view view_of(const model *m)
{
    for (size_t i = 0; i < RK_COUNT_OF(known_views); i++)
        if (strncmp(known_views[i].name, m->name, strlen(known_views[i].name)) == 0)
            return known_views[i].view;
    return outside_view(m, unit((vector){0.4, 0.35, 1}) * 0.7, (vector){1, 1, 0.6});
}

bool view_is_inside(const model *m)
{
    vector low, high, eye = view_of(m).eye;
    model_bounds(m, &low, &high);
    for (int axis = 0; axis < 3; axis++)
        if (eye[axis] < low[axis] || eye[axis] > high[axis])
            return false;
    return true;
}

typedef struct {
    rk_context *ctx;
    const rk_accel *root;
    uint64_t random;
} explorer;

/* The way to a surface in sight: of a few, the farthest but `rank`. */
static vector look_around(explorer *e, vector from, int rank)
{
    enum { TRIES = 1000, SIGHTINGS = 5 };
    vector ways[SIGHTINGS] = {{0}};
    for (int i = 0, found = 0; i < TRIES && found < SIGHTINGS; i++) {
        rk_ray ray = {.tmax = INFINITY};
        rk_hit hit;
        narrow(from, ray.origin);
        narrow(random_direction(&e->random), ray.direction);
        must(rk_trace_closest(e->ctx, e->root, &ray, &hit, 1, NULL));
        if (hit.primitive == RK_NONE)
            continue;
        int place = found++;
        for (; place > 0 && length(ways[place - 1]) < hit.t; place--)
            ways[place] = ways[place - 1];
        ways[place] = widen(ray.direction) * (double)hit.t;
    }
    return ways[rank];
}

/* Never passes through a surface, and seldom heads for a far backdrop. */
static vector wander(explorer *e, vector from)
{
    for (int step = 0; step < 2; step++) {
        vector way = look_around(e, from, 1);
        from += way * (0.2 + 0.5 * random_fraction(&e->random));
    }
    return from;
}

view view_at_random(const model *m, rk_context *ctx, const rk_accel *root, uint64_t seed)
{
    explorer e = {ctx, root, seed * 0x9E3779B97F4A7C15u};
    if (!view_is_inside(m)) {
        vector side = random_direction(&e.random);
        side[1] = fabs(side[1]);
        vector to_light = side + random_direction(&e.random) * 0.9;
        return outside_view(m, side * (0.55 + 0.3 * random_fraction(&e.random)), to_light);
    }
    view v = view_of(m);
    v.eye = wander(&e, v.eye);
    v.light = wander(&e, v.light);
    v.target = v.eye + look_around(&e, v.eye, 0);
    return v;
}
