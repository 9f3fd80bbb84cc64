/* Whether a box or sphere in the world touches a primitive, in float64. Boxes use the separating axis test of
 * Akenine-Moller, "Fast 3D triangle-box overlap testing" (2001). */
#ifndef RK_CPU_REGION_H
#define RK_CPU_REGION_H

#include "format/nearest.h"

/* Relative to the root's origin. A box has a radius of 0, and a sphere its centre as both corners. */
typedef struct {
    double low[3], high[3], radius;
    bool is_sphere;
} region;

/* Never false if the region touches the box at middle +- half. */
RK_INLINE bool region_nears_box(const region *r, const double middle[3], const double half[3])
{
    double gap[3];
    for (int a = 0; a < 3; a++) {
        double apart = RK_MAX(r->low[a] - middle[a], middle[a] - r->high[a]) - half[a];
        gap[a] = RK_MAX(apart, 0);
    }
    return rk_dot64(gap, gap) <= r->radius * r->radius * (1 + 0x1p-30);
}

RK_INLINE bool axis_separates(const double axis[3], const region *box, const rk_triangle64 *triangle)
{
    double first[3], last[3], along[3];
    for (int a = 0; a < 3; a++) {
        first[a] = axis[a] > 0 ? box->low[a] : box->high[a];
        last[a] = axis[a] > 0 ? box->high[a] : box->low[a];
        along[a] = rk_dot64(axis, triangle->corner[a]);
    }
    return RK_MAX(along[0], RK_MAX(along[1], along[2])) < rk_dot64(axis, first) ||
           RK_MIN(along[0], RK_MIN(along[1], along[2])) > rk_dot64(axis, last);
}

RK_INLINE bool box_touches_triangle(const region *box, const rk_triangle64 *triangle)
{
    const double unit[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    double edge[3][3], axis[3];
    for (int k = 0; k < 3; k++) {
        if (axis_separates(unit[k], box, triangle))
            return false;
        for (int a = 0; a < 3; a++)
            edge[k][a] = triangle->corner[(k + 1) % 3][a] - triangle->corner[k][a];
    }
    for (int pair = 0; pair < 9; pair++) {
        rk_cross64(edge[pair / 3], unit[pair % 3], axis);
        if (axis_separates(axis, box, triangle))
            return false;
    }
    rk_cross64(edge[0], edge[1], axis);
    return !axis_separates(axis, box, triangle);
}

RK_SHARED_COLD bool region_touches_triangle(const region *r, const rk_accel *root, const rk_place *place,
                                            const rk_triangle *triangle)
{
    const double zero[3] = {0, 0, 0};
    rk_triangle64 seen = rk_triangle_from_point(root, place, triangle, r->is_sphere ? r->low : zero);
    if (!r->is_sphere)
        return box_touches_triangle(r, &seen);
    return rk_rank_of(rk_foot_on_triangle(&seen).squared) <= rk_rank_of(r->radius * r->radius);
}

RK_INLINE bool solid_holds_point(const rk_place *place, const float low[3], const float high[3],
                                 const double point[3])
{
    for (int a = 0; a < 3; a++) {
        double inside = place->record ? 0 : point[a];
        for (int k = 0; place->record && k < 3; k++)
            inside += place->record->inverse[a][k] * (point[k] - place->record->translation[k]);
        if (inside < low[a] || inside > high[a])
            return false;
    }
    return true;
}

/* A region that touches a procedural box either lies wholly in it or touches one of its 12 triangles. */
RK_INLINE bool region_touches_solid(const region *r, const rk_accel *root, const rk_place *place,
                                    const float low[3], const float high[3])
{
    for (int face = 0; face < 12; face++) {
        int normal = face % 3, turn = (normal + 1 + face / 6) % 3;
        rk_triangle half;
        for (int c = 0; c < 3; c++)
            for (int a = 0; a < 3; a++) {
                bool is_high = a == normal ? face / 3 % 2 : c == 2 || (c == 1 && a == turn);
                half.corner[c][a] = is_high ? high[a] : low[a];
            }
        if (region_touches_triangle(r, root, place, &half))
            return true;
    }
    return solid_holds_point(place, low, high, r->low);
}

#endif
