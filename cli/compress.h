#ifndef CLI_COMPRESS_H
#define CLI_COMPRESS_H

#include "cli/command.h"

/* Writes a scene as the command's output, in the form that `options` give, and sets *size. */
rk_status save_scene(rk_scene *scene, rk_compress_options options, const char *path, uint64_t *size);

#endif
