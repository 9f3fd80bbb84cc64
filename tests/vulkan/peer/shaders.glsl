// Every shader of the peer. It is compiled with one query (closest, occluded or general) and one stage (rgen,
// rmiss, rchit, rahit or rint) defined, so that each query has only the payload and the work that it needs.
#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require

const uint NONE = 0xFFFFFFFFu;
const uint FILTER_PERIOD = 3;

struct Ray {
    vec4 origin_tmin, direction_tmax;
};

struct Box {
    float low[3], high[3];
};

#ifdef occluded
#define Answer uint8_t
#define Payload uint
#else
struct Answer {
    vec2 t_u;
    float v;
    uint primitive, geometry, instance;
#ifdef general
    uint kind, instance_id;
#endif
};
#define Payload Answer
#endif

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Rays { Ray at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Boxes { Box at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) writeonly buffer Answers { Answer at[]; };

// The same as `launch` in trace.c.
layout(push_constant) uniform Launch {
    uvec2 tlas;
    Rays rays;
    Answers answers;
    Boxes boxes;
    uint count, flags, mask, geometries, primitives;
};

#if defined(rgen)
layout(location = 0) rayPayloadEXT Payload payload;

uint ray_index()
{
    uvec2 pixel = gl_LaunchIDEXT.xy;
    if (gl_LaunchSizeEXT.y == 1)
        return pixel.x;
    uint tile = pixel.y / 4 * (gl_LaunchSizeEXT.x / 8) + pixel.x / 8;
    return tile * 32 + pixel.y % 4 * 8 + pixel.x % 8;
}

void main()
{
    uint i = ray_index();
    if (i >= count)
        return;
#if defined(general)
    uint ray_flags = flags, ray_mask = mask;
#elif defined(closest)
    const uint ray_flags = gl_RayFlagsOpaqueEXT, ray_mask = 0xFF;
#else
    const uint ray_flags =
        gl_RayFlagsOpaqueEXT | gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
    const uint ray_mask = 0xFF;
    payload = 1;
#endif
    Ray ray = rays.at[i];
    traceRayEXT(accelerationStructureEXT(tlas), ray_flags, ray_mask, 0, 0, 0, ray.origin_tmin.xyz,
                ray.origin_tmin.w, ray.direction_tmax.xyz, ray.direction_tmax.w, 0);
#ifdef occluded
    answers.at[i] = uint8_t(payload);
#else
    answers.at[i] = payload;
#endif
}

#elif defined(rmiss)
layout(location = 0) rayPayloadInEXT Payload payload;

void main()
{
    const vec2 infinite_t = vec2(uintBitsToFloat(0x7F800000u), 0);
#if defined(general)
    payload = Answer(infinite_t, 0, NONE, NONE, NONE, 0, NONE);
#elif defined(closest)
    payload = Answer(infinite_t, 0, NONE, NONE, NONE);
#else
    payload = 0;
#endif
}

#elif defined(rchit)
layout(location = 0) rayPayloadInEXT Payload payload;
hitAttributeEXT vec2 barycentrics;

void main()
{
    payload.t_u = vec2(gl_HitTEXT, barycentrics.x);
    payload.v = barycentrics.y;
    payload.primitive = gl_PrimitiveID;
    payload.geometry = gl_GeometryIndexEXT;
    payload.instance = gl_InstanceID;
#ifdef general
    payload.kind = gl_HitKindEXT;
    payload.instance_id = gl_InstanceCustomIndexEXT;
#endif
}

#elif defined(rahit)
void main()
{
    if (uint(gl_PrimitiveID + gl_GeometryIndexEXT + gl_InstanceCustomIndexEXT) % FILTER_PERIOD == 0)
        ignoreIntersectionEXT;
}

#elif defined(rint)
// It writes no attributes, since lavapipe keeps those of reports that it rejects.
void main()
{
    Box box = boxes.at[(gl_InstanceID * geometries + gl_GeometryIndexEXT) * primitives + gl_PrimitiveID];
    vec3 low = vec3(box.low[0], box.low[1], box.low[2]);
    vec3 half_size = (vec3(box.high[0], box.high[1], box.high[2]) - low) / 2;
    float radius = 0.998 * min(half_size.x, min(half_size.y, half_size.z));

    vec3 direction = gl_ObjectRayDirectionEXT;
    vec3 to_centre = low + half_size - gl_ObjectRayOriginEXT;
    float nearest_t = dot(to_centre, direction) / dot(direction, direction);
    vec3 gap = to_centre - nearest_t * direction;
    float depth_squared = radius * radius - dot(gap, gap);
    if (!(depth_squared > 0))
        return;
    float half_chord = sqrt(depth_squared / dot(direction, direction));
    bool leaving = nearest_t - half_chord < gl_RayTminEXT;
    reportIntersectionEXT(leaving ? nearest_t + half_chord : nearest_t - half_chord, uint(leaving));
}
#endif
