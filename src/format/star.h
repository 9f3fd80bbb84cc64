/* A star is six rays that leave a point along three lines. They count their crossings, which the triangle
 * test gives once each even on an edge or vertex. */
#ifndef RK_FORMAT_STAR_H
#define RK_FORMAT_STAR_H

#include "format/point_view.h"

/* Ray k runs along line k, and ray k + 3 against it. Sets of rays and of lines are bits. */
enum { RK_STAR_RAYS = 6, RK_ALL_STAR_RAYS = 0x3F, RK_ALL_STAR_LINES = 7 };

/* A processor overlaps the work of several stars. No tally depends on how many. */
#ifndef RK_STARS_AT_ONCE
#define RK_STARS_AT_ONCE 16
#endif

/* In a BLAS's space. */
typedef struct rk_star {
    const rk_accel *blas;
    float origin[3], direction[3][3];
    uint32_t lines;         /* the others meet nothing */
    uint32_t unwanted_rays; /* what is tallied for these, and the nearest on their lines, may be wrong */
    bool along_axes; /* the directions are the identity. Stars that are counted with it share that, and its
                        BLAS */
} rk_star;

typedef struct rk_tally {
    int32_t winding[RK_STAR_RAYS]; /* crossings of back faces, less those of front faces */
    uint32_t nearest[3];           /* on each line: the greatest rk_nearness, or 0 if it meets nothing */
} rk_tally;

/* What a back end provides. It adds to each star's tally. */
typedef void (*rk_count_crossings)(const rk_star *stars, uint32_t count, rk_tally *tallies);

RK_SHARED uint32_t rk_rays_on(uint32_t lines)
{
    return lines | lines << 3;
}

RK_SHARED uint32_t rk_lines_of(uint32_t rays)
{
    return (rays | rays >> 3) & RK_ALL_STAR_LINES;
}

RK_SHARED rk_ray rk_star_ray(const rk_star *star, uint32_t k)
{
    rk_ray ray = {{0}, 0, {0}, INFINITY};
    for (int a = 0; a < 3; a++) {
        ray.origin[a] = star->origin[a];
        ray.direction[a] = k < 3 ? star->direction[k][a] : -star->direction[k - 3][a];
    }
    return ray;
}

/* Odd for a front face. The sign of t does not count. */
RK_SHARED uint32_t rk_nearness(float t, bool front)
{
    return ~(rk_float_bits(t) << 1 | !front);
}

RK_SHARED void rk_tally_crossing(rk_tally *tally, uint32_t ray, float t, bool front)
{
    tally->winding[ray] += front ? -1 : 1;
    tally->nearest[ray % 3] = RK_MAX(tally->nearest[ray % 3], rk_nearness(t, front));
}

RK_SHARED rk_tally rk_empty_tally(void)
{
    rk_tally tally = {{0}, {0}};
    return tally;
}

RK_SHARED void rk_add_tally(rk_tally *sum, const rk_tally *tally)
{
    RK_UNROLLED_FOR (int k = 0; k < 3; k++) {
        sum->winding[k] += tally->winding[k];
        sum->winding[k + 3] += tally->winding[k + 3];
        sum->nearest[k] = RK_MAX(sum->nearest[k], tally->nearest[k]);
    }
}

/* A point, and the scene that its stars go through. */
typedef struct rk_star_source {
    const rk_accel *root;
    const rk_accel *tree; /* from rk_tree_to_search */
    float point[3];
    uint32_t mask;
    uint32_t rays; /* those that may meet anything */
} rk_star_source;

/* The lines through a point that meet a box. That is none, one, or all three if the point is in the box. */
RK_SHARED uint32_t rk_lines_meeting(const rk_box *box, const float point[3])
{
    uint32_t around[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        around[a] = (uint32_t)(point[a] >= box->min[a]) & (uint32_t)(point[a] <= box->max[a]);
    return (around[1] & around[2]) | (around[2] & around[0]) << 1 | (around[0] & around[1]) << 2;
}

RK_SHARED bool rk_is_flat(const rk_star_source *source)
{
    return source->tree->kind != RK_KIND_INSTANCES;
}

RK_SHARED rk_star_source rk_make_star_source(const rk_accel *root, const float point[3], uint32_t mask)
{
    rk_star_source source = {root, rk_tree_to_search(root, mask), {point[0], point[1], point[2]}, mask, 0};
    if (source.tree)
        source.rays = rk_is_flat(&source) ? rk_rays_on(rk_lines_meeting(&source.tree->bounds, point))
                                          : (uint32_t)RK_ALL_STAR_RAYS;
    return source;
}

RK_SHARED void rk_aim_flat_star(rk_star *star, const rk_star_source *source, uint32_t lines)
{
    star->blas = source->tree;
    star->lines = lines;
    star->unwanted_rays = 0;
    star->along_axes = true;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        star->origin[a] = source->point[a];
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            star->direction[k][a] = (float)(a == k);
    }
}

/* Along the world's axes. */
RK_SHARED void rk_aim_star(rk_star *star, const rk_star_source *source, const rk_place *place, uint32_t lines)
{
    if (rk_is_flat(source)) {
        rk_aim_flat_star(star, source, lines);
        return;
    }
    star->blas = place->blas;
    star->lines = lines;
    star->unwanted_rays = 0;
    star->along_axes = false;
    rk_ray ray = {{source->point[0], source->point[1], source->point[2]}, 0, {0}, 0};
    ray = rk_ray_into_instance(place->record, &ray);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        star->origin[a] = ray.origin[a];
        RK_UNROLLED_FOR (int k = 0; k < 3; k++)
            star->direction[k][a] = place->record->inverse[a][k];
    }
}

/* From the BLAS's idea of a front face to the instance's. */
RK_SHARED void rk_orient_tally(rk_tally *tally, const rk_place *place)
{
    if (!rk_faces_front(rk_place_flags(place), true))
        for (int k = 0; k < 3; k++) {
            tally->winding[k] = -tally->winding[k];
            tally->winding[k + 3] = -tally->winding[k + 3];
            tally->nearest[k] ^= tally->nearest[k] != 0;
        }
}

RK_SHARED rk_tally rk_tally_star(const rk_star *star, const rk_place *place, rk_count_crossings count)
{
    rk_tally tally = rk_empty_tally();
    count(star, 1, &tally);
    rk_orient_tally(&tally, place);
    return tally;
}

#endif
