#include "compare.h"

#include "format/layout.h"

#include <math.h>
#include <string.h>

/* A built world, on both sides, with rays for it. */
typedef struct {
    test_world world;
    device_world uploaded;
    comparison batch;
} subject;

static subject prepare(random_source *random, test_world world, uint32_t build_flags, float reach,
                       size_t count)
{
    build_world(cpu, &world, build_flags);
    subject s = {world, upload_world(&world), {0}};
    s.batch = (comparison){.cpu_root = world.tlas,
                           .gpu_root = s.uploaded.tlas,
                           .rays = mixed_rays(random, &world, reach, count),
                           .count = count};
    return s;
}

static subject instanced_subject(random_source *random, uint32_t build_flags)
{
    return prepare(random, random_world(random, sized(40, 300), sized(300, 1000)), build_flags, 4,
                   sized(1024, 8192));
}

static subject flat_subject(random_source *random, uint32_t build_flags)
{
    test_mesh soup = random_soup(random, sized(1500, 10000));
    divide_into_geometries(random, &soup);
    return prepare(random, world_of(soup), build_flags, 2, sized(1024, 8192));
}

TEST(det4_hits_equal_the_cpus_for_every_kind_of_build)
{
    const uint32_t builds[] = {0, RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_PREFER_FAST_BUILD,
                               RK_BUILD_MINIMIZE_MEMORY, RK_BUILD_ALLOW_UPDATE};
    random_source random = {1};
    for (size_t i = 0; i < 2 * sizeof builds / sizeof *builds; i++) {
        subject s = (i % 2 ? flat_subject : instanced_subject)(&random, builds[i / 2]);
        compare_each_query(s.batch, s.batch.count / 4);
        free_world(&s.world);
    }
}

TEST(ray15_rays_through_edges_and_vertices_of_a_closed_mesh_equal_the_cpus)
{
    random_source random = {2};
    subject s = prepare(&random, world_of(bumpy_ball(&random, sized(8, 60))), 0, 2, sized(2048, 1 << 17));
    s.batch.cpu_root = s.world.meshes[0].blas;
    s.batch.gpu_root = s.uploaded.blases[0];
    compare_each_query(s.batch, s.batch.count / 2);
    free_world(&s.world);
}

/* Each warp's rays are one ray with its last bits changed, so its packet has no width to hide an error in. */
static void make_needles(random_source *random, subject *s, float reach)
{
    rk_ray *rays = (rk_ray *)s->batch.rays, lead = {0};
    for (size_t i = 0; i < s->batch.count; i++) {
        lead = i % 32 ? lead : random_ray(random, &s->world, reach);
        rays[i] = lead;
        rays[i].direction[i % 3] *= 1 + 0x1p-23f * (float)random_below(random, 2);
    }
}

TEST(det4_thin_packets_from_near_and_far_equal_the_cpus)
{
    random_source random = {13};
    for (int flat = 0; flat < 2; flat++) {
        test_world world = flat ? world_of(bumpy_ball(&random, 12)) : random_world(&random, 12, 100);
        subject s = prepare(&random, world, 0, 2, sized(4096, 1 << 18));
        for (int power = 0; power <= 18; power += 9) {
            make_needles(&random, &s, ldexpf(2, power));
            for (s.batch.query = CLOSEST; s.batch.query <= OCCLUDED; s.batch.query++)
                CHECK(compare_on_device(&s.batch) > s.batch.count / 8);
        }
        free_world(&s.world);
    }
}

TEST(det4_rays_at_corners_from_near_and_far_equal_the_cpus)
{
    random_source random = {16};
    for (int flat = 0; flat < 2; flat++) {
        test_world world = flat ? world_of(random_soup(&random, 500)) : random_world(&random, 12, 100);
        subject s = prepare(&random, world, 0, 2, sized(4096, 1 << 20));
        rk_ray *rays = (rk_ray *)s.batch.rays;
        for (size_t i = 0; i < s.batch.count; i++)
            rays[i] = random_ray(&random, &s.world, ldexpf(1, (int)random_below(&random, 28) - 8));
        CHECK(compare_on_device(&s.batch) > s.batch.count / 8);
        free_world(&s.world);
    }
}

