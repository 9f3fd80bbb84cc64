#include "support/world.h"

#include "lifecycle/tools.h"

#include <math.h>
#include <string.h>

rk_accel *build_structure(rk_context *ctx, const rk_build_inputs *inputs)
{
    rk_prebuild_info sizes;
    CHECK_OK(rk_get_prebuild_info(ctx, inputs, &sizes));
    rk_build_desc desc = {.inputs = *inputs,
                          .result = {junk_memory(sizes.result_size), sizes.result_size},
                          .scratch = {junk_memory(sizes.scratch_size), sizes.scratch_size}};
    CHECK_OK(rk_build(ctx, &desc));
    free(desc.scratch.data);
    return desc.result.data;
}

static void *zeros(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    CHECK(memory);
    return memory;
}

test_mesh blank_mesh(uint32_t count)
{
    return (test_mesh){.count = count,
                       .geometry_count = 1,
                       .primitives = zeros(count, sizeof(test_primitive)),
                       .first = {0, count},
                       .flags = {RK_GEOMETRY_OPAQUE}};
}

void set_triangle(test_mesh *mesh, uint32_t index, const float corners[9])
{
    memcpy(mesh->primitives[index].corner, corners, 9 * sizeof(float));
}

static void random_triangle(random_source *random, float corner[3][3])
{
    float size = ldexpf(1, -(int)random_below(random, 6) - (random_below(random, 8) ? 2 : 0));
    uint32_t flat_axis = random_below(random, 12);
    bool sliver = random_below(random, 8) == 0;
    for (uint32_t a = 0; a < 3; a++) {
        float centre =
            a == flat_axis ? (float)random_below(random, 5) / 4 - 0.5f : random_between(random, -0.7f, 0.7f);
        for (int c = 0; c < 3; c++)
            corner[c][a] = centre + (a == flat_axis ? 0 : random_between(random, -size, size));
        if (sliver)
            corner[2][a] = corner[1][a] + (corner[2][a] - corner[1][a]) * 1e-3f;
    }
}

test_mesh random_soup(random_source *random, uint32_t count)
{
    test_mesh mesh = blank_mesh(count);
    for (uint32_t i = 0; i < count; i++) {
        float(*corner)[3] = mesh.primitives[i].corner;
        const test_primitive earlier = mesh.primitives[random_below(random, i)];
        random_triangle(random, corner);
        uint32_t oddity = i ? random_below(random, 40) : RK_NONE;
        if (oddity == 0)
            mesh.primitives[i] = earlier;
        else if (oddity == 1)
            memcpy(corner[1], corner[0], sizeof corner[0]);
        else if (oddity == 2)
            corner[random_below(random, 3)][0] = NAN;
        else if (oddity < 10)
            memcpy(corner, earlier.corner + 1, 2 * sizeof corner[0]);
    }
    return mesh;
}

test_mesh random_boxes(random_source *random, uint32_t count)
{
    test_mesh mesh = blank_mesh(count);
    mesh.is_boxes = true;
    for (uint32_t i = 0; i < count; i++) {
        float(*corner)[3] = mesh.primitives[i].corner;
        for (int a = 0; a < 3; a++) {
            corner[0][a] = random_between(random, -1, 0.8f);
            corner[1][a] = corner[0][a] + random_between(random, 0.05f, 0.3f);
        }
        if (random_below(random, 20) == 0)
            corner[0][0] = NAN;
    }
    return mesh;
}

/* A point of a cube's lattice, pushed out to a radius that depends on that point alone. */
static void ball_point(uint32_t seed, uint32_t side, const uint32_t lattice[3], float point[3])
{
    random_source random = {seed + (lattice[0] * (side + 1) + lattice[1]) * (side + 1) + lattice[2]};
    float length = 0;
    for (int a = 0; a < 3; a++) {
        point[a] = 2 * (float)lattice[a] - (float)side;
        length += point[a] * point[a];
    }
    float scale = random_between(&random, 1 - 0.2f / (float)side, 1) / sqrtf(length);
    for (int a = 0; a < 3; a++)
        point[a] *= scale;
}

test_mesh bumpy_ball(random_source *random, uint32_t side)
{
    static const uint32_t steps[2][3][2] = {{{0, 0}, {1, 0}, {1, 1}}, {{0, 0}, {1, 1}, {0, 1}}};
    test_mesh mesh = blank_mesh(12 * side * side);
    uint32_t seed = random_bits(random) / 2;
    for (uint32_t i = 0; i < mesh.count; i++) {
        uint32_t cell = i / 2 % (side * side), face = i / (2 * side * side), axis = face / 2, high = face % 2;
        for (int c = 0; c < 3; c++) {
            uint32_t lattice[3];
            lattice[axis] = high * side;
            lattice[(axis + 2 - high) % 3] = cell % side + steps[i % 2][c][0];
            lattice[(axis + 1 + high) % 3] = cell / side + steps[i % 2][c][1];
            ball_point(seed, side, lattice, mesh.primitives[i].corner[c]);
        }
    }
    return mesh;
}

