#include "points/shapes.h"

float terrain_height(float x, float y)
{
    return 0.3f * sinf(6 * x) * cosf(5 * y);
}

test_mesh terrain(uint32_t side)
{
    static const uint32_t steps[2][3][2] = {{{0, 0}, {1, 0}, {1, 1}}, {{0, 0}, {1, 1}, {0, 1}}};
    test_mesh mesh = blank_mesh(2 * side * side);
    for (uint32_t i = 0; i < mesh.count; i++)
        for (int c = 0; c < 3; c++) {
            float *corner = mesh.primitives[i].corner[c];
            uint32_t column = i / 2 % side + steps[i % 2][c][0], row = i / 2 / side + steps[i % 2][c][1];
            corner[0] = 2 * (float)column / (float)side - 1;
            corner[1] = 2 * (float)row / (float)side - 1;
            corner[2] = terrain_height(corner[0], corner[1]);
        }
    return mesh;
}

test_mesh plates_in_dust(random_source *random)
{
    test_mesh mesh = blank_mesh(5000);
    for (uint32_t i = 0; i < mesh.count; i += 2)
        for (int a = 0; a < 3; a++) {
            float centre = random_between(random, -0.7f, 0.7f), size = i < 160 ? 1.5f : 1e-3f;
            for (int c = 0; c < 3; c++)
                mesh.primitives[i].corner[c][a] = mesh.primitives[i + 1].corner[2 - c][a] =
                    centre + random_between(random, -size, size);
        }
    return mesh;
}

void check_has_splits(const test_mesh *built)
{
    CHECK(split_copies(built) > 100);
}

test_mesh join_meshes(test_mesh first, test_mesh second)
{
    test_mesh both = blank_mesh(first.count + second.count);
    memcpy(both.primitives, first.primitives, first.count * sizeof(test_primitive));
    memcpy(both.primitives + first.count, second.primitives, second.count * sizeof(test_primitive));
    free(first.primitives);
    free(second.primitives);
    return both;
}

void flip_triangles(random_source *random, test_mesh *mesh, float chance)
{
    for (uint32_t i = 0; i < mesh->count; i++) {
        test_primitive before = mesh->primitives[i];
        if (random_between(random, 0, 1) > chance)
            continue;
        memcpy(mesh->primitives[i].corner[1], before.corner[2], sizeof before.corner[0]);
        memcpy(mesh->primitives[i].corner[2], before.corner[1], sizeof before.corner[0]);
    }
}

void cut_hole(test_mesh *mesh, const float centre[3], float radius)
{
    for (uint32_t i = 0; i < mesh->count; i++) {
        float *first = mesh->primitives[i].corner[0];
        if (hypotf(hypotf(first[0] - centre[0], first[1] - centre[1]), first[2] - centre[2]) < radius)
            first[0] = NAN;
    }
}

rk_instance *place_mesh(test_world *world, test_mesh mesh, const float transform[3][4])
{
    CHECK(world->mesh_count < MAX_TEST_MESHES);
    if (!world->instances) {
        world->instances = calloc(MAX_TEST_MESHES, sizeof *world->instances);
        world->mesh_of = calloc(MAX_TEST_MESHES, sizeof *world->mesh_of);
    }
    CHECK(world->instances && world->mesh_of);
    rk_instance *instance = &world->instances[world->instance_count];
    instance->mask = 0xFF;
    memcpy(instance->transform, transform, sizeof instance->transform);
    world->mesh_of[world->instance_count++] = world->mesh_count;
    world->meshes[world->mesh_count++] = mesh;
    return instance;
}

double *points_around(random_source *random, const test_world *world, float reach, size_t count)
{
    double *points = junk_memory(count * 3 * sizeof *points);
    for (size_t i = 0; i < count; i++) {
        random_target(random, world, points + 3 * i);
        float away = i % 8 ? ldexpf(reach, -(int)random_below(random, 3) * (int)random_below(random, 10)) : 0;
        for (int a = 0; a < 3; a++)
            points[3 * i + a] += random_between(random, -away, away);
    }
    return points;
}
