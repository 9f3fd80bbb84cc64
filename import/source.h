/* The bytes of an input file. */
#ifndef IMPORT_SOURCE_H
#define IMPORT_SOURCE_H

#include "import/list.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool is_pipe;
    rk_buffer mapping;
    list copy; /* holds the bytes unless they are mapped */
} source;

/* Maps a large file, and reads a small one or a pipe. "-" is standard input. */
rk_status source_open(const char *path, source *out);

/* Opens a file that the model at `model_path` names, if it lies in or under the model's folder. */
rk_status source_open_beside(const char *model_path, const char *name, source *out);

/* Allowed after a failure, and on all zeros. */
void source_close(source *file);

/* The path, or "standard input". */
const char *source_name(const char *path);

/* What follows the last slash. */
const char *path_file_name(const char *path);

/* Whatever the case. `extension` includes its dot. */
bool path_has_extension(const char *path, const char *extension);

#endif
