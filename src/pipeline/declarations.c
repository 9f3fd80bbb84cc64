/* Reading what raykiln/shader_declarations.h leaves in compiled code, and the sizes of shaders' frames. */
#include "pipeline/compile.h"

#include <stdlib.h>

/* The library's own frames between one shader and the next. */
static const uint32_t call_overheads[RK_BACK_ENDS] = {320, RK_CUDA_CALL_OVERHEAD};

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
