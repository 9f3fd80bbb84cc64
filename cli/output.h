/* The one file that a command writes. It appears whole or not at all, after Ctrl-C too. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/command.h"

#include <stdio.h>

/* A NULL path or "-". */
bool is_standard_output(const char *path);

/* Between these, the first Ctrl-C waits, so that work can remove its temporary files. */
void hold_signals(void);
void release_signals(void);

typedef rk_status output_writer(FILE *stream, void *argument);

/* Keeps what `write` wrote if it, and every write to the stream, succeeded. */
rk_status write_output(const char *path, output_writer *write, void *argument);

#endif
