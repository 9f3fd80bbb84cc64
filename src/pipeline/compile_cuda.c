/* Runs NVRTC, which needs no GPU, three times: for PTX that any supported GPU can compile; for machine code,
 * only to learn its frames; and for the intermediate form that fuse.c takes. */
#include "pipeline/compile.h"

#include "lifecycle/kernels.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>

#define NVRTC_FUNCTIONS(X) \
    X(nvrtcCreateProgram, void **program, const char *source, const char *name, int header_count, \
      const char *const *headers, const char *const *header_names) \
    X(nvrtcDestroyProgram, void **program) \
    X(nvrtcCompileProgram, void *program, int option_count, const char *const *options) \
    X(nvrtcGetProgramLogSize, void *program, size_t *size) \
    X(nvrtcGetProgramLog, void *program, char *log) \
    X(nvrtcGetPTXSize, void *program, size_t *size) \
    X(nvrtcGetPTX, void *program, char *ptx) \
    X(nvrtcGetLTOIRSize, void *program, size_t *size) \
    X(nvrtcGetLTOIR, void *program, char *code)

typedef struct {
    rk_compilation *job;
    void *program;
#define MEMBER(name, ...) int (*(name))(__VA_ARGS__);
    NVRTC_FUNCTIONS(MEMBER)
#undef MEMBER
} nvrtc;

enum { MAX_HEADERS = 32 };

/* NVRTC has the mathematical functions, memcpy and printf built in, but no headers. */
static const char *const standard_headers[] = {"float.h",  "math.h",  "stdbool.h", "stddef.h",
                                               "stdint.h", "stdio.h", "string.h"};
static const char standard_definitions[] =
    "#ifndef INFINITY\n"
    "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
    "typedef short int16_t; typedef unsigned short uint16_t;\n"
    "typedef int int32_t; typedef unsigned uint32_t;\n"
    "typedef long int64_t; typedef unsigned long uint64_t, uintptr_t;\n"
    "#define INFINITY __builtin_bit_cast(float, 0x7F800000)\n"
    "#define NAN __builtin_bit_cast(float, 0x7FC00000)\n"
    "#define FLT_MAX 3.40282347e38f\n#define FLT_MIN 1.17549435e-38f\n#define FLT_EPSILON 1.1920929e-7f\n"
    "#define M_PI 3.14159265358979323846\n"
    "#define INT32_MAX 0x7FFFFFFF\n#define UINT32_MAX 0xFFFFFFFFu\n#define UINT64_C(n) n##ul\n"
    "#endif\n";

rk_status rk_open_tool(const char *name, void **out)
{
    *out = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!*out)
        return RK_FAIL(RK_UNSUPPORTED, "compiling for the GPU needs NVRTC and nvJitLink 13: %s", dlerror());
    return RK_OK;
}

rk_status rk_find_in_tool(void *library, const char *name, void *member)
{
    void *function = dlsym(library, name);
    memcpy(member, (void *)&function, sizeof function);
    return function ? RK_OK : RK_FAIL(RK_UNSUPPORTED, "NVIDIA's compiler lacks %s", name);
}

rk_status rk_fetch_from_tool(rk_arena *arena, void *handle, int (*measure)(void *, size_t *),
                             int (*get)(void *, char *), rk_buffer *out)
{
    size_t size = 0;
    int failed = measure(handle, &size);
    *out = (rk_buffer){rk_arena_take(arena, size), size};
    RK_TAKEN(out->data);
    if (failed || (size && get(handle, out->data)))
        return RK_FAIL(RK_COMPILE_ERROR, "NVIDIA's compiler gave no result");
    return RK_OK;
}

static rk_status open_nvrtc(nvrtc *tool)
{
    void *library;
    RK_TRY(rk_open_tool(tool->job->options->nvrtc ? tool->job->options->nvrtc : "libnvrtc.so.13", &library));
#define FIND(member, ...) RK_TRY(rk_find_in_tool(library, #member, (void *)&tool->member));
    NVRTC_FUNCTIONS(FIND)
#undef FIND
    return RK_OK;
}

