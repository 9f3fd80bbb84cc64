#include "cli/load.h"
#include "cli/options.h"
#include "cli/results.h"
#include "import/table.h"

typedef struct __attribute__((packed)) {
    int64_t point;
    double distance, x, y, z;
    uint32_t instance, geometry, primitive;
} nearest_row;

static const result_column columns[] = {
    {"point", SCALAR_INT64},    {"distance", SCALAR_FLOAT64}, {"x", SCALAR_FLOAT64},
    {"y", SCALAR_FLOAT64},      {"z", SCALAR_FLOAT64},        {"instance", SCALAR_INT32},
    {"geometry", SCALAR_INT32}, {"primitive", SCALAR_INT32},  {0}};

typedef struct {
    double points[MOST_PIECE_QUERIES][3];
    rk_nearest64 nearest[MOST_PIECE_QUERIES];
} batch;

typedef struct {
    session *session;
    rk_point_options options;
    table points;
} finder;

static nearest_row make_row(size_t point, const rk_nearest64 *nearest)
{
    const double nowhere[3] = {NAN, NAN, NAN};
    const double *at = nearest->instance == RK_NONE ? nowhere : nearest->position;
    return (nearest_row){(int64_t)point,    nearest->distance, at[0], at[1], at[2], nearest->instance,
                         nearest->geometry, nearest->primitive};
}

static rk_status find_piece(const void *argument, query_piece *piece)
{
    const finder *job = argument;
    batch *now = piece->scratch;
    for (size_t i = 0; i < piece->count; i++) {
        double row[MAX_TABLE_COLUMNS];
        table_row(&job->points, piece->first + i, row);
        memcpy(now->points[i], row, sizeof now->points[i]);
    }
    rk_status status = rk_closest_points64(piece->ctx, rk_scene_root(job->session->scene), *now->points,
                                           now->nearest, piece->count, &job->options);
    if (status != RK_OK && status != RK_BAD_POINT)
        return status;
    for (size_t i = 0; i < piece->count; i++) {
        nearest_row row = make_row(piece->first + i, &now->nearest[i]);
        if (isnan(row.distance))
            note_bad_query(piece, i);
        RK_TRY(list_append(&piece->rows, &row, sizeof row));
    }
    return RK_OK;
}

static rk_status find_in_file(finder *job, const char *points, const char *output)
{
    RK_TRY(load_table_and_scene(job->session, points, &point_layout, output, &job->points));
    query_table queries = {"searching", columns, job->points.row_count, sizeof(batch), find_piece, job};
    bad_queries bad;
    RK_TRY(results_save(job->session, queries, output, &bad));
    if (!bad.count)
        return RK_OK;
    return RK_FAIL(
        RK_BAD_POINT,
        "%s: point %zu is not finite, or is too large for float32 (%zu in all); the others were answered",
        source_name(points), bad.first, bad.count);
}

static rk_status run(session *self)
{
    const char *points = NULL;
    const char *output = NULL;
    finder job = {.session = self, .options.radius = INFINITY};
    const option_spec options[] = {
        {"points", "POINTS", "a CSV or .npy file; - is standard input", as_path, &points},
        {"signed", NULL, "make distances negative inside", as_switch, &job.options.with_sign},
        {"interior", "auto|enclosed|below-x|below-y|below-z",
         "with --signed, what is inside a surface that is not closed", as_choice, &job.options.interior},
        {"radius", "R", "look no farther than R (default: no limit)", as_number, &job.options.radius},
        {"output", "OUT", "write CSV, or records if OUT ends in .npy (default: print CSV)", as_path, &output},
        device_option(self),
        {0}};
    RK_TRY(parse_options(self, options));
    if (!points)
        usage_error(self, "nearest needs points, such as --points points.csv");
    if (job.options.radius <= 0)
        usage_error(self, "--radius takes a number above 0");
    if (job.options.interior != RK_INTERIOR_AUTO && !job.options.with_sign)
        usage_error(self, "--interior needs --signed");
    rk_status status = find_in_file(&job, points, output);
    table_close(&job.points);
    return status;
}

const command nearest_command = {
    .name = "nearest",
    .arguments = "FILE --points POINTS [OPTIONS]",
    .summary = "Find the nearest surface to each of a table of points",
    .details =
        "FILE is a scene file, or a mesh file, which is built on the spot.\n"
        "Each row of POINTS is x,y,z. The results are point,distance,x,y,z,instance,geometry,primitive,\n"
        "with inf, nan and -1 if nothing is in reach. By default, inside means behind a sheet such as\n"
        "terrain, and otherwise surrounded on most sides.\n\n"
        "For example:\n"
        "  echo 0,0,5 | raykiln nearest scene.rks --points - --signed\n",
    .run = run};
