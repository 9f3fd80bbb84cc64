#include "instancing.h"

#include <stdio.h>

#include "view.h"

enum { CROWD = 1000, PARTS = 256, CELLS = 1024 };

typedef struct {
    uint32_t place; /* along a Morton curve */
    uint32_t primitive, geometry, instance;
} member;

static triangle member_triangle(const model *m, const member *of)
{
    return model_triangle(
        m, &(rk_hit){.primitive = of->primitive, .geometry = of->geometry, .instance = of->instance});
}

static member *list_members(const model *m)
{
    member *members = NEW(member, model_triangle_count(m)), *next = members;
    for (member at = {0}; at.instance < m->mesh_count; at.instance++) {
        const rk_mesh *mesh = &m->meshes[at.instance];
        for (at.geometry = 0; at.geometry < mesh->geometry_count; at.geometry++)
            for (at.primitive = 0; at.primitive < mesh->geometries[at.geometry].triangles.index_count / 3;
                 at.primitive++)
                *next++ = at;
    }
    return members;
}

static int by_place(const void *a, const void *b)
{
    uint32_t left = ((const member *)a)->place, right = ((const member *)b)->place;
    return left != right ? (left > right) - (left < right) : memcmp(a, b, sizeof(member));
}

static void sort_members(const model *m, member *members, size_t count, vector low, double size)
{
    for (size_t i = 0; i < count; i++) {
        triangle t = member_triangle(m, &members[i]);
        vector cell = ((t.corners[0] + t.corners[1] + t.corners[2]) / 3 - low) * ((CELLS - 1) / size);
        for (int bit = 0; bit < 30; bit++)
            members[i].place |= ((uint32_t)cell[bit % 3] >> bit / 3 & 1) << bit;
    }
    qsort(members, count, sizeof *members, by_place);
}

/* The mesh's axis a is the world's axis (a + turn) % 3, and its origin is the world's `origin`. */
static rk_mesh copy_members(const model *m, const member *members, uint32_t count, vector origin, int turn)
{
    rk_geometry part = model_new_geometry(3 * count, count, RK_GEOMETRY_OPAQUE);
    for (uint32_t i = 0; i < count; i++) {
        triangle t = member_triangle(m, &members[i]);
        for (uint32_t k = 0, vertex = 3 * i; k < 3; k++, vertex++) {
            vector p = t.corners[k] - origin;
            narrow((vector){p[turn], p[(turn + 1) % 3], p[(turn + 2) % 3]},
                   (float *)part.triangles.vertices + 3 * (size_t)vertex);
            ((uint32_t *)part.triangles.indices)[vertex] = vertex;
        }
    }
    return model_mesh_of(part);
}

static void place_parts(model *parts, const model *flat, const member *members, size_t count)
{
    for (uint32_t i = 0; i < parts->mesh_count; i++) {
        size_t begin = count * i / parts->mesh_count, end = count * (i + 1) / parts->mesh_count;
        int turn = (int)(i % 3);
        vector origin = member_triangle(flat, members + begin).corners[0];
        parts->meshes[i] = copy_members(flat, members + begin, end - begin, origin, turn);
        parts->placements[i].mesh = i;
        for (int axis = 0; axis < 3; axis++) {
            parts->placements[i].transform[(axis + turn) % 3][axis] = 1;
            parts->placements[i].transform[axis][3] = origin[axis];
        }
    }
}

static void place_crowd(model *crowd, double size)
{
    uint64_t random = 5;
    for (uint32_t i = 0; i < CROWD; i++) {
        double scale = 0.5 + random_fraction(&random);
        crowd->placements[i] = placement_at_random(&random, scale, size * cbrt(CROWD));
    }
}

model instanced_version(const model *flat)
{
    char name[2 * sizeof flat->name];
    vector low, high;
    model_bounds(flat, &low, &high);
    size_t count = model_triangle_count(flat);
    member *members = list_members(flat);
    model m;
    if (view_is_inside(flat)) {
        uint32_t parts = RK_MIN(count, PARTS);
        snprintf(name, sizeof name, "%s in parts", flat->name);
        m = model_new(name, parts, parts);
        sort_members(flat, members, count, low, length(high - low));
        place_parts(&m, flat, members, count);
    } else {
        snprintf(name, sizeof name, "crowd of %s", flat->name);
        m = model_new(name, 1, CROWD);
        m.meshes[0] = copy_members(flat, members, count, (low + high) / 2, 0);
        place_crowd(&m, length(high - low));
    }
    free(members);
    return m;
}
