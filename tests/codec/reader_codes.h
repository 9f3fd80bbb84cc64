/* The sections "Symbols and bits" and "Grids" of docs/compression.md. */
#ifndef TESTS_CODEC_READER_CODES_H
#define TESTS_CODEC_READER_CODES_H

#include "support/check.h"

enum { HEAD, MASK, FIRST, NEXT, LOOSE, SHAPE, REFERENCE, FRAME, PLANE, ROW_0, KINDS = ROW_0 + 5 };

typedef struct {
    const uint8_t *plain;
    uint64_t bit;
    const uint8_t *symbols[KINDS]; /* NULL in the GPU form */
} input;

uint32_t bits(input *in, uint32_t count);
uint32_t symbol(input *in, int kind);
uint32_t signed_of(uint32_t number);
void run(input *in, int kind, uint32_t count, uint32_t *symbols);
uint32_t integer(input *in, uint32_t s);

/* Returns the difference, and sets *distance. */
uint32_t coordinate(input *in, uint32_t s, uint32_t *distance);

typedef struct {
    int64_t face[3][2];
} box;

int64_t number_of(uint32_t pattern);
box no_box(void);
void grow_box(box *all, const box *other);

/* Writes 64 bytes, and returns the estimate. */
box read_grid(input *in, bool corrected, const box slots[8], uint8_t *out);

#endif
