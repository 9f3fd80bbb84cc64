/* Clay under a warm lamp that casts shadows, and a cool sky that nearby surfaces hide (ambient occlusion). */
#include "cli/shading.h"

#define MOST_IN_SHADOW 0.33

enum { LAMP_ATTEMPTS = 20 };

static const vector lamp_colour = {{0.56, 0.46, 0.34}};
static const vector sky_colour = {{0.27, 0.3, 0.35}};
static const vector fill_colour = {{0.03, 0.028, 0.026}};

/* Every ray that brings light leaves from the side that the camera sees. */
static size_t list_surfaces(block *pixels)
{
    size_t count = 0;
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++) {
        if (pixels->hits[i].instance == RK_NONE)
            continue;
        vector normal = widened(pixels->normals[i]);
        normal = scaled(normal, dot(normal, vector_of(pixels->rays[i].direction)) > 0 ? -1 : 1);
        vector start = moved(vector_of(pixels->positions[i]), normal, pixels->offsets[i]);
        pixels->surfaces[count++] = (seen_surface){i, start, normal};
    }
    return count;
}

static rk_status trace_light_rays(const lighting *lights, block *pixels, size_t count)
{
    pixels->ray_count += count;
    rk_status status =
        rk_trace_occluded64(lights->ctx, lights->root, pixels->light_rays, pixels->occluded, count, NULL);
    return status == RK_BAD_RAY ? RK_OK : status; /* a ray of no length brings no light */
}

/* *lit counts the surfaces that the lamp reaches. */
static rk_status add_lamp(const lighting *lights, block *pixels, size_t count, size_t *lit)
{
    uint16_t facing[BLOCK_PIXELS];
    size_t rays = *lit = 0;
    for (size_t k = 0; k < count; k++) {
        const seen_surface *seen = &pixels->surfaces[k];
        vector way = from_to(seen->start, lights->lamp);
        if (dot(seen->normal, way) > 0) {
            pixels->light_rays[rays] = ray_along(seen->start, way, 1);
            facing[rays++] = (uint16_t)k;
        }
    }
    RK_TRY(trace_light_rays(lights, pixels, rays));
    for (size_t i = 0; i < rays; i++) {
        if (pixels->occluded[i])
            continue;
        const seen_surface *seen = &pixels->surfaces[facing[i]];
        double cosine = dot(seen->normal, unit(vector_of(pixels->light_rays[i].direction)));
        pixels->colours[seen->pixel] = moved(pixels->colours[seen->pixel], lamp_colour, cosine);
        ++*lit;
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

static rk_status add_sky(const lighting *lights, uint32_t sample, block *pixels, size_t count)
{
    for (size_t i = 0; i < count * AMBIENT_RAYS; i++) {
        const seen_surface *seen = &pixels->surfaces[i / AMBIENT_RAYS];
        uint64_t turn = pixels->phases[seen->pixel] + (uint64_t)sample * AMBIENT_RAYS + i % AMBIENT_RAYS;
        pixels->light_rays[i] =
            ray_along(seen->start, ambient_direction(seen->normal, turn), lights->ambient_reach);
    }
    RK_TRY(trace_light_rays(lights, pixels, count * AMBIENT_RAYS));
    for (size_t k = 0; k < count; k++) {
        const seen_surface *seen = &pixels->surfaces[k];
        int open = 0;
        for (size_t i = 0; i < AMBIENT_RAYS; i++)
            open += !pixels->occluded[k * AMBIENT_RAYS + i];
        double brightness = (0.8 + 0.2 * dot(seen->normal, lights->up)) * open / AMBIENT_RAYS;
        pixels->colours[seen->pixel] = moved(fill_colour, sky_colour, brightness);
    }
    return RK_OK;
}

rk_status shade_block(const lighting *lights, uint32_t sample, block *pixels)
{
    size_t count = list_surfaces(pixels), lit;
    RK_TRY(add_sky(lights, sample, pixels, count));
    return add_lamp(lights, pixels, count, &lit);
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
    size_t count = list_surfaces(scratch), lit;
    for (int attempt = 0; attempt < LAMP_ATTEMPTS; attempt++) {
        double distance = depth * pow(0.8, attempt);
        lights->lamp = moved(moved(view->eye, view->above, 0.7 * distance), view->right,
                             (attempt % 2 ? 0.6 : -0.6) * distance);
        RK_TRY(add_lamp(lights, scratch, count, &lit));
        if ((double)(count - lit) <= MOST_IN_SHADOW * (double)count)
            break;
    }
    return RK_OK;
}
