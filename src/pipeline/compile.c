#include "pipeline/compile.h"

#include "lifecycle/kernels.h"
#include "scene/file.h"

#include <libgen.h>
#include <stdlib.h>

enum { MAX_SOURCE_SIZE = 64 << 20 };

/* The library's own frames between one shader and the next. */
static const uint32_t call_overheads[RK_BACK_ENDS] = {320, RK_CUDA_CALL_OVERHEAD};

static rk_status read_source(rk_compilation *job, const char **out)
{
    rk_buffer file;
    RK_TRY(rk_read_file(job->scratch->ctx, job->path, MAX_SOURCE_SIZE + 1, &file));
    *out = rk_arena_copy(job->scratch, file.data, file.size);
    rk_release(job->scratch->ctx, file.data);
    RK_TAKEN(*out);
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

static bool line_has(const char *line, const char *text)
{
    return memmem(line, strcspn(line, "\n"), text, strlen(text));
}

/* GCC places an error in one of our macros in our header, and the user's line in a note after it. */
static const char *find_expansion(const char *error)
{
    static const char ours[] = "/raykiln/shader";
    if (!line_has(error, ours) || !line_has(error, "error: "))
        return NULL;
    for (const char *line = error; (line = strchr(line, '\n')) && !line_has(++line, "error: ");)
        if (line_has(line, ": note: in expansion of macro") && !line_has(line, ours))
            return line;
    return NULL;
}

rk_status rk_report_messages(const rk_compilation *job, const char *messages, bool failed)
{
    if (*messages && job->options->log)
        job->options->log(job->options->user, messages);
    if (!failed)
        return RK_OK;
    const char *line = strstr(messages, "undefined reference");
    line = line ? line : strstr(messages, "error: ");
    while (line && line > messages && line[-1] != '\n')
        line--;
    line = line ? line : messages;
    const char *use = find_expansion(line);
    line = use ? strstr(line, "error: ") : line;
    int length = (int)strcspn(line, "\n");
    if (use)
        return RK_FAIL(RK_COMPILE_ERROR, "%.*s: %.*s", (int)(strstr(use, ": note: ") - use), use, length,
                       line);
    if (!strncmp(line, job->path, strlen(job->path)))
        return RK_FAIL(RK_COMPILE_ERROR, "%.*s", length, line);
    return RK_FAIL(RK_COMPILE_ERROR, "%s does not compile: %.*s", job->path, length, line);
}

/* `text` is what lies between "@raykiln " and "@". */
static bool parse_declaration(char *text, rk_declaration *out)
{
    out->kind = (uint32_t)strtol(text, &text, 10);
    out->line = (uint32_t)strtol(text, &text, 10);
    out->order = (uint32_t)strtol(text, &text, 10);
    for (size_t i = 0; i < RK_COUNT_OF(out->numbers); i++)
        out->numbers[i] = (uint32_t)strtol(text, &text, 10);
    strsep(&text, "|");
    for (size_t i = 0; i < RK_COUNT_OF(out->texts); i++)
        out->texts[i] = text ? strsep(&text, "|") : "";
    memcpy(out->frame_sizes, call_overheads, sizeof call_overheads);
    return !text && out->kind <= RK_DECLARED_PIPELINE_CONFIG;
}

static int compare_declarations(const void *first, const void *second)
{
    const rk_declaration *a = first, *b = second;
    return (a->order > b->order) - (a->order < b->order);
}

static bool are_alike(const rk_declaration *a, const rk_declaration *b)
{
    bool alike = a->kind == b->kind && !memcmp(a->numbers, b->numbers, sizeof a->numbers);
    for (size_t i = 0; i < RK_COUNT_OF(a->texts); i++)
        alike &= !strcmp(a->texts[i], b->texts[i]);
    return alike;
}

static rk_status read_declarations(rk_compilation *job, rk_buffer code, rk_declaration **list,
                                   uint32_t *count)
{
    static const char mark[] = "@raykiln ";
    char *at = code.data, *end = at + code.size;
    while ((at = memmem(at, (size_t)(end - at), mark, strlen(mark)))) {
        char *inside = at + strlen(mark), *close = memchr(inside, '@', (size_t)(end - inside));
        char *text = rk_arena_copy(job->scratch, inside, close ? (size_t)(close - inside) : 0);
        rk_declaration *declaration = RK_APPEND(job->scratch, *list, *count);
        RK_TAKEN(text && declaration);
        if (!close || !parse_declaration(text, declaration))
            return RK_FAIL(RK_COMPILE_ERROR, "%s:%u: a declaration has a | or an @ in it", job->path,
                           declaration->line);
        declaration->order = declaration->order << 32 | *count;
        memset(at, ' ', (size_t)(close + 1 - at));
    }
    if (*count)
        qsort(*list, *count, sizeof **list, compare_declarations);
    return RK_OK;
}

static bool agree(const rk_compilation *job, const rk_declaration *others, uint32_t count)
{
    bool same = count == job->declaration_count;
    for (uint32_t i = 0; i < count && same; i++)
        same = are_alike(&job->declarations[i], &others[i]);
    return same;
}

rk_status rk_take_declarations(rk_compilation *job, rk_buffer code)
{
    rk_declaration *list = NULL;
    uint32_t count = 0;
    RK_TRY(read_declarations(job, code, &list, &count));
    bool is_second = job->library.code[RK_CODE_ELF].data && job->library.code[RK_CODE_PTX].data;
    if (is_second && !agree(job, list, count))
        return RK_FAIL(RK_COMPILE_ERROR,
                       "%s: its declarations, or their types' sizes, differ between CPU and GPU", job->path);
    if (!is_second) {
        job->declarations = list;
        job->declaration_count = count;
    }
    return RK_OK;
}

void rk_count_frame(rk_compilation *job, rk_back_end back_end, const char *function, uint64_t size)
{
    static const char prefix[] = "rk_main_";
    if (strstr(function, "rk_declare_"))
        return;
    bool is_helper = strncmp(function, prefix, strlen(prefix)) != 0;
    const char *name = is_helper ? "" : function + strlen(prefix);
    size_t length = strcspn(name, "."); /* a compiler's parts of a function have suffixes */
    for (uint32_t i = 0; i < job->declaration_count; i++) {
        const char *declared = job->declarations[i].texts[0];
        uint32_t *frame = &job->declarations[i].frame_sizes[back_end];
        if (is_helper || (!strncmp(declared, name, length) && !declared[length]))
            *frame = (uint32_t)RK_MIN(*frame + rk_align_up(size, 16), RK_MAX_STACK_SIZE + 1);
    }
}
