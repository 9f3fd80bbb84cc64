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

/* What all hits on one triangle of one instance have in common. */
typedef struct rk_facet {
    rk_triangle triangle;
    double edge[2][3], normal[3]; /* in the BLAS's space */
    double scale;                 /* gives the normal unit length in the world */
    double height;                /* the offset's part for the triangle test's error (boxes.h), unscaled */
    float world_normal[3];
} rk_facet;

RK_SHARED void rk_make_facet(rk_facet *facet, const rk_place *place, const rk_triangle *triangle)
{
    double edge[2][3], normal[3], turned[3], extent = 0, height = 0;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        RK_UNROLLED_FOR (int e = 0; e < 2; e++)
            facet->edge[e][a] = edge[e][a] = (double)triangle->corner[e + 1][a] - triangle->corner[0][a];
        RK_UNROLLED_FOR (int c = 0; c < 3; c++)
            facet->triangle.corner[c][a] = triangle->corner[c][a];
        extent = RK_MAX(extent, fabs(edge[0][a]) + fabs(edge[1][a]));
    }
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        normal[a] = edge[0][(a + 1) % 3] * edge[1][(a + 2) % 3] - edge[0][(a + 2) % 3] * edge[1][(a + 1) % 3];
        facet->normal[a] = turned[a] = normal[a];
        height += fabs(normal[a]) * extent * 0x1p-18;
    }
    if (place->record) {
        const float(*inverse)[3] = place->record->inverse;
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            turned[a] = inverse[0][a] * normal[0] + inverse[1][a] * normal[1] + inverse[2][a] * normal[2];
    }
    /* A collinear triangle, hit where rounding gave it area, has no normal. */
    double length = sqrt(turned[0] * turned[0] + turned[1] * turned[1] + turned[2] * turned[2]);
    facet->height = height;
    facet->scale = length > 0 ? 1 / length : 0;
    double outwards = rk_faces_front(rk_place_flags(place), true) ? facet->scale : -facet->scale;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        facet->world_normal[a] = (float)(turned[a] * outwards) + 0.0f;
}

/* The offset also covers the rounding of a ray that enters the instance (instance.h), along the normal. */
RK_SHARED rk_surface rk_facet_surface(const rk_accel *root, const rk_place *place, const rk_facet *facet,
                                      const rk_hit *hit, bool with_offset)
{
    rk_surface surface;
    double point[3], height = facet->height;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        point[a] = facet->triangle.corner[0][a] + (hit->u * facet->edge[0][a] + hit->v * facet->edge[1][a]);
        surface.position[a] = point[a];
        surface.normal[a] = facet->world_normal[a];
    }
    if (place->record) {
        const rk_matrix *matrix = rk_instance_matrices(root) + place->instance;
        RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
            double moved =
                matrix->m[a][0] * point[0] + matrix->m[a][1] * point[1] + matrix->m[a][2] * point[2];
            surface.position[a] = moved + place->record->translation[a];
            if (with_offset)
                RK_UNROLLED_FOR (int r = 0; r < 3; r++)
                    height += fabs(facet->normal[r] * place->record->inverse[r][a] * moved) * 0x1p-21;
        }
    }
    surface.offset = with_offset ? rk_round_up(height * facet->scale) : 0;
    return surface;
}

RK_SHARED rk_surface rk_triangle_surface(const rk_accel *root, const rk_place *place,
                                         const rk_triangle *triangle, const rk_hit *hit)
{
    rk_facet facet;
    rk_make_facet(&facet, place, triangle);
    return rk_facet_surface(root, place, &facet, hit, true);
}

