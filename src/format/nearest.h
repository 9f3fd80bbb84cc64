/* The distance from a point to a triangle, which defines every closest point. It is computed in float64 and
 * in the world, so any transform is right. Searches use float32 only to rule triangles out (point_view.h). */
#ifndef RK_FORMAT_NEAREST_H
#define RK_FORMAT_NEAREST_H

#include "format/leaf.h"
#include "format/rules.h"

/* A triangle in the world, less the point that is asked about. */
typedef struct rk_triangle64 {
    double corner[3][3];
} rk_triangle64;

/* The point of a triangle that is nearest to 0, and its squared distance. */
typedef struct rk_foot {
    double squared, u, v;
} rk_foot;

/* The best triangle so far. */
typedef struct rk_raw_nearest {
    uint64_t rank;
    uint32_t instance; /* RK_NONE if there is none */
    uint32_t id, leaf_ref, triangle;
    rk_foot foot;
} rk_raw_nearest;

RK_SHARED double rk_dot64(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

RK_SHARED void rk_cross64(const double a[3], const double b[3], double out[3])
{
    RK_UNROLLED_FOR (int k = 0; k < 3; k++)
        out[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

/* Finds an instance's place. False if the mask hides it or it has no triangles. */
RK_SHARED bool rk_place_to_search(const rk_accel *tlas, const rk_instance_record *record, uint32_t mask,
                                  rk_place *place)
{
    if (!(record->visible & mask))
        return false;
    *place = rk_place_of(tlas, (uint32_t)(record - rk_instance_records(tlas)));
    return place->blas->kind == RK_KIND_TRIANGLES;
}

/* Where a vertex of the place's BLAS is, seen from `point`. */
RK_SHARED void rk_vertex_from_point(const rk_accel *root, const rk_place *place, const float vertex[3],
                                    const double point[3], double out[3])
{
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        if (!place->record) {
            out[a] = vertex[a] - point[a];
            continue;
        }
        const float *row = rk_instance_matrices(root)[place->instance].m[a];
        double turned = (double)row[0] * vertex[0] + (double)row[1] * vertex[1] + (double)row[2] * vertex[2];
        out[a] = turned + (place->record->translation[a] - point[a]);
    }
}

RK_SHARED rk_triangle64 rk_triangle_from_point(const rk_accel *root, const rk_place *place,
                                               const rk_triangle *triangle, const double point[3])
{
    rk_triangle64 out;
    RK_UNROLLED_FOR (int c = 0; c < 3; c++)
        rk_vertex_from_point(root, place, triangle->corner[c], point, out.corner[c]);
    return out;
}

/* Swapping the ends changes no bit of the distance, so triangles tie on an edge or vertex that they share.
 * `edge` is end - start, and `moment` is (start + end) x edge. The foot's u runs from start to end. */
RK_SHARED rk_foot rk_foot_on_edge(const double start[3], const double end[3], const double edge[3],
                                  const double moment[3])
{
    double past_start = -rk_dot64(start, edge), before_end = rk_dot64(end, edge);
    rk_foot foot = {0, 0, 0};
    if (past_start <= 0 || before_end <= 0) {
        foot.squared = past_start <= 0 ? rk_dot64(start, start) : rk_dot64(end, end);
        foot.u = past_start > 0;
        return foot;
    }
    foot.squared = rk_dot64(moment, moment) / (4 * rk_dot64(edge, edge));
    foot.u = past_start / (past_start + before_end);
    return foot;
}

RK_SHARED rk_foot rk_foot_on_triangle(const rk_triangle64 *triangle)
{
    /* Edge c lies opposite corner c. */
    double edge[3][3], moment[3][3], normal[3], weight[3];
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        const double *start = triangle->corner[(c + 1) % 3], *end = triangle->corner[(c + 2) % 3];
        double middle[3];
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            edge[c][a] = end[a] - start[a];
            middle[a] = end[a] + start[a];
        }
        rk_cross64(middle, edge[c], moment[c]);
    }
    rk_cross64(edge[1], edge[2], normal);
    RK_UNROLLED_FOR (int c = 0; c < 3; c++)
        weight[c] = rk_dot64(moment[c], normal);

    /* The edges of a thinner triangle say more about it than its normal does. */
    double area = rk_dot64(normal, normal), sides = rk_dot64(edge[1], edge[1]) + rk_dot64(edge[2], edge[2]);
    if ((weight[0] > 0) & (weight[1] > 0) & (weight[2] > 0) & (area > sides * sides * 0x1p-54)) {
        double height = rk_dot64(normal, triangle->corner[0]), sum = weight[0] + weight[1] + weight[2];
        rk_foot foot = {height * height / area, weight[1] / sum, weight[2] / sum};
        return foot;
    }
    rk_foot best = {INFINITY, 0, 0};
    RK_UNROLLED_FOR (int c = 0; c < 3; c++) {
        rk_foot on =
            rk_foot_on_edge(triangle->corner[(c + 1) % 3], triangle->corner[(c + 2) % 3], edge[c], moment[c]);
        rk_foot foot = {on.squared,
                        c == 0   ? 1 - on.u
                        : c == 1 ? 0
                                 : on.u,
                        c == 0   ? on.u
                        : c == 1 ? 1 - on.u
                                 : 0};
        best = foot.squared < best.squared ? foot : best;
    }
    return best;
}

/* Squared distances compare after rounding to 41 bits, so that triangles which overlap in one plane tie. */
RK_SHARED uint64_t rk_rank_of(double squared)
{
    uint64_t bits;
    memcpy(&bits, &squared, sizeof bits);
    return (bits + (1u << 11)) >> 12;
}

RK_SHARED rk_raw_nearest rk_nothing_within(double radius)
{
    rk_raw_nearest nothing = {rk_rank_of(radius * radius), RK_NONE, RK_NONE, 0, 0, {INFINITY, 0, 0}};
    return nothing;
}

/* Keeps one of a leaf's triangles if it beats the best so far, and says whether it did. */
RK_SHARED bool rk_offer_triangle(rk_raw_nearest *best, const rk_accel *root, const rk_place *place,
                                 uint32_t leaf_ref, uint32_t triangle, const double point[3])
{
    const rk_leaf *leaf = rk_leaf_at(place->blas, leaf_ref);
    rk_triangle stored = rk_leaf_triangle(leaf, triangle);
    rk_triangle64 seen = rk_triangle_from_point(root, place, &stored, point);
    rk_foot foot = rk_foot_on_triangle(&seen);
    rk_raw_nearest offer = {
        rk_rank_of(foot.squared), place->instance, rk_leaf_id(leaf, triangle), leaf_ref, triangle, foot};
    bool lower = offer.instance != best->instance ? offer.instance < best->instance : offer.id < best->id;
    bool wins = offer.rank != best->rank ? offer.rank < best->rank : lower;
    if (wins)
        *best = offer;
    return wins;
}

#endif
