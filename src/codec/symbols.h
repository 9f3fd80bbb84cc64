/* The model turns a tree into symbols, which are skewed, and plain bits, which are not. The CPU form sorts
 * the symbols by kind and gives each kind to zstd. The GPU form leaves them among the bits, at fixed widths.
 * There they come in runs of one kind, ahead of the bits that they count, so that all can be read at once. */
#ifndef RK_CODEC_SYMBOLS_H
#define RK_CODEC_SYMBOLS_H

#include "base/bits.h"

/* A GPU's blocks are at different places in the unpacking kernel, so it must fit their instruction cache. */
#ifdef __CUDACC__
#define RK_COMPACT_FOR _Pragma("unroll 1") for
#define RK_LOOPED_FOR RK_COMPACT_FOR
#else
#define RK_COMPACT_FOR for
#define RK_LOOPED_FOR RK_ROLLED_FOR /* for a body that is large on a CPU too */
#endif

/* What a leaf has up to 16 of. Only an updatable BLAS has the last. */
enum { RK_ROW_IDS, RK_ROW_X, RK_ROW_Y, RK_ROW_Z, RK_ROW_SOURCES, RK_ROWS };

enum {
    RK_SYMBOL_HEAD,
    RK_SYMBOL_MASK,
    RK_SYMBOL_FIRST_CORNERS,
    RK_SYMBOL_NEXT_CORNERS,
    RK_SYMBOL_LOOSE_CORNERS,
    RK_SYMBOL_SHAPE,
    RK_SYMBOL_REFERENCE,
    RK_SYMBOL_FRAME,
    RK_SYMBOL_PLANE,
    RK_SYMBOL_ROW, /* plus the row's number */
    RK_SYMBOL_KINDS = RK_SYMBOL_ROW + RK_ROWS
};

enum { RK_MOST_SYMBOLS = 48 }; /* of one kind, for a leaf or a node */

/* In the GPU form. */
RK_SHARED uint32_t rk_symbol_width(uint32_t kind)
{
    if (kind == RK_SYMBOL_HEAD || kind == RK_SYMBOL_REFERENCE)
        return 6;
    return kind == RK_SYMBOL_SHAPE || kind == RK_SYMBOL_FRAME || kind >= RK_SYMBOL_ROW ? 5 : 8;
}

/* A number is a symbol and then bits[symbol] plain bits, which are added to base[symbol]. */
enum { RK_CODE_SYMBOLS = 32, RK_FIRST_COPY_SYMBOL = 28 };
typedef struct rk_code {
    uint32_t base[RK_CODE_SYMBOLS], bits[RK_CODE_SYMBOLS];
} rk_code;

RK_SHARED const rk_code *rk_integer_code(void)
{
    static const rk_code code = {{0,        1,        1u << 1,  1u << 2,  1u << 3,  1u << 4,  1u << 5,
                                  1u << 6,  1u << 7,  1u << 8,  1u << 9,  1u << 10, 1u << 11, 1u << 12,
                                  1u << 13, 1u << 14, 1u << 15, 1u << 16, 1u << 17, 1u << 18, 1u << 19,
                                  1u << 20, 1u << 21, 1u << 22, 1u << 23, 1u << 24, 1u << 25, 1u << 26,
                                  1u << 27, 1u << 28, 1u << 29, 0},
                                 {0,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14,
                                  15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 32}};
    return &code;
}

/* From RK_FIRST_COPY_SYMBOL on, the number is how far back the same coordinate stands. */
RK_SHARED const rk_code *rk_coordinate_code(void)
{
    static const rk_code code = {{0,        0,        0,        0,        1u << 6,  1u << 7,  1u << 8,
                                  1u << 9,  1u << 10, 1u << 11, 1u << 12, 1u << 13, 1u << 14, 1u << 15,
                                  1u << 16, 1u << 17, 1u << 18, 1u << 19, 1u << 20, 1u << 21, 1u << 22,
                                  1u << 23, 1u << 24, 1u << 25, 1u << 26, 1u << 27, 0,        0,
                                  2,        6,        22,       150},
                                 {0,  2,  4,  6,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 17,
                                  18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 30, 32, 2,  4,  7,  11}};
    return &code;
}

/* Differences are numbered 0, -1, 1, -2, 2 and so on. */
RK_SHARED uint32_t rk_unzigzag(uint32_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}

typedef struct rk_reader {
    const uint32_t *words;
    uint32_t last_word; /* no read starts past it, and the word after it is readable */
    uint32_t bit;
    const uint8_t **symbols; /* the next of each kind; NULL in the GPU form */
} rk_reader;

/* Up to 32. */
RK_SHARED uint32_t rk_bits_at(const rk_reader *reader, uint32_t bit, uint32_t count)
{
    const uint32_t *words = reader->words + RK_MIN(bit / 32, reader->last_word);
#ifdef __CUDA_ARCH__
    return __funnelshift_r(words[0], words[1], bit) & __funnelshift_lc(~0u, 0, count);
#else
    uint64_t both;
    memcpy(&both, words, sizeof both);
    return (uint32_t)((both >> bit % 32) & ((UINT64_C(1) << count) - 1));
#endif
}

RK_SHARED uint32_t rk_read_bits(rk_reader *reader, uint32_t count)
{
    reader->bit += count;
    return rk_bits_at(reader, reader->bit - count, count);
}

/* In the GPU form, the plain part starts with the offset of each record in it, the leaves' first. */
RK_SHARED uint32_t rk_record_bit(const rk_reader *reader, uint32_t record)
{
    return 8u * ((const uint16_t *)reader->words)[record];
}

/* In the GPU form, where the last word is the one before the spare. */
RK_SHARED bool rk_record_is_inside(const rk_reader *reader)
{
    return reader->bit <= 32 * (uint64_t)reader->last_word + 32;
}

/* Symbols of one kind that the reader has passed over. */
typedef struct rk_run {
    const uint8_t *next; /* in the CPU form */
    uint32_t bit, width; /* in the GPU form */
} rk_run;

RK_SHARED rk_run rk_take_run(rk_reader *reader, uint32_t kind, uint32_t count)
{
    rk_run run = {reader->symbols ? reader->symbols[kind] : NULL, reader->bit, rk_symbol_width(kind)};
    if (reader->symbols)
        reader->symbols[kind] += count;
    else
        reader->bit += count * run.width;
    return run;
}

RK_SHARED uint32_t rk_next_symbol(const rk_reader *reader, rk_run *run)
{
    if (reader->symbols)
        return *run->next++;
    run->bit += run->width;
    return rk_bits_at(reader, run->bit - run->width, run->width);
}

RK_SHARED uint32_t rk_read_symbol(rk_reader *reader, uint32_t kind)
{
    rk_run run = rk_take_run(reader, kind, 1);
    return rk_next_symbol(reader, &run);
}

RK_SHARED uint32_t rk_read_number(rk_reader *reader, const rk_code *code, uint32_t symbol)
{
    return code->base[symbol] + rk_read_bits(reader, code->bits[symbol]);
}

RK_SHARED uint32_t rk_read_integer(rk_reader *reader, rk_run *run)
{
    return rk_unzigzag(
        rk_read_number(reader, rk_integer_code(), rk_next_symbol(reader, run) % RK_CODE_SYMBOLS));
}

#endif
