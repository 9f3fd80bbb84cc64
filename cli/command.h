/* What every command has. To add one, define a `command` in a file of its own and list it in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/context.h"
#include "raykiln.h"

typedef struct session session;

typedef struct {
    const char *name, *arguments, *summary;
    const char *details; /* for its --help: whole lines */
    rk_status (*run)(session *self);
} command;

/* One run of a command. main() closes what it holds. */
struct session {
    const command *command;
    int argc;
    char **argv;     /* after parse_options, the arguments that are not options */
    uint32_t on_gpu; /* what device_option sets */
    rk_context *ctx;
    rk_scene *scene;
};

extern const command bake_command, info_command, verify_command, trace_command, nearest_command,
    render_command, compress_command, decompress_command, decode_command, pipeline_command;

#endif