/* So a warp goes back and forth between packets, packets that give up, streams and rays that go alone. */
TEST(det4_rays_that_change_kind_all_through_a_batch_equal_the_cpus)
{
    random_source random = {14};
    for (int flat = 0; flat < 2; flat++) {
        test_world world = flat ? world_of(bumpy_ball(&random, 20)) : random_world(&random, 20, 200);
        subject s = prepare(&random, world, 0, 2, sized(8192, 1 << 20));
        rk_ray *rays = (rk_ray *)s.batch.rays;
        for (size_t i = 0; i + 64 <= s.batch.count; i += 64 + 32 * random_below(&random, 2))
            random_bundle(&random, &s.world, 2, rays + i);
        for (size_t i = 0; i < s.batch.count; i += 1 + random_below(&random, 1000))
            for (int a = 0; a < 3; a++)
                rays[i].direction[a] *= 0x1p50f;
        s.batch.count -= 5;
        for (s.batch.query = CLOSEST; s.batch.query <= OCCLUDED; s.batch.query++)
            CHECK(compare_on_device(&s.batch) > s.batch.count / 8);
        free_world(&s.world);
    }
}

/* Only the header says so here, as a BLAS's leaves_at plays no other part in a search. */
TEST(det4_a_blas_with_a_gibibyte_of_nodes_equals_the_cpus)
{
    random_source random = {15};
    const uint64_t leaves_at = 1 << 30;
    for (int flat = 0; flat < 2; flat++) {
        subject s = (flat ? flat_subject : instanced_subject)(&random, 0);
        CHECK_OK(rk_cuda_copy(gpu, (void *)&s.uploaded.blases[0]->leaves_at, &leaves_at, sizeof leaves_at));
        compare_each_query(s.batch, s.batch.count / 4);
        s.batch.cpu_root = s.world.meshes[0].blas;
        s.batch.gpu_root = s.uploaded.blases[0];
        compare_each_query(s.batch, 1);
        free_world(&s.world);
    }
}

TEST(det4_ties_go_to_the_lowest_index)
{
    random_source random = {3};
    test_mesh copies = blank_mesh(sized(200, 600));
    for (uint32_t i = 0; i < copies.count; i++)
        set_triangle(&copies, i, (float[9]){0, 0, 0, 4, 0, 0, 0, 4, 0});
    subject s = prepare(&random, world_of(copies), 0, 3, 128);
    compare_each_query(s.batch, 16);
    free_world(&s.world);
}

TEST(ray5_every_set_of_flags_equals_the_cpus)
{
    const uint32_t flags[] = {RK_RAY_CULL_BACK, RK_RAY_CULL_FRONT | RK_RAY_CULL_OPAQUE,
                              RK_RAY_CULL_NON_OPAQUE, RK_RAY_FORCE_NON_OPAQUE | RK_RAY_SKIP_PROCEDURAL,
                              RK_RAY_SKIP_TRIANGLES};
    random_source random = {4};
    for (int flat = 0; flat < 2; flat++) {
        subject s = (flat ? flat_subject : instanced_subject)(&random, 0);
        for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
            s.batch.options.flags = flags[i];
            compare_each_query(s.batch, !flat && flags[i] != RK_RAY_SKIP_TRIANGLES);
        }
        free_world(&s.world);
    }
}

