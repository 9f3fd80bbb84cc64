/* What a command checks before its work, so that a slip in -o destroys nothing. */
#ifndef CLI_OUTPUT_CHECKS_H
#define CLI_OUTPUT_CHECKS_H

#include "cli/command.h"

typedef enum { OUTPUT_SCENE, OUTPUT_RESULTS, OUTPUT_PICTURE, OUTPUT_MODEL, OUTPUT_PIPELINE } output_kind;

/* Refuses a path that cannot be written, that is one of the inputs, which may be NULL, or that holds anything
 * but an earlier output of this kind. A NULL path or "-" is standard output. */
rk_status check_output(const session *self, const char *path, output_kind kind, const char *const *inputs,
                       size_t input_count);

/* A usage error unless there is a path, and it ends in `extension` or has no extension at all. */
void require_output(const session *self, const char *path, const char *extension);

#endif
