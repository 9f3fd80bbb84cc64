#include "gpu.h"
#include "points/shapes.h"

#include <string.h>

enum { CLOSEST, DISTANCES, INSIDE, CALLS };

typedef struct {
    const rk_accel *root;
    const void *points;
    void *results;
    size_t count;
    rk_point_options options;
} arguments;

static rk_status ask(rk_context *ctx, int call, bool float64, arguments a)
{
#define CALL(function) function(ctx, a.root, a.points, a.results, a.count, &a.options)
    if (call == CLOSEST)
        return float64 ? CALL(rk_closest_points64) : CALL(rk_closest_points);
    if (call == DISTANCES)
        return float64 ? CALL(rk_signed_distances64) : CALL(rk_signed_distances);
    return float64 ? CALL(rk_points_inside64) : CALL(rk_points_inside);
#undef CALL
}

/* Every call in both widths: with arrays on the device for float32, and on the host for float64. */
static void compare_calls(const rk_accel *cpu_root, const rk_accel *gpu_root, const double *points,
                          size_t count, rk_point_options options, rk_status status)
{
    const size_t sizes[CALLS][2] = {{sizeof(rk_nearest), sizeof(rk_nearest64)}, {4, 8}, {1, 1}};
    float *narrow = host_memory(3 * count * sizeof(float));
    for (size_t i = 0; i < 3 * count; i++)
        narrow[i] = (float)points[i];
    for (int turn = 0; turn < 2 * CALLS; turn++) {
        int call = turn / 2, wide = turn % 2;
        void *(*memory)(size_t) = wide ? host_memory : device_memory;
        size_t size = sizes[call][wide];
        options.with_sign = wide;
        arguments here = {cpu_root, wide ? (const void *)points : narrow, host_memory(count * size), count,
                          options};
        arguments there = {gpu_root, points, memory(count * size), count, options};
        if (!wide) {
            there.points = to_device(narrow, 3 * count * sizeof(float));
            there.options.masks = to_device(options.masks, count);
            there.options.radii = to_device(options.radii, count * sizeof(float));
        }
        if (call == CLOSEST) {
            here.options.normals = host_memory(3 * count * sizeof(float));
            there.options.normals = memory(3 * count * sizeof(float));
        }
        CHECK_FAILS(ask(cpu, call, wide, here), status, "");
        CHECK_FAILS(ask(gpu, call, wide, there), wide ? status : RK_OK, "");
        CHECK_FAILS(rk_cuda_synchronize(gpu), wide ? RK_OK : status, "");
        check_same(there.results, here.results, count, size, "results");
        if (call == CLOSEST)
            check_same(there.options.normals, here.options.normals, count, 3 * sizeof(float), "normals");
    }
}

/* Frees the world. */
static void compare_world(random_source *random, test_world world, uint32_t build_flags, float reach,
                          size_t count, rk_point_options options)
{
    build_world(cpu, &world, build_flags);
    double *points = points_around(random, &world, reach, count);
    compare_calls(world.tlas, upload_world(&world).tlas, points, count, options, RK_OK);
    free(points);
    free_world(&world);
}

TEST(det4_points_equal_the_cpus_through_instances_with_masks_and_radii)
{
    const uint32_t builds[] = {0, RK_BUILD_PREFER_FAST_TRACE, RK_BUILD_MINIMIZE_MEMORY,
                               RK_BUILD_ALLOW_UPDATE};
    random_source random = {1};
    size_t count = sized(150, 5001);
    uint8_t *masks = host_memory(count);
    float *radii = host_memory(count * sizeof *radii);
    for (size_t i = 0; i < count; i++) {
        masks[i] = (uint8_t)(0x55 * random_below(&random, 4));
        radii[i] = i % 2 ? random_between(&random, 0, 0.2f) : INFINITY;
    }
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++)
        compare_world(&random, random_world(&random, sized(20, 60), 200), builds[i], 4, count,
                      (rk_point_options){.masks = i % 2 ? masks : NULL, .radii = i / 2 ? radii : NULL});
}

TEST(det4_points_equal_the_cpus_at_any_scale)
{
    const float sizes[] = {1, 0x1p-100f, 0x1p58f, 1}, reaches[] = {2, 2, 2, 1e30f};
    random_source random = {2};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        test_mesh soup = random_soup(&random, 300);
        scale_and_move(&soup, sizes[i], (float[3]){0});
        divide_into_geometries(&random, &soup);
        compare_world(&random, world_of(soup), RK_BUILD_PREFER_FAST_TRACE, reaches[i] * sizes[i],
                      sized(100, 2000), (rk_point_options){0});
    }
}

TEST(det4_sides_of_terrain_split_triangles_and_scans_with_holes_equal_the_cpus)
{
    random_source random = {3};
    compare_world(&random, world_of(plates_in_dust(&random)), RK_BUILD_PREFER_FAST_TRACE, 1, 64,
                  (rk_point_options){0});
    test_mesh scan = bumpy_ball(&random, sized(6, 16));
    cut_hole(&scan, (float[]){0, 0, -1}, 0.5f);
    compare_world(&random, world_of(scan), 0, 1, sized(500, 200000), (rk_point_options){0});
    for (uint32_t interior = RK_INTERIOR_AUTO; interior <= RK_INTERIOR_BELOW_Z; interior += 2)
        compare_world(&random, world_of(terrain(32)), 0, 1, sized(200, 20000),
                      (rk_point_options){.interior = interior});
}

TEST(bad_points_and_roots_are_reported_and_overlaps_refused)
{
    random_source random = {4};
    test_world world = world_of(bumpy_ball(&random, 2));
    build_world(cpu, &world, 0);
    const double points[] = {0, 0, 0, 0, NAN, 0, 2, 0, 0, 1e300, 0, 0};
    const rk_accel *blas = upload_world(&world).blases[0];
    compare_calls(world.meshes[0].blas, blas, points, 4, (rk_point_options){0}, RK_BAD_POINT);
    compare_calls(NULL, NULL, points, 1, (rk_point_options){0}, RK_OK);

    double distances[4];
    uint32_t total;
    CHECK_FAILS(rk_signed_distances64(gpu, blas, points, distances, 4, NULL), RK_BAD_POINT, "point 1");
    const rk_accel *zeros = to_device(memset(host_memory(1024), 0, 1024), 1024);
    CHECK_FAILS(rk_signed_distances64(gpu, zeros, points, distances, 1, NULL), RK_BAD_STRUCTURE, "root");
    CHECK_FAILS(rk_overlap_spheres(gpu, blas, &(rk_region_sphere){{0}, 1}, NULL, &total, 1, 0, NULL),
                RK_UNSUPPORTED, "CPU");
    free_world(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(det4_points_equal_the_cpus_through_instances_with_masks_and_radii),
        GPU_TEST(det4_points_equal_the_cpus_at_any_scale),
        GPU_TEST(det4_sides_of_terrain_split_triangles_and_scans_with_holes_equal_the_cpus),
        GPU_TEST(bad_points_and_roots_are_reported_and_overlaps_refused),
    };
    return RUN_GPU_TESTS(tests);
}