TEST(shd5_accepting_the_first_hit_gives_one_of_the_rays_hits)
{
    enum { ROOM = 64 };
    random_source random = {5};
    subject s = instanced_subject(&random, 0);
    size_t count = s.batch.count;
    rk_hit *first = host_memory(count * sizeof *first), *all = host_memory(count * ROOM * sizeof *all);
    uint32_t *totals = host_memory(count * sizeof *totals);
    rk_trace_options options = {.flags = RK_RAY_ACCEPT_FIRST_HIT};
    CHECK_OK(rk_trace_closest(gpu, s.batch.gpu_root, s.batch.rays, first, count, &options));
    CHECK_OK(rk_trace_all(cpu, s.batch.cpu_root, s.batch.rays, all, totals, count, ROOM, NULL));
    for (size_t i = 0; i < count; i++) {
        bool among = totals[i] > ROOM;
        for (uint32_t k = 0; k < ROOM && (k == 0 || k < totals[i]); k++) {
            const rk_hit *hit = &all[i * ROOM + k];
            among |= hit->t == first[i].t && hit->primitive == first[i].primitive &&
                     hit->instance == first[i].instance;
        }
        CHECK(among);
    }
    free_world(&s.world);
}

TEST(masks_ignored_ids_and_outputs_equal_the_cpus)
{
    random_source random = {6};
    for (int flat = 0; flat < 2; flat++) {
        subject s = (flat ? flat_subject : instanced_subject)(&random, RK_BUILD_PREFER_FAST_TRACE);
        size_t count = s.batch.count;
        rk_hit *hits = host_memory(count * sizeof *hits);
        rk_ignore *ignore = host_memory(count * sizeof *ignore);
        uint8_t *masks = host_memory(count);
        CHECK_OK(rk_trace_closest(cpu, s.batch.cpu_root, s.batch.rays, hits, count, NULL));
        for (size_t i = 0; i < count; i++) {
            ignore[i] = (rk_ignore){i % 5 ? hits[i].primitive : RK_NONE, hits[i].geometry, hits[i].instance};
            masks[i] = i % 7 ? (uint8_t)random_bits(&random) : 0;
        }
        s.batch.options = (rk_trace_options){.masks = masks, .ignore = ignore};
        s.batch.with_outputs = true;
        compare_each_query(s.batch, count / 16);
        s.batch.max_hits = 2;
        for (s.batch.query = CLOSEST; s.batch.query <= ALL; s.batch.query++)
            CHECK(compare_on_host(&s.batch));
        s.batch.options = (rk_trace_options){.mask = 0x21};
        compare_each_query(s.batch, count / 16);
        free_world(&s.world);
    }
}

TEST(a_pattern_under_many_poses_in_many_roots_equals_the_cpus)
{
    enum { GROUPS = 9, PATTERN = 100 };
    random_source random = {7};
    subject s = instanced_subject(&random, 0);
    const rk_accel *cpu_roots[GROUPS], *gpu_roots[GROUPS];
    rk_pose poses[GROUPS];
    for (uint32_t g = 0; g < GROUPS; g++) {
        uint32_t mesh = g / 2 % s.world.mesh_count;
        cpu_roots[g] = g == 4 ? NULL : g % 2 ? s.world.meshes[mesh].blas : s.world.tlas;
        gpu_roots[g] = g == 4 ? NULL : g % 2 ? s.uploaded.blases[mesh] : s.uploaded.tlas;
        random_transform(&random, poses[g].transform);
    }
    s.batch.count = GROUPS * PATTERN - 3;
    s.batch.with_outputs = true;
    s.batch.gpu_roots = gpu_roots;
    s.batch.options = (rk_trace_options){.group_size = PATTERN, .roots = cpu_roots};
    compare_each_query(s.batch, PATTERN);
    s.batch.options.poses = poses;
    compare_each_query(s.batch, 1);
    CHECK(compare_on_host(&s.batch));
    free_world(&s.world);
}

TEST(huge_tiny_and_distant_scenes_equal_the_cpus)
{
    const float scales[] = {0x1p-70f, 0x1p-30f, 1, 0x1p33f, 0x1p55f};
    random_source random = {8};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        test_mesh soup = random_soup(&random, sized(300, 1000));
        float offset = scales[i] == 1 ? 30000 : 0;
        scale_and_move(&soup, scales[i], (float[3]){offset, -offset, 0});
        subject s = prepare(&random, world_of(soup), 0, 2 * scales[i], sized(256, 1024));
        compare_each_query(s.batch, s.batch.count / 8);
        free_world(&s.world);
    }
}

