/* How a search bounds distances in the world from inside one tree, in float32. No result depends on these
 * bounds as long as they hold, so each back end may round them its own way.
 *
 * All distances are multiplied by a power of two, the zoom, that brings the scene and the point to about
 * 2^16. Fourth powers then neither overflow nor, at any size that matters, underflow.
 *
 * A gap along axis i of an instance is a gap of gap / |row i of the inverse| in the world. The squares of the
 * three add up to the squared distance if the rows are orthogonal, as under any scale followed by a rotation.
 * Otherwise their sum is too large by at most the rows' largest eigenvalue, which Gershgorin's circles bound.
 */
#ifndef RK_FORMAT_POINT_VIEW_H
#define RK_FORMAT_POINT_VIEW_H

#include "format/batch.h"
#include "format/nearest.h"

#define RK_LEAST_SLACK 0x1p-24f
#define RK_MOST_SLACK 0x1p20f

typedef struct rk_point_view {
    float centre[3];    /* the point in the tree's space, rounded */
    float slack;        /* how far that moved it, zoomed */
    float weight[3];    /* turns a gap on each axis into a zoomed distance */
    float matrix[3][3]; /* to the world, zoomed */
    bool sheared;       /* the weights give a loose bound: also use rk_sheared_box_is_beyond */
} rk_point_view;

RK_SHARED float rk_zoom_for(const rk_accel *root, const double point[3])
{
    float narrow[3] = {(float)point[0], (float)point[1], (float)point[2]};
    float size = RK_MAX(rk_largest_magnitude(narrow), RK_MAX(root->reach, RK_LEAST_PAD));
    return rk_bits_float((2 * 127 + 16 - (rk_float_bits(size) >> 23)) << 23);
}

RK_SHARED float rk_zoomed_limit(double distance, float zoom)
{
    return (float)RK_MIN(distance * zoom * (1 + 0x1p-20), FLT_MAX);
}

/* The root, or the BLAS that stands in for it, or NULL if there is no triangle to find. */
RK_SHARED const rk_accel *rk_tree_to_search(const rk_accel *root, uint32_t mask)
{
    const rk_accel *lone = rk_lone_identity_blas(root), *tree = lone ? lone : root;
    bool hidden = lone && !(rk_instance_records(root)->visible & mask);
    return hidden || tree->kind == RK_KIND_BOXES ? NULL : tree;
}

/* For the tree that rk_tree_to_search gives. */
RK_SHARED void rk_set_plain_view(rk_point_view *view, const double point[3], float zoom)
{
    double moved = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        view->centre[a] = (float)point[a];
        view->weight[a] = zoom;
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            view->matrix[a][k] = a == k ? zoom : 0;
        moved += fabs(view->centre[a] - point[a]);
    }
    view->slack = (float)(moved * zoom) + RK_LEAST_SLACK;
    view->sheared = false;
}

RK_SHARED void rk_weigh_axes(rk_point_view *view, const float inverse[3][3], float zoom)
{
    double row[3][3], per_length[3], cosine[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            row[a][k] = inverse[a][k];
        per_length[a] = 1 / sqrt(rk_dot64(row[a], row[a]));
    }
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        cosine[a] = fabs(rk_dot64(row[a], row[(a + 1) % 3])) * per_length[a] * per_length[(a + 1) % 3];
    double lean = cosine[0] + cosine[1] + cosine[2] - RK_MIN(cosine[0], RK_MIN(cosine[1], cosine[2]));
    double scale = zoom / sqrt(1 + lean);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        view->weight[a] = (float)(per_length[a] * scale);
    view->sheared = lean > 0x1p-10;
}

RK_SHARED void rk_set_instance_view(rk_point_view *view, const rk_accel *root, const rk_place *place,
                                    const double point[3], float zoom)
{
    const rk_instance_record *record = place->record;
    double relative[3], moved[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        relative[a] = point[a] - record->translation[a];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        double row[3] = {record->inverse[a][0], record->inverse[a][1], record->inverse[a][2]};
        view->centre[a] = (float)rk_dot64(row, relative);
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            view->matrix[a][k] = rk_instance_matrices(root)[place->instance].m[a][k] * zoom;
    }
    rk_weigh_axes(view, record->inverse, zoom);
    rk_vertex_from_point(root, place, view->centre, point, moved);
    double rounding = (fabs(relative[0]) + fabs(relative[1]) + fabs(relative[2])) * 0x1p-30;
    view->slack =
        (float)((fabs(moved[0]) + fabs(moved[1]) + fabs(moved[2]) + rounding) * zoom) + RK_LEAST_SLACK;
    if (RK_RARELY(!(view->slack <= RK_MOST_SLACK))) {
        /* float32 cannot place the point in this instance, so nothing is ruled out. */
        memset(view, 0, sizeof *view);
        view->slack = INFINITY;
    }
}

/* A box may hold something within `limit` unless its weighted gaps, squared and summed, pass this. */
RK_SHARED float rk_squared_bound(const rk_point_view *view, float limit)
{
    float bound = (limit + view->slack) * (1 + 0x1p-19f);
    return bound * bound;
}

/* Whether a plane that touches a slot's box, and faces the point, lies past a bound from rk_squared_bound. */
RK_SHARED_COLD bool rk_sheared_box_is_beyond(const rk_point_view *view, const rk_box_grid *grid,
                                             uint32_t slot, float bound)
{
    double middle[3], half[3], towards[3], reach = 0;
    for (int a = 0; a < 3; a++) {
        double cell = rk_cell_size(grid->cells, a);
        half[a] = (grid->q[a][1][slot] - grid->q[a][0][slot]) * cell / 2;
        middle[a] = ((double)grid->origin[a] - view->centre[a]) + grid->q[a][0][slot] * cell + half[a];
    }
    for (int a = 0; a < 3; a++) {
        const float *row = view->matrix[a];
        towards[a] = row[0] * middle[0] + row[1] * middle[1] + row[2] * middle[2];
    }
    for (int a = 0; a < 3; a++) {
        double column[3] = {view->matrix[0][a], view->matrix[1][a], view->matrix[2][a]};
        reach += fabs(rk_dot64(towards, column)) * half[a];
    }
    double squared = rk_dot64(towards, towards);
    return squared > reach && (squared - reach) * (squared - reach) > bound * squared;
}

#endif
