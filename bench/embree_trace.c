#include "embree_trace.h"

#include "base/float_mode.h"
#include "base/tasks.h"

#ifdef __x86_64__
enum { FLUSH_DENORMALS = 0x8040 };
#else
enum { FLUSH_DENORMALS = 1 << 24 };
#endif

enum { RAY_FIELDS = sizeof(rk_ray) / sizeof(float), RAYS_IN_A_TASK = 1024 };

/* A packet of any width has the fields of one ray and its hit, each `width` times. */
#define FIELD(name) ((offsetof(struct RTCRayHit16, name)) / (16 * sizeof(float)))

uint32_t embree_packet_width(RTCDevice device)
{
    return rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_NATIVE_RAY16_SUPPORTED) ? 16 : 8;
}

float *embree_transpose(const ray_set *set, uint32_t width)
{
    const float *from = (const float *)set->rays;
    float *to = NEW(float, RAY_FIELDS * set->count);
    for (size_t i = 0; i < set->count; i++)
        for (size_t field = 0; field < RAY_FIELDS; field++)
            to[(i - i % width) * RAY_FIELDS + field * width + i % width] = from[i * RAY_FIELDS + field];
    return to;
}

RK_INLINE void intersect(RTCScene scene, const int *valid, void *packet,
                         struct RTCIntersectArguments *arguments, size_t width)
{
    if (width == 1)
        rtcIntersect1(scene, packet, arguments);
    else if (width == 8)
        rtcIntersect8(valid, scene, packet, arguments);
    else
        rtcIntersect16(valid, scene, packet, arguments);
}

RK_INLINE void occluded(RTCScene scene, const int *valid, void *packet,
                        struct RTCOccludedArguments *arguments, size_t width)
{
    if (width == 1)
        rtcOccluded1(scene, packet, arguments);
    else if (width == 8)
        rtcOccluded8(valid, scene, packet, arguments);
    else
        rtcOccluded16(valid, scene, packet, arguments);
}

/* Inlined for each width, so that its copies are a few vector moves. */
RK_INLINE void trace_range(const embree_trace *trace, size_t begin, size_t end, size_t width)
{
    struct RTCIntersectArguments closest = {.flags = trace->flags, .feature_mask = RTC_FEATURE_FLAG_ALL};
    if (trace->filter)
        closest.flags |= RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER;
    closest.filter = trace->filter;
    struct RTCOccludedArguments any = {
        .flags = closest.flags, .feature_mask = RTC_FEATURE_FLAG_ALL, .filter = trace->filter};

    size_t field_size = width * sizeof(float);
    _Alignas(64) int valid[16];
    _Alignas(64) float packet[sizeof(struct RTCRayHit16) / sizeof(float)] = {0};
    memset(valid, 0xFF, sizeof valid);
    memset(packet + FIELD(ray.mask) * width, 0xFF, field_size);

    for (size_t i = begin; i < end; i += width) {
        const float *rays = trace->rays + i * RAY_FIELDS;
        float *tfar = packet + FIELD(ray.tfar) * width;
        memcpy(packet, rays, (RAY_FIELDS - 1) * field_size);
        memcpy(tfar, rays + (RAY_FIELDS - 1) * width, field_size);
        if (trace->occlusion) {
            occluded(trace->scene->root, valid, packet, &any, width);
            memcpy((float *)trace->answers + i, tfar, field_size);
        } else {
            memset(packet + FIELD(hit.geomID) * width, 0xFF, field_size);
            intersect(trace->scene->root, valid, packet, &closest, width);
            /* u, v, primID, geomID and instID follow each other, as in rk_hit. */
            float *answers = (float *)(trace->answers + i);
            memcpy(answers, tfar, field_size);
            memcpy(answers + width, packet + FIELD(hit.u) * width, 5 * field_size);
        }
    }
}

static rk_status trace_task(void *argument, size_t task, __attribute__((unused)) uint32_t worker)
{
    const embree_trace *trace = argument;
    size_t begin = task * RAYS_IN_A_TASK;
    size_t end = RK_MIN(begin + RAYS_IN_A_TASK, trace->count);
    rk_write_float_mode(RK_IEEE_MODE | FLUSH_DENORMALS); /* as Embree's manual advises */
    if (trace->width == 1)
        trace_range(trace, begin, end, 1);
    else if (trace->width == 8)
        trace_range(trace, begin, end, 8);
    else
        trace_range(trace, begin, end, 16);
    rk_write_float_mode(RK_IEEE_MODE);
    return RK_OK;
}

void embree_trace_run(void *state)
{
    embree_trace *trace = state;
    rk_loop loop = {.count = rk_divide_up(trace->count, RAYS_IN_A_TASK)};
    must(rk_parallel_for(trace->ctx, loop, trace_task, trace));
}

rk_hit *embree_closest_hits(rk_context *ctx, const embree_scene *scene, const ray_set *set,
                            RTCFilterFunctionN filter)
{
    embree_trace trace = {.ctx = ctx,
                          .scene = scene,
                          .width = 1,
                          .count = set->count,
                          .filter = filter,
                          .rays = (const float *)set->rays,
                          .answers = NEW(rk_hit, set->count)};
    embree_trace_run(&trace);
    for (size_t i = 0; i < set->count; i++)
        embree_translate_hit(scene, &trace.answers[i]);
    return trace.answers;
}