TEST(rays_that_leave_the_float32_range_only_inside_an_instance_equal_the_cpus)
{
    random_source random = {9};
    test_mesh ball = bumpy_ball(&random, 4);
    scale_and_move(&ball, 0x1p50f, (float[3]){0, 0, 0});
    test_world world = world_of(ball);
    for (int a = 0; a < 3; a++)
        world.instances[0].transform[a][a] = 0x1p-50f;
    subject s = prepare(&random, world, 0, 2, 256);
    compare_each_query(s.batch, 64);
    free_world(&s.world);
}

TEST(ray2_bad_rays_are_marked_and_the_first_is_named)
{
    random_source random = {10};
    for (int flat = 0; flat < 2; flat++) {
        subject s = (flat ? flat_subject : instanced_subject)(&random, 0);
        rk_ray *rays = (rk_ray *)s.batch.rays;
        rays[77].direction[1] = NAN;
        rays[78].origin[0] = INFINITY;
        rays[300].tmin = -1;
        rays[301].tmax = NAN;
        memset(rays[900].direction, 0, sizeof rays->direction);
        rays[5].tmin = -0.0f;
        rays[6].tmin = rays[6].tmax = INFINITY;
        s.batch.status = RK_BAD_RAY;
        s.batch.with_outputs = flat;
        compare_each_query(s.batch, s.batch.count / 4);
        uint8_t *occluded = host_memory(s.batch.count);
        CHECK_FAILS(rk_trace_occluded(gpu, s.batch.gpu_root, rays, occluded, s.batch.count, NULL), RK_BAD_RAY,
                    "ray 77 ");
        free_world(&s.world);
    }
}

TEST(a_scene_far_from_the_origin_opens_on_the_device_and_keeps_float64_rays)
{
    const double x = 500000, y = 5400000, vertices[9] = {x, y, 0, x + 0.0625, y, 0, x, y + 0.0625, 0};
    rk_geometry geometry = {.triangles = {.vertex_format = RK_VERTEX_FLOAT64_XYZ,
                                          .vertex_count = 3,
                                          .vertices = vertices,
                                          .vertex_stride = 24}};
    rk_scene_desc desc = {.meshes = &(rk_mesh){"far", &geometry, 1}, .mesh_count = 1};
    rk_scene *baked, *opened;
    const void *bytes;
    uint64_t size;
    CHECK_OK(rk_scene_create(cpu, &desc, &baked));
    CHECK_OK(rk_scene_get_bytes(baked, &bytes, &size));
    CHECK_OK(rk_scene_open_memory(gpu, bytes, size, 0, &opened));
    rk_ray64 ray = {{x + 0.015625, y + 0.015625, 5}, 0, {0, 0, -1}, INFINITY};
    compare_each_query((comparison){.cpu_root = rk_scene_root(baked),
                                    .gpu_root = rk_scene_root(opened),
                                    .rays = &ray,
                                    .count = 1,
                                    .float64 = true,
                                    .with_outputs = true},
                       1);

    rk_mesh_info mesh;
    rk_loaded_blas loaded;
    CHECK_OK(rk_scene_get_mesh(opened, 0, &mesh));
    CHECK_OK(rk_scene_load_blas(opened, 0, NULL, 0, 0, &loaded));
    rk_ray local = {{0, 0, 5}, 0, {0, 0, -1}, INFINITY};
    for (int a = 0; a < 2; a++)
        local.origin[a] = (float)(ray.origin[a] - mesh.centre[a]);
    for (int i = 0; i < 2; i++) {
        rk_hit hit;
        CHECK_OK(rk_trace_closest(gpu, i ? loaded.blas : mesh.blas, &local, &hit, 1, NULL));
        CHECK(hit.t == 5 && hit.u == 0.25f && hit.v == 0.25f);
    }
    rk_scene_release_blas(opened, &loaded);
    rk_scene_close(opened);
    rk_scene_close(baked);
}

