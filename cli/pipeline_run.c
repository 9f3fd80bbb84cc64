#include "cli/load.h"
#include "cli/output.h"
#include "cli/output_checks.h"
#include "cli/pipeline.h"
#include "cli/png_file.h"
#include "cli/shot_options.h"
#include "cli/terminal.h"
#include "import/place.h"
#include "raykiln/picture.h"

typedef struct {
    const char *path, *scene_path, *output, *ray_generation;
    uint32_t size[2];
    shot wish;
    rk_picture picture;

    pipeline_file file;
    rk_state_object *pipeline;
    void *tables[4];
    rk_float3 *pixels;
    void *device_pixels;
} drawing;

static bool belongs(const drawing *job, const rk_export_info *item, rk_export_kind kind)
{
    if (kind == RK_EXPORT_RAY_GENERATION && job->ray_generation)
        return item->kind == kind && strcmp(item->name, job->ray_generation) == 0;
    return item->kind == kind ||
           (kind == RK_EXPORT_TRIANGLE_GROUP && item->kind == RK_EXPORT_PROCEDURAL_GROUP);
}

/* A record for each export of a kind, in the order of their declaration. */
static rk_status make_table(const session *self, const drawing *job, rk_export_kind kind, void **memory,
                            rk_shader_table *out)
{
    uint32_t count = job->file.info.export_count;
    char *records = *memory = rk_allocate(self->ctx, (uint64_t)count * RK_IDENTIFIER_SIZE);
    if (!records)
        return RK_OUT_OF_MEMORY;
    *out = (rk_shader_table){records, 0, RK_IDENTIFIER_SIZE};
    for (const rk_export_info *item = job->file.exports; item < job->file.exports + count; item++) {
        if (!belongs(job, item, kind))
            continue;
        if (item->local_arguments_size)
            return RK_FAIL(RK_UNSUPPORTED,
                           "%s takes local arguments, which only a program of your own can give", item->name);
        memcpy(records + out->size, item->identifier, RK_IDENTIFIER_SIZE);
        out->size += RK_IDENTIFIER_SIZE;
    }
    return RK_OK;
}

static rk_status make_tables(const session *self, drawing *job, rk_dispatch_desc *dispatch)
{
    rk_shader_table generators;
    RK_TRY(make_table(self, job, RK_EXPORT_RAY_GENERATION, &job->tables[0], &generators));
    if (!generators.size)
        return RK_FAIL(RK_BAD_ARGUMENT, "%s has no ray generation shader %s", job->path,
                       job->ray_generation ? job->ray_generation : "at all");
    dispatch->ray_generation.record = generators.records;
    dispatch->ray_generation.size = RK_IDENTIFIER_SIZE;
    RK_TRY(make_table(self, job, RK_EXPORT_MISS, &job->tables[1], &dispatch->miss));
    RK_TRY(make_table(self, job, RK_EXPORT_CALLABLE, &job->tables[2], &dispatch->callables));
    return make_table(self, job, RK_EXPORT_TRIANGLE_GROUP, &job->tables[3], &dispatch->hit_groups);
}

static rk_float3 narrowed(vector v)
{
    return rk_make3((float)v.at[0], (float)v.at[1], (float)v.at[2]);
}

static rk_status aim(const session *self, drawing *job)
{
    rk_scene_info scene;
    RK_TRY(rk_scene_get_info(self->scene, &scene));
    RK_TRY(frame_scene(self, &job->wish));
    camera view = camera_for(&job->wish);
    rk_picture *picture = &job->picture;
    picture->scene = rk_scene_root(self->scene);
    picture->eye = narrowed(from_to(vector_of(scene.origin), view.eye));
    picture->forward = narrowed(view.forward);
    picture->right = narrowed(scaled(view.right, view.half_width));
    picture->up = narrowed(scaled(view.above, view.half_height));
    picture->zenith = narrowed(unit(view.up));
    if (scene.min[0] <= scene.max[0])
        picture->scene_size = (float)length_of(from_to(vector_of(scene.min), vector_of(scene.max)));
    return RK_OK;
}

static rk_status draw(const session *self, drawing *job, rk_dispatch_desc *dispatch, double *seconds)
{
    uint64_t size = sizeof(rk_float3) * job->size[0] * job->size[1];
    if (!(job->pixels = rk_allocate(self->ctx, size)))
        return RK_OUT_OF_MEMORY;
    memset(job->pixels, 0, size);
    if (self->on_gpu) {
        RK_TRY(rk_cuda_allocate(self->ctx, size, &job->device_pixels));
        RK_TRY(rk_cuda_copy(self->ctx, job->device_pixels, job->pixels, size));
    }
    job->picture.pixels = self->on_gpu ? job->device_pixels : job->pixels;
    double start = seconds_now();
    RK_TRY(rk_dispatch_rays(self->ctx, job->pipeline, dispatch));
    *seconds = seconds_now() - start;
    return self->on_gpu ? rk_cuda_copy(self->ctx, job->pixels, job->device_pixels, size) : RK_OK;
}

