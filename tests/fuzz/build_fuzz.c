/* Reads any bytes as a mesh and its instances. Every instruction set must build the same bytes, the verifier
 * must accept them, and every path must give the hits of brute force, before and after an update. */
#include "format/ray.h"
#include "seeding.h"
#include "trace/paths.h"

enum { MOST_PRIMITIVES = 200, MOST_INSTANCES = 4, RAY_COUNT = 16 };

typedef struct {
    uint8_t quality, updatable, boxes, instance_count;
    int8_t exponent; /* of the mesh's scale */
    uint8_t seed[3];
    float transforms[MOST_INSTANCES][3][4];
} recipe;

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    random_source random = {1};
    for (uint8_t i = 0; i < 12; i++) {
        struct {
            recipe how;
            float corners[40][3][3];
        } seed = {.how = {.quality = i, .updatable = i / 3, .boxes = i % 4, .instance_count = i}};
        for (int j = 0; j < MOST_INSTANCES; j++)
            random_transform(&random, seed.how.transforms[j]);
        test_mesh soup = random_soup(&random, RK_COUNT_OF(seed.corners));
        for (uint32_t j = 0; j < soup.count; j++)
            memcpy(seed.corners[j], soup.primitives[j].corner, sizeof *seed.corners);
        add_seed(&seed, sizeof seed);
        free(soup.primitives);
    }
    return open_contexts(NULL);
}

static float within(float value, float limit)
{
    return fabsf(value) <= limit ? value : copysignf(limit, value);
}

/* A NaN in x stays, and makes the primitive inactive. */
static test_mesh read_mesh(const recipe *how, const uint8_t *bytes, size_t size, float limit)
{
    test_mesh mesh = blank_mesh((uint32_t)RK_MIN(size / sizeof(float[9]), MOST_PRIMITIVES));
    mesh.is_boxes = how->boxes % 8 == 1;
    for (uint32_t i = 0; i < mesh.count; i++) {
        float *values = (float *)&mesh.primitives[i];
        memcpy(values, bytes + i * sizeof(float[9]), sizeof(float[9]));
        for (int j = isnan(values[0]) ? 1 : 0; j < 9; j++)
            values[j] = within(ldexpf(values[j], how->exponent), limit);
        for (int j = 0; mesh.is_boxes && j < 3; j++)
            values[3 + j] = fmaxf(values[j], values[3 + j]);
    }
    return mesh;
}

static test_world read_world(const recipe *how, const uint8_t *bytes, size_t size)
{
    uint32_t placed = how->instance_count % (MOST_INSTANCES + 1);
    test_world world = blank_world(RK_MAX(placed, 1));
    world.meshes[world.mesh_count++] = read_mesh(how, bytes, size, placed ? 0x1p34f : 0x1p59f);
    for (uint32_t i = 0; i < placed; i++)
        for (int j = 0; j < 12; j++)
            world.instances[i].transform[j / 4][j % 4] = within(how->transforms[i][j / 4][j % 4], 0x1p20f);
    return world;
}

static void check_verifies_and_traces(const test_world *world, random_source *random, float reach)
{
    free(copy_structure(BEST_CONTEXT, world->meshes[0].blas, RK_COPY_DESERIALIZE));
    free(copy_structure(BEST_CONTEXT, world->tlas, RK_COPY_DESERIALIZE));
    rk_ray rays[RAY_COUNT];
    size_t count = 0;
    for (int i = 0; i < RAY_COUNT; i++) {
        rays[count] = random_ray(random, world, i % 2 ? reach : 1);
        count += rk_ray_is_valid(&rays[count]);
    }
    check_every_path(world, rays, count, &(rk_trace_options){0});
}

static void mirror_and_update(test_world *world, uint32_t flags)
{
    test_mesh *mesh = &world->meshes[0];
    scale_and_move(mesh, mesh->is_boxes ? 0.5f : -0.5f, (float[3]){1, 0, 0});
    rk_geometry geometries[MAX_TEST_GEOMETRIES];
    void *storage;
    CHECK_OK(update_structure(BEST_CONTEXT, mesh_inputs(mesh, flags, geometries, &storage), mesh->blas,
                              mesh->blas));
    free(storage);
    rk_build_inputs instances = {
        .flags = flags, .count = world->instance_count, .instances = world->instances};
    CHECK_OK(update_structure(BEST_CONTEXT, instances, world->tlas, world->tlas));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const uint32_t qualities[] = {0, RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_PREFER_FAST_BUILD};
    recipe how;
    if (size < sizeof how)
        return 0;
    memcpy(&how, bytes, sizeof how);
    test_world world = read_world(&how, bytes + sizeof how, size - sizeof how);
    uint32_t flags = qualities[how.quality % 3] | (how.updatable % 2 ? RK_BUILD_ALLOW_UPDATE : 0);
    rk_buffer first = {0};
    for (uint32_t i = 0; i < context_count; i++) {
        build_world(contexts[i], &world, flags);
        const rk_accel *blas = world.meshes[0].blas;
        first = i ? first : exact_copy(blas, rk_used_size(blas));
        CHECK(memcmp(first.data, blas, first.size) == 0);
    }
    free(first.data);
    random_source random = {how.seed[0] | how.seed[1] << 8 | how.seed[2] << 16};
    float reach = ldexpf(1, RK_MIN(how.exponent, 60));
    check_verifies_and_traces(&world, &random, reach);
    if (flags & RK_BUILD_ALLOW_UPDATE) {
        mirror_and_update(&world, flags);
        check_verifies_and_traces(&world, &random, reach);
    }
    free_world(&world);
    return 0;
}
