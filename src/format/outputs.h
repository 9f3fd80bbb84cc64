/* From a raw hit to all that the caller asked for: indices, position, normal and a safe distance. */
#ifndef RK_FORMAT_OUTPUTS_H
#define RK_FORMAT_OUTPUTS_H

#include "format/batch.h"
#include "format/triangle.h"

typedef struct rk_surface {
    double position[3]; /* relative to the root's origin */
    float normal[3];
    float offset; /* without the rounding of the position itself */
} rk_surface;

RK_SHARED bool rk_wants_geometry(const rk_hit_outputs *outputs)
{
    return outputs->positions || outputs->normals || outputs->offsets || outputs->vertices ||
           outputs->front_facing;
}

RK_SHARED rk_triangle rk_triangle_of_hit(const rk_accel *blas, const rk_raw_hit *hit)
{
    const rk_leaf *leaf = rk_leaf_at(blas, hit->geometry);
    return rk_leaf_triangle(leaf, rk_leaf_find(leaf, hit->primitive));
}

/* The offset covers the triangle test's error (boxes.h) and the rounding of a ray that enters the instance
 * (instance.h), both measured along the normal. */
RK_SHARED rk_surface rk_triangle_surface(const rk_accel *root, const rk_place *place,
                                         const rk_triangle *triangle, const rk_hit *hit)
{
    double edge[2][3], point[3], normal[3], extent = 0, height = 0;
    for (int a = 0; a < 3; a++) {
        for (int e = 0; e < 2; e++)
            edge[e][a] = (double)triangle->corner[e + 1][a] - triangle->corner[0][a];
        point[a] = triangle->corner[0][a] + (hit->u * edge[0][a] + hit->v * edge[1][a]);
        extent = RK_MAX(extent, fabs(edge[0][a]) + fabs(edge[1][a]));
    }
    for (int a = 0; a < 3; a++) {
        normal[a] = edge[0][(a + 1) % 3] * edge[1][(a + 2) % 3] - edge[0][(a + 2) % 3] * edge[1][(a + 1) % 3];
        height += fabs(normal[a]) * extent * 0x1p-18;
    }
    rk_surface surface;
    double turned[3];
    for (int a = 0; a < 3; a++) {
        surface.position[a] = point[a];
        turned[a] = normal[a];
    }
    if (place->record) {
        const rk_matrix *matrix = rk_instance_matrices(root) + place->instance;
        const float(*inverse)[3] = place->record->inverse;
        for (int a = 0; a < 3; a++) {
            double moved =
                matrix->m[a][0] * point[0] + matrix->m[a][1] * point[1] + matrix->m[a][2] * point[2];
            surface.position[a] = moved + place->record->translation[a];
            turned[a] = inverse[0][a] * normal[0] + inverse[1][a] * normal[1] + inverse[2][a] * normal[2];
            for (int r = 0; r < 3; r++)
                height += fabs(normal[r] * inverse[r][a] * moved) * 0x1p-21;
        }
    }
    /* A collinear triangle, hit where rounding gave it area, has no normal. */
    double length = sqrt(turned[0] * turned[0] + turned[1] * turned[1] + turned[2] * turned[2]);
    double scale = length > 0 ? 1 / length : 0;
    double outwards = rk_faces_front(rk_place_flags(place), true) ? scale : -scale;
    for (int a = 0; a < 3; a++)
        surface.normal[a] = (float)(turned[a] * outwards) + 0.0f;
    surface.offset = rk_round_up(height * scale);
    return surface;
}

RK_SHARED void rk_write_surface(const rk_batch *batch, size_t at, const double origin[3],
                                const rk_surface *surface)
{
    const rk_hit_outputs *outputs = &batch->options.outputs;
    double offset = surface->offset, world_precision = batch->float64 ? 0x1p-51 : 0x1p-22;
    for (int a = 0; a < 3; a++) {
        double world = surface->position[a] + origin[a];
        offset += fabsf(surface->normal[a]) *
                  (fabs(world) * world_precision + fabs(surface->position[a]) * 0x1p-23);
        if (outputs->positions && batch->float64)
            ((double *)outputs->positions)[3 * at + a] = world;
        else if (outputs->positions)
            ((float *)outputs->positions)[3 * at + a] = (float)world;
        if (outputs->normals)
            outputs->normals[3 * at + a] = surface->normal[a];
    }
    if (outputs->offsets)
        outputs->offsets[at] = rk_round_up(offset);
}

RK_SHARED void rk_write_geometry(const rk_batch *batch, const rk_accel *root, const rk_ray *ray, size_t at,
                                 const rk_raw_hit *hit)
{
    const rk_hit_outputs *outputs = &batch->options.outputs;
    rk_triangle triangle = {{{0}}};
    rk_surface surface = {{0}, {0}, 0};
    double origin[3] = {0, 0, 0};
    bool front = false;
    if (hit->instance != RK_NONE) {
        rk_place place = rk_place_of(root, hit->instance);
        bool is_triangle = place.blas->kind == RK_KIND_TRIANGLES;
        triangle = rk_triangle_of_hit(place.blas, hit);
        for (int a = 0; a < 3; a++) {
            origin[a] = root->origin[a];
            surface.position[a] = ray->origin[a] + (double)hit->t * ray->direction[a];
        }
        if (is_triangle)
            surface = rk_triangle_surface(root, &place, &triangle, hit);
        if (is_triangle && outputs->front_facing) {
            rk_ray inside = rk_ray_in_place(&place, ray);
            rk_shear shear = rk_make_shear(inside.origin, inside.direction);
            front = rk_faces_front(rk_place_flags(&place), rk_test_triangle(&shear, &triangle).front);
        }
    }
    rk_write_surface(batch, at, origin, &surface);
    for (int i = 0; i < 9 && outputs->vertices; i++)
        outputs->vertices[9 * at + i] = triangle.corner[i / 3][i % 3];
    if (outputs->front_facing)
        outputs->front_facing[at] = front;
}

/* Writes batch->hits[at] and its outputs, given the raw hit or miss of `ray` (from rk_batch_ray). */
RK_SHARED void rk_finish_hit(const rk_batch *batch, const rk_accel *root, const rk_ray *ray, size_t at,
                             rk_raw_hit hit)
{
    const rk_hit_outputs *outputs = &batch->options.outputs;
    if (rk_wants_geometry(outputs))
        rk_write_geometry(batch, root, ray, at, &hit);
    uint32_t id = RK_NONE;
    if (hit.instance != RK_NONE) {
        rk_place place = rk_place_of(root, hit.instance);
        hit = rk_resolve_hit(place.blas, hit);
        id = place.record ? rk_instance_id(place.record) : 0;
    }
    batch->hits[at] = hit;
    if (outputs->instance_ids)
        outputs->instance_ids[at] = id;
}

#endif
