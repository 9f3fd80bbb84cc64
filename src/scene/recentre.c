#include "scene/recentre.h"

#include "scene/source.h"

#include <float.h>

/* Data is far off when its distance from the origin is this many times its size. Data that float32 holds
 * exactly gains only in the precision of rays, so it is left alone for longer. */
enum { FAR_IF_ROUNDED = 8, FAR_IF_EXACT = 1024, COARSEST_STEP = 64 /* in sizes */ };

rk_box64 rk_empty_box64(void)
{
    return (rk_box64){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, false};
}

static double longest_side(const rk_box64 *box)
{
    double x = box->max[0] - box->min[0], y = box->max[1] - box->min[1];
    double z = box->max[2] - box->min[2], yz = RK_MAX(y, z);
    return RK_MAX(x, yz);
}

static bool is_far(const rk_box64 *box, int axis, double ratio)
{
    return RK_MAX(box->min[axis], -box->max[axis]) > ratio * longest_side(box);
}

static double power_of_two_below(double value)
{
    return ldexp(1, ilogb(value));
}

bool rk_choose_centre(const rk_box64 *box, double centre[3])
{
    double size = longest_side(box);
    for (int a = 0; a < 3; a++) {
        centre[a] = 0;
        if (size < FLT_MIN || !is_far(box, a, box->rounds ? FAR_IF_ROUNDED : FAR_IF_EXACT))
            continue;
        /* A centre that is itself a float32 survives in an instance's transform, wherever the scene is. */
        double middle = box->min[a] / 2 + box->max[a] / 2;
        double step = power_of_two_below(size), float_step = power_of_two_below(middle) * FLT_EPSILON;
        if (float_step > step && float_step <= COARSEST_STEP * step)
            step = float_step;
        centre[a] = isfinite(middle / step) ? rint(middle / step) * step : middle;
    }
    return !rk_is_origin(centre);
}

static bool can_move(const rk_geometry *geometry)
{
    return rk_is_float64(geometry) ||
           (geometry->type == RK_GEOMETRY_TRIANGLES && !geometry->triangles.transform &&
            geometry->triangles.vertex_format == RK_VERTEX_FLOAT32_XYZ);
}

RK_INLINE void transform_point(const void *transform, double point[3])
{
    float m[3][4];
    memcpy(m, transform, sizeof m);
    double x = point[0], y = point[1], z = point[2];
    RK_UNROLLED_FOR (int r = 0; r < 3; r++)
        point[r] = m[r][0] * x + m[r][1] * y + m[r][2] * z + m[r][3];
}

RK_INLINE void read_point(const rk_triangles *triangles, const char *vertex, double point[3])
{
    RK_UNROLLED_FOR (int a = 0; a < 3; a++) {
        if (triangles->vertex_format == RK_VERTEX_FLOAT64_XYZ) {
            memcpy(&point[a], vertex + a * sizeof(double), sizeof(double));
        } else {
            float narrow;
            memcpy(&narrow, vertex + a * sizeof narrow, sizeof narrow);
            point[a] = narrow;
        }
    }
    if (triangles->transform)
        transform_point(triangles->transform, point);
}

static rk_box64 grow_by_corners(rk_box64 box, const rk_triangles *triangles, uint64_t first, uint64_t end)
{
    rk_elements corners = rk_corner_vertices(triangles);
    for (uint64_t i = first; i < end; i++) {
        uint32_t index = rk_element_index(&corners, i);
        if (index == RK_NONE)
            continue;
        double point[3];
        read_point(triangles, rk_element_at(&corners, index), point);
        rk_box64_grow(&box, point);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            box.rounds = box.rounds || islessgreater((float)point[a], point[a]);
    }
    return box;
}

/* Growing only makes a box nearer and larger, so most meshes are settled by their first few corners. */
static void grow_while_far(rk_box64 *box, const rk_triangles *triangles, double ratio)
{
    enum { STEP = 48 };
    uint64_t count = rk_corner_vertices(triangles).count;
    for (uint64_t first = 0; first < count; first += STEP) {
        if (!is_far(box, 0, ratio) && !is_far(box, 1, ratio) && !is_far(box, 2, ratio))
            return;
        *box = grow_by_corners(*box, triangles, first, RK_MIN(first + STEP, count));
    }
}

