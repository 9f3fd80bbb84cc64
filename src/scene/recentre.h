/* Moving far-off data near to the origin, where float32 can resolve it. */
#ifndef RK_SCENE_RECENTRE_H
#define RK_SCENE_RECENTRE_H

#include "base/context.h"
#include "raykiln/scene.h"

typedef struct rk_box64 {
    double min[3], max[3];
    bool rounds; /* narrowing it where it is would change it */
} rk_box64;

rk_box64 rk_empty_box64(void);

/* Passes over a point that is not finite. */
RK_INLINE void rk_box64_grow(rk_box64 *box, const double point[3])
{
    if (RK_RARELY(!isfinite(point[0] + point[1] + point[2])))
        return;
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        box->min[a] = RK_MIN(box->min[a], point[a]);
        box->max[a] = RK_MAX(box->max[a], point[a]);
    }
}

/* A round number near the middle, on each axis along which the box is far off; elsewhere 0. Subtracting it
 * from any float32 inside is exact. Returns whether any axis is far off. */
bool rk_choose_centre(const rk_box64 *box, double centre[3]);

bool rk_has_float64(const rk_mesh *mesh);

/* Zeros unless every geometry is of float64, or of float32 triples with no transform. */
void rk_find_mesh_centre(const rk_mesh *mesh, double centre[3]);

/* Whether the builder cannot take the mesh as it is. If so, rk_narrow_mesh makes geometries for it, at the
 * start of rk_narrowed_size bytes of `memory`. */
bool rk_needs_narrowing(const rk_mesh *mesh, const double centre[3]);
uint64_t rk_narrowed_size(const rk_mesh *mesh, const double centre[3]);
void rk_narrow_mesh(const rk_mesh *mesh, const double centre[3], void *memory);

RK_INLINE bool rk_is_origin(const double point[3])
{
    return point[0] == 0 && point[1] == 0 && point[2] == 0;
}

#endif
