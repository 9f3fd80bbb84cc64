#include "trace/fixtures.h"

test_mesh sheets(uint32_t count, float top, float step)
{
    test_mesh mesh = blank_mesh(count);
    for (uint32_t i = 0; i < count; i++) {
        float z = top - (float)i * step;
        set_triangle(&mesh, i, (float[9]){0, 0, z, 4, 0, z, 0, 4, z});
    }
    return mesh;
}

test_mesh cube(void)
{
    random_source unused = {0};
    test_mesh mesh = bumpy_ball(&unused, 1);
    for (uint32_t i = 0; i < 9 * mesh.count; i++) {
        float *coordinate = &mesh.primitives[i / 9].corner[i / 3 % 3][i % 3];
        *coordinate = *coordinate > 0 ? 2 : 0;
    }
    return mesh;
}

test_world built_world(test_mesh mesh, uint32_t build_flags)
{
    test_world world = world_of(mesh);
    build_world(BEST_CONTEXT, &world, build_flags);
    return world;
}

rk_hit agreed_hit(const test_world *world, rk_ray ray, const rk_trace_options *options)
{
    enum { A_PACKET_AND_A_STREAM = 64 + 20 };
    rk_ray rays[A_PACKET_AND_A_STREAM];
    for (size_t i = 0; i < A_PACKET_AND_A_STREAM; i++)
        rays[i] = ray;
    check_every_path(world, rays, A_PACKET_AND_A_STREAM, options);
    rk_hit hit;
    CHECK_OK(rk_trace_closest(BEST_CONTEXT, world->tlas, &ray, &hit, 1, options));
    return hit;
}
