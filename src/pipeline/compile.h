/* From a file of shaders to code, and to the declarations in it. */
#ifndef RK_PIPELINE_COMPILE_H
#define RK_PIPELINE_COMPILE_H

#include "pipeline/object.h"

typedef struct rk_declaration {
    uint64_t order; /* as declared, and then as found in the code */
    uint32_t kind, line;
    uint32_t numbers[4];
    const char *texts[1 + RK_ROLES]; /* never NULL */
    uint32_t frame_sizes[RK_BACK_ENDS];
    rk_call_sites sites;
} rk_declaration;

typedef struct rk_compilation {
    rk_arena *scratch; /* holds the results */
    const rk_compile_options *options;
    bool for_cpu;
    uint32_t cuda_architecture; /* 0 for no GPU */

    const char *path, *directory;
    const char *source; /* after a #line that names the path */

    rk_library library;
    rk_declaration *declarations; /* in the source's order */
    uint32_t declaration_count;
} rk_compilation;

/* Fills in all that follows cuda_architecture. */
rk_status rk_compile(rk_compilation *job, const rk_shader_library *given);

/* For the two compilers. */

typedef struct rk_embedded_file {
    const char *name, *text;
} rk_embedded_file;

/* The headers of include/raykiln that shaders need, then NULLs. The build generates this. */
extern const rk_embedded_file rk_shader_headers[];

/* The folder in a form that a compiler cannot take for an option, or for a file of options. NULL without
 * memory. */
char *rk_folder_word(rk_arena *scratch, const char *folder);

typedef struct rk_words {
    const char **words; /* then NULL */
    uint32_t count;
} rk_words;

/* `fixed`, which ends with NULL, then the caller's defines and include directories. */
rk_status rk_compiler_words(rk_compilation *job, const char *const *fixed, rk_words *out);

/* Passes on a compiler's messages, and makes an error of the first if it failed. */
rk_status rk_report_messages(const rk_compilation *job, const char *messages, bool failed);

/* Reads the declarations in compiled code, and blanks them. With two targets they must agree. */
rk_status rk_take_declarations(rk_compilation *job, rk_buffer code);

/* Counts a function's frame towards its shader or, if it is a helper, towards every shader. */
void rk_count_frame(rk_compilation *job, rk_back_end back_end, const char *function, uint64_t size);

rk_status rk_compile_for_cpu(rk_compilation *job);
rk_status rk_compile_for_cuda(rk_compilation *job);

/* For fuse.c. The first makes only the intermediate form, of a job that has its source. A tool stays loaded,
 * since loading takes longer than compiling. */
rk_status rk_compile_for_fusing(rk_compilation *job);
rk_status rk_open_tool(const char *name, void **out);
rk_status rk_find_in_tool(void *library, const char *name, void *member);
rk_status rk_fetch_from_tool(rk_arena *arena, void *handle, int (*measure)(void *, size_t *),
                             int (*get)(void *, char *), rk_buffer *out);

#endif
