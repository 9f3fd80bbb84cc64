/* Makes one kernel of a pipeline's shaders and the library's runtime, with nvJitLink's link-time
 * optimization. Left apart, they pass everything through local memory, and run at about half the speed. */
#include "pipeline/compile.h"
#include "pipeline/cuda_launch.h"
#include "pipeline/link.h"

#include <stdio.h>
#include <stdlib.h>

#define LINKER_FUNCTIONS(X) \
    X(nvJitLinkCreate, void **handle, uint32_t option_count, const char *const *options) \
    X(nvJitLinkDestroy, void **handle) \
    X(nvJitLinkAddData, void *handle, int type, const void *data, size_t size, const char *name) \
    X(nvJitLinkComplete, void *handle) \
    X(nvJitLinkGetErrorLogSize, void *handle, size_t *size) \
    X(nvJitLinkGetErrorLog, void *handle, char *log) \
    X(nvJitLinkGetInfoLogSize, void *handle, size_t *size) \
    X(nvJitLinkGetInfoLog, void *handle, char *log) \
    X(nvJitLinkGetLinkedCubinSize, void *handle, size_t *size) \
    X(nvJitLinkGetLinkedCubin, void *handle, char *cubin)

enum { INPUT_INTERMEDIATE = 3, INPUT_FAT_BINARY = 4 };

typedef struct {
    rk_state_object *object;
    rk_compilation glue;
    void *handle;
#define MEMBER(name, ...) int (*(name))(__VA_ARGS__);
    LINKER_FUNCTIONS(MEMBER)
#undef MEMBER
} linker;

/* The runtime in that form, then NULL. The build generates this. */
extern const void *const rk_fusable_images[];

static rk_status open_linker(linker *tool)
{
    const char *nvrtc = tool->glue.options->nvrtc, *slash = nvrtc ? strrchr(nvrtc, '/') : NULL;
    const char *name = rk_arena_format(tool->glue.scratch, "%.*slibnvJitLink.so.13",
                                       slash ? (int)(slash + 1 - nvrtc) : 0, slash ? nvrtc : "");
    RK_TAKEN(name);
    void *library;
    RK_TRY(rk_open_tool(name, &library));
#define FIND(member, ...) RK_TRY(rk_find_in_tool(library, #member, (void *)&tool->member));
    LINKER_FUNCTIONS(FIND)
#undef FIND
    return RK_OK;
}

/* RK_RECURSES_ bits. */
static uint32_t recursion_of(const rk_state_object *object, uint32_t shader)
{
    uint32_t stage = object->exports[shader].kind;
    rk_call_sites sites = object->linkages[shader].sites;
    if (stage == RK_EXPORT_RAY_GENERATION)
        return 0;
    bool calls_back = sites.calls && stage != RK_EXPORT_MISS && stage != RK_EXPORT_CLOSEST_HIT;
    return (sites.traces ? RK_RECURSES_BY_TRACES : 0) | (calls_back ? RK_RECURSES_BY_CALLS : 0);
}

/* The optimizer inlines nothing in a cycle of calls, so a shader that closes one is called through a pointer.
 */
static void write_targets(FILE *text, rk_state_object *object)
{
    uint32_t stages = 0;
    for (uint32_t i = 0; i < object->export_count; i++) {
        if (rk_is_hit_group(&object->exports[i]))
            continue;
        const char *name = object->exports[i].name;
        fprintf(text, "extern \"C\" uint32_t rk_main_%s(const rk_shader *);\n", name);
        fprintf(text,
                recursion_of(object, i) ? "static volatile rk_shader_entry target_%u = rk_main_%s;\n"
                                        : "#define target_%u rk_main_%s\n",
                i, name);
        object->fused_recursion |= recursion_of(object, i);
        stages |= 1u << object->exports[i].kind;
    }
    fprintf(text, "RK_ENTRY uint32_t rk_stages_present(void) { return %u; }\n", stages);
}

/* An entry is its export's place plus 1. The first shader of a stage takes any other number too, so that one
 * alone needs no test. */
static void write_invoker(FILE *text, const rk_state_object *object, uint32_t stage)
{
    static const char *const names[] = {"RAY_GENERATION", "MISS",    "CALLABLE",
                                        "CLOSEST_HIT",    "ANY_HIT", "INTERSECTION"};
    fprintf(
        text,
        "RK_ENTRY uint32_t rk_invoke_%s(uint32_t entry, const rk_shader *self) { switch (entry) { default:\n",
        names[stage]);
    bool found = false;
    for (uint32_t i = 0; i < object->export_count; i++) {
        if (object->exports[i].kind == stage)
            fprintf(text, "case %u: return target_%u(self);\n", i + 1, i);
        found |= object->exports[i].kind == stage;
    }
    fputs(found ? "} }\n" : "return 0; } }\n", text);
}

