/* The same path tracer as one would write it on Embree, over its best structure. */
#include "base/tasks.h"
#include "embree.h"
#include "format/instance.h"
#include "shaders/diffuse.h"
#include "tracers.h"

enum { TILE_SIDE = 8 };

typedef struct {
    tracer base;
    const picture *wanted;
    diffuse_job job;
    RTCDevice device;
    embree_scene scene;
    rk_float3x4 *normal_transforms; /* for each instance */
} embree_tracer;

static struct RTCRay ray_of(rk_float3 origin, rk_float3 direction, float tmax)
{
    return (struct RTCRay){.org_x = origin.x,
                           .org_y = origin.y,
                           .org_z = origin.z,
                           .dir_x = direction.x,
                           .dir_y = direction.y,
                           .dir_z = direction.z,
                           .tfar = tmax,
                           .mask = UINT32_MAX};
}

static diffuse_hit find_hit(const void *state, const diffuse_job *job, rk_float3 origin, rk_float3 direction)
{
    const embree_tracer *self = state;
    struct RTCRayHit both = {.ray = ray_of(origin, direction, INFINITY),
                             .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    rtcIntersect1(self->scene.root, &both, NULL);
    if (both.hit.geomID == RTC_INVALID_GEOMETRY_ID)
        return (diffuse_hit){.t = -1};
    rk_float3 normal = {both.hit.Ng_x, both.hit.Ng_y, both.hit.Ng_z};
    if (job->moves)
        normal = rk_transform_normal(self->normal_transforms[both.hit.instID[0]], normal);
    return (diffuse_hit){both.ray.tfar, normal};
}

static bool is_clear(const void *state, const diffuse_job *job, rk_float3 origin, rk_float3 way)
{
    (void)job;
    struct RTCRay ray = ray_of(origin, way, 1);
    rtcOccluded1(((const embree_tracer *)state)->scene.root, &ray, NULL);
    return ray.tfar >= 0;
}

static rk_status draw_band(void *state, size_t band, uint32_t worker)
{
    (void)worker;
    const embree_tracer *self = state;
    uint32_t side = self->wanted->side;
    for (uint32_t left = 0; left < side; left += TILE_SIDE)
        for (uint32_t i = 0; i < TILE_SIDE * TILE_SIDE; i++)
            draw_pixel(self, &self->job, left + i % TILE_SIDE, (uint32_t)band * TILE_SIDE + i / TILE_SIDE,
                       side);
    return RK_OK;
}

static double draw(tracer *base, diffuse_pixel *pixels)
{
    embree_tracer *self = (embree_tracer *)base;
    uint32_t side = self->wanted->side;
    double start = wall_seconds();
    must(rk_parallel_for(self->wanted->ctx, (rk_loop){.count = side / TILE_SIDE}, draw_band, self));
    double seconds = wall_seconds() - start;
    if (pixels)
        memcpy(pixels, self->job.pixels, sizeof *pixels * side * side);
    return seconds;
}

static void close_embree(tracer *base)
{
    embree_tracer *self = (embree_tracer *)base;
    embree_release(&self->scene);
    rtcReleaseDevice(self->device);
    free(self->job.pixels);
    free(self->normal_transforms);
    free(self);
}

tracer *open_embree(const picture *wanted)
{
    const model *m = wanted->subject->model;
    embree_tracer *self = NEW(embree_tracer, 1);
    *self = (embree_tracer){.base = {draw, close_embree},
                            .wanted = wanted,
                            .job = wanted->job,
                            .device = embree_device(wanted->ctx)};
    self->scene = embree_build(self->device, m, (embree_style){.quality = RTC_BUILD_QUALITY_HIGH}, NULL);
    self->job.pixels = NEW(diffuse_pixel, (size_t)wanted->side * wanted->side);
    self->normal_transforms = NEW(rk_float3x4, m->placement_count);
    for (uint32_t i = 0; i < m->placement_count; i++) {
        float transform[3][4], inverse[3][3];
        placement_narrow(&m->placements[i], transform);
        rk_invert_transform(transform, inverse);
        for (int row = 0; row < 3; row++)
            memcpy(self->normal_transforms[i].m[row], inverse[row], sizeof inverse[row]);
    }
    return &self->base;
}
