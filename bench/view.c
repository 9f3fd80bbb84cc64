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

static view outside_view(const model *m)
{
    vector low, high;
    model_bounds(m, &low, &high);
    vector centre = (low + high) / 2;
    double diagonal = length(high - low);
    return (view){.eye = centre + unit((vector){0.4, 0.35, 1}) * (0.7 * diagonal),
                  .target = centre,
                  .up = {0, 1, 0},
                  .light = centre + unit((vector){1, 1, 0.6}) * (2 * diagonal)};
}

view view_of(const model *m)
{
    for (size_t i = 0; i < RK_COUNT_OF(known_views); i++)
        if (strcmp(known_views[i].name, m->name) == 0)
            return known_views[i].view;
    return outside_view(m);
}
