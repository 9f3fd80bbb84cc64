#include "points/reference.h"

#include "format/layout.h"

typedef struct {
    long double x, y, z;
} triple;

static triple between(const long double from[3], const long double to[3])
{
    return (triple){to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

static long double dot(triple a, triple b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static triple cross(triple a, triple b)
{
    return (triple){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static long double squared_miss(triple target, triple first, long double s, triple second, long double t)
{
    triple miss = {target.x - s * first.x - t * second.x, target.y - s * first.y - t * second.y,
                   target.z - s * first.z - t * second.z};
    return dot(miss, miss);
}

/* The least of the distances to four points of the triangle: one on each edge, and the projection. */
long double reference_distance(const world_triangle *triangle, const double point[3])
{
    const long double(*corner)[3] = triangle->corner, p[3] = {point[0], point[1], point[2]};
    long double least = INFINITY;
    for (int c = 0; c < 3; c++) {
        triple edge = between(corner[c], corner[(c + 1) % 3]), target = between(corner[c], p);
        long double along = dot(edge, target), length = dot(edge, edge);
        long double squared = squared_miss(target, edge,
                                           along <= 0        ? 0
                                           : along >= length ? 1
                                                             : along / length,
                                           edge, 0);
        least = RK_MIN(least, squared);
    }
    triple first = between(corner[0], corner[1]), second = between(corner[0], corner[2]);
    triple target = between(corner[0], p), normal = cross(first, second);
    long double area = dot(normal, normal);
    long double s = dot(cross(target, second), normal), t = dot(cross(first, target), normal);
    if (area > 0 && s >= 0 && t >= 0 && s + t <= area)
        least = fminl(least, squared_miss(target, first, s / area, second, t / area));
    return sqrtl(least);
}

static world_triangle placed(const test_world *world, uint32_t instance, uint32_t geometry, uint32_t index)
{
    const test_mesh *mesh = &world->meshes[world->mesh_of[instance]];
    world_triangle out = {.ids = {index - mesh->first[geometry], geometry, instance}};
    for (int c = 0; c < 3; c++)
        for (int a = 0; a < 3; a++) {
            const float *row = world->instances[instance].transform[a];
            out.corner[c][a] = row[3];
            for (int k = 0; k < 3; k++)
                out.corner[c][a] += (long double)row[k] * mesh->primitives[index].corner[c][k];
        }
    return out;
}

world_triangle *visible_triangles(const test_world *world, uint32_t mask, size_t *count)
{
    size_t room = 1;
    for (uint32_t i = 0; i < world->instance_count; i++)
        room += world->mesh_of[i] == RK_NONE ? 0 : world->meshes[world->mesh_of[i]].count;
    world_triangle *all = junk_memory(room * sizeof *all);
    *count = 0;
    for (uint32_t i = 0; i < world->instance_count; i++) {
        /* Which transforms are too nearly singular is the format's business. */
        if (!(rk_instance_records(world->tlas)[i].visible & mask) ||
            world->meshes[world->mesh_of[i]].is_boxes)
            continue;
        const test_mesh *mesh = &world->meshes[world->mesh_of[i]];
        for (uint32_t g = 0; g < mesh->geometry_count; g++)
            for (uint32_t t = mesh->first[g]; t < mesh->first[g + 1]; t++) {
                all[*count] = placed(world, i, g, t);
                *count +=
                    !isnan(all[*count].corner[0][0] + all[*count].corner[1][0] + all[*count].corner[2][0]);
            }
    }
    return all;
}
