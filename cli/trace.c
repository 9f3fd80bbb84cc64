#include "cli/load.h"
#include "cli/options.h"
#include "cli/results.h"
#include "import/table.h"

enum { QUERY_CLOSEST, QUERY_OCCLUDED, QUERY_ALL };
enum {
    BATCH_RAYS = 1 << 16,
    FIRST_HITS = 8,         /* all hits: the room that each ray gets at first */
    RETRACED_HITS = 1 << 21 /* and the room that rays with more share when they are traced again */
};

typedef struct {
    int64_t ray;
    float t, u, v;
    uint32_t instance, geometry, primitive;
} hit_row;

typedef struct __attribute__((packed)) {
    int64_t ray;
    uint8_t occluded;
} occlusion_row;

static const result_column hit_columns[] = {{"ray", SCALAR_INT64},       {"t", SCALAR_FLOAT32},
                                            {"u", SCALAR_FLOAT32},       {"v", SCALAR_FLOAT32},
                                            {"instance", SCALAR_INT32},  {"geometry", SCALAR_INT32},
                                            {"primitive", SCALAR_INT32}, {0}};
static const result_column occlusion_columns[] = {{"ray", SCALAR_INT64}, {"occluded", SCALAR_UINT8}, {0}};

typedef struct {
    size_t first, count;
    rk_ray64 rays[BATCH_RAYS], retraced_rays[BATCH_RAYS];
    rk_hit hits[BATCH_RAYS * FIRST_HITS];
    uint32_t totals[BATCH_RAYS], retraced_totals[BATCH_RAYS];
    uint8_t occluded[BATCH_RAYS];
} batch;

typedef struct {
    rk_context *ctx;
    const rk_accel *root;
    uint32_t query;
    table rays;
    results out;
    batch *now;
    list rows, retraced_hits;
    size_t bad_count, first_bad;
} tracer;

/* Bad rays are marked in the results, and counted as their rows are made. */
static rk_status allow_bad_rays(rk_status status)
{
    return status == RK_BAD_RAY ? RK_OK : status;
}

static void note_bad_ray(tracer *job, size_t index)
{
    if (job->bad_count++ == 0)
        job->first_bad = job->now->first + index;
}

static rk_status add_hit_rows(tracer *job, size_t index, const rk_hit *hits, size_t count)
{
    for (const rk_hit *hit = hits; hit < hits + count; hit++) {
        hit_row row = {(int64_t)(job->now->first + index),
                       hit->t,
                       hit->u,
                       hit->v,
                       hit->instance,
                       hit->geometry,
                       hit->primitive};
        if (isnan(hit->t))
            note_bad_ray(job, index);
        RK_TRY(list_append(&job->rows, &row, sizeof row));
    }
    return RK_OK;
}

static rk_status write_rows(tracer *job)
{
    size_t count = job->rows.size / (job->query == QUERY_OCCLUDED ? sizeof(occlusion_row) : sizeof(hit_row));
    job->rows.size = 0;
    return results_write(&job->out, job->rows.data, count);
}

static rk_status find_closest(tracer *job)
{
    batch *now = job->now;
    RK_TRY(allow_bad_rays(rk_trace_closest64(job->ctx, job->root, now->rays, now->hits, now->count, NULL)));
    for (size_t i = 0; i < now->count; i++)
        RK_TRY(add_hit_rows(job, i, &now->hits[i], 1));
    return RK_OK;
}

static rk_status find_occluded(tracer *job)
{
    batch *now = job->now;
    RK_TRY(
        allow_bad_rays(rk_trace_occluded64(job->ctx, job->root, now->rays, now->occluded, now->count, NULL)));
    for (size_t i = 0; i < now->count; i++) {
        occlusion_row row = {(int64_t)(now->first + i), now->occluded[i]};
        if (row.occluded == RK_OCCLUDED_BAD_RAY)
            note_bad_ray(job, i);
        RK_TRY(list_append(&job->rows, &row, sizeof row));
    }
    return RK_OK;
}

static bool has_overflowed(uint32_t total)
{
    return total > FIRST_HITS && total != RK_NONE;
}

/* Traces again those rays from `start` to *end whose hits did not fit, with room for *max_hits each. */
static rk_status retrace(tracer *job, size_t start, size_t *end, uint32_t *max_hits)
{
    batch *now = job->now;
    size_t count = 0;
    for (*end = start; *end < now->count; ++*end) {
        uint32_t total = now->totals[*end];
        if (!has_overflowed(total))
            continue;
        if (count && (count + 1) * RK_MAX(*max_hits, total) > RETRACED_HITS)
            break;
        *max_hits = RK_MAX(*max_hits, total);
        now->retraced_rays[count++] = now->rays[*end];
    }
    RK_TRY(list_reserve(&job->retraced_hits, count * *max_hits * sizeof(rk_hit)));
    return rk_trace_all64(job->ctx, job->root, now->retraced_rays, job->retraced_hits.data,
                          now->retraced_totals, count, *max_hits, NULL);
}

