/* Procedural primitives: a sphere at each of the model's triangles, against Embree's user geometry. Both call
 * one function, so their hits must be at the same t. */
#include "sections.h"
#include "structure.h"
#include "trial.h"

const char *const sphere_places[] = {"leaves:100k", NULL};

typedef struct {
    float centre[3], radius;
} sphere;

/* Where the ray enters, or NaN. */
static float enter_sphere(const sphere *s, const float origin[3], const float direction[3])
{
    float along = 0, speed = 0, gap = 0;
    for (int axis = 0; axis < 3; axis++) {
        along += (s->centre[axis] - origin[axis]) * direction[axis];
        speed += direction[axis] * direction[axis];
    }
    float middle = along / speed;
    for (int axis = 0; axis < 3; axis++) {
        float off = origin[axis] + middle * direction[axis] - s->centre[axis];
        gap += off * off;
    }
    return middle - sqrtf((s->radius * s->radius - gap) / speed);
}

static rk_box box_around(const sphere *s)
{
    rk_box box;
    for (int axis = 0; axis < 3; axis++) {
        box.min[axis] = s->centre[axis] - 1.01f * s->radius;
        box.max[axis] = s->centre[axis] + 1.01f * s->radius;
    }
    return box;
}

static bool our_intersect(void *spheres, rk_candidate *candidate)
{
    const rk_ray *ray = &candidate->object_ray;
    float t = enter_sphere((const sphere *)spheres + candidate->hit.primitive, ray->origin, ray->direction);
    candidate->hit.t = t;
    return t >= ray->tmin && t <= ray->tmax;
}

static void embree_bounds(const struct RTCBoundsFunctionArguments *call)
{
    rk_box box = box_around((const sphere *)call->geometryUserPtr + call->primID);
    *call->bounds_o =
        (struct RTCBounds){box.min[0], box.min[1], box.min[2], 0, box.max[0], box.max[1], box.max[2], 0};
}

/* Lowers the lane's tfar if it hits. */
RK_INLINE bool embree_enter(const sphere *s, float *packet, size_t width, size_t lane)
{
    float *of = packet + lane, *tfar = of + EMBREE_FIELD(ray.tfar) * width;
    const float *from = of + EMBREE_FIELD(ray.org_x) * width, *to = of + EMBREE_FIELD(ray.dir_x) * width;
    float t = enter_sphere(s, (float[]){from[0], from[width], from[2 * width]},
                           (float[]){to[0], to[width], to[2 * width]});
    if (!(t >= of[EMBREE_FIELD(ray.tnear) * width] && t <= *tfar))
        return false;
    *tfar = t;
    return true;
}

static void embree_intersect(const struct RTCIntersectFunctionNArguments *call)
{
    const sphere *s = (const sphere *)call->geometryUserPtr + call->primID;
    for (size_t lane = 0; lane < call->N; lane++) {
        if (call->valid[lane] && embree_enter(s, (float *)call->rayhit, call->N, lane)) {
            ((uint32_t *)call->rayhit)[EMBREE_FIELD(hit.primID) * call->N + lane] = call->primID;
            ((uint32_t *)call->rayhit)[EMBREE_FIELD(hit.geomID) * call->N + lane] = call->geomID;
        }
    }
}

static void embree_occluded(const struct RTCOccludedFunctionNArguments *call)
{
    const sphere *s = (const sphere *)call->geometryUserPtr + call->primID;
    for (size_t lane = 0; lane < call->N; lane++)
        if (call->valid[lane] && embree_enter(s, (float *)call->ray, call->N, lane))
            ((float *)call->ray)[EMBREE_FIELD(ray.tfar) * call->N + lane] = -INFINITY;
}

static embree_scene embree_of_spheres(const session *s, sphere *spheres, uint32_t count)
{
    RTCScene scene = embree_new_scene(s->device, (embree_style){.quality = RTC_BUILD_QUALITY_HIGH});
    RTCGeometry geometry = rtcNewGeometry(s->device, RTC_GEOMETRY_TYPE_USER);
    rtcSetGeometryUserPrimitiveCount(geometry, count);
    rtcSetGeometryUserData(geometry, spheres);
    rtcSetGeometryBoundsFunction(geometry, embree_bounds, NULL);
    rtcSetGeometryIntersectFunction(geometry, embree_intersect);
    rtcSetGeometryOccludedFunction(geometry, embree_occluded);
    embree_attach(scene, geometry);
    rtcCommitScene(scene);
    return (embree_scene){.model = s->subject->model, .root = scene};
}

void measure_boxes(session *s)
{
    const model *m = s->subject->model;
    uint32_t count = (uint32_t)model_triangle_count(m);
    sphere *spheres = NEW(sphere, count);
    rk_box *boxes = NEW(rk_box, count);
    for (uint32_t i = 0; i < count; i++) {
        triangle t = model_triangle(m, &(rk_hit){.primitive = i});
        narrow((t.corners[0] + t.corners[1] + t.corners[2]) / 3, spheres[i].centre);
        spheres[i].radius = (float)(0.15 * length(t.corners[1] - t.corners[0]));
        boxes[i] = box_around(&spheres[i]);
    }
    rk_geometry geometry = {
        .type = RK_GEOMETRY_BOXES, .flags = RK_GEOMETRY_OPAQUE, .boxes = {count, boxes, sizeof *boxes}};
    rk_build_desc ours =
        structure_prepare_blas(s->ctx, &(rk_mesh){NULL, &geometry, 1}, s->subject->build_flags);
    must(rk_build(s->ctx, &ours));
    embree_scene theirs = s->device ? embree_of_spheres(s, spheres, count) : (embree_scene){0};
    trial t = {.root = ours.result.data,
               .procedural = &theirs,
               .options = &(rk_trace_options){.intersect = our_intersect, .user = spheres}};
    trial_fill_row(s, session_row(s, "Spheres in boxes", RAY_RATE), t, ALL_RAY_KINDS);
    embree_release(&theirs);
    structure_free(&ours);
    free(boxes);
    free(spheres);
}
