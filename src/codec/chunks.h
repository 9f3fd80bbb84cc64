/* Making one chunk. */
#ifndef RK_CODEC_CHUNKS_H
#define RK_CODEC_CHUNKS_H

#include "codec/model.h"

/* Bytes of the serialized data, in whole units. */
typedef struct rk_span {
    const char *bytes;
    uint64_t at, size;
} rk_span;

/* One thread's memory. */
typedef struct rk_chunk_maker rk_chunk_maker;

/* NULL as from rk_allocate. */
rk_chunk_maker *rk_new_chunk_maker(rk_context *ctx, rk_compress_options options, const rk_accel *accel);
void rk_free_chunk_maker(rk_chunk_maker *maker);

/* The most bytes that a chunk of spans is given, and the most that any chunk of a structure takes. */
uint64_t rk_span_limit(uint32_t form);
uint64_t rk_chunk_room(uint32_t form, const rk_accel *accel);

/* Both write a chunk to out->data, which has rk_chunk_room bytes, and set out->size. */
rk_status rk_make_span_chunk(rk_chunk_maker *maker, const rk_span *spans, size_t count, rk_buffer *out);
rk_status rk_make_tree_chunk(rk_chunk_maker *maker, const rk_accel *blas, rk_stretch stretch, rk_buffer *out);

#endif
