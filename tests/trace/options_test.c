/* Further outputs, groups, poses and float64 rays. */
#include "trace/fixtures.h"

#include <string.h>

enum { RAYS = 2000 };

typedef struct {
    rk_hit hits[RAYS];
    float positions[RAYS][3], normals[RAYS][3], offsets[RAYS], vertices[RAYS][3][3];
    uint8_t front[RAYS];
    uint32_t ids[RAYS];
} described_hits;

static described_hits *describe_hits(rk_context *ctx, const test_world *world, const rk_ray *rays)
{
    described_hits *out = junk_memory(sizeof *out);
    rk_trace_options options = {.outputs = {out->positions, out->normals[0], out->offsets,
                                            out->vertices[0][0], out->front, out->ids}};
    CHECK_OK(rk_trace_closest(ctx, world->tlas, rays, out->hits, RAYS, &options));
    return out;
}

static void check_description(const test_world *world, const rk_ray *ray, const described_hits *out, size_t i)
{
    const rk_hit *hit = &out->hits[i];
    const rk_instance *instance = &world->instances[hit->instance];
    const test_mesh *mesh = &world->meshes[world->mesh_of[hit->instance]];
    const float(*corner)[3] = mesh->primitives[mesh->first[hit->geometry] + hit->primitive].corner;
    assert_memory_equal(out->vertices[i], corner, sizeof out->vertices[i]);
    assert_int_equal(out->ids[i], instance->id);
    double along_ray = 0, length = 0, along_edges[2] = {0};
    for (int r = 0; r < 3; r++) {
        assert_float_equal(out->positions[i][r], ray->origin[r] + hit->t * ray->direction[r], 2e-5);
        along_ray += out->normals[i][r] * ray->direction[r];
        length += out->normals[i][r] * out->normals[i][r];
        for (int k = 0; k < 6; k++)
            along_edges[k / 3] += out->normals[i][r] * instance->transform[r][k % 3] *
                                  (corner[1 + k / 3][k % 3] - corner[0][k % 3]);
    }
    CHECK(fabs(length - 1) < 1e-6 && fabs(along_edges[0]) < 1e-6 && fabs(along_edges[1]) < 1e-6);
    CHECK(fabs(along_ray) < 1e-3 || out->front[i] == (along_ray < 0));
    rk_trace_options culled = {.flags = out->front[i] ? RK_RAY_CULL_BACK : RK_RAY_CULL_FRONT};
    CHECK(closest_without_tree(world, ray, i, &culled).t == hit->t);
}

TEST(outputs_describe_each_hit_in_the_world)
{
    random_source random = {1};
    test_world world = random_world(&random, 10, 60);
    build_world(BEST_CONTEXT, &world, RK_BUILD_PREFER_FAST_TRACE);
    rk_ray *rays = mixed_rays(&random, &world, 4, RAYS);
    described_hits *out = describe_hits(BEST_CONTEXT, &world, rays),
                   *portable = describe_hits(contexts[0], &world, rays);
    assert_memory_equal(out, portable, sizeof *out);
    for (size_t i = 0; i < RAYS; i++) {
        rk_hit expected = closest_without_tree(&world, &rays[i], i, NULL);
        check_same_hit(&out->hits[i], &expected, i);
        if (expected.t < INFINITY)
            check_description(&world, &rays[i], out, i);
        else
            CHECK(out->ids[i] == RK_NONE && out->normals[i][2] == 0 && out->positions[i][0] == 0 &&
                  !out->front[i]);
    }
    free(out);
    free(portable);
    free(rays);
    free_world(&world);
}

static rk_verdict accept_only_the_source(void *user, const rk_candidate *candidate)
{
    const rk_hit *source = (const rk_hit *)user + candidate->ray;
    return memcmp(&source->primitive, &candidate->hit.primitive, sizeof(rk_ignore)) == 0 ? RK_ACCEPT
                                                                                         : RK_IGNORE;
}

