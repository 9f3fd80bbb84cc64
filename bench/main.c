/* raykiln beside Embree: the same inputs, interleaved repeats, and the answers compared. */
#include <stdio.h>

#include "sections.h"

const section sections[SECTIONS] = {
    {"trace", "all rays in one call, against Embree's best quality and call", .measure = measure_batches},
    {"calls", "one ray a call, and 16", .measure = measure_small_calls, .once = true},
    {"avx2", "as trace, with both held to AVX2", .measure = measure_avx2, .once = true},
    {"filter", "as trace, with a filter that ignores half of the triangles", .measure = measure_filtered,
     .once = true},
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
    {"tlas", "a TLAS of 100,000 instances; needs no file", .measure = measure_many_instances,
     .make_model = make_many_instances},
    {"meshes", "10,000 meshes of 200 triangles; needs no file", .measure = measure_many_meshes,
     .make_model = make_many_meshes},
};

/* Runs the chosen sections that take their model from `maker`. */
static void measure(benchmark *b, model m, model (*maker)(void))
{
    const options *o = &b->options;
    subject s = {.model = &m, .build_flags = quality_flags[o->quality], .width = o->width, .cache = o->cache};
    fprintf(stderr, "Measuring %s\n", m.name);
    for (size_t turn = 0; turn < o->thread_counts; turn++) {
        session both = session_begin(b, &s, o->threads[turn], o->isa);
        for (size_t i = 0; i < SECTIONS; i++)
            if (is_chosen(o->sections, i) && sections[i].make_model == maker &&
                (turn == 0 || !sections[i].once))
                sections[i].measure(&both);
        session_end(&both);
    }
    subject_free(&s);
    model_free(&m);
}

static void print_method(const options *o)
{
    printf(
        "raykiln %s, %s quality. Images are %u pixels square. Medians of %u repeats; means are geometric.\n",
        RK_VERSION, quality_names[o->quality], o->width, o->repeats);
    if (o->embree)
        printf("A cell is our gain, then (raykiln / Embree %s). `wrong` counts hits that differ by more than "
               "rounding and ties.\n",
               RTC_VERSION_STRING);
}

int main(int argc, char **argv)
{
    benchmark b = {.options = options_parse(argc, argv)};
    for (size_t i = 0; i < b.options.path_count; i++)
        measure(&b, model_load(b.options.paths[i]), NULL);
    for (size_t i = 0; i < SECTIONS; i++)
        if (is_chosen(b.options.sections, i) && sections[i].make_model)
            measure(&b, sections[i].make_model(), sections[i].make_model);
    print_method(&b.options);
    report_print(&b.report);
    return b.wrong_hits > 0;
}
