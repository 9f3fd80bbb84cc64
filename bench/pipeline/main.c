/* A diffuse path tracer as a raykiln pipeline, against the same shaders in a Vulkan driver and the same code
 * written by hand on Embree; and loading that pipeline against creating it. */
#include "report.h"
#include "tracers.h"
#include "view.h"

#include <getopt.h>
#include <stdio.h>
#include <time.h>

enum { SAMPLES = 2, EXIT_BAD_USAGE = 2 };

/* Paths part ways by rounding, so only a picture's sums can be compared. */
static const double TOLERANCE = 0.01;

typedef struct {
    rk_context *ctx;
    peer *driver; /* NULL if it is left out */
    const char *shaders, *cache;
    uint32_t side, repeats;
    report report;
    bool disagreed;
} run;

double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static comparison compare(const double *ours, const double *theirs, uint32_t repeats)
{
    double ratios[MAX_REPEATS];
    for (uint32_t i = 0; i < repeats; i++)
        ratios[i] = theirs[i] / ours[i];
    return (comparison){median(ours, repeats), median(theirs, repeats), median(ratios, repeats)};
}

static rk_float3 narrowed(vector v)
{
    return rk_make3((float)v[0], (float)v[1], (float)v[2]);
}

static diffuse_job job_for(const model *m)
{
    view seen = view_of(m);
    vector low, high, forward = unit(seen.target - seen.eye), right = unit(cross(forward, seen.up));
    double half = tan(M_PI / 6);
    model_bounds(m, &low, &high);
    return (diffuse_job){.eye = narrowed(seen.eye),
                         .forward = narrowed(forward),
                         .right = narrowed(right * half),
                         .up = narrowed(cross(right, forward) * half),
                         .light = narrowed(seen.light),
                         .lift = (float)(1e-5 * length(high - low)),
                         .samples = SAMPLES,
                         .moves = !model_is_flat(m)};
}

/* Draws once, which also warms the caches. */
static void sum_picture(tracer *way, uint32_t side, double *light, double *rays)
{
    diffuse_pixel *pixels = NEW(diffuse_pixel, (size_t)side * side);
    way->draw(way, pixels);
    *light = *rays = 0;
    for (uint32_t i = 0; i < side * side; i++) {
        *light += pixels[i].light;
        *rays += pixels[i].rays;
    }
    free(pixels);
}

/* Closes the rival. */
static void race_tracers(run *r, table *t, const char *column, tracer *ours, tracer *rival)
{
    double light[2], rays[2], seconds[2][MAX_REPEATS] = {{0}};
    sum_picture(ours, r->side, &light[0], &rays[0]);
    sum_picture(rival, r->side, &light[1], &rays[1]);
    if (!(fabs(light[0] / light[1] - 1) < TOLERANCE && fabs(rays[0] / rays[1] - 1) < TOLERANCE)) {
        fprintf(stderr, "We have light %g from %g rays, but %s has %g from %g\n", light[0], rays[0], column,
                light[1], rays[1]);
        r->disagreed = true;
    }
    for (uint32_t i = 0; i < r->repeats; i++) {
        seconds[0][i] = ours->draw(ours, NULL);
        seconds[1][i] = rival->draw(rival, NULL);
    }
    table_add(t, column, as_rate(compare(seconds[0], seconds[1], r->repeats), 1e-6 * rays[0]));
    rival->close(rival);
}

static void measure_scene(run *r, const rk_state_object *pipeline, const char *path)
{
    model m = model_load(path);
    subject s = {.model = &m, .build_flags = RK_BUILD_PREFER_FAST_TRACE, .cache = r->cache};
    picture wanted = {r->ctx, &s, job_for(&m), r->side};
    fprintf(stderr, "Measuring %s\n", m.name);
    tracer *ours = open_ours(&wanted, pipeline);
    table *t = report_row(&r->report, m.name, "Dispatch (million rays a second)");
#ifdef WITH_EMBREE
    if (!rk_cuda_device_name(r->ctx))
        race_tracers(r, t, "Embree, by hand", ours, open_embree(&wanted));
#endif
    if (r->driver)
        race_tracers(r, t, "the Vulkan driver", ours, open_driver(&wanted, r->driver));
    ours->close(ours);
    subject_free(&s);
    model_free(&m);
}

