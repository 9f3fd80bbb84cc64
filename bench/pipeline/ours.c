#include "tracers.h"

typedef struct {
    tracer base;
    const picture *wanted;
    const rk_state_object *pipeline;
    rk_scene *scene;
    diffuse_job job;
    _Alignas(RK_TABLE_ALIGNMENT) uint8_t records[3][RK_TABLE_ALIGNMENT];
} our_tracer;

rk_state_object *compile_diffuse(rk_context *ctx, const char *path)
{
    rk_subobject library = {.type = RK_SUBOBJECT_LIBRARY, .library.path = path};
    rk_state_object *pipeline;
    must(rk_state_object_create(ctx, &(rk_state_object_desc){.subobjects = &library, .subobject_count = 1},
                                &pipeline));
    return pipeline;
}

static size_t pixel_bytes(const picture *wanted)
{
    return sizeof(diffuse_pixel) * wanted->side * wanted->side;
}

static double draw(tracer *base, diffuse_pixel *pixels)
{
    our_tracer *self = (our_tracer *)base;
    rk_context *ctx = self->wanted->ctx;
    rk_dispatch_desc dispatch = {.ray_generation = {self->records[0], RK_IDENTIFIER_SIZE},
                                 .miss = {self->records[1], RK_IDENTIFIER_SIZE, 0},
                                 .hit_groups = {self->records[2], RK_IDENTIFIER_SIZE, 0},
                                 .width = self->wanted->side,
                                 .height = self->wanted->side,
                                 .depth = 1,
                                 .arguments = &self->job,
                                 .arguments_size = sizeof self->job};
    double start = wall_seconds();
    must(rk_dispatch_rays(ctx, self->pipeline, &dispatch));
    double seconds = wall_seconds() - start;
    if (pixels && rk_cuda_device_name(ctx))
        must(rk_cuda_copy(ctx, pixels, self->job.pixels, pixel_bytes(self->wanted)));
    else if (pixels)
        memcpy(pixels, self->job.pixels, pixel_bytes(self->wanted));
    return seconds;
}

static void close_ours(tracer *base)
{
    our_tracer *self = (our_tracer *)base;
    if (rk_cuda_device_name(self->wanted->ctx))
        rk_cuda_release(self->wanted->ctx, self->job.pixels);
    else
        free(self->job.pixels);
    rk_scene_close(self->scene);
    free(self);
}

tracer *open_ours(const picture *wanted, const rk_state_object *pipeline)
{
    our_tracer *self = NEW(our_tracer, 1);
    *self =
        (our_tracer){.base = {draw, close_ours}, .wanted = wanted, .pipeline = pipeline, .job = wanted->job};
    const char *const names[] = {"camera", "sky", "solid"};
    for (size_t i = 0; i < RK_COUNT_OF(names); i++)
        memcpy(self->records[i], rk_state_object_identifier(pipeline, names[i]), RK_IDENTIFIER_SIZE);
    must(rk_scene_open(wanted->ctx, subject_file(wanted->subject), 0, &self->scene));
    self->job.scene = rk_scene_root(self->scene);
    if (rk_cuda_device_name(wanted->ctx))
        must(rk_cuda_allocate(wanted->ctx, pixel_bytes(wanted), (void **)&self->job.pixels));
    else
        self->job.pixels = allocate(pixel_bytes(wanted), 1);
    return &self->base;
}
