/* Which root signatures and configs each export gets, and whether it fits them: PSO-2, PSO-4 and PSO-6. */
#include "pipeline/link.h"

static const char *const tie_names[RK_TIE_KINDS] = {"global root signature", "local root signature",
                                                    "shader config", "pipeline config"};

/* Associations come strongest first. */
static rk_status tie_shader(rk_state_object *object, uint32_t shader, const rk_association *association)
{
    rk_tie *tie = &object->linkages[shader].ties[association->kind];
    if (tie->strength == RK_UNTIED)
        *tie = association->tie;
    if (tie->value == association->tie.value)
        return RK_OK;
    const char *name = object->exports[shader].name, *kind = tie_names[association->kind];
    if (tie->strength == association->tie.strength)
        return RK_FAIL(RK_LINK_ERROR, "%s has two different %ss", name, kind);
    if (tie->strength == RK_SETTLED && association->name)
        return RK_FAIL(RK_LINK_ERROR, "%s cannot be given another %s than its collection gave it", name,
                       kind);
    return RK_OK;
}

static rk_status apply_default(rk_state_object *object, const rk_association *association)
{
    for (uint32_t i = 0; i < object->export_count; i++) {
        const rk_export *item = &object->exports[i];
        if (!rk_is_hit_group(item) &&
            (association->tie.strength == RK_OBJECT_DEFAULT || item->library == association->library))
            RK_TRY(tie_shader(object, i, association));
    }
    return RK_OK;
}

static rk_status apply_named(rk_state_object *object, rk_association *association)
{
    const rk_export *item = rk_find_export(object, association->name);
    if (!item && !rk_may_stay_open(object))
        return RK_FAIL(RK_LINK_ERROR, "a %s is tied to %.140s, which is not an export",
                       tie_names[association->kind], association->name);
    association->open = !item || !rk_is_resolved(&object->linkages[item - object->exports]);
    if (item && !rk_is_hit_group(item))
        return tie_shader(object, (uint32_t)(item - object->exports), association);
    for (uint32_t role = 0; item && role < RK_ROLES; role++)
        if (item->members[role] != RK_NONE)
            RK_TRY(tie_shader(object, item->members[role], association));
    return RK_OK;
}

rk_status rk_apply_associations(rk_state_object *object)
{
    for (rk_strength strength = RK_OBJECT_NAMED; strength > RK_UNTIED; strength--) {
        for (uint32_t i = 0; i < object->association_count; i++) {
            rk_association *association = &object->associations[i];
            if (association->tie.strength == strength)
                RK_TRY(association->name ? apply_named(object, association)
                                         : apply_default(object, association));
        }
    }
    return RK_OK;
}

/* Leaves `out` alone if no shader has a config of this kind. */
static rk_status find_config(const rk_state_object *object, rk_tie_kind kind, rk_tie *out)
{
    uint32_t first = 0;
    while (first < object->export_count && !object->linkages[first].ties[kind].strength)
        first++;
    if (first == object->export_count)
        return RK_OK;
    *out = object->linkages[first].ties[kind];
    for (uint32_t i = 0; i < object->export_count; i++) {
        const rk_tie *tie = &object->linkages[i].ties[kind];
        if (rk_is_hit_group(&object->exports[i]) || (!tie->strength && rk_may_stay_open(object)))
            continue;
        if (!tie->strength || tie->value != out->value)
            return RK_FAIL(RK_LINK_ERROR, "%s does not have the %s of %s", object->exports[i].name,
                           tie_names[kind], object->exports[first].name);
    }
    return RK_OK;
}

static rk_status check_coverage(const rk_state_object *object, uint32_t shader, rk_tie_kind kind,
                                uint32_t size)
{
    const rk_tie *tie = &object->linkages[shader].ties[kind];
    if (size <= tie->signature.padded_size || (!tie->strength && rk_may_stay_open(object)))
        return RK_OK;
    return RK_FAIL(RK_LINK_ERROR, "%s reads %u bytes of arguments, but its %s has %u",
                   object->exports[shader].name, size, tie_names[kind], tie->signature.size);
}

