/* raykiln beside Embree: the same inputs, interleaved repeats, and the answers compared. */
#include <stdio.h>

#include "chart.h"
#include "sections.h"

const section sections[SECTIONS] = {
    {"trace", "all rays in one call, against Embree's best quality and call", .measure = measure_batches},
    {"instanced", "the same in an instanced version of each flat scene",
     .measure = measure_instanced_version},
    {"trees", "each quality's tree against Embree's of the matching quality", .measure = measure_trees,
     .once = true},
    {"calls", "one ray a call, and 16", .measure = measure_small_calls, .once = true},
    {"avx2", "as trace, with both held to AVX2", .measure = measure_avx2, .once = true},
    {"filter", "as trace, with a filter that ignores half of the triangles", .measure = measure_filtered,
     .once = true},
    {"options", "all hits, an ignored triangle, outputs, float64, poses and inline queries",
     .measure = measure_options, .once = true},
    {"points", "closest points and signed distances, with Embree used as Open3D uses it",
     .measure = measure_points},
    {"memory", "the scene file against Embree's memory", .measure = measure_memory, .once = true},
    {"build", "fast against low, default against medium, best against high", .measure = measure_builds},
    {"open", "a verified open against Embree's fastest build", .measure = measure_open},
    {"packed", "both compressed forms against zstd on our file and meshoptimizer on the mesh",
     .measure = measure_compressed_sizes, .once = true},
    {"unpack", "opening them, against Embree's medium build and the same two", .measure = measure_unpacking},
    {"first", "from a file, warm and cold, to a hit, against reading arrays into Embree",
     .measure = measure_first_ray},
    {"refit", "an update in place", .measure = measure_refit},
    {"copies", "compact, clone, serialize and deserialize against memcpy", .measure = measure_copies,
     .once = true},
    {"commands", "whole runs of the command line, against assimp with Embree, and zstd",
     .measure = measure_commands},
    {"tlas", "a TLAS of 100,000 instances; needs no file", .measure = measure_many_instances,
     .models = many_instances},
    {"meshes", "10,000 meshes of 200 triangles; needs no file", .measure = measure_many_meshes,
     .models = many_meshes},
    {"boxes", "spheres in procedural boxes; needs no file", .measure = measure_boxes, .once = true,
     .models = sphere_places},
    {"sizes", "build, open and trace 1,000 to 16 million triangles; needs no file", .measure = measure_sizes,
     .models = size_sweep},
    {"batches", "from 1 ray a call to 4 million; needs no file", .measure = measure_batch_sizes,
     .models = batch_sweep},
};

/* Runs the chosen sections that have these models. */
static void measure(benchmark *b, const char *path, const char *const *models)
{
    model m = model_load(path);
    const options *o = &b->options;
    subject s = {.model = &m,
                 .source = path,
                 .build_flags = quality_flags[o->quality],
                 .width = o->width,
                 .seed = o->seed,
                 .cache = o->cache};
    fprintf(stderr, "Measuring %s\n", m.name);
    for (size_t turn = 0; turn < o->threads.count; turn++) {
        session both = session_begin(b, &s, o->threads.items[turn], o->isa);
        for (size_t i = 0; i < SECTIONS; i++) {
            s.samples_rays = sections[i].once;
            if (is_chosen(o->sections, i) && sections[i].models == models && (turn == 0 || !sections[i].once))
                sections[i].measure(&both);
        }
        session_end(&both);
    }
    subject_free(&s);
    model_free(&m);
}

static void print_method(const options *o)
{
    printf("raykiln %s, %s quality. Images are %u pixels square. Medians of up to %u repeats; means are "
           "geometric.\n",
           RK_VERSION, quality_names[o->quality], o->width, o->repeats);
    if (o->seed)
        printf("Views and lights are from seed %u.\n", o->seed);
    if (o->embree)
        printf("A cell is our gain, then (raykiln / Embree %s). `wrong` counts hits that differ by more than "
               "rounding and ties.\n",
               RTC_VERSION_STRING);
}

static void draw_chart(const benchmark *b)
{
    char caption[80];
    uint32_t threads = b->options.threads.items[0];
    snprintf(caption, sizeof caption, "raykiln's gain over Embree %s, on %u thread%s", RTC_VERSION_STRING,
             threads, threads == 1 ? "" : "s");
    chart_write(&b->report, caption, b->options.chart);
}

int main(int argc, char **argv)
{
    benchmark b = {.options = options_parse(argc, argv)};
    for (size_t i = 0; i < b.options.path_count; i++)
        measure(&b, b.options.paths[i], NULL);
    for (size_t i = 0; i < SECTIONS; i++)
        for (const char *const *name = sections[i].models; is_chosen(b.options.sections, i) && name && *name;
             name++)
            measure(&b, *name, sections[i].models);
    if (b.options.chart)
        draw_chart(&b);
    print_method(&b.options);
    report_print(&b.report);
    return b.wrong_hits > 0;
}
