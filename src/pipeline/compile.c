/* The source and the options that both compilers get. */
#include "pipeline/compile.h"

#include "lifecycle/kernels.h"

#include <libgen.h>
#include <stdio.h>

enum { MAX_SOURCE_SIZE = 64 << 20 };

static rk_status read_source(rk_compilation *job, const char **out)
{
    rk_buffer file;
    RK_TRY(rk_arena_read_file(job->scratch, job->path, MAX_SOURCE_SIZE + 1, &file));
    *out = file.data;
    if (file.size > MAX_SOURCE_SIZE)
        return RK_FAIL(RK_LIMIT, "%s is larger than %d MiB", job->path, MAX_SOURCE_SIZE >> 20);
    if (strlen(*out) < file.size)
        return RK_FAIL(RK_COMPILE_ERROR, "%s has a zero at byte %zu, so it is not C source in UTF-8",
                       job->path, strlen(*out));
    return RK_OK;
}

/* As the inside of a string literal. */
static char *escape_path(rk_compilation *job)
{
    char *escaped = rk_arena_take(job->scratch, 4 * strlen(job->path)), *end = escaped;
    for (const unsigned char *at = (const unsigned char *)job->path; escaped && *at; at++)
        end += sprintf(end, *at < ' ' ? "\\%03o" : strchr("\"\\", *at) ? "\\%c" : "%c", *at);
    return escaped;
}

char *rk_folder_word(rk_arena *scratch, const char *folder)
{
    return rk_arena_format(scratch, "%s%s", strspn(folder, "@-=$") ? "./" : "", folder);
}

static rk_status prepare_source(rk_compilation *job, const char *text)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!text)
        RK_TRY(read_source(job, &text));
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    char *escaped = escape_path(job), *path = rk_arena_text(job->scratch, job->path);
    RK_TAKEN(escaped && path);
    RK_TAKEN(job->source = rk_arena_format(job->scratch, "#line 1 \"%s\"\n%s\n", escaped, text));
    RK_TAKEN(job->directory = rk_folder_word(job->scratch, dirname(path)));

    uint64_t digest = rk_hash(job->scratch->ctx, text, strlen(text), 0);
    for (const char *const *define = job->options->defines; define && *define; define++)
        digest = rk_hash(job->scratch->ctx, *define, strlen(*define), digest);
    job->library.digest = digest;
    return RK_OK;
}

rk_status rk_compile(rk_compilation *job, const rk_shader_library *given)
{
    job->path = given->path;
    RK_TRY(prepare_source(job, given->source));
    if (job->for_cpu)
        RK_TRY(rk_compile_for_cpu(job));
    if (job->cuda_architecture)
        RK_TRY(rk_compile_for_cuda(job));
    return RK_OK;
}

static rk_status add_word(rk_compilation *job, const char *prefix, const char *text, rk_words *out)
{
    RK_TAKEN(text);
    if (!*text)
        return RK_FAIL(RK_BAD_ARGUMENT, "a define, an include directory or the compiler's name is empty");
    const char **word = RK_APPEND(job->scratch, out->words, out->count);
    RK_TAKEN(word && (*word = rk_arena_format(job->scratch, "%s%s", prefix, text)));
    return RK_OK;
}

rk_status rk_compiler_words(rk_compilation *job, const char *const *fixed, rk_words *out)
{
    *out = (rk_words){0};
    for (; *fixed; fixed++)
        RK_TRY(add_word(job, "", *fixed, out));
    for (const char *const *define = job->options->defines; define && *define; define++) {
        if (strspn(*define, "@-"))
            return RK_FAIL(RK_BAD_ARGUMENT, "the define \"%.80s\" does not start with a name", *define);
        RK_TRY(add_word(job, "-D", *define, out));
    }
    for (const char *const *folder = job->options->include_directories; folder && *folder; folder++)
        RK_TRY(add_word(job, "-I", rk_folder_word(job->scratch, *folder), out));
    RK_TAKEN(RK_APPEND(job->scratch, out->words, out->count));
    out->count--;
    return RK_OK;
}
