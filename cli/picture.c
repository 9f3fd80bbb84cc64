/* Each thread draws whole blocks of pixels. */
#include "cli/picture.h"

#include "base/tasks.h"
#include "cli/glance.h"
#include "cli/shading.h"
#include "cli/task_context.h"
#include "cli/terminal.h"

enum { HOTTEST_COST = 128 };

typedef struct {
    picture *image;
    lighting lights;
    block *blocks; /* one for each thread */
    uint32_t blocks_across;
    bool ids_are_of_triangles;
} painter;

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
    return (value ^ value >> 29) * 0xBF58476D1CE4E5B9;
}

/* A hue for each instance and geometry, and a shade of it for each triangle. */
static vector id_colour(const painter *job, const rk_hit *hit)
{
    uint64_t triangle = scramble(hit->primitive + UINT64_C(1));
    uint64_t part =
        job->ids_are_of_triangles ? triangle : scramble(((uint64_t)hit->instance << 32 | hit->geometry) + 1);
    vector colour = {{(double)(part >> 56), (double)(part >> 48 & 255), (double)(part >> 40 & 255)}};
    return scaled(moved((vector){{0.25, 0.25, 0.25}}, colour, 0.75 / 255),
                  0.8 + 0.2 / 255 * (double)(triangle >> 32 & 255));
}

/* From black through purple and orange to pale yellow, as `heat` goes from 0 to 1. */
static vector heat_colour(double heat)
{
    static const vector stops[] = {
        {{0, 0, 0.05}}, {{0.3, 0.05, 0.45}}, {{0.75, 0.2, 0.35}}, {{1, 0.55, 0.05}}, {{1, 1, 0.7}}};
    size_t last = RK_COUNT_OF(stops) - 1;
    double place = fmin(heat, 1) * (double)last;
    size_t stop = RK_MIN((size_t)place, last - 1);
    return moved(stops[stop], from_to(stops[stop], stops[stop + 1]), place - (double)stop);
}

/* Shaded surfaces get their colour later. `y` runs from 0 at the top to 1. */
static vector plain_colour(const painter *job, const block *pixels, uint32_t i, double y)
{
    const picture *image = job->image;
    const vector white = {{1, 1, 1}};
    if (image->mode == MODE_COST)
        return heat_colour(log1p(pixels->costs[i] / 4.0) / log1p(HOTTEST_COST / 4.0));
    if (image->mode == MODE_SHADED)
        return scaled((vector){{0.035, 0.048, 0.075}}, 1.3 - y);
    if (pixels->hits[i].instance == RK_NONE)
        return (vector){{0, 0, 0}};
    if (image->mode == MODE_NORMALS)
        return scaled(moved(white, widened(pixels->normals[i]), 1), 0.5);
    if (image->mode == MODE_IDS)
        return id_colour(job, &pixels->hits[i]);
    double range = log(image->scale[1] / image->scale[0]);
    double far = range > 0 ? log(pixels->hits[i].t / image->scale[0]) / range : 0;
    return scaled(white, 1 - 0.9 * fmax(0, fmin(far, 1)));
}

static rk_status add_sample(const painter *job, uint32_t left, uint32_t top, uint32_t sample, block *pixels)
{
    const picture *image = job->image;
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++) {
        uint32_t x;
        uint32_t y;
        place_in_tiles(i, BLOCK_SIDE, &x, &y);
        pixels->rays[i] =
            camera_ray(&image->view, (left + x + (sample + 0.5) / image->samples) / image->width,
                       (top + y + spread(sample, 2)) / image->height);
        pixels->phases[i] = scramble((uint64_t)(top + y) << 32 | (left + x));
    }
    rk_trace_options options = {0};
    if (image->mode == MODE_SHADED)
        options.outputs = surface_outputs(pixels);
    if (image->mode == MODE_NORMALS)
        options.outputs.normals = *pixels->normals;
    if (image->mode == MODE_COST)
        options.outputs.costs = pixels->costs;
    RK_TRY(rk_trace_closest64(job->lights.ctx, job->lights.root, pixels->rays, pixels->hits, BLOCK_PIXELS,
                              &options));
    pixels->ray_count += BLOCK_PIXELS;
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++) {
        uint32_t x;
        uint32_t y;
        place_in_tiles(i, BLOCK_SIDE, &x, &y);
        pixels->colours[i] = plain_colour(job, pixels, i, (double)(top + y) / image->height);
    }
    if (image->mode == MODE_SHADED)
        RK_TRY(shade_block(&job->lights, sample, pixels));
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++)
        pixels->sums[i] = moved(pixels->sums[i], pixels->colours[i], 1.0 / image->samples);
    return RK_OK;
}

