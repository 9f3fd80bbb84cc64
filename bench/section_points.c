/* Closest points and signed distances in the mapped file. Open3D has no instances, so Embree gets every
 * triangle in the world, and is left out where they are too many. */
#include "base/context.h"
#include "embree_points.h"
#include "sections.h"

enum { GRID_SIDE = 32, POINTS = GRID_SIDE * GRID_SIDE * GRID_SIDE };
enum { GRID, RANDOM, NEAR, FAR, POINT_KINDS };

static const char *const kind_names[POINT_KINDS] = {"grid", "random", "near", "far"};

typedef struct {
    const char *title;
    bool with_sign;
    size_t batch;
} trial;

typedef struct {
    const trial *trial;
    rk_context *ctx;
    const rk_accel *root;
    const float *points;
    rk_nearest *nearest;
} our_points;

static void our_points_run(void *state)
{
    const our_points *job = state;
    rk_point_options asked = {.with_sign = job->trial->with_sign};
    for (size_t i = 0; i < POINTS; i += job->trial->batch)
        must(rk_closest_points(job->ctx, job->root, job->points + 3 * i, job->nearest + i, job->trial->batch,
                               &asked));
}

/* Of a random triangle of a random instance. */
static vector random_centroid(const model *m, uint64_t *seed)
{
    for (;;) {
        rk_hit hit = {
            .u = 1 / 3.0f, .v = 1 / 3.0f, .instance = (uint32_t)(random_fraction(seed) * m->placement_count)};
        const rk_mesh *mesh = &m->meshes[m->placements[hit.instance].mesh];
        uint64_t rank = (uint64_t)(random_fraction(seed) * (double)mesh_triangle_count(mesh));
        for (; hit.geometry < mesh->geometry_count; hit.geometry++) {
            hit.primitive = (uint32_t)rank;
            uint32_t count = mesh->geometries[hit.geometry].triangles.index_count / 3;
            if (rank < count) {
                triangle t = model_triangle(m, &hit);
                return triangle_point(&t, &hit);
            }
            rank -= count;
        }
    }
}

/* A grid a little wider than the bounds; anywhere in them; 0.3% of their size from a surface; three sizes
 * away. */
static float *make_points(const model *m, int kind)
{
    vector low, high;
    model_bounds(m, &low, &high);
    vector extent = high - low, middle = (low + high) / 2;
    double size = fmax(extent[0], fmax(extent[1], extent[2]));
    float *points = NEW(float, 3 * POINTS);
    uint64_t seed = 1;
    for (size_t i = 0; i < POINTS; i++) {
        vector place = {0};
        for (size_t a = 0, rest = i; a < 3; a++, rest /= GRID_SIDE)
            place[a] = kind == GRID ? 1.1 * ((double)(rest % GRID_SIDE) / (GRID_SIDE - 1) - 0.5)
                                    : random_fraction(&seed) - 0.5;
        vector away = random_direction(&seed) * size;
        narrow(kind == NEAR  ? random_centroid(m, &seed) + 0.003 * away
               : kind == FAR ? middle + 3 * away
                             : middle + place * extent,
               points + 3 * i);
    }
    return points;
}

/* Embree's float32 callback can overshoot on a sliver, so only a nearer answer of its counts against ours.
 * Signs are not compared: one ray's parity means little on an open mesh. */
static uint64_t count_wrong(const model *m, const our_points *ours, const embree_points *theirs)
{
    vector low, high;
    model_bounds(m, &low, &high);
    double scale = length(low) + length(high);
    uint64_t wrong = 0;
    for (size_t i = 0; i < POINTS; i++) {
        const rk_nearest *found = &ours->nearest[i];
        rk_hit hit = {0, found->u, found->v, found->primitive, found->geometry, found->instance};
        triangle named = model_triangle(m, &hit);
        double distance = fabsf(found->distance), tolerance = 1e-6 * (scale + distance);
        wrong +=
            fabs(length(triangle_point(&named, &hit) - widen(ours->points + 3 * i)) - distance) > tolerance ||
            distance > fabsf(theirs->distances[i]) + tolerance;
    }
    return wrong;
}

static void measure_trial(session *s, const trial *t, embree_points theirs)
{
    table *row = session_row(s, t->title, "million points a second");
    uint64_t wrong = 0;
    for (int kind = 0; kind < POINT_KINDS; kind++) {
        float *points = make_points(s->subject->model, kind);
        our_points ours = {t, s->ctx, subject_root(s->subject), points, NEW(rk_nearest, POINTS)};
        theirs.points = points;
        theirs.with_sign = t->with_sign;
        race r = session_race(s, (contender){.run = our_points_run, .state = &ours});
        if (theirs.scene)
            race_enter(&r, (contender){.run = embree_points_run, .state = &theirs});
        table_add(row, kind_names[kind], as_rate(race_run(&r), 1e-6 * POINTS));
        wrong += theirs.scene ? count_wrong(s->subject->model, &ours, &theirs) : 0;
        free(ours.nearest);
        free(points);
    }
    if (s->device)
        table_add_count(row, "wrong", wrong);
    s->benchmark->wrong_hits += wrong;
}

void measure_points(session *s)
{
    static const trial trials[] = {{"Closest points", false, POINTS},
                                   {"Signed distances", true, POINTS},
                                   {"Closest points, one a call", false, 1},
                                   {"Signed distances, one a call", true, 1}};
    bool has_rival = s->device && model_placed_triangle_count(s->subject->model) <= MOST_FLAT_TRIANGLES;
    rk_geometry flat = has_rival ? model_flatten(s->subject->model) : (rk_geometry){0};
    embree_points theirs = {
        .ctx = s->ctx, .corners = flat.triangles.vertices, .distances = NEW(float, POINTS), .count = POINTS};
    embree_style style = {RTC_BUILD_QUALITY_MEDIUM,
                          RTC_SCENE_FLAG_ROBUST | RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS};
    if (theirs.corners) {
        theirs.scene = embree_of_meshes(s->device, &(rk_mesh){NULL, &flat, 1}, 1, style);
        rtcCommitScene(theirs.scene);
    }
    for (size_t i = 0; i < RK_COUNT_OF(trials); i++)
        if (trials[i].batch > 1 || s->ctx->threads == 1)
            measure_trial(s, &trials[i], theirs);
    if (theirs.scene)
        rtcReleaseScene(theirs.scene);
    free(theirs.distances);
    free((void *)flat.triangles.vertices);
    free((void *)flat.triangles.indices);
}
