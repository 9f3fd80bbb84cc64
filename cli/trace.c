#include "cli/load.h"
#include "cli/options.h"
#include "cli/results.h"
#include "import/table.h"

enum { QUERY_CLOSEST, QUERY_OCCLUDED, QUERY_ALL };
enum { FIRST_HITS = 8 }; /* all hits: the room that each ray gets at first */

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
    rk_ray64 rays[MOST_PIECE_QUERIES], retraced_rays[MOST_PIECE_QUERIES];
    rk_hit hits[MOST_PIECE_QUERIES * FIRST_HITS];
    uint32_t totals[MOST_PIECE_QUERIES], retraced_totals[MOST_PIECE_QUERIES];
    uint8_t occluded[MOST_PIECE_QUERIES];
} batch;

typedef struct {
    const rk_accel *root;
    uint32_t query;
    table rays;
} tracer;

/* Bad rays are marked in the results, and counted as their rows are made. */
static rk_status allow_bad_rays(rk_status status)
{
    return status == RK_BAD_RAY ? RK_OK : status;
}

/* Hit i is of ray `index + i * step`. */
static rk_status add_hit_rows(query_piece *piece, const rk_hit *hits, size_t count, size_t index, size_t step)
{
    RK_TRY(list_reserve(&piece->rows, count * sizeof(hit_row)));
    hit_row *row = (hit_row *)piece->rows.data + LIST_COUNT(piece->rows, hit_row);
    piece->rows.size += count * sizeof *row;
    for (const rk_hit *hit = hits; hit < hits + count; hit++, index += step) {
        int64_t ray = (int64_t)(piece->first + index);
        *row++ = (hit_row){ray, hit->t, hit->u, hit->v, hit->instance, hit->geometry, hit->primitive};
        if (RK_RARELY(isnan(hit->t)))
            note_bad_query(piece, index);
    }
    return RK_OK;
}

static rk_status find_closest(const rk_accel *root, query_piece *piece)
{
    batch *now = piece->scratch;
    RK_TRY(allow_bad_rays(rk_trace_closest64(piece->ctx, root, now->rays, now->hits, piece->count, NULL)));
    return add_hit_rows(piece, now->hits, piece->count, 0, 1);
}

static rk_status find_occluded(const rk_accel *root, query_piece *piece)
{
    batch *now = piece->scratch;
    RK_TRY(
        allow_bad_rays(rk_trace_occluded64(piece->ctx, root, now->rays, now->occluded, piece->count, NULL)));
    for (size_t i = 0; i < piece->count; i++) {
        occlusion_row row = {(int64_t)(piece->first + i), now->occluded[i]};
        if (row.occluded == RK_OCCLUDED_BAD_RAY)
            note_bad_query(piece, i);
        RK_TRY(list_append(&piece->rows, &row, sizeof row));
    }
    return RK_OK;
}

static bool has_overflowed(uint32_t total)
{
    return total > FIRST_HITS && total != RK_NONE;
}

/* Adds the rows of some rays from *next on, and moves past them. Those whose hits did not fit are traced
 * again. */
static rk_status add_some_of_all(const rk_accel *root, query_piece *piece, size_t *next, list *retraced_hits)
{
    batch *now = piece->scratch;
    size_t count = 0, end = *next;
    uint32_t max_hits = 0;
    for (; end < piece->count; end++) {
        uint32_t total = now->totals[end];
        if (!has_overflowed(total))
            continue;
        if (count && (count + 1) * RK_MAX(max_hits, total) > ENOUGH_PIECE_ROWS)
            break;
        max_hits = RK_MAX(max_hits, total);
        now->retraced_rays[count++] = now->rays[end];
    }
    RK_TRY(list_reserve(retraced_hits, count * max_hits * sizeof(rk_hit)));
    RK_TRY(rk_trace_all64(piece->ctx, root, now->retraced_rays, retraced_hits->data, now->retraced_totals,
                          count, max_hits, NULL));
    for (const rk_hit *retraced = retraced_hits->data; *next < end; ++*next) {
        uint32_t total = now->totals[*next];
        const rk_hit *hits = has_overflowed(total) ? retraced : &now->hits[*next * FIRST_HITS];
        RK_TRY(add_hit_rows(piece, hits, total == RK_NONE ? 1 : total, *next, 0));
        retraced += has_overflowed(total) ? max_hits : 0;
    }
    return RK_OK;
}

static rk_status find_all(const rk_accel *root, query_piece *piece)
{
    batch *now = piece->scratch;
    rk_status status = allow_bad_rays(
        rk_trace_all64(piece->ctx, root, now->rays, now->hits, now->totals, piece->count, FIRST_HITS, NULL));
    list retraced_hits = {0};
    size_t done = 0;
    while (status == RK_OK && done < piece->count && LIST_COUNT(piece->rows, hit_row) < ENOUGH_PIECE_ROWS)
        status = add_some_of_all(root, piece, &done, &retraced_hits);
    piece->count = done;
    list_free(&retraced_hits);
    return status;
}

/* Inlined for the usual types, which spares each number a choice among them. */
RK_INLINE void load_rays(table rows, scalar_type type, bool is_big_endian, const query_piece *piece)
{
    batch *now = piece->scratch;
    rows.type = type;
    rows.is_big_endian = is_big_endian;
    for (size_t i = 0; i < piece->count; i++) {
        double row[MAX_TABLE_COLUMNS];
        table_row(&rows, piece->first + i, row);
        now->rays[i] = (rk_ray64){{row[0], row[1], row[2]}, row[6], {row[3], row[4], row[5]}, row[7]};
    }
}

static rk_status trace_piece(const void *argument, query_piece *piece)
{
    static rk_status (*const queries[])(const rk_accel *, query_piece *) = {find_closest, find_occluded,
                                                                            find_all};
    const tracer *job = argument;
    scalar_type native = job->rays.is_big_endian ? SCALAR_NONE : job->rays.type;
    if (native == SCALAR_FLOAT32)
        load_rays(job->rays, SCALAR_FLOAT32, false, piece);
    else if (native == SCALAR_FLOAT64)
        load_rays(job->rays, SCALAR_FLOAT64, false, piece);
    else
        load_rays(job->rays, job->rays.type, job->rays.is_big_endian, piece);
    return queries[job->query](job->root, piece);
}

static rk_status trace_file(session *self, tracer *job, const char *rays, const char *output)
{
    RK_TRY(load_table_and_scene(self, rays, &ray_layout, output, &job->rays));
    job->root = rk_scene_root(self->scene);
    const result_column *columns = job->query == QUERY_OCCLUDED ? occlusion_columns : hit_columns;
    query_table queries = {"tracing", columns, job->rays.row_count, sizeof(batch), trace_piece, job};
    bad_queries bad;
    RK_TRY(results_save(self, queries, output, &bad));
    if (!bad.count)
        return RK_OK;
    return RK_FAIL(
        RK_BAD_RAY,
        "%s: ray %zu is bad (%zu in all); the others were traced. A ray needs an origin and a "
        "direction that are finite as float32, a direction that is not zero, and 0 <= tmin <= tmax",
        source_name(rays), bad.first, bad.count);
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
    rk_status status = trace_file(self, &job, rays, output);
    table_close(&job.rays);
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