RK_SHARED void rk_write_surface(const rk_batch *batch, size_t at, const double origin[3],
                                const rk_surface *surface)
{
    const rk_hit_outputs *outputs = &batch->options.outputs;
    double world[3];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        world[a] = surface->position[a] + origin[a];
    if (outputs->positions && batch->float64)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            ((double *)outputs->positions)[3 * at + a] = world[a];
    else if (outputs->positions)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            ((float *)outputs->positions)[3 * at + a] = (float)world[a];
    if (outputs->normals)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            outputs->normals[3 * at + a] = surface->normal[a];
    if (!outputs->offsets)
        return;
    double offset = surface->offset, world_precision = batch->float64 ? 0x1p-51 : 0x1p-22;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        offset += fabsf(surface->normal[a]) *
                  (fabs(world[a]) * world_precision + fabs(surface->position[a]) * 0x1p-23);
    outputs->offsets[at] = rk_round_up(offset);
}

/* The primitive of the last hit that was finished, since neighbouring rays often hit the same one. */
typedef struct rk_last_primitive {
    uint32_t id;
    rk_place place; /* its instance is RK_NONE at first */
    rk_hit resolved;
    rk_facet facet; /* only if the call wants geometry */
} rk_last_primitive;

RK_SHARED void rk_write_geometry(const rk_batch *batch, const rk_accel *root, const rk_ray *ray, size_t at,
                                 const rk_hit *hit, const rk_last_primitive *last)
{
    const rk_hit_outputs *outputs = &batch->options.outputs;
    const rk_place *place = &last->place;
    rk_surface surface = {{0}, {0}, 0};
    double origin[3];
    bool missed = hit->instance == RK_NONE, is_triangle = !missed && place->blas->kind == RK_KIND_TRIANGLES;
    if (is_triangle)
        surface = rk_facet_surface(root, place, &last->facet, hit, outputs->offsets);
    else if (!missed)
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            surface.position[a] = ray->origin[a] + (double)hit->t * ray->direction[a];
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        origin[a] = missed ? 0 : root->origin[a];
    rk_write_surface(batch, at, origin, &surface);
    if (outputs->vertices)
        RK_UNROLLED_FOR (int i = 0; i < 9; i++)
            outputs->vertices[9 * at + i] = missed ? 0 : last->facet.triangle.corner[i / 3][i % 3];
    if (!outputs->front_facing)
        return;
    outputs->front_facing[at] = false;
    if (is_triangle) {
        rk_ray inside = rk_ray_in_place(place, ray);
        rk_shear shear = rk_make_shear(inside.origin, inside.direction);
        outputs->front_facing[at] =
            rk_faces_front(rk_place_flags(place), rk_test_triangle(&shear, &last->facet.triangle).front);
    }
}

/* Writes batch->hits[at] and its outputs, given the raw hit or miss of `ray` (from rk_batch_ray). */
RK_SHARED void rk_finish_hit(const rk_batch *batch, const rk_accel *root, const rk_ray *ray, size_t at,
                             rk_raw_hit hit, rk_last_primitive *last)
{
    const rk_hit_outputs *outputs = &batch->options.outputs;
    bool missed = hit.instance == RK_NONE, wants_geometry = rk_wants_geometry(outputs);
    if (!missed && (hit.instance != last->place.instance || hit.primitive != last->id)) {
        last->id = hit.primitive;
        last->place = rk_place_of(root, hit.instance);
        last->resolved = rk_resolve_hit(last->place.blas, hit);
        if (wants_geometry) {
            rk_triangle triangle = rk_triangle_of_hit(last->place.blas, &hit);
            rk_make_facet(&last->facet, &last->place, &triangle);
        }
    }
    if (wants_geometry)
        rk_write_geometry(batch, root, ray, at, &hit, last);
    hit.geometry = missed ? RK_NONE : last->resolved.geometry;
    hit.primitive = missed ? RK_NONE : last->resolved.primitive;
    batch->hits[at] = hit;
    if (outputs->instance_ids)
        outputs->instance_ids[at] = missed               ? RK_NONE
                                    : last->place.record ? rk_instance_id(last->place.record)
                                                         : 0;
}

#endif
