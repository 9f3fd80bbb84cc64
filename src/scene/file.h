/* All that the library asks of the file system. Failures are RK_IO_ERROR, with the path and the cause. */
#ifndef RK_SCENE_FILE_H
#define RK_SCENE_FILE_H

#include "base/context.h"
#include "base/files.h"

#include <stdio.h>

/* Maps a regular file for reading, until rk_unmap_file. An empty one gives NULL and 0. */
rk_status rk_map_file(const char *path, rk_buffer *out);

/* Reads up to `limit` bytes of a regular file into memory from rk_allocate. */
rk_status rk_read_file(rk_context *ctx, const char *path, uint64_t limit, rk_buffer *out);

/* A file that appears whole or not at all: it is written beside its path, then renamed. A link is followed,
 * an old file's permissions are kept, and a device or pipe is written directly. */
typedef struct rk_output {
    FILE *stream;
    const char *path;
    char target[RK_PATH_SIZE], temporary[RK_PATH_SIZE];
} rk_output;

/* After RK_OK, write to output->stream and call one of the next two. `path` must last until then. */
rk_status rk_output_begin(rk_output *output, const char *path);

/* Fails if any write to the stream did. */
rk_status rk_output_commit(rk_output *output);
void rk_output_abandon(rk_output *output);

/* All three steps at once. */
rk_status rk_write_file(const char *path, const void *data, uint64_t size);

#endif
