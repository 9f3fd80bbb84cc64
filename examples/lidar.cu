/* A spinning lidar, simulated in a kernel of our own. It stands in a room with a mirror on one wall and a
 * pane of glass before another. A beam bounces off the mirror, and passes through the glass. */
#include <raykiln.h>
#include <raykiln/cuda_device.h>

#include <stdio.h>
#include <stdlib.h>

enum { RINGS = 32, STEPS = 1024, BEAMS = RINGS * STEPS, BLOCK = 128 };
enum { WALLS, MIRROR, GLASS, SURFACES };
static const float MAX_RANGE = 100;

static void check(rk_status status)
{
    if (status == RK_OK)
        return;
    fprintf(stderr, "%s: %s\n", rk_status_name(status), rk_last_error());
    exit(1);
}

/* Returns the nearest surface that is not glass, or a miss. Glass is the one geometry that is not opaque, so
 * the query offers it as a candidate, which we leave uncommitted. */
static __device__ rk_hit trace_beam(const rk_accel *room, const rk_ray *beam)
{
    rk_device_query query = {};
    rk_query_hit found;
    rk_device_query_start(&query, room, beam, 0, 0xFF);
    while (rk_device_query_proceed(&query))
        continue;
    return rk_device_query_committed(&query, &found) == RK_OK ? found.hit : rk_no_hit(INFINITY);
}

static __global__ void scan(const rk_accel *room, float *ranges, uint8_t *blocked_nearby)
{
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    float turn = 2.0f * (index % STEPS) / STEPS, rise = ((int)(index / STEPS) - RINGS / 2) / 180.0f;
    rk_ray beam = {
        {0, 0, 1}, 0, {cospif(turn) * cospif(rise), sinpif(turn) * cospif(rise), sinpif(rise)}, MAX_RANGE};
    rk_hit hit = trace_beam(room, &beam);
    ranges[index] = hit.t;

    rk_ray bumper = beam;
    bumper.tmax = 2.5f;
    blocked_nearby[index] = rk_device_occluded(room, &bumper, 0, 0xFF);

    if (hit.geometry != MIRROR)
        return;
    for (int a = 0; a < 3; a++)
        beam.origin[a] += hit.t * beam.direction[a];
    beam.direction[0] = -beam.direction[0];
    beam.tmin = 0.001f;
    ranges[index] += rk_device_closest(room, &beam, RK_RAY_CULL_NON_OPAQUE, 0xFF).t;
}

static rk_geometry triangles(const float (*vertices)[3], const uint32_t *indices, uint32_t index_count,
                             uint32_t flags)
{
    rk_geometry geometry = {RK_GEOMETRY_TRIANGLES, flags};
    geometry.triangles = {NULL,    RK_INDEX_UINT32, RK_VERTEX_FLOAT32_XYZ, index_count, 8,
                          indices, vertices,        sizeof *vertices};
    return geometry;
}

/* The room is 10 by 8 by 3 metres, about the lidar. The mirror is at x = 4, and the glass at y = 2. */
static rk_scene *build_room(rk_context *gpu)
{
    static const float room[8][3] = {{-5, -4, 0}, {5, -4, 0}, {-5, 4, 0}, {5, 4, 0},
                                     {-5, -4, 3}, {5, -4, 3}, {-5, 4, 3}, {5, 4, 3}};
    static const float panes[8][3] = {{4, -1, 0}, {4, 1, 0}, {4, -1, 2}, {4, 1, 2},
                                      {-1, 2, 0}, {1, 2, 0}, {-1, 2, 2}, {1, 2, 2}};
    static const uint32_t faces[36] = {0, 1, 2, 1, 3, 2, 4, 5, 6, 5, 7, 6, 0, 1, 4, 1, 5, 4,
                                       2, 3, 6, 3, 7, 6, 0, 2, 4, 2, 6, 4, 1, 3, 5, 3, 7, 5};
    const rk_geometry surfaces[SURFACES] = {triangles(room, faces, 36, RK_GEOMETRY_OPAQUE),
                                            triangles(panes, faces, 6, RK_GEOMETRY_OPAQUE),
                                            triangles(panes, faces + 6, 6, 0)};
    const rk_mesh mesh = {"room", surfaces, SURFACES};
    const rk_scene_desc desc = {&mesh, 1};
    rk_scene *scene;
    check(rk_scene_create(gpu, &desc, &scene));
    return scene;
}

int main(void)
{
    static float ranges[BEAMS];
    static uint8_t blocked_nearby[BEAMS];
    rk_context *gpu;
    void *device_ranges, *device_blocked;
    check(rk_cuda_context_create(NULL, NULL, &gpu));
    rk_scene *room = build_room(gpu);
    check(rk_cuda_allocate(gpu, sizeof ranges, &device_ranges));
    check(rk_cuda_allocate(gpu, sizeof blocked_nearby, &device_blocked));

    /* By default raykiln shares the CUDA runtime's context and stream. */
    scan<<<BEAMS / BLOCK, BLOCK>>>(rk_scene_root(room), (float *)device_ranges, (uint8_t *)device_blocked);
    check(rk_cuda_copy(gpu, ranges, device_ranges, sizeof ranges));
    check(rk_cuda_copy(gpu, blocked_nearby, device_blocked, sizeof blocked_nearby));

    const char *const sights[] = {"into the mirror", "through the glass", "at the far wall",
                                  "at the near wall"};
    for (int quarter = 0; quarter < 4; quarter++) {
        int beam = RINGS / 2 * STEPS + quarter * STEPS / 4;
        printf("%s: %.2f m%s\n", sights[quarter], ranges[beam],
               blocked_nearby[beam] ? ", but the way is blocked" : "");
    }
    rk_cuda_release(gpu, device_ranges);
    rk_cuda_release(gpu, device_blocked);
    rk_scene_close(room);
    rk_context_destroy(gpu);
    return 0;
}
