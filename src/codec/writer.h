/* Writing symbols and plain bits, in either form: the reverse of symbols.h. The caller gives enough room. */
#ifndef RK_CODEC_WRITER_H
#define RK_CODEC_WRITER_H

#include "codec/symbols.h"

typedef struct rk_writer {
    uint8_t *bytes; /* its first is 0 at the start */
    uint32_t bit;
    uint8_t **symbols; /* the next of each kind; NULL in the GPU form */
} rk_writer;

/* Up to 32, which the value fits. Touches 8 bytes. */
RK_INLINE void rk_write_bits(rk_writer *writer, uint32_t value, uint32_t count)
{
    uint8_t *at = writer->bytes + writer->bit / 8;
    uint64_t bits = *at | (uint64_t)value << writer->bit % 8;
    memcpy(at, &bits, sizeof bits);
    writer->bit += count;
}

RK_INLINE void rk_write_symbol(rk_writer *writer, uint32_t kind, uint32_t symbol)
{
    if (writer->symbols)
        *writer->symbols[kind]++ = (uint8_t)symbol;
    else
        rk_write_bits(writer, symbol, rk_symbol_width(kind));
}

/* A number, before its symbol and its bits go their ways. */
typedef struct rk_coded {
    uint32_t symbol, number;
} rk_coded;

RK_INLINE void rk_write_symbols(rk_writer *writer, uint32_t kind, const rk_coded *run, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        rk_write_symbol(writer, kind, run[i].symbol);
}

RK_INLINE void rk_write_number_bits(rk_writer *writer, const rk_code *code, rk_coded coded)
{
    rk_write_bits(writer, coded.number - code->base[coded.symbol], code->bits[coded.symbol]);
}

RK_INLINE uint32_t rk_zigzag(uint32_t difference)
{
    return difference << 1 ^ (0 - (difference >> 31));
}

RK_INLINE uint32_t rk_integer_symbol(uint32_t number)
{
    return RK_MIN(rk_bit_length(number), RK_CODE_SYMBOLS - 1);
}

RK_INLINE uint32_t rk_coordinate_symbol(uint32_t number)
{
    uint32_t length = rk_bit_length(number);
    return length <= 6 ? (length + 1) / 2 : length <= 28 ? length - 3 : (length + 1) / 2 + 11;
}

/* RK_CODE_SYMBOLS if the distance, which is at least 2, is too great. */
RK_INLINE uint32_t rk_copy_symbol(uint32_t distance)
{
    const rk_code *code = rk_coordinate_code();
    uint32_t symbol = RK_FIRST_COPY_SYMBOL;
    for (uint32_t s = RK_FIRST_COPY_SYMBOL; s < RK_CODE_SYMBOLS; s++)
        symbol += distance >= code->base[s] + (1u << code->bits[s]);
    return symbol;
}

RK_INLINE rk_coded rk_code_integer(uint32_t difference)
{
    uint32_t number = rk_zigzag(difference);
    return (rk_coded){rk_integer_symbol(number), number};
}

RK_INLINE void rk_write_integers(rk_writer *writer, uint32_t kind, const rk_coded *run, uint32_t count)
{
    rk_write_symbols(writer, kind, run, count);
    for (uint32_t i = 0; i < count; i++)
        rk_write_number_bits(writer, rk_integer_code(), run[i]);
}

#endif
