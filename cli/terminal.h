/* What people read: messages and progress on standard error, and amounts. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* On Windows, makes the standard streams pass bytes as they are, and the console show them as UTF-8. */
void set_up_terminal(void);

/* One line, after "raykiln: ". */
RK_PRINTF(1, 2) void print_message(const char *format, ...);

/* Writes text that came from a file, with '?' for the control characters that would steer a terminal. */
void print_foreign_text(FILE *stream, const char *text);

/* An rk_progress callback. It draws a bar only on a terminal, and only once the work has proved long. */
bool show_progress(void *user, const char *stage, double done);
void clear_progress(void);

double seconds_now(void);

typedef struct {
    char text[32];
} amount;

amount with_commas(uint64_t count); /* "1,443,517" */
amount in_bytes(uint64_t bytes);    /* "28.4 MB" */

/* "" for 1, otherwise "s". */
const char *plural(uint64_t count);

#endif
