/* Compressing and decompressing one structure in host memory. Callers have checked pointers and alignment,
 * and are in the IEEE floating-point mode. `allowed` gives the threads to use and the stage to report. */
#ifndef RK_CODEC_CODEC_H
#define RK_CODEC_CODEC_H

#include "base/tasks.h"
#include "codec/stream.h"

/* Fewer compressed bytes than this do not repay waking a thread. */
enum { RK_PACKED_BYTES_PER_THREAD = 32 << 10 };

/* Serialized data in two parts, so that a live structure needs no copy. */
typedef struct rk_plain_data {
    const rk_serialized_header *start; /* up to the root node */
    const rk_accel *accel;             /* for the rest */
} rk_plain_data;

rk_status rk_check_compress_options(const rk_compress_options *options);

/* Cuts the destination down to the bound, and checks that it is apart from `source`, which has this header.
 */
rk_status rk_fit_compress_destination(rk_buffer *destination, const rk_accel *source, const rk_accel *header);

rk_status rk_pack_stream(rk_context *ctx, rk_loop allowed, rk_buffer destination, rk_plain_data data,
                         rk_compress_options options, uint64_t *size);

/* Serializes and packs. */
rk_status rk_pack_structure(rk_context *ctx, rk_loop allowed, rk_buffer destination, const rk_accel *source,
                            rk_compress_options options, uint64_t *size);

typedef struct rk_stream {
    const rk_stream_header *header;
    uint64_t size;        /* the bytes that are there */
    uint64_t file_offset; /* added to the offsets in messages */
} rk_stream;

/* rk_check_stream_header, with a message. */
rk_status rk_read_stream_header(rk_stream stream);

/* The same, and all of the stream must be there. */
rk_status rk_open_stream(rk_stream stream);

/* Writes an open stream's serialized_size bytes, which are not yet verified. */
rk_status rk_unpack_stream(rk_context *ctx, rk_loop allowed, void *destination, rk_stream stream);

/* Makes a failure to verify unpacked data RK_CORRUPT, and says that its offsets are not the stream's. */
rk_status rk_blame_unpacked(rk_status status);

/* Returns the status of a batch's item, with a message that names both. */
rk_status rk_report_item(uint64_t index, rk_status status);

#endif
