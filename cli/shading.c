/* Clay under a warm lamp that casts shadows, and a cool sky that nearby surfaces hide (ambient occlusion). */
#include "cli/shading.h"

#define MOST_IN_SHADOW 0.33

enum { LAMP_ATTEMPTS = 20 };

static const vector lamp_colour = {{0.56, 0.46, 0.34}};
static const vector sky_colour = {{0.27, 0.3, 0.35}};
static const vector fill_colour = {{0.03, 0.028, 0.026}};

/* Out of the side that the camera sees. */
static vector seen_normal(const block *pixels, uint32_t i)
{
    vector normal = widened(pixels->normals[i]);
    return dot(normal, vector_of(pixels->rays[i].direction)) > 0 ? scaled(normal, -1) : normal;
}

static rk_ray64 ray_from_hit(const block *pixels, uint32_t i, vector direction, double tmax)
{
    rk_ray64 ray = ray_along(vector_of(pixels->positions[i]), direction, tmax);
    rk_leave_surface64(pixels->positions[i], pixels->normals[i], pixels->offsets[i], &ray);
    return ray;
}

static rk_status trace_light_rays(const lighting *lights, block *pixels, size_t count)
{
    pixels->ray_count += count;
    rk_status status =
        rk_trace_occluded64(lights->ctx, lights->root, pixels->light_rays, pixels->occluded, count, NULL);
    return status == RK_BAD_RAY ? RK_OK : status; /* a ray of no length brings no light */
}

static size_t list_surfaces(block *pixels)
{
    size_t count = 0;
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++)
        if (pixels->hits[i].instance != RK_NONE)
            pixels->lit[count++] = i;
    return count;
}

static rk_status add_lamp(const lighting *lights, block *pixels, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uint32_t i = pixels->lit[k];
        pixels->light_rays[k] =
            ray_from_hit(pixels, i, from_to(vector_of(pixels->positions[i]), lights->lamp), 1);
    }
    RK_TRY(trace_light_rays(lights, pixels, count));
    for (size_t k = 0; k < count; k++) {
        uint32_t i = pixels->lit[k];
        double facing = dot(seen_normal(pixels, i), unit(vector_of(pixels->light_rays[k].direction)));
        if (!pixels->occluded[k] && facing > 0)
            pixels->colours[i] = moved(pixels->colours[i], lamp_colour, facing);
    }
    return RK_OK;
}

/* A normal plus a point of the unit sphere is a direction as likely as its cosine to the normal. */
static vector ambient_direction(vector normal, uint64_t index)
{
    float height = (float)(2 * spread(index, 0) - 1);
    float angle = (float)(2 * M_PI * spread(index, 1));
    float radius = sqrtf(1 - height * height);
    return unit(moved(normal, (vector){{radius * cosf(angle), radius * sinf(angle), height}}, 0.999));
}

static rk_status add_sky(const lighting *lights, uint64_t turn, block *pixels, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uint32_t i = pixels->lit[k];
        vector direction = ambient_direction(seen_normal(pixels, i), pixels->phases[i] + turn);
        pixels->light_rays[k] = ray_from_hit(pixels, i, direction, lights->ambient_reach);
    }
    RK_TRY(trace_light_rays(lights, pixels, count));
    for (size_t k = 0; k < count; k++) {
        uint32_t i = pixels->lit[k];
        double brightness = 0.8 + 0.2 * dot(seen_normal(pixels, i), lights->up);
        if (!pixels->occluded[k])
            pixels->colours[i] = moved(pixels->colours[i], sky_colour, brightness / AMBIENT_RAYS);
    }
    return RK_OK;
}

rk_status shade_block(const lighting *lights, uint32_t sample, block *pixels)
{
    size_t count = list_surfaces(pixels);
    for (size_t k = 0; k < count; k++)
        pixels->colours[pixels->lit[k]] = fill_colour;
    RK_TRY(add_lamp(lights, pixels, count));
    for (uint64_t i = 0; i < AMBIENT_RAYS; i++)
        RK_TRY(add_sky(lights, (uint64_t)sample * AMBIENT_RAYS + i, pixels, count));
    return RK_OK;
}

static rk_status share_in_shadow(const lighting *lights, block *pixels, double *share)
{
    size_t count = list_surfaces(pixels);
    RK_TRY(add_lamp(lights, pixels, count));
    *share = 0;
    for (size_t k = 0; k < count; k++)
        *share += pixels->occluded[k] ? 1.0 / (double)count : 0;
    return RK_OK;
}

rk_status place_lamp(const camera *view, double depth, block *scratch, lighting *lights)
{
    lights->up = view->up;
    lights->ambient_reach = 0.25 * depth;
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++)
        scratch->rays[i] = camera_ray(view, spread(i, 0), spread(i, 1));
    rk_trace_options options = {.outputs = surface_outputs(scratch)};
    RK_TRY(
        rk_trace_closest64(lights->ctx, lights->root, scratch->rays, scratch->hits, BLOCK_PIXELS, &options));
    double shadowed = 1;
    for (int attempt = 0; attempt < LAMP_ATTEMPTS && shadowed > MOST_IN_SHADOW; attempt++) {
        double distance = depth * pow(0.8, attempt);
        lights->lamp = moved(moved(view->eye, view->above, 0.7 * distance), view->right,
                             (attempt % 2 ? 0.6 : -0.6) * distance);
        RK_TRY(share_in_shadow(lights, scratch, &shadowed));
    }
    return RK_OK;
}
