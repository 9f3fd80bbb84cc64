/* Runs the system's C compiler in a private folder, to make a shared object for any processor of this
 * architecture. */
#include "pipeline/compile.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Some systems' compilers assume a later processor. */
#ifdef __aarch64__
#define BASELINE "-march=armv8-a"
#else
#define BASELINE "-march=x86-64"
#endif

typedef struct {
    rk_compilation *job;
    char *folder;
} workshop;

static char *path_in(const workshop *shop, const char *name)
{
    return rk_arena_format(shop->job->scratch, "%s/%s", shop->folder, name);
}

static rk_status write_text(const char *path, const char *text)
{
    RK_TAKEN(path);
    FILE *file = fopen(path, "we");
    bool written = file && fputs(text, file) >= 0;
    if (!file || fclose(file) != 0 || !written)
        return RK_FAIL(RK_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    return RK_OK;
}

static rk_status read_whole(const workshop *shop, const char *path, rk_buffer *out)
{
    RK_TAKEN(path);
    return rk_arena_read_file(shop->job->scratch, path, UINT32_MAX, out);
}

static rk_status write_headers(const workshop *shop)
{
    const char *folder = path_in(shop, "raykiln");
    RK_TAKEN(folder);
    if (mkdir(folder, 0700) != 0)
        return RK_FAIL(RK_IO_ERROR, "cannot make %s: %s", folder, strerror(errno));
    for (const rk_embedded_file *header = rk_shader_headers; header->name; header++)
        RK_TRY(write_text(path_in(shop, header->name), header->text));
    return RK_OK;
}

static int start_program(const char *const *words, const char *log, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    error = error ? error
                  : posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    error = error ? error : posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static rk_status run_compiler(const workshop *shop, const char *source, const char *output)
{
    rk_compilation *job = shop->job;
    const char *compiler = job->options->compiler ? job->options->compiler : "cc",
               *log = path_in(shop, "log");
    /* clang-format off */
    const char *const fixed[] = {
        compiler, "-std=gnu11", "-O2", BASELINE, "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing",
        "-fstack-usage", "-fstack-clash-protection", "-fPIC", "-fvisibility=hidden", "-shared", "-s",
        "-Werror=return-type", "-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types",
        "-Wl,-z,defs", "-I", shop->folder, "-iquote", job->directory, source, "-o", output, "-lm", NULL};
    /* clang-format on */
    rk_words words;
    RK_TAKEN(log);
    RK_TRY(rk_compiler_words(job, fixed, &words));
    pid_t child;
    int error = start_program(words.words, log, &child), ending = 0;
    if (error)
        return RK_FAIL(RK_UNSUPPORTED, "shaders for the CPU need a C compiler, but %s cannot start: %s",
                       compiler, strerror(error));
    /* A host that reaps its children itself takes the exit status, so the output's absence counts too. */
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR) {
    }
    rk_buffer messages;
    RK_TRY(read_whole(shop, log, &messages));
    return rk_report_messages(job, messages.data, ending != 0 || access(output, F_OK) != 0);
}

/* Each line is FILE:LINE:FUNCTION, a tab, the size, and more. */
static void count_frames(rk_compilation *job, char *report)
{
    for (char *line; (line = strsep(&report, "\n"));) {
        char *last = strrchr(line, '\t'), *size = last ? memrchr(line, '\t', (size_t)(last - line)) : NULL;
        char *function = size ? memrchr(line, ':', (size_t)(size - line)) : NULL;
        if (!function)
            continue;
        *size = 0;
        rk_count_frame(job, RK_ON_CPU, function + 1, strtoull(size + 1, NULL, 10));
    }
}

/* GCC from version 11 on names the report after both files. */
static rk_status read_frames(const workshop *shop)
{
    const char *path = path_in(shop, "rk_library.so-rk_library.su");
    if (path && access(path, F_OK) != 0)
        path = path_in(shop, "rk_library.su");
    rk_buffer report;
    RK_TRY(read_whole(shop, path, &report));
    count_frames(shop->job, report.data);
    return RK_OK;
}

static rk_status compile_in(const workshop *shop)
{
    rk_buffer *code = &shop->job->library.code[RK_CODE_ELF];
    const char *source = path_in(shop, "rk_library.c"), *output = path_in(shop, "rk_library.so");
    RK_TAKEN(output);
    RK_TRY(write_headers(shop));
    RK_TRY(write_text(source, shop->job->source));
    RK_TRY(run_compiler(shop, source, output));
    RK_TRY(read_whole(shop, output, code));
    RK_TRY(rk_take_declarations(shop->job, *code));
    return read_frames(shop);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about;
    (void)type;
    (void)place;
    return remove(path);
}

rk_status rk_compile_for_cpu(rk_compilation *job)
{
    const char *parent = getenv("TMPDIR");
    RK_TAKEN(parent = rk_folder_word(job->scratch, parent && *parent ? parent : "/tmp"));
    workshop shop = {job, rk_arena_format(job->scratch, "%s/raykiln-XXXXXX", parent)};
    RK_TAKEN(shop.folder);
    if (!mkdtemp(shop.folder))
        return RK_FAIL(RK_IO_ERROR, "cannot make a folder in %s: %s", parent, strerror(errno));
    rk_status status = compile_in(&shop);
    nftw(shop.folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    return status;
}
