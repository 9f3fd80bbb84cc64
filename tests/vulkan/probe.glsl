// The tracing shaders of tests/pipeline/shaders/probe.c, compiled with one stage defined.
#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference : require

const uint MISS = 1, CALLABLE = 2, CLOSEST_HIT = 3, ANY_HIT = 4, INTERSECTION = 5, RETURNED = 10;
const uint MAX_EVENTS = 24, NONE = 0xFFFFFFFFu;

struct Job {
    float origin[3], tmin, direction[3], tmax;
    uint flags, mask, hit_offset, hit_multiplier, miss_index, verdicts[3];
    uint filter_period, retraces, callable, nested_calls, action, without_root;
};

struct Event {
    uint stage, tag, trail, primitive, geometry, instance, instance_id, kind, flags;
    float t, tmin, attributes[2];
    float vectors[4][3], transforms[2][3][4];
};

struct Log {
    uint count, index[3], size[3];
    Event events[MAX_EVENTS];
};

struct Parcel {
    uint trail, left;
};

layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Jobs { Job at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Logs { Log at[]; };
layout(push_constant) uniform Globals {
    uvec2 root;
    Jobs jobs;
    Logs logs;
};
layout(shaderRecordEXT, std430) buffer Locals { uint tag; };

#define NUMBER ((gl_LaunchIDEXT.z * gl_LaunchSizeEXT.y + gl_LaunchIDEXT.y) * gl_LaunchSizeEXT.x + gl_LaunchIDEXT.x)
#define JOB jobs.at[NUMBER]
#define LOG logs.at[NUMBER]
#define TRACE(from) \
    traceRayEXT(accelerationStructureEXT(root), JOB.flags, JOB.mask, JOB.hit_offset, JOB.hit_multiplier, \
                JOB.miss_index, vec3(JOB.origin[0], JOB.origin[1], JOB.origin[2]), from, \
                vec3(JOB.direction[0], JOB.direction[1], JOB.direction[2]), JOB.tmax, 0)

uint note(uint stage, uint own_tag, uint trail)
{
    // Atomic, or the driver keeps the count in a register across the shaders that this one calls.
    uint at = min(atomicAdd(LOG.count, 1), MAX_EVENTS - 1);
    LOG.events[at].stage = stage;
    LOG.events[at].tag = own_tag;
    LOG.events[at].trail = trail;
    return at;
}

#if !defined(rgen) && !defined(rcall)
uint note_ray(uint stage, uint own_tag, uint trail)
{
    uint at = note(stage, own_tag, trail);
    LOG.events[at].flags = gl_IncomingRayFlagsEXT;
    LOG.events[at].t = gl_RayTmaxEXT;
    LOG.events[at].tmin = gl_RayTminEXT;
    for (int a = 0; a < 3; a++) {
        LOG.events[at].vectors[0][a] = gl_WorldRayOriginEXT[a];
        LOG.events[at].vectors[1][a] = gl_WorldRayDirectionEXT[a];
    }
    return at;
}
#endif

#if defined(rchit) || defined(rahit) || defined(rint)
hitAttributeEXT vec2 attributes;

void note_hit(uint stage, uint trail)
{
    uint at = note_ray(stage, tag, trail);
    LOG.events[at].primitive = gl_PrimitiveID;
    LOG.events[at].geometry = gl_GeometryIndexEXT;
    LOG.events[at].instance = gl_InstanceID;
    LOG.events[at].instance_id = gl_InstanceCustomIndexEXT;
    for (int a = 0; a < 3; a++) {
        LOG.events[at].vectors[2][a] = gl_ObjectRayOriginEXT[a];
        LOG.events[at].vectors[3][a] = gl_ObjectRayDirectionEXT[a];
        for (int column = 0; column < 4; column++) {
            LOG.events[at].transforms[0][a][column] = gl_ObjectToWorldEXT[column][a];
            LOG.events[at].transforms[1][a][column] = gl_WorldToObjectEXT[column][a];
        }
    }
#ifndef rint
    LOG.events[at].kind = gl_HitKindEXT;
    LOG.events[at].attributes[0] = attributes.x;
    LOG.events[at].attributes[1] = attributes.y;
#endif
}
#endif

#if defined(rmiss) || defined(rchit)
layout(location = 1) rayPayloadInEXT Parcel payload;
layout(location = 0) rayPayloadEXT Parcel passed;

void go_on(float tmin)
{
    if (payload.left == 0)
        return;
    passed = Parcel(payload.trail, payload.left - 1);
    TRACE(tmin);
    payload = passed;
    note_ray(RETURNED, 0, payload.trail);
}
#endif

#if defined(rgen)
layout(location = 0) rayPayloadEXT Parcel passed;

void main()
{
    for (int a = 0; a < 3; a++) {
        LOG.index[a] = gl_LaunchIDEXT[a];
        LOG.size[a] = gl_LaunchSizeEXT[a];
    }
    passed = Parcel(1, JOB.retraces);
    TRACE(JOB.tmin);
    note(RETURNED, tag, passed.trail);
}

#elif defined(rmiss)
void main()
{
    payload.trail = 10 * payload.trail + MISS + 1;
    note_ray(MISS, tag, payload.trail);
    go_on(0);
}

#elif defined(rchit)
layout(location = 2) callableDataEXT Parcel parameter;

void main()
{
    payload.trail = 10 * payload.trail + CLOSEST_HIT + 1;
    note_hit(CLOSEST_HIT, payload.trail);
    parameter = Parcel(payload.trail, JOB.nested_calls);
    if (JOB.callable != NONE)
        executeCallableEXT(JOB.callable, 2);
    payload.trail = parameter.trail;
    go_on(gl_HitTEXT + 0.125);
}

#elif defined(rahit)
void main()
{
    note_hit(ANY_HIT, 0);
    uint verdict = JOB.verdicts[gl_HitKindEXT > 127 ? uint(gl_GeometryIndexEXT) : gl_HitKindEXT];
    if (verdict == 0)
        ignoreIntersectionEXT;
    if (verdict == 2)
        terminateRayEXT;
}

#elif defined(rint)
// For rays that pass through both z faces of the stage's shrunken boxes.
void main()
{
    note_hit(INTERSECTION, 0);
    for (uint kind = 2; kind > 0; kind--) {
        float z = 4 * gl_PrimitiveID + ((kind == 2) == (gl_ObjectRayDirectionEXT.z > 0) ? 3 : 1);
        float t = (z - gl_ObjectRayOriginEXT.z) / gl_ObjectRayDirectionEXT.z;
        attributes = vec2(t + 100, kind);
        reportIntersectionEXT(t, kind);
    }
}

#elif defined(rcall)
layout(location = 1) callableDataInEXT Parcel payload;
layout(location = 2) callableDataEXT Parcel parameter;

void main()
{
    payload.trail = 10 * payload.trail + CALLABLE + 1;
    note(CALLABLE, tag, payload.trail);
    if (payload.left == 0)
        return;
    parameter = Parcel(payload.trail, payload.left - 1);
    executeCallableEXT(JOB.callable, 2);
    payload = parameter;
}
#endif
