#include "cli/terminal.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#include <fcntl.h>
#include <windows.h>
#endif

#define QUIET_SECONDS 0.25
#define SECONDS_BETWEEN_DRAWS 0.1

static double next_draw;
static bool bar_is_shown;

void set_up_terminal(void)
{
#ifdef _WIN32
    setmode(STDIN_FILENO, O_BINARY);
    setmode(STDOUT_FILENO, O_BINARY);
    SetConsoleOutputCP(CP_UTF8);
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    if (GetConsoleMode(errors, &mode))
        SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
#endif
}

void print_foreign_text(FILE *stream, const char *text)
{
    for (; *text; text++)
        fputc((uint8_t)*text < ' ' || *text == 0x7F ? '?' : *text, stream);
}

void print_message(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    clear_progress();
    fputs("raykiln: ", stderr);
    print_foreign_text(stderr, text);
    fputc('\n', stderr);
}

bool show_progress(void *user, const char *stage, double done)
{
    static const char filled[] = "##############################";
    (void)user;
    double now = seconds_now();
    if (next_draw == 0)
        next_draw = isatty(STDERR_FILENO) ? now + QUIET_SECONDS : INFINITY;
    if (now < next_draw)
        return true;
    next_draw = now + SECONDS_BETWEEN_DRAWS;
    int width = sizeof filled - 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%% %s\033[K", width, (int)(done * width), filled, 100 * done, stage);
    bar_is_shown = true;
    return true;
}

void clear_progress(void)
{
    if (bar_is_shown)
        fputs("\r\033[K", stderr);
    bar_is_shown = false;
}

double seconds_now(void)
{
#ifdef _WIN32
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
#endif
}

amount with_commas(uint64_t count)
{
    char digits[24];
    int length = sprintf(digits, "%" PRIu64, count);
    amount made = {0};
    char *at = made.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return made;
}

amount in_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.95 && unit + 1 < RK_COUNT_OF(units); unit++)
        value /= 1000;
    amount made;
    snprintf(made.text, sizeof made.text, "%.*f %s", unit > 0, value, units[unit]);
    return made;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
