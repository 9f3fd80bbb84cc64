/* Compressed structures and scenes. Both forms are lossless and self-contained, and unpack to exactly the
 * bytes of RK_COPY_SERIALIZE. A CPU unpacks either; a GPU unpacks its own. See docs/compression.md. */
#ifndef RAYKILN_COMPRESS_H
#define RAYKILN_COMPRESS_H

#include "scene.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Modes of rk_copy, with Xbox's numbers: rk_compress at the default level. */
#define RK_COPY_COMPRESS_FOR_CPU 0x80000005u
#define RK_COPY_COMPRESS_FOR_GPU 0x80000006u

enum { RK_COMPRESS_NONE = 0, RK_COMPRESS_FOR_CPU = 1, RK_COMPRESS_FOR_GPU = 2 };

enum {
    RK_COMPRESSED_ALIGNMENT = 16,
    RK_COMPRESSED_HEADER_SIZE = 64,
    RK_MAX_COMPRESS_LEVEL = 19,
    RK_MAX_EXPANSION = 256 /* no data unpacks to more than this many times its size */
};

typedef struct rk_compress_options {
    uint32_t form;  /* RK_COMPRESS_ */
    uint32_t level; /* of the CPU form: 1 (the quickest to make) to RK_MAX_COMPRESS_LEVEL. 0: the default */
} rk_compress_options;

/* Room that suffices to compress any structure of this serialized size (RK_POSTBUILD_SERIALIZATION). */
RK_API uint64_t rk_compress_bound(uint64_t serialized_size);

/* Serializes and compresses a structure, on all of the context's threads, and sets *size. The destination is
 * aligned to RK_COMPRESSED_ALIGNMENT; one under the bound will do if the result fits. The bytes depend only
 * on the structure, the options and the version of zstd. */
RK_API rk_status rk_compress(rk_context *ctx, rk_buffer destination, const rk_accel *source,
                             const rk_compress_options *options, uint64_t *size);

typedef struct rk_compressed_info {
    uint32_t form;
    uint64_t size, serialized_size;
} rk_compressed_info;

/* Needs only the first RK_COMPRESSED_HEADER_SIZE bytes, at any address in host memory. */
RK_API rk_status rk_get_compressed_info(const void *data, uint64_t size, rk_compressed_info *out);

/* Unpacks and verifies. The destination is aligned to RK_ALIGNMENT and has serialized_size bytes; the source
 * is aligned to RK_COMPRESSED_ALIGNMENT. Damage gives RK_CORRUPT, and nothing outside those bytes is written.
 *
 * A BLAS is then ready to trace at RK_UNPACKED_BLAS(destination.data). For a TLAS, patch the addresses and
 * call rk_deserialize_in_place. */
RK_API rk_status rk_decompress(rk_context *ctx, rk_buffer destination, const void *source,
                               uint64_t source_size);

#define RK_UNPACKED_BLAS(data) ((const rk_accel *)((const char *)(data) + RK_ALIGNMENT))

typedef struct rk_decompress_item {
    rk_buffer destination;
    const void *source;
    uint64_t source_size;
} rk_decompress_item;

/* rk_decompress for each item, of any sizes, with an rk_status for each in `statuses`. One that fails does
 * not stop the rest; the call returns the status of the first that did. Destinations must not overlap.
 *
 * On a CUDA context this and rk_decompress take the GPU form, with sources and destinations that the GPU can
 * see: any other refuses the whole call with RK_BAD_MEMORY, before a status is written. `items` and
 * `statuses` may be in any memory. A batch takes a fixed number of launches, and the call waits. */
RK_API rk_status rk_decompress_batch(rk_context *ctx, const rk_decompress_item *items, size_t count,
                                     uint32_t *statuses);

/* Makes the file of a loaded scene in another form, each structure on its own. The result is as if opened
 * with RK_OPEN_DIRECTORY: save it, or take its bytes. rk_scene_open takes every form. */
RK_API rk_status rk_scene_convert(const rk_scene *scene, const rk_compress_options *options, rk_scene **out);

#ifdef __cplusplus
}
#endif
#endif