static void note_global_signature(rk_state_object *object, const rk_tie *tie, uint64_t *first)
{
    if (!tie->value)
        return;
    if (!*first) {
        *first = tie->value;
        memcpy(object->root_signature, tie->text, strlen(tie->text) + 1);
    }
    object->several_signatures |= tie->value != *first;
}

static rk_status settle_shader(rk_state_object *object, uint32_t index)
{
    rk_export *shader = &object->exports[index];
    const rk_linkage *linkage = &object->linkages[index];
    rk_shader_config most = object->shader_config;
    RK_TRY(check_coverage(object, index, RK_TIE_GLOBAL_SIGNATURE, linkage->globals_size));
    RK_TRY(check_coverage(object, index, RK_TIE_LOCAL_SIGNATURE, linkage->locals_size));
    if (shader->kind != RK_EXPORT_CALLABLE && shader->payload_size > most.max_payload_size)
        return RK_FAIL(RK_LIMIT, "%s has a payload of %u bytes, but the shader config allows %u",
                       shader->name, shader->payload_size, most.max_payload_size);
    if (linkage->attributes_size > most.max_attribute_size)
        return RK_FAIL(RK_LIMIT, "%s has attributes of %u bytes, but the shader config allows %u",
                       shader->name, linkage->attributes_size, most.max_attribute_size);
    shader->signature = linkage->ties[RK_TIE_GLOBAL_SIGNATURE].value;
    shader->locals_size = linkage->ties[RK_TIE_LOCAL_SIGNATURE].signature.size;
    return RK_OK;
}

/* A member without a signature binds nothing, and so suits any. */
static rk_status find_shared_signature(const rk_state_object *object, const rk_export *group,
                                       rk_tie_kind kind, rk_signature *out)
{
    *out = (rk_signature){0};
    for (uint32_t role = 0; role < RK_ROLES; role++) {
        if (group->members[role] == RK_NONE)
            continue;
        rk_signature own = object->linkages[group->members[role]].ties[kind].signature;
        if (own.hash && out->hash && own.hash != out->hash)
            return RK_FAIL(RK_LINK_ERROR, "the shaders of hit group %s have different %ss", group->name,
                           tie_names[kind]);
        *out = own.hash ? own : *out;
    }
    return RK_OK;
}

static rk_status settle_hit_group(const rk_state_object *object, rk_export *group)
{
    rk_signature global, local;
    RK_TRY(find_shared_signature(object, group, RK_TIE_GLOBAL_SIGNATURE, &global));
    RK_TRY(find_shared_signature(object, group, RK_TIE_LOCAL_SIGNATURE, &local));
    group->signature = global.hash;
    group->locals_size = local.size;
    return RK_OK;
}

rk_status rk_settle_ties(rk_state_object *object)
{
    rk_tie sizes = {.shader_config = {RK_NONE, RK_MAX_ATTRIBUTE_SIZE}}, depth = {.pipeline_config = {1, 0}};
    RK_TRY(find_config(object, RK_TIE_SHADER_CONFIG, &sizes));
    RK_TRY(find_config(object, RK_TIE_PIPELINE_CONFIG, &depth));
    object->shader_config = sizes.shader_config;
    object->pipeline_config = depth.pipeline_config;
    uint64_t first_signature = 0;
    for (uint32_t i = 0; i < object->export_count; i++) {
        rk_export *item = &object->exports[i];
        RK_TRY(rk_is_hit_group(item) ? settle_hit_group(object, item) : settle_shader(object, i));
        note_global_signature(object, &object->linkages[i].ties[RK_TIE_GLOBAL_SIGNATURE], &first_signature);
    }
    return RK_OK;
}