TEST(bld8_empty_and_tiny_meshes_equal_the_cpus)
{
    const rk_ray ray = {{1, 1, 5}, 0, {0, 0, -1}, INFINITY};
    compare_each_query((comparison){.rays = &ray, .count = 1}, 0);
    for (uint32_t count = 0; count < 10; count++) {
        test_world world = world_of(blank_mesh(count));
        for (uint32_t i = 0; i < count; i++)
            set_triangle(&world.meshes[0], i, (float[9]){0, 0, -1.0f * i, 4, 0, -1.0f * i, 0, 4, -1.0f * i});
        build_world(cpu, &world, 0);
        comparison batch = {
            .cpu_root = world.tlas, .gpu_root = upload_world(&world).tlas, .rays = &ray, .count = 1};
        compare_each_query(batch, count > 0);
        free_world(&world);
    }
}

TEST(host_arrays_of_many_chunks_equal_the_cpus)
{
    random_source random = {11};
    subject s = prepare(&random, world_of(bumpy_ball(&random, 3)), 0, 2, sized(128, 1 << 20));
    s.batch.query = sized(ALL, CLOSEST);
    s.batch.max_hits = 4096;
    s.batch.with_outputs = true;
    CHECK(compare_on_host(&s.batch) > s.batch.count / 2);
    free_world(&s.world);
}

TEST(costs_count_what_a_ray_visits)
{
    random_source random = {12};
    subject s = prepare(&random, world_of(bumpy_ball(&random, 8)), 0, 2, 128);
    const rk_ray rays[] = {{{0, 0, 5}, 0, {0, 0, -1}, INFINITY}, {{0, 0, 5}, 0, {0, 0, 1}, INFINITY}};
    rk_hit hits[2];
    uint32_t costs[2];
    CHECK_OK(rk_trace_closest(gpu, s.uploaded.blases[0], rays, hits, 2,
                              &(rk_trace_options){.outputs.costs = costs}));
    CHECK(hits[0].t < 5 && costs[0] > 2 && costs[1] == 1);
    free_world(&s.world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(det4_hits_equal_the_cpus_for_every_kind_of_build),
        GPU_TEST(ray15_rays_through_edges_and_vertices_of_a_closed_mesh_equal_the_cpus),
        GPU_TEST(det4_thin_packets_from_near_and_far_equal_the_cpus),
        GPU_TEST(det4_rays_at_corners_from_near_and_far_equal_the_cpus),
        GPU_TEST(det4_rays_that_change_kind_all_through_a_batch_equal_the_cpus),
        GPU_TEST(det4_a_blas_with_a_gibibyte_of_nodes_equals_the_cpus),
        GPU_TEST(det4_ties_go_to_the_lowest_index),
        GPU_TEST(ray5_every_set_of_flags_equals_the_cpus),
        GPU_TEST(shd5_accepting_the_first_hit_gives_one_of_the_rays_hits),
        GPU_TEST(masks_ignored_ids_and_outputs_equal_the_cpus),
        GPU_TEST(a_pattern_under_many_poses_in_many_roots_equals_the_cpus),
        GPU_TEST(huge_tiny_and_distant_scenes_equal_the_cpus),
        GPU_TEST(rays_that_leave_the_float32_range_only_inside_an_instance_equal_the_cpus),
        GPU_TEST(ray2_bad_rays_are_marked_and_the_first_is_named),
        GPU_TEST(a_scene_far_from_the_origin_opens_on_the_device_and_keeps_float64_rays),
        GPU_TEST(bld8_empty_and_tiny_meshes_equal_the_cpus),
        GPU_TEST(host_arrays_of_many_chunks_equal_the_cpus),
        GPU_TEST(costs_count_what_a_ray_visits),
    };
    return RUN_GPU_TESTS(tests);
}
