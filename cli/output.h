/* The one file that a command writes. It appears whole or not at all, after Ctrl-C too. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/command.h"

#include <stdio.h>

/* Call before long work: refuses a path that cannot be written, or that is one of the inputs, which may be
 * NULL. In all of these a NULL path or "-" is standard output. */
rk_status check_output(const char *path, const char *const *inputs, size_t input_count);

/* A usage error unless there is a path, and it ends in `extension` or has no extension at all. */
void require_output(const session *self, const char *path, const char *extension);

bool is_standard_output(const char *path);

/* Between these, the first Ctrl-C waits, so that work can remove its temporary files. */
void hold_signals(void);
void release_signals(void);

typedef rk_status output_writer(FILE *stream, void *argument);

/* Keeps what `write` wrote if it, and every write to the stream, succeeded. */
rk_status write_output(const char *path, output_writer *write, void *argument);

#endif
