#include "pipeline/link.h"

#include "lifecycle/kernels.h"

static rk_status resolve_member(rk_state_object *object, uint32_t index, uint32_t role)
{
    rk_export *group = &object->exports[index];
    const char **name = &object->linkages[index].member_names[role];
    const rk_export *shader = rk_find_export(object, *name);
    if (!shader && rk_may_stay_open(object))
        return RK_OK;
    if (!shader || shader->kind != rk_stage_of_role(role))
        return RK_FAIL(RK_LINK_ERROR, "hit group %s names %.140s, but there is no %s shader of that name",
                       group->name, *name, rk_export_kind_name(rk_stage_of_role(role)));
    if (object->linkages[shader - object->exports].hidden)
        return RK_FAIL(RK_LINK_ERROR, "hit group %s names %s, whose collection allows no outside use",
                       group->name, *name);
    group->members[role] = (uint32_t)(shader - object->exports);
    *name = NULL;
    return RK_OK;
}

static rk_status resolve_hit_groups(rk_state_object *object)
{
    for (uint32_t i = 0; i < object->export_count; i++)
        for (uint32_t role = 0; role < RK_ROLES; role++)
            if (object->linkages[i].member_names[role])
                RK_TRY(resolve_member(object, i, role));
    return RK_OK;
}

static uint64_t hash_shader(const rk_state_object *object, const rk_export *shader, uint64_t seed)
{
    uint64_t digest = object->libraries[shader->library].digest;
    return rk_hash(object->arena.ctx, shader->name, sizeof shader->name, seed ^ digest);
}

/* From names and sources alone, so that it is the same in any object, process or back end. */
static void make_identifier(const rk_state_object *object, rk_export *item)
{
    uint64_t seed = rk_is_hit_group(item) ? item->kind : hash_shader(object, item, item->kind);
    for (uint32_t role = 0; role < RK_ROLES; role++)
        if (item->members[role] != RK_NONE)
            seed = hash_shader(object, &object->exports[item->members[role]], seed);
    for (size_t i = 0; i < RK_COUNT_OF(item->identifier); i++)
        item->identifier[i] = rk_hash(object->arena.ctx, item->name, sizeof item->name, seed + i);
}

static void make_identifiers(rk_state_object *object)
{
    for (uint32_t i = 0; i < object->export_count; i++) {
        rk_export *item = &object->exports[i];
        if (item->kind <= RK_EXPORT_CALLABLE ||
            (rk_is_hit_group(item) && rk_is_resolved(&object->linkages[i])))
            make_identifier(object, item);
    }
}

static rk_status set_default_stack_sizes(rk_state_object *object)
{
    for (rk_back_end back_end = 0; back_end < RK_BACK_ENDS; back_end++) {
        uint64_t size = rk_has_back_end(object, back_end) ? rk_default_stack_size(object, back_end) : 0;
        if (size > RK_MAX_STACK_SIZE)
            return RK_FAIL(RK_LIMIT, "the shaders need a stack of more than %u bytes", RK_MAX_STACK_SIZE);
        object->stack_sizes[back_end] = object->collection ? 0 : (uint32_t)size;
    }
    return RK_OK;
}

rk_status rk_link(rk_state_object *object, const rk_state_object_desc *desc)
{
    object->collection = desc->collection;
    object->flags = desc->flags;
    for (uint32_t i = 0; i < desc->subobject_count; i++) {
        rk_status status = rk_gather_subobject(object, &desc->subobjects[i], &desc->compile);
        if (status != RK_OK && desc->subobjects[i].type == RK_SUBOBJECT_LIBRARY)
            return status;
        if (status != RK_OK)
            return RK_FAIL(status, "subobjects[%u]: %s", i, rk_last_error());
    }
    RK_TRY(rk_index_exports(object));
    RK_TRY(resolve_hit_groups(object));
    RK_TRY(rk_apply_associations(object));
    RK_TRY(rk_settle_ties(object));
    make_identifiers(object);
    return set_default_stack_sizes(object);
}

static rk_status join(rk_state_object *object, const rk_state_object *base, const rk_state_object *addition)
{
    object->flags = addition->flags;
    memcpy(object->stack_sizes, base->stack_sizes, sizeof object->stack_sizes);
    RK_TRY(rk_import_object(object, base));
    RK_TRY(rk_import_object(object, addition));
    RK_TRY(rk_index_exports(object));
    return rk_settle_ties(object);
}

rk_status rk_link_addition(rk_state_object *object, const rk_state_object *base,
                           const rk_state_object_desc *desc)
{
    if (base->deserialized)
        return RK_FAIL(RK_NOT_LINKABLE, "a deserialized pipeline cannot be added to");
    if (base->collection || desc->collection)
        return RK_FAIL(RK_LINK_ERROR, "the base and the addition must be pipelines, not collections");
    if (!(base->flags & desc->flags & RK_STATE_OBJECT_ALLOW_ADDITIONS))
        return RK_FAIL(RK_LINK_ERROR, "the base and the addition both need RK_STATE_OBJECT_ALLOW_ADDITIONS");
    rk_state_object *addition;
    RK_TRY(rk_new_object(object->arena.ctx, &addition));
    addition->processor = object->processor;
    addition->cuda_architecture = object->cuda_architecture;
    rk_status status = rk_link(addition, desc);
    if (status == RK_OK)
        status = join(object, base, addition);
    rk_free_object(addition);
    return status;
}