bool rk_has_float64(const rk_mesh *mesh)
{
    for (uint32_t i = 0; i < mesh->geometry_count; i++)
        if (rk_is_float64(&mesh->geometries[i]))
            return true;
    return false;
}

void rk_find_mesh_centre(const rk_mesh *mesh, double centre[3])
{
    bool movable = true, may_round = rk_has_float64(mesh);
    for (uint32_t i = 0; i < mesh->geometry_count; i++)
        movable &= can_move(&mesh->geometries[i]);
    rk_box64 box = rk_empty_box64();
    for (uint32_t i = 0; movable && i < mesh->geometry_count; i++)
        grow_while_far(&box, &mesh->geometries[i].triangles, may_round ? FAR_IF_ROUNDED : FAR_IF_EXACT);
    rk_choose_centre(&box, centre);
}

static bool is_narrowed(const rk_geometry *geometry, const double centre[3])
{
    return rk_is_float64(geometry) || !rk_is_origin(centre);
}

bool rk_needs_narrowing(const rk_mesh *mesh, const double centre[3])
{
    return rk_has_float64(mesh) || !rk_is_origin(centre);
}

/* The room that a geometry's vertices need: none if they are the last geometry's too. */
static uint64_t own_vertex_count(const rk_mesh *mesh, uint32_t i, const double centre[3])
{
    const rk_geometry *geometry = &mesh->geometries[i];
    const rk_triangles *these = &geometry->triangles;
    if (!is_narrowed(geometry, centre) || !these->vertices)
        return 0;
    if (i == 0 || !is_narrowed(geometry - 1, centre))
        return these->vertex_count;
    const rk_triangles *last = &geometry[-1].triangles;
    bool shared = these->vertices == last->vertices && these->vertex_stride == last->vertex_stride &&
                  these->vertex_count == last->vertex_count && these->vertex_format == last->vertex_format &&
                  these->transform == last->transform;
    return shared ? 0 : these->vertex_count;
}

uint64_t rk_narrowed_size(const rk_mesh *mesh, const double centre[3])
{
    uint64_t size = mesh->geometry_count * sizeof(rk_geometry);
    for (uint32_t i = 0; i < mesh->geometry_count; i++)
        size += 3 * sizeof(float) * own_vertex_count(mesh, i, centre);
    return size;
}

/* A finite number stays finite, so that the build calls it too large. */
RK_INLINE float narrow(double value, double centre)
{
    float narrowed = (float)(value - centre);
    return RK_RARELY(isinf(narrowed)) && isfinite(value) ? copysignf(FLT_MAX, narrowed) : narrowed;
}

static void narrow_vertices(const rk_triangles *triangles, const double centre[3], float (*narrowed)[3])
{
    rk_elements vertices = rk_used_vertices(triangles);
    for (uint64_t i = 0; i < vertices.count; i++) {
        uint32_t index = rk_element_index(&vertices, i);
        if (index == RK_NONE)
            continue;
        double point[3];
        read_point(triangles, rk_element_at(&vertices, index), point);
        RK_UNROLLED_FOR (int a = 0; a < 3; a++)
            narrowed[index][a] = narrow(point[a], centre[a]);
    }
}

void rk_narrow_mesh(const rk_mesh *mesh, const double centre[3], void *memory)
{
    rk_geometry *geometries = memory;
    float(*next)[3] = (float(*)[3])(geometries + mesh->geometry_count);
    for (uint32_t i = 0; i < mesh->geometry_count; i++) {
        geometries[i] = mesh->geometries[i];
        if (!is_narrowed(&geometries[i], centre))
            continue;
        rk_triangles *triangles = &geometries[i].triangles;
        next += own_vertex_count(mesh, i, centre);
        if (triangles->vertices) {
            narrow_vertices(triangles, centre, next - triangles->vertex_count);
            triangles->vertices = next - triangles->vertex_count;
        }
        triangles->transform = NULL;
        triangles->vertex_format = RK_VERTEX_FLOAT32_XYZ;
        triangles->vertex_stride = sizeof *next;
    }
}