void divide_into_geometries(random_source *random, test_mesh *mesh)
{
    mesh->geometry_count = 1 + random_below(random, MAX_TEST_GEOMETRIES);
    for (uint32_t g = 0; g < mesh->geometry_count; g++) {
        uint32_t left = mesh->count - mesh->first[g];
        mesh->first[g + 1] = mesh->first[g] + (random_below(random, 5) ? random_below(random, left + 1) : 0);
        mesh->flags[g] = random_below(random, 2) ? RK_GEOMETRY_OPAQUE : random_below(random, 4);
    }
    mesh->first[mesh->geometry_count] = mesh->count;
}

void scale_and_move(test_mesh *mesh, float scale, const float offset[3])
{
    for (uint32_t i = 0; i < mesh->count; i++)
        for (int c = 0; c < 3; c++)
            for (int a = 0; a < 3; a++)
                mesh->primitives[i].corner[c][a] = mesh->primitives[i].corner[c][a] * scale + offset[a];
}

rk_build_inputs mesh_inputs(const test_mesh *mesh, uint32_t build_flags,
                            rk_geometry geometries[MAX_TEST_GEOMETRIES], void **storage)
{
    float(*corners)[3][3] = *storage = zeros(mesh->count, sizeof *corners);
    for (uint32_t i = 0; i < mesh->count; i++)
        memcpy(corners[i], mesh->primitives[i].corner, sizeof *corners);
    for (uint32_t g = 0; g < mesh->geometry_count; g++) {
        uint32_t first = mesh->first[g], count = mesh->first[g + 1] - first;
        geometries[g] = (rk_geometry){.type = mesh->is_boxes, .flags = mesh->flags[g]};
        if (mesh->is_boxes)
            geometries[g].boxes =
                (rk_boxes){count, (const rk_box *)(mesh->primitives + first), sizeof(test_primitive)};
        else
            geometries[g].triangles = (rk_triangles){.vertex_format = RK_VERTEX_FLOAT32_XYZ,
                                                     .vertex_count = 3 * count,
                                                     .vertices = corners + first,
                                                     .vertex_stride = 3 * sizeof(float)};
    }
    return (rk_build_inputs){
        .type = RK_BLAS, .flags = build_flags, .count = mesh->geometry_count, .geometries = geometries};
}

