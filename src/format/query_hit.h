/* What an inline query tells its caller about a candidate or a committed hit. */
#ifndef RK_FORMAT_QUERY_HIT_H
#define RK_FORMAT_QUERY_HIT_H

#include "format/outputs.h"
#include "raykiln/query.h"

/* Fills in all but the type and the facing. The ray is the root's, with the committed t as its tmax. */
RK_SHARED void rk_describe_query_hit(const rk_accel *root, const rk_ray *ray, uint32_t flags,
                                     const rk_raw_hit *hit, rk_query_hit *out)
{
    rk_place place = rk_place_of(root, hit->instance);
    rk_triangle triangle = rk_triangle_of_hit(place.blas, hit);
    out->hit = rk_resolve_hit(place.blas, *hit);
    out->opaque = rk_is_opaque(flags, &place, out->hit.geometry);
    out->object_ray = rk_ray_in_place(&place, ray);
    RK_UNROLLED_FOR (int i = 0; i < 9; i++) /* nvcc 13.0 can miscompile a memcpy of such an array */
        out->vertices[i / 3][i % 3] = triangle.corner[i / 3][i % 3];
    out->instance_id = place.record ? rk_instance_id(place.record) : 0;
    out->hit_group = place.record ? rk_instance_hit_group(place.record) : 0;
    RK_UNROLLED_FOR (int i = 0; i < 12; i++)
        out->object_to_world[i / 4][i % 4] = i % 5 == 0;
    if (!place.record)
        return;
    rk_instance_transform(root, hit->instance, out->object_to_world);
    RK_UNROLLED_FOR (int a = 0; a < 3; a++)
        out->object_to_world[a][3] = (float)(out->object_to_world[a][3] + root->origin[a]);
}

#endif