/* In place, as sRGB. NaN becomes black. */
static const uint8_t *to_bytes(rk_float3 *pixels, size_t count)
{
    uint8_t *bytes = (uint8_t *)pixels;
    for (size_t i = 0; i < 3 * count; i++) {
        float linear = fminf(fmaxf(((const float *)pixels)[i], 0), 1);
        float encoded = linear <= 0.0031308f ? 12.92f * linear : 1.055f * powf(linear, 1 / 2.4f) - 0.055f;
        bytes[i] = (uint8_t)lrintf(255 * encoded);
    }
    return bytes;
}

static rk_status run_file(session *self, drawing *job)
{
    rk_dispatch_desc dispatch = {.width = job->size[0],
                                 .height = job->size[1],
                                 .depth = 1,
                                 .arguments = &job->picture,
                                 .arguments_size = sizeof job->picture};
    RK_TRY(open_pipeline_file(self, job->path, &job->file));
    double start = seconds_now(), draw_seconds;
    TRY_AT(rk_state_object_deserialize(self->ctx, job->file.bytes.data, (uint32_t)job->file.bytes.size,
                                       RK_PICTURE_SIGNATURE, 0, &job->pipeline),
           "%s", job->path);
    double load_seconds = seconds_now() - start;
    RK_TRY(make_tables(self, job, &dispatch));
    RK_TRY(load_scene(self, job->scene_path));
    RK_TRY(aim(self, job));
    RK_TRY(draw(self, job, &dispatch, &draw_seconds));
    clear_progress();
    RK_TRY(write_png(job->output, to_bytes(job->pixels, (size_t)job->size[0] * job->size[1]), job->size[0],
                     job->size[1]));
    if (is_standard_output(job->output))
        return RK_OK;
    printf("%s: %ux%u; pipeline loaded in %.2f ms and dispatched in %.2f s\n", job->output, job->size[0],
           job->size[1], 1000 * load_seconds, draw_seconds);
    print_shot(&job->wish);
    return RK_OK;
}

static void release(const session *self, drawing *job)
{
    if (job->device_pixels)
        rk_cuda_release(self->ctx, job->device_pixels);
    rk_release(self->ctx, job->pixels);
    for (size_t i = 0; i < RK_COUNT_OF(job->tables); i++)
        rk_release(self->ctx, job->tables[i]);
    rk_state_object_destroy(job->pipeline);
    close_pipeline_file(self, &job->file);
}

static rk_status run(session *self)
{
    drawing job = {.size = {1024, 768}, .wish = open_shot(), .picture = {.samples = 16, .bounces = 6}};
    const option_spec options[] = {
        {"scene", "FILE", "a scene file or a mesh file", as_path, &job.scene_path},
        {"output", "OUT.png", "the picture to write", as_path, &job.output},
        {"size", "WxH", "in pixels (default: 1024x768)", as_picture_size, job.size},
        {"samples", "N", "for each pixel (default: 16)", as_count, &job.picture.samples},
        {"bounces", "N", "after a path's first hit (default: 6)", as_count, &job.picture.bounces},
        {"seed", "N", "for the shaders' random numbers (default: 0)", as_count, &job.picture.seed},
        {"shader", "NAME", "the ray generation shader (default: the first)", as_path, &job.ray_generation},
        SHOT_OPTIONS(&job.wish),
        device_option(self),
        {0}};
    RK_TRY(parse_options(self, options));
    job.path = only_file(self);
    check_shot(self, &job.wish);
    if (!job.scene_path)
        usage_error(self, "pipeline run needs --scene");
    if (!job.picture.samples)
        usage_error(self, "--samples takes 1 or more");
    RK_TRY(check_output(self, job.output, OUTPUT_PICTURE, (const char *[]){job.path, job.scene_path}, 2));
    require_output(self, job.output, ".png");
    job.wish.aspect = (double)job.size[0] / job.size[1];
    rk_status status = run_file(self, &job);
    release(self, &job);
    return status;
}

const command pipeline_run_command = {
    .name = "pipeline run",
    .arguments = "FILE.rkp --scene SCENE -o OUT.png [OPTIONS]",
    .summary = "Draw a scene with a pipeline",
    .details = "A pipeline file is a program: run only one that you trust. Its shaders get the arguments of\n"
               "raykiln/picture.h, and its tables list its exports in the order of their declaration.\n",
    .run = run};