static void measure_loading(run *r, const rk_state_object *pipeline)
{
    uint32_t size;
    must(rk_state_object_serialize(pipeline, NULL, 0, &size));
    void *bytes = allocate(size, 1);
    must(rk_state_object_serialize(pipeline, bytes, size, &size));
    double loading[MAX_REPEATS] = {0}, creating[MAX_REPEATS] = {0}, by_driver[MAX_REPEATS] = {0};
    for (uint32_t i = 0; i < r->repeats; i++) {
        rk_state_object *loaded;
        double start = wall_seconds();
        must(rk_state_object_deserialize(r->ctx, bytes, size, DIFFUSE_SIGNATURE, 0, &loaded));
        loading[i] = 1000 * (wall_seconds() - start);
        rk_state_object_destroy(loaded);
        start = wall_seconds();
        loaded = compile_diffuse(r->ctx, r->shaders);
        creating[i] = 1000 * (wall_seconds() - start);
        rk_state_object_destroy(loaded);
        by_driver[i] = r->driver ? 1000 * time_driver_creation(r->driver) : 0;
    }
    table *t = report_row(&r->report, "diffuse.c", "Deserializing (milliseconds)");
    table_add(t, "against creating", compare(loading, creating, r->repeats));
    if (r->driver)
        table_add(t, "against the driver's warm creation", compare(loading, by_driver, r->repeats));
    table_add_count(t, "bytes", size);
    free(bytes);
}

static _Noreturn void show_usage(int status)
{
    fputs("Usage: raykiln-bench-pipeline [OPTIONS] [MESH...]\n\n"
          "  --cuda           dispatch on the GPU\n"
          "  --vulkan         race the Vulkan driver too; VK_DRIVER_FILES chooses it\n"
          "  --threads N      default: all. lavapipe takes its own from LP_NUM_THREADS\n"
          "  --width N        of the square picture, a multiple of 8 (default: 512)\n"
          "  --repeats N      default: 5\n"
          "  --cache FOLDER   keeps baked scenes\n"
          "  --shaders FILE   where diffuse.c is, if it has moved\n",
          status ? stderr : stdout);
    exit(status);
}

static run parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"cuda", 0, NULL, 'c'},    {"vulkan", 0, NULL, 'v'},  {"threads", 1, NULL, 't'},
        {"width", 1, NULL, 'w'},   {"repeats", 1, NULL, 'r'}, {"cache", 1, NULL, 'k'},
        {"shaders", 1, NULL, 's'}, {"help", 0, NULL, 'h'},    {0}};
    run r = {.shaders = SHADERS, .side = 512, .repeats = 5};
    rk_context_desc desc = {0};
    bool on_gpu = false;
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        uint32_t *number = letter == 't'   ? &desc.threads
                           : letter == 'w' ? &r.side
                           : letter == 'r' ? &r.repeats
                                           : NULL;
        if (letter == 'h' || letter == '?' || (number && !(*number = (uint32_t)strtoul(optarg, NULL, 10))))
            show_usage(letter == 'h' ? 0 : EXIT_BAD_USAGE);
        if (letter == 'v' && !r.driver && !(r.driver = peer_open()))
            die("no Vulkan driver has ray-tracing pipelines");
        on_gpu |= letter == 'c';
        r.cache = letter == 'k' ? optarg : r.cache;
        r.shaders = letter == 's' ? optarg : r.shaders;
    }
    if (r.side % 8 || r.repeats > MAX_REPEATS)
        show_usage(EXIT_BAD_USAGE);
    must(on_gpu ? rk_cuda_context_create(&desc, NULL, &r.ctx) : rk_context_create(&desc, &r.ctx));
    return r;
}

int main(int argc, char **argv)
{
    run r = parse(argc, argv);
    rk_state_object *pipeline = compile_diffuse(r.ctx, r.shaders);
    for (int i = optind; i < argc; i++)
        measure_scene(&r, pipeline, argv[i]);
    measure_loading(&r, pipeline);
    if (rk_cuda_device_name(r.ctx))
        printf("raykiln %s on %s.", RK_VERSION, rk_cuda_device_name(r.ctx));
    else
        printf("raykiln %s, %s, threads: %u.", RK_VERSION, rk_isa_name(rk_context_isa(r.ctx)),
               rk_context_threads(r.ctx));
    printf(
        " Vulkan: %s.\nPictures are %u pixels square, with %d paths each. Medians of %u repeats; means are "
        "geometric. A cell is our gain, then (raykiln / the rival).\n",
        r.driver ? peer_name(r.driver) : "left out", r.side, SAMPLES, r.repeats);
    report_print(&r.report);
    rk_state_object_destroy(pipeline);
    if (r.driver)
        peer_close(r.driver);
    rk_context_destroy(r.ctx);
    return r.disagreed;
}
