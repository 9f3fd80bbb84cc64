/* Runs NVRTC, which needs no GPU, twice: for PTX that any supported GPU can compile, and for the machine code
 * of one. Both are relocatable, and are linked to the library's traversal as they load. */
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
    X(nvrtcGetCUBINSize, void *program, size_t *size) \
    X(nvrtcGetCUBIN, void *program, char *cubin)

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

/* It stays loaded, since loading takes longer than compiling. */
static rk_status open_nvrtc(nvrtc *tool)
{
    const char *name = tool->job->options->nvrtc ? tool->job->options->nvrtc : "libnvrtc.so.13";
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL), *function;
    if (!library)
        return RK_FAIL(RK_UNSUPPORTED, "shaders for the GPU need NVRTC: %s", dlerror());
#define FIND(member, ...) \
    if (!(function = dlsym(library, #member))) \
        return RK_FAIL(RK_UNSUPPORTED, "%s lacks %s", name, #member); \
    memcpy((void *)&tool->member, (void *)&function, sizeof function);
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
    size_t size = 0;
    int failed = measure(tool->program, &size);
    *out = (rk_buffer){rk_arena_take(tool->job->scratch, size), size};
    RK_TAKEN(out->data);
    if (failed || get(tool->program, out->data))
        return RK_FAIL(RK_COMPILE_ERROR, "NVRTC gave no result for %s", tool->job->path);
    return RK_OK;
}

/* Returns the log, after a failure to compile too. */
static rk_status run(nvrtc *tool, const char *architecture, bool *failed, char **log)
{
    rk_compilation *job = tool->job;
    const char *beside = rk_arena_format(job->scratch, "-I%s", job->directory);
    const char *registers = rk_arena_format(job->scratch, "--maxrregcount=%d", RK_CUDA_SHADER_REGISTERS);
    RK_TAKEN(architecture && beside && registers);
    const char *const fixed[] = {
        architecture,         "-std=c++20", "-default-device",  "-rdc=true", "--fmad=false",
        "--ptxas-options=-v", registers,    "--diag-error=940", beside,      NULL};
    rk_words words;
    rk_buffer text;
    RK_TRY(rk_compiler_words(job, fixed, &words));
    RK_TRY(create_program(tool));
    *failed = tool->nvrtcCompileProgram(tool->program, (int)words.count, words.words) != 0;
    RK_TRY(fetch(tool, tool->nvrtcGetProgramLogSize, tool->nvrtcGetProgramLog, &text));
    *log = text.data;
    return RK_OK;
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

static rk_status make_ptx(nvrtc *tool)
{
    rk_buffer *code = &tool->job->library.code[RK_CODE_PTX];
    bool failed;
    char *log;
    RK_TRY(run(tool, "-arch=compute_75", &failed, &log));
    RK_TRY(rk_report_messages(tool->job, log, failed));
    RK_TRY(fetch(tool, tool->nvrtcGetPTXSize, tool->nvrtcGetPTX, code));
    RK_TRY(check_definitions(tool->job, code->data));
    return rk_take_declarations(tool->job, *code);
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

static rk_status make_cubin(nvrtc *tool)
{
    rk_compilation *job = tool->job;
    bool failed;
    char *log;
    RK_TRY(run(tool, rk_arena_format(job->scratch, "-arch=sm_%u", job->cuda_architecture), &failed, &log));
    if (failed)
        return rk_report_messages(job, log, true);
    count_frames(job, log);
    return fetch(tool, tool->nvrtcGetCUBINSize, tool->nvrtcGetCUBIN, &job->library.code[RK_CODE_CUBIN]);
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
    return with_program(&tool, make_cubin);
}