static void store_pixels(const picture *image, uint32_t left, uint32_t top, const block *pixels)
{
    for (uint32_t i = 0; i < BLOCK_PIXELS; i++) {
        uint32_t x;
        uint32_t y;
        place_in_tiles(i, BLOCK_SIDE, &x, &y);
        if (left + x >= image->width || top + y >= image->height)
            continue;
        uint8_t *pixel = image->pixels + 3 * ((size_t)(top + y) * image->width + left + x);
        for (int channel = 0; channel < 3; channel++) {
            float value = (float)RK_MAX(RK_MIN(pixels->sums[i].at[channel], 1.0), 0.0);
            pixel[channel] = (uint8_t)lrintf(255 * (image->mode == MODE_SHADED ? sqrtf(value) : value));
        }
    }
}

static rk_status draw_block(void *argument, size_t index, uint32_t worker)
{
    const painter *job = argument;
    block *pixels = &job->blocks[worker];
    uint32_t left = (uint32_t)(index % job->blocks_across) * BLOCK_SIDE;
    uint32_t top = (uint32_t)(index / job->blocks_across) * BLOCK_SIDE;
    memset(pixels->sums, 0, sizeof pixels->sums);
    for (uint32_t sample = 0; sample < job->image->samples; sample++)
        RK_TRY(add_sample(job, left, top, sample, pixels));
    store_pixels(job->image, left, top, pixels);
    return RK_OK;
}

static rk_status prepare(const session *self, painter *job)
{
    picture *image = job->image;
    glance seen;
    rk_scene_info scene;
    rk_mesh_info mesh;
    RK_TRY(take_glance(self, &image->view, &seen));
    RK_TRY(rk_scene_get_info(self->scene, &scene));
    RK_TRY(rk_scene_get_mesh(self->scene, 0, &mesh));
    job->ids_are_of_triangles = scene.instance_count == 1 && mesh.geometry_count == 1;
    if (seen.covered == 0) {
        print_message("warning: the camera sees little or nothing of the scene");
        seen.farthest = length_of(from_to(image->view.eye, vector_of(scene.max))) +
                        length_of(from_to(vector_of(scene.min), vector_of(scene.max)));
        seen.nearest = seen.middle = seen.farthest / 2;
    }
    image->scale[0] = image->mode == MODE_COST ? 0 : seen.nearest;
    image->scale[1] = image->mode == MODE_COST ? HOTTEST_COST : seen.farthest;
    return place_lamp(&image->view, seen.middle, job->blocks, &job->lights);
}

static rk_status draw_blocks(const session *self, painter *job)
{
    uint32_t threads = rk_context_threads(self->ctx);
    memset(job->blocks, 0, threads * sizeof *job->blocks);
    RK_TRY(prepare(self, job));
    rk_loop loop = {.count = job->blocks_across * rk_divide_up(job->image->height, BLOCK_SIDE),
                    .stage = "drawing"};
    RK_TRY(rk_parallel_for(self->ctx, loop, draw_block, job));
    for (uint32_t i = 0; i < threads; i++)
        job->image->ray_count += job->blocks[i].ray_count;
    return RK_OK;
}

rk_status draw_picture(const session *self, picture *image)
{
    painter job = {.image = image,
                   .lights.root = rk_scene_root(self->scene),
                   .blocks_across = (uint32_t)rk_divide_up(image->width, BLOCK_SIDE)};
    RK_TRY(task_context_create(self, &job.lights.ctx));
    job.blocks = rk_allocate(self->ctx, rk_context_threads(self->ctx) * sizeof *job.blocks);
    rk_status status = job.blocks ? draw_blocks(self, &job) : RK_OUT_OF_MEMORY;
    rk_release(self->ctx, job.blocks);
    task_context_destroy(self, job.lights.ctx);
    return status;
}
