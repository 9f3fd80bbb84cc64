// diffuse.c and diffuse.h for a Vulkan driver, compiled with one stage defined.
#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference : require

struct Pixel {
    float light;
    uint rays;
};

struct Hit {
    float t;
    vec3 normal;
};

layout(buffer_reference, std430, buffer_reference_align = 8) writeonly buffer Pixels { Pixel at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Floats { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Words { uint at[]; };
layout(push_constant) uniform Job {
    uvec2 scene;
    Pixels pixels;
    Floats normals;
    Words starts;
    float eye[3], forward[3], right[3], up[3], light[3], lift;
    uint samples, moves;
};

#if defined(rgen)
layout(location = 0) rayPayloadEXT Hit hit;

#define VECTOR(array) vec3(array[0], array[1], array[2])
const uint FLAGS = gl_RayFlagsOpaqueEXT;
const uint SHADOW_FLAGS = FLAGS | gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;

uint next_bits(inout uint state)
{
    state = state * 747796405u + 2891336453u;
    uint word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
}

float next_uniform(inout uint state)
{
    return float(next_bits(state) >> 8) / 16777216.0;
}

vec3 next_diffuse_direction(inout uint state, vec3 normal)
{
    float z = 2 * next_uniform(state) - 1;
    float angle = 6.2831853 * next_uniform(state), radius = sqrt(1 - z * z);
    return normalize(normal + 0.9999 * vec3(radius * cos(angle), radius * sin(angle), z));
}

void follow_path(vec3 direction, inout uint random, inout Pixel pixel)
{
    vec3 origin = VECTOR(eye);
    float weight = 1;
    for (int segment = 0; segment < 4; segment++) {
        traceRayEXT(accelerationStructureEXT(scene), FLAGS, 0xFF, 0, 0, 0, origin, 0, direction, 3e38, 0);
        pixel.rays++;
        if (hit.t < 0) {
            pixel.light += weight;
            return;
        }
        vec3 normal = normalize(dot(hit.normal, direction) < 0 ? hit.normal : -hit.normal);
        if (isnan(normal.x) || isinf(normal.x))
            return;
        origin = origin + hit.t * direction + lift * normal;
        weight *= 0.7;
        vec3 way = VECTOR(light) - origin;
        float cosine = dot(normal, normalize(way));
        if (cosine > 0) {
            hit.t = 0;
            traceRayEXT(accelerationStructureEXT(scene), SHADOW_FLAGS, 0xFF, 0, 0, 0, origin, 0, way, 1, 0);
            pixel.rays++;
            pixel.light += hit.t < 0 ? weight * cosine : 0;
        }
        direction = next_diffuse_direction(random, normal);
    }
}

void main()
{
    uint side = gl_LaunchSizeEXT.x, index = gl_LaunchIDEXT.y * side + gl_LaunchIDEXT.x;
    uint seed = 0, mixed = index + next_bits(seed), random = next_bits(mixed);
    Pixel pixel = Pixel(0, 0);
    for (uint i = 0; i < samples; i++) {
        float across = 2 * (gl_LaunchIDEXT.x + next_uniform(random)) / side - 1;
        float upwards = 1 - 2 * (gl_LaunchIDEXT.y + next_uniform(random)) / side;
        follow_path(VECTOR(forward) + across * VECTOR(right) + upwards * VECTOR(up), random, pixel);
    }
    pixels.at[index] = pixel;
}

#elif defined(rmiss)
layout(location = 0) rayPayloadInEXT Hit hit;

void main()
{
    hit.t = -1;
}

#elif defined(rchit)
layout(location = 0) rayPayloadInEXT Hit hit;

void main()
{
    uint at = 3 * (starts.at[gl_InstanceCustomIndexEXT + gl_GeometryIndexEXT] + gl_PrimitiveID);
    hit.t = gl_HitTEXT;
    hit.normal = vec3(normals.at[at], normals.at[at + 1], normals.at[at + 2]);
    if (moves != 0)
        hit.normal = hit.normal * mat3(gl_WorldToObjectEXT);
}
#endif
