/* A fan tiles its polygon exactly when none of its triangles faces backwards. Otherwise we cut off ears in
 * the polygon's plane (Meisters, "Polygons Have Ears", 1975). A cut changes only whether its two neighbours
 * are ears, so the time is quadratic. */
#include "import/polygon.h"

#include "import/list.h"

typedef struct corner {
    double x, y;
    struct corner *previous, *next;
    uint32_t vertex;
    bool is_ear;
} corner;

RK_INLINE void area_vector(const rk_triangles *fan, uint32_t triangle, double area[3])
{
    double a[3];
    double b[3];
    double c[3];
    import_corner(fan, triangle, 0, a);
    import_corner(fan, triangle, 1, b);
    import_corner(fan, triangle, 2, c);
    area[0] = (b[1] - a[1]) * (c[2] - a[2]) - (b[2] - a[2]) * (c[1] - a[1]);
    area[1] = (b[2] - a[2]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[2] - a[2]);
    area[2] = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static bool folds_back(const rk_triangles *fan, double normal[3])
{
    uint32_t count = import_triangle_count(fan);
    double area[3];
    for (uint32_t i = 0; i < count; i++) {
        area_vector(fan, i, area);
        for (int axis = 0; axis < 3; axis++)
            normal[axis] += area[axis];
    }
    for (uint32_t i = 0; i < count; i++) {
        area_vector(fan, i, area);
        if (dot(area, normal) < 0)
            return true;
    }
    return false;
}

/* Links the corners in a ring that runs anticlockwise in the plane that faces `normal` most. */
static void flatten(const rk_triangles *fan, const double normal[3], corner *ring, uint32_t count)
{
    int axis = fabs(normal[1]) > fabs(normal[0]);
    axis = fabs(normal[2]) > fabs(normal[axis]) ? 2 : axis;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t triangle = i < 2 ? 0 : i - 2;
        uint32_t place = RK_MIN(i, 2);
        double position[3];
        import_corner(fan, triangle, place, position);
        ring[i] = (corner){.x = position[(axis + 1) % 3] * copysign(1, normal[axis]),
                           .y = position[(axis + 2) % 3],
                           .previous = &ring[(i + count - 1) % count],
                           .next = &ring[(i + 1) % count],
                           .vertex = ((const uint32_t *)fan->indices)[3 * triangle + place]};
    }
}

/* Positive for a turn to the left. */
static double turn(const corner *a, const corner *b, const corner *c)
{
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static bool coincide(const corner *a, const corner *b)
{
    return a->x == b->x && a->y == b->y;
}

/* Corners that repeat the ear's own do not block it: a polygon with a hole runs twice along a bridge. */
static bool is_ear(const corner *b)
{
    const corner *a = b->previous;
    const corner *c = b->next;
    if (coincide(a, b) || coincide(b, c) || coincide(a, c))
        return true;
    if (turn(a, b, c) <= 0)
        return false;
    for (const corner *p = c->next; p != a; p = p->next) {
        bool inside = turn(c, a, p) >= 0 && turn(a, b, p) >= 0 && turn(b, c, p) >= 0;
        if (inside && !coincide(p, a) && !coincide(p, b) && !coincide(p, c))
            return false;
    }
    return true;
}

/* A polygon that crosses itself may have no ear. Any corner then serves. */
static corner *next_ear(corner *start)
{
    corner *found = start;
    while (!found->is_ear && found->next != start)
        found = found->next;
    return found;
}

static void cut_ears(corner *ring, uint32_t count, uint32_t *indices)
{
    for (uint32_t i = 0; i < count; i++)
        ring[i].is_ear = is_ear(&ring[i]);
    corner *at = ring;
    for (uint32_t left = count; left >= 3; left--) {
        corner *ear = next_ear(at);
        *indices++ = ear->previous->vertex;
        *indices++ = ear->vertex;
        *indices++ = ear->next->vertex;
        ear->previous->next = ear->next;
        ear->next->previous = ear->previous;
        ear->previous->is_ear = is_ear(ear->previous);
        ear->next->is_ear = is_ear(ear->next);
        at = ear->next->next;
    }
}

rk_status mend_fan(const rk_triangles *fan, uint32_t *indices)
{
    double normal[3] = {0};
    if (!folds_back(fan, normal))
        return RK_OK;
    uint32_t count = import_triangle_count(fan) + 2;
    if (count > MAX_CONCAVE_CORNERS)
        return RK_FAIL(RK_LIMIT, "a concave polygon has %u corners; the limit is %d", count,
                       MAX_CONCAVE_CORNERS);
    list ring = {0};
    RK_TRY(list_reserve(&ring, count * sizeof(corner)));
    flatten(fan, normal, ring.data, count);
    cut_ears(ring.data, count, indices);
    list_free(&ring);
    return RK_OK;
}
