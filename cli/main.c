#include "cli/command.h"
#include "cli/options.h"
#include "cli/terminal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const command *const commands[] = {
    &bake_command,   &info_command,     &verify_command,     &trace_command,  &nearest_command,
    &render_command, &compress_command, &decompress_command, &decode_command, &pipeline_command};

static void print_overview(FILE *stream)
{
    fputs("Bakes ray-tracing acceleration structures, and traces them from the file.\n\n"
          "Usage: raykiln COMMAND [ARGUMENTS]\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < RK_COUNT_OF(commands); i++)
        fprintf(stream, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nFor example:\n"
          "  raykiln bake kitchen.ply -o kitchen.rks\n"
          "  raykiln render kitchen.rks -o kitchen.png\n\n"
          "'raykiln COMMAND --help' gives a command's options, and 'raykiln --version' the version.\n",
          stream);
}

static int report(rk_status status)
{
    if (status == RK_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = RK_FAIL(RK_IO_ERROR, "cannot write to standard output: %s", strerror(errno));
    if (status == RK_OK)
        return EXIT_SUCCESS;
    print_message("error: %s", rk_last_error());
    return EXIT_BAD_INPUT;
}

static int run(const char *name, int argc, char **argv)
{
    session self = {.argc = argc, .argv = argv};
    for (size_t i = 0; i < RK_COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            self.command = commands[i];
    if (!self.command) {
        print_message("there is no command '%s'; 'raykiln --help' lists them", name);
        return EXIT_BAD_USAGE;
    }
    rk_status status = self.command->run(&self);
    clear_progress();
    rk_scene_close(self.scene);
    rk_context_destroy(self.ctx);
    return report(status);
}

int main(int argc, char **argv)
{
    set_up_terminal();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    bool wants_help =
        strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (wants_help && argc > 2)
        return run(argv[2], 2, (char *[]){argv[2], "--help", NULL});
    if (wants_help)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("raykiln " RK_VERSION);
    else
        return run(argv[1], argc - 1, argv + 1);
    return report(RK_OK);
}
