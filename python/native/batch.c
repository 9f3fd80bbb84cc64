#include "batch.h"

#include "base/tasks.h"
#include "cpu/trace.h"
#include "pack.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_POINTS = 4096, /* in a chunk on the CPU. These are slow enough that Ctrl-C would wait for more */
    LEAST_POINTS = 128,
    DEVICE_CHUNK = 1 << 22
};

static uint64_t items_in_a_world(const query_job *job)
{
    return job->target->kind == WORLDS ? job->count / job->target->count : job->count;
}

static uint64_t chunk_for(const query_job *job, uint32_t threads, uint64_t item_size)
{
    if (!threads)
        return DEVICE_CHUNK;
    uint64_t chunk = takes_rays(job->kind)
                         ? rk_rays_in_a_share(job->count, threads)
                         : RK_MIN(RK_MAX(job->count / (4 * threads), LEAST_POINTS), MOST_POINTS);
    while (chunk * item_size > RK_WORKSPACE_SIZE)
        chunk /= 2;
    return chunk;
}

void plan_batch(query_job *job, uint32_t threads)
{
    column *columns = job->inputs.columns;
    number_type real = job->wide ? FLOAT64 : FLOAT32;
    bool rays = takes_rays(job->kind);
    uint64_t record_size =
        number_size(real) * (rays ? 8 : columns[ORIGINS].width + columns[DIRECTIONS].width);
    const uint32_t numbers_before[] = {
        [ORIGINS] = 0, [TMIN] = 3, [DIRECTIONS] = rays ? 4 : 3, [TMAX] = 7, [POSES] = 0};
    for (int c = ORIGINS; c <= POSES; c++) {
        columns[c].packed_type = real;
        columns[c].packed_at = numbers_before[c] * number_size(real);
        columns[c].packed_stride = record_size;
    }
    columns[IGNORED].packed_type = UINT32;
    columns[RADII].packed_type = FLOAT32;
    columns[MASKS].packed_type = UINT8;
    uint64_t item_size = record_size;
    for (int c = IGNORED; c < COLUMN_COUNT; c++)
        item_size += columns[c].packed_stride = columns[c].width * number_size(columns[c].packed_type);

    /* A chunk lies inside one world or holds whole ones. */
    uint64_t chunk = RK_MIN(chunk_for(job, threads, item_size), job->count), world = items_in_a_world(job);
    job->chunk = chunk >= world ? chunk - chunk % world : chunk;
    job->staging_size = job->chunk * record_size;
    for (int c = IGNORED; c < COLUMN_COUNT; c++) {
        columns[c].packed_at = job->staging_size;
        job->staging_size += job->chunk * columns[c].packed_stride;
    }
}

/* Items [first, first + count), once they are packed. */
typedef struct {
    const query_job *job;
    uint64_t first, count;
    char *staging;
} chunk;

static uint64_t chunk_count(const query_job *job)
{
    uint64_t stretch = RK_MAX(items_in_a_world(job), job->chunk);
    return rk_divide_up(job->count, stretch) * rk_divide_up(stretch, job->chunk);
}

static chunk find_chunk(const query_job *job, uint64_t index, char *staging)
{
    uint64_t stretch = RK_MAX(items_in_a_world(job), job->chunk), pieces = rk_divide_up(stretch, job->chunk);
    uint64_t start = index / pieces * stretch, first = start + index % pieces * job->chunk;
    uint64_t end = RK_MIN(RK_MIN(first + job->chunk, start + stretch), job->count);
    return (chunk){job, first, end - first, staging};
}

static const void *packed(const chunk *part, int input)
{
    const column *from = &part->job->inputs.columns[input];
    return from->width ? part->staging + from->packed_at : NULL;
}

static void *output(const chunk *part, int which)
{
    char *data = part->job->outputs[which].data;
    return data ? data + part->first * part->job->outputs[which].item_size : NULL;
}

/* `root` is the table of roots, if there are worlds. */
static rk_status ask_about_rays(rk_context *ctx, const void *root, const chunk *part)
{
    const query_job *job = part->job;
    rk_trace_options options = {.flags = job->flags,
                                .mask = job->mask,
                                .masks = packed(part, MASKS),
                                .ignore = packed(part, IGNORED),
                                .outputs = {output(part, POSITIONS), output(part, NORMALS),
                                            output(part, OFFSETS), output(part, VERTICES),
                                            output(part, FRONT_FACING), output(part, INSTANCE_IDS),
                                            output(part, COSTS)}};
    if (job->target->kind == WORLDS) {
        options.group_size = items_in_a_world(job);
        options.roots = (const rk_accel *const *)root + part->first / options.group_size;
        root = NULL;
    }
    const void *rays = part->staging;
    void *records = output(part, RECORDS);
    if (job->kind == TRACE)
        return job->wide ? rk_trace_closest64(ctx, root, rays, records, part->count, &options)
                         : rk_trace_closest(ctx, root, rays, records, part->count, &options);
    if (job->kind == OCCLUDED)
        return job->wide ? rk_trace_occluded64(ctx, root, rays, records, part->count, &options)
                         : rk_trace_occluded(ctx, root, rays, records, part->count, &options);
    uint32_t *counts = output(part, COUNTS);
    return job->wide ? rk_trace_all64(ctx, root, rays, records, counts, part->count, job->room, &options)
                     : rk_trace_all(ctx, root, rays, records, counts, part->count, job->room, &options);
}