/* Half of the rays leave at a grazing angle, and some with almost no height at all. */
static rk_ray leaving_ray(random_source *random, const described_hits *out, size_t i)
{
    rk_ray ray = {.tmax = INFINITY};
    float height = 0, kept = i % 2 ? 1 : i % 4 ? 1e-3f : 1e-6f;
    for (int a = 0; a < 3; a++) {
        ray.direction[a] = random_between(random, -1, 1);
        height += ray.direction[a] * out->normals[i][a];
    }
    for (int a = 0; a < 3; a++)
        ray.direction[a] -= (1 - kept) * height * out->normals[i][a];
    rk_leave_surface(out->positions[i], out->normals[i], out->offsets[i], &ray);
    return ray;
}

TEST(a_ray_that_leaves_a_surface_never_hits_it_and_starts_close_to_it)
{
    random_source random = {2};
    static const float cases[][3] = {{1, 0, 0}, {1e-6f, 0, 0}, {1e6f, 0, 0}, {1, 3000, 0}, {1, 0, 3000}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        float scale = cases[k][0], size = scale + cases[k][1] + cases[k][2];
        test_world world = random_world(&random, 10, 100);
        for (uint32_t m = 0; m < world.mesh_count; m++)
            scale_and_move(&world.meshes[m], scale, (float[3]){cases[k][1], 0, 0});
        for (uint32_t i = 0; i < 3 * world.instance_count; i++)
            world.instances[i / 3].transform[i % 3][3] =
                world.instances[i / 3].transform[i % 3][3] * scale + cases[k][2];
        build_world(BEST_CONTEXT, &world, 0);
        rk_ray *rays = mixed_rays(&random, &world, 4 * scale, RAYS);
        described_hits *out = describe_hits(BEST_CONTEXT, &world, rays);
        for (size_t i = 0; i < RAYS; i++)
            rays[i] = leaving_ray(&random, out, i);
        uint8_t occluded[RAYS];
        rk_trace_options options = {
            .flags = RK_RAY_FORCE_NON_OPAQUE, .filter = accept_only_the_source, .user = out->hits};
        CHECK_OK(rk_trace_occluded(BEST_CONTEXT, world.tlas, rays, occluded, RAYS, &options));
        size_t tried = 0;
        for (size_t i = 0; i < RAYS; i++) {
            CHECK(!occluded[i] && out->offsets[i] < 5e-5f * size);
            tried += out->offsets[i] > 0;
        }
        assert_in_range(tried, RAYS / 10, RAYS);
        free(out);
        free(rays);
        free_world(&world);
    }
}

TEST(each_group_has_its_own_root_and_pose)
{
    enum { WORLDS = 3, PATTERN = 150, GROUPS = 130, COUNT = PATTERN * GROUPS - 7 };
    random_source random = {3};
    test_world worlds[WORLDS];
    for (int w = 0; w < WORLDS; w++) {
        worlds[w] = random_world(&random, 20, 50);
        build_world(BEST_CONTEXT, &worlds[w], 0);
    }
    static rk_ray pattern[PATTERN], expanded[COUNT];
    static rk_hit hits[COUNT], expected[COUNT];
    const rk_accel *roots[GROUPS];
    rk_pose poses[GROUPS];
    for (int i = 0; i < PATTERN; i++)
        pattern[i] = (rk_ray){{0.25f, 0, 0}, 0, {1, (float)(i % 10) / 16, (float)(i - i % 10) / 128}, 9};
    /* Quarter turns and moves by eighths, so that the expanded rays are exact. */
    for (int g = 0; g < GROUPS; g++) {
        roots[g] = g % 4 == 3 ? NULL : worlds[g % 4].tlas;
        poses[g] = (rk_pose){{{0}}};
        for (int a = 0; a < 3; a++) {
            float sign = random_below(&random, 2) ? 1 : -1, move = (float)random_below(&random, 32) / 8 - 2;
            poses[g].transform[a][(a + g) % 3] = sign;
            poses[g].transform[a][3] = move;
            for (int i = g * PATTERN; i < (g + 1) * PATTERN && i < COUNT; i++) {
                expanded[i].origin[a] = sign * pattern[i % PATTERN].origin[(a + g) % 3] + move;
                expanded[i].direction[a] = sign * pattern[i % PATTERN].direction[(a + g) % 3];
                expanded[i].tmax = 9;
            }
        }
    }
    rk_trace_options options = {.group_size = PATTERN, .poses = poses};
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, roots[0], pattern, hits, COUNT, &options));
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, roots[0], expanded, expected, COUNT, NULL));
    assert_memory_equal(hits, expected, sizeof hits);

    options.roots = roots;
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, NULL, pattern, hits, COUNT, &options));
    size_t hit_count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        CHECK_OK(rk_trace_closest(BEST_CONTEXT, roots[i / PATTERN], &expanded[i], expected, 1, NULL));
        check_same_hit(&hits[i], expected, i);
        hit_count += hits[i].t < INFINITY;
    }
    CHECK(hit_count > COUNT / 10);
    for (int w = 0; w < WORLDS; w++)
        free_world(&worlds[w]);
}

