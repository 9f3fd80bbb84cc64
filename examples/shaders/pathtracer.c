/* A path tracer for any scene, lit by a sun and a sky.
 *
 *     raykiln pipeline compile examples/shaders/pathtracer.c -o pathtracer.rkp
 *     raykiln pipeline run pathtracer.rkp --scene kitchen.rks -o kitchen.png
 *
 * An instance's hit_group makes it solid (0), a screen with holes (1) or spheres in boxes (2). Bits 20 and 21
 * of its id choose the material. examples/courtyard.c makes a scene that has them all. */
#include "sampling.h"

#include <raykiln/picture.h>
#include <raykiln/shader.h>

typedef struct {
    rk_ray next;
    rk_float3 light, weight; /* gathered so far, and the share of further light that reaches the eye */
    uint32_t random;
    bool ended, mirrored; /* whether the path has met only mirrors and glass, and so may see the sun */
} path;

/* A material sets the last two fields. */
typedef struct {
    rk_float3 incoming, normal; /* which faces the incoming ray */
    bool entering;
    uint32_t random;
    rk_float3 outgoing;
    bool diffuse;
} scattering;

/* In the order of their declarations, which is that of the tables. */
enum { MISS_SKY, MISS_SUNLIT };
enum { MATTE, METAL, GLASS, MATERIALS };

RK_GLOBAL_ROOT_SIGNATURE(RK_PICTURE_SIGNATURE, "");
RK_SHADER_CONFIG(sizeof(path), sizeof(rk_float3));
RK_PIPELINE_CONFIG(2, 0);
RK_TRIANGLE_HIT_GROUP(solid, "", "shade_triangle");
RK_TRIANGLE_HIT_GROUP(screen, "cut_holes", "shade_triangle");
RK_PROCEDURAL_HIT_GROUP(spheres, "", "shade_sphere", "intersect_sphere");

/* Over the viewer's left shoulder, nearly side-on. */
static rk_float3 towards_sun(const rk_picture *picture)
{
    rk_float3 sun = rk_step3(picture->zenith, rk_normalize3(picture->right), -1.1f);
    return rk_normalize3(rk_step3(sun, picture->forward, 0.35f));
}

static rk_float3 colour_of(uint32_t number)
{
    static const float palette[][3] = {{0.56f, 0.52f, 0.45f}, {0.36f, 0.33f, 0.30f}, {0.70f, 0.25f, 0.12f},
                                       {0.95f, 0.68f, 0.32f}, {0.12f, 0.36f, 0.42f}, {0.62f, 0.64f, 0.45f}};
    return rk_load3(palette[number % (sizeof palette / sizeof *palette)]);
}

RK_RAY_GENERATION(camera, rk_picture, rk_none)
{
    rk_uint3 pixel = rk_dispatch_index(self), size = rk_dispatch_size(self);
    uint32_t index = pixel.y * size.x + pixel.x;
    path state;
    state.light = rk_make3(0, 0, 0);
    state.random = random_state_of(index, globals->seed);
    for (uint32_t sample = 0; sample < globals->samples; sample++) {
        float x = 2 * ((float)pixel.x + next_uniform(&state.random)) / (float)size.x - 1;
        float y = 1 - 2 * ((float)pixel.y + next_uniform(&state.random)) / (float)size.y;
        rk_float3 direction = rk_step3(rk_step3(globals->forward, globals->right, x), globals->up, y);
        state.next = rk_make_ray(globals->eye, 0, rk_normalize3(direction), INFINITY);
        state.weight = rk_make3(1, 1, 1);
        state.ended = false;
        state.mirrored = true;
        for (uint32_t bounce = 0; bounce <= globals->bounces && !state.ended; bounce++)
            rk_trace_ray(self, globals->scene, RK_RAY_RELATIVE, 0xFF, 0, 0, MISS_SKY, state.next, &state);
    }
    globals->pixels[index] = rk_scale3(state.light, 1 / (float)globals->samples);
}

static void gather(path *state, rk_float3 light)
{
    state->light = rk_add3(state->light, rk_mul3(state->weight, light));
}

RK_MISS(sky, rk_picture, rk_none, path)
{
    rk_float3 direction = rk_world_ray_direction(self);
    float height = sqrtf(fmaxf(rk_dot3(direction, globals->zenith), 0));
    gather(payload, rk_step3(rk_make3(0.75f, 0.76f, 0.78f), rk_make3(-0.55f, -0.42f, -0.16f), height));
    if (payload->mirrored && rk_dot3(direction, towards_sun(globals)) > 0.995f)
        gather(payload, rk_make3(8, 7, 5));
    payload->ended = true;
}

RK_MISS(sunlit, rk_none, rk_none, bool)
{
    *payload = true;
}

static void gather_sunlight(const rk_shader *self, const rk_picture *picture, path *state,
                            rk_hit_surface surface)
{
    rk_float3 sun = rk_step3(towards_sun(picture), next_on_sphere(&state->random), 0.015f);
    float cosine = rk_dot3(sun, surface.normal);
    bool lit = false;
    if (cosine > 0)
        rk_trace_ray(self, picture->scene,
                     RK_RAY_RELATIVE | RK_RAY_ACCEPT_FIRST_HIT | RK_RAY_SKIP_CLOSEST_HIT, 0xFF, 0, 0,
                     MISS_SUNLIT, rk_make_ray(rk_off_surface(surface, sun), 0, sun, INFINITY), &lit);
    if (lit)
        gather(state, rk_scale3(rk_make3(1.25f, 1.05f, 0.8f), cosine));
}