/* NVRTC finds a header in memory only by its whole name, so the headers must name each other in full. */
static const char *with_full_names(rk_arena *scratch, const char *text)
{
    static const char directive[] = "#include \"";
    for (const char *at; text && (at = strstr(text, directive));) {
        const char *name = at + strlen(directive), *end = strchr(name, '"');
        text = rk_arena_format(scratch, "%.*s#include <raykiln/%.*s>%s", (int)(at - text), text,
                               (int)(end - name), name, end + 1);
    }
    return text;
}

static rk_status create_program(nvrtc *tool)
{
    rk_compilation *job = tool->job;
    const char *names[MAX_HEADERS], *texts[MAX_HEADERS];
    int count = 0;
    for (; count < (int)RK_COUNT_OF(standard_headers); count++) {
        names[count] = standard_headers[count];
        texts[count] = standard_definitions;
    }
    for (const rk_embedded_file *header = rk_shader_headers; header->name; header++) {
        names[count] = header->name;
        RK_TAKEN(texts[count++] = with_full_names(job->scratch, header->text));
    }
    /* The namespace keeps one library's helpers apart from another's. */
    uint64_t unique = rk_hash(job->scratch->ctx, job->directory, strlen(job->directory), job->library.digest);
    const char *source = rk_arena_format(
        job->scratch, "#include <raykiln/shader.h>\nnamespace rk_%" PRIx64 " {\n%s}\n", unique, job->source);
    RK_TAKEN(source);
    if (tool->nvrtcCreateProgram(&tool->program, source, "rk_library.cu", count, texts, names))
        return RK_FAIL(RK_OUT_OF_MEMORY, "NVRTC cannot create a program");
    return RK_OK;
}

static rk_status fetch(nvrtc *tool, int (*measure)(void *, size_t *), int (*get)(void *, char *),
                       rk_buffer *out)
{
    return rk_fetch_from_tool(tool->job->scratch, tool->program, measure, get, out);
}

/* `purpose` is up to three options, then NULL. Reports the messages only of a failure. */
static rk_status run(nvrtc *tool, const char *const *purpose, char **log)
{
    rk_compilation *job = tool->job;
    const char *beside = rk_arena_format(job->scratch, "-I%s", job->directory);
    RK_TAKEN(beside);
    /* Message 940 is for a missing return. */
    const char *fixed[10] = {"-std=c++20",   "-default-device",  "-rdc=true",
                             "--fmad=false", "--diag-error=940", beside};
    for (size_t i = 0; purpose[i]; i++)
        fixed[6 + i] = purpose[i];
    rk_words words;
    rk_buffer text;
    RK_TRY(rk_compiler_words(job, fixed, &words));
    RK_TRY(create_program(tool));
    bool failed = tool->nvrtcCompileProgram(tool->program, (int)words.count, words.words) != 0;
    RK_TRY(fetch(tool, tool->nvrtcGetProgramLogSize, tool->nvrtcGetProgramLog, &text));
    *log = text.data;
    return failed ? rk_report_messages(job, *log, true) : RK_OK;
}

/* Without a GPU nothing is linked, so this finds what the linker would: a mangled name that is left open. */
static rk_status check_definitions(const rk_compilation *job, const char *ptx)
{
    while ((ptx = strstr(ptx, "\n.extern "))) {
        const char *name = memmem(ptx, strcspn(ptx + 1, "\n"), " _ZN", 4);
        if (name)
            return RK_FAIL(RK_COMPILE_ERROR, "%s does not compile: undefined reference to%.*s", job->path,
                           (int)strcspn(name, "\n"), name);
        ptx++;
    }
    return RK_OK;
}

static bool mentions(const char *body, size_t length, const char *word)
{
    return memmem(body, length, word, strlen(word));
}

static void add_sites(rk_call_sites *sites, const char *body, size_t length)
{
    sites->traces |= mentions(body, length, "rk_service_trace");
    sites->calls |= mentions(body, length, "rk_service_call");
}

/* A function's body lies between braces at the starts of lines. Returns its length, or 0 after the last. */
static size_t next_body(const char **at)
{
    *at = strstr(*at, "\n{\n");
    const char *end = *at ? strstr(*at, "\n}\n") : NULL;
    return end ? (size_t)(end - *at) : 0;
}

