/* Each shape is one or many pieces, and each piece a grid of quads. y is up. */
#include "shapes.h"

typedef struct {
    uint64_t random; /* the same for each vertex of a piece */
    uint32_t index, count;
} piece;

/* A smooth, closed surface, as a scan is. */
static vector knot_point(__attribute__((unused)) piece p, double u, double v)
{
    double along = 2 * M_PI * u, around = 2 * M_PI * v;
    vector out = {cos(2 * along), sin(2 * along), 0}, up = {0, 0, 1};
    double radius = 0.55 + 0.04 * sin(40 * along) * sin(7 * around);
    return out * (2 + cos(3 * along) + radius * cos(around)) + up * (sin(3 * along) + radius * sin(around));
}

static vector terrain_point(__attribute__((unused)) piece p, double u, double v)
{
    double height = 0, frequency = 5;
    for (int octave = 0; octave < 7; octave++) {
        height += 0.4 / frequency * sin(frequency * (u + 0.3 * v) + octave) * sin(frequency * v + 2 * octave);
        frequency *= 2.1;
    }
    return (vector){u, height, v};
}

/* Towers whose walls follow the axes, on a ground of a few huge triangles. */
static vector city_point(piece p, double u, double v)
{
    static const double corners[5][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}, {-1, -1}};
    const double *corner = corners[lround(4 * u)];
    vector outward = {corner[0], 0, corner[1]};
    double blocks = sqrt(p.count);
    if (p.index == 0)
        return outward * (0.6 * blocks * v);
    vector foot = {random_fraction(&p.random) - 0.5, 0, random_fraction(&p.random) - 0.5};
    vector size = {0.1 + 0.3 * random_fraction(&p.random), 0, 0.1 + 0.3 * random_fraction(&p.random)};
    double height = 0.5 + 8 * pow(random_fraction(&p.random), 6);
    return foot * blocks + outward * size * (v < 1 ? 1 : 0.01) + (vector){0, v > 0 ? height + v / 4 : 0, 0};
}

static vector place_in_cube(piece *p)
{
    vector place = {0};
    for (int axis = 0; axis < 3; axis++)
        place[axis] = random_fraction(&p->random);
    return place;
}

/* Bent tubes of long, thin triangles in all directions. */
static vector wire_point(piece p, double u, double v)
{
    vector start = place_in_cube(&p), along = random_direction(&p.random);
    vector side = unit(cross(along, random_direction(&p.random)));
    vector around = side * cos(2 * M_PI * u) + cross(along, side) * sin(2 * M_PI * u);
    return start + (along * v + side * (0.3 * v * v) + around * 0.02) * (2 / cbrt(p.count));
}

/* Loose quads that fill a volume. */
static vector leaf_point(piece p, double u, double v)
{
    vector corner = place_in_cube(&p), along = random_direction(&p.random);
    vector side = unit(cross(along, random_direction(&p.random)));
    return corner + (along * u + side * (0.6 * v)) * (0.8 / cbrt(p.count));
}

static const struct shape {
    const char *prefix;
    vector (*point)(piece p, double u, double v);
    uint32_t columns, rows;
    bool one_piece; /* whose grid grows in that proportion */
} shapes[] = {
    {"knot:", knot_point, 10, 1, true},   {"terrain:", terrain_point, 1, 1, true},
    {"city:", city_point, 4, 2, false},   {"wires:", wire_point, 4, 8, false},
    {"leaves:", leaf_point, 1, 1, false},
};

static double parse_triangle_count(const char *text)
{
    char *unit;
    double count = strtod(text, &unit);
    count *= strcmp(unit, "M") == 0 ? 1e6 : strcmp(unit, "k") == 0 ? 1e3 : *unit ? 0 : 1;
    if (!(count >= 100 && count <= 250e6))
        die("`%s` is not a count of triangles from 100 to 250M", text);
    return count;
}

static rk_geometry make_geometry(const struct shape *shape, double triangles)
{
    double multiple = triangles / (2 * shape->columns * shape->rows);
    double growth = shape->one_piece ? sqrt(multiple) : 1;
    uint32_t columns = lround(shape->columns * growth), rows = lround(shape->rows * growth);
    piece p = {.count = shape->one_piece ? 1 : lround(multiple)};
    rk_geometry geometry = model_new_geometry(p.count * (columns + 1) * (rows + 1),
                                              p.count * 2 * columns * rows, RK_GEOMETRY_OPAQUE);
    float *vertices = (float *)geometry.triangles.vertices;
    uint32_t *indices = (uint32_t *)geometry.triangles.indices;
    uint64_t random = 4;
    for (uint32_t at = 0; p.index < p.count; p.index++) {
        p.random = (uint64_t)(0x1p53 * random_fraction(&random));
        for (uint32_t y = 0; y <= rows; y++)
            for (uint32_t x = 0; x <= columns; x++, at++) {
                narrow(shape->point(p, (double)x / columns, (double)y / rows), vertices + 3 * (size_t)at);
                if (x < columns && y < rows)
                    indices = model_add_quad(indices, at, columns + 1);
            }
    }
    return geometry;
}

bool shape_make(const char *name, model *out)
{
    for (const struct shape *shape = shapes; shape < shapes + RK_COUNT_OF(shapes); shape++) {
        if (strncmp(name, shape->prefix, strlen(shape->prefix)) != 0)
            continue;
        *out = model_new(name, 1, 1);
        out->meshes[0] =
            model_mesh_of(make_geometry(shape, parse_triangle_count(name + strlen(shape->prefix))));
        for (int axis = 0; axis < 3; axis++)
            out->placements[0].transform[axis][axis] = 1;
        return true;
    }
    return false;
}