TEST(float64_rays_keep_their_precision_at_map_coordinates)
{
    const double x = 500000, y = 5400000, vertices[9] = {x, y, 0, x + 1 / 16.0, y, 0, x, y + 1 / 16.0, 0};
    rk_geometry geometry = {.triangles = {.vertex_format = RK_VERTEX_FLOAT64_XYZ,
                                          .vertex_count = 3,
                                          .vertices = vertices,
                                          .vertex_stride = 24}};
    rk_scene_desc desc = {.meshes = &(rk_mesh){NULL, &geometry, 1}, .mesh_count = 1};
    rk_scene *scene;
    CHECK_OK(rk_scene_create(BEST_CONTEXT, &desc, &scene));
    const rk_accel *root = rk_scene_root(scene);

    rk_ray64 ray = {{x + 1 / 64.0, y + 1 / 64.0, 5}, 0, {0, 0, -1}, INFINITY};
    double position[3];
    float normal[3], offset;
    rk_hit hit;
    rk_trace_options options = {.outputs = {position, normal, &offset}};
    CHECK_OK(rk_trace_closest64(BEST_CONTEXT, root, &ray, &hit, 1, &options));
    CHECK(hit.t == 5 && hit.u == 0.25f && hit.v == 0.25f && offset < 1e-6f);
    CHECK(position[0] == ray.origin[0] && position[1] == ray.origin[1] && position[2] == 0 && normal[2] == 1);

    uint8_t occluded;
    uint32_t total;
    CHECK_OK(rk_trace_all64(BEST_CONTEXT, root, &ray, NULL, &total, 1, 0, NULL));
    rk_leave_surface64(position, normal, offset, &ray);
    CHECK_OK(rk_trace_occluded64(BEST_CONTEXT, root, &ray, &occluded, 1, NULL));
    CHECK(total == 1 && !occluded && ray.origin[2] < 0);

    /* Rays in float32 are in the world's coordinates too. */
    rk_ray slanted = {{(float)x, (float)y, 1}, 0, {1 / 64.0f, 1 / 64.0f, -1}, INFINITY};
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, root, &slanted, &hit, 1, NULL));
    CHECK(hit.t == 1 && hit.u == 0.25f);

    ray.tmin = 1 + 1e-12;
    ray.tmax = 1;
    CHECK_FAILS(rk_trace_closest64(BEST_CONTEXT, root, &ray, &hit, 1, NULL), RK_BAD_RAY, "tmin");
    rk_scene_close(scene);
}

TEST(costs_count_the_nodes_and_leaves_visited)
{
    test_world world = built_world(sheets(1, 0, 0), 0);
    rk_ray rays[2] = {DOWNWARD_RAY, {{1, 1, 5}, 0, {0, 0, 1}, INFINITY}};
    rk_hit hits[2];
    uint32_t costs[2];
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, world.tlas, rays, hits, 2,
                              &(rk_trace_options){.outputs.costs = costs}));
    CHECK(costs[0] == 2 && costs[1] == 1 && hits[0].t == 5);
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_describe_each_hit_in_the_world),
        cmocka_unit_test(a_ray_that_leaves_a_surface_never_hits_it_and_starts_close_to_it),
        cmocka_unit_test(each_group_has_its_own_root_and_pose),
        cmocka_unit_test(float64_rays_keep_their_precision_at_map_coordinates),
        cmocka_unit_test(costs_count_the_nodes_and_leaves_visited),
    };
    return RUN_WITH_CONTEXTS(tests);
}