static rk_status find_all(tracer *job)
{
    batch *now = job->now;
    RK_TRY(allow_bad_rays(rk_trace_all64(job->ctx, job->root, now->rays, now->hits, now->totals, now->count,
                                         FIRST_HITS, NULL)));
    for (size_t i = 0, end; i < now->count;) {
        uint32_t max_hits = 0;
        RK_TRY(retrace(job, i, &end, &max_hits));
        for (const rk_hit *retraced = job->retraced_hits.data; i < end; i++) {
            uint32_t total = now->totals[i];
            const rk_hit *hits = has_overflowed(total) ? retraced : &now->hits[i * FIRST_HITS];
            RK_TRY(add_hit_rows(job, i, hits, total == RK_NONE ? 1 : total));
            retraced += has_overflowed(total) ? max_hits : 0;
        }
        RK_TRY(write_rows(job));
    }
    return RK_OK;
}

static void load_batch(tracer *job, size_t first, size_t count)
{
    batch *now = job->now;
    now->first = first;
    now->count = count;
    for (size_t i = 0; i < now->count; i++) {
        double row[MAX_TABLE_COLUMNS];
        table_row(&job->rays, first + i, row);
        now->rays[i] = (rk_ray64){{row[0], row[1], row[2]}, row[6], {row[3], row[4], row[5]}, row[7]};
    }
}

static rk_status trace_batch(void *argument, size_t first, size_t count)
{
    static rk_status (*const queries[])(tracer *) = {find_closest, find_occluded, find_all};
    tracer *job = argument;
    load_batch(job, first, count);
    RK_TRY(queries[job->query](job));
    return write_rows(job);
}

static rk_status trace_file(session *self, tracer *job, const char *rays, const char *output)
{
    RK_TRY(load_table_and_scene(self, rays, &ray_layout, output, &job->rays));
    job->root = rk_scene_root(self->scene);
    job->now = rk_allocate(self->ctx, sizeof *job->now);
    if (!job->now)
        return RK_OUT_OF_MEMORY;
    const result_column *columns = job->query == QUERY_OCCLUDED ? occlusion_columns : hit_columns;
    query_batches queries = {"tracing", job->rays.row_count, BATCH_RAYS, trace_batch, job};
    RK_TRY(results_save(&job->out, self->ctx, columns, output, queries));
    if (!job->bad_count)
        return RK_OK;
    return RK_FAIL(
        RK_BAD_RAY,
        "%s: ray %zu is bad (%zu in all); the others were traced. A ray needs an origin and a "
        "direction that are finite as float32, a direction that is not zero, and 0 <= tmin <= tmax",
        source_name(rays), job->first_bad, job->bad_count);
}

static rk_status run(session *self)
{
    const char *rays = NULL;
    const char *output = NULL;
    tracer job = {0};
    const option_spec options[] = {
        {"rays", "RAYS", "a CSV or .npy file; - is standard input", as_path, &rays},
        {"query", "closest|occluded|all", "the nearest hit (default), whether there is one, or every hit",
         as_choice, &job.query},
        {"output", "OUT", "write CSV, or records if OUT ends in .npy (default: print CSV)", as_path, &output},
        device_option(self),
        {0}};
    RK_TRY(parse_options(self, options));
    if (!rays)
        usage_error(self, "trace needs rays, such as --rays rays.csv");
    job.ctx = self->ctx;
    rk_status status = trace_file(self, &job, rays, output);
    table_close(&job.rays);
    rk_release(self->ctx, job.now);
    list_free(&job.rows);
    list_free(&job.retraced_hits);
    return status;
}

const command trace_command = {
    .name = "trace",
    .arguments = "FILE --rays RAYS [OPTIONS]",
    .summary = "Trace a table of rays, and print their hits",
    .details = "FILE is a scene file, or a mesh file, which is built on the spot.\n"
               "Each row of RAYS is ox,oy,oz,dx,dy,dz[,tmin,tmax]. A hit lies at origin + t * direction.\n"
               "The results are ray,t,u,v,instance,geometry,primitive, where a miss has inf and -1, or "
               "ray,occluded.\n\n"
               "For example:\n"
               "  echo 0,0,5,0,0,-1 | raykiln trace scene.rks --rays -\n",
    .run = run};
