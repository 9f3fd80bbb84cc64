/* The benchmark's command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stdio.h>

#include "support.h"

typedef enum { QUALITY_FAST, QUALITY_DEFAULT, QUALITY_BEST, QUALITIES } quality;

extern const char *const quality_names[QUALITIES];
extern const uint32_t quality_flags[QUALITIES];

enum { MAX_LIST_ITEMS = 8 };

typedef struct {
    uint32_t items[MAX_LIST_ITEMS];
    size_t count;
} number_list;

typedef struct {
    char **paths;
    size_t path_count;
    uint32_t sections, ray_kinds, build_qualities; /* a bit for each one chosen */
    number_list threads, batches;
    rk_isa isa;
    quality quality; /* of the baked file */
    uint32_t width, repeats, seed;
    const char *cache; /* a folder, or NULL */
    FILE *chart;       /* or NULL */
    bool embree;
} options;

/* Exits after --help, and with status 2 on bad usage. */
options options_parse(int argc, char **argv);

static inline bool is_chosen(uint32_t bits, size_t index)
{
    return bits >> index & 1;
}

#endif
