#include "import/polygon.h"

#include "import/list.h"
#include "support/check.h"

typedef struct {
    uint32_t count;
    double corners[MAX_CONCAVE_CORNERS + 1][2];
} outline;

static void add_corner(outline *shape, double x, double y)
{
    shape->corners[shape->count][0] = x;
    shape->corners[shape->count++][1] = y;
}

static double twice_area(const double a[2], const double b[2], const double c[2])
{
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

/* Lays the outline in a slanted plane that faces `axis` most, and triangulates it from corner `start`. */
static rk_status triangulate(const outline *shape, int axis, uint32_t start, uint32_t (*indices)[3])
{
    static double vertices[MAX_CONCAVE_CORNERS + 1][3];
    for (uint32_t i = 0; i < shape->count; i++) {
        vertices[i][(axis + 1) % 3] = shape->corners[i][0];
        vertices[i][(axis + 2) % 3] = shape->corners[i][1];
        vertices[i][axis] = shape->corners[i][0] / 4;
        for (uint32_t k = 0; k < 3; k++)
            indices[i][k] = (start + (k ? i + k : 0)) % shape->count;
    }
    rk_triangles fan = {.index_format = RK_INDEX_UINT32,
                        .vertex_format = RK_VERTEX_FLOAT64_XYZ,
                        .index_count = 3 * (shape->count - 2),
                        .indices = indices,
                        .vertices = vertices};
    return mend_fan(&fan, *indices);
}

/* Signed areas sum to the polygon's whatever the triangles, so they tile it if none is turned over. */
static void check_tiled(const outline *shape, int axis, uint32_t start)
{
    static uint32_t indices[MAX_CONCAVE_CORNERS + 1][3];
    const double(*corners)[2] = shape->corners;
    CHECK_OK(triangulate(shape, axis, start, indices));
    double whole = 0;
    double covered = 0;
    for (uint32_t i = 0; i + 2 < shape->count; i++) {
        whole += twice_area(corners[0], corners[i + 1], corners[i + 2]);
        covered += fabs(twice_area(corners[indices[i][0]], corners[indices[i][1]], corners[indices[i][2]]));
    }
    if (covered != fabs(whole))
        FAIL("%u corners from %u: the triangles cover %g of %g", shape->count, start, covered / 2,
             fabs(whole) / 2);
}

static void check_tiled_from_each_corner(outline *shape)
{
    for (uint32_t start = 0; start < shape->count; start++) {
        check_tiled(shape, (int)(start % 3), start);
        for (uint32_t i = 0; i < shape->count; i++)
            shape->corners[i][0] *= -1;
    }
}

/* Columns of random heights above and below an axis: many corners in line, and some repeated. */
static void make_skyline(outline *shape, uint32_t columns, random_source *random)
{
    shape->count = 0;
    for (int side = 1; side >= -1; side -= 2) {
        for (uint32_t i = 0; i < columns; i++) {
            double height = side * (1.0 + random_below(random, 4));
            add_corner(shape, side > 0 ? i : columns - i, height);
            add_corner(shape, side > 0 ? i + 1 : columns - i - 1, height);
        }
    }
}

TEST(concave_polygons_are_tiled_exactly)
{
    static outline shape;
    random_source random = {1};
    for (uint32_t i = 0; i < 200; i++) {
        make_skyline(&shape, 1 + i % 12, &random);
        check_tiled_from_each_corner(&shape);
    }
}

TEST(a_hole_joined_by_a_bridge_stays_open)
{
    static outline shape;
    static const double ring[][2] = {{0, 0}, {6, 0}, {6, 6}, {0, 6}, {0, 0},
                                     {2, 2}, {2, 4}, {4, 4}, {4, 2}, {2, 2}};
    shape.count = RK_COUNT_OF(ring);
    memcpy(shape.corners, ring, sizeof ring);
    check_tiled_from_each_corner(&shape);
}

TEST(a_spiral_is_tiled_exactly)
{
    static outline shape;
    enum { TURNS = 30 };
    static const int steps[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    shape.count = 0;
    for (int i = 0; i < 2 * TURNS; i++) {
        int turn = i < TURNS ? i : 2 * TURNS - 1 - i;
        double radius = 10 + 2 * turn + (i < TURNS ? 3 : 0);
        add_corner(&shape, radius * steps[turn % 4][0], radius * steps[turn % 4][1]);
    }
    check_tiled_from_each_corner(&shape);
}

TEST(a_concave_polygon_past_the_limit_is_refused)
{
    static outline shape;
    static uint32_t indices[MAX_CONCAVE_CORNERS + 1][3];
    make_skyline(&shape, MAX_CONCAVE_CORNERS / 4, &(random_source){1});
    add_corner(&shape, -1, 0);
    CHECK_FAILS(triangulate(&shape, 0, 0, indices), RK_LIMIT, "10001 corners");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(concave_polygons_are_tiled_exactly),
                                       cmocka_unit_test(a_hole_joined_by_a_bridge_stays_open),
                                       cmocka_unit_test(a_spiral_is_tiled_exactly),
                                       cmocka_unit_test(a_concave_polygon_past_the_limit_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
