/* Collecting exports and associations from subobjects, from libraries' declarations and from other objects.
 */
#include "pipeline/compile.h"
#include "pipeline/link.h"

static rk_status add_export(rk_state_object *object, const char *name, uint32_t kind, rk_export **item,
                            rk_linkage **linkage)
{
    if (!rk_is_export_name(name))
        return RK_FAIL(RK_LINK_ERROR, "the name \"%.140s\" is not 1 to %d letters, digits and underscores",
                       name, RK_MAX_EXPORT_NAME);
    RK_TAKEN(*item = RK_APPEND(&object->arena, object->exports, object->export_count));
    RK_TAKEN(*linkage = RK_APPEND(&object->arena, object->linkages, object->linkage_count));
    **item = (rk_export){.kind = kind, .members = {RK_NONE, RK_NONE, RK_NONE}};
    memcpy((*item)->name, name, strlen(name));
    return RK_OK;
}

static rk_status add_hit_group(rk_state_object *object, const char *name, uint32_t kind,
                               const char *const members[RK_ROLES])
{
    rk_export *group;
    rk_linkage *linkage;
    RK_TRY(add_export(object, name, kind, &group, &linkage));
    for (uint32_t role = 0; role < RK_ROLES; role++)
        if (members[role] && *members[role])
            RK_TAKEN(linkage->member_names[role] = rk_arena_text(&object->arena, members[role]));
    bool procedural = kind == RK_EXPORT_PROCEDURAL_GROUP;
    if (procedural != (linkage->member_names[RK_ROLE_INTERSECTION] != NULL))
        return RK_FAIL(RK_LINK_ERROR, "%s %s %s intersection shader", rk_export_kind_name(kind), name,
                       procedural ? "needs an" : "can have no");
    return RK_OK;
}

static rk_status add_shader(rk_state_object *object, const rk_declaration *declared, uint32_t library)
{
    rk_export *shader;
    rk_linkage *linkage;
    RK_TRY(add_export(object, declared->texts[0], declared->kind, &shader, &linkage));
    shader->library = library;
    linkage->globals_size = declared->numbers[0];
    linkage->locals_size = declared->numbers[1];
    shader->payload_size = declared->numbers[2];
    linkage->sites = declared->sites;
    linkage->attributes_size = declared->numbers[3];
    memcpy(shader->frame_sizes, declared->frame_sizes, sizeof shader->frame_sizes);
    return RK_OK;
}

static rk_status check_pipeline_config(rk_pipeline_config config)
{
    const uint32_t skips = RK_RAY_SKIP_TRIANGLES | RK_RAY_SKIP_PROCEDURAL, allow_micromaps = 0x400;
    if (config.max_depth > RK_MAX_TRACE_DEPTH)
        return RK_FAIL(RK_LIMIT, "max_depth is %u; the limit is %d", config.max_depth, RK_MAX_TRACE_DEPTH);
    if (config.flags & ~(skips | allow_micromaps))
        return RK_FAIL(RK_BAD_ARGUMENT, "pipeline flags 0x%x have unknown bits", config.flags);
    if ((config.flags & skips) == skips)
        return RK_FAIL(RK_BAD_FLAGS, "pipeline flags 0x%x exclude each other", skips);
    if (config.flags & allow_micromaps)
        return RK_FAIL(RK_UNSUPPORTED,
                       "pipeline flag 0x400 is for opacity micromaps, which are not supported");
    return RK_OK;
}

/* A config's numbers are already in the tie. */
static rk_status complete_tie(rk_state_object *object, rk_tie_kind kind, const char *signature, rk_tie *tie)
{
    if (kind == RK_TIE_PIPELINE_CONFIG)
        return check_pipeline_config(tie->pipeline_config);
    if (kind == RK_TIE_SHADER_CONFIG && tie->shader_config.max_attribute_size > RK_MAX_ATTRIBUTE_SIZE)
        return RK_FAIL(RK_LIMIT, "max_attribute_size is %u; the limit is %d",
                       tie->shader_config.max_attribute_size, RK_MAX_ATTRIBUTE_SIZE);
    if (kind == RK_TIE_SHADER_CONFIG)
        return RK_OK;
    RK_REQUIRE(signature);
    char tidy[RK_SIGNATURE_TEXT_SIZE];
    bool global = kind == RK_TIE_GLOBAL_SIGNATURE;
    RK_TRY(rk_parse_signature(object->arena.ctx, signature, global, &tie->signature, global ? tidy : NULL));
    if (global)
        RK_TAKEN(tie->text = rk_arena_text(&object->arena, tidy));
    return RK_OK;
}

