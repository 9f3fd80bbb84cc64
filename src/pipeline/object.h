/* The inside of a state object. */
#ifndef RK_PIPELINE_OBJECT_H
#define RK_PIPELINE_OBJECT_H

#include "pipeline/arena.h"
#include "pipeline/dispatch.h"
#include "pipeline/signature.h"

typedef enum rk_back_end { RK_ON_CPU, RK_ON_CUDA, RK_BACK_ENDS } rk_back_end;

enum { RK_CUDA_CALL_OVERHEAD = 448 }; /* the least frame on a GPU */

/* What a fused kernel's shaders do that can lead back to them. */
enum { RK_RECURSES_BY_TRACES = 1, RK_RECURSES_BY_CALLS = 2 };

/* The last is for fusing, and is not serialized. */
enum {
    RK_CODE_ELF,
    RK_CODE_PTX,
    RK_CODE_INTERMEDIATE,
    RK_CODE_FORMS,
    RK_STORED_FORMS = RK_CODE_INTERMEDIATE
};

/* The code of one source file. */
typedef struct rk_library {
    uint64_t digest; /* of its source and defines */
    rk_buffer code[RK_CODE_FORMS];
    void *loaded;   /* from dlopen */
    int descriptor; /* of the file that is loaded */
} rk_library;

/* A shader or a hit group, exactly as a serialized pipeline stores it. */
typedef struct rk_export {
    char name[RK_MAX_EXPORT_NAME + 1];
    uint64_t identifier[4]; /* zeros if it has none */
    uint64_t signature;     /* the hash of its global root signature, or 0 */
    uint32_t kind;
    uint32_t locals_size;       /* by its local root signature */
    uint32_t members[RK_ROLES]; /* a hit group's shaders, or RK_NONE */
    uint32_t library;           /* the rest is for shaders */
    uint32_t payload_size;
    uint32_t frame_sizes[RK_BACK_ENDS];
    uint32_t reserved;
} rk_export;

/* What can be tied to an export, in the order of the RK_DECLARED_ numbers. */
typedef enum rk_tie_kind {
    RK_TIE_GLOBAL_SIGNATURE,
    RK_TIE_LOCAL_SIGNATURE,
    RK_TIE_SHADER_CONFIG,
    RK_TIE_PIPELINE_CONFIG,
    RK_TIE_KINDS
} rk_tie_kind;

/* A stronger tie overrides a weaker one (PSO-6). */
typedef enum rk_strength {
    RK_UNTIED,
    RK_LIBRARY_DEFAULT,
    RK_LIBRARY_NAMED,
    RK_OBJECT_DEFAULT,
    RK_OBJECT_NAMED,
    RK_SETTLED /* in a collection */
} rk_strength;

typedef struct rk_tie {
    rk_strength strength;
    union {
        uint64_t value; /* equal when the signatures or configs are */
        rk_signature signature;
        rk_shader_config shader_config;
        rk_pipeline_config pipeline_config;
    };
    const char *text; /* of a global signature */
} rk_tie;

typedef struct rk_association {
    rk_tie_kind kind;
    rk_tie tie;
    const char *name; /* NULL for a default */
    uint32_t library; /* the scope of a library's default */
    bool open;        /* it names what a collection lacks, and so passes to the pipeline */
} rk_association;

/* What a shader's GPU code may do. */
typedef struct rk_call_sites {
    bool traces, calls;
} rk_call_sites;

/* What only linking needs to know of an export. */
typedef struct rk_linkage {
    const char *member_names[RK_ROLES];                  /* those that are not yet resolved */
    uint32_t globals_size, locals_size, attributes_size; /* of a shader's own types */
    rk_call_sites sites;
    bool hidden; /* in a collection that allows no outside use */
    rk_tie ties[RK_TIE_KINDS];
} rk_linkage;

struct rk_state_object {
    rk_arena arena;
    bool collection, deserialized;
    uint32_t flags;
    uint32_t interface_version;            /* that its code was compiled for */
    uint32_t processor, cuda_architecture; /* what its code is for; 0 without that code */

    rk_library *libraries;
    rk_export *exports;
    rk_export **by_name;
    rk_linkage *linkages; /* one for each export; none if deserialized */
    rk_association *associations;
    uint32_t library_count, export_count, linkage_count, association_count;

    rk_shader_config shader_config;
    rk_pipeline_config pipeline_config;
    char root_signature[RK_SIGNATURE_TEXT_SIZE]; /* the global one, unless there are several */
    bool several_signatures;
    uint32_t stack_sizes[RK_BACK_ENDS];

    rk_buffer fused; /* a cubin of the shaders and the runtime, for cuda_architecture */
    uint32_t fused_version, fused_frame_size, fused_recursion; /* RK_FUSED_VERSION, and its largest frame */

    /* Once it is loaded. */
    rk_group *groups;
    uint32_t group_mask;
    bool has_any_hit;
    void *module, *kernel, *device_groups; /* on a GPU */
    bool runs_fused;
};

RK_INLINE rk_back_end rk_back_end_of(const rk_context *context)
{
    return context->cuda ? RK_ON_CUDA : RK_ON_CPU;
}

RK_INLINE bool rk_has_back_end(const rk_state_object *object, rk_back_end back_end)
{
    return back_end == RK_ON_CPU ? object->processor : object->cuda_architecture;
}

RK_INLINE bool rk_has_code(const rk_state_object *object, int form)
{
    return rk_has_back_end(object, form == RK_CODE_ELF ? RK_ON_CPU : RK_ON_CUDA);
}

RK_INLINE bool rk_is_hit_group(const rk_export *item)
{
    return item->kind >= RK_EXPORT_TRIANGLE_GROUP;
}

RK_INLINE bool rk_has_identifier(const rk_export *item)
{
    return !rk_identifier_is_null(item->identifier);
}

RK_INLINE uint32_t rk_stage_of_role(uint32_t role)
{
    return RK_EXPORT_CLOSEST_HIT + role;
}

/* The name of the variable that points to a shader's code. */
enum { RK_ENTRY_SYMBOL_SIZE = RK_MAX_EXPORT_NAME + 16 };
const char *rk_entry_symbol(const rk_export *shader, char symbol[RK_ENTRY_SYMBOL_SIZE]);

rk_status rk_new_object(rk_context *ctx, rk_state_object **out);

/* Releases the memory of an object that is not loaded. NULL is allowed. */
void rk_free_object(rk_state_object *object);

bool rk_is_export_name(const char *name);

/* Fills in by_name. RK_LINK_ERROR if two exports share a name. */
rk_status rk_index_exports(rk_state_object *object);

/* NULL if there is none. */
rk_export *rk_find_export(const rk_state_object *object, const char *name);

/* Also as "group::anyhit". */
const rk_export *rk_find_shader(const rk_state_object *object, const char *name);

/* PSO-12. */
uint64_t rk_default_stack_size(const rk_state_object *object, rk_back_end back_end);

/* Makes the table in which a dispatch finds identifiers, given the address of each shader's code. */
rk_status rk_make_groups(rk_state_object *object, rk_back_end back_end, const rk_shader_entry *entries);

#endif