/* A shader that has a mangled name in it may call a helper, and so gets the sites of them all. */
static rk_status find_call_sites(rk_compilation *job, const char *ptx)
{
    rk_call_sites of_helpers = {0};
    size_t length;
    for (const char *header = ptx, *body = ptx; (length = next_body(&body)); header = body += length) {
        const char *name = memrchr(header, '(', (size_t)(body - header));
        while (name && name > header && name[-1] != ' ')
            name--;
        if (!name || strncmp(name, "rk_main_", strlen("rk_main_")) != 0)
            add_sites(&of_helpers, body, length);
    }
    for (uint32_t i = 0; i < job->declaration_count; i++) {
        rk_declaration *shader = &job->declarations[i];
        const char *body = rk_arena_format(job->scratch, " rk_main_%s(", shader->texts[0]);
        RK_TAKEN(body);
        if (shader->kind > RK_EXPORT_INTERSECTION || !(body = strstr(ptx, body)) ||
            !(length = next_body(&body)))
            continue;
        shader->sites = mentions(body, length, "_ZN") ? of_helpers : shader->sites;
        add_sites(&shader->sites, body, length);
    }
    return RK_OK;
}

static rk_status make_ptx(nvrtc *tool)
{
    rk_buffer *code = &tool->job->library.code[RK_CODE_PTX];
    char *log;
    RK_TRY(run(tool, (const char *[]){"-arch=compute_75", NULL}, &log));
    RK_TRY(rk_report_messages(tool->job, log, false));
    RK_TRY(fetch(tool, tool->nvrtcGetPTXSize, tool->nvrtcGetPTX, code));
    RK_TRY(check_definitions(tool->job, code->data));
    RK_TRY(rk_take_declarations(tool->job, *code));
    return find_call_sites(tool->job, code->data);
}

/* The log has "Function properties for NAME", and on the next line "N bytes stack frame". */
static void count_frames(rk_compilation *job, char *log)
{
    static const char heading[] = "Function properties for ";
    while (log && (log = strstr(log, heading))) {
        log += strlen(heading);
        const char *function = strsep(&log, "\n");
        if (log)
            rk_count_frame(job, RK_ON_CUDA, function, strtoull(log + strcspn(log, "0123456789"), NULL, 10));
    }
}

static rk_status measure_frames(nvrtc *tool)
{
    rk_compilation *job = tool->job;
    const char *architecture = rk_arena_format(job->scratch, "-arch=sm_%u", job->cuda_architecture);
    const char *registers = rk_arena_format(job->scratch, "--maxrregcount=%d", RK_CUDA_SHADER_REGISTERS);
    RK_TAKEN(architecture && registers);
    char *log;
    RK_TRY(run(tool, (const char *[]){architecture, registers, "--ptxas-options=-v", NULL}, &log));
    count_frames(job, log);
    return RK_OK;
}

static rk_status make_intermediate(nvrtc *tool)
{
    char *log;
    RK_TRY(run(tool, (const char *[]){"-arch=compute_75", "-dlto", "-DRK_FUSED", NULL}, &log));
    return fetch(tool, tool->nvrtcGetLTOIRSize, tool->nvrtcGetLTOIR,
                 &tool->job->library.code[RK_CODE_INTERMEDIATE]);
}

static rk_status with_program(nvrtc *tool, rk_status (*step)(nvrtc *))
{
    tool->program = NULL;
    rk_status status = step(tool);
    if (tool->program)
        tool->nvrtcDestroyProgram(&tool->program);
    return status;
}

rk_status rk_compile_for_cuda(rk_compilation *job)
{
    nvrtc tool = {.job = job};
    RK_TRY(open_nvrtc(&tool));
    RK_TRY(with_program(&tool, make_ptx));
    RK_TRY(with_program(&tool, measure_frames));
    return with_program(&tool, make_intermediate);
}

rk_status rk_compile_for_fusing(rk_compilation *job)
{
    nvrtc tool = {.job = job};
    RK_TRY(open_nvrtc(&tool));
    return with_program(&tool, make_intermediate);
}
