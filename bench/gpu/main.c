/* raykiln beside the GPU's own Vulkan driver: the same inputs, the device's clock, and the answers compared.
 */
#include "sections.h"

#include <getopt.h>
#include <stdio.h>

enum { WIDTH = 2048, REPEATS = 7, EXIT_BAD_USAGE = 2 };

static const struct {
    const char *name, *help;
    void (*of_scene)(rig *r, subject *s);
    void (*alone)(rig *r, uint32_t width);
} sections[] = {
    {"trace", "rays a second and memory, for each scene", .of_scene = measure_tracing},
    {"refit", "an update of each scene's largest mesh", .of_scene = measure_refit},
    {"open", "from a file of 10 million triangles to the first hit; copies", .alone = measure_first_ray},
    {"tlas", "a TLAS of 100,000 instances", .alone = measure_tlas},
    {"worlds", "4,096 worlds of 50 instances", .alone = measure_worlds},
};

static _Noreturn void show_usage(int status)
{
    FILE *out = status ? stderr : stdout;
    fprintf(out, "Usage: raykiln-bench-gpu [--section NAME]... [MESH...]\n\nSections (default: all):\n");
    for (size_t i = 0; i < RK_COUNT_OF(sections); i++)
        fprintf(out, "  %-8s%s\n", sections[i].name, sections[i].help);
    exit(status);
}

/* A bit for each. */
static uint32_t choose_sections(int argc, char **argv)
{
    static const struct option known[] = {
        {"section", required_argument, NULL, 's'}, {"help", 0, NULL, 'h'}, {0}};
    uint32_t chosen = 0;
    for (int letter; (letter = getopt_long(argc, argv, "s:h", known, NULL)) != -1;) {
        size_t i = 0;
        while (letter == 's' && i < RK_COUNT_OF(sections) && strcmp(optarg, sections[i].name) != 0)
            i++;
        if (letter != 's' || i == RK_COUNT_OF(sections))
            show_usage(letter == 'h' ? 0 : EXIT_BAD_USAGE);
        chosen |= 1u << i;
    }
    return chosen ? chosen : ~0u;
}

static void measure_scene(rig *r, const char *path, uint32_t chosen)
{
    model m = model_load(path);
    subject s = {.model = &m, .build_flags = RK_BUILD_PREFER_FAST_TRACE, .width = WIDTH};
    fprintf(stderr, "Measuring %s\n", m.name);
    for (size_t i = 0; i < RK_COUNT_OF(sections); i++)
        if (chosen >> i & 1 && sections[i].of_scene)
            sections[i].of_scene(r, &s);
    subject_free(&s);
    model_free(&m);
}

int main(int argc, char **argv)
{
    uint32_t chosen = choose_sections(argc, argv);
    rig r = rig_open(REPEATS);
    for (int i = optind; i < argc; i++)
        measure_scene(&r, argv[i], chosen);
    for (size_t i = 0; i < RK_COUNT_OF(sections); i++)
        if (chosen >> i & 1 && sections[i].alone)
            sections[i].alone(&r, WIDTH);
    printf("raykiln %s on %s, against %s.\nImages are %d pixels square. Medians of %d repeats; means are "
           "geometric. "
           "A cell is our gain, then (raykiln / the driver).\n",
           RK_VERSION, rk_cuda_device_name(r.gpu), peer_name(r.rival), WIDTH, REPEATS);
    report_print(&r.report);
    rig_close(&r);
    return r.wrong_hits > 0;
}
