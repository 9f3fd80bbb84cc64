#include "cli/options.h"

#include "cli/terminal.h"
#include "import/number.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MAX_OPTIONS = 32, FIRST_CODE = 256, HELP_COLUMN = 28 };

const char *as_switch(const option_spec *spec, const char *value)
{
    (void)value;
    *(bool *)spec->target = true;
    return NULL;
}

const char *as_path(const option_spec *spec, const char *value)
{
    const char **path = spec->target;
    if (*path)
        return "one path, given once";
    *path = value;
    return *value ? NULL : "a path";
}

const char *as_choice(const option_spec *spec, const char *value)
{
    const char *choice = spec->value;
    for (uint32_t place = 0; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (strlen(value) == length && strncmp(choice, value, length) == 0) {
            *(uint32_t *)spec->target = place;
            return NULL;
        }
        choice += length + (choice[length] == '|');
    }
    return spec->value;
}

const char *as_count(const option_spec *spec, const char *value)
{
    const char *end = value + strlen(value);
    int64_t count;
    if (parse_integer(value, end, &count) != end || count < 0 || count > INT32_MAX)
        return "a whole number, 0 or more";
    *(uint32_t *)spec->target = (uint32_t)count;
    return NULL;
}

static bool parse_numbers(const char *at, double *numbers, size_t count)
{
    const char *end = at + strlen(at);
    for (size_t i = 0; i < count; i++) {
        at = parse_real(at + strspn(at, " "), end, &numbers[i]);
        if (!at || !isfinite(numbers[i]) || *at++ != (i + 1 < count ? ',' : 0))
            return false;
    }
    return true;
}

const char *as_number(const option_spec *spec, const char *value)
{
    return parse_numbers(value, spec->target, 1) ? NULL : "a number";
}

const char *as_vector(const option_spec *spec, const char *value)
{
    return parse_numbers(value, spec->target, 3) ? NULL : "three numbers, such as 0,1.5,-2";
}

void usage_error(const session *self, const char *format, ...)
{
    char text[RK_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_message("%s", text);
    fprintf(stderr, "Usage: raykiln %s %s\n'raykiln %s --help' gives the options.\n", self->command->name,
            self->command->arguments, self->command->name);
    rk_context_destroy(self->ctx);
    exit(EXIT_BAD_USAGE);
}

const char *only_file(const session *self)
{
    if (self->argc != 1)
        usage_error(self, "%s takes one file, not %d", self->command->name, self->argc);
    return self->argv[0];
}

static int letter_of(const option_spec *spec)
{
    return strcmp(spec->name, "output") == 0 ? 'o' : strcmp(spec->name, "help") == 0 ? 'h' : 0;
}

static void print_help(const command *about, const option_spec *specs, size_t count)
{
    printf("%s.\n\nUsage: raykiln %s %s\n\n%s\nOptions:\n", about->summary, about->name, about->arguments,
           about->details);
    for (const option_spec *spec = specs; spec < specs + count; spec++) {
        int width = letter_of(spec) ? printf("  -%c, ", letter_of(spec)) : printf("  ");
        width += printf("--%s %s", spec->name, spec->value ? spec->value : "");
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", spec->help);
    }
}

static void apply_options(session *self, const option_spec *specs, size_t count)
{
    struct option long_options[MAX_OPTIONS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        long_options[i] =
            (struct option){.name = specs[i].name,
                            .has_arg = specs[i].value ? required_argument : no_argument,
                            .val = letter_of(&specs[i]) ? letter_of(&specs[i]) : FIRST_CODE + (int)i};
    for (int code; (code = getopt_long(self->argc, self->argv, ":ho:", long_options, NULL)) != -1;) {
        if (code == ':')
            usage_error(self, "%s needs a value", self->argv[optind - 1]);
        size_t i = 0;
        while (i < count && long_options[i].val != code)
            i++;
        int letter = code == '?' ? optopt : code;
        if (i == count && letter > 0 && letter < FIRST_CODE)
            usage_error(self, "%s has no option -%c", self->command->name, letter);
        if (i == count)
            usage_error(self, "%s has no option %s", self->command->name, self->argv[optind - 1]);
        const char *expected = specs[i].parse(&specs[i], optarg);
        if (expected)
            usage_error(self, "--%s takes %s, not '%s'", specs[i].name, expected, optarg);
    }
    self->argc -= optind;
    self->argv += optind;
}

option_spec device_option(session *self)
{
    return (option_spec){"device", "cpu|cuda", "where to trace (default: cpu)", as_choice, &self->on_gpu};
}

rk_status parse_options(session *self, const option_spec *specs)
{
    rk_context_desc desc = {.progress.report = show_progress};
    bool wants_help = false;
    option_spec all[MAX_OPTIONS];
    size_t count = 0;
    for (; specs[count].name; count++)
        all[count] = specs[count];
    all[count++] = (option_spec){"threads", "N", "use N threads (default: one for each processor)", as_count,
                                 &desc.threads};
    all[count++] = (option_spec){"help", NULL, "show this", as_switch, &wants_help};
    apply_options(self, all, count);
    if (wants_help) {
        print_help(self->command, all, count);
        exit(EXIT_SUCCESS);
    }
    return self->on_gpu ? rk_cuda_context_create(&desc, NULL, &self->ctx)
                        : rk_context_create(&desc, &self->ctx);
}