static rk_status ask_about_points(rk_context *ctx, const rk_accel *root, const chunk *part)
{
    const query_job *job = part->job;
    rk_point_options options = {.mask = job->mask,
                                .masks = packed(part, MASKS),
                                .radii = packed(part, RADII),
                                .interior = job->flags,
                                .with_sign = job->with_sign,
                                .normals = output(part, NORMALS)};
    const void *items = part->staging;
    void *records = output(part, RECORDS);
    switch (job->kind) {
    case NEAREST:
        return job->wide ? rk_closest_points64(ctx, root, items, records, part->count, &options)
                         : rk_closest_points(ctx, root, items, records, part->count, &options);
    case CONTAINS:
        return job->wide ? rk_points_inside64(ctx, root, items, records, part->count, &options)
                         : rk_points_inside(ctx, root, items, records, part->count, &options);
    case SIGNED_DISTANCE:
        return job->wide ? rk_signed_distances64(ctx, root, items, records, part->count, &options)
                         : rk_signed_distances(ctx, root, items, records, part->count, &options);
    case OVERLAP_BOXES:
        return rk_overlap_boxes(ctx, root, items, records, output(part, COUNTS), part->count, job->room,
                                &options);
    default:
        return rk_overlap_spheres(ctx, root, items, records, output(part, COUNTS), part->count, job->room,
                                  &options);
    }
}

static rk_status ask(rk_context *ctx, const void *root, const chunk *part)
{
    return takes_rays(part->job->kind) ? ask_about_rays(ctx, root, part) : ask_about_points(ctx, root, part);
}

static bool gives_flags(const query_job *job)
{
    return job->kind == OCCLUDED || job->kind == CONTAINS;
}

/* The library's message starts as "ray 7 is bad" does. This gives the index in the caller's shape instead. */
static rk_status blame_item(rk_status status, const chunk *part)
{
    const char *message = rk_last_error();
    int noun_length = (int)strcspn(message, "0123456789");
    char *rest, index[RK_MESSAGE_SIZE / 2] = "";
    uint64_t item = part->first + strtoull(message + noun_length, &rest, 10), inside = part->job->count;
    size_t used = 0;
    for (int axis = 0; axis < part->job->axis_count && used < sizeof index; axis++) {
        inside /= part->job->shape[axis];
        used += snprintf(index + used, sizeof index - used, "%s%llu", axis ? ", " : " [",
                         (unsigned long long)(item / inside));
        item %= inside;
    }
    return RK_FAIL(status, "%.*s%s%s%s (check=False marks bad ones and answers the rest)", noun_length - 1,
                   message, index, used ? "]" : "", rest);
}

static rk_status run_chunk(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const query_job *job = argument;
    rk_context *ctx = serial_context();
    chunk part = find_chunk(job, index, rk_borrow_workspace(ctx));
    if (!part.staging)
        return RK_OUT_OF_MEMORY;
    pack_items(&job->inputs, part.first, part.count, part.staging);
    rk_status status =
        ask(ctx, job->target->kind == WORLDS ? (const void *)job->target->roots : job->target->accel, &part);
    rk_return_workspace(ctx, part.staging);
    if (status != RK_BAD_RAY && status != RK_BAD_POINT)
        return status;
    uint8_t *flags = output(&part, RECORDS);
    for (uint64_t i = 0; gives_flags(job) && i < part.count; i++)
        flags[i] = flags[i] == 1;
    return job->check ? blame_item(status, &part) : RK_OK;
}

rk_status run_on_host(rk_context *ctx, const query_job *job)
{
    if (job->count == job->chunk)
        return run_chunk((void *)job, 0, 0);
    return rk_parallel_for(ctx, (rk_loop){.count = chunk_count(job), .stage = "query"}, run_chunk,
                           (void *)job);
}

static rk_status pack_on_device(device *gpu, const chunk *part)
{
    pack_launch launch = {part->job->inputs, part->first, part->count, part->staging};
    if (!takes_rays(part->job->kind))
        return launch_kernel(gpu, PACK_COLUMNS, part->count, &launch);
    RK_TRY(launch_kernel(gpu, PACK_RAYS, part->count, &launch));
    for (int c = ORIGINS; c <= POSES; c++)
        launch.set.columns[c].width = 0;
    return packed(part, IGNORED) || packed(part, MASKS)
               ? launch_kernel(gpu, PACK_COLUMNS, part->count, &launch)
               : RK_OK;
}

static rk_status queue_chunks(device *gpu, const query_job *job, char *staging)
{
    const void *root;
    RK_TRY(locate_on_device(gpu, job->target, &root));
    for (uint64_t index = 0; index < chunk_count(job); index++) {
        chunk part = find_chunk(job, index, staging);
        RK_TRY(pack_on_device(gpu, &part));
        RK_TRY(ask(gpu->ctx, root, &part));
        if (gives_flags(job))
            RK_TRY(launch_kernel(gpu, MEND_FLAGS, part.count,
                                 &(flags_launch){output(&part, RECORDS), part.count}));
    }
    return RK_OK;
}

rk_status run_on_device(device *gpu, void *stream, bool wait, const query_job *job, char *staging)
{
    rk_status status = enter_device(gpu, stream);
    if (status == RK_OK)
        status = queue_chunks(gpu, job, staging);
    return leave_device(gpu, status == RK_OK && wait ? wait_for_stream(gpu) : status);
}