static rk_status compile_glue(linker *tool)
{
    size_t room = 2048 + (size_t)tool->object->export_count * (2 * RK_MAX_EXPORT_NAME + 256);
    char *source = rk_arena_take(tool->glue.scratch, room);
    RK_TAKEN(source);
    FILE *text = fmemopen(source, room, "w");
    if (!text)
        return RK_FAIL(RK_OUT_OF_MEMORY, "no memory for a stream");
    write_targets(text, tool->object);
    for (uint32_t stage = 0; stage <= RK_EXPORT_INTERSECTION; stage++)
        write_invoker(text, tool->object, stage);
    fclose(text);
    tool->glue.source = source;
    return rk_compile_for_fusing(&tool->glue);
}

static int add_and_link(linker *tool)
{
    const void *runtime = rk_fusable_images[0];
    int result = tool->nvJitLinkAddData(tool->handle, INPUT_FAT_BINARY, runtime, rk_fat_binary_size(runtime),
                                        "runtime");
    for (uint32_t i = 0; i <= tool->object->library_count && !result; i++) {
        rk_buffer code = (i ? tool->object->libraries[i - 1] : tool->glue.library).code[RK_CODE_INTERMEDIATE];
        result = tool->nvJitLinkAddData(tool->handle, INPUT_INTERMEDIATE, code.data, code.size, "shaders");
    }
    return result ? result : tool->nvJitLinkComplete(tool->handle);
}

/* The log has "N bytes stack frame" for each function. */
static uint32_t largest_frame(const char *log)
{
    uint32_t largest = 0;
    for (const char *at = log; (at = strstr(at, " bytes stack frame")); at++) {
        const char *number = at;
        while (number > log && number[-1] != ' ')
            number--;
        largest = RK_MAX(largest, (uint32_t)strtoul(number, NULL, 10));
    }
    return largest;
}

static rk_status link_kernel(linker *tool)
{
    rk_state_object *object = tool->object;
    rk_arena *scratch = tool->glue.scratch;
    rk_buffer log;
    int failed = add_and_link(tool);
    RK_TRY(rk_fetch_from_tool(scratch, tool->handle, tool->nvJitLinkGetErrorLogSize,
                              tool->nvJitLinkGetErrorLog, &log));
    if (failed)
        return rk_report_messages(&tool->glue, log.data, true);
    RK_TRY(rk_fetch_from_tool(scratch, tool->handle, tool->nvJitLinkGetInfoLogSize, tool->nvJitLinkGetInfoLog,
                              &log));
    object->fused_frame_size = largest_frame(log.data);
    object->fused_version = RK_FUSED_VERSION;
    return rk_fetch_from_tool(&object->arena, tool->handle, tool->nvJitLinkGetLinkedCubinSize,
                              tool->nvJitLinkGetLinkedCubin, &object->fused);
}

static rk_status fuse(linker *tool)
{
    if (!rk_fusable_images[0])
        return RK_FAIL(RK_UNSUPPORTED, "this raykiln was built without CUDA kernels, which need nvcc");
    RK_TRY(open_linker(tool));
    RK_TRY(compile_glue(tool));
    const char *options[] = {
        rk_arena_format(tool->glue.scratch, "-arch=sm_%u", tool->object->cuda_architecture),
        "-lto",
        "-fma=0",
        "-maxrregcount=80",
        "-Xptxas=-v",
        "-no-cache",
        "-kernels-used=rk_dispatch_kernel",
        "-optimize-unused-variables"};
    RK_TAKEN(options[0]);
    if (tool->nvJitLinkCreate(&tool->handle, RK_COUNT_OF(options), options))
        return RK_FAIL(RK_COMPILE_ERROR, "nvJitLink refuses %s", options[0]);
    return link_kernel(tool);
}

rk_status rk_fuse(rk_state_object *object, const rk_compile_options *options)
{
    rk_arena scratch = {.ctx = object->arena.ctx};
    linker tool = {
        .object = object,
        .glue = {.scratch = &scratch, .options = options, .path = "the pipeline", .directory = "."}};
    rk_status status = fuse(&tool);
    if (tool.handle)
        tool.nvJitLinkDestroy(&tool.handle);
    rk_arena_release(&scratch);
    return status;
}