static rk_status append_association(rk_state_object *object, rk_association association)
{
    rk_association *added = RK_APPEND(&object->arena, object->associations, object->association_count);
    RK_TAKEN(added);
    *added = association;
    return RK_OK;
}

/* One association for each of `names`, or else the default that is given. */
static rk_status associate(rk_state_object *object, rk_association as_default, const char *signature,
                           const char *names)
{
    RK_TRY(complete_tie(object, as_default.kind, signature, &as_default.tie));
    char *list = rk_arena_text(&object->arena, names ? names : "");
    RK_TAKEN(list);
    rk_association named = as_default;
    named.tie.strength++;
    uint32_t count_before = object->association_count;
    while ((named.name = strsep(&list, ", \t\r\n")))
        if (*named.name)
            RK_TRY(append_association(object, named));
    return object->association_count > count_before ? RK_OK : append_association(object, as_default);
}

static rk_status add_declaration(rk_state_object *object, const rk_declaration *declared, uint32_t library)
{
    if (declared->kind < RK_EXPORT_TRIANGLE_GROUP)
        return add_shader(object, declared, library);
    if (declared->kind < RK_DECLARED_GLOBAL_SIGNATURE)
        return add_hit_group(object, declared->texts[0], declared->kind, declared->texts + 1);
    rk_association association = {.kind = declared->kind - RK_DECLARED_GLOBAL_SIGNATURE,
                                  .tie.strength = RK_LIBRARY_DEFAULT,
                                  .library = library};
    memcpy(&association.tie.value, declared->numbers, sizeof association.tie.value);
    return associate(object, association, declared->texts[1], declared->texts[0]);
}

static rk_status copy_library(rk_state_object *object, const rk_library *library)
{
    rk_library *copy = RK_APPEND(&object->arena, object->libraries, object->library_count);
    RK_TAKEN(copy);
    copy->digest = library->digest;
    for (int form = 0; form < RK_CODE_FORMS; form++) {
        rk_buffer code = library->code[form];
        if (!rk_has_code(object, form))
            continue;
        copy->code[form] = (rk_buffer){rk_arena_copy(&object->arena, code.data, code.size), code.size};
        RK_TAKEN(copy->code[form].data);
    }
    return RK_OK;
}

static rk_status add_compiled(rk_state_object *object, rk_compilation *job, const rk_shader_library *library)
{
    RK_TRY(rk_compile(job, library));
    for (uint32_t i = 0; i < job->declaration_count; i++) {
        rk_status status = add_declaration(object, &job->declarations[i], object->library_count);
        if (status != RK_OK)
            return RK_FAIL(status, "%s:%u: %s", library->path, job->declarations[i].line, rk_last_error());
    }
    return copy_library(object, &job->library);
}

static rk_status add_library(rk_state_object *object, const rk_shader_library *library,
                             const rk_compile_options *options)
{
    RK_REQUIRE(library->path);
    rk_arena scratch = {.ctx = object->arena.ctx};
    rk_compilation job = {.scratch = &scratch,
                          .options = options,
                          .for_cpu = object->processor,
                          .cuda_architecture = object->cuda_architecture};
    rk_status status = add_compiled(object, &job, library);
    rk_arena_release(&scratch);
    return status;
}

/* Moves a text of another object, or NULL, into this one's memory. */
static rk_status adopt(rk_state_object *object, const char **text)
{
    if (*text)
        RK_TAKEN(*text = rk_arena_text(&object->arena, *text));
    return RK_OK;
}

static rk_status import_linkage(rk_state_object *object, const rk_state_object *other, rk_linkage *linkage)
{
    linkage->hidden = !(other->flags & RK_STATE_OBJECT_ALLOW_OUTSIDE_USE);
    for (uint32_t role = 0; role < RK_ROLES; role++)
        RK_TRY(adopt(object, &linkage->member_names[role]));
    for (uint32_t kind = 0; kind < RK_TIE_KINDS; kind++) {
        rk_tie *tie = &linkage->ties[kind];
        /* To have no signature is settled too, unless the collection is open. */
        if (tie->strength || (kind <= RK_TIE_LOCAL_SIGNATURE && !rk_may_stay_open(other)))
            tie->strength = RK_SETTLED;
        RK_TRY(adopt(object, &tie->text));
    }
    return RK_OK;
}

