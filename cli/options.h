/* A command lists its options once, and gets its parsing and its --help from that. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

typedef struct option_spec option_spec;

/* Stores the value in spec->target. Returns NULL, or what the value should have been. */
typedef const char *option_parser(const option_spec *spec, const char *value);

struct option_spec {
    const char *name;
    const char *value; /* how --help shows it; NULL for a switch */
    const char *help;
    option_parser *parse;
    void *target;
};

option_parser as_switch; /* bool */
option_parser as_path;   /* const char * */
option_parser as_choice; /* uint32_t: the place of the value in spec->value, such as "fast|best" */
option_parser as_count;  /* uint32_t */
option_parser as_number; /* double, finite */
option_parser as_vector; /* double[3], finite, from "X,Y,Z" */

/* --device, for a command whose context may be a GPU's. */
option_spec device_option(session *self);

/* Parses these options, which end with a NULL name, and --threads and --help; then makes the context.
 * "output" is also -o. After --help or bad usage the program exits. */
rk_status parse_options(session *self, const option_spec *specs);

/* The command's one argument. */
const char *only_file(const session *self);

_Noreturn RK_PRINTF(2, 3) void usage_error(const session *self, const char *format, ...);

#endif