test_world blank_world(uint32_t instance_count)
{
    test_world world = {.instance_count = instance_count,
                        .instances = zeros(instance_count, sizeof(rk_instance)),
                        .mesh_of = zeros(instance_count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < instance_count; i++)
        world.instances[i] =
            (rk_instance){.transform = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, .mask = 0xFF};
    return world;
}

test_world world_of(test_mesh mesh)
{
    test_world world = blank_world(1);
    world.meshes[world.mesh_count++] = mesh;
    return world;
}

void random_transform(random_source *random, float transform[3][4])
{
    float m[3][3] = {{0}};
    for (int a = 0; a < 3; a++)
        m[a][a] = random_between(random, 0.4f, 1.5f) * (random_below(random, 5) ? 1.0f : -1.0f);
    m[0][1] = random_below(random, 4) ? 0 : random_between(random, -1, 1);
    for (uint32_t turns = random_below(random, 4), a = 0; a < turns; a++) {
        float angle = random_between(random, 0, 6.3f);
        for (int c = 0; c < 3; c++) {
            float x = m[a][c], y = m[(a + 1) % 3][c];
            m[a][c] = x * cosf(angle) - y * sinf(angle);
            m[(a + 1) % 3][c] = x * sinf(angle) + y * cosf(angle);
        }
    }
    for (int r = 0; r < 3; r++) {
        memcpy(transform[r], m[r], sizeof m[r]);
        transform[r][3] = random_between(random, -2, 2);
    }
}

test_world random_world(random_source *random, uint32_t instance_count, uint32_t triangles_per_mesh)
{
    test_world world = blank_world(instance_count);
    enum { MESHES = 5 };
    world.mesh_count = MESHES;
    world.meshes[0] = random_soup(random, triangles_per_mesh);
    world.meshes[1] = random_soup(random, 1 + random_below(random, triangles_per_mesh));
    world.meshes[2] = bumpy_ball(random, 1 + (uint32_t)sqrtf((float)triangles_per_mesh / 12));
    world.meshes[3] = random_boxes(random, 1 + triangles_per_mesh / 8);
    world.meshes[4] = random_soup(random, random_below(random, 3));
    for (uint32_t m = 0; m < world.mesh_count; m++)
        divide_into_geometries(random, &world.meshes[m]);
    for (uint32_t i = 0; i < instance_count; i++) {
        rk_instance *instance = &world.instances[i];
        uint32_t oddity = i ? random_below(random, 20) : RK_NONE, earlier = random_below(random, i);
        world.mesh_of[i] = oddity == 0 ? RK_NONE : i % MESHES;
        if (oddity != 1)
            random_transform(random, instance->transform);
        if (oddity == 2)
            memset(instance->transform[1], 0, 3 * sizeof(float));
        if (oddity == 3 || oddity == 4) {
            *instance = world.instances[earlier];
            world.mesh_of[i] = world.mesh_of[earlier];
        }
        instance->id = random_bits(random) >> 8;
        instance->hit_group = random_bits(random) >> 8;
        instance->mask = random_below(random, 3) ? 0xFF : random_bits(random) & 0x83;
        instance->flags =
            random_below(random, 2) ? 0 : random_below(random, 4) | random_below(random, 3) << 2;
    }
    return world;
}

void build_world(rk_context *ctx, test_world *world, uint32_t build_flags)
{
    for (uint32_t m = 0; m < world->mesh_count; m++) {
        rk_geometry geometries[MAX_TEST_GEOMETRIES];
        void *storage;
        rk_build_inputs inputs = mesh_inputs(&world->meshes[m], build_flags, geometries, &storage);
        free(world->meshes[m].blas);
        world->meshes[m].blas = build_structure(ctx, &inputs);
        free(storage);
    }
    for (uint32_t i = 0; i < world->instance_count; i++)
        world->instances[i].blas =
            world->mesh_of[i] == RK_NONE ? NULL : world->meshes[world->mesh_of[i]].blas;
    rk_build_inputs inputs = {
        .type = RK_TLAS, .flags = build_flags, .count = world->instance_count, .instances = world->instances};
    free(world->tlas);
    world->tlas = build_structure(ctx, &inputs);
}

void free_world(test_world *world)
{
    for (uint32_t m = 0; m < world->mesh_count; m++) {
        free(world->meshes[m].primitives);
        free(world->meshes[m].blas);
    }
    free(world->instances);
    free(world->mesh_of);
    free(world->tlas);
}

uint64_t split_copies(const test_mesh *mesh)
{
    rk_statistics statistics = rk_measure_structure(mesh->blas);
    return statistics.stored_count - statistics.active_count;
}

void random_target(random_source *random, const test_world *world, double target[3])
{
    memset(target, 0, 3 * sizeof *target);
    uint32_t i = random_below(random, world->instance_count);
    if (!world->instance_count || world->mesh_of[i] == RK_NONE || !world->meshes[world->mesh_of[i]].count)
        return;
    const test_mesh *mesh = &world->meshes[world->mesh_of[i]];
    const test_primitive *primitive = &mesh->primitives[random_below(random, mesh->count)];
    uint32_t first = mesh->is_boxes ? 0 : random_below(random, 3),
             spread = mesh->is_boxes ? 1 : random_below(random, 4);
    double u = spread ? random_between(random, 0, 1) : 0,
           v = spread > 1 ? random_between(random, 0, 1) * (1 - u) : 0;
    for (int r = 0; r < 3; r++) {
        target[r] = world->instances[i].transform[r][3];
        for (int a = 0; a < 3; a++) {
            double point = (1 - u - v) * primitive->corner[first][a] +
                           u * primitive->corner[(first + 1) % 3][a] +
                           v * primitive->corner[(first + 2) % 3][a];
            target[r] += world->instances[i].transform[r][a] * (isnan(point) ? 0 : point);
        }
    }
}

rk_ray random_ray(random_source *random, const test_world *world, float reach)
{
    double target[3];
    random_target(random, world, target);
    rk_ray ray = {.tmax = INFINITY};
    uint32_t moving_axes = random_below(random, 4) ? 7 : 1 + random_below(random, 7);
    for (int a = 0; a < 3; a++) {
        bool moves = moving_axes >> a & 1;
        ray.origin[a] = (float)(target[a] + (moves ? random_between(random, -reach, reach) : 0));
        ray.direction[a] = moves                     ? (float)(target[a] - ray.origin[a])
                           : random_below(random, 2) ? 0.0f
                                                     : -0.0f;
    }
    if (ray.direction[0] == 0 && ray.direction[1] == 0 && ray.direction[2] == 0)
        ray.direction[0] = reach;
    uint32_t range = random_below(random, 10);
    ray.tmin = range == 0 ? 1 : range == 1 ? random_between(random, 0, 0.5f) : 0;
    ray.tmax = range == 2 ? 1 : range == 3 || range == 1 ? random_between(random, 0.5f, 2) : INFINITY;
    return ray;
}

void random_bundle(random_source *random, const test_world *world, float reach, rk_ray rays[64])
{
    rk_ray lead = random_ray(random, world, reach);
    float width = ldexpf(reach, -4 - (int)random_below(random, random_below(random, 4) ? 6 : 22));
    enum { FROM_A_POINT, PARALLEL, TO_A_POINT } shape = random_below(random, 3);
    for (int i = 0; i < 64; i++) {
        rays[i] = lead;
        for (int a = 0; a < 3 && i; a++) {
            float step = random_between(random, -width, width);
            rays[i].origin[a] += shape == FROM_A_POINT ? 0 : step;
            rays[i].direction[a] -= shape == PARALLEL ? 0 : step;
        }
    }
}