static void shade(const rk_shader *self, const rk_picture *picture, path *state, rk_hit_surface surface,
                  uint32_t material, rk_float3 colour)
{
    scattering event;
    event.incoming = rk_world_ray_direction(self);
    event.entering = rk_dot3(event.incoming, surface.normal) < 0;
    event.normal = surface.normal = rk_scale3(surface.normal, event.entering ? 1 : -1);
    event.random = state->random;
    rk_call_shader(self, material, &event);
    state->random = event.random;
    if (material != GLASS)
        state->weight = rk_mul3(state->weight, colour);
    if (event.diffuse) {
        /* A faint lamp at the eye, so that closed rooms are not black. */
        float glow = state->mirrored ? -0.12f * rk_dot3(event.incoming, event.normal) : 0;
        gather(state, rk_make3(glow, glow, glow));
        gather_sunlight(self, picture, state, surface);
        state->mirrored = false;
    }
    state->next = rk_make_ray(rk_off_surface(surface, event.outgoing), 0, event.outgoing, INFINITY);
}

RK_CLOSEST_HIT(shade_triangle, rk_picture, rk_none, path, rk_barycentrics)
{
    uint32_t id = rk_hit_instance_id(self);
    shade(self, globals, payload, rk_surface_of_hit(self), (id >> 20) % MATERIALS,
          colour_of((id & 0xFFFFF) + rk_geometry_index(self)));
}

/* Two grids of round holes in the object's xy plane. Shadow rays pass through them too. */
RK_ANY_HIT(cut_holes, rk_none, rk_none, rk_none, rk_barycentrics)
{
    rk_ray ray = rk_object_ray(self);
    rk_float3 point = rk_step3(rk_load3(ray.origin), rk_load3(ray.direction), rk_ray_t_current(self));
    float x = fabsf(point.x - floorf(point.x) - 0.5f), y = fabsf(point.y - floorf(point.y) - 0.5f);
    bool in_hole = x * x + y * y < 0.15f || (0.5f - x) + (0.5f - y) < 0.24f;
    return in_hole ? RK_IGNORE : RK_ACCEPT;
}

/* The sphere that fits the box's width. Its attributes are the normal. */
RK_INTERSECTION(intersect_sphere, rk_none, rk_none)
{
    rk_corners box = rk_hit_corners(self);
    rk_ray ray = rk_object_ray(self);
    rk_float3 direction = rk_load3(ray.direction), half = rk_scale3(rk_sub3(box.at[1], box.at[0]), 0.5f);
    rk_float3 from_centre = rk_sub3(rk_load3(ray.origin), rk_add3(box.at[0], half));
    float speed_squared = rk_dot3(direction, direction);
    float nearest_t = -rk_dot3(from_centre, direction) / speed_squared;
    rk_float3 nearest = rk_step3(from_centre, direction, nearest_t);
    float depth_squared = half.x * half.x - rk_dot3(nearest, nearest);
    bool committed = false;
    for (int side = -1; side <= 1 && depth_squared > 0 && !committed; side += 2) {
        float step = (float)side * sqrtf(depth_squared / speed_squared);
        rk_float3 normal = rk_step3(nearest, direction, step);
        RK_REPORT_HIT(self, nearest_t + step, 0, &normal, &committed);
    }
}

RK_CLOSEST_HIT(shade_sphere, rk_picture, rk_none, path, rk_float3)
{
    rk_hit_surface surface = rk_surface_of_hit(self);
    surface.normal = rk_normalize3(rk_transform_normal(rk_world_to_object(self), *attributes));
    surface.offset = 1e-5f * globals->scene_size;
    uint32_t sphere = rk_primitive_index(self);
    shade(self, globals, payload, surface, sphere % MATERIALS, colour_of(2 + sphere / MATERIALS));
}

static rk_float3 reflected(const scattering *event)
{
    return rk_step3(event->incoming, event->normal, -2 * rk_dot3(event->incoming, event->normal));
}

RK_CALLABLE(matte, rk_none, rk_none, scattering)
{
    payload->outgoing = next_diffuse_direction(&payload->random, payload->normal);
    payload->diffuse = true;
}

RK_CALLABLE(metal, rk_none, rk_none, scattering)
{
    payload->outgoing = rk_normalize3(rk_step3(reflected(payload), next_on_sphere(&payload->random), 0.06f));
    payload->diffuse = false;
}

/* Snell's law, and Schlick's approximation for the share that is reflected. */
RK_CALLABLE(glass, rk_none, rk_none, scattering)
{
    float ratio = payload->entering ? 1 / 1.5f : 1.5f, cosine = -rk_dot3(payload->incoming, payload->normal);
    float inside_squared = 1 - ratio * ratio * (1 - cosine * cosine);
    payload->outgoing = reflected(payload);
    payload->diffuse = false;
    if (inside_squared > 0 && next_uniform(&payload->random) > 0.04f + 0.96f * powf(1 - cosine, 5))
        payload->outgoing = rk_step3(rk_scale3(payload->incoming, ratio), payload->normal,
                                     ratio * cosine - sqrtf(inside_squared));
}