static rk_status import_exports(rk_state_object *object, const rk_state_object *other)
{
    uint32_t first_export = object->export_count;
    for (uint32_t i = 0; i < other->export_count; i++) {
        rk_export *item;
        rk_linkage *linkage;
        RK_TRY(add_export(object, other->exports[i].name, other->exports[i].kind, &item, &linkage));
        *item = other->exports[i];
        item->library += rk_is_hit_group(item) ? 0 : object->library_count;
        for (uint32_t role = 0; role < RK_ROLES; role++)
            item->members[role] += item->members[role] == RK_NONE ? 0 : first_export;
        *linkage = other->linkages[i];
        RK_TRY(import_linkage(object, other, linkage));
    }
    return RK_OK;
}

rk_status rk_import_object(rk_state_object *object, const rk_state_object *other)
{
    if ((object->processor && !other->processor) ||
        (object->cuda_architecture && object->cuda_architecture != other->cuda_architecture))
        return RK_FAIL(RK_LINK_ERROR, "the %s was compiled for other targets",
                       other->collection ? "collection" : "base");
    RK_TRY(import_exports(object, other));
    for (uint32_t i = 0; i < other->library_count; i++)
        RK_TRY(copy_library(object, &other->libraries[i]));
    for (uint32_t i = 0; i < other->association_count; i++) {
        rk_association association = other->associations[i];
        if (!association.open)
            continue;
        RK_TRY(adopt(object, &association.name));
        RK_TRY(adopt(object, &association.tie.text));
        RK_TRY(append_association(object, association));
    }
    return RK_OK;
}

static rk_status add_collection(rk_state_object *object, const rk_state_object *collection)
{
    RK_REQUIRE(collection);
    if (collection->deserialized)
        return RK_FAIL(RK_NOT_LINKABLE, "a deserialized pipeline cannot be linked into another");
    if (!collection->collection)
        return RK_FAIL(RK_LINK_ERROR, "a pipeline was given in place of a collection");
    if (object->collection)
        return RK_FAIL(RK_LINK_ERROR, "a collection cannot hold another");
    if (object->flags & ~collection->flags & RK_STATE_OBJECT_ALLOW_ADDITIONS)
        return RK_FAIL(RK_LINK_ERROR, "the pipeline allows additions, so its collections must too");
    return rk_import_object(object, collection);
}

static rk_status add_given_hit_group(rk_state_object *object, const rk_hit_group *hit_group)
{
    RK_REQUIRE(hit_group->name);
    if (hit_group->type > RK_HIT_GROUP_PROCEDURAL)
        return RK_FAIL(RK_BAD_ARGUMENT, "hit group type %u is unknown", hit_group->type);
    const char *members[RK_ROLES] = {hit_group->closest_hit, hit_group->any_hit, hit_group->intersection};
    return add_hit_group(object, hit_group->name, RK_EXPORT_TRIANGLE_GROUP + hit_group->type, members);
}

static rk_status add_given_tie(rk_state_object *object, rk_tie_kind kind, const rk_subobject *subobject)
{
    rk_association association = {.kind = kind, .tie.strength = RK_OBJECT_DEFAULT};
    memcpy(&association.tie.value, &subobject->shader_config, sizeof association.tie.value);
    return associate(object, association, subobject->root_signature, subobject->exports);
}

rk_status rk_gather_subobject(rk_state_object *object, const rk_subobject *subobject,
                              const rk_compile_options *options)
{
    switch (subobject->type) {
    case RK_SUBOBJECT_GLOBAL_ROOT_SIGNATURE:
        return add_given_tie(object, RK_TIE_GLOBAL_SIGNATURE, subobject);
    case RK_SUBOBJECT_LOCAL_ROOT_SIGNATURE:
        return add_given_tie(object, RK_TIE_LOCAL_SIGNATURE, subobject);
    case RK_SUBOBJECT_SHADER_CONFIG:
        return add_given_tie(object, RK_TIE_SHADER_CONFIG, subobject);
    case RK_SUBOBJECT_PIPELINE_CONFIG:
        return add_given_tie(object, RK_TIE_PIPELINE_CONFIG, subobject);
    case RK_SUBOBJECT_LIBRARY:
    case RK_SUBOBJECT_COLLECTION:
    case RK_SUBOBJECT_HIT_GROUP:
        break;
    default:
        return RK_FAIL(RK_BAD_ARGUMENT, "type %d is unknown", (int)subobject->type);
    }
    if (subobject->exports)
        return RK_FAIL(RK_BAD_ARGUMENT, "only a root signature or a config can be tied to exports");
    if (subobject->type == RK_SUBOBJECT_LIBRARY)
        return add_library(object, &subobject->library, options);
    if (subobject->type == RK_SUBOBJECT_COLLECTION)
        return add_collection(object, subobject->collection);
    return add_given_hit_group(object, &subobject->hit_group);
}
