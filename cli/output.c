#include "cli/output.h"

#include "cli/terminal.h"
#include "scene/file.h"

#include <signal.h>

static rk_output output;
static volatile sig_atomic_t held_signal;

bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static void remove_and_end(int number)
{
    rk_remove_file(output.temporary); /* NOLINT(bugprone-signal-handler): it only calls unlink */
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_signals(void (*handler)(int))
{
#ifdef _WIN32
    static const int numbers[] = {SIGINT, SIGBREAK};
#else
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
#endif
    for (size_t i = 0; i < RK_COUNT_OF(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static void hold(int number)
{
    held_signal = number;
    signal(number, SIG_DFL);
}

void hold_signals(void)
{
    handle_signals(hold);
}

void release_signals(void)
{
    handle_signals(SIG_DFL);
    if (held_signal)
        raise(held_signal);
}

rk_status write_output(const char *path, output_writer *write, void *argument)
{
    clear_progress();
    if (is_standard_output(path))
        return write(stdout, argument);
    handle_signals(remove_and_end);
    RK_TRY(rk_output_begin(&output, path));
    rk_status status = write(output.stream, argument);
    if (status == RK_OK)
        return rk_output_commit(&output);
    rk_output_abandon(&output);
    return status;
}
