/* Two answers differ by rounding alone if moving the nearer one's triangle by a few float32 steps would tie
 * it with the farther one, or take it off the ray. */
#include "agreement.h"

static double distance_of(const rk_ray *ray, const rk_hit *hit)
{
    return hit->primitive == RK_NONE ? ray->tmax : hit->t;
}

static double rounding_at(const rk_ray *ray, const triangle *t)
{
    return 0x1p-20 * (length(widen(ray->origin)) + triangle_magnitude(t));
}

static bool grazes_an_edge(const rk_ray *ray, const triangle *t)
{
    for (int k = 0; k < 3; k++) {
        vector across = cross(widen(ray->direction), t->corners[(k + 1) % 3] - t->corners[k]);
        if (fabs(dot(across, t->corners[k] - widen(ray->origin))) <= rounding_at(ray, t) * length(across))
            return true;
    }
    return false;
}

/* Whether the ray stays within rounding of the triangle's plane for a stretch of t. */
static bool stays_in_plane(const rk_ray *ray, const triangle *t, double stretch)
{
    return !(fabs(stretch * dot(widen(ray->direction), triangle_normal(t))) > rounding_at(ray, t));
}

static bool lies_on_the_ray(const model *m, const rk_ray *ray, const rk_hit *hit)
{
    triangle t = model_triangle(m, hit);
    vector from_origin = triangle_point(&t, hit) - widen(ray->origin);
    vector direction = widen(ray->direction);
    double exact_t = dot(from_origin, direction) / dot(direction, direction);
    return length(from_origin - direction * exact_t) <= rounding_at(ray, &t) &&
           stays_in_plane(ray, &t, hit->t - exact_t);
}

bool hits_agree(const model *m, const rk_ray *ray, const rk_hit *ours, const rk_hit *theirs)
{
    if (ours->primitive == RK_NONE && theirs->primitive == RK_NONE)
        return true;
    if (ours->primitive != RK_NONE && !lies_on_the_ray(m, ray, ours))
        return false;
    bool ours_is_nearer = theirs->primitive == RK_NONE || distance_of(ray, ours) < theirs->t;
    const rk_hit *nearer = ours_is_nearer ? ours : theirs;
    const rk_hit *farther = ours_is_nearer ? theirs : ours;
    triangle t = model_triangle(m, nearer);
    return stays_in_plane(ray, &t, distance_of(ray, farther) - nearer->t) ||
           stays_in_plane(ray, &t, nearer->t - ray->tmin) || grazes_an_edge(ray, &t);
}
