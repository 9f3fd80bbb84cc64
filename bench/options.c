#include "options.h"

#include <getopt.h>
#include <stdio.h>

#include "sections.h"

const char *const quality_names[QUALITIES] = {"fast", "default", "best"};
const uint32_t quality_flags[QUALITIES] = {RK_BUILD_PREFER_FAST_BUILD, 0, RK_BUILD_PREFER_FAST_TRACE};

static const char *const isa_names[] = {"best", "portable", "avx2", "avx512"};

static const char usage[] =
    "usage: raykiln-bench [OPTION]... MESH...\n"
    "Times raykiln beside Embree and prints Markdown tables. A LIST has commas between its items.\n"
    "Exits with 1 if their hits differ by more than rounding and ties.\n"
    "A MESH is a file, or knot:N, terrain:N, city:N, wires:N or leaves:N for N triangles, such as 2500, 10k\n"
    "or 16M. instanced:MESH is a crowd of its copies or, if it is seen from inside, itself in parts.\n"
    "\n"
    "  -s, --sections LIST   default: all of those below\n"
    "  -r, --rays LIST       primary, shadow, bounce, incoherent, occlusion; default: all\n"
    "  -t, --threads LIST    numbers or `all`; default: 1,all\n"
    "  -i, --isa NAME        best (default), avx512, avx2 or portable; Embree is held to it too\n"
    "  -q, --quality NAME    fast, default or best: of the baked file (default: best), and the only\n"
    "                        build and tree to time (default: each)\n"
    "  -w, --width PIXELS    of the square image, a multiple of 8; default: 512\n"
    "  -n, --repeats COUNT   default: 5; a slow race stops after 2 or 3\n"
    "  -b, --batches LIST    rays in each call of the section `calls`; default: 1,16\n"
    "  -v, --view SEED       another view and light for each number\n"
    "  -C, --chart FILE      also draw the headline ratios there, as SVG\n"
    "  -c, --cache FOLDER    keep baked files there, and use those that it has, however old\n"
    "  -a, --alone           leave out Embree\n"
    "\n"
    "Sections (* with the first thread count only, and a sample of the rays):\n";

_Noreturn static void refuse(const char *fault, const char *text)
{
    fprintf(stderr, "bench: `%s` %s; see --help\n", text, fault);
    exit(2);
}

_Noreturn static void print_help(void)
{
    fputs(usage, stdout);
    for (size_t i = 0; i < SECTIONS; i++)
        printf("  %-9s %c %s\n", sections[i].name, sections[i].once ? '*' : ' ', sections[i].summary);
    exit(0);
}

static uint32_t parse_number(const char *text, uint32_t multiple, uint32_t most, const char *fault)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most || value % multiple != 0)
        refuse(fault, text);
    return (uint32_t)value;
}

static uint32_t parse_name(const char *text, const char *const *names, size_t count, const char *fault)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    refuse(fault, text);
}

static uint32_t parse_names(char *list, const char *const *names, size_t count, const char *fault)
{
    uint32_t chosen = 0;
    while (list)
        chosen |= 1u << parse_name(strsep(&list, ","), names, count, fault);
    return chosen;
}

static uint32_t parse_sections(char *list)
{
    const char *names[SECTIONS];
    for (size_t i = 0; i < SECTIONS; i++)
        names[i] = sections[i].name;
    return parse_names(list, names, SECTIONS, "is not a section");
}

/* With `all`, that word stands for it. */
static number_list parse_numbers(char *text, uint32_t all, const char *fault)
{
    number_list list = {0};
    while (text) {
        const char *item = strsep(&text, ",");
        if (list.count == MAX_LIST_ITEMS)
            refuse("is not among the first 8 of its list", item);
        uint32_t number = all && strcmp(item, "all") == 0 ? all : parse_number(item, 1, 1 << 16, fault);
        if (list.count == 0 || list.items[list.count - 1] != number)
            list.items[list.count++] = number;
    }
    return list;
}

static void parse_threads(options *o, char *text)
{
    rk_context *ctx = new_context(0, RK_ISA_BEST);
    o->threads = parse_numbers(text, rk_context_threads(ctx), "is not a thread count");
    rk_context_destroy(ctx);
}

static void apply_option(options *o, int letter, char *value)
{
    switch (letter) {
    case 's':
        o->sections = parse_sections(value);
        break;
    case 'r':
        o->ray_kinds = parse_names(value, ray_kind_names, RAY_KINDS, "is not a kind of ray");
        break;
    case 't':
        parse_threads(o, value);
        break;
    case 'i':
        o->isa = parse_name(value, isa_names, RK_COUNT_OF(isa_names), "is not an instruction set");
        break;
    case 'q':
        o->quality = parse_name(value, quality_names, QUALITIES, "is not a quality");
        o->build_qualities = 1u << o->quality;
        break;
    case 'w':
        o->width = parse_number(value, TILE_WIDTH, 16384, "is not a multiple of 8 up to 16384");
        break;
    case 'n':
        o->repeats = parse_number(value, 1, MAX_REPEATS, "is not a count from 1 to 99");
        break;
    case 'b':
        o->batches = parse_numbers(value, 0, "is not a count of rays up to 65536");
        break;
    case 'v':
        o->seed = parse_number(value, 1, INT32_MAX, "is not a seed from 1 up");
        break;
    case 'C':
        o->chart = fopen(value, "w");
        if (!o->chart)
            refuse("cannot be written", value);
        break;
    case 'c':
        o->cache = value;
        break;
    case 'a':
        o->embree = false;
        break;
    case 'h':
        print_help();
    default:
        exit(2);
    }
}

options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"sections", required_argument, NULL, 's'}, {"rays", required_argument, NULL, 'r'},
        {"threads", required_argument, NULL, 't'},  {"isa", required_argument, NULL, 'i'},
        {"quality", required_argument, NULL, 'q'},  {"width", required_argument, NULL, 'w'},
        {"repeats", required_argument, NULL, 'n'},  {"batches", required_argument, NULL, 'b'},
        {"view", required_argument, NULL, 'v'},     {"chart", required_argument, NULL, 'C'},
        {"cache", required_argument, NULL, 'c'},    {"alone", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    options o = {.sections = ~0u,
                 .ray_kinds = ~0u,
                 .build_qualities = ~0u,
                 .quality = QUALITY_BEST,
                 .width = 512,
                 .repeats = 5,
                 .batches = {{1, 16}, 2},
                 .embree = true};
    parse_threads(&o, (char[]){"1,all"});
    for (int letter; (letter = getopt_long(argc, argv, "s:r:t:i:q:w:n:b:v:C:c:ah", known, NULL)) != -1;)
        apply_option(&o, letter, optarg);
    o.paths = argv + optind;
    o.path_count = (size_t)(argc - optind);
    for (size_t i = 0; i < SECTIONS; i++)
        if (o.path_count == 0 && is_chosen(o.sections, i) && !sections[i].models)
            refuse("needs a mesh file", sections[i].name);
    return o;
}
